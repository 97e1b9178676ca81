// An array that a command writes: a .npy file, or a PNG picture if it is named so.
#ifndef TOOLS_ARRAYS_OUTPUT_H
#define TOOLS_ARRAYS_OUTPUT_H

#include "tools/npy.h"

// Its owner sets the first three fields, and zeroes the rest.
typedef struct array_output {
  const char *path;
  npy_header header; // In C order.
  bool is_deep;      // A picture gets 16 bits a sample, as it does from u16.

  output_file file;
  uint64_t data_offset;
  char *pixels; // A picture's values, until it is finished.
} array_output;

ptxvm_status array_output_open(array_output *output);

// Whether the elements must come in order, from one thread.
static inline bool array_output_is_stream(const array_output *output) {
  return output->file.direct && !output->pixels;
}

// Otherwise several threads may write at once.
ptxvm_status array_output_write(array_output *output, uint64_t first, uint64_t count,
                                const char *data);

// Leaves the file ready to be committed.
ptxvm_status array_output_finish(array_output *output);

// Discards the file, unless it was committed.
void array_output_close(array_output *output);

#endif
