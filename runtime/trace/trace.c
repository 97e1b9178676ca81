// Writes the trace: as indented text, or in the Trace Event Format that Perfetto opens.
#include "runtime/trace/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/settings.h"
#include "base/shutdown.h"

enum { HOST_PROCESS = 1, DEVICE_PROCESS = 2, FLUSH_BYTES = 1 << 16 };

_Atomic(trace_mode) trace_current_mode = TRACE_UNREAD;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
  pid_t process; // A forked child must not finish its parent's file.
  uint64_t start_ns;
  output_file file;
  strbuf unwritten; // Of the timeline.
  bool failed;
} output;
static atomic_uint thread_count, row_count;

static _Thread_local struct {
  unsigned number; // From 1, in order of first traced call.
  unsigned depth;
  strbuf lines; // Held back until the outermost call ends, since its line comes first.
} this_thread;

// The user asked for the trace, so its failure is worth a line.
static void report_failure(void) {
  (void)fprintf(stderr, "ptxvm: PTXVM_TRACE: %s\n", ptxvm_last_error()->message);
}

// Errors are held here, so errno gives the cause.
static void write_out(strbuf *text) {
  if (!output.failed && output.process == getpid() &&
      (text->failed || output_write(&output.file, text->data, text->length))) {
    output.failed = true;
    (void)fprintf(stderr, "ptxvm: PTXVM_TRACE: %s: %s\n",
                  output.file.direct ? "the trace is cut short, since it could not be written"
                                     : "the timeline could not be written",
                  strerror(text->failed ? ENOMEM : errno));
  }
  strbuf_free(text);
}

static void finish_timeline(void) {
  strbuf_puts(&output.unwritten, "\n]}\n");
  write_out(&output.unwritten);
  if (!output.failed && output_commit(&output.file) != PTXVM_OK) report_failure();
  output_discard(&output.file);
}

// Tracing then stays off, so that a restart of the library cannot overwrite the file.
static void finish(void) {
  if (output.process != getpid()) return;
  pthread_mutex_lock(&lock);
  if (atomic_exchange(&trace_current_mode, TRACE_OFF) == TRACE_TIMELINE) finish_timeline();
  pthread_mutex_unlock(&lock);
}

static trace_mode open_timeline(const char *path) {
  static shutdown_hook hook = {.run = finish, .stage = SHUTDOWN_REST};
  if (output_open(&output.file, path) != PTXVM_OK) return TRACE_UNREAD;
  strbuf_printf(
      &output.unwritten,
      "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
      "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"Calls\"}},\n"
      "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"Streams\"}}",
      HOST_PROCESS, DEVICE_PROCESS);
  shutdown_add(&hook);
  (void)atexit(finish);
  return TRACE_TIMELINE;
}

// Text is written as it comes, since it matters most when the program crashes.
static trace_mode open_text(const char *path) {
  static char name[] = "the trace";
  int fd =
      path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666) : STDERR_FILENO;
  output.file = (output_file){.fd = fd, .direct = true, .path = name};
  if (fd >= 0) return TRACE_TEXT;
  error_record_errno(errno, "cannot write %s", path);
  return TRACE_UNREAD;
}

// Gives TRACE_UNREAD after a failure.
static trace_mode open_output(const char *setting) {
  if (!setting || !*setting || strcmp(setting, "0") == 0) return TRACE_OFF;
  output.process = getpid();
  output.start_ns = clock_now_ns();
  const char *extension = strrchr(setting, '.');
  if (extension && strcmp(extension, ".json") == 0) return open_timeline(setting);
  return open_text(strcmp(setting, "1") == 0 ? NULL : setting);
}

static void read_setting(void) {
  trace_mode mode = open_output(setting_text("PTXVM_TRACE"));
  if (mode == TRACE_UNREAD) report_failure();
  trace_current_mode = mode == TRACE_UNREAD ? TRACE_OFF : mode;
}

trace_mode trace_start(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_setting);
  return trace_current_mode;
}

// Takes over `event`, a JSON object whose last member, "args", is still open.
static void add_event(strbuf *event) {
  pthread_mutex_lock(&lock);
  if (trace_current_mode == TRACE_TIMELINE && !event->failed) {
    strbuf_printf(&output.unwritten, ",\n%s}}", strbuf_text(event));
    if (output.unwritten.length >= FLUSH_BYTES) write_out(&output.unwritten);
  }
  pthread_mutex_unlock(&lock);
  strbuf_free(event);
}

static void start_event(strbuf *event, const char *phase, const char *name, int process,
                        unsigned row) {
  json_open(event, NULL, '{');
  json_put_text(event, "ph", phase);
  json_put_text(event, "name", name);
  json_put_i64(event, "pid", process);
  json_put_u64(event, "tid", row);
}

static void add_title(int process, unsigned row, const char *title) {
  strbuf event = {0};
  start_event(&event, "M", "thread_name", process, row);
  json_open(&event, "args", '{');
  json_put_text(&event, "name", title);
  add_event(&event);
}

static void put_microseconds(strbuf *out, const char *key, uint64_t ns) {
  json_next(out, key);
  strbuf_printf(out, "%" PRIu64 ".%03" PRIu64, ns / 1000, ns % 1000);
}

static void start_slice(strbuf *event, int process, const trace_work *work) {
  start_event(event, "X", work->name, process, work->row);
  put_microseconds(event, "ts", max_u64(work->start_ns, output.start_ns) - output.start_ns);
  put_microseconds(event, "dur", work->length_ns);
  json_open(event, "args", '{');
}

unsigned trace_add_row(const char *title) {
  enum { FIRST_ROW = 1000000 }; // Perfetto wants thread numbers to differ across processes.
  unsigned row = FIRST_ROW + row_count++;
  add_title(DEVICE_PROCESS, row, title);
  return row;
}

void trace_add_work(const trace_work *work) {
  strbuf event = {0};
  error_hold();
  start_slice(&event, DEVICE_PROCESS, work);
  json_put_text(&event, "call", work->call);
  if (work->size) json_put_u64(&event, "size", work->size);
  add_event(&event);
  error_unhold();
}

static void number_this_thread(void) {
  this_thread.number = ++thread_count;
  char title[32];
  (void)snprintf(title, sizeof title, "thread %u", this_thread.number);
  error_hold();
  add_title(HOST_PROCESS, this_thread.number, title);
  error_unhold();
}

void trace_open_call(trace_call *call, const char *name) {
  if (!this_thread.number) number_this_thread();
  this_thread.depth++;
  *call = (trace_call){name, clock_now_ns(), this_thread.lines.length};
}

static void add_call_slice(const trace_work *call, const char *arguments, const char *result) {
  strbuf event = {0};
  start_slice(&event, HOST_PROCESS, call);
  json_put_text(&event, "arguments", arguments);
  json_put_text(&event, "result", result);
  add_event(&event);
}

static void insert_text(strbuf *text, size_t offset, const strbuf *inserted) {
  size_t tail = text->length - offset;
  strbuf_append(text, strbuf_text(inserted), inserted->length);
  if (text->failed || !inserted->length) return;
  memmove(text->data + offset + inserted->length, text->data + offset, tail);
  memcpy(text->data + offset, inserted->data, inserted->length);
}

static void add_call_line(const trace_work *call, size_t offset, const char *arguments,
                          const char *result) {
  strbuf line = {0};
  strbuf_printf(&line, "[%u] %*s%s(", call->row, (int)this_thread.depth * 2, "", call->name);
  text_append_printable(&line, arguments);
  strbuf_printf(&line, ") = %s  %" PRIu64 ".%" PRIu64 " us\n", result, call->length_ns / 1000,
                call->length_ns / 100 % 10);
  insert_text(&this_thread.lines, offset, &line);
  strbuf_free(&line);
  if (this_thread.depth) return;
  pthread_mutex_lock(&lock);
  write_out(&this_thread.lines);
  pthread_mutex_unlock(&lock);
}

void trace_close_call(const trace_call *call, const char *result, const char *format, ...) {
  trace_work timed = {.row = this_thread.number,
                      .name = call->name,
                      .start_ns = call->start_ns,
                      .length_ns = clock_now_ns() - call->start_ns};
  this_thread.depth--;
  error_hold();
  strbuf arguments = {0};
  va_list list;
  va_start(list, format);
  strbuf_vprintf(&arguments, format, list);
  va_end(list);
  if (trace_current_mode == TRACE_TEXT)
    add_call_line(&timed, call->line_offset, strbuf_text(&arguments), result);
  else
    add_call_slice(&timed, strbuf_text(&arguments), result);
  strbuf_free(&arguments);
  error_unhold();
}
