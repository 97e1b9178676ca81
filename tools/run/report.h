// Prints a run's outcome, for people or as one line of JSON. docs/run.md describes both.
#ifndef TOOLS_RUN_REPORT_H
#define TOOLS_RUN_REPORT_H

#include "tools/run/verdict.h"

// What --watch remembers of the last run that worked. Zero if there is none.
typedef struct run_figures {
  double seconds;
  uint32_t registers;
  bool known;
} run_figures;

void run_report_text(strbuf *out, const run_plan *plan, const run_outcome *outcome,
                     const run_figures *previous);
void run_report_json(strbuf *out, const run_plan *plan, const run_outcome *outcome,
                     const run_figures *previous);

// The JSON for a run that failed with the thread's last error.
void run_report_json_error(strbuf *out);

// "32,8", without the extents of 1 at the end.
void run_append_dim3(strbuf *out, ptxvm_dim3 extent);

#endif
