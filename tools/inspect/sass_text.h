// Reads nvdisasm's listing, whose comments say which lines the next instructions came from.
#ifndef TOOLS_INSPECT_SASS_TEXT_H
#define TOOLS_INSPECT_SASS_TEXT_H

#include <limits.h>

#include "base/strbuf.h"
#include "tools/inspect/names.h"

typedef struct source_file {
  named head;
  size_t number; // From 0.
  bool is_read;
  const char *text; // NULL if it cannot be read.
  const char **lines;
  size_t line_count;
} source_file;

// Finds or reads a source file. NULL if memory ran out.
source_file *source_file_get(name_table *sources, const char *path);

typedef struct sass_place {
  char file[PATH_MAX];
  bool is_in_ptx; // The cubin's own, and not that file.
  unsigned long line;
  bool is_inlined; // The next place is where it was called.
} sass_place;

// Whether a line of the listing is such a comment.
bool sass_read_place(const char *line, size_t length, sass_place *place);

// Appends the listing with each source line's text after its place, and no places in PTX.
ptxvm_status sass_append_with_source(strbuf *out, const char *listing, name_table *sources);

#endif
