#include "base/background.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/shutdown.h"
#include "base/thread.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static background_job *queue;
static thread_group server; // At most one, which may have returned.
static bool is_serving;
static unsigned pauses; // Forks under way, and for good an exit.

// The lock is held, but not while the job runs.
static void run_job(background_job *job) {
  job->state = BACKGROUND_RUNNING;
  pthread_mutex_unlock(&lock);
  job->run(job->argument);
  pthread_mutex_lock(&lock);
  job->state = BACKGROUND_DONE;
  pthread_cond_broadcast(&changed);
}

static void *serve(void *unused) {
  pthread_mutex_lock(&lock);
  while (queue && pauses == 0) {
    background_job *job = queue;
    DL_DELETE(queue, job);
    run_job(job);
  }
  is_serving = false;
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
  return unused;
}

static void start_serving(void) {
  if (is_serving || !queue || pauses > 0) return;
  thread_join_all(&server);
  is_serving = thread_start(&server, "ptxvm-compile", serve, NULL);
}

// Returns with the lock held and no thread.
static void pause_serving(void) {
  pthread_mutex_lock(&lock);
  pauses++;
  while (is_serving) pthread_cond_wait(&changed, &lock);
  thread_join_all(&server);
}

static void resume_serving(void) {
  pauses--;
  start_serving();
  pthread_mutex_unlock(&lock);
}

static void after_fork_in_child(void) {
  pauses = 0;
  pthread_cond_init(&changed, NULL);
  pthread_mutex_unlock(&lock);
}

static void at_exit(void) {
  pause_serving();
  pthread_mutex_unlock(&lock);
}

static void at_shutdown(void) {
  pause_serving();
  resume_serving();
}

// Handlers given to atexit run newest first, so the destructors of statics that a compiler makes
// during a job would run before ours. exit runs the calling thread's destructors before them all.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's own names.
int __cxa_thread_atexit_impl(void (*run)(void *), void *argument, void *library);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void at_main_thread_exit(void *unused) {
  (void)unused;
  at_exit();
}

__attribute__((constructor)) static void watch_main_thread(void) {
  if (gettid() == getpid()) __cxa_thread_atexit_impl(at_main_thread_exit, NULL, &server);
}

static void watch_process(void) {
  pthread_atfork(pause_serving, resume_serving, after_fork_in_child);
  atexit(at_exit);
}

void background_post(background_job *job) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static shutdown_hook hook = {.run = at_shutdown, .stage = SHUTDOWN_REST};
  pthread_once(&once, watch_process);
  shutdown_add(&hook);
  pthread_mutex_lock(&lock);
  if (job->state != BACKGROUND_QUEUED && job->state != BACKGROUND_RUNNING) {
    job->state = BACKGROUND_QUEUED;
    DL_APPEND(queue, job);
  }
  start_serving();
  pthread_mutex_unlock(&lock);
}

static void withdraw(background_job *job) {
  while (job->state == BACKGROUND_RUNNING) pthread_cond_wait(&changed, &lock);
  if (job->state != BACKGROUND_QUEUED) return;
  DL_DELETE(queue, job);
  job->state = BACKGROUND_IDLE;
}

void background_cancel(background_job *job) {
  pthread_mutex_lock(&lock);
  withdraw(job);
  pthread_mutex_unlock(&lock);
}

void background_finish(background_job *job) {
  pthread_mutex_lock(&lock);
  withdraw(job);
  if (job->state == BACKGROUND_IDLE) run_job(job);
  pthread_mutex_unlock(&lock);
}
