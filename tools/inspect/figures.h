// A function's figures as a list, and the wording of its other facts, for `inspect` and `diff`.
#ifndef TOOLS_INSPECT_FIGURES_H
#define TOOLS_INSPECT_FIGURES_H

#include <ptxvm/inspect.h>

#include "base/strbuf.h"
#include "tools/cli.h"
#include "tools/table.h"

typedef struct figure {
  const char *name;  // In options and headings.
  const char *key;   // In JSON; NULL if it follows from other members.
  const char *label; // In a comparison; NULL if it is not shown there on its own.
  size_t offset;     // With a key, of an int64_t in ptxvm_artifact_function.
  bool is_column;    // Of every table.
  bool is_least;     // More is better.
} figure;

enum { FIGURE_COUNT = 14 };
extern const figure figures[FIGURE_COUNT];

// The figure of that name or key, or NULL after printing a usage error about `option`.
const figure *figure_read(const cli_args *args, const char *option, const char *name,
                          size_t length);

int64_t figure_of(const figure *which, const ptxvm_artifact_function *function);

static inline const char *plural(size_t count) { return count == 1 ? "" : "s"; }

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
