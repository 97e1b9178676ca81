// Writes the headers that fatbin.c reads.
#include "loader/image/fatbin_write.h"

#include <stdlib.h>

#include "loader/image/fatbin_format.h"

enum { ALIGNMENT = 8, CUBIN_MAJOR = 1, CUBIN_MINOR = 8, ENTRY_FORMAT = 0x0101 };
enum { PTX_HEADER_SIZE = ENTRY_FIXED_SIZE + 2 * ALIGNMENT };

// Both hosts are little-endian.
static void put(void *header, size_t offset, uint64_t value, size_t bytes) {
  memcpy((char *)header + offset, &value, bytes);
}

// NVIDIA's readers crash on PTX that has no options, so it gets an empty string of them.
static void describe_ptx(uint8_t *header, const char *ptx) {
  put(header, ENTRY_OPTIONS, ENTRY_FIXED_SIZE, 4);
  put(header, ENTRY_FIXED_SIZE, ENTRY_FIXED_SIZE + ALIGNMENT, 4);
  const char *found = strstr(ptx, ".version");
  const char *number = found ? found + strlen(".version") : "";
  char *rest = NULL;
  put(header, ENTRY_VERSION_MAJOR, strtoul(number, &rest, 10), 2);
  put(header, ENTRY_VERSION_MINOR, *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0, 2);
}

void fatbin_append(strbuf *out, image_format format, image_arch arch, const void *content,
                   size_t size) {
  static const uint8_t zeros[FATBIN_HEADER_SIZE];
  size_t padding = ALIGNMENT - size % ALIGNMENT; // Never none: a NUL must end PTX.
  uint8_t header[PTX_HEADER_SIZE] = {0};
  size_t header_size = format == IMAGE_PTX ? PTX_HEADER_SIZE : ENTRY_FIXED_SIZE;
  put(header, ENTRY_KIND, format == IMAGE_PTX ? KIND_PTX : KIND_CUBIN, 2);
  put(header, ENTRY_FORMAT_VERSION, ENTRY_FORMAT, 2);
  put(header, ENTRY_HEADER_SIZE, header_size, 4);
  put(header, ENTRY_PADDED_SIZE, size + padding, 8);
  put(header, ENTRY_VERSION_MAJOR, CUBIN_MAJOR, 2);
  put(header, ENTRY_VERSION_MINOR, CUBIN_MINOR, 2);
  if (format == IMAGE_PTX) describe_ptx(header, content);
  put(header, ENTRY_SM, arch.sm, 4);
  put(header, ENTRY_FLAGS,
      FLAG_64_BIT_LINUX | (arch.suffix == 'a' ? FLAG_ARCH_SPECIFIC : 0) |
          (arch.suffix == 'f' ? FLAG_FAMILY_SPECIFIC : 0),
      8);
  if (out->length == 0) strbuf_append(out, zeros, sizeof zeros);
  strbuf_append(out, header, header_size);
  strbuf_append(out, content, size);
  strbuf_append(out, zeros, padding);
  if (out->failed) return;
  put(out->data, 0, FATBIN_MAGIC, 4);
  put(out->data, HEADER_VERSION, 1, 2);
  put(out->data, HEADER_OWN_SIZE, FATBIN_HEADER_SIZE, 2);
  put(out->data, HEADER_CONTENT_SIZE, out->length - FATBIN_HEADER_SIZE, 8);
}
