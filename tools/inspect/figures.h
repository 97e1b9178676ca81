// A function's figures as a list, and the wording of its other facts, for `inspect` and `diff`.
#ifndef TOOLS_INSPECT_FIGURES_H
#define TOOLS_INSPECT_FIGURES_H

#include <ptxvm/inspect.h>

#include "base/strbuf.h"
#include "tools/table.h"

typedef struct figure {
  const char *key;   // In JSON.
  const char *label; // For people; NULL if they are not shown it on its own.
  size_t offset;     // Of an int64_t in ptxvm_artifact_function.
} figure;

// Ended by a NULL key.
extern const figure figures[];

int64_t figure_of(const figure *which, const ptxvm_artifact_function *function);

// "-" if it is not known.
void figure_cell(table *rows, int64_t value);
void bytes_cell(table *rows, uint64_t bytes);

// Each appends "none" if there is nothing to list.
void params_append(strbuf *text, const ptxvm_artifact_function *function);
void launch_bounds_append(strbuf *text, const ptxvm_artifact_function *function);

// "cubin sm_90".
void image_title_append(strbuf *text, const ptxvm_artifact_image *image);

// Prints the text to stdout with control codes escaped, and empties it.
ptxvm_status print_safely(strbuf *text);

#endif
