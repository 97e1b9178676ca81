// Helpers start on first use, take no signals, and start afresh in the child of a fork.
#include "vm/interpret/pool.h"

#include <sched.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/settings.h"
#include "base/text.h"
#include "base/thread.h"
#include "vm/interpret/launch.h"

// Waking a core takes about 0.1 ms in a virtual machine, which is much of a short launch. So a
// thread that has nothing to do stays awake for this long, though it gives way to any other.
enum { LINGER_NS = 300000 };

typedef struct job {
  void (*work)(void *);
  void *argument;
  uint32_t wanted; // It is listed while this is not 0.
  _Atomic uint32_t working;
  struct job *next;
} job;

static struct {
  pthread_mutex_t lock;
  pthread_cond_t posted;
  pthread_cond_t finished;
  job *jobs;
  _Atomic uint32_t posts;
  thread_group helpers;
  bool is_stopping;
} pool = {.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
          .posted = PTHREAD_COND_INITIALIZER,
          .finished = PTHREAD_COND_INITIALIZER};

uint32_t vm_pool_width(void) {
  const char *setting = setting_text("PTXVM_VM_THREADS");
  uint64_t width = 0;
  if (setting == NULL || !text_to_u64(setting, &width) || width == 0)
    width = thread_processor_count();
  return (uint32_t)min_u64(width, THREAD_GROUP_MOST);
}

// Lets go of the lock until whether `word` is `value` becomes `is`, or it has lingered enough.
static void linger_until(const _Atomic uint32_t *word, bool is, uint32_t value) {
  pthread_mutex_unlock(&pool.lock);
  const uint64_t end = clock_now_ns() + LINGER_NS;
  while ((*word == value) != is && clock_now_ns() < end) sched_yield();
  pthread_mutex_lock(&pool.lock);
}

static void *help(void *unused) {
  (void)unused;
  bool has_worked = false;
  pthread_mutex_lock(&pool.lock);
  while (!pool.is_stopping) {
    job *taken = pool.jobs;
    if (taken == NULL && has_worked) {
      linger_until(&pool.posts, false, pool.posts);
    } else if (taken == NULL) {
      pthread_cond_wait(&pool.posted, &pool.lock);
    }
    has_worked = taken != NULL;
    if (taken == NULL) continue;
    if (--taken->wanted == 0) pool.jobs = taken->next;
    taken->working++;
    pthread_mutex_unlock(&pool.lock);
    taken->work(taken->argument);
    pthread_mutex_lock(&pool.lock);
    if (--taken->working == 0) pthread_cond_broadcast(&pool.finished);
  }
  pthread_mutex_unlock(&pool.lock);
  return NULL;
}

static void before_fork(void) { pthread_mutex_lock(&pool.lock); }

static void after_fork_in_parent(void) { pthread_mutex_unlock(&pool.lock); }

static void after_fork_in_child(void) {
  pool.jobs = NULL;
  pool.helpers.count = 0;
  pthread_cond_init(&pool.posted, NULL);
  pthread_cond_init(&pool.finished, NULL);
  pthread_mutex_unlock(&pool.lock);
}

// The driver holds its own lock when it stops the pool. Registering first makes a fork take this
// one last too.
__attribute__((constructor(101))) static void watch_forks(void) {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static void post(job *posted) {
  uint32_t wanted = posted->wanted;
  pthread_mutex_lock(&pool.lock);
  thread_fill(&pool.helpers, wanted, "ptxvm-worker", help, NULL); // Fewer only make it slower.
  LL_APPEND(pool.jobs, posted);
  pthread_mutex_unlock(&pool.lock);
  pool.posts++;
  if (wanted == 1) {
    pthread_cond_signal(&pool.posted);
  } else {
    pthread_cond_broadcast(&pool.posted);
  }
}

static void withdraw(job *posted) {
  pthread_mutex_lock(&pool.lock);
  for (job **link = &pool.jobs; *link != NULL; link = &(*link)->next) {
    if (*link != posted) continue;
    *link = posted->next;
    break;
  }
  if (posted->working != 0) linger_until(&posted->working, true, 0);
  while (posted->working != 0) pthread_cond_wait(&pool.finished, &pool.lock);
  pthread_mutex_unlock(&pool.lock);
}

void vm_pool_run(void (*work)(void *), void *argument, uint32_t helpers) {
  job shared = {.work = work, .argument = argument, .wanted = helpers};
  if (helpers > 0) post(&shared);
  work(argument);
  if (helpers > 0) withdraw(&shared);
}

void vm_pool_stop(void) {
  pthread_mutex_lock(&pool.lock);
  pool.is_stopping = true;
  pthread_cond_broadcast(&pool.posted);
  pthread_mutex_unlock(&pool.lock);
  thread_join_all(&pool.helpers);
  pool.is_stopping = false;
}
