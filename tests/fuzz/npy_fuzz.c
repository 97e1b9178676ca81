// Fuzzes the reader of .npy files. What it accepts must be readable to its last element, and its
// header must survive being written. The seeds are bare headers, which get a preamble and data
// here.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/mem.h"
#include "tools/npy_header.h"

enum { DATA_BYTES = 4096 };

static void check_header(const npy_header *header) {
  strbuf text = {0};
  npy_header again;
  npy_format_header(&text, header);
  if (npy_parse_header(strchr(text.data + 10, '{'), &again) != PTXVM_OK) abort();
  if (again.dtype != header->dtype || again.rank != header->rank ||
      memcmp(again.shape, header->shape, header->rank * sizeof *again.shape) != 0)
    abort();
  strbuf_free(&text);
}

static void check_file(const void *bytes, size_t size) {
  int file = memfd_create("fuzz", 0);
  if (write(file, bytes, size) != (ssize_t)size) abort();
  char *path = mem_format("/proc/self/fd/%d", file);
  npy_header header;
  void *data = NULL;
  if (npy_load(path, &header, &data) == PTXVM_OK) {
    if (npy_count(&header) * npy_element_size(&header) > size) abort();
    mem_free(mem_dup(data, npy_count(&header) * ptxvm_dtype_size(header.dtype)));
    check_header(&header);
  } else if (data != NULL || !strstr(ptxvm_last_error()->message, path)) {
    abort();
  }
  mem_free(data);
  mem_free(path);
  close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char elements[DATA_BYTES] = "some of the elements are not zero";
  const uint32_t length = (uint32_t)size;
  strbuf file = {0};
  strbuf_append(&file, "\x93NUMPY\2", 8);
  strbuf_append(&file, &length, sizeof length);
  strbuf_append(&file, data, size);
  strbuf_append(&file, elements, sizeof elements);
  check_file(file.data, file.length);
  // Then the input is all that follows the magic.
  file.length = strlen("\x93NUMPY");
  strbuf_append(&file, data, size);
  check_file(file.data, file.length);
  strbuf_free(&file);
  return 0;
}
