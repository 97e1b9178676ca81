// Replays for one thread's trace, and for the writer of some bytes.
#include "vm/observe/debug/origin/trace.h"

#include "base/error.h"
#include "base/hash.h"

enum { MOST_STEPS = 1 << 21 };

static ptxvm_status replay(history *h, uint64_t from, const timeline_listener *listener) {
  timeline *t = h->timeline;
  vm_fault fault;
  uint64_t start = timeline_checkpoint_before(t, from);
  ptxvm_status status = timeline_run(t, from, listener, &fault);
  h->runs++;
  h->moments += t->stepper.moment - start;
  return status == PTXVM_ERROR_FAULT ? PTXVM_OK : status;
}

// ---- Writers ----

typedef struct search {
  timeline *timeline;
  const timeline_span *span;
  uint64_t limit; // The last moment that counts.
  history_write *found;
} search;

static bool search_step(void *user, const vm_step_event *event) {
  (void)event;
  const search *s = user;
  return s->timeline->stepper.moment <= s->limit;
}

static void search_write(void *user, const vm_site *site, const vm_access_event *event) {
  const search *s = user;
  if (timeline_writer(s->timeline, site, event, s->span, &s->found->who))
    s->found->moment = s->timeline->stepper.moment;
}

ptxvm_status history_last_write(history *h, const timeline_span *span, uint64_t moment,
                                history_write *write) {
  timeline *t = h->timeline;
  bool is_global = span->block == TIMELINE_NEVER;
  search s = {t, span, moment - 1, write};
  *write = (history_write){0};
  if (is_global && !undo_ever_saved(&t->undo, span->address)) return PTXVM_OK;
  for (uint64_t from = is_global ? s.limit : timeline_before_block(t, span->block); s.limit > 0;
       from = s.limit) {
    uint64_t start = timeline_checkpoint_before(t, from);
    t->stepper.alarm = s.limit;
    TRY(replay(h, from,
               &(timeline_listener){&s, search_step, .write = search_write, .is_silent = true}));
    s.limit = write->moment || !is_global ? 0 : timeline_last_touch(t, span->address, start);
  }
  return PTXVM_OK;
}

// ---- Traces ----

// A byte of the thread's own memory.
typedef struct cell {
  uint64_t address;
  trace_link store;
  UT_hash_handle hh;
} cell;

typedef struct recorder {
  history *history;
  trace *trace;
  trace_link *makers; // By depth and then register.
  size_t maker_count;
  size_t maker_capacity;
  uint32_t most_registers;
  arena pool;
  cell *cells;
  ptxvm_status status;
} recorder;

static void start_afresh(recorder *r) {
  r->trace->step_count = r->trace->link_count = r->maker_count = 0;
  HASH_CLEAR(hh, r->cells);
  arena_free(&r->pool);
}

static ptxvm_status note_store(recorder *r, uint64_t address, trace_link store) {
  cell *found = NULL;
  HASH_FIND(hh, r->cells, &address, sizeof address, found);
  if (!found) {
    found = arena_dup(&r->pool, &(cell){.address = address}, sizeof *found);
    if (found) HASH_ADD(hh, r->cells, address, sizeof address, found);
    if (!found || !HASH_ADDED(found)) return error_no_memory();
  }
  found->store = store;
  return PTXVM_OK;
}

static ptxvm_status link_memory(recorder *r, const trace_step *step, trace_link *links) {
  const flow *f = step->flow;
  uint32_t number = (uint32_t)r->trace->step_count;
  for (uint32_t i = 0; f->kind == FLOW_LOAD && i < f->result_count; i++) {
    uint64_t address = step->addresses[0] + i * f->element_bytes;
    cell *found = NULL;
    if (flow_is_private(address)) HASH_FIND(hh, r->cells, &address, sizeof address, found);
    links[i] = found ? found->store : (trace_link){0};
  }
  if (f->kind != FLOW_STORE || !flow_is_private(step->addresses[0])) return PTXVM_OK;
  for (uint32_t at = 0; at < f->source_count * f->element_bytes; at++) {
    trace_link store = {0, number, (uint16_t)(at / f->element_bytes),
                        (uint8_t)(at % f->element_bytes)};
    TRY(note_store(r, step->addresses[0] + at, store));
  }
  return PTXVM_OK;
}

static ptxvm_status record(recorder *r, const vm_probe *at, uint32_t lane) {
  trace *t = r->trace;
  const flow *f = &r->history->flows[at->serial];
  size_t base = (size_t)at->depth * r->most_registers;
  size_t link_count = max_u64(f->source_count + 1, f->result_count);
  if (t->step_count == MOST_STEPS) start_afresh(r);
  TRY(mem_reserve(&t->steps, &t->step_capacity, t->step_count + 1, sizeof *t->steps));
  TRY(mem_reserve(&t->links, &t->link_capacity, t->link_count + link_count, sizeof *t->links));
  TRY(mem_reserve(&r->makers, &r->maker_capacity, base + r->most_registers + 1, sizeof *r->makers));
  while (r->maker_count < base + r->most_registers) r->makers[r->maker_count++] = (trace_link){0};

  trace_step *step = &t->steps[t->step_count++];
  trace_link *links = &t->links[t->link_count];
  *step = (trace_step){f,
                       flow_of_user(r->history->flows, at),
                       r->history->timeline->stepper.moment,
                       {flow_address(f, at, 0, lane), flow_address(f, at, 1, lane)},
                       (uint32_t)t->link_count,
                       0};
  t->link_count += link_count;
  memset(links, 0, link_count * sizeof *links);
  for (uint32_t i = 0; i < f->source_count; i++) {
    if (f->sources[i]->kind == PTX_OPERAND_REGISTER)
      links[i] = r->makers[base + f->sources[i]->index];
    links[i].bits = flow_source(at, f->sources[i], lane);
  }
  if (f->kind == FLOW_ATOMIC)
    vm_probe_read(at, lane, step->addresses[0], &links[f->source_count].bits,
                  min_u64(f->element_bytes, 8));
  for (uint32_t i = 0; i < f->result_count; i++)
    if (f->results[i]->kind == PTX_OPERAND_REGISTER)
      r->makers[base + f->results[i]->index] =
          (trace_link){0, (uint32_t)t->step_count, (uint16_t)i, 0};
  return link_memory(r, step, links);
}

static bool record_step(void *user, const vm_step_event *event) {
  recorder *r = user;
  const timeline *t = r->history->timeline;
  uint32_t lane = r->trace->who.thread - event->at.first_thread;
  if (t->stepper.moment > r->trace->until) return false;
  if (event->side == VM_BEFORE && vm_has_lane(event->lanes, lane) &&
      timeline_is_running(t, event, r->trace->who))
    r->status = record(r, &event->at, lane);
  return r->status == PTXVM_OK;
}

static void record_block(void *user, const timeline_block *block) {
  recorder *r = user;
  if (block->number == r->trace->who.block) r->history->timeline->stepper.alarm = 0;
}

trace *history_known_trace(const history *h, timeline_thread who, uint64_t moment) {
  trace *each = h->traces;
  while (each && (each->who.block != who.block || each->who.thread != who.thread ||
                  each->until < moment || trace_step_at(each, moment) == 0))
    each = each->next;
  return each;
}

ptxvm_status history_trace(history *h, timeline_thread who, uint64_t moment, trace **made) {
  timeline *t = h->timeline;
  if ((*made = history_known_trace(h, who, moment))) return PTXVM_OK;
  if (!(*made = mem_dup(&(trace){.who = who, .until = moment}, sizeof **made)))
    return PTXVM_ERROR_OUT_OF_MEMORY;
  LL_PREPEND(h->traces, *made);
  recorder r = {.history = h, .trace = *made};
  for (uint32_t i = 0; i < t->function_count; i++)
    r.most_registers =
        (uint32_t)max_u64(r.most_registers, t->functions[i].function->register_count);
  t->stepper.alarm = moment;
  ptxvm_status status =
      replay(h, timeline_before_block(t, who.block),
             &(timeline_listener){&r, record_step, .enter = record_block, .is_silent = true});
  HASH_CLEAR(hh, r.cells);
  arena_free(&r.pool);
  mem_free(r.makers);
  return status != PTXVM_OK ? status : r.status;
}

uint32_t trace_step_at(const trace *t, uint64_t moment) {
  size_t low = 0;
  for (size_t high = t->step_count; low < high;) {
    size_t middle = (low + high) / 2;
    if (t->steps[middle].moment <= moment)
      low = middle + 1;
    else
      high = middle;
  }
  return (uint32_t)low;
}

void history_free(history *h) {
  for (trace *each; (each = h->traces); mem_free(each)) {
    h->traces = each->next;
    mem_free(each->steps);
    mem_free(each->links);
  }
}
