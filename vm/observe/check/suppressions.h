// Findings that the user has asked not to see. A file has one on each line, as KIND:PATTERN, and
// comments that start with '#'. KIND is a finding's, or `*`. PATTERN is sought in its kernels'
// names and its FILE:LINE places, or with no kernel in its message. A `*` stands for any text.
#ifndef VM_OBSERVE_CHECK_SUPPRESSIONS_H
#define VM_OBSERVE_CHECK_SUPPRESSIONS_H

#include <ptxvm/check.h>

typedef struct check_suppression {
  ptxvm_finding_kind kind; // 0 for any.
  const char *pattern;
} check_suppression;

// A zeroed one is empty.
typedef struct check_suppressions {
  char *text;
  check_suppression *items;
  size_t count;
  size_t capacity;
} check_suppressions;

// Free them even if this fails.
ptxvm_status check_read_suppressions(const char *path, check_suppressions *suppressions);
void check_free_suppressions(check_suppressions *suppressions);

bool check_is_suppressed(const check_suppressions *suppressions, const ptxvm_finding *finding);

// Such as "out-of-bounds"; NULL past the last kind.
const char *check_kind_name(ptxvm_finding_kind kind);

#endif
