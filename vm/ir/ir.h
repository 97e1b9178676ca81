// The machine's IR: a kernel and all that it may call, as typed operations on virtual registers in
// a flow graph. It never changes once made. The interpreter and the native tier both start from it.
#ifndef VM_IR_IR_H
#define VM_IR_IR_H

#include <stdatomic.h>

#include "base/arena.h"
#include "vm/ir/program.h"

// ---- Values ----

// A register of the function or a constant of the kernel: its number, above these flags. A value
// has 64 bits if it is wide, and otherwise 32. vm/ops/handler.h says how smaller types are held.
typedef uint32_t vm_value;
enum { VM_VALUE_CONSTANT = 1, VM_VALUE_WIDE = 2, VM_VALUE_UNIT = 4 };

static inline uint32_t vm_number_of(vm_value value) { return value / VM_VALUE_UNIT; }
static inline bool vm_is_constant(vm_value value) { return (value & VM_VALUE_CONSTANT) != 0; }
static inline bool vm_is_wide(vm_value value) { return (value & VM_VALUE_WIDE) != 0; }
static inline size_t vm_lane_bytes(vm_value value) { return vm_is_wide(value) ? 8 : 4; }

// The value of a PTX register; `half` is 1 for the upper half of one with 128 bits.
static inline vm_value vm_value_of_register(const ptx_function *function, uint32_t index,
                                            unsigned half) {
  bool wide = ptx_type_bits(function->registers[index].type) > 32;
  return (2 * index + half) * VM_VALUE_UNIT | (wide ? VM_VALUE_WIDE : 0);
}

// ---- Operations ----

// r0.. are results and s0.. sources. Addresses are generic, except in LOAD and STORE.
typedef enum __attribute__((packed)) vm_op_kind {
  VM_OP_ENTRY,          // The first op. Its results are the function's parameters.
  VM_OP_OBSERVE,        // Reports `detail` instructions, guarded by s0. `variant` negates s0.
  VM_OP_STEP,           // Stands on side `variant` of instruction `detail`, whose guard is s0.
  VM_OP_FOLLOW,         // Reports one instruction, whose sources are s.., and then its guard.
  VM_OP_LANES,          // r.. = the instruction on s.., lane by lane, as vm/ops defines it
  VM_OP_MOVE,           // r0 = s0
  VM_OP_RESIZE,         // r0 = s0, from 32 bits to 64 or back
  VM_OP_ADD,            // r0 = s0 + s1
  VM_OP_SUBTRACT,       // r0 = s0 - s1
  VM_OP_MULTIPLY,       // r0 = s0 * s1, plus s2 if there is one
  VM_OP_MULTIPLY_WIDE,  // The same from 32 bits to 64.
  VM_OP_SHIFT_LEFT,     // r0 = s0 << s1
  VM_OP_COMPARE,        // r0 = s0 compared with s1, by the ptx_compare `variant`
  VM_OP_SELECT,         // r0 = s0 ? s1 : s2, all narrow
  VM_OP_NEITHER,        // r0 = !s0 && !s1
  VM_OP_IN_RANGE,       // r0 = s0 - s1 < s2, which are wide
  VM_OP_EXTRACT,        // r0 = the field `detail` of the wide s0
  VM_OP_INSERT,         // r0 = the wide s0, with the narrow s1 in its field `detail`
  VM_OP_SPECIAL,        // r0 = component `detail` of special register `variant`
  VM_OP_PARAMETER,      // r0 = the kernel's parameter at offset `detail`
  VM_OP_LOCAL_ADDRESS,  // r0 = the frame's start + detail
  VM_OP_FRAME,          // Enters or leaves the local memory of a function's copy.
  VM_OP_SHARED_ADDRESS, // r0 = the block's start + detail
  VM_OP_ACTIVE_MASK,    // r0 = the warp's running lanes
  VM_OP_LOAD,           // r.. = [s0 + detail] in `space`
  VM_OP_STORE,          // [s0 + detail] in `space` = s1..
  VM_OP_ATOMIC,         // r.. = [s0], which is combined with s1..; `detail` is 1 for cas
  VM_OP_COPY,           // Later, [s0] = s2 bytes of [s1], then zeros up to `detail`
  VM_OP_COPY_ARRIVAL,   // Arrives at the mbarrier [s0] once the thread's copies are done.
  VM_OP_ASYNC_STORE,    // Later, [s0] = s2.., or the two combined; counted on the mbarrier [s1]
  VM_OP_BULK_COPY,      // See vm_bulk_source; the number is the size.
  VM_OP_TENSOR_COPY,    // Likewise; `detail` coordinates, and then any offsets.
  VM_OP_EDIT_MAP,       // The instruction's field of the tensor map [s0], on axis `detail`, = s1
  VM_OP_PUBLISH_MAP,    // The tensor map [s0] = [s1]
  VM_OP_COMMIT,         // Closes a group of the vm_async_kind `variant`.
  VM_OP_WAIT,           // Leaves `detail` such groups. r.. and s.. are the accumulators it may set.
  VM_OP_ACCUMULATOR,    // Action `variant` on PTX register `detail`, which a PRODUCT may hold.
  VM_OP_MULTIMEM_LOAD,  // Faults on [s0], since no address is a multicast object's.
  VM_OP_FENCE,          // Orders memory accesses at scope `variant`.
  VM_OP_MBARRIER,       // r0 = action `variant` on the mbarrier [s0], with s1
  VM_OP_ALLOCA,         // r0 = s1 aligned to `detail`; r1 = r0 + s0
  VM_OP_PRINTF,         // r0 = vprintf(s0, s1)
  VM_OP_MALLOC,         // r0 = s0 bytes of the heap, aligned to s1
  VM_OP_FREE,           // free(s0)
  VM_OP_TEXTURE,     // r.. = texture s0 at the vm_texture_operands s1.. that `detail` has bits for
  VM_OP_SURFACE,     // The same for a surface, with the values to store or combine after them.
  VM_OP_RUNTIME,     // r0 = the vm_runtime_call `detail` with s..
  VM_OP_UNSUPPORTED, // Faults, since the machine lacks the instruction.

  // Threads that run any of the above go on to the next op together, unless they fault. From here
  // on they may wait, part or leave, so these are never guarded.
  VM_OP_JUMP,           // Goes to targets[0].
  VM_OP_BRANCH,         // Goes to targets[s0 != 0].
  VM_OP_LOOP,           // Goes back to targets[0]; every cycle passes one.
  VM_OP_SWITCH,         // Goes to targets[s0].
  VM_OP_CALL,           // r.. = s0(s1..)
  VM_OP_RETURN,         // Returns s..
  VM_OP_EXIT,           // Ends the threads.
  VM_OP_BARRIER,        // Barrier s0 of s1 threads, by `variant`; r0 reduces s2.
  VM_OP_WARP,           // r.. = the instruction on s1.., among the lanes of mask s0
  VM_OP_PRODUCT,        // Issues a wgmma on s..; a later WAIT or ACCUMULATOR writes its sums.
  VM_OP_CLUSTER_ARRIVE, // Arrives at the cluster's barrier.
  VM_OP_CLUSTER_WAIT,   // Waits until the whole cluster has.
  VM_OP_SLEEP,          // Lets others run for s0 nanoseconds.
  VM_OP_ASSERT,         // __assertfail(s0, s1, s2, s3)
  VM_OP_TRAP,           // Faults.
  VM_OP_KIND_COUNT,
} vm_op_kind;

// Whether each thread's results depend on its own sources alone.
static inline bool vm_is_lanewise(vm_op_kind kind) {
  return kind >= VM_OP_LANES && kind <= VM_OP_INSERT;
}

static inline bool vm_may_suspend(vm_op_kind kind) { return kind >= VM_OP_JUMP; }

// The `detail` of EXTRACT and INSERT.
typedef union vm_field {
  struct {
    uint8_t shift;
    uint8_t bits; // Up to 32.
    bool is_signed;
  };
  uint64_t detail;
} vm_field;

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

// The sources of a BULK_COPY or TENSOR_COPY. A tensor's end is the address of its map.
typedef enum vm_bulk_source {
  VM_BULK_TO,
  VM_BULK_FROM,
  VM_BULK_MBARRIER,
  VM_BULK_MASK, // Of blocks, or of bytes.
  VM_BULK_NUMBERS,
} vm_bulk_source;

// What the next instruction does to the register. MOVE and SETTLE have it as s0 and r0.
typedef enum vm_accumulator_action {
  VM_ACCUMULATOR_MOVE,   // Copies it to s1.
  VM_ACCUMULATOR_SETTLE, // Needs its final value.
  VM_ACCUMULATOR_OVERWRITE,
  VM_ACCUMULATOR_TOUCH, // Uses it too soon, if it is held.
} vm_accumulator_action;

// Where an mbarrier, or the token from arriving at one, keeps the arrivals still to come.
enum { VM_MBARRIER_COUNT_BITS = 20 };

// A call that has given way to a copy of its function. It lets a fault name the caller's line.
typedef struct vm_inlined {
  const ptx_function *callee;
  const ptx_instruction *call;
  const struct vm_inlined *outer; // NULL if the call was the kernel's own.
} vm_inlined;

typedef struct vm_ir_op {
  vm_op_kind kind;
  uint8_t variant;
  uint8_t space; // A ptx_space.
  vm_element element;
  bool is_signed;
  bool is_guarded; // It runs only where the predicate `guard` differs from `guard_negated`.
  bool guard_negated;
  vm_value guard;
  uint32_t result_count;
  uint32_t source_count;
  uint32_t target_count;
  uint32_t inlined_local_bytes; // What the copies that it is in add to the function's local memory.
  vm_value *results;
  vm_value *sources;
  uint32_t *targets; // Blocks.
  uint64_t detail;
  // What it was lowered from, with the decoded modifiers; NULL at a function's edges.
  const ptx_instruction *instruction;
  const vm_inlined *inlined; // NULL if that is its own function's.
} vm_ir_op;

// ---- Functions ----

// Only a block's last op has targets. One that has none, and does not leave, goes on to the next.
typedef struct vm_ir_block {
  uint32_t first; // Of its ops.
  uint32_t end;
  uint32_t predecessor_count;
  uint32_t *predecessors;
} vm_ir_block;

static inline bool vm_falls_through(const vm_ir_op *op) {
  return op->target_count == 0 && op->kind != VM_OP_RETURN && op->kind != VM_OP_EXIT;
}

// From when to when a register may hold something that is needed, along the order of the ops. Op i
// reads at time 2i and writes at time 2i + 1.
typedef struct vm_lifetime {
  uint32_t start;
  uint32_t end;
  bool is_used;
  bool is_wide;
} vm_lifetime;

typedef enum __attribute__((packed)) vm_register_role {
  VM_REGISTER_PLAIN,
  VM_REGISTER_PREDICATE,
  VM_REGISTER_TEMPORARY, // It does not outlast its instruction.
} vm_register_role;

// Its blocks are laid out so that paths meet soonest if the earliest runs first: each follows those
// that lead to it, and a loop is in one piece that ends in its LOOP.
typedef struct vm_ir_function {
  const ptx_module *module;
  const ptx_function *function;
  vm_ir_op *ops;
  vm_ir_block *blocks;
  vm_lifetime *lifetimes;  // By register.
  vm_register_role *roles; // Likewise.
  uint32_t op_count;
  uint32_t block_count;
  uint32_t register_count;
  uint32_t number;       // Among the kernel's functions.
  uint32_t first_serial; // Of its instructions, among all of the kernel's.
  uint32_t local_bytes;
  uint32_t inlined_local_bytes; // The most of any op's.
  uint32_t local_alignment;
  vm_placed_variable *locals;
  uint32_t local_count;
} vm_ir_function;

static inline vm_value vm_register_numbered(const vm_ir_function *function, uint32_t number) {
  return number * VM_VALUE_UNIT | (function->lifetimes[number].is_wide ? VM_VALUE_WIDE : 0);
}

static inline bool vm_is_predicate(const vm_ir_function *function, vm_value value) {
  return !vm_is_constant(value) && function->roles[vm_number_of(value)] == VM_REGISTER_PREDICATE;
}

// What a call takes from the stack beside its variables, as a return address does on the GPU.
enum { VM_CALL_BYTES = 8, VM_MAX_LIVE_REGISTERS = 16384 };

typedef struct vm_ir {
  arena pool;
  vm_ir_function *entry;
  vm_ir_function **functions; // By index among the program's; NULL for those out of reach.
  uint32_t function_count;
  uint32_t reached_count;
  uint64_t *constants;
  bool *constant_is_wide;
  uint32_t constant_count;
  vm_placed_variable *shared;
  uint32_t shared_count;
  uint32_t dynamic_shared_offset;
  uint64_t stack_bytes; // What one frame of every function takes.
  bool uses_reserved_shared;
  bool may_wait; // It has an access through which one block could wait for another.
  vm_lowering lowering;
  vm_kernel_needs needs;
  const char *refusal; // Why it cannot run, or NULL.

  // What runs it keeps its own form here, which is released with the IR.
  _Atomic(void *) executable;
  void (*release_executable)(void *executable);
} vm_ir;

// The kernel's IR, which is made the first time and which the kernel owns. It may hold a refusal.
ptxvm_status vm_kernel_ir(vm_kernel *kernel, vm_lowering lowering, vm_ir **ir);

#endif
