// What tuning keeps on disk: winners, and the journals of unfinished searches. docs/tuning.md gives
// the formats.
#ifndef RUNTIME_TUNE_RECORDS_H
#define RUNTIME_TUNE_RECORDS_H

#include <limits.h>

#include "runtime/tune/target.h"

ptxvm_status tune_winner_store(const tune_target *target, const ptxvm_tune_variant *winner);

// PTXVM_ERROR_NOT_FOUND also where the record is damaged or of another version.
ptxvm_status tune_winner_load(const tune_target *target, ptxvm_tune_variant *winner);

// How one variant fared.
typedef struct tune_result {
  bool finished;
  ptxvm_tune_outcome outcome;
  uint32_t registers;
  double seconds;
  double estimated_seconds;
  char limiter[sizeof((ptxvm_tune_variant *)0)->limiter];
  ptxvm_tolerance suggested_tolerance;
  char *reason; // Owned; NULL if it was not dropped.
} tune_result;

typedef struct tune_journal {
  char path[PATH_MAX];
  int fd;               // -1 where none can be kept.
  bool needs_estimates; // A variant that succeeded without one is tried again.
} tune_journal;

// Opens the journal of the search called `key`, and fills in the results that it holds.
ptxvm_status tune_journal_open(tune_journal *journal, jit_digest key, bool restart,
                               tune_result *results, size_t count);

// Returns whether the result is now on disk.
bool tune_journal_add(const tune_journal *journal, size_t index, const tune_result *result);

// A finished search needs no journal.
void tune_journal_close(tune_journal *journal, bool finished);

#endif
