// Atomics. One host thread runs a whole cluster, so only global memory needs the
// processor's atomic instructions.
#include <float.h>
#include <math.h>
#include <string.h>

#include "vm/interpret/async.h"
#include "vm/interpret/paths.h"
#include "vm/interpret/registers.h"
#include "vm/ops/float_format.h"

enum { QUAD_BYTES = 16 };

static uint64_t load_word(const char *memory, uint32_t size) {
  switch (size) {
  case 2: return __atomic_load_n((const uint16_t *)memory, __ATOMIC_ACQUIRE);
  case 4: return __atomic_load_n((const uint32_t *)memory, __ATOMIC_ACQUIRE);
  default: return __atomic_load_n((const uint64_t *)memory, __ATOMIC_ACQUIRE);
  }
}

static void store_word(char *memory, uint32_t size, uint64_t value) {
  switch (size) {
  case 2: *(uint16_t *)memory = (uint16_t)value; break;
  case 4: *(uint32_t *)memory = (uint32_t)value; break;
  default: *(uint64_t *)memory = value; break;
  }
}

static bool exchange(char *memory, uint32_t size, uint64_t old, uint64_t value) {
  switch (size) {
  case 2: return __sync_bool_compare_and_swap((uint16_t *)memory, (uint16_t)old, (uint16_t)value);
  case 4: return __sync_bool_compare_and_swap((uint32_t *)memory, (uint32_t)old, (uint32_t)value);
  default: return __sync_bool_compare_and_swap((uint64_t *)memory, old, value);
  }
}

// Updates of one element, applied in order as a single exchange. `olds` gets what each saw.
typedef struct batch {
  char *memory;
  bool is_shared;
  uint32_t count;
  uint64_t operands[VM_BUNDLE_LANES][2];
  uint64_t olds[VM_BUNDLE_LANES];
  uint8_t lanes[VM_BUNDLE_LANES];
} batch;

static bool adds(const vm_op *op, ptx_type type) {
  return op->instruction->modifiers->combine == PTX_COMBINE_ADD && op->instruction->type == type;
}

static bool counts(const vm_op *op) { return adds(op, PTX_TYPE_U32) || adds(op, PTX_TYPE_S32); }

// The processor's own addition cannot fail, however many cores want the word.
VM_INLINE void count_in_global(batch *updates, bool wide) {
  uint64_t total = 0;
  for (uint32_t i = 0; i < updates->count; i++) total += updates->operands[i][0];
  uint64_t value = wide ? __sync_fetch_and_add((uint64_t *)updates->memory, total)
                        : __sync_fetch_and_add((uint32_t *)updates->memory, (uint32_t)total);
  for (uint32_t i = 0; i < updates->count; i++) {
    updates->olds[i] = value;
    value += updates->operands[i][0];
  }
}

// The sooner this is over, the less likely it is that another core has changed the word. Among
// normal numbers the sum is the processor's.
VM_INLINE uint64_t add_floats(vm_atomic_function *update, batch *updates, uint64_t old) {
  float sum = f32_from_bits((uint32_t)old);
  for (uint32_t i = 0; i < updates->count; i++) {
    const float term = f32_from_bits((uint32_t)updates->operands[i][0]);
    updates->olds[i] = f32_bits(sum);
    if (UNLIKELY(
            !(fabsf(sum) >= FLT_MIN && fabsf(term) >= FLT_MIN && fabsf(sum + term) >= FLT_MIN))) {
      sum = f32_from_bits((uint32_t)update(f32_bits(sum), f32_bits(term), 0));
    } else {
      sum += term;
    }
  }
  return f32_bits(sum);
}

VM_INLINE uint64_t combine(const vm_op *op, batch *updates, uint64_t value) {
  vm_atomic_function *update = op->atomics[updates->is_shared];
  if (adds(op, PTX_TYPE_F32)) return add_floats(update, updates, value);
  const uint64_t bits = UINT64_MAX >> (64 - 8 * vm_element_bytes(op->element));
  for (uint32_t i = 0; i < updates->count; i++) {
    updates->olds[i] = value;
    value = update(value, updates->operands[i][0], updates->operands[i][1]) & bits;
  }
  return value;
}

VM_INLINE void apply(const vm_op *op, batch *updates) {
  const uint32_t size = vm_element_bytes(op->element);
  if (updates->is_shared) {
    store_word(updates->memory, size, combine(op, updates, load_word(updates->memory, size)));
  } else if (counts(op) || adds(op, PTX_TYPE_U64)) {
    count_in_global(updates, op->element == VM_ELEMENT_64);
  } else {
    // One that changes nothing and orders nothing, as most maxima do, is only a load.
    const bool orders = op->instruction->modifiers->order > PTX_ORDER_RELAXED;
    uint64_t old = 0;
    uint64_t value = 0;
    do {
      old = load_word(updates->memory, size);
      value = combine(op, updates, old);
    } while ((value != old || orders) && !exchange(updates->memory, size, old, value));
  }
}

VM_INLINE void flush(const vm_bundle *bundle, const vm_op *op, batch *updates, uint32_t element) {
  if (updates->count == 0) return;
  apply(op, updates);
  for (uint32_t i = 0; element < op->result_count && i < updates->count; i++) {
    vm_put_lane(bundle->worker->scratch[element], op->results[element], updates->lanes[i],
                updates->olds[i]);
  }
  updates->count = 0;
}

static uint64_t lane_of(const void *row, bool wide, uint32_t lane) {
  return wide ? ((const uint64_t *)row)[lane] : ((const uint32_t *)row)[lane];
}

// A processor may hold a load back until it knows where every earlier store goes, so this loads a
// few addresses together.
static void count_in_shared(const uint64_t *addresses, uint32_t lanes, const uint32_t *values,
                            uint32_t *olds) {
  enum { TOGETHER = 8 };
  if (lanes != UINT32_MAX) {
    VM_FOR_EACH_BIT(l, lanes) {
      uint32_t *counter = vm_host_pointer(addresses[l]);
      olds[l] = *counter;
      *counter += values[l];
    }
    return;
  }
  for (size_t first = 0; first < VM_WARP_LANES; first += TOGETHER) {
    uint32_t *counters[TOGETHER];
#pragma GCC unroll 8
    for (size_t i = 0; i < TOGETHER; i++) counters[i] = vm_host_pointer(addresses[first + i]);
#pragma GCC unroll 8
    for (size_t i = 0; i < TOGETHER; i++) {
      const uint32_t old = *counters[i];
      *counters[i] = old + values[first + i];
      olds[first + i] = old;
    }
  }
}

void vm_update_warp(const vm_op *op, bool is_shared, const uint64_t *addresses, uint32_t lanes,
                    const void *const values[2], void *olds) {
  if (is_shared && counts(op)) {
    count_in_shared(addresses, lanes, values[0], olds);
    return;
  }
  bool wide = op->element == VM_ELEMENT_64;
  batch updates;
  updates.is_shared = is_shared;
  while (lanes != 0) {
    uint64_t address = addresses[__builtin_ctz(lanes)];
    updates.memory = vm_host_pointer(address);
    for (updates.count = 0; lanes != 0 && addresses[__builtin_ctz(lanes)] == address;
         lanes &= lanes - 1) {
      uint32_t lane = (uint32_t)__builtin_ctz(lanes);
      updates.operands[updates.count][0] = lane_of(values[0], wide, lane);
      updates.operands[updates.count][1] = lane_of(values[1], wide, lane);
      updates.lanes[updates.count++] = (uint8_t)lane;
    }
    apply(op, &updates);
    for (uint32_t i = 0; i < updates.count; i++)
      vm_put_lane(olds, op->sources[1], updates.lanes[i], updates.olds[i]);
  }
}

void vm_update_all(const vm_op *op, const uint64_t *addresses, const void *values, uint32_t count) {
  const bool wide = op->element == VM_ELEMENT_64;
  batch updates;
  updates.is_shared = false;
  for (uint32_t i = 0; i < count;) {
    const uint64_t address = addresses[i];
    updates.memory = vm_host_pointer(address);
    for (updates.count = 0; i < count && addresses[i] == address; i++, updates.count++)
      updates.operands[updates.count][0] = updates.operands[updates.count][1] =
          lane_of(values, wide, i);
    apply(op, &updates);
  }
}

// Only 128-bit atomics need exclude each other, since a location is not used at two sizes at once.
static void update_quad(const vm_bundle *bundle, const vm_op *op, uint32_t lane, char *memory) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  uint64_t operands[4] = {0};
  uint64_t old[2];
  for (uint32_t i = 1; i < op->source_count; i++)
    operands[i - 1] = vm_get(bundle, op->sources[i], lane);
  bool compares = op->detail != 0;
  pthread_mutex_lock(&lock);
  vm_load_whole(old, memory, QUAD_BYTES);
  if (!compares || memcmp(old, operands, QUAD_BYTES) == 0) {
    vm_store_whole(memory, operands + (compares ? 2 : 0), QUAD_BYTES);
  }
  pthread_mutex_unlock(&lock);
  for (uint32_t i = 0; i < op->result_count; i++) bundle->worker->scratch[i][lane] = old[i];
}

static bool update_element(vm_bundle *bundle, const vm_op *op, vm_request request,
                           uint32_t element) {
  vm_extent extent = {0};
  batch updates;
  updates.count = 0;
  VM_FOR_EACH_LANE(lane, &bundle->active) {
    request.address = vm_get(bundle, op->sources[0], lane);
    char *memory = vm_reach(bundle, op, lane, &request, &extent);
    if (memory == NULL) return false;
    if (op->atomics == NULL) {
      update_quad(bundle, op, lane, memory);
      continue;
    }
    memory += element * vm_element_bytes(op->element);
    if (updates.count > 0 && memory != updates.memory) flush(bundle, op, &updates, element);
    updates.memory = memory;
    updates.is_shared = extent.space == PTX_SPACE_SHARED;
    uint64_t *operands = updates.operands[updates.count];
    operands[0] = vm_get(bundle, op->sources[1 + element], lane);
    operands[1] = op->detail != 0 ? vm_get(bundle, op->sources[2], lane) : 0;
    updates.lanes[updates.count++] = (uint8_t)lane;
  }
  flush(bundle, op, &updates, element);
  return true;
}

// Nearly always the lanes all reach one extent with one element each. False, with nothing done, if
// they do not.
static bool update_at_once(vm_bundle *bundle, const vm_op *op, uint32_t size) {
  uint32_t steps[3];
  vm_extent extent;
  vm_plan *plan = &bundle->worker->plan;
  const uint64_t *addresses = vm_read(bundle, op->sources[0], &steps[0]);
  const uint64_t leading = addresses[vm_first_lane(&bundle->active)];
  if (!vm_find_extent(bundle, leading, op->space, &extent) || !extent.is_writable ||
      extent.space == PTX_SPACE_LOCAL || extent.size < size || extent.start % size != 0)
    return false;
  const uint64_t skipped = vm_skipped_before(&extent, leading);
  const vm_bounds bounds = vm_bounds_from(&extent, skipped, size);
  if (!bundle->rows->locate[true](plan, addresses, &bounds, &bundle->active)) return false;
  const char *b = vm_read(bundle, op->sources[1], &steps[1]);
  const char *c = vm_read(bundle, op->sources[op->source_count - 1], &steps[2]);
  const size_t width = vm_lane_bytes(op->sources[1]);
  VM_FOR_EACH_BIT(w, bundle->active.warps) {
    const uint32_t first = w * VM_WARP_LANES;
    const void *values[] = {b + (first & steps[1]) * width, c + (first & steps[2]) * width};
    uint64_t hosts[VM_WARP_LANES];
    for (size_t l = 0; l < VM_WARP_LANES; l++)
      hosts[l] = (uintptr_t)extent.host + skipped + plan->offsets[first + l];
    vm_update_warp(op, extent.space == PTX_SPACE_SHARED, hosts, bundle->active.lanes[w], values,
                   (char *)bundle->worker->scratch[0] + first * width);
  }
  return true;
}

const vm_op *vm_step_atomic(vm_bundle *bundle, const vm_op *op) {
  uint32_t count = (op->source_count - 1) / (op->detail != 0 ? 2 : 1);
  uint32_t size = count * vm_element_bytes(op->element);
  vm_report_row_access(bundle, op, op->sources[0], VM_ACCESS_ATOMIC, size);
  vm_request request = {
      .size = size, .alignment = size, .kind = VM_ACCESS_ATOMIC, .space = op->space};
  // Several warps' updates of one word in global memory are better made as one, by the general way.
  bool is_done = op->atomics != NULL && count == 1 && bundle->observers == NULL &&
                 vm_register_at(bundle, op->sources[0])->shape != VM_UNIFORM &&
                 update_at_once(bundle, op, size);
  for (uint32_t element = 0; !is_done && element < (op->atomics != NULL ? count : 1); element++) {
    if (!update_element(bundle, op, request, element)) return NULL;
  }
  if (op->variant == VM_WEAK) return op + 1;

  uint32_t lane = vm_first_lane(&bundle->active);
  uint64_t address = vm_get(bundle, op->sources[0], lane);
  for (uint32_t i = 0; i < op->result_count; i++)
    vm_write_row(bundle, op, i, bundle->worker->scratch[i]);
  vm_note_poll(bundle, vm_poll_kind(address) | VM_POLLS_ATOMICALLY, address,
               vm_get(bundle, op->results[0], lane));
  return op + 1;
}

const vm_op *vm_step_multimem_load(vm_bundle *bundle, const vm_op *op) {
  const uint32_t lane = vm_first_lane(&bundle->active);
  vm_raise_access(
      bundle, op, lane, VM_FAULT_ILLEGAL_ADDRESS, vm_get(bundle, op->sources[0], lane),
      "illegal address: it must be that of a multicast object, and the machine has none");
  return NULL;
}

void vm_reduce(vm_atomic_function *function, uint32_t element_bytes, char *memory,
               const char *operands, uint32_t bytes) {
  for (uint32_t at = 0; at < bytes; at += element_bytes) {
    const uint64_t operand = load_word(operands + at, element_bytes);
    uint64_t old = 0;
    do {
      old = load_word(memory + at, element_bytes);
    } while (!exchange(memory + at, element_bytes, old, function(old, operand, 0)));
  }
}
