// The page of --html: the machine's report, and then the run's own answers.
#ifndef TOOLS_RUN_PAGE_H
#define TOOLS_RUN_PAGE_H

#include "tools/run/verdict.h"

// Writes it, if the plan asks for one and there is a report.
ptxvm_status run_write_page(const run_plan *plan, run_outcome *outcome);

#endif
