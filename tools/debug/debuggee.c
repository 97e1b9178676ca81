// Serves one launch after another, and passes over the stops that the user has not asked for.
#include "tools/debug/debuggee.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/mem.h"

ptxvm_status debuggee_open(debuggee *d, const cli_args *args, debuggee_listener listener) {
  *d = (debuggee){.listener = listener, .channel.fd = -1};
  return process_open(&d->process, args);
}

static void end_launch(debuggee *d) {
  debug_channel_close(&d->channel);
  points_forget_launch(d, false);
}

void debuggee_kill(debuggee *d) {
  process_kill(&d->process);
  end_launch(d);
  points_forget_launch(d, true);
  d->is_started = d->is_running = d->wants_pause = false;
}

void debuggee_close(debuggee *d) {
  debuggee_kill(d);
  while (d->points) points_delete(d, d->points);
  process_close(&d->process);
  mem_free(d->launch);
}

// Passes on what the program has written. False at its end.
static bool relay_output(debuggee *d) {
  char text[4096];
  ssize_t size = read(d->process.output, text, sizeof text - 1);
  if (size == 0) close(d->process.output);
  if (size == 0) d->process.output = -1;
  if (size <= 0) return false;
  text[size] = '\0';
  d->listener.output(d->listener.user, text);
  return true;
}

static void drain_output(debuggee *d) {
  while (poll(&(struct pollfd){d->process.output, POLLIN, 0}, 1, 0) > 0 && relay_output(d))
    continue;
}

// The launch may be waiting for room in the pipe of its output.
static json_t *receive(debuggee *d) {
  while (d->process.output >= 0 && !debug_channel_is_ready(&d->channel)) {
    struct pollfd sources[] = {{d->channel.fd, POLLIN, 0}, {d->process.output, POLLIN, 0}};
    poll(sources, COUNT_OF(sources), -1);
    drain_output(d);
  }
  const char *line = debug_channel_receive(&d->channel);
  json_t *answer = line ? json_loads(line, JSON_ALLOW_NUL, NULL) : NULL;
  if (!answer) end_launch(d);
  drain_output(d);
  return answer;
}

static ptxvm_status send_request(debuggee *d, const char *verb, int number, int frame,
                                 const char *text) {
  char *line = mem_format("%s %d %d %s", verb, number, frame, text);
  if (!line) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (char *c = line; (c = strpbrk(c, "\r\n"));) *c = ' ';
  debug_channel_send(&d->channel, line); // If it has gone, receiving will tell.
  mem_free(line);
  return PTXVM_OK;
}

// A place that this kernel lacks is NOT_FOUND.
static json_t *unless_refused(json_t *answer) {
  if (answer && !json_object_get(answer, "error")) return answer;
  error_record(json_object_get(answer, "elsewhere") ? PTXVM_ERROR_NOT_FOUND
                                                    : PTXVM_ERROR_INVALID_ARGUMENT,
               "%s", answer ? answer_text(answer, "error") : "the program has ended");
  json_decref(answer);
  return NULL;
}

static ptxvm_status check_at_rest(const debuggee *d) {
  if (d->is_running) return error_set(PTXVM_ERROR_INVALID_STATE, "the program is running");
  return d->channel.fd >= 0 ? PTXVM_OK
                            : error_set(PTXVM_ERROR_INVALID_STATE, "the program is not being run");
}

json_t *debuggee_ask(debuggee *d, const char *verb, int number, int frame, const char *text) {
  if (check_at_rest(d) != PTXVM_OK || send_request(d, verb, number, frame, text) != PTXVM_OK)
    return NULL;
  return unless_refused(receive(d));
}

ptxvm_status debuggee_resume(debuggee *d, const char *verb, int warp, const char *text) {
  TRY(check_at_rest(d));
  TRY(send_request(d, verb, warp, -1, text));
  d->is_running = true;
  return PTXVM_OK;
}

void debuggee_interrupt(debuggee *d) {
  d->wants_pause = true;
  if (d->channel.fd >= 0) debug_channel_send(&d->channel, DEBUG_INTERRUPT);
}

static bool has_pending_watch(const debuggee *d) {
  for (const point *p = d->points; p; p = p->next)
    if (p->is_watch && !p->is_known && !p->is_disabled) return true;
  return false;
}

// A watchpoint's expression can be worked out only once a thread has started.
static void start_launch(debuggee *d) {
  d->is_running = false;
  d->wants_pause |= !points_synchronise(d);
  bool stops = d->stops_at_entry || d->wants_pause || has_pending_watch(d);
  if (debuggee_resume(d, "go", -1, stops ? "start" : "continue") != PTXVM_OK) d->is_running = true;
}

static void accept_launch(debuggee *d) {
  d->channel.fd = accept4(d->process.listener, NULL, NULL, SOCK_CLOEXEC);
  json_t *greeting = d->channel.fd >= 0 ? receive(d) : NULL;
  if (!greeting) return;
  mem_free(d->launch);
  d->launch = mem_strdup(answer_text(greeting, "text"));
  json_decref(greeting);
  if (d->is_started) start_launch(d);
}

// Counts the hit, and says whether the user wants to see it.
static bool is_wanted(debuggee *d, const json_t *stop) {
  const char *reason = answer_text(stop, "reason");
  point *p = points_find(d, answer_number(stop, "point"));
  bool is_asked_for = d->wants_pause || d->stops_at_entry;
  if (strcmp(reason, "pause") == 0) return is_asked_for || !d->is_stale;
  if (strcmp(reason, "entry") == 0) return is_asked_for || *answer_text(stop, "description");
  if (!p) return answer_number(stop, "point") == 0;
  p->hits++;
  if (p->ignored > 0) return p->ignored--, is_asked_for;
  if (p->is_temporary) points_delete(d, p);
  return true;
}

// False if it has gone on again.
static bool take_stop(debuggee *d, json_t *stop) {
  d->is_running = false;
  d->has_stopped = true;
  bool shows = is_wanted(d, stop);
  d->is_stale = false;
  points_synchronise(d);
  if (shows) d->wants_pause = d->stops_at_entry = false;
  if (shows ||
      debuggee_resume(d, "go", -1,
                      json_is_true(json_object_get(stop, "is_reverse")) ? "reverse-continue"
                                                                        : "continue") != PTXVM_OK)
    return true;
  json_decref(stop);
  return false;
}

static void take_interrupt(debuggee *d) {
  if (!process_take_interrupt()) return;
  if (d->channel.fd < 0 && d->wants_pause) kill(d->process.pid, SIGKILL);
  if (d->channel.fd < 0 && !d->wants_pause)
    d->listener.note(
        d->listener.user,
        "No kernel is running, so the next will stop. Another Ctrl-C ends the program.\n");
  debuggee_interrupt(d);
}

debuggee_event debuggee_wait(debuggee *d, int input, json_t **stop) {
  for (;;) {
    bool has_launch = d->channel.fd >= 0;
    if (has_launch && !d->is_started) return DEBUGGEE_STOPPED;
    struct pollfd sources[] = {{has_launch ? d->channel.fd : d->process.listener, POLLIN, 0},
                               {input, POLLIN, 0},
                               {d->process.output, POLLIN, 0},
                               {d->process.signals, POLLIN, 0}};
    if (!has_launch || !debug_channel_is_ready(&d->channel)) poll(sources, COUNT_OF(sources), -1);
    if (sources[2].revents) relay_output(d);
    if (has_launch && debug_channel_is_ready(&d->channel) && (*stop = receive(d))) {
      if (!(*stop = unless_refused(*stop))) return d->is_running = false, DEBUGGEE_REFUSED;
      if (take_stop(d, *stop)) return DEBUGGEE_STOPPED;
      *stop = NULL;
    }
    if (!has_launch && sources[0].revents) accept_launch(d);
    if (process_has_ended(&d->process, &d->exit_code)) {
      drain_output(d);
      debuggee_kill(d);
      return DEBUGGEE_EXITED;
    }
    take_interrupt(d);
    if (sources[1].revents) return DEBUGGEE_INPUT;
  }
}

bool debuggee_hold(debuggee *d) {
  json_t *none = NULL;
  if (d->process.pid != 0 || !d->process.args || process_is_program(d->process.args)) return true;
  d->exit_code = cli_report(process_start(&d->process, d->listener.output != NULL));
  return d->exit_code == CLI_OK && debuggee_wait(d, -1, &none) == DEBUGGEE_STOPPED;
}

ptxvm_status debuggee_run(debuggee *d, bool stops_at_entry) {
  if (!d->process.args) return error_set(PTXVM_ERROR_INVALID_STATE, "nothing has been launched");
  if (d->is_started) debuggee_kill(d);
  if (d->process.pid == 0) TRY(process_start(&d->process, d->listener.output != NULL));
  for (point *p = d->points; p; p = p->next) p->hits = 0;
  d->is_started = d->is_running = true;
  d->stops_at_entry = stops_at_entry;
  d->exit_code = CLI_OK;
  if (d->channel.fd >= 0) start_launch(d);
  return PTXVM_OK;
}
