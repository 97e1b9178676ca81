// A cubin as an ELF file whose offsets, sizes and indices have all been checked, so that the rest
// of the cubin reader (and the driver) can follow them.
#ifndef LOADER_IMAGE_CUBIN_ELF_H
#define LOADER_IMAGE_CUBIN_ELF_H

#include "loader/image/elf_file.h"

// NVIDIA's section types.
enum {
  CUBIN_SHT_INFO = 0x70000000,
  CUBIN_SHT_GLOBAL = 0x70000007, // these three stand for SHT_NOBITS in relocatable code
  CUBIN_SHT_LOCAL = 0x70000009,
  CUBIN_SHT_SHARED = 0x7000000a,
  CUBIN_SHT_RESERVED_SHARED = 0x70000015,
  CUBIN_SHT_COMPAT = 0x70000086,
};

typedef struct cubin_symbol {
  const char *name; // points into the cubin
  uint64_t offset;  // in its section
  uint64_t size;
  uint32_t section; // 0 if it is not defined in one
  uint8_t type;
  uint8_t binding;
  uint8_t other;
} cubin_symbol;

typedef struct cubin_elf {
  const uint8_t *bytes;
  size_t size;
  elf_file file;
  cubin_symbol *symbols;
  size_t symbol_count;
} cubin_elf;

// Call cubin_elf_free() either way.
bool cubin_elf_read(const void *bytes, size_t size, cubin_elf *elf, image_fault *fault);
void cubin_elf_free(cubin_elf *elf);

// The symbol's bytes in the file, or NULL if it has none there.
const uint8_t *cubin_symbol_bytes(const cubin_elf *elf, const cubin_symbol *symbol);

// One record of a .nv.info or .nv.compat section.
typedef struct cubin_attribute {
  uint8_t code;
  uint16_t value;      // of a record that has no data
  const uint8_t *data; // of a record that has
  uint16_t size;
  uint64_t offset; // in the cubin
} cubin_attribute;

// Steps through such a section's records; *position starts at 0. False at the end.
bool cubin_next_attribute(const cubin_elf *elf, const elf_section *section, uint64_t *position,
                          cubin_attribute *attribute);

#endif
