// PNG pictures as arrays: (height, width) if grey, and else (height, width, channels). Errors name
// the file.
#ifndef TOOLS_ARRAYS_PICTURE_H
#define TOOLS_ARRAYS_PICTURE_H

#include "tools/npy.h"

// Whether the name ends in .png.
bool picture_is_named(const char *path);

// Whether the file starts as a picture does, or else is named like one and is no .npy file.
bool picture_is_at(const char *path);

// Gives the samples as they are stored, as u8 or u16, with no gamma applied. A palette becomes RGB
// or RGBA. The caller frees `*pixels` with mem_free, even after a failure.
ptxvm_status picture_read(const char *path, npy_header *header, char **pixels);

// Whether such an array can be written as a picture.
ptxvm_status picture_check(const char *path, const npy_header *header);

// Values are rounded to nearest and clamped to 8 bits, or to 16 if `is_deep`. True is white.
ptxvm_status picture_write(output_file *file, const npy_header *header, const char *values,
                           bool is_deep);

#endif
