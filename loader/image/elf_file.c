// Reads an ELF file's section table through libelf.
#include "loader/image/elf_file.h"

#include "base/mem.h"
#include <inttypes.h>
#include <pthread.h>

static void start_libelf(void) { elf_version(EV_CURRENT); }

Elf *elf_begin_source(const image_source *source, image_fault *fault) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_libelf);
  // elf_memory takes no const pointer, but writes only when asked to update the file.
  union {
    const uint8_t *readable;
    char *writable;
  } memory = {.readable = source->memory};
  Elf *elf = source->memory ? elf_memory(memory.writable, source->size)
                            : elf_begin(source->descriptor, ELF_C_READ, NULL);
  if (!elf)
    (void)image_damaged(fault, 0, "the ELF header is damaged or truncated: %s", elf_errmsg(-1));
  return elf;
}

static bool count_sections(Elf *elf, uint64_t start, uint64_t size, elf_file *file,
                           image_fault *fault) {
  const GElf_Ehdr *header = &file->header;
  if (header->e_shoff == 0) return true;
  if (header->e_shentsize != gelf_fsize(elf, ELF_T_SHDR, 1, EV_CURRENT))
    return image_damaged(fault, start, "the ELF header gives sections a size of %u bytes",
                         header->e_shentsize);
  size_t count = header->e_shnum;
  if (count == 0 && elf_getshdrnum(elf, &count) != 0) count = 0;
  if (count == 0 || !image_range_fits(header->e_shoff, count * header->e_shentsize, size)) {
    return image_damaged(fault, start + size,
                         "truncated: the data ends before the ELF section table at 0x%" PRIx64
                         " does",
                         start + header->e_shoff);
  }
  file->section_count = count;
  return true;
}

static uint64_t section_header_offset(const elf_file *file, uint64_t start, size_t index) {
  return start + file->header.e_shoff + index * file->header.e_shentsize;
}

static bool name_sections(Elf *elf, const image_source *source, uint64_t start, uint64_t size,
                          elf_file *file, image_fault *fault) {
  size_t index = 0;
  if (elf_getshdrstrndx(elf, &index) != 0 || index >= file->section_count)
    return image_damaged(fault, start, "the ELF header names no table of section names");
  const GElf_Shdr *table = &file->sections[index].header;
  if (table->sh_type != SHT_STRTAB || !image_range_fits(table->sh_offset, table->sh_size, size)) {
    return image_damaged(fault, section_header_offset(file, start, index),
                         "the table of section names is damaged or lies outside the file");
  }
  if (!image_source_load(source, start + table->sh_offset, table->sh_size, &file->names, fault))
    return false;
  for (size_t i = 0; i < file->section_count; i++) {
    elf_section *section = &file->sections[i];
    if (section->header.sh_name >= file->names.size) {
      return image_damaged(fault, section_header_offset(file, start, i),
                           "the name of section %zu lies outside the table of names", i);
    }
    section->name = (const char *)file->names.bytes + section->header.sh_name;
  }
  return true;
}

bool elf_file_read(Elf *elf, const image_source *source, uint64_t start, uint64_t size,
                   elf_file *file, image_fault *fault) {
  *file = (elf_file){0};
  if (elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &file->header))
    return image_damaged(fault, start, "the ELF header is damaged or truncated");
  if (!count_sections(elf, start, size, file, fault)) return false;
  if (file->section_count == 0) return true;
  file->sections = mem_calloc(file->section_count, sizeof *file->sections);
  if (!file->sections) return image_no_memory(fault);
  for (size_t i = 0; i < file->section_count; i++) {
    if (!gelf_getshdr(elf_getscn(elf, i), &file->sections[i].header)) {
      return image_damaged(fault, section_header_offset(file, start, i),
                           "section %zu cannot be read: %s", i, elf_errmsg(-1));
    }
  }
  return name_sections(elf, source, start, size, file, fault);
}

void elf_file_free(elf_file *file) {
  mem_free(file->sections);
  image_buffer_free(&file->names);
  *file = (elf_file){0};
}
