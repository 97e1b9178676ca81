// The interpreter's routine for each kind of op.
#ifndef VM_INTERPRET_STEPS_H
#define VM_INTERPRET_STEPS_H

#include "vm/interpret/code.h"

// X(kind, step). The steps from `move` to `compare` work on forms where they can.
#define VM_STEPS(X)                                                                                \
  X(ENTRY, nothing)                                                                                \
  X(OBSERVE, observe)                                                                              \
  X(STEP, step)                                                                                    \
  X(FOLLOW, follow)                                                                                \
  X(LANES, lanes)                                                                                  \
  X(MOVE, move)                                                                                    \
  X(RESIZE, resize)                                                                                \
  X(ADD, add)                                                                                      \
  X(SUBTRACT, subtract)                                                                            \
  X(MULTIPLY, multiply)                                                                            \
  X(MULTIPLY_WIDE, multiply_wide)                                                                  \
  X(SHIFT_LEFT, shift_left)                                                                        \
  X(COMPARE, compare)                                                                              \
  X(SPECIAL, special)                                                                              \
  X(PARAMETER, parameter)                                                                          \
  X(LOCAL_ADDRESS, local_address)                                                                  \
  X(FRAME, frame)                                                                                  \
  X(SHARED_ADDRESS, shared_address)                                                                \
  X(ACTIVE_MASK, active_mask)                                                                      \
  X(LOAD, load)                                                                                    \
  X(STORE, store)                                                                                  \
  X(ATOMIC, atomic)                                                                                \
  X(COPY, copy)                                                                                    \
  X(COPY_ARRIVAL, copy_arrival)                                                                    \
  X(ASYNC_STORE, async_store)                                                                      \
  X(TENSOR_COPY, tensor_copy)                                                                      \
  X(EDIT_MAP, edit_map)                                                                            \
  X(PUBLISH_MAP, publish_map)                                                                      \
  X(COMMIT, commit)                                                                                \
  X(WAIT, wait)                                                                                    \
  X(ACCUMULATOR, accumulator)                                                                      \
  X(PRODUCT, product)                                                                              \
  X(BULK_COPY, bulk_copy)                                                                          \
  X(MULTIMEM_LOAD, multimem_load)                                                                  \
  X(FENCE, fence)                                                                                  \
  X(MBARRIER, mbarrier)                                                                            \
  X(ALLOCA, alloca)                                                                                \
  X(PRINTF, printf)                                                                                \
  X(MALLOC, malloc)                                                                                \
  X(FREE, free)                                                                                    \
  X(TEXTURE, texture)                                                                              \
  X(SURFACE, surface)                                                                              \
  X(RUNTIME, runtime)                                                                              \
  X(JUMP, jump)                                                                                    \
  X(BRANCH, branch)                                                                                \
  X(LOOP, loop)                                                                                    \
  X(SWITCH, switch_on)                                                                             \
  X(CALL, call)                                                                                    \
  X(RETURN, return_to_caller)                                                                      \
  X(EXIT, exit)                                                                                    \
  X(BARRIER, barrier)                                                                              \
  X(WARP, warp)                                                                                    \
  X(CLUSTER_ARRIVE, cluster_arrive)                                                                \
  X(CLUSTER_WAIT, cluster_wait)                                                                    \
  X(SLEEP, sleep)                                                                                  \
  X(ASSERT, assert)                                                                                \
  X(TRAP, trap)                                                                                    \
  X(UNSUPPORTED, unsupported)

#define VM_DECLARE_STEP(kind, step) vm_step vm_step_##step;
VM_STEPS(VM_DECLARE_STEP)

// Runs the next op for the lanes in which s0 != detail.
vm_step vm_step_guard;

// These choose among quicker steps: for any op with a lane handler, and for a LOAD or STORE.
vm_step *vm_lanes_step_for(const vm_op *op);
vm_step *vm_access_step_for(const vm_op *op);

// vm_step_lanes for so many sources.
vm_step vm_step_unary, vm_step_binary, vm_step_ternary;

#endif
