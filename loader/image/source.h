// Bytes that a reader fetches piece by piece, from memory or from a file, so that a large file
// is never held whole. A source is read-only: any number of threads may share one.
#ifndef LOADER_IMAGE_SOURCE_H
#define LOADER_IMAGE_SOURCE_H

#include "loader/image/fault.h"
#include <stddef.h>

typedef struct image_source {
  const uint8_t *memory; // borrowed; NULL for a file
  int descriptor;        // borrowed; used when `memory` is NULL
  uint64_t size;
} image_source;

static inline image_source image_source_of_memory(const void *bytes, size_t size) {
  return (image_source){.memory = bytes, .descriptor = -1, .size = size};
}

// Whether `size` bytes at `offset` end at or before `end`, without overflow.
static inline bool image_range_fits(uint64_t offset, uint64_t size, uint64_t end) {
  return offset <= end && size <= end - offset;
}

bool image_source_read(const image_source *source, uint64_t offset, size_t size, void *into,
                       image_fault *fault);

#define IMAGE_BUFFER_PADDING 48

// A block that is reused from one image to the next. Zero is an empty buffer.
typedef struct image_buffer {
  uint8_t *bytes; // followed by IMAGE_BUFFER_PADDING NULs that `size` does not count
  size_t size;
  size_t capacity;
} image_buffer;

// Sets the size. The old content is not kept.
bool image_buffer_resize(image_buffer *buffer, size_t size, image_fault *fault);
void image_buffer_free(image_buffer *buffer);

// Resizes `buffer` and reads into it.
bool image_source_load(const image_source *source, uint64_t offset, size_t size,
                       image_buffer *buffer, image_fault *fault);

#endif
