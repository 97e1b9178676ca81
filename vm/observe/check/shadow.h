// Remembers who accessed each byte, and points out the pairs of accesses that may race.
//
// A page first keeps a short log of runs, each the contiguous access of many threads. Only when the
// log fills, or two runs clash, does it get a cell for each element. A cell holds the last plain
// write, and two each of the strong writes and the reads that came after it.
#ifndef VM_OBSERVE_CHECK_SHADOW_H
#define VM_OBSERVE_CHECK_SHADOW_H

#include "vm/observe/check/state.h"

// What the accesses of one event share.
typedef struct check_access {
  check_block *block;
  check_site *site;
  check_shadow *shadow;
  uint32_t size;
  check_stamp stamp; // With 0 for the thread.
  // Receives each earlier access of the same bytes by another thread, of which at least one is a
  // write, unless a barrier of the whole block lies between them.
  void (*clash)(const struct check_access *access, uint32_t thread, uint64_t address,
                check_stamp earlier);
  void *user;
} check_access;

// Records the accesses of `count` threads from `thread` on, each `size` past the one before.
void check_shadow_record(const check_access *access, uint32_t thread, uint32_t count,
                         uint64_t address);

// Forgets the accesses to a range, or to all addresses.
void check_shadow_forget(check_launch *launch, check_shadow *shadow, uint64_t address,
                         uint64_t size);
void check_shadow_clear(check_shadow *shadow);

// The same, where other addresses will come next.
void check_shadow_reset(check_shadow *shadow);

// Leaves its flags to check_flags_free.
void check_shadow_free(check_shadow *shadow);

#endif
