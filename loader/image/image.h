// Tells PTX, cubins and fatbins apart by their content, and checks one before the driver gets it.
// All functions are thread-safe.
#ifndef LOADER_IMAGE_IMAGE_H
#define LOADER_IMAGE_IMAGE_H

#include "loader/image/fault.h"
#include <stddef.h>

typedef enum image_format {
  IMAGE_UNKNOWN,
  IMAGE_PTX,
  IMAGE_CUBIN,
  IMAGE_FATBIN,
  IMAGE_LTOIR,    // NVVM IR for link-time optimisation
  IMAGE_HOST_ELF, // an executable, a shared library or an object
  IMAGE_ARCHIVE,
} image_format;

// Looks only at the first bytes (for PTX: up to the first directive), so a damaged file is still
// recognised and its reader can say what is wrong with it.
image_format image_recognise(const void *bytes, size_t size);

// "ptx", "cubin", "fatbin", "ltoir", "elf", "archive" or "unknown".
const char *image_format_name(image_format format);

// Checks that every offset, size and index of a cubin, or of a fatbin and its uncompressed cubins,
// stays inside `size` bytes: cuModuleLoadData takes no length. Any other format is a fault. The
// entry that the driver will expand is checked by fatbin_expand() and cubin_read().
bool image_validate(const void *bytes, size_t size, image_fault *fault);

// For a pointer that comes with no length, as cuModuleLoadData's and __cudaRegisterFatBinary's do:
// steps through nvcc's wrapper struct if it is one, and finds the length from the image's own
// headers (text ends at its NUL). It has to trust the pointer, as the driver does.
image_format image_from_pointer(const void *pointer, const void **bytes, size_t *size);

#endif
