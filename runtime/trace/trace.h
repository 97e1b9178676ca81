// The call tracer, which PTXVM_TRACE turns on: "1" prints to standard error, a path that ends in
// ".json" gets a timeline for Perfetto, and any other path gets the text.
//
//   trace_call call;
//   trace_begin(&call, "cudaMalloc");
//   ... driver calls made here are shown nested under it ...
//   trace_end(&call, "cudaSuccess", "devPtr=[%p], size=%zu", *pointer, size);
//
// Both cost one test while tracing is off. Thread-safe; the thread's error is left alone.
#ifndef RUNTIME_TRACE_TRACE_H
#define RUNTIME_TRACE_TRACE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

typedef enum trace_mode { TRACE_OFF, TRACE_UNREAD, TRACE_TEXT, TRACE_TIMELINE } trace_mode;

extern _Atomic(trace_mode) trace_current_mode;

// Reads PTXVM_TRACE and opens the output, once.
trace_mode trace_start(void) COLD;

static inline bool trace_is_on(void) {
  return atomic_load_explicit(&trace_current_mode, memory_order_relaxed) != TRACE_OFF &&
         trace_start() != TRACE_OFF;
}

static inline bool trace_is_timeline(void) {
  return trace_is_on() && trace_start() == TRACE_TIMELINE;
}

typedef struct trace_call {
  const char *name; // NULL while tracing is off.
  uint64_t start_ns;
  size_t line_offset; // Where its line goes in the thread's text.
} trace_call;

void trace_open_call(trace_call *call, const char *name);
void trace_close_call(const trace_call *call, const char *result, const char *format, ...)
    PRINTF_LIKE(3, 4);

static inline void trace_begin(trace_call *call, const char *name) {
  call->name = NULL;
  if (trace_is_on()) trace_open_call(call, name);
}

// trace_end(call, result's name, format, arguments...). They are evaluated only while tracing.
#define trace_end(call, ...) ((call)->name ? trace_close_call((call), __VA_ARGS__) : (void)0)

// The timeline's device side: a row for each stream, and the work that ran on it.
unsigned trace_add_row(const char *title);

typedef struct trace_work {
  unsigned row;
  const char *name;
  const char *call; // The driver call that queued it.
  uint64_t size;    // Shown unless 0.
  uint64_t start_ns, length_ns;
} trace_work;

void trace_add_work(const trace_work *work);

#endif
