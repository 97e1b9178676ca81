// Carries the notes of NaNs and infinities from each instruction's sources to its results.
#include "vm/observe/debug/origin/nan.h"

#include "vm/observe/debug/origin/nan_notes.h"

struct nan_tracker {
  const timeline *timeline;
  debug_symbols *symbols;
  arena pool;
  const flow *flows;
  nan_notes notes;
  nan_note loose;  // The latest to reach shared memory, for instructions with layouts of their own.
  nan_event store; // What was found.
  nan_note found;

  // The instruction in hand.
  const vm_step_event *event;
  const flow *flow;
  uint64_t moment;
  uint64_t before[NAN_MOST_OPERANDS][VM_PROBE_LANES]; // The sources that it overwrites.
  nan_row made;
};

static bool has_noted_source(const nan_tracker *n) {
  uint32_t any = 0;
  for (uint32_t i = 0; i < n->flow->source_count; i++) {
    const nan_row *notes = nan_row_of(&n->notes, n->flow->sources[i]);
    for (uint32_t w = 0; notes && w < VM_EVENT_WARPS; w++) any |= notes->lanes[w];
  }
  return any != 0;
}

static uint64_t source_bits(const nan_tracker *n, uint32_t index, uint32_t lane) {
  const ptx_operand *source = n->flow->sources[index];
  bool is_saved =
      index < NAN_MOST_OPERANDS && n->flow->kind <= FLOW_SELECT && flow_writes(n->flow, source);
  return is_saved ? n->before[index][lane] : flow_source(&n->event->at, source, lane);
}

static nan_event event_here(const nan_tracker *n, uint32_t lane, ptxvm_dtype dtype, uint64_t bits) {
  const vm_probe *at = &n->event->at;
  nan_event e = {n->flow,
                 flow_of_user(n->flows, at),
                 n->moment,
                 {n->notes.bundles->number, at->first_thread + lane},
                 dtype,
                 bits,
                 .address = flow_address(n->flow, at, 0, lane)};
  for (uint32_t i = 0; i < n->flow->source_count && i < NAN_MOST_OPERANDS; i++)
    e.operands[i] = source_bits(n, i, lane);
  const ptx_operand *inputs[NAN_MOST_OPERANDS];
  for (uint32_t i = nan_line_inputs(n->flow, inputs); i-- > 0;)
    e.inputs[i] = flow_source(at, inputs[i], lane);
  return e;
}

static bool has_infinite_source(const nan_tracker *n, uint32_t lane) {
  for (uint32_t i = 0; i < n->flow->source_count; i++) {
    ptx_type type = n->flow->sources[i]->type;
    uint64_t element = 0;
    if (nan_class_of(nan_dtype_of(type), source_bits(n, i, lane), ptx_type_size(type), &element))
      return true;
  }
  return false;
}

static const nan_note *worse(const nan_note *a, const nan_note *b) {
  return !a || (b && b->kind > a->kind) ? b : a;
}

// The note that a result would get if it were not finite.
static const nan_note *inherited(nan_tracker *n, uint32_t result, uint32_t lane) {
  const flow *f = n->flow;
  const nan_note *note = NULL;
  uint32_t warp_start = lane - lane % 32;
  switch (f->kind) {
  case FLOW_SELECT:
    return nan_note_of(&n->notes, f->sources[source_bits(n, 2, lane) & 1 ? 0 : 1], lane);
  case FLOW_SHUFFLE:
    lane = flow_shuffled_lane(f->code.instruction->modifiers->mode, lane % 32,
                              (uint32_t)source_bits(n, 1, lane), (uint32_t)source_bits(n, 2, lane));
    return nan_note_of(&n->notes, f->sources[0], warp_start + lane);
  case FLOW_LOAD:
    return nan_note_at(&n->notes,
                       flow_address(f, &n->event->at, 0, lane) + result * f->element_bytes,
                       f->element_bytes, lane);
  case FLOW_MATRIX:
    for (uint32_t i = 0; i < f->source_count * 32; i++)
      note = worse(note, nan_note_of(&n->notes, f->sources[i / 32], warp_start + (lane + i) % 32));
    return note || !n->loose.kind || !f->addresses[0] ? note : &n->loose;
  default:
    for (uint32_t i = 0; i < f->source_count; i++)
      note = worse(note, nan_note_of(&n->notes, f->sources[i], lane));
    return note;
  }
}

// False if the result has no note.
static bool make_note(nan_tracker *n, uint32_t result, uint32_t lane, uint64_t bits,
                      nan_note *made) {
  const flow *f = n->flow;
  ptx_type type = f->results[result]->type;
  ptxvm_dtype dtype = nan_dtype_of(type);
  uint64_t element = 0;
  nan_class kind = nan_class_of(dtype, bits, ptx_type_size(type), &element);
  if (dtype && !kind) return false;
  const nan_note *old = inherited(n, result, lane);
  if (!dtype) {
    if (old) *made = *old;
    return old && nan_class_of(old->dtype, bits, ptx_type_size(type), &element);
  }
  if (old && old->kind == kind) {
    *made = *old;
    made->dtype = dtype;
    return true;
  }
  bool is_computed = f->kind == FLOW_COMPUTE || (f->kind == FLOW_MATRIX && !f->addresses[0]);
  if (kind == NAN_INFINITE && !(is_computed && !has_infinite_source(n, lane)) &&
      !(nan_is_librarys_infinity(f) && !old))
    return false;
  *made = (nan_note){event_here(n, lane, dtype, element), .dtype = dtype, .kind = kind};
  if (old && kind == NAN_NAN) made->cause = old->birth;
  return true;
}

static bool are_all_finite(ptx_type type, const uint64_t *values, uint32_t count) {
  ptxvm_dtype dtype = nan_dtype_of(type);
  uint32_t worst = 0;
  uint64_t element = 0;
  if (type == PTX_TYPE_F32) {
    for (uint32_t i = 0; i < count; i++) worst |= ((uint32_t)values[i] & 0x7F800000) + 0x00800000;
    return worst >> 31 == 0;
  }
  for (uint32_t i = 0; i < count; i++)
    worst |= nan_class_of(dtype, values[i], ptx_type_size(type), &element);
  return worst == NAN_FINITE;
}

static void note_result(nan_tracker *n, uint32_t result, bool may_inherit) {
  const ptx_operand *operand = n->flow->results[result];
  const uint32_t *lanes = n->event->lanes;
  uint64_t values[VM_PROBE_LANES];
  uint32_t count =
      (uint32_t)min_u64(VM_PROBE_LANES, n->timeline->block_threads - n->event->at.first_thread);
  bool is_float = nan_dtype_of(operand->type) != PTXVM_DTYPE_NONE;
  bool looks = is_float || (may_inherit && operand->type != PTX_TYPE_PRED);
  if (looks) vm_probe_register(&n->event->at, operand->index, 0, count, values);
  if (is_float && are_all_finite(operand->type, values, count)) looks = false;
  uint32_t any = 0;
  memset(n->made.lanes, 0, sizeof n->made.lanes);
  for (uint32_t lane = 0; looks && lane < count; lane++)
    if (vm_has_lane(lanes, lane) && make_note(n, result, lane, values[lane], &n->made.notes[lane]))
      any |= n->made.lanes[lane / 32] |= 1U << lane % 32;
  nan_row *notes = nan_row_of(&n->notes, operand);
  if (!notes && any) n->notes.has_failed |= !(notes = nan_add_row(&n->notes, operand));
  for (uint32_t w = 0; notes && w < VM_EVENT_WARPS; w++)
    notes->lanes[w] = (notes->lanes[w] & ~lanes[w]) | n->made.lanes[w];
  for (uint32_t lane = 0; notes && any && lane < count; lane++)
    if (vm_has_lane(n->made.lanes, lane)) notes->notes[lane] = n->made.notes[lane];
}

static void store(nan_tracker *n, uint32_t lane, uint64_t address, uint64_t bits, unsigned size,
                  const nan_note *note) {
  nan_cell_key key;
  nan_cell **table = nan_find_cell_key(&n->notes, address, lane, &key);
  uint64_t element = 0;
  if (!table && note && !n->store.flow && nan_class_of(note->dtype, bits, size, &element)) {
    n->store = event_here(n, lane, note->dtype, element);
    n->store.address = address;
    n->found = *note;
  }
  if (table == &n->notes.shared && note) n->loose = *note;
  for (unsigned at = 0; table && (note || *table) && at < size && at < sizeof bits;
       at += NAN_SMALLEST_FLOAT) {
    unsigned width = note ? (unsigned)ptxvm_dtype_size(note->dtype) : 0;
    bool is_here =
        note && at % width == 0 && nan_class_of(note->dtype, bits >> 8 * at, width, &element);
    nan_set_cell(&n->notes, table, (nan_cell_key){key.owner, key.address + at},
                 is_here ? note : NULL);
  }
}

// What a store or an atomic leaves in memory may be a constant NaN, or a sum that has overflowed.
static void note_store(nan_tracker *n, uint32_t index, uint32_t lane) {
  const flow *f = n->flow;
  const ptx_operand *source = f->sources[index];
  ptxvm_dtype dtype = nan_dtype_of(source->type);
  unsigned size = ptx_type_size(source->type);
  bool is_vector = f->kind != FLOW_ATOMIC || f->code.instruction->modifiers->vector > 1;
  uint64_t address = flow_address(f, &n->event->at, 0, lane) + (is_vector ? index * size : 0);
  uint64_t bits = source_bits(n, index, lane);
  uint64_t element = 0;
  const nan_note *note = nan_note_of(&n->notes, source, lane);
  bool is_new = nan_class_of(dtype, bits, size, &element) == NAN_NAN;
  if (f->kind == FLOW_ATOMIC && dtype && !note && !is_new) {
    bool was_finite = index == 0 && !nan_class_of(dtype, bits, size, &element) &&
                      !nan_class_of(dtype, n->before[0][lane], size, &element);
    vm_probe_read(&n->event->at, lane, address, &bits, size);
    if (!(is_new = was_finite && nan_class_of(dtype, bits, size, &element))) return;
  }
  nan_note born = {.dtype = dtype, .kind = nan_class_of(dtype, bits, size, &element)};
  if (!note && is_new) born.birth = event_here(n, lane, dtype, element);
  if (f->kind == FLOW_ATOMIC) born.birth.operands[1] = n->before[0][lane];
  store(n, lane, address, bits, size, !note && is_new ? &born : note);
}

static void note_stores(nan_tracker *n, bool has_notes) {
  const flow *f = n->flow;
  uint64_t values[VM_PROBE_LANES];
  for (uint32_t i = 0; i < f->source_count; i++) {
    const ptx_operand *source = f->sources[i];
    bool is_float = nan_dtype_of(source->type) != PTXVM_DTYPE_NONE;
    bool looks = has_notes || n->notes.shared || n->notes.bundles->cells || is_float;
    if (!has_notes && !n->notes.shared && !n->notes.bundles->cells && is_float &&
        f->kind == FLOW_STORE && source->kind == PTX_OPERAND_REGISTER) {
      vm_probe_register(&n->event->at, source->index, 0, VM_PROBE_LANES, values);
      looks = !are_all_finite(source->type, values, VM_PROBE_LANES);
    }
    for (uint32_t lane = 0; looks && lane < VM_PROBE_LANES; lane++)
      if (vm_has_lane(n->event->lanes, lane)) note_store(n, i, lane);
  }
}

// A copy from shared to global memory. One through a tensor map may take any of it.
static void note_copy(nan_tracker *n) {
  const flow *f = n->flow;
  const vm_probe *at = &n->event->at;
  uint32_t lane =
      timeline_pick(n->timeline, n->event, n->event->lanes, (timeline_thread){0}).thread -
      at->first_thread;
  if (!vm_has_lane(n->event->lanes, lane) ||
      f->code.instruction->modifiers->space != PTX_SPACE_GLOBAL)
    return;
  uint64_t start = f->addresses[1] ? flow_address(f, at, 1, lane) % (1U << VM_RANK_SHIFT) : 0;
  uint64_t size =
      f->addresses[1] && f->source_count ? (uint32_t)source_bits(n, 0, lane) : UINT32_MAX;
  for (const nan_cell *each = n->notes.shared; each && !n->store.flow; each = each->hh.next) {
    uint64_t offset = each->key.address - start;
    if (each->key.owner == n->notes.bundles->number && offset < size)
      store(
          n, lane, f->addresses[1] ? flow_address(f, at, 0, lane) + offset : 0,
          each->note.birth.bits, sizeof(uint64_t),
          &(nan_note){each->note.birth, each->note.cause, each->note.birth.dtype, each->note.kind});
  }
}

static void save_sources(nan_tracker *n) {
  const flow *f = n->flow;
  const vm_probe *at = &n->event->at;
  for (uint32_t i = 0; i < f->source_count && i < NAN_MOST_OPERANDS && f->kind <= FLOW_SELECT; i++)
    if (flow_writes(f, f->sources[i]))
      vm_probe_register(at, f->sources[i]->index, 0, VM_PROBE_LANES, n->before[i]);
  bool adds_floats = f->kind == FLOW_ATOMIC && nan_dtype_of(f->code.instruction->type);
  for (uint32_t lane = 0; adds_floats && lane < VM_PROBE_LANES; lane++)
    if (vm_has_lane(n->event->lanes, lane))
      vm_probe_read(at, lane, flow_address(f, at, 0, lane), &n->before[0][lane], f->element_bytes);
}

bool nan_tracker_step(nan_tracker *n, const vm_step_event *event) {
  const flow *f = n->flow = &n->flows[event->at.serial];
  n->event = event;
  if (n->store.flow) return true;
  if (event->side == VM_BEFORE) {
    n->moment = n->timeline->stepper.moment;
    save_sources(n);
    return true;
  }
  if (!nan_notes_turn_to(&n->notes, &event->at)) return false;
  bool has_notes = has_noted_source(n);
  bool writes_matrix = f->kind == FLOW_MATRIX && f->addresses[0] && f->result_count == 0;
  if (f->kind == FLOW_STORE || f->kind == FLOW_ATOMIC || (writes_matrix && has_notes))
    note_stores(n, has_notes);
  if (f->kind == FLOW_COPY && n->notes.shared) note_copy(n);
  bool may_inherit = has_notes || (f->addresses[0] && (n->notes.shared || n->notes.bundles->cells));
  for (uint32_t i = 0; i < f->result_count; i++)
    if (f->results[i]->kind == PTX_OPERAND_REGISTER) note_result(n, i, may_inherit);
  return !n->notes.has_failed;
}

// ---- The tracker ----

nan_tracker *nan_tracker_create(const timeline *t, debug_symbols *symbols) {
  nan_tracker *n = mem_calloc(1, sizeof *n);
  if (!n) return NULL;
  n->timeline = n->notes.timeline = t;
  n->symbols = symbols;
  for (uint32_t i = 0; i < t->function_count; i++)
    n->notes.most_registers =
        (uint32_t)max_u64(n->notes.most_registers, t->functions[i].function->register_count);
  if ((n->flows = flow_describe(t, symbols, &n->pool))) return n;
  nan_tracker_destroy(n);
  return NULL;
}

// With NULL, of every block.
void nan_tracker_leave(nan_tracker *n, const timeline_block *block) {
  nan_notes_leave(&n->notes, block);
  if (!n->notes.bundles) n->loose.kind = NAN_FINITE;
}

void nan_tracker_destroy(nan_tracker *n) {
  if (!n) return;
  nan_tracker_leave(n, NULL);
  arena_free(&n->pool);
  mem_free(n);
}

bool nan_tracker_has_found(const nan_tracker *n) { return n->store.flow != NULL; }

bool nan_tracker_answer(const nan_tracker *n, vm_answer *answer, uint64_t *moment,
                        timeline_thread *who) {
  if (!n->store.flow) return false;
  nan_describe(n->timeline, n->symbols, &n->store, &n->found, answer);
  *moment = n->found.birth.moment;
  *who = n->found.birth.who;
  return true;
}
