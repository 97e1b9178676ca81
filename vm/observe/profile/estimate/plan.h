// A launch's instructions as an H100 would run them: what each costs on average, and what ptxas may
// schedule it past.
#ifndef VM_OBSERVE_PROFILE_ESTIMATE_PLAN_H
#define VM_OBSERVE_PROFILE_ESTIMATE_PLAN_H

#include "base/arena.h"
#include "vm/observe/profile/estimate/caches.h"
#include "vm/observe/profile/estimate/costs.h"
#include "vm/observe/profile/tally.h"

// A region is a stretch of code within which ptxas reorders instructions.
typedef enum role {
  ROLE_PLAIN,
  ROLE_EDGE,          // It ends a region.
  ROLE_UNROLLED_EDGE, // It closes a loop that ptxas unrolls, and so does only now and then.
  ROLE_LOAD,          // It goes as early as its address and the stores before it allow.
  ROLE_STORE,         // Or any other access that stays in its place.
  ROLE_COPY,
  ROLE_PRODUCT, // wgmma.
  ROLE_COMMIT,
  ROLE_WAIT,
} role;

enum { UNROLLED_ROUNDS = 4, NO_REGISTER = 0 };

typedef struct planned {
  const ptx_instruction *instruction; // NULL if it never ran.
  event_counts counts;
  instruction_sample sample;
  const worst_access *example; // Of its accesses, or NULL.

  // Registers are numbered through the whole kernel, from 1.
  uint32_t *sources, *results;
  uint32_t source_count, result_count;
  uint32_t base;           // Of its address, or NO_REGISTER.
  int64_t branch_distance; // From a bra to its target, in instructions.

  instruction_cost cost;
  role role;
  bool is_shared;          // The space that it mostly accesses.
  uint32_t merged_bytes;   // Of the one shared access that ptxas makes of it and its neighbours.
  bool is_merged;          // Into another's.
  double busy[UNIT_COUNT]; // For each execution.
  double slow_share;       // Of its requests, that wait for the L2 cache.
  double shared_busy;      // The part of UNIT_L1's that shared memory and shuffles take.
} planned;

typedef struct launch_plan {
  arena pool;
  const launch_shape *shape;
  planned *instructions; // By serial.
  uint32_t count;
  uint32_t register_count;
  memory_traffic memory;
  bool writes_buffers;
} launch_plan;

// Free the plan's pool whether or not this fails.
ptxvm_status plan_build(launch_plan *plan, const tally *tallies, launch_samples *samples);

// The steps of plan_build that have files of their own.
ptxvm_status plan_optimise(launch_plan *plan);
ptxvm_status plan_merge_accesses(launch_plan *plan);
void plan_add_traffic(launch_plan *plan, planned *one, const cache_outcome *outcome);

// Its first operand that is an address, or NULL.
const ptx_operand *planned_address(const planned *one);

#endif
