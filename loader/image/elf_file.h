// An ELF file's section table, read with libelf and checked against the file's size. libelf
// alone would take a truncated file for one with no sections.
#ifndef LOADER_IMAGE_ELF_FILE_H
#define LOADER_IMAGE_ELF_FILE_H

#include "loader/image/source.h"
#include <gelf.h>

typedef struct elf_section {
  const char *name;
  GElf_Shdr header; // its sh_offset and sh_size are not checked
} elf_section;

typedef struct elf_file {
  GElf_Ehdr header;
  elf_section *sections;
  size_t section_count;
  image_buffer names;
} elf_file;

// libelf's view of a whole source, which the caller ends with elf_end(); NULL after a fault.
Elf *elf_begin_source(const image_source *source, image_fault *fault);

// Reads the sections of `elf`, which occupies `size` bytes at `start` of the source.
// Call elf_file_free() either way.
bool elf_file_read(Elf *elf, const image_source *source, uint64_t start, uint64_t size,
                   elf_file *file, image_fault *fault);
void elf_file_free(elf_file *file);

#endif
