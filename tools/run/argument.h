// A kernel's ARG as the command line gives it, and the files that its results are checked against.
#ifndef TOOLS_RUN_ARGUMENT_H
#define TOOLS_RUN_ARGUMENT_H

#include "base/arena.h"
#include "base/strbuf.h"
#include "tools/npy.h"

typedef enum run_role {
  RUN_NUMBER, // Or several, for a struct. It is parsed once its parameter's type is known.
  RUN_IN,
  RUN_INOUT,
  RUN_OUT,
  RUN_ZEROS,
  RUN_RANDOM,
} run_role;

typedef struct run_array {
  const char *path;  // Or NULL.
  npy_header header; // As the kernel sees it.
  npy_header stored; // As its file had it, if it was read from one.
  void *data;        // From mem_alloc; NULL means zeros.
} run_array;

typedef struct run_argument {
  const char *text;
  size_t position; // From 1.
  run_role role;
  run_array array;    // What a buffer holds before the launch.
  run_array expected; // From --expect; its path is NULL if there is none.
  bool is_explained;  // An --explain asks about it.
  // Of a struct in braces: its members with '@' for each buffer, and the first buffer's index.
  const char *members;
  size_t first_buffer;
} run_argument;

// Reads no file. PTXVM_ERROR_INVALID_ARGUMENT is a mistake of usage.
ptxvm_status run_argument_parse(const char *text, size_t position, arena *pool,
                                run_argument *argument);

// Reads the argument's files, or makes its random numbers.
ptxvm_status run_argument_load(run_argument *argument, uint64_t seed);

void run_argument_free(run_argument *argument);

static inline bool run_argument_is_saved(const run_argument *argument) {
  return argument->role == RUN_OUT || argument->role == RUN_INOUT;
}

// Whether the kernel is meant, or free, to write to it.
static inline bool run_argument_is_result(const run_argument *argument) {
  return argument->role != RUN_NUMBER &&
         (argument->role != RUN_IN || argument->expected.path || argument->is_explained);
}

static inline size_t run_array_bytes(const run_array *array) {
  return npy_count(&array->header) * ptxvm_dtype_size(array->header.dtype);
}

// Its file's name, or else its text.
static inline const char *run_argument_name(const run_argument *argument) {
  return argument->array.path ? argument->array.path : argument->text;
}

// "1024x1024".
void run_append_shape(strbuf *out, const npy_header *header);

#endif
