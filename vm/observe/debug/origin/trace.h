// The past of a launch, found by running parts of it again: who last wrote some memory, and all
// that one thread did, with each operand tied to the instruction that made it.
#ifndef VM_OBSERVE_DEBUG_ORIGIN_TRACE_H
#define VM_OBSERVE_DEBUG_ORIGIN_TRACE_H

#include "vm/observe/debug/origin/flow.h"

// An operand's value, and its maker: the result of a step, or for a load the source of a store.
typedef struct trace_link {
  uint64_t bits;
  uint32_t step; // From 1; 0 if the thread did not make it.
  uint16_t slot;
  uint8_t offset; // For a load, its first byte within that source.
} trace_link;

// A step has a link for each source; a load has one for each result, and an atomic one more, whose
// bits are what memory held.
typedef struct trace_step {
  const flow *flow;
  const flow *user;
  uint64_t moment;
  uint64_t addresses[2];
  uint32_t first_link;
  uint32_t visit; // Its reader's own.
} trace_step;

typedef struct trace {
  timeline_thread who;
  uint64_t until;
  trace_step *steps; // In order. Of a very long life, only the latest.
  size_t step_count;
  size_t step_capacity;
  trace_link *links;
  size_t link_count;
  size_t link_capacity;
  struct trace *next;
} trace;

// Set the first two, and zero the rest.
typedef struct history {
  timeline *timeline;
  const flow *flows;
  trace *traces;
  uint64_t runs;
  uint64_t moments; // That they took.
} history;

void history_free(history *h);

typedef struct history_write {
  uint64_t moment; // Before the instruction; 0 if there is none.
  timeline_thread who;
} history_write;

// The last write before a moment, as seen from a thread that ran then, or with TIMELINE_NEVER from
// the launch's end.
ptxvm_status history_last_write(history *h, const timeline_span *span, uint64_t moment,
                                history_write *write);

// A trace that reaches the moment: one that is known, or NULL; and one that is made if need be.
trace *history_known_trace(const history *h, timeline_thread who, uint64_t moment);
ptxvm_status history_trace(history *h, timeline_thread who, uint64_t moment, trace **made);

// The number of the last step up to a moment, or 0.
uint32_t trace_step_at(const trace *t, uint64_t moment);

static inline trace_step *trace_get(const trace *t, uint32_t step) { return &t->steps[step - 1]; }

static inline const trace_link *trace_links(const trace *t, const trace_step *step) {
  return &t->links[step->first_link];
}

#endif
