// Atomics. One host thread runs a whole cluster, so only global memory needs the
// processor's atomic instructions.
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

// How an op updates one kind of memory.
typedef struct rule {
  vm_atomic_function *update;
  uint32_t size;
  bool is_shared;
  bool counts; // It adds integers.
  bool adds_floats;
  bool orders;
} rule;

VM_INLINE rule rule_of(const vm_op *op, bool is_shared) {
  const ptx_modifiers *modifiers = op->instruction->modifiers;
  const ptx_type type =
      modifiers->combine == PTX_COMBINE_ADD ? op->instruction->type : PTX_TYPE_B32;
  return (rule){.update = op->atomics[is_shared],
                .size = vm_element_bytes(op->element),
                .is_shared = is_shared,
                .counts = type == PTX_TYPE_U32 || type == PTX_TYPE_S32 || type == PTX_TYPE_U64,
                .adds_floats = type == PTX_TYPE_F32,
                .orders = modifiers->order > PTX_ORDER_RELAXED};
}

typedef struct update {
  uint64_t b, c;
  uint64_t old; // What it saw.
} update;

// The processor's own addition cannot fail, however many cores want the word.
VM_INLINE void count_in_global(rule r, char *memory, update *updates, uint32_t count) {
  uint64_t total = 0;
  for (uint32_t i = 0; i < count; i++) total += updates[i].b;
  uint64_t value = r.size == sizeof(uint64_t)
                       ? __sync_fetch_and_add((uint64_t *)memory, total)
                       : __sync_fetch_and_add((uint32_t *)memory, (uint32_t)total);
  for (uint32_t i = 0; i < count; i++) {
    updates[i].old = value;
    value += updates[i].b;
  }
}

VM_INLINE bool is_subnormal(float value) { return (f32_bits(value) << 1) - 1 < 0x00FFFFFF; }

// The sooner this is over, the less likely it is that another core has changed the word. But for
// subnormals and NaNs, the sum is the processor's.
VM_INLINE uint64_t add_floats(rule r, uint64_t old, update *updates, uint32_t count) {
  float sum = f32_from_bits((uint32_t)old);
  for (uint32_t i = 0; i < count; i++) {
    const float term = f32_from_bits((uint32_t)updates[i].b);
    updates[i].old = f32_bits(sum);
    if (UNLIKELY(is_subnormal(sum) || is_subnormal(term) || is_subnormal(sum + term) ||
                 isnan(sum + term))) {
      sum = f32_from_bits((uint32_t)r.update(f32_bits(sum), f32_bits(term), 0));
    } else {
      sum += term;
    }
  }
  return f32_bits(sum);
}

VM_INLINE uint64_t combine(rule r, uint64_t value, update *updates, uint32_t count) {
  if (r.adds_floats) return add_floats(r, value, updates, count);
  for (uint32_t i = 0; i < count; i++) {
    updates[i].old = value;
    value = r.update(value, updates[i].b, updates[i].c) & UINT64_MAX >> (64 - 8 * r.size);
  }
  return value;
}

// Makes some updates of one element in order, as a single exchange.
VM_INLINE void apply(rule r, char *memory, update *updates, uint32_t count) {
  if (r.is_shared) {
    store_word(memory, r.size, combine(r, load_word(memory, r.size), updates, count));
  } else if (r.counts) {
    count_in_global(r, memory, updates, count);
  } else {
    // One that changes nothing and orders nothing, as most maxima do, is only a load.
    uint64_t old = 0;
    uint64_t value = 0;
    do {
      old = load_word(memory, r.size);
      value = combine(r, old, updates, count);
    } while ((value != old || r.orders) && !exchange(memory, r.size, old, value));
  }
}

// A locked instruction costs much the same for four words as for one.
enum { QUAD_WORDS = QUAD_BYTES / sizeof(uint32_t) };

__extension__ typedef unsigned __int128 quad;

// Clang calls a library for this on x86-64, even in a function that is built for cx16. And
// ThreadSanitizer would use a lock, which updates of single words do not take.
__attribute__((no_sanitize("thread"))) static bool exchange_quad(quad *memory, quad old,
                                                                 quad value) {
#if defined(__x86_64__)
  uint64_t low = (uint64_t)old;
  uint64_t high = (uint64_t)(old >> 64);
  bool is_done = false;
  __asm__ volatile("lock cmpxchg16b %1"
                   : "=@ccz"(is_done), "+m"(*memory), "+a"(low), "+d"(high)
                   : "b"((uint64_t)value), "c"((uint64_t)(value >> 64))
                   : "memory");
  return is_done;
#else
  return __sync_bool_compare_and_swap(memory, old, value);
#endif
}

static void apply_to_four(rule r, char *memory, update *updates) {
  quad old = 0;
  quad value = 0;
  r.size = sizeof(uint32_t);
  do {
    old = value = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < QUAD_WORDS; i++) {
      const uint64_t word = load_word(memory + i * r.size, r.size);
      old |= (quad)word << 32 * i;
      value |= (quad)combine(r, word, updates + i, 1) << 32 * i;
    }
  } while ((value != old || r.orders) && !exchange_quad((quad *)memory, old, value));
}

VM_INLINE bool starts_four(rule r, const uint64_t *addresses, uint32_t count) {
  return !r.is_shared && r.size == sizeof(uint32_t) && count >= QUAD_WORDS &&
         ((addresses[0] % QUAD_BYTES) | (addresses[1] - addresses[0] - 4) |
          (addresses[2] - addresses[0] - 8) | (addresses[3] - addresses[0] - 12)) == 0;
}

// Makes each update at its own address. Neighbours that reach one element do so together.
VM_INLINE void apply_each(rule r, const uint64_t *addresses, update *updates, uint32_t count) {
  for (uint32_t i = 0; !r.is_shared && i < count; i++)
    __builtin_prefetch(vm_host_pointer(addresses[i])); // Locked updates would miss one at a time.
  for (uint32_t first = 0, end = 1; first < count; first = end++) {
    char *memory = vm_host_pointer(addresses[first]);
    if (starts_four(r, addresses + first, count - first)) {
      apply_to_four(r, memory, updates + first);
      end = first + QUAD_WORDS;
    } else if (end == count || addresses[end] != addresses[first]) {
      apply(r, memory, updates + first, 1);
    } else {
      while (end < count && addresses[end] == addresses[first]) end++;
      apply(r, memory, updates + first, end - first);
    }
  }
}

// The updates that some of a bundle's lanes have for one element.
typedef struct batch {
  char *memory;
  bool is_shared;
  uint32_t count;
  update updates[VM_BUNDLE_LANES];
  uint8_t lanes[VM_BUNDLE_LANES];
} batch;

static void flush(const vm_bundle *bundle, const vm_op *op, batch *waiting, uint32_t element) {
  if (waiting->count == 0) return;
  apply(rule_of(op, waiting->is_shared), waiting->memory, waiting->updates, waiting->count);
  for (uint32_t i = 0; element < op->result_count && i < waiting->count; i++) {
    vm_put_lane(bundle->worker->scratch[element], op->results[element], waiting->lanes[i],
                waiting->updates[i].old);
  }
  waiting->count = 0;
}

static uint64_t lane_of(const void *row, bool wide, uint32_t lane) {
  return wide ? ((const uint64_t *)row)[lane] : ((const uint32_t *)row)[lane];
}

VM_INLINE uint32_t sum_of(rule r, uint32_t old, uint32_t value) {
  return r.counts ? old + value : (uint32_t)add_floats(r, old, &(update){.b = value}, 1);
}

// A processor may hold a load back until it knows where every earlier store goes, so this loads a
// few addresses together.
VM_INLINE void add_in_shared(rule r, const uint64_t *addresses, uint32_t lanes,
                             const uint32_t *values, uint32_t *olds) {
  enum { TOGETHER = 8 };
  if (lanes != UINT32_MAX) {
    VM_FOR_EACH_BIT(l, lanes) {
      uint32_t *counter = vm_host_pointer(addresses[l]);
      const uint32_t old = *counter;
      *counter = sum_of(r, old, values[l]);
      olds[l] = old;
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
      *counters[i] = sum_of(r, old, values[first + i]);
      olds[first + i] = old;
    }
  }
}

VM_INLINE void update_lanes(rule r, const uint64_t *addresses, uint32_t lanes,
                            const void *const values[2], void *olds) {
  const bool wide = r.size == sizeof(uint64_t);
  const vm_ref width = wide ? VM_VALUE_WIDE : 0;
  const void *const b = values[0];
  const void *const c = values[1];
  uint64_t packed[VM_WARP_LANES];
  uint8_t order[VM_WARP_LANES];
  update updates[VM_WARP_LANES];
  uint32_t count = 0;
  VM_FOR_EACH_BIT(l, lanes) {
    packed[count] = addresses[l];
    order[count] = (uint8_t)l;
    updates[count].b = lane_of(b, wide, l);
    updates[count++].c = lane_of(c, wide, l);
  }
  apply_each(r, packed, updates, count);
  for (uint32_t i = 0; i < count; i++) vm_put_lane(olds, width, order[i], updates[i].old);
}

void vm_update_warp(const vm_op *op, bool is_shared, const uint64_t *addresses, uint32_t lanes,
                    const void *const values[2], void *olds) {
  rule r = rule_of(op, is_shared);
  if (r.size != sizeof(uint32_t)) {
    update_lanes(r, addresses, lanes, values, olds);
  } else if (is_shared && r.counts) {
    add_in_shared((rule){.counts = true}, addresses, lanes, values[0], olds);
  } else if (is_shared && r.adds_floats) {
    add_in_shared((rule){.update = r.update}, addresses, lanes, values[0], olds);
  } else {
    r.size = sizeof(uint32_t); // For a loop that knows it.
    update_lanes(r, addresses, lanes, values, olds);
  }
}

void vm_update_all(const vm_op *op, const uint64_t *addresses, const void *values, uint32_t count) {
  const rule r = rule_of(op, false);
  update updates[VM_BUNDLE_LANES];
  for (uint32_t i = 0; i < count; i++)
    updates[i].b = updates[i].c = lane_of(values, r.size == sizeof(uint64_t), i);
  apply_each(r, addresses, updates, count);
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
  batch waiting;
  waiting.count = 0;
  char *reached = NULL;
  VM_FOR_EACH_LANE(lane, &bundle->active) {
    const uint64_t address = vm_get(bundle, op->sources[0], lane);
    if (reached == NULL || address != request.address || bundle->observers != NULL) {
      request.address = address;
      reached = vm_reach(bundle, op, lane, &request, &extent);
    }
    if (reached == NULL) return false;
    char *memory = reached;
    if (op->atomics == NULL) {
      update_quad(bundle, op, lane, memory);
      continue;
    }
    memory += element * vm_element_bytes(op->element);
    if (waiting.count > 0 && memory != waiting.memory) flush(bundle, op, &waiting, element);
    waiting.memory = memory;
    waiting.is_shared = extent.space == PTX_SPACE_SHARED;
    update *next = &waiting.updates[waiting.count];
    next->b = vm_get(bundle, op->sources[1 + element], lane);
    next->c = op->detail != 0 ? vm_get(bundle, op->sources[2], lane) : 0;
    waiting.lanes[waiting.count++] = (uint8_t)lane;
  }
  flush(bundle, op, &waiting, element);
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
