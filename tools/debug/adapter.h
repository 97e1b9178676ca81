// `ptxvm debug --dap`. Its threads are the warps of the focus's block: warp w is thread w + 1.
#ifndef TOOLS_DEBUG_ADAPTER_H
#define TOOLS_DEBUG_ADAPTER_H

#include "base/arena.h"
#include "tools/debug/console.h"
#include "tools/debug/wire.h"

// What is debugged comes from the client's launch request, or else from `args`. Gives the exit
// code.
int adapter_serve(const cli_args *args);

// ---- Between its files ----

typedef struct adapter {
  wire wire;
  debuggee debuggee;
  console console;
  const cli_args *args;
  arena pool;
  char **words; // The command line that the launch request stands for,
  size_t word_count;
  cli_args parsed;    // and as it was read.
  json_t *references; // What each variablesReference stands for, until the next stop.
  int line_shift;     // 1 for a client that counts from 0.
  int warp;           // Of the last stop.
  bool is_launched;
  bool is_configured;
  bool stops_at_entry;
} adapter;

// It may set `*body`.
typedef ptxvm_status adapter_handler(adapter *a, const json_t *arguments, json_t **body);

// adapter_points.c
adapter_handler adapter_set_breakpoints, adapter_set_function_breakpoints,
    adapter_set_data_breakpoints, adapter_describe_data;
json_t *adapter_describe_point(const adapter *a, const point *p);

// adapter_state.c
adapter_handler adapter_threads, adapter_stack, adapter_scopes, adapter_variables, adapter_evaluate;

// The expression for a variable that the client names by its parent's reference; for mem_free.
char *adapter_expression_of(adapter *a, const json_t *arguments);

#endif
