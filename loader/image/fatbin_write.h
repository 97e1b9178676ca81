// Packs cubins and PTX into a fatbin, uncompressed.
#ifndef LOADER_IMAGE_FATBIN_WRITE_H
#define LOADER_IMAGE_FATBIN_WRITE_H

#include "base/strbuf.h"
#include "loader/image/fatbin.h"

// Adds an entry to the fatbin in `out`, which starts empty and is whole after each call. A NUL
// follows PTX.
void fatbin_append(strbuf *out, image_format format, image_arch arch, const void *content,
                   size_t size);

#endif
