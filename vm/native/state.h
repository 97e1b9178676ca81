// What native code and the C around it share: one of these for each resident block. Its sites, its
// operands and each warp's slots follow it.
#ifndef VM_NATIVE_STATE_H
#define VM_NATIVE_STATE_H

#include <string.h>

#include "vm/interpret/state.h"
#include "vm/native/plan.h"

enum {
  VM_BLOCK_WARPS = VM_MAX_BLOCK_THREADS / VM_WARP_LANES,
  VM_OPERAND_BYTES = VM_WARP_LANES * sizeof(uint64_t),
  VM_LARGEST_LANE = 64, // The bytes of one lane's access.
  VM_NATIVE_FUEL = 1024,
};

typedef struct vm_native_state vm_native_state;

// Runs the warps that have a bit in `warps`, one after another, from stop `from` to their next.
// Returns that stop if it is the same for all and none has hidden lanes, and otherwise UINT32_MAX.
typedef uint32_t vm_native_code(vm_native_state *state, uint32_t from, uint32_t warps);

// A variant's plan, and its best code so far. Any of its codes can go on from another's stops.
typedef struct vm_variant_code {
  vm_native_plan plan;
  _Atomic(vm_native_code *) code;
} vm_variant_code;

// What native code calls, for an op and the lanes of one warp. `fuel` counts loops down to a pause.
// From ACCESS on, the services are given the turns that the running loops have made instead.
typedef void vm_service(vm_native_state *state, uint32_t op, uint32_t warp, uint32_t lanes,
                        uint32_t fuel);

// "Operands" are the op's results and then its sources, each as a vector in `VM_OPERAND_BYTES`.
// STEP and WARP find constants and resident registers in the interpreter's rows instead.
typedef enum vm_service_kind {
  VM_SERVICE_HANDLER, // Computes the operands.
  VM_SERVICE_STEP,    // The same through the interpreter. It sets `fuel`.
  VM_SERVICE_WARP,    // The same for an op of the whole warp.
  VM_SERVICE_ATOMIC,  // Updates the host memory at `addresses` with the operands. It sets `fuel`.
  VM_SERVICE_ACCESS,  // Moves `staging` to or from the address whose parts are in `bases`.
  VM_SERVICE_CHECK,   // Looks for a fault in the op's group, whose address is given likewise.
  VM_SERVICE_PAUSE,   // Sets `fuel`: to 0 if the warp is to stop.
  VM_SERVICE_COUNT,
} vm_service_kind;

extern vm_service *const vm_services[VM_SERVICE_COUNT];

// An access whose address, less `start`, is below `room` is sound, and lies that far from `host`.
typedef struct vm_site_memory {
  uint64_t start;
  uint64_t room;
  char *host;
  bool is_shared;
} vm_site_memory;

// Warps run one after another, so the first bad access to be seen may not be the one that the
// interpreter would blame. They go on harmlessly, and the earliest is raised when all have stopped.
typedef struct vm_noted_fault {
  uint64_t order; // 0 where there is none.
  uint32_t op;
  uint32_t thread;
  uint64_t address;
} vm_noted_fault;

// Atomics that wait for the end of the run; or if that ends the block, and another follows at once,
// for the end of that.
typedef struct vm_waiting_atomics {
  const vm_op *op;
  uint32_t count;
  uint64_t addresses[VM_BUNDLE_LANES];
  uint64_t values[VM_BUNDLE_LANES]; // A row, of the op's width.
} vm_waiting_atomics;

struct vm_native_state {
  // Lane l's bytes lie at l * stride, or with a stride of 0 at its run * VM_LARGEST_LANE. Where
  // the address is uniform, all are in run 0.
  _Alignas(64) char staging[VM_WARP_LANES * VM_LARGEST_LANE];
  uint64_t addresses[VM_WARP_LANES]; // Also the vector of an address's parts.
  uint64_t bases[2 * VM_MOST_RUNS];
  char nowhere[VM_LARGEST_LANE];

  // By warp.
  uint32_t stops[VM_BLOCK_WARPS];
  uint32_t lanes[VM_BLOCK_WARPS];  // Those that ran up to the stop.
  uint32_t hidden[VM_BLOCK_WARPS]; // Those that wait further on, unknown to the interpreter.
  uint32_t yields[VM_BLOCK_WARPS]; // How often in a row it gave way with hidden lanes.

  // By bundle.
  char *frames[VM_BLOCK_BUNDLES]; // Where the kernel's registers start.
  char *locals[VM_BLOCK_BUNDLES];
  uint32_t local_pitches[VM_BLOCK_BUNDLES];

  uint32_t index[3];
  uint32_t grid[3];
  uint32_t shared_origin;
  uint32_t shared_bytes;
  char *shared;
  const char *parameters;
  const uint64_t *constants;
  uint32_t first_fuel;
  uint32_t fuel;
  vm_service *services[VM_SERVICE_COUNT];

  // Native code reads none of the rest.
  const vm_native_plan *plan;
  const vm_variant_code *compiled;
  vm_block *block;
  vm_worker *worker;
  char *operands;
  bool has_copied_frames; // Of functions that have local memory.
  bool is_fresh;
  uint32_t first_bundle; // The one that the interpreter would run first.
  uint32_t runs_left;    // Until a loop must pause, though barriers cut it short.
  vm_noted_fault fault;
  vm_waiting_atomics atomics;
};

static inline size_t vm_site_offset(uint32_t site) {
  return sizeof(vm_native_state) + site * sizeof(vm_site_memory);
}

static inline size_t vm_operand_offset(const vm_native_plan *plan, uint32_t operand) {
  return round_up(vm_site_offset(plan->site_count), _Alignof(vm_native_state)) +
         (size_t)operand * VM_OPERAND_BYTES;
}

// The spare operand holds what a read of "the first lane" finds when there is none.
static inline size_t vm_slots_offset(const vm_native_plan *plan, uint32_t warp) {
  return vm_operand_offset(plan, plan->most_operands + 1) + (size_t)warp * plan->warp_bytes;
}

static inline char *vm_slots_of(vm_native_state *state, uint32_t warp) {
  return (char *)state + vm_slots_offset(state->plan, warp);
}

static inline vm_bundle *vm_bundle_of(const vm_native_state *state, uint32_t warp) {
  return state->block->bundles[warp / VM_BUNDLE_WARPS];
}

// The interpreter's own op for one of the IR's.
static inline const vm_op *vm_bound_op(const vm_native_state *state, uint32_t index) {
  return state->plan->ops[index].bound;
}

// One warp's.
static inline void vm_copy_lanes(void *to, const void *from, vm_ref ref) {
  if (vm_is_wide(ref)) {
    memcpy(to, from, VM_WARP_LANES * sizeof(uint64_t));
  } else {
    memcpy(to, from, VM_WARP_LANES * sizeof(uint32_t));
  }
}

// ---- services.c ----

// The lanes of a value, from its parts.
void vm_expand_parts(const vm_analysis *a, vm_value value, const uint64_t *scalars,
                     const void *vector, uint64_t lanes[VM_WARP_LANES]);

void vm_finish_atomics(vm_native_state *state);
void vm_raise_noted_fault(vm_native_state *state);

// ---- run.c and adopt.c: the members of a vm_tier ----

// The block's state, made the first time; NULL if memory is short. And giving it a bundle.
vm_native_state *vm_native_state_for(vm_block *block, const vm_variant_code *compiled);
void vm_native_take(vm_native_state *state, vm_bundle *bundle);

// Makes the block, which has just started, run natively. If memory is short it stays interpreted.
void vm_native_start(vm_block *block, const vm_variant_code *compiled);
void vm_native_adopt(vm_bundle *bundle, const vm_op *loop, const vm_variant_code *compiled);
void vm_native_advance(vm_bundle *bundle, const vm_op *op);
bool vm_native_unstick(vm_bundle *bundle);

#endif
