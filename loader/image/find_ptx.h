// Finds the PTX that the built-in machine runs in place of a cubin or a fatbin. Thread-safe.
#ifndef LOADER_IMAGE_FIND_PTX_H
#define LOADER_IMAGE_FIND_PTX_H

#include "loader/image/cubin_elf.h"
#include "loader/image/fatbin.h"

// What to do about an image that has none.
#define IMAGE_PTX_REMEDY                                                                           \
  "the built-in machine runs only PTX, so build it under 'ptxvm exec' or with -lineinfo, or "      \
  "compile to PTX, as with 'nvcc -gencode arch=compute_90,code=compute_90'"

// A cubin that was made with -lineinfo or -G carries its PTX, in one such section for each unit
// that was linked. A NUL ends each line, and those of comments, .loc and .file are empty.
bool cubin_section_is_ptx(const elf_section *section);

// The size of the unit in such a section, which repeats it if it was linked in more than once.
size_t cubin_unit_size(const char *section, size_t size);

// Puts the PTX in `ptx`, which the caller frees. For a GPU of compute capability `sm`, the closest
// PTX that it runs is best, then what a cubin for it carries, and last that for a later GPU.
// Where there is none, the result is true, `ptx` is empty, and the fault's reason says why.
bool image_find_ptx(const void *bytes, size_t size, unsigned sm, image_buffer *ptx,
                    image_fault *fault);
bool fatbin_find_ptx(const image_source *source, const fatbin *bin, unsigned sm, image_buffer *ptx,
                     image_fault *fault);

#endif
