// Finds a cubin's architecture and compiler, which three generations of toolkit keep differently.
//
//   toolkit                  ELF ABI  architecture      suffix a             toolkit's version
//   CUDA 12, up to sm_90     7        flags, bits 0-7   flag 0x800           e_version
//   CUDA 12, from sm_100     8        flags, bits 8-15  flag 0x8             .note.nv.tkinfo
//   CUDA 13                  8        flags, bits 8-15  record in .nv.compat .note.nv.cuinfo
//
// The suffix f leaves its only trace in the options that ptxas recorded.
#include "loader/image/cubin_origin.h"

#include "loader/image/bytes.h"
#include <string.h>

enum {
  FIRST_NEW_ABI = 8,
  OLD_FLAG_ARCH_SPECIFIC = 0x800,
  NEW_FLAG_ARCH_SPECIFIC = 0x8,
  COMPAT_ARCH_SPECIFIC = 0x09,
};

// A note's content follows three 32-bit fields and the owner's name, "NVIDIA Corp".
enum { NOTE_CONTENT_SIZE = 4, NOTE_CONTENT = 24 };

// The tool's note: a version, five offsets into the strings, then the strings.
enum { TOOL_NAME = 8, TOOL_VERSION = 12, TOOL_OPTIONS = 20, TOOL_STRINGS = 24 };
enum { CUDA_NOTE_TOOLKIT = 4, CUDA_NOTE_SIZE = 8, FIRST_TOOLKIT_WITH_NOTES = 120 };

typedef struct note {
  const uint8_t *content;
  uint32_t size;
} note;

static note find_note(const cubin_elf *elf, const char *name) {
  for (size_t i = 0; i < elf->file.section_count; i++) {
    const elf_section *section = &elf->file.sections[i];
    if (section->header.sh_type != SHT_NOTE || section->header.sh_size < NOTE_CONTENT) continue;
    if (strcmp(section->name, name) != 0) continue;
    const uint8_t *start = elf->bytes + section->header.sh_offset;
    uint32_t size = bytes_u32(start + NOTE_CONTENT_SIZE);
    if (size <= section->header.sh_size - NOTE_CONTENT) return (note){start + NOTE_CONTENT, size};
  }
  return (note){0};
}

static const char *tool_string(note tool, unsigned field) {
  uint64_t offset = TOOL_STRINGS + (uint64_t)bytes_u32(tool.content + field);
  if (offset >= tool.size || !memchr(tool.content + offset, '\0', tool.size - offset)) return NULL;
  return (const char *)tool.content + offset;
}

static void read_notes(const cubin_elf *elf, cubin *module) {
  note tool = find_note(elf, ".note.nv.tkinfo");
  if (tool.size > TOOL_STRINGS) {
    module->tool = tool_string(tool, TOOL_NAME);
    module->tool_version = tool_string(tool, TOOL_VERSION);
    module->tool_options = tool_string(tool, TOOL_OPTIONS);
    if (bytes_u32(tool.content) >= FIRST_TOOLKIT_WITH_NOTES)
      module->toolkit = bytes_u32(tool.content);
  }
  note cuda = find_note(elf, ".note.nv.cuinfo");
  if (cuda.size >= CUDA_NOTE_SIZE) module->toolkit = bytes_u16(cuda.content + CUDA_NOTE_TOOLKIT);
}

static bool is_marked_arch_specific(const cubin_elf *elf) {
  for (size_t i = 0; i < elf->file.section_count; i++) {
    const elf_section *section = &elf->file.sections[i];
    if (section->header.sh_type != CUBIN_SHT_COMPAT) continue;
    cubin_attribute attribute;
    for (uint64_t position = 0; cubin_next_attribute(elf, section, &position, &attribute);) {
      if (attribute.code == COMPAT_ARCH_SPECIFIC) return attribute.value != 0;
    }
  }
  return false;
}

static bool was_built_for_family(const cubin *module) {
  image_arch family = {.sm = module->arch.sm, .suffix = 'f'};
  return module->tool_options && strstr(module->tool_options, image_arch_format(family).text);
}

void cubin_read_origin(const cubin_elf *elf, cubin *module) {
  const GElf_Ehdr *header = &elf->file.header;
  module->relocatable = header->e_type == ET_REL;
  read_notes(elf, module);
  if (header->e_ident[EI_ABIVERSION] < FIRST_NEW_ABI) {
    module->arch.sm = header->e_flags & 0xff;
    if (header->e_flags & OLD_FLAG_ARCH_SPECIFIC) module->arch.suffix = 'a';
    if (header->e_version > EV_CURRENT) module->toolkit = header->e_version;
    return;
  }
  module->arch.sm = (header->e_flags >> 8) & 0xff;
  if (was_built_for_family(module)) module->arch.suffix = 'f';
  if ((header->e_flags & NEW_FLAG_ARCH_SPECIFIC) || is_marked_arch_specific(elf))
    module->arch.suffix = 'a';
}
