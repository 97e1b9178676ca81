// Vector clocks, as immutable radix trees that share their unchanged parts. A clock that has passed
// through a lock or a counter may name every block of a grid, yet joining two versions of it costs
// only as much as they differ. NULL is the empty clock. Not thread-safe.
#ifndef VM_OBSERVE_CHECK_CLOCK_H
#define VM_OBSERVE_CHECK_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

typedef struct check_clock check_clock;

// Where clocks live. A zeroed pool is empty, and freeing `nodes` frees every clock.
typedef struct check_clock_pool {
  arena nodes;
  check_clock *vacant;
  bool failed; // Memory ran out, so some clock knows less than it should.
} check_clock_pool;

// The time for `key`, or 0.
uint32_t check_clock_time(const check_clock *clock, uint64_t key);

// Each of these replaces the reference in `*clock`.
void check_clock_raise(check_clock_pool *pool, check_clock **clock, uint64_t key, uint32_t time);
void check_clock_join(check_clock_pool *pool, check_clock **clock, check_clock *other);
void check_clock_assign(check_clock_pool *pool, check_clock **clock, check_clock *other);

#endif
