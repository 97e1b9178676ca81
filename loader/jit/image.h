// Image handles, each of which owns a record. Thread-safe.
#ifndef LOADER_JIT_IMAGE_H
#define LOADER_JIT_IMAGE_H

#include "loader/jit/record.h"

// Moves the record into a new image, or frees it on failure.
ptxvm_status jit_image_create(jit_record *record, ptxvm_image *image);

// A copy of the image's record, which outlives the handle.
ptxvm_status jit_image_copy_record(ptxvm_image image, jit_record *record);

#endif
