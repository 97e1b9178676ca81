// The checks of --expect and --compare.
#ifndef TOOLS_RUN_VERDICT_H
#define TOOLS_RUN_VERDICT_H

#include "tools/run/trial.h"

// One buffer against one reference.
typedef struct run_verdict {
  const run_argument *argument;
  const char *against; // A file, or the other device.
  bool is_against_device;
  const void *got, *expected;
  ptxvm_dtype expected_dtype;
  ptxvm_difference difference;
} run_verdict;

// All of one run: its trials, of which the first is the one whose results are saved, and its
// checks.
typedef struct run_outcome {
  run_trial trials[2];
  size_t trial_count;
  run_verdict *verdicts; // In the first trial's pool.
  size_t verdict_count;
  vm_question *questions; // Answered; in the watched trial's pool.
  size_t question_count;
  bool passed;
  bool is_saved;
} run_outcome;

// The last, which with --compare is the machine's.
static inline run_trial *run_watched_trial(run_outcome *outcome) {
  return &outcome->trials[outcome->trial_count ? outcome->trial_count - 1 : 0];
}

ptxvm_status run_judge(const run_plan *plan, run_outcome *outcome);

// "[3, 5]", the place of the first difference.
void run_append_index(strbuf *out, const run_verdict *verdict);

// The two values there.
void run_append_got(strbuf *out, const run_verdict *verdict);
void run_append_expected(strbuf *out, const run_verdict *verdict);

#endif
