// The compiler's options, which `compile`, `run` and `tune` share.
#ifndef TOOLS_COMPILE_FLAGS_H
#define TOOLS_COMPILE_FLAGS_H

#include <ptxvm/compile.h>

#include "base/arena.h"
#include "tools/cli.h"

// Entries for a command's list of options, all but -D, which each describes in its own words.
// clang-format off
#define COMPILE_FLAGS \
  {"include-dir", 'I', "DIR", "look for headers in DIR; repeatable", false}, \
  {"max-registers", 0, "N", "give each thread at most N registers", false}, \
  {"optimize", 'O', "LEVEL", "ptxas's optimisation level, 0 to 3 (default 3)", false}, \
  {"line-info", 0, NULL, "keep source lines for profilers and checkers", false}, \
  {"debug", 'G', NULL, "full debug information, and no optimisation", false}, \
  {"fast-math", 0, NULL, "faster, less exact floating point", false}, \
  {"lto", 0, NULL, "optimise across the files of a link", false}, \
  {"nvrtc", 0, "FLAG", "pass FLAG to NVRTC, as in --nvrtc=--std=c++20; repeatable", false}, \
  {"no-cache", 0, NULL, "neither read nor write the cache", false}
#define DEFINE_FLAG {"define", 'D', "NAME[=VALUE]", "define a macro; repeatable", false}
// clang-format on

// All values of a repeated option, in a list from `pool`. NULL if memory ran out.
const char **cli_all_values(const cli_args *args, const char *name, arena *pool, size_t *count);

// Fills `options` with lists from `pool`, and returns an exit code.
int compile_flags_read(const cli_args *args, arena *pool, ptxvm_compile_options *options);

// Prints the warnings in a compiler's log on stderr, without ptxas's statistics.
void compile_print_warnings(const char *log);

#endif
