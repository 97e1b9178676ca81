// The threads take builds from one counter. The caller's thread is one of them, so a failure to
// start the others only makes this slower.
#include "runtime/tune/builds.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/error.h"
#include "runtime/tune/space.h"

// NVRTC recurses deeply on templates.
enum { MOST_THREADS = 64, STACK_BYTES = 16 << 20 };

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

static size_t processor_count(void) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

static size_t start_helpers(pool *p, size_t thread_count, pthread_t *helpers) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return 0;
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  size_t started = 0;
  while (started + 1 < thread_count && pthread_create(&helpers[started], &attributes, work, p) == 0)
    started++;
  pthread_attr_destroy(&attributes);
  return started;
}

bool tune_builds_run(const tune_target *target, tune_build *builds, size_t count, uint32_t jobs,
                     tune_build_observer observe, void *state) {
  pool p = {.target = target, .builds = builds, .count = count};
  pthread_t helpers[MOST_THREADS];
  size_t wanted = min_u64(jobs ? jobs : processor_count(), min_u64(count, MOST_THREADS));
  size_t started = start_helpers(&p, wanted, helpers);
  bool carry_on = true;
  while (carry_on && build_next(&p)) carry_on = observe(state, p.finished);
  atomic_store(&p.next, count);
  for (size_t i = 0; i < started; i++) pthread_join(helpers[i], NULL);
  return carry_on && observe(state, count);
}
