// What `run` and `tune` both read from the command line: a kernel, its ARGs and how to check them.
#ifndef TOOLS_RUN_REQUEST_H
#define TOOLS_RUN_REQUEST_H

#include <ptxvm/tune.h>
#include <stdio.h>

#include "tools/compile_flags.h"
#include "tools/run/argument.h"

// clang-format off
#define REQUEST_FLAGS \
  {"expect", 0, "[ARG=]FILE", "check an output against FILE; ARG is its position or file", false}, \
  {"rtol", 0, "R", "relative tolerance (default 0)", false}, \
  {"atol", 0, "A", "absolute tolerance (default 0)", false}, \
  {"tolerance", 0, "T", "both tolerances at once", false}, \
  {"seed", 0, "N", "for random= buffers (default 0)", false}, \
  {"json", 0, NULL, "print the results as JSON", false}
// clang-format on

typedef struct run_setting {
  const char *name;
  run_argument value;
} run_setting;

typedef struct run_request {
  const cli_args *args;
  arena pool;
  const char *path;
  const char *kernel; // Or NULL.
  ptxvm_compile_options compile;
  run_argument *arguments; // One for each parameter, and then the buffers that structs hold.
  size_t argument_count, parameter_count;
  run_setting *settings;
  size_t setting_count;
  ptxvm_tolerance tolerance;
  uint32_t repeat; // Or 0.
  bool json;
} run_request;

// Parses, then loads the files, and returns an exit code. Free the request in either case.
int run_request_read(const cli_args *args, run_request *request);
void run_request_free(run_request *request);

// The buffer at that position, or with that file; or NULL.
run_argument *run_named_buffer(const run_request *request, const char *name);

// Prints the last error and gives its exit code: a wrong argument is wrong usage.
int run_report_failure(ptxvm_status status);

// With --json, sends what kernels print to stderr. Returns where the JSON goes, or else stdout.
FILE *run_open_report(const run_request *request);

#endif
