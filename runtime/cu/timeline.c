// Device-side spans for the timeline. Its own driver calls bypass the wrappers, and so the trace.
#include "runtime/cu/timeline.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/hash.h"
#include "loader/image/demangle.h"
#include "runtime/trace/trace.h"

enum { POLL_EVERY = 64, POLL_MICROSECONDS = 1000, PATIENCE_AT_EXIT_NS = 1000000000 };

// One stream's row. Its origin is an event whose time on the host's clock is known.
typedef struct lane {
  const driver_table *driver;
  CUcontext context;
  CUstream stream;
  CUevent origin;
  uint64_t origin_ns;
  unsigned row;
  timeline_span *pending; // Oldest first.
  struct lane *next;
} lane;

struct timeline_span {
  const driver_table *driver;
  CUcontext context;
  timeline_work work;
  char *kernel_name;
  CUevent start, end;
  timeline_span *prev, *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static lane *lanes;
static unsigned spans_queued;

static CUevent record_event(const driver_table *driver, CUstream stream) {
  CUevent event = NULL;
  if (driver->cuEventCreate_raw(&event, CU_EVENT_DEFAULT) != CUDA_SUCCESS) return NULL;
  driver->cuEventRecord_raw(event, stream);
  return event;
}

static void free_span(timeline_span *span) {
  if (span->start) span->driver->cuEventDestroy_raw(span->start);
  if (span->end) span->driver->cuEventDestroy_raw(span->end);
  mem_free(span->kernel_name);
  mem_free(span);
}

static void set_origin(lane *row) {
  const driver_table *driver = row->driver;
  CUstream idle = NULL;
  if (driver->cuStreamCreateWithPriority_raw(&idle, CU_STREAM_NON_BLOCKING, 0)) return;
  row->origin = record_event(driver, idle);
  if (row->origin) driver->cuEventSynchronize_raw(row->origin);
  row->origin_ns = clock_now_ns();
  driver->cuStreamDestroy_raw(idle);
}

static void flush(uint64_t deadline_ns);

// A program may exit while a kernel runs for ever.
static void flush_at_exit(void) {
  if (!driver_is_forked) flush(clock_now_ns() + PATIENCE_AT_EXIT_NS);
}

// Registered after the driver's own handler, so that it runs while the driver still works.
static void register_flush(void) { (void)atexit(flush_at_exit); }

static lane *add_lane(const timeline_span *span) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, register_flush);
  lane *row = mem_calloc(1, sizeof *row);
  if (!row) return NULL;
  *row = (lane){.driver = span->driver, .context = span->context, .stream = span->work.stream};
  CUdevice device = 0;
  span->driver->cuCtxGetDevice_raw(&device);
  char title[64];
  (void)snprintf(title, sizeof title, row->stream ? "%s:%d stream %p" : "%s:%d default stream",
                 span->driver->extras ? "vm" : "gpu", device, (void *)row->stream);
  row->row = trace_add_row(title);
  set_origin(row);
  LL_PREPEND(lanes, row);
  return row;
}

static lane *lane_of(const timeline_span *span) {
  for (lane *row = lanes; row; row = row->next)
    if (row->context == span->context && row->stream == span->work.stream) return row;
  return add_lane(span);
}

static void write_span(const lane *row, const timeline_span *span) {
  float start_ms = 0;
  float length_ms = 0;
  if (row->driver->cuEventElapsedTime_raw(&start_ms, row->origin, span->start) ||
      row->driver->cuEventElapsedTime_raw(&length_ms, span->start, span->end))
    return;
  trace_add_work(
      &(trace_work){.row = row->row,
                    .name = span->kernel_name ? span->kernel_name : span->work.call,
                    .call = span->work.call,
                    .size = span->work.size,
                    .start_ns = row->origin_ns + (uint64_t)(int64_t)((double)start_ms * 1e6),
                    .length_ns = (uint64_t)((double)length_ms * 1e6)});
}

static void collect(lane *row, bool wait) {
  while (row->pending) {
    timeline_span *span = row->pending;
    CUresult result = wait ? row->driver->cuEventSynchronize_raw(span->end)
                           : row->driver->cuEventQuery_raw(span->end);
    if (result == CUDA_ERROR_NOT_READY) return;
    if (result == CUDA_SUCCESS) write_span(row, span);
    DL_DELETE(row->pending, span);
    free_span(span);
  }
}

// A launch takes a library's kernel in place of a function.
static char *name_of(const driver_table *driver, CUfunction kernel) {
  const char *symbol = NULL;
  if (!kernel || !driver->cuFuncGetName_raw) return NULL;
  if (driver->cuFuncGetName_raw(&symbol, kernel) &&
      (!driver->cuKernelGetName_raw || driver->cuKernelGetName_raw(&symbol, (CUkernel)kernel)))
    return NULL;
  return image_demangle(symbol);
}

// Makes sure of the lane, whose origin must come before the span, and collects finished work. The
// queries would spoil a capture that is open on another stream, in any mode but the relaxed one.
static void prepare_lane(const timeline_span *span) {
  CUstreamCaptureMode mode = driver_swap_capture_mode(span->driver, CU_STREAM_CAPTURE_MODE_RELAXED);
  pthread_mutex_lock(&lock);
  lane *row = lane_of(span);
  if (row && ++spans_queued % POLL_EVERY == 0) collect(row, false);
  pthread_mutex_unlock(&lock);
  driver_swap_capture_mode(span->driver, mode);
}

timeline_span *timeline_begin(const driver_table *driver, const timeline_work *work) {
  CUcontext context = NULL;
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  if (driver->cuCtxGetCurrent_raw(&context) || !context ||
      driver->cuStreamIsCapturing_raw(work->stream, &capture) ||
      capture != CU_STREAM_CAPTURE_STATUS_NONE)
    return NULL;
  error_hold();
  timeline_span *span = mem_calloc(1, sizeof *span);
  if (span) {
    *span = (timeline_span){.driver = driver, .context = context, .work = *work};
    span->kernel_name = name_of(driver, work->kernel);
    prepare_lane(span);
    span->start = record_event(driver, work->stream);
  }
  error_unhold();
  return span;
}

void timeline_end(timeline_span *span, bool was_queued) {
  if (was_queued && span->start) span->end = record_event(span->driver, span->work.stream);
  error_hold();
  pthread_mutex_lock(&lock);
  lane *row = span->end ? lane_of(span) : NULL;
  if (row) DL_APPEND(row->pending, span);
  pthread_mutex_unlock(&lock);
  error_unhold();
  if (!row) free_span(span);
}

// With a deadline other than 0, work that is unfinished by then is left out.
static void flush(uint64_t deadline_ns) {
  pthread_mutex_lock(&lock);
  lane *row = lanes;
  lanes = NULL;
  pthread_mutex_unlock(&lock);
  while (row) {
    lane *next = row->next;
    for (collect(row, deadline_ns == 0); row->pending && clock_now_ns() < deadline_ns;
         collect(row, false))
      usleep(POLL_MICROSECONDS);
    for (timeline_span *span; (span = row->pending) != NULL; free_span(span))
      DL_DELETE(row->pending, span);
    if (row->origin) row->driver->cuEventDestroy_raw(row->origin);
    mem_free(row);
    row = next;
  }
}

void timeline_flush(void) { flush(0); }
