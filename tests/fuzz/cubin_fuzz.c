// Fuzzes the cubin reader: whatever it accepts must lie inside the input.
#include <stdlib.h>
#include <string.h>

#include "loader/image/cubin.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  cubin module;
  image_fault fault;
  if (!cubin_read(data, size, &module, &fault) && fault.reason[0] == '\0') abort();
  for (size_t i = 0; i < module.function_count; i++) {
    const cubin_function *function = &module.functions[i];
    if (strlen(function->name) >= size) abort();
    if (function->code && function->code_bytes > size - (size_t)(function->code - data)) abort();
  }
  cubin_free(&module);
  return 0;
}
