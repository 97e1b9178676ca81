// What a function's text says about its registers: which variable or kernel parameter an address
// was derived from, and whether a result is ever used. An access that strays into a neighbour has a
// valid address, so only its origin gives it away.
#ifndef VM_OBSERVE_CHECK_ORIGIN_H
#define VM_OBSERVE_CHECK_ORIGIN_H

#include "base/arena.h"
#include "ptx/module.h"

typedef enum check_origin_kind {
  CHECK_ORIGIN_UNSET,
  CHECK_ORIGIN_NUMBER,          // Derived from no address that the function names.
  CHECK_ORIGIN_PARAMETER_VALUE, // As loaded from a kernel's parameter: a number or a pointer.
  CHECK_ORIGIN_PARAMETER,       // Derived from such a value that was used as a pointer.
  CHECK_ORIGIN_VARIABLE,
  CHECK_ORIGIN_SLOT, // One of the arrays that nvcc packs into a function's single local variable.
  CHECK_ORIGIN_UNKNOWN,
} check_origin_kind;

typedef struct check_origin {
  check_origin_kind kind;
  uint32_t offset; // Among the kernel's packed parameters, or of a slot in its variable.
  const ptx_variable *variable;
} check_origin;

typedef struct check_function {
  const ptx_function *function;
  check_origin *origins; // For each register.
  bool *is_read;         // For each register.
  bool *is_swapped;      // For each register: it is the address of a compare-and-swap.
  uint64_t *used_bits;   // For each register: those that can affect anything.
  bool uses_reserved_shared;
  bool may_poll; // What it reads atomically or as volatile can decide a branch.
  struct check_function *next;
} check_function;

// NULL if memory ran out.
check_function *check_function_analyse(arena *pool, const ptx_function *function);

check_origin check_origin_of(const check_function *facts, const ptx_operand *operand);

// Where a slot ends at the latest, in its variable.
uint64_t check_slot_end(const check_function *facts, check_origin slot);

// Whether any instruction reads the register, or one of the registers, of a destination.
bool check_result_is_used(const check_function *facts, const ptx_operand *result);

#endif
