// Reads the sample files.
#include "tests/loader/inspect/samples.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/mem.h"

sample sample_cut(sample whole, size_t size) {
  sample part = {malloc(size > 0 ? size : 1), size};
  if (!part.bytes) abort();
  memcpy(part.bytes, whole.bytes, size);
  return part;
}

sample sample_load(const char *name) {
  char path[256];
  snprintf(path, sizeof path, "tests/loader/inspect/%s", name);
  char *data = NULL;
  size_t size = 0;
  REQUIRE_OK(file_read(path, 1 << 24, &data, &size));
  sample copy = sample_cut((sample){(uint8_t *)data, size}, size);
  mem_free(data);
  return copy;
}
