// Times each copy and kernel on its device, with a pair of events, for the trace's timeline.
// Thread-safe. It never fails a call: work that cannot be timed is left out.
#ifndef RUNTIME_CU_TIMELINE_H
#define RUNTIME_CU_TIMELINE_H

#include "runtime/cu/table.h"

typedef struct timeline_work {
  const char *call; // A static string.
  CUstream stream;
  CUfunction kernel; // Or NULL.
  uint64_t size;     // A copy's bytes, a fill's elements, or 0.
} timeline_work;

typedef struct timeline_span timeline_span;

// Call these around the call that queues the work. The first may return NULL: then skip the second.
timeline_span *timeline_begin(const driver_table *driver, const timeline_work *work);
void timeline_end(timeline_span *span, bool was_queued);

// Waits for all timed work and writes it out. It must run before a context goes.
void timeline_flush(void);

#endif
