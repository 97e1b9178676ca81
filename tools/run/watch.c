// This process only watches files; a worker does the runs. The worker stays from one run to the
// next, which keeps its context and its precompiled headers, and is replaced after a fault or a
// hang.
//
// Files are polled by their contents. That sees every way of saving, headers that did not exist
// before, and network file systems, none of which inotify does by itself.
#include "tools/run/watch.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/error.h"
#include "tools/run/session.h"
#include "tools/run/worker.h"

enum { POLL_MILLISECONDS = 50 };

// A run that is still going this long after an edit is given up.
static const double PATIENCE_SECONDS = 2;

static volatile sig_atomic_t is_stopping;

// The parent sends the figures of the last good run, and the worker answers with this.
typedef struct reply {
  run_figures figures;
  bool is_spent;
} reply;

typedef struct watcher {
  const run_plan *plan;
  worker child;
  run_figures figures;
  bool is_running;
  uint64_t run_fingerprint;  // Of the files as the latest run began.
  uint64_t seen_fingerprint; // As they were at the last look,
  uint64_t seen_since_ns;    // and have been since then.
} watcher;

static int serve(void *state, int channel) {
  const run_plan *plan = ((const watcher *)state)->plan;
  run_session session = {0};
  while (!session.is_spent &&
         recv(channel, &session.figures, sizeof session.figures, 0) == sizeof session.figures) {
    run_session_run(&session, plan);
    reply answer = {session.figures, session.is_spent};
    send(channel, &answer, sizeof answer, MSG_NOSIGNAL);
  }
  run_session_close(&session);
  return CLI_OK;
}

// A file that cannot be read counts as a state like any other, and the run will say what is wrong.
static uint64_t fingerprint(const run_plan *plan) {
  uint64_t all = 0;
  for (size_t i = 0; i <= plan->linked_count; i++) {
    uint64_t one = 0;
    ptxvm_source_get_fingerprint(run_plan_file(plan, i), &plan->request.compile, &one);
    all = all * 31 + one;
  }
  return all;
}

static ptxvm_status start_run(watcher *w) {
  if (w->child.pid == 0) TRY(worker_start(&w->child, serve, w));
  w->run_fingerprint = w->seen_fingerprint;
  w->is_running = true;
  send(w->child.channel, &w->figures, sizeof w->figures, MSG_NOSIGNAL);
  return PTXVM_OK;
}

static void take_reply(watcher *w) {
  reply answer;
  bool answered = recv(w->child.channel, &answer, sizeof answer, 0) == sizeof answer;
  if (is_stopping) return;
  if (answered) w->figures = answer.figures;
  if (!answered || answer.is_spent) worker_wait(&w->child);
  w->is_running = false;
  cli_note("watching %s and its headers; Ctrl-C stops", w->plan->request.path);
}

// An editor saves in several steps, so a change counts once two looks in a row agree.
static bool has_settled_change(watcher *w) {
  uint64_t now = fingerprint(w->plan);
  if (now == w->seen_fingerprint) return now != w->run_fingerprint;
  w->seen_fingerprint = now;
  w->seen_since_ns = clock_now_ns();
  return false;
}

static ptxvm_status step(watcher *w) {
  struct pollfd channel = {.fd = w->child.pid ? w->child.channel : -1, .events = POLLIN};
  if (poll(&channel, 1, POLL_MILLISECONDS) > 0) take_reply(w);
  if (is_stopping || !has_settled_change(w)) return PTXVM_OK;
  if (w->is_running) {
    if (clock_seconds_since(w->seen_since_ns) < PATIENCE_SECONDS) return PTXVM_OK;
    cli_note("giving up the run of the old code");
    worker_kill(&w->child);
  }
  if (!w->plan->request.json) fputc('\n', w->plan->report);
  fflush(w->plan->report);
  return start_run(w);
}

static void stop(int signal_number) {
  (void)signal_number;
  is_stopping = 1;
}

int run_watch(const run_plan *plan) {
  uint64_t first = 0;
  // A name that is wrong from the start is a slip, and not an edit in progress.
  for (size_t i = 0; i <= plan->linked_count; i++) {
    ptxvm_status status =
        ptxvm_source_get_fingerprint(run_plan_file(plan, i), &plan->request.compile, &first);
    if (status != PTXVM_OK) return run_report_failure(status);
  }
  const struct sigaction action = {.sa_handler = stop};
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
  watcher w = {.plan = plan, .seen_fingerprint = fingerprint(plan)};
  ptxvm_status status = start_run(&w);
  while (status == PTXVM_OK && !is_stopping) status = step(&w);
  worker_kill(&w.child);
  return cli_report(status);
}
