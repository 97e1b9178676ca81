// The devices that a plan runs on, kept open from one run to the next.
#ifndef TOOLS_RUN_SESSION_H
#define TOOLS_RUN_SESSION_H

#include "tools/run/report.h"

// Starts zeroed.
typedef struct run_session {
  ptxvm_context contexts[2]; // With --compare, the GPU and then the built-in machine.
  size_t context_count;
  run_figures figures;
  bool is_spent; // A fault has left this process unable to run anything more.
} run_session;

// Runs, checks, saves the outputs if all is well, and reports. Returns an exit code.
int run_session_run(run_session *session, const run_plan *plan);

void run_session_close(run_session *session);

#endif
