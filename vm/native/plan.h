// How each op of a kernel is to run natively, and where a warp keeps its registers when it stops.
// The emitter writes code by the plan, and the same plan, made again, lets cached code be run.
#ifndef VM_NATIVE_PLAN_H
#define VM_NATIVE_PLAN_H

#include "vm/interpret/by_warp.h"
#include "vm/ir/analysis.h"

typedef enum __attribute__((packed)) vm_way {
  VM_WAY_INLINE,
  VM_WAY_HANDLER,   // A call to its handler in vm/ops.
  VM_WAY_STEP,      // A call to the interpreter's step, for one warp.
  VM_WAY_STOP,      // The warp stops, and the interpreter runs the op.
  VM_WAY_DENSE,     // An access whose runs each move as one vector.
  VM_WAY_SCATTERED, // An access with an address for each lane.
} vm_way;

// How an access finds its memory.
typedef enum __attribute__((packed)) vm_home {
  VM_HOME_SITE, // It remembers the extent that it last reached.
  VM_HOME_SHARED,
  VM_HOME_LOCAL,
} vm_home;

// Where a service finds one warp's lanes of an op's operands, and a WARP's member mask.
typedef enum __attribute__((packed)) vm_origin {
  VM_IN_NARROW_ROWS,
  VM_IN_WIDE_ROWS,
  VM_IN_OPERANDS,
  VM_IN_CONSTANTS,
  VM_ORIGIN_COUNT,
} vm_origin;

enum { VM_MASK_OPERAND = VM_WARP_RESULTS + VM_WARP_SOURCES };

// The arrays go by the order in a vm_warp: room for every result, and then the sources.
typedef struct vm_operand_places {
  uint64_t elsewhere; // A bit for each but a WARP's in the narrow rows, which is the usual case.
  uint32_t residents; // A bit for each such result.
  uint32_t late;      // Those of them that must first be put among the operands.
  uint32_t alike;     // As in a vm_warp.
  uint32_t end;       // Of the sources.
  vm_origin origins[VM_MASK_OPERAND + 1];
  uint32_t offsets[VM_MASK_OPERAND + 1];
} vm_operand_places;

// Dense accesses at fixed distances from one register form a group, which is checked once.
typedef struct vm_planned_op {
  vm_way way;
  vm_home home;
  bool can_wait;     // An atomic with no result, after which the thread touches no memory.
  bool may_be_local; // A scattered access, through a generic address.
  uint32_t stop;     // Where it may stop; or 0.
  uint32_t size;     // Of each lane's access.
  uint32_t stride;   // From one lane's bytes to the next's, if it is dense.
  int32_t unit; // If it is scattered: the bytes that its 32-bit index counts; or 0 if it has none.
  uint32_t leader; // The group's first op.
  uint32_t next;   // Of the group; or 0.
  uint32_t site;   // This and the rest are the leader's.
  int64_t low;     // The least offset.
  uint32_t span;   // The bytes from there that one run, or if it is scattered one lane, may touch.

  const vm_op *bound;        // The interpreter's.
  vm_warp_step *warp_step;   // Of a STEP; or NULL.
  vm_operand_places *places; // If it has that, or is a WARP with a handler.
} vm_planned_op;

// A place at which a warp can leave native code. Stop 0 is the kernel's start, and its end.
typedef struct vm_stop {
  uint32_t op;
  uint32_t block;
  bool is_final;             // It never comes back.
  bool is_plain_barrier;     // __syncthreads(), or one of those that also count.
  uint32_t resident_sources; // So many of its op's first sources are.
  uint64_t *saved;           // The registers that are needed, and have changed since the last stop.
  uint64_t *passing;         // Those that the running lanes need afterwards, the results apart.
} vm_stop;

// Where a register's scalars and vector lie among a warp's slots. A predicate's vector is one word.
typedef struct vm_slot {
  uint32_t scalars;
  uint32_t vector;
} vm_slot;

// A warp's slots start with the address that it last reached at each site.
static inline uint32_t vm_trail_offset(uint32_t site) {
  return (site + 1) * (uint32_t)sizeof(uint64_t);
}

// Shared memory has this much slack on each side, so a group in which any access is sound is safe.
enum { VM_SHARED_SLACK = 8192 };

typedef struct vm_native_plan {
  arena pool;
  vm_analysis facts;
  vm_planned_op *ops;
  vm_stop *stops;
  uint32_t stop_count;
  uint32_t site_count;
  uint32_t most_operands;
  uint32_t scattered_count; // Of loads and stores.
  uint32_t whole_until;     // Blocks before this one that nothing waits for have all 32 lanes.
  uint64_t *has_any_nan;    // Registers in which an f32 NaN need not be the GPU's yet.
  uint64_t *resident;       // Registers that stay in the interpreter's rows: see residents.c.
  vm_ref *resident_rows;    // Theirs, each once.
  uint32_t resident_row_count;
  const vm_image *image;
  uint32_t *recipes;       // By register: the op that computes it from thread indices alone; or 0.
  vm_slot *slots;          // By register.
  uint32_t *waiting_slots; // By block: of the lanes that wait there.
  uint32_t warp_bytes;
  uint32_t
      fixed_shared; // The bytes of shared memory that the kernel knows of; 0 if some is dynamic.
} vm_native_plan;

// LIMIT, with the reason, for a kernel that is too large to compile. Free the plan in any case.
ptxvm_status vm_native_plan_make(const vm_ir *ir, const uint32_t shape[3], bool has_clusters,
                                 vm_native_plan *plan);
void vm_native_plan_free(vm_native_plan *plan);

uint32_t vm_fixed_shared(const vm_ir *ir);
bool vm_callee_may_exit(const vm_ir *ir);

// These set `resident`, and the ops' places.
ptxvm_status vm_find_residents(vm_native_plan *plan);
ptxvm_status vm_place_operands(vm_native_plan *plan);

static inline bool vm_is_resident(const vm_native_plan *plan, vm_value value) {
  return !vm_is_constant(value) && vm_set_has(plan->resident, vm_number_of(value));
}

// Of a register's row, from the start of the frame's registers.
static inline uint32_t vm_row_offset(const vm_native_plan *plan, uint32_t number) {
  const vm_ref ref = plan->image->entry->rows[number];
  return (ref & -(vm_ref)VM_REF_UNIT) +
         (uint32_t)(VM_REF_UNIT + VM_WARP_LANES * vm_lane_bytes(ref));
}

// Sets the stops' registers, and the slots.
ptxvm_status vm_plan_stops(vm_native_plan *plan);

static inline bool vm_is_whole(const vm_native_plan *plan, uint32_t block) {
  return block < plan->whole_until && plan->facts.next_waiting[block] == VM_NO_BLOCK;
}

// Whether lanes that wait at `block` while `running` runs have more to do than exit.
static inline bool vm_hides_lanes(const vm_analysis *a, uint32_t running, uint32_t block) {
  return a->waits_from[block] <= running &&
         a->function->ops[a->function->blocks[block].first].kind != VM_OP_EXIT;
}

#define VM_FOR_EACH_HIDING(waiting, a, running)                                                    \
  for (uint32_t(waiting) = (running) + 1; (waiting) < (a)->function->block_count; (waiting)++)     \
    if (vm_hides_lanes((a), (running), (waiting)))

// A value is held as the bases of its runs, then their starts, and then a vector: those it has.
static inline uint32_t vm_base_count(const vm_analysis *a, vm_pattern p) {
  if (p.kind == VM_PATTERN_LINEAR) return a->runs;
  return p.kind == VM_PATTERN_UNIFORM || p.kind == VM_PATTERN_INDEXED;
}
static inline uint32_t vm_start_count(const vm_analysis *a, vm_pattern p) {
  return p.kind == VM_PATTERN_LINEAR && p.scale != 0 ? a->runs : 0;
}

#endif
