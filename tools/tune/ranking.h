// Prints a search's progress and its ranked variants, as a table or as JSON.
#ifndef TOOLS_TUNE_RANKING_H
#define TOOLS_TUNE_RANKING_H

#include "tools/progress.h"
#include "tools/run/request.h"
#include "tools/table.h"

// Set the first three fields and leave the rest zero.
typedef struct tune_ranking {
  const run_request *request;
  const ptxvm_device_info *device;
  bool is_continuation; // Of a search whose worker met a fault, so that resuming is no news.

  progress bar;
  size_t done_before; // The variants that the bar leaves out.
  table rows;
  strbuf text; // The dropped variants' lines, or the JSON of all.
  size_t ranked_count, dropped_count;
  ptxvm_tune_variant best;
  size_t rounded_count; // Of the dropped variants, those that `suggested` would keep.
  ptxvm_tolerance suggested;
  bool has_lost_context; // A variant has faulted or hung in this process.
} tune_ranking;

void tune_ranking_show_progress(tune_ranking *ranking, const ptxvm_tune_progress *state);
void tune_ranking_add(tune_ranking *ranking, const ptxvm_tune_variant *variant);

// Prints what was added, and frees it.
ptxvm_status tune_ranking_print(tune_ranking *ranking, bool stored, FILE *out);

#endif
