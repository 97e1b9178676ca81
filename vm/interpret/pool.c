// Helpers start on first use, take no signals, and start afresh in the child of a fork.
#include "vm/interpret/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/text.h"
#include "vm/interpret/launch.h"

enum { MAX_THREADS = 256 };

typedef struct job {
  void (*work)(void *);
  void *argument;
  uint32_t wanted; // It is listed while this is not 0.
  uint32_t working;
  struct job *next;
} job;

static struct {
  pthread_mutex_t lock;
  pthread_cond_t posted;
  pthread_cond_t finished;
  job *jobs;
  pthread_t threads[MAX_THREADS];
  uint32_t thread_count;
  bool is_stopping;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .posted = PTHREAD_COND_INITIALIZER,
          .finished = PTHREAD_COND_INITIALIZER};

uint32_t vm_pool_width(void) {
  const char *setting = getenv("PTXVM_VM_THREADS");
  uint64_t width = 0;
  if (setting == NULL || !text_to_u64(setting, &width) || width == 0) {
    cpu_set_t allowed;
    width = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : MAX_THREADS;
  }
  return (uint32_t)min_u64(width, MAX_THREADS);
}

static void *help(void *unused) {
  (void)unused;
  pthread_mutex_lock(&pool.lock);
  while (!pool.is_stopping) {
    job *taken = pool.jobs;
    if (taken == NULL) {
      pthread_cond_wait(&pool.posted, &pool.lock);
      continue;
    }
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
  pool.thread_count = 0;
  pthread_cond_init(&pool.posted, NULL);
  pthread_cond_init(&pool.finished, NULL);
  pthread_mutex_unlock(&pool.lock);
}

static void watch_forks(void) {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

// A thread that cannot be started only makes launches slower.
static void start_helpers(uint32_t count) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  while (pool.thread_count < count &&
         pthread_create(&pool.threads[pool.thread_count], NULL, help, NULL) == 0) {
    pthread_setname_np(pool.threads[pool.thread_count++], "ptxvm-worker");
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void post(job *posted) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
  uint32_t wanted = posted->wanted;
  pthread_mutex_lock(&pool.lock);
  if (pool.thread_count < wanted) start_helpers(wanted);
  LL_APPEND(pool.jobs, posted);
  pthread_mutex_unlock(&pool.lock);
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
  for (uint32_t i = 0; i < pool.thread_count; i++) pthread_join(pool.threads[i], NULL);
  pool.thread_count = 0;
  pool.is_stopping = false;
}
