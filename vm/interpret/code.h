// The lowered form of a kernel: typed operations on numbered rows, with no names or modifiers left.
// It never changes once made, and any number of launches may share it.
#ifndef VM_INTERPRET_CODE_H
#define VM_INTERPRET_CODE_H

#include "base/arena.h"
#include "base/macros.h"
#include "vm/observe/observer.h"
#include "vm/ops/handler.h"

// A bundle is the warps that one dispatch serves. With eight, a typical kernel's rows fit in L1.
enum {
  VM_BUNDLE_WARPS = VM_EVENT_WARPS,
  VM_BUNDLE_LANES = VM_BUNDLE_WARPS * VM_WARP_LANES,
  VM_MAX_LIVE_REGISTERS = 16384,
  VM_MAX_CALL_DEPTH = 16384,
};

// ---- Registers ----

// base + slopes[0] * tid.x + slopes[1] * tid.y + slopes[2] * tid.z, wrapping at the lanes' width.
typedef struct vm_form {
  uint64_t base;
  uint64_t slopes[3];
} vm_form;

typedef enum vm_shape {
  VM_VARYING, // The row holds the values.
  VM_LINEAR,  // The form gives them, and the row is filled from it on demand.
  VM_UNIFORM, // The form has no slopes, and the splat is filled from it on demand.
} vm_shape;

// A register is this header, then its splat (one warp's lanes), then its row (a bundle's lanes). A
// constant has no row. Zeros are a valid register.
typedef struct vm_register {
  _Alignas(64) vm_form form;
  vm_shape shape;
  uint32_t unfilled; // A bit for each warp whose lanes have yet to be filled from the form.
} vm_register;

// Names a register: its byte offset in the frame or among the constants, plus these flags. While a
// function is being lowered, a number times VM_REF_UNIT stands for the offset in the frame.
typedef uint32_t vm_ref;
enum { VM_REF_CONSTANT = 1, VM_REF_WIDE = 2, VM_REF_UNIT = sizeof(vm_register) };

static inline bool vm_is_wide(vm_ref ref) { return (ref & VM_REF_WIDE) != 0; }
static inline size_t vm_lane_bytes(vm_ref ref) { return vm_is_wide(ref) ? 8 : 4; }

static inline size_t vm_register_bytes(vm_ref ref) {
  size_t lanes = VM_WARP_LANES + ((ref & VM_REF_CONSTANT) != 0 ? 0 : VM_BUNDLE_LANES);
  return sizeof(vm_register) + lanes * vm_lane_bytes(ref);
}

// ---- Operations ----

// X(kind, step). r0.. are results and s0.. sources. The kinds from MOVE to COMPARE work on forms
// where they can, and otherwise act as LANES. Addresses are generic, except in LOAD and STORE.
#define VM_OP_KINDS(X)                                                                             \
  X(NOTHING, nothing)               /* Also the first op, whose results are the parameters. */     \
  X(GUARD, guard)                   /* Runs the next op for the lanes in which s0 != detail. */    \
  X(OBSERVE, observe)               /* Reports `detail` instructions. `variant` negates s0. */     \
  X(LANES, lanes)                   /* r.. = lanes(s..) */                                         \
  X(MOVE, move)                     /* r0 = s0 */                                                  \
  X(ADD, add)                       /* r0 = s0 + s1 */                                             \
  X(SUBTRACT, subtract)             /* r0 = s0 - s1 */                                             \
  X(MULTIPLY, multiply)             /* r0 = s0 * s1, plus s2 if there is one */                    \
  X(MULTIPLY_WIDE, multiply_wide)   /* The same from 32 bits to 64. */                             \
  X(SHIFT_LEFT, shift_left)         /* r0 = s0 << s1 */                                            \
  X(RESIZE, resize)                 /* r0 = s0, from 32 bits to 64 or back */                      \
  X(COMPARE, compare)               /* r0 = s0 compared with s1, by `variant` */                   \
  X(SPECIAL, special)               /* r0 = component `detail` of special register `variant` */    \
  X(PARAMETER, parameter)           /* r0 = the kernel's parameter at offset `detail` */           \
  X(LOCAL_ADDRESS, local_address)   /* r0 = the frame's start + detail */                          \
  X(SHARED_ADDRESS, shared_address) /* r0 = the block's start + detail */                          \
  X(ACTIVE_MASK, active_mask)       /* r0 = the warp's running lanes */                            \
  X(LOAD, load)                     /* r.. = [s0 + detail] in `space` */                           \
  X(STORE, store)                   /* [s0 + detail] in `space` = s1.. */                          \
  X(ATOMIC, atomic)                 /* r.. = [s0]; [s0] = atomic([s0], s1.., c) */                 \
  X(COPY, copy)                     /* [s0] = s2 bytes of [s1], then zeros up to `detail` */       \
  X(BULK_COPY, bulk_copy)           /* s2 bytes of [s0] = [s1], or atomic([s0], [s1]) */           \
  X(FENCE, fence)                   /* Orders memory accesses at scope `variant`. */               \
  X(MBARRIER, mbarrier)             /* r0 = action `variant` on the mbarrier [s0], with s1 */      \
  X(JUMP, jump)                     /* Goes to targets[0]. */                                      \
  X(BRANCH, branch)                 /* Goes to targets[s0 != 0]. */                                \
  X(LOOP, loop)                     /* Goes back to targets[0]; every cycle passes one. */         \
  X(SWITCH, switch_on)              /* Goes to targets[s0]. */                                     \
  X(CALL, call)                     /* r.. = s0(s1..) */                                           \
  X(RETURN, return_to_caller)       /* Returns s.. */                                              \
  X(EXIT, exit)                     /* Ends the threads. */                                        \
  X(ALLOCA, alloca)                 /* r0 = s1 aligned to `detail`; r1 = r0 + s0 */                \
  X(BARRIER, barrier)               /* Barrier s0 of s1 threads, by `variant`; r0 reduces s2. */   \
  X(WARP, warp)                     /* r.. = warp(s1..) among the lanes of mask s0 */              \
  X(CLUSTER_ARRIVE, cluster_arrive) /* Arrives at the cluster's barrier. */                        \
  X(CLUSTER_WAIT, cluster_wait)     /* Waits until the whole cluster has. */                       \
  X(SLEEP, sleep)                   /* Lets others run for s0 nanoseconds. */                      \
  X(TRAP, trap)                     /* Faults with kind `variant`. */                              \
  X(PRINTF, printf)                 /* r0 = vprintf(s0, s1) */                                     \
  X(ASSERT, assert)                 /* __assertfail(s0, s1, s2, s3) */                             \
  X(MALLOC, malloc)                 /* r0 = s0 bytes of the heap, aligned to s1 */                 \
  X(FREE, free)                     /* free(s0) */

#define VM_OP_ENUMERATOR(kind, step) VM_OP_##kind,
typedef enum __attribute__((packed)) { VM_OP_KINDS(VM_OP_ENUMERATOR) } vm_op_kind;

// What a load or store moves for each element.
typedef enum __attribute__((packed)) {
  VM_ELEMENT_U8,
  VM_ELEMENT_S8,
  VM_ELEMENT_U16,
  VM_ELEMENT_S16,
  VM_ELEMENT_32,
  VM_ELEMENT_64,
  VM_ELEMENT_COUNT,
} vm_element;

static inline uint32_t vm_element_bytes(vm_element element) {
  static const uint8_t bytes[VM_ELEMENT_COUNT] = {1, 1, 2, 2, 4, 8};
  return bytes[element];
}

// The variant of a LOAD or STORE. An ATOMIC is STRONG if its result is read, and else WEAK.
typedef enum vm_strength {
  VM_WEAK,
  VM_WHOLE,  // Each lane's vector moves in one piece.
  VM_STRONG, // Also, a loop may be waiting on it for another thread.
} vm_strength;

typedef enum vm_barrier_action {
  VM_BARRIER_SYNC,
  VM_BARRIER_ARRIVE,
  VM_BARRIER_COUNT_TRUE,
  VM_BARRIER_ALL,
  VM_BARRIER_ANY,
} vm_barrier_action;

typedef enum vm_mbarrier_action {
  VM_MBARRIER_INIT,
  VM_MBARRIER_INVALIDATE,
  VM_MBARRIER_EXPECT_BYTES,
  VM_MBARRIER_COMPLETE_BYTES,
  VM_MBARRIER_ARRIVE,
  VM_MBARRIER_ARRIVE_AND_DROP,
  VM_MBARRIER_TEST_TOKEN,
  VM_MBARRIER_TEST_PARITY,
} vm_mbarrier_action;

// Where an mbarrier, or the token from arriving at one, keeps the arrivals still to come.
enum { VM_MBARRIER_COUNT_BITS = 20 };

typedef struct vm_op vm_op;
struct vm_bundle;

// Executes an operation. Returns the next, or NULL to let the scheduler choose.
typedef const vm_op *vm_step(struct vm_bundle *bundle, const vm_op *op);

struct vm_op {
  vm_step *step; // The interpreter's routine for `kind`.
  vm_ref *results;
  vm_ref *sources;
  uint64_t detail;
  union {
    vm_lane_function *lanes;
    vm_warp_function *warp;             // NULL for bar.warp.sync.
    vm_atomic_function *const *atomics; // For global memory, then shared; NULL for 128 bits.
    const vm_op **targets;
    uint32_t *labels; // The targets, until the function is finished.
  };
  // Sets of registers, each folded onto 64 bits. A write may spoil the lanes that are not running,
  // which is faster, unless it meets what is live where one of them stands.
  uint64_t writes;
  uint64_t live;
  vm_op_kind kind;
  uint8_t variant;
  uint8_t space; // A ptx_space.
  vm_element element;
  bool is_signed;
  bool feeds_branch; // Its only result is read by the next op alone, which is a BRANCH.
  uint32_t result_count;
  uint32_t source_count;
  uint32_t target_count;
  const ptx_instruction *instruction; // What it was lowered from; NULL at a function's edges.
};

// A function. Its operations are laid out so that paths meet soonest if the earliest runs first.
typedef struct vm_code {
  const ptx_module *module;
  const ptx_function *function;
  vm_op *ops;
  uint32_t op_count;
  uint32_t number;       // Among the image's functions.
  uint32_t first_serial; // Of its instructions, for the observer.
  uint32_t frame_bytes;  // Of its registers.
  uint32_t registers;    // In 32-bit words.
  uint32_t local_bytes;
  uint32_t local_alignment;
  vm_placed_variable *locals;
  uint32_t local_count;
} vm_code;

// A kernel and all that it may call.
typedef struct vm_image {
  arena pool;
  vm_code *entry;
  vm_code **codes; // By index among the program's functions; NULL for those out of reach.
  uint32_t function_count;
  uint32_t code_count;
  char *constants;
  vm_placed_variable *shared;
  uint32_t shared_count;
  uint32_t dynamic_shared_offset;
  uint64_t stack_bytes; // What one frame of every function takes.
  bool uses_reserved_shared;
  bool may_wait; // It has an access through which one block could wait for another.
  vm_kernel_needs needs;
  const char *refusal; // Why it cannot run, or NULL.
} vm_image;

// What a call takes from the stack beside its variables, as a return address does on the GPU.
enum { VM_CALL_BYTES = 8 };

ptxvm_status vm_lower_kernel(const vm_kernel *kernel, bool observed, vm_image **image);
void vm_image_free(vm_image *image); // NULL is allowed.

// Provided by the interpreter.
vm_step *vm_step_for(const vm_op *op);

#endif
