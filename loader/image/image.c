// Recognises images by their content, validates them, and measures one behind a bare pointer.
#include "loader/image/image.h"

#include "loader/image/bytes.h"
#include "loader/image/cubin.h"
#include "loader/image/fatbin.h"
#include <ar.h>
#include <ctype.h>
#include <elf.h>
#include <string.h>

#define FATBIN_WRAPPER_MAGIC 0x466243b1u
#define LTOIR_MAGIC 0x7f4e43edu

// What nvcc passes to __cudaRegisterFatBinary (fatbinary_section.h).
typedef struct fatbin_wrapper {
  uint32_t magic;
  uint32_t version;
  const void *fatbin;
} fatbin_wrapper;

static bool has_prefix(const uint8_t *at, const uint8_t *end, const char *prefix) {
  size_t size = strlen(prefix);
  return (size_t)(end - at) >= size && memcmp(at, prefix, size) == 0;
}

static const uint8_t *skip_past(const uint8_t *at, const uint8_t *end, const char *closer) {
  while (at < end && !has_prefix(at, end, closer)) at++;
  return at < end ? at + strlen(closer) : end;
}

// PTX must open with .version. The other directives are accepted so that a module which lacks it
// reaches the parser, whose message says so.
static bool looks_like_ptx(const uint8_t *at, const uint8_t *end) {
  static const char *const openers[] = {".version", ".target", ".address_size", ".visible",
                                        ".entry"};
  const char *line_end = memchr(at, '\n', (size_t)(end - at)) ? "\n" : "\r"; // As the parser does.
  if (has_prefix(at, end, "\xef\xbb\xbf")) at += 3;
  while (at < end) {
    if (isspace(*at))
      at++;
    else if (has_prefix(at, end, "//") || *at == '#')
      at = skip_past(at, end, line_end);
    else if (has_prefix(at, end, "/*"))
      at = skip_past(at + 2, end, "*/");
    else
      break;
  }
  for (size_t i = 0; i < sizeof openers / sizeof *openers; i++) {
    if (has_prefix(at, end, openers[i])) return true;
  }
  return false;
}

static image_format recognise_elf(const uint8_t *bytes, size_t size) {
  enum { MACHINE = offsetof(Elf64_Ehdr, e_machine), OLD_CUDA_OS = 0x33, NEW_CUDA_OS = 0x41 };
  if (size >= MACHINE + sizeof(Elf64_Half))
    return bytes_u16(bytes + MACHINE) == EM_CUDA ? IMAGE_CUBIN : IMAGE_HOST_ELF;
  bool for_cuda =
      size > EI_OSABI && (bytes[EI_OSABI] == OLD_CUDA_OS || bytes[EI_OSABI] == NEW_CUDA_OS);
  return for_cuda ? IMAGE_CUBIN : IMAGE_HOST_ELF;
}

image_format image_recognise(const void *bytes, size_t size) {
  if (size < sizeof(uint32_t)) return IMAGE_UNKNOWN;
  const uint8_t *start = bytes;
  const uint8_t *end = start + size;
  if (bytes_u32(start) == FATBIN_MAGIC) return IMAGE_FATBIN;
  if (bytes_u32(start) == LTOIR_MAGIC) return IMAGE_LTOIR;
  if (has_prefix(start, end, ELFMAG)) return recognise_elf(start, size);
  if (has_prefix(start, end, ARMAG)) return IMAGE_ARCHIVE;
  return looks_like_ptx(start, end) ? IMAGE_PTX : IMAGE_UNKNOWN;
}

const char *image_format_name(image_format format) {
  switch (format) {
  case IMAGE_PTX: return "ptx";
  case IMAGE_CUBIN: return "cubin";
  case IMAGE_FATBIN: return "fatbin";
  case IMAGE_LTOIR: return "ltoir";
  case IMAGE_HOST_ELF: return "elf";
  case IMAGE_ARCHIVE: return "archive";
  default: return "unknown";
  }
}

static bool validate_cubin(const uint8_t *bytes, size_t size, image_fault *fault) {
  cubin module;
  bool valid = cubin_read(bytes, size, &module, fault);
  cubin_free(&module);
  return valid;
}

static bool validate_plain_entry(const uint8_t *bytes, const fatbin_entry *entry,
                                 image_fault *fault) {
  const uint8_t *payload = bytes + entry->payload_offset;
  if (entry->format == IMAGE_PTX && !memchr(payload, '\0', entry->stored_size))
    return image_damaged(fault, entry->payload_offset, "the fatbin's PTX has no closing NUL");
  if (entry->format != IMAGE_CUBIN || validate_cubin(payload, entry->stored_size, fault))
    return true;
  fault->offset += entry->payload_offset;
  return false;
}

static bool validate_fatbin(const uint8_t *bytes, size_t size, image_fault *fault) {
  image_source source = image_source_of_memory(bytes, size);
  fatbin bin;
  bool valid = fatbin_read(&source, 0, size, &bin, fault);
  for (size_t i = 0; valid && i < bin.entry_count; i++) {
    const fatbin_entry *entry = &bin.entries[i];
    if (entry->compression == FATBIN_PLAIN && !entry->opaque)
      valid = validate_plain_entry(bytes, entry, fault);
  }
  fatbin_free(&bin);
  return valid;
}

bool image_validate(const void *bytes, size_t size, image_fault *fault) {
  switch (image_recognise(bytes, size)) {
  case IMAGE_CUBIN: return validate_cubin(bytes, size, fault);
  case IMAGE_FATBIN: return validate_fatbin(bytes, size, fault);
  default: return image_damaged(fault, 0, "neither a cubin nor a fatbin");
  }
}

// The section and segment tables are the last things that NVIDIA's tools write.
static size_t measure_elf(const uint8_t *bytes) {
  Elf64_Ehdr header;
  memcpy(&header, bytes, sizeof header);
  uint64_t section_count = header.e_shnum;
  if (section_count == 0 && header.e_shoff != 0)
    section_count = bytes_u64(bytes + header.e_shoff + offsetof(Elf64_Shdr, sh_size));
  uint64_t sections_end = header.e_shoff + section_count * header.e_shentsize;
  uint64_t segments_end = header.e_phoff + (uint64_t)header.e_phnum * header.e_phentsize;
  uint64_t end = sections_end > segments_end ? sections_end : segments_end;
  return end > sizeof header ? end : sizeof header;
}

// No magic number holds a NUL, so text shorter than one is never read past its end.
static uint32_t magic_of(const void *pointer) {
  return strnlen(pointer, sizeof(uint32_t)) == sizeof(uint32_t) ? bytes_u32(pointer) : 0;
}

image_format image_from_pointer(const void *pointer, const void **bytes, size_t *size) {
  if (magic_of(pointer) == FATBIN_WRAPPER_MAGIC) {
    fatbin_wrapper wrapper;
    memcpy(&wrapper, pointer, sizeof wrapper);
    pointer = wrapper.fatbin ? wrapper.fatbin : "";
  }
  const uint8_t *start = pointer;
  uint32_t magic = magic_of(start);
  *bytes = start;
  if (magic == FATBIN_MAGIC)
    *size = FATBIN_HEADER_SIZE + bytes_u64(start + sizeof(uint64_t));
  else if (magic == bytes_u32((const uint8_t *)ELFMAG))
    *size = measure_elf(start);
  else
    *size = strlen(pointer);
  return image_recognise(start, *size);
}
