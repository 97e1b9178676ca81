// An open artifact: a file and the catalog of its images. It never changes once it is open.
#ifndef LOADER_INSPECT_ARTIFACT_H
#define LOADER_INSPECT_ARTIFACT_H

#include <ptxvm/inspect.h>

#include "base/strbuf.h"
#include "loader/image/catalog.h"

typedef struct artifact {
  const char *name; // For messages.
  image_source source;
  char *piped; // The content of a file that cannot be read at an offset.
  catalog found;
  uint64_t max_image_bytes;
  ptxvm_artifact_info info;
  arena pool;
} artifact;

// NULL, with the error recorded, if the handle is not live.
const artifact *artifact_pin(ptxvm_artifact handle);
void artifact_unpin(ptxvm_artifact handle);

// Turns the content of one image into text.
typedef ptxvm_status (*artifact_renderer)(const artifact *file, const image_buffer *content,
                                          const char *kernel, strbuf *text);

// Expands an image, which must have `format` unless that is IMAGE_UNKNOWN, and writes the text that
// `render` makes of it; with no `render`, the content itself.
ptxvm_status artifact_write_rendered(ptxvm_artifact handle, size_t index, image_format format,
                                     artifact_renderer render, const char *kernel,
                                     ptxvm_artifact_writer writer, void *user);

#endif
