// ptxvm run --watch.
#ifndef TOOLS_RUN_WATCH_H
#define TOOLS_RUN_WATCH_H

#include "tools/run/plan.h"

// Runs the plan now and after each edit, until SIGINT or SIGTERM. Returns an exit code.
int run_watch(const run_plan *plan);

#endif
