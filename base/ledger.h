// The running totals of all the processes that one `ptxvm exec --check` starts. They share them in
// memory, so that neither a crash nor a full disk can hide a finding or a launch that went
// unchecked.
#ifndef BASE_LEDGER_H
#define BASE_LEDGER_H

#include <ptxvm/core.h>
#include <stdatomic.h>

#include "base/strbuf.h"

typedef struct check_totals {
  uint64_t findings;
  uint64_t suppressed;
  uint64_t checked; // Launches.
  uint64_t unchecked;
} check_totals;

// The lines that end a report. They say "no findings" only of one that `is_whole`.
void check_append_summary(strbuf *out, const check_totals *totals, bool is_whole);

typedef enum ledger_count {
  LEDGER_FINDINGS,
  LEDGER_SUPPRESSED,
  LEDGER_CHECKED,
  LEDGER_UNCHECKED, // With those that are queued or running.
  LEDGER_FAILED_STARTS,
  LEDGER_LOST_REPORTS,
  LEDGER_COUNTS,
} ledger_count;

typedef struct ledger {
  _Atomic uint64_t counts[LEDGER_COUNTS];
  atomic_bool has_reason;
  char reason[1024]; // Of the first failure.
} ledger;

// Makes one that lasts as long as this process, and names it in the environment.
ptxvm_status ledger_create(ledger **made);

// These write to the ledger that the environment names, if there is one. Thread-safe. The second
// counts once in a process.
void ledger_add(ledger_count which, int64_t amount);
void ledger_fail(ledger_count which, const char *reason);

#endif
