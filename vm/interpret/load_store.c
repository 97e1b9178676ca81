// Loads and stores. The lanes' addresses are checked together and the data moves by rows; lanes go
// one at a time only when they reach different memories, or one of them faults.
#include <string.h>

#include "vm/interpret/address.h"
#include "vm/interpret/events.h"
#include "vm/interpret/paths.h"
#include "vm/interpret/registers.h"
#include "vm/ir/linked.h"

enum { LARGEST_PIECE = 16, LARGEST_VECTOR = 64 };

typedef struct transfer {
  vm_bundle *bundle;
  const vm_op *op;
  uint64_t window; // What makes the op's addresses generic.
  uint32_t count;  // Of elements.
  uint32_t size;   // Of all of them.
  bool stores;
} transfer;

static inline transfer transfer_of(vm_bundle *bundle, const vm_op *op, bool stores) {
  uint32_t count = stores ? op->source_count - 1 : op->result_count;
  uint64_t window =
      vm_is_wide(op->sources[0]) ? 0 : vm_window_of_space(bundle->worker->grid->program, op->space);
  return (transfer){bundle, op, window, count, count * vm_element_bytes(op->element), stores};
}

static inline uint64_t generic_address(const transfer *t, uint64_t base) {
  uint64_t address = base + t->op->detail;
  return t->window + (vm_is_wide(t->op->sources[0]) ? address : (uint32_t)address);
}

static uint64_t lane_address(const transfer *t, uint32_t lane) {
  return generic_address(t, vm_get(t->bundle, t->op->sources[0], lane));
}

static inline bool find_extent(const transfer *t, uint64_t address, vm_extent *extent) {
  return vm_find_extent(t->bundle, address, t->op->space, extent) && extent->size >= t->size &&
         (extent->is_writable || !t->stores);
}

static inline uint64_t extend(uint64_t bits, vm_element element) {
  if (element == VM_ELEMENT_S8)
    return (uint64_t)(int8_t)bits; // NOLINT(bugprone-signed-char-misuse)
  return element == VM_ELEMENT_S16 ? (uint64_t)(int16_t)bits : bits;
}

static inline uint64_t element_at(const char *bytes, vm_element element) {
  uint64_t bits = 0;
  switch (vm_element_bytes(element)) {
  case 1: memcpy(&bits, bytes, 1); break;
  case 2: memcpy(&bits, bytes, 2); break;
  case 4: memcpy(&bits, bytes, 4); break;
  default: memcpy(&bits, bytes, 8); break;
  }
  return extend(bits, element);
}

static void load_vector(char *vector, const char *memory, uint32_t size) {
  for (uint32_t at = 0; at < size; at += LARGEST_PIECE)
    vm_load_whole(vector + at, memory + at, size);
}

// ---- One lane at a time ----

static void store_lane(const transfer *t, uint32_t lane, char *memory) {
  char vector[LARGEST_VECTOR + sizeof(uint64_t)] = {0};
  for (uint32_t i = 0; i < t->count; i++) {
    uint64_t value = vm_get(t->bundle, t->op->sources[i + 1], lane);
    memcpy(vector + i * vm_element_bytes(t->op->element), &value, sizeof value);
  }
  for (uint32_t at = 0; at < t->size; at += LARGEST_PIECE) {
    vm_store_whole(memory + at, vector + at, t->size);
  }
}

static void load_lane(const transfer *t, uint32_t lane, const char *memory) {
  char vector[LARGEST_VECTOR] = {0};
  load_vector(vector, memory, t->size);
  for (uint32_t i = 0; i < t->count; i++) {
    const char *bytes = vector + i * vm_element_bytes(t->op->element);
    vm_put(t->bundle, t->op->results[i], lane, element_at(bytes, t->op->element));
  }
}

static __attribute__((noinline)) void move_lanes(const transfer *t) {
  vm_extent extent = {0};
  vm_request request = {.size = t->size,
                        .alignment = t->size,
                        .kind = t->stores ? VM_ACCESS_STORE : VM_ACCESS_LOAD,
                        .space = t->op->space};
  VM_FOR_EACH_LANE(lane, &t->bundle->active) {
    request.address = lane_address(t, lane);
    char *memory = vm_reach(t->bundle, t->op, lane, &request, &extent);
    if (memory == NULL) return;
    if (t->stores) {
      store_lane(t, lane, memory);
    } else {
      load_lane(t, lane, memory);
    }
  }
}

// ---- All lanes together ----

// Turns offsets within each thread's local memory into offsets within the bundle's.
static void interleave(const vm_bundle *bundle, vm_plan *plan) {
  VM_FOR_EACH_BIT(w, bundle->active.warps) {
    uint32_t *offsets = plan->offsets + w * VM_WARP_LANES;
    VM_INDEPENDENT for (uint32_t l = 0; l < VM_WARP_LANES; l++) {
      offsets[l] = vm_local_offset(bundle, offsets[l], w * VM_WARP_LANES + l);
    }
  }
}

// Every thread at the same offset of its own local memory.
static void plan_local_column(const vm_bundle *bundle, uint32_t offset, vm_plan *plan) {
  plan->host = bundle->local + vm_local_offset(bundle, offset, 0);
  plan->by_chunk = true;
  plan->stride = VM_LOCAL_PIECE;
  for (uint32_t c = 0; c < VM_BUNDLE_CHUNKS; c++) {
    plan->offsets[c] = c * VM_CHUNK_LANES * VM_LOCAL_PIECE;
  }
}

typedef enum outcome { UNPLANNED, PLANNED, ONE_ADDRESS } outcome;

// A linear address needs only its two ends checked.
VM_INLINE outcome plan_form(const transfer *t, const vm_register *reg, vm_plan *plan) {
  const vm_bundle *bundle = t->bundle;
  bool wide = vm_is_wide(t->op->sources[0]);
  vm_form form = reg->form;
  vm_span span = {form.base, 0};
  if (reg->shape == VM_LINEAR && !vm_span_of(bundle, &form, wide, &span)) return UNPLANNED;
  uint64_t least = generic_address(t, span.least);
  vm_extent extent;
  if (((least | form.slopes[0] | form.slopes[1] | form.slopes[2]) & (t->size - 1)) != 0 ||
      span.width >= VM_LARGEST_PLAN || !find_extent(t, least, &extent) ||
      least - extent.start + span.width > extent.size - t->size) {
    return UNPLANNED;
  }
  if (extent.space == PTX_SPACE_LOCAL) {
    if (span.width != 0 || t->size > VM_LOCAL_PIECE) return UNPLANNED;
    plan_local_column(bundle, (uint32_t)least, plan);
    return PLANNED;
  }
  plan->host = extent.host + (least - extent.start);
  if (span.width == 0 && !t->stores) return ONE_ADDRESS;
  form.base -= span.least;
  plan->by_chunk = bundle->geometry->is_chunked;
  plan->stride = (uint32_t)form.slopes[0];
  if (plan->by_chunk) {
    bundle->rows->fill_chunks(plan->offsets, &form, bundle->geometry);
  } else {
    bundle->rows->fill[false](plan->offsets, &form, bundle->geometry, bundle->active.warps);
  }
  return PLANNED;
}

// Checks every lane against the memory that the first one reaches.
static outcome plan_row(const transfer *t, vm_plan *plan) {
  vm_bundle *bundle = t->bundle;
  uint32_t step = 0;
  const void *row = vm_read(bundle, t->op->sources[0], &step);
  uint64_t first = lane_address(t, vm_first_lane(&bundle->active));
  vm_extent extent;
  if (step == 0 || !find_extent(t, first, &extent) || extent.start % t->size != 0) return UNPLANNED;
  if (extent.space == PTX_SPACE_LOCAL && t->size > VM_LOCAL_PIECE) return UNPLANNED;

  const uint64_t skipped = vm_skipped_before(&extent, first);
  vm_bounds bounds = vm_bounds_from(&extent, skipped, t->size);
  bounds.start -= t->window + t->op->detail;
  if (!bundle->rows->locate[vm_is_wide(t->op->sources[0])](plan, row, &bounds, &bundle->active)) {
    return UNPLANNED;
  }
  plan->host = extent.host + skipped;
  plan->by_chunk = false;
  if (extent.space == PTX_SPACE_LOCAL) interleave(bundle, plan);
  return PLANNED;
}

VM_INLINE outcome make_plan(const transfer *t, vm_plan *plan) {
  const vm_register *address = vm_register_at(t->bundle, t->op->sources[0]);
  outcome planned = address->shape == VM_VARYING ? UNPLANNED : plan_form(t, address, plan);
  if (planned == UNPLANNED) planned = plan_row(t, plan);
  bool needs_pieces = t->op->variant != VM_WEAK && t->count > 1;
  return planned == PLANNED && needs_pieces ? UNPLANNED : planned;
}

static __attribute__((noinline)) void load_one_address(const transfer *t, const char *memory) {
  char vector[LARGEST_VECTOR];
  load_vector(vector, memory, t->size);
  for (uint32_t i = 0; i < t->count; i++) {
    const char *bytes = vector + i * vm_element_bytes(t->op->element);
    vm_write_uniform(t->bundle, t->op, i, element_at(bytes, t->op->element));
  }
}

static uint8_t stored_byte(const vm_access_event *event, uint32_t lane, uint32_t byte) {
  const transfer *t = event->store;
  uint32_t width = vm_element_bytes(t->op->element);
  return (uint8_t)(vm_get(t->bundle, t->op->sources[1 + byte / width], lane) >> byte % width * 8);
}

static __attribute__((noinline)) void report(const transfer *t) {
  vm_access_event event = {.kind = t->stores ? VM_ACCESS_STORE : VM_ACCESS_LOAD,
                           .size = t->size,
                           .alignment = t->size,
                           .stored_byte = t->stores ? stored_byte : NULL,
                           .store = t};
  vm_report_row(t->bundle, t->op, &(vm_row_address){t->op->sources[0], t->op->detail, t->window},
                &event);
}

VM_INLINE void load(const transfer *t) {
  vm_bundle *bundle = t->bundle;
  const vm_op *op = t->op;
  vm_plan *plan = &bundle->worker->plan;
  outcome planned = make_plan(t, plan);
  if (planned == UNPLANNED) move_lanes(t);
  if (planned == ONE_ADDRESS) load_one_address(t, plan->host);
  for (uint32_t i = 0; planned == PLANNED && i < t->count; i++) {
    vm_ref ref = op->results[i];
    void *row = vm_open(bundle, vm_register_at(bundle, ref), ref, vm_must_keep(bundle, op));
    bundle->rows->load[op->element](row, plan, &bundle->active);
    plan->host += vm_element_bytes(op->element);
  }
}

const vm_op *vm_step_load(vm_bundle *bundle, const vm_op *op) {
  const transfer t = transfer_of(bundle, op, false);
  if (bundle->observers != NULL) report(&t);
  bool polls = op->variant == VM_STRONG;
  uint32_t lane = polls ? vm_first_lane(&bundle->active) : 0;
  uint64_t address = polls ? lane_address(&t, lane) : 0;
  load(&t);
  if (polls) {
    atomic_thread_fence(memory_order_acquire);
    vm_note_poll(bundle, vm_poll_kind(address), address, vm_get(bundle, op->results[0], lane));
  }
  return vm_next_unless_stopped(bundle, op);
}

const vm_op *vm_step_store(vm_bundle *bundle, const vm_op *op) {
  const transfer t = transfer_of(bundle, op, true);
  if (bundle->observers != NULL) report(&t);
  if (op->variant == VM_STRONG) atomic_thread_fence(memory_order_release);
  vm_plan *plan = &bundle->worker->plan;
  if (make_plan(&t, plan) != PLANNED) {
    move_lanes(&t);
    return vm_next_unless_stopped(bundle, op);
  }
  for (uint32_t i = 0; i < t.count; i++) {
    uint32_t step = 0;
    void *row = vm_read(bundle, op->sources[i + 1], &step);
    bundle->rows->store[op->element](row, step, plan, &bundle->active);
    plan->host += vm_element_bytes(op->element);
  }
  return op + 1;
}

// ---- The commonest case: one weak element for each lane, at a linear address ----

// Leaves anything unusual, faults included, to the general steps.
VM_INLINE bool plan_simple(vm_bundle *bundle, const vm_op *op, bool is_shared, bool stores) {
  const vm_register *reg = vm_register_at(bundle, op->sources[0]);
  const uint64_t *slopes = reg->form.slopes;
  vm_span span;
  if (reg->shape != VM_LINEAR || !bundle->geometry->is_chunked ||
      !vm_span_of(bundle, &reg->form, !is_shared, &span)) {
    return false;
  }
  uint64_t least = span.least + op->detail;
  uint64_t size = vm_element_bytes(op->element);
  if (((least | slopes[0] | slopes[1] | slopes[2]) & (size - 1)) != 0) return false;
  vm_plan *plan = &bundle->worker->plan;
  if (is_shared) {
    uint64_t offset = (uint32_t)least - (bundle->block->rank << VM_RANK_SHIFT);
    if (offset + span.width + size > bundle->worker->grid->shared_bytes) return false;
    plan->host = bundle->block->shared + offset;
  } else {
    const vm_extent *extent = vm_find_region(bundle->worker, least);
    if (extent == NULL || (stores && !extent->is_writable) || span.width >= VM_LARGEST_PLAN ||
        least - extent->start + span.width + size > extent->size) {
      return false;
    }
    plan->host = extent->host + (least - extent->start);
  }
  const vm_form offsets = {reg->form.base - span.least, {slopes[0], slopes[1], slopes[2]}};
  plan->by_chunk = true;
  plan->stride = (uint32_t)slopes[0];
  bundle->rows->fill_chunks(plan->offsets, &offsets, bundle->geometry);
  return true;
}

static __attribute__((noinline)) void report_simple(vm_bundle *bundle, const vm_op *op,
                                                    bool stores) {
  const transfer t = transfer_of(bundle, op, stores);
  report(&t);
}

VM_INLINE const vm_op *load_simple(vm_bundle *bundle, const vm_op *op, bool is_shared) {
  if (!plan_simple(bundle, op, is_shared, false)) return vm_step_load(bundle, op);
  if (bundle->observers != NULL) report_simple(bundle, op, false);
  vm_ref ref = op->results[0];
  void *row = vm_open(bundle, vm_register_at(bundle, ref), ref, vm_must_keep(bundle, op));
  bundle->rows->load[op->element](row, &bundle->worker->plan, &bundle->active);
  return op + 1;
}

VM_INLINE const vm_op *store_simple(vm_bundle *bundle, const vm_op *op, bool is_shared) {
  if (!plan_simple(bundle, op, is_shared, true)) return vm_step_store(bundle, op);
  if (bundle->observers != NULL) report_simple(bundle, op, true);
  uint32_t step = 0;
  void *row = vm_read(bundle, op->sources[1], &step);
  bundle->rows->store[op->element](row, step, &bundle->worker->plan, &bundle->active);
  return op + 1;
}

static const vm_op *load_global(vm_bundle *b, const vm_op *op) { return load_simple(b, op, false); }
static const vm_op *load_shared(vm_bundle *b, const vm_op *op) { return load_simple(b, op, true); }
static const vm_op *store_global(vm_bundle *b, const vm_op *op) {
  return store_simple(b, op, false);
}
static const vm_op *store_shared(vm_bundle *b, const vm_op *op) {
  return store_simple(b, op, true);
}

vm_step *vm_access_step_for(const vm_op *op) {
  bool loads = op->kind == VM_OP_LOAD;
  bool is_simple = op->variant == VM_WEAK && op->result_count + op->source_count == 2;
  if (is_simple && op->space == PTX_SPACE_SHARED) return loads ? load_shared : store_shared;
  if (is_simple && op->space == PTX_SPACE_GLOBAL) return loads ? load_global : store_global;
  return loads ? vm_step_load : vm_step_store;
}

const vm_op *vm_step_parameter(vm_bundle *bundle, const vm_op *op) {
  const char *bytes = bundle->worker->grid->parameters + op->detail;
  vm_write_uniform(bundle, op, 0, element_at(bytes, op->element));
  return op + 1;
}

const vm_op *vm_step_fence(vm_bundle *bundle, const vm_op *op) {
  vm_report_sync(bundle, op, &bundle->active, (vm_sync_event){.kind = VM_SYNC_FENCE});
  if (op->variant != PTX_SCOPE_CTA) atomic_thread_fence(memory_order_seq_cst);
  return op + 1;
}
