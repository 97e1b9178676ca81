// NVRTC refuses a header file that starts with a byte order mark, and misreads one whose lines end
// in lone carriage returns. Such a file is marked here, and given to it mended, from memory, under
// each name that leads to it.
#ifndef LOADER_JIT_MARKED_HEADERS_H
#define LOADER_JIT_MARKED_HEADERS_H

#include "base/arena.h"
#include "loader/jit/digest.h"
#include "loader/jit/list.h"

// Headers to give from memory: names.items[i] holds texts.items[i].
typedef struct jit_overrides {
  jit_list names, texts;
} jit_overrides;

// Zeroed, it knows of nothing. A file is known by a digest that its every path gives.
typedef struct jit_marked_headers {
  arena pool;
  struct marked_file *files;
  struct header_name *names;
  bool out_of_memory;
} jit_marked_headers;

// `text` is the mended text.
void jit_marked_add_file(jit_marked_headers *marked, jit_digest file, const char *path,
                         const char *text);

// Notes that an include of `name` leads to `file`, whether or not that is marked.
void jit_marked_add_name(jit_marked_headers *marked, const char *name, jit_digest file);

// Appends the overrides, and frees `marked`.
ptxvm_status jit_marked_finish(jit_marked_headers *marked, jit_overrides *overrides);

#endif
