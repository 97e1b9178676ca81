// The addresses of an event, whether it lists them or gives them as a form.
#ifndef VM_OBSERVE_CHECK_RUNS_H
#define VM_OBSERVE_CHECK_RUNS_H

#include "vm/observe/check/state.h"

// Consecutive threads whose addresses are each `stride` past the one before.
typedef struct check_run {
  uint64_t address;
  int64_t stride;
  uint32_t thread;
  uint32_t count;
} check_run;

typedef struct check_runs {
  uint32_t count;
  check_run items[CHECK_EVENT_LANES];
} check_runs;

// The bytes of a site's access from `*offset` on that something uses: moves `*offset` to the next
// stretch of them, and gives its length, or 0.
static inline uint32_t check_used_stretch(const check_site *site, uint32_t size, uint32_t *offset) {
  if (LIKELY(site->unused_bytes == 0)) return size - *offset;
  while (*offset < size && (site->unused_bytes >> *offset & 1) != 0) ++*offset;
  uint32_t end = *offset;
  while (end < size && (site->unused_bytes >> end & 1) == 0) end++;
  return end - *offset;
}

void check_find_runs(const vm_site *where, const vm_access_event *event, check_runs *runs);

// `thread` is one of the site's.
uint64_t check_address_of(const vm_site *where, const vm_access_event *event, uint32_t thread);

static inline uint64_t check_run_address(const check_run *run, uint32_t index) {
  return run->address + (uint64_t)(run->stride * index);
}

#endif
