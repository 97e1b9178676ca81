// What can be known of a kernel's own function before it runs, given the shape of its blocks: where
// the lanes of a warp may wait for each other, and how each register varies across them.
//
// It assumes the interpreter's schedule: of a warp's lanes, those at the earliest block run. A
// jump back into the middle of a loop is beyond it: nothing holds once one is taken.
#ifndef VM_IR_ANALYSIS_H
#define VM_IR_ANALYSIS_H

#include "vm/ir/ir.h"

// A warp is one or more runs of lanes, along each of which only tid.x changes.
enum { VM_MOST_RUNS = 4 };

// The value in lane l of a run, where `base` and `start` belong to the run.
typedef enum vm_pattern_kind {
  VM_PATTERN_UNKNOWN,  // Nothing has written it yet.
  VM_PATTERN_CONSTANT, // `value`
  VM_PATTERN_UNIFORM,  // base, which all runs share
  // base + stride * l. With a scale, a 32-bit index was widened and may have wrapped before that:
  // base + scale * (int32_t)(start + stride / scale * l).
  VM_PATTERN_LINEAR,
  VM_PATTERN_INDEXED, // base + scale * (the lane's own int32_t), with one base for all runs
  VM_PATTERN_VARYING,
} vm_pattern_kind;

typedef struct vm_pattern {
  vm_pattern_kind kind;
  uint32_t zeros; // Low bits that are clear in every base.
  int32_t stride;
  int32_t scale;
  uint64_t value;
} vm_pattern;

// Whether the lanes of each run agree.
static inline bool vm_is_flat(vm_pattern p) {
  return p.kind <= VM_PATTERN_LINEAR && p.stride == 0 && p.scale == 0;
}

#define VM_NO_BLOCK UINT32_MAX

typedef struct vm_analysis {
  const vm_ir *ir;
  const vm_ir_function *function;
  uint32_t shape[3]; // Of a block of threads.
  bool has_clusters; // Of more than one block.
  bool has_stack;    // Some addresses differ in meaning from thread to thread.
  bool is_regular;   // Otherwise there is one run, and thread indices follow no pattern.
  uint32_t runs;
  uint32_t run_lanes;
  vm_pattern *patterns; // By register.

  // By block. Lanes may wait at one while any from `waits_from` up to it runs.
  uint32_t *waits_from;   // VM_NO_BLOCK if none ever do.
  uint32_t *next_waiting; // The earliest at which lanes may wait while this one runs.
  uint32_t words;         // In a set of registers.
  uint64_t *live_in;      // A set for each block.
  uint64_t *kept;         // Likewise: what the lanes that wait meanwhile still need.
} vm_analysis;

static inline uint64_t *vm_set_at(const vm_analysis *a, uint64_t *sets, uint32_t index) {
  return sets + (size_t)index * a->words;
}
static inline bool vm_set_has(const uint64_t *set, uint32_t number) {
  return (set[number / 64] >> number % 64 & 1) != 0;
}
static inline void vm_set_add(uint64_t *set, uint32_t number) {
  set[number / 64] |= UINT64_C(1) << number % 64;
}
static inline void vm_set_remove(uint64_t *set, uint32_t number) {
  set[number / 64] &= ~(UINT64_C(1) << number % 64);
}
bool vm_set_merge(const vm_analysis *a, uint64_t *set, const uint64_t *more); // True if it grew.

// The first member from `number` on, or the function's register_count.
uint32_t vm_set_next(const vm_analysis *a, const uint64_t *set, uint32_t number);
#define VM_FOR_EACH_MEMBER(number, a, set)                                                         \
  for (uint32_t(number) = vm_set_next((a), (set), 0); (number) < (a)->function->register_count;    \
       (number) = vm_set_next((a), (set), (number) + 1))

static inline uint32_t vm_threads_of(const vm_analysis *a) {
  return a->shape[0] * a->shape[1] * a->shape[2];
}

// The first block of the outermost loop around an op, or VM_NO_BLOCK.
uint32_t vm_outermost_loop(const vm_ir_function *function, uint32_t op);

// Fills in the rest of an analysis that has its `ir`, `shape` and `has_clusters`, from `pool`.
ptxvm_status vm_analyse(vm_analysis *a, arena *pool);

// ---- patterns.c ----

// Whether a constant may be an address, which differs from one process to the next. Its pattern is
// then merely UNIFORM, so that what is derived from the analysis holds in any process.
bool vm_may_be_address(uint64_t constant);

vm_pattern vm_pattern_of(const vm_analysis *a, vm_value value);

// Whether the op may send a warp's lanes different ways.
static inline bool vm_may_split(const vm_analysis *a, const vm_ir_op *op) {
  return (op->kind == VM_OP_BRANCH || op->kind == VM_OP_SWITCH) &&
         vm_pattern_of(a, op->sources[0]).kind > VM_PATTERN_UNIFORM;
}

// Of what an op computes. Its register's own pattern also covers every other write to it.
vm_pattern vm_pattern_of_result(const vm_analysis *a, const vm_ir_op *op, uint32_t result);

// The narrowest pattern that covers both.
vm_pattern vm_join_patterns(const vm_analysis *a, vm_pattern x, vm_pattern y);

#endif
