// Fuzzes the fatbin reader and both decompressors, as the runtime uses them.
#include <stdlib.h>

#include "loader/image/fatbin.h"

enum { LIMIT = 1 << 20 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  image_source source = image_source_of_memory(data, size);
  image_fault fault;
  fatbin bin;
  bool intact = fatbin_read(&source, 0, size, &bin, &fault);
  if (image_recognise(data, size) == IMAGE_FATBIN && image_validate(data, size, &fault) && !intact)
    abort();
  image_buffer content = {0};
  for (size_t i = 0; i < bin.entry_count; i++)
    if (fatbin_expand(&source, &bin.entries[i], LIMIT, &content, &fault) && content.size > LIMIT)
      abort();
  char why[64];
  if (!fatbin_pick(&bin, 90, FATBIN_PICK_ANY, why, sizeof why) && why[0] == '\0') abort();
  image_buffer_free(&content);
  fatbin_free(&bin);
  return 0;
}
