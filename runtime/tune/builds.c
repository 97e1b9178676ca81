// The threads take builds from one counter. The caller's thread is one of them, so a failure to
// start the others only makes this slower.
#include "runtime/tune/builds.h"

#include <stdatomic.h>

#include "base/error.h"
#include "base/thread.h"
#include "runtime/tune/space.h"

enum { MOST_THREADS = 64 };

typedef struct pool {
  const tune_target *target;
  tune_build *builds;
  size_t count;
  atomic_size_t next;
  atomic_size_t finished;
} pool;

static bool build_next(pool *p) {
  size_t index = atomic_fetch_add(&p->next, 1);
  if (index >= p->count) return false;
  tune_build *build = &p->builds[index];
  build->status = tune_target_compile(p->target, &build->variant, &build->image);
  if (build->status != PTXVM_OK) tune_variant_drop(&build->variant, PTXVM_TUNE_COMPILE_FAILED);
  atomic_fetch_add(&p->finished, 1);
  return true;
}

static void *work(void *state) {
  while (build_next(state)) continue;
  error_clear();
  return NULL;
}

bool tune_builds_run(const tune_target *target, tune_build *builds, size_t count, uint32_t jobs,
                     tune_build_observer observe, void *state) {
  pool p = {.target = target, .builds = builds, .count = count};
  thread_group helpers = {0};
  size_t wanted = min_u64(jobs ? jobs : thread_processor_count(), min_u64(count, MOST_THREADS));
  if (wanted > 1) thread_fill(&helpers, wanted - 1, "ptxvm-tune", work, &p);
  bool carry_on = true;
  while (carry_on && build_next(&p)) carry_on = observe(state, p.finished);
  atomic_store(&p.next, count);
  thread_join_all(&helpers);
  return carry_on && observe(state, count);
}
