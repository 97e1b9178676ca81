// Threads, and work in the background.
#include "base/thread.h"

#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/background.h"
#include "tests/support/support.h"

static void *count_if_masked(void *count) {
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, NULL, &mask);
  if (sigismember(&mask, SIGINT) && !sigismember(&mask, SIGSEGV)) ++*(atomic_int *)count;
  return NULL;
}

Test(thread, takes_its_own_faults_and_none_of_the_hosts_signals) {
  atomic_int masked = 0;
  thread_group group = {0};
  thread_fill(&group, 3, "test", count_if_masked, &masked);
  thread_join_all(&group);
  count_if_masked(&masked);
  cr_assert_eq(masked, 3);
}

typedef struct gated {
  background_job job;
  sem_t started, may_end;
} gated;

static void pass_gate(void *argument) {
  gated *gate = argument;
  sem_post(&gate->started);
  sem_wait(&gate->may_end);
  usleep(20000); // Long enough for a caller that fails to wait to be seen.
}

static void start_gated(gated *gate) {
  gate->job = (background_job){.run = pass_gate, .argument = gate};
  sem_init(&gate->started, 0, 0);
  sem_init(&gate->may_end, 0, 0);
  background_post(&gate->job);
  sem_wait(&gate->started);
}

static void add_one(void *count) { ++*(int *)count; }

Test(background, a_queued_job_is_withdrawn_or_run_by_its_caller) {
  gated gate;
  start_gated(&gate);
  int runs = 0;
  background_job job = {.run = add_one, .argument = &runs};
  background_post(&job);
  background_post(&job);
  background_cancel(&job);
  cr_assert_eq(runs, 0);
  background_post(&job);
  background_finish(&job);
  background_finish(&job);
  cr_assert_eq(runs, 1);
  sem_post(&gate.may_end);
  background_cancel(&gate.job);
  cr_assert(background_is_done(&gate.job));
}

static int exit_code_of(pid_t child) {
  int status = 0;
  cr_assert_eq(waitpid(child, &status, 0), child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static gated at_exit_gate;

static void exit_with_verdict(void) { _exit(background_is_done(&at_exit_gate.job) ? 0 : 1); }

Test(background, fork_and_exit_wait_for_the_running_job) {
  gated gate;
  start_gated(&gate);
  sem_post(&gate.may_end);
  pid_t child = fork();
  if (child == 0) {
    if (!background_is_done(&gate.job)) _exit(2);
    start_gated(&at_exit_gate);
    atexit(exit_with_verdict); // As a compiler's static would be, after the job has begun.
    sem_post(&at_exit_gate.may_end);
    exit(3);
  }
  cr_assert_eq(exit_code_of(child), 0);
}
