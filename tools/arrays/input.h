// An array that a command reads: a .npy file or a PNG picture, or a slice of one.
#ifndef TOOLS_ARRAYS_INPUT_H
#define TOOLS_ARRAYS_INPUT_H

#include "tools/cli.h"
#include "tools/npy.h"

// Some of a file's elements, which are numbered as they are stored.
typedef struct file_view {
  uint32_t rank;
  uint64_t shape[PTXVM_MAX_AXES];
  int64_t strides[PTXVM_MAX_AXES];
  int64_t first;
} file_view;

typedef struct array_input {
  char *path;
  npy_reader file; // A picture has only its header, ...
  char *pixels;    // ... and these.
  file_view view;
} array_input;

// Opens "a.npy", "photo.png" or "a.npy[::2, 10:-10]". Returns an exit code, after any message.
int input_open(const cli_args *args, const char *text, array_input *input);

// Harmless on a zeroed input, or after a failed input_open.
void input_close(array_input *input);

// Reads elements as they are stored, and packs them with the part's first axis the fastest. Several
// threads may do so at once.
ptxvm_status input_read(const array_input *input, const file_view *part, char *data);

// Applies NumPy's basic indexing, from the text that follows its opening bracket.
ptxvm_status slice_apply(const char *text, file_view *view);

#endif
