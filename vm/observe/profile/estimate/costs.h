// What ptxas makes of one PTX instruction for an H100, leaving aside where its data lies.
#ifndef VM_OBSERVE_PROFILE_ESTIMATE_COSTS_H
#define VM_OBSERVE_PROFILE_ESTIMATE_COSTS_H

#include "ptx/module.h"

// The parts of a multiprocessor that an instruction keeps busy.
typedef enum unit {
  UNIT_ISSUE, // 32-bit float arithmetic keeps up with it, and so needs no unit here.
  UNIT_LOGIC,
  UNIT_MULTIPLY,
  UNIT_DOUBLE,
  UNIT_SPECIAL,
  UNIT_TENSOR,
  SCHEDULER_UNITS, // Each scheduler has those before, and all share the rest.
  UNIT_BARRIER = SCHEDULER_UNITS,
  UNIT_CONSTANT,
  UNIT_L1, // With shared memory, which is a part of it.
  UNIT_TO_L2,
  UNIT_FROM_L2,
  UNIT_COUNT,
} unit;

typedef struct instruction_cost {
  double slots; // Machine instructions.
  unit unit;
  double busy; // Cycles of that unit, when all of the multiprocessor's are at work.
  double latency;
  bool branches; // It has a slow path, past which nothing can be scheduled.
} instruction_cost;

instruction_cost cost_of(const ptx_instruction *instruction);

// Of a 32-bit div or rem whose divisor's reciprocal is already at hand.
instruction_cost cost_of_repeated_division(void);

// Whether one machine instruction does both, where only `user` reads the other's result.
bool cost_fuses(const ptx_instruction *producer, const ptx_instruction *user);

#endif
