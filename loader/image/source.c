// Reads pieces of a file or of memory, with their bounds checked.
#include "loader/image/source.h"

#include "base/mem.h"
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static bool read_from_file(int descriptor, uint64_t offset, size_t size, uint8_t *into,
                           image_fault *fault) {
  size_t done = 0;
  while (done < size) {
    ssize_t count = pread(descriptor, into + done, size - done, (off_t)(offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) {
      return image_fail(fault, IMAGE_FAULT_IO, offset + done, "cannot read: %s",
                        count == 0 ? "the file became shorter" : strerror(errno));
    }
    done += (size_t)count;
  }
  return true;
}

bool image_source_read(const image_source *source, uint64_t offset, size_t size, void *into,
                       image_fault *fault) {
  if (!image_range_fits(offset, size, source->size)) {
    return image_damaged(fault, offset,
                         "truncated: %zu bytes should follow, but the data ends at 0x%" PRIx64,
                         size, source->size);
  }
  if (size == 0) return true;
  if (!source->memory) return read_from_file(source->descriptor, offset, size, into, fault);
  memcpy(into, source->memory + offset, size);
  return true;
}

bool image_buffer_resize(image_buffer *buffer, size_t size, image_fault *fault) {
  if (!buffer->bytes || size > buffer->capacity) {
    // A block that grows keeps its pages, where a new one would have to fault them all in again.
    uint8_t *grown =
        size <= PTRDIFF_MAX ? mem_realloc(buffer->bytes, size + IMAGE_BUFFER_PADDING) : NULL;
    if (!grown) return image_no_memory(fault);
    buffer->bytes = grown;
    buffer->capacity = size;
  }
  buffer->size = size;
  memset(buffer->bytes + size, 0, IMAGE_BUFFER_PADDING);
  return true;
}

void image_buffer_free(image_buffer *buffer) {
  mem_free(buffer->bytes);
  *buffer = (image_buffer){0};
}

bool image_source_load(const image_source *source, uint64_t offset, size_t size,
                       image_buffer *buffer, image_fault *fault) {
  return image_buffer_resize(buffer, size, fault) &&
         image_source_read(source, offset, size, buffer->bytes, fault);
}
