// --limit and --fail-on-growth: figures that must stay within bounds for a build to pass.
#ifndef TOOLS_INSPECT_LIMITS_H
#define TOOLS_INSPECT_LIMITS_H

#include "tools/cli.h"
#include "tools/inspect/figures.h"

typedef struct limits {
  int64_t bounds[FIGURE_COUNT]; // PTXVM_UNKNOWN where there is none.
  bool is_any;
  bool has_gpu;
  size_t checked_count;
  strbuf breaches; // A line for each.
  // What a module's PTX or LTO-IR breaches counts only if it turns out to have no cubin.
  strbuf doubtful;
  size_t module;
  bool module_has_cubin;
} limits;

// These two return false after printing a usage error. The second bounds each figure that may not
// grow by 0.
bool limits_read(const cli_args *args, limits *set);
bool limits_read_growth(const cli_args *args, limits *set);

void limits_check(limits *set, const ptxvm_artifact_image *image);
void limits_check_growth(limits *set, const ptxvm_artifact_change *change);

// Prints the breaches and frees the set. Returns the exit code.
int limits_conclude(limits *set, const char *path);

#endif
