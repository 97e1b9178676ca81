// Vector clocks, against plain arrays.
#include "vm/observe/check/clock.h"

#include <string.h>

#include "tests/support/support.h"

enum { CLOCKS = 6, KEYS = 40, STEPS = 5000 };

Test(clock, agrees_with_arrays_under_random_operations) {
  uint64_t seed = 7;
  uint64_t keys[KEYS];
  for (int k = 0; k < KEYS; k++) keys[k] = (random_next(&seed) >> (20 + k)) * KEYS + k;
  check_clock_pool pool = {0};
  check_clock *clocks[CLOCKS] = {0};
  uint32_t times[CLOCKS][KEYS] = {0};

  for (uint32_t step = 1; step <= STEPS; step++) {
    uint64_t to = random_between(&seed, 0, CLOCKS - 1);
    uint64_t from = random_between(&seed, 0, CLOCKS - 1);
    uint64_t choice = random_between(&seed, 0, KEYS + 15);
    if (choice < KEYS) {
      uint32_t time = (uint32_t)random_between(&seed, 1, step);
      check_clock_raise(&pool, &clocks[to], keys[choice], time);
      if (time > times[to][choice]) times[to][choice] = time;
    } else if (choice < KEYS + 12) {
      check_clock_join(&pool, &clocks[to], clocks[from]);
      for (int k = 0; k < KEYS; k++) {
        if (times[from][k] > times[to][k]) times[to][k] = times[from][k];
      }
    } else {
      check_clock_assign(&pool, &clocks[to], NULL);
      memset(times[to], 0, sizeof times[to]);
    }
    for (int i = 0; i < CLOCKS * KEYS; i++) {
      if (check_clock_time(clocks[i / KEYS], keys[i % KEYS]) != times[i / KEYS][i % KEYS]) {
        cr_assert_fail("step %u spoilt clock %d", step, i / KEYS);
      }
    }
  }
  arena_free(&pool.nodes);
}
