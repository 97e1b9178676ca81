// Fuzzes the search for the PTX that a cubin or a fatbin carries, and the linking of its units.
#include <stdlib.h>

#include "loader/image/find_ptx.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const unsigned TARGETS[] = {75, 90};
  image_buffer ptx = {0};
  for (size_t i = 0; i < sizeof TARGETS / sizeof *TARGETS; i++) {
    image_fault fault = {0};
    const bool is_found = image_find_ptx(data, size, TARGETS[i], &ptx, &fault) && ptx.size > 0;
    if (is_found ? ptx.bytes[ptx.size] != '\0' : fault.reason[0] == '\0') abort();
  }
  image_buffer_free(&ptx);
  return 0;
}
