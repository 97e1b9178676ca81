// A kernel as the interpreter runs it: the IR's operations, each bound to a step, on numbered rows.
// It never changes once made, and any number of launches may share it.
#ifndef VM_INTERPRET_CODE_H
#define VM_INTERPRET_CODE_H

#include "base/arena.h"
#include "base/macros.h"
#include "vm/ir/ir.h"
#include "vm/observe/observer.h"
#include "vm/ops/handler.h"

// A bundle is the warps that one dispatch serves. With eight, a typical kernel's rows fit in L1.
enum {
  VM_BUNDLE_WARPS = VM_EVENT_WARPS,
  VM_BUNDLE_LANES = VM_BUNDLE_WARPS * VM_WARP_LANES,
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

// Names a register: its byte offset in the frame or among the constants, plus a vm_value's flags.
typedef uint32_t vm_ref;
enum { VM_REF_CONSTANT = VM_VALUE_CONSTANT, VM_REF_UNIT = sizeof(vm_register) };

static inline size_t vm_register_bytes(vm_ref ref) {
  size_t lanes = VM_WARP_LANES + ((ref & VM_REF_CONSTANT) != 0 ? 0 : VM_BUNDLE_LANES);
  return sizeof(vm_register) + lanes * vm_lane_bytes(ref);
}

// ---- Operations ----

typedef struct vm_op vm_op;
struct vm_bundle;

// Executes an operation. Returns the next, or NULL to let the scheduler choose.
typedef const vm_op *vm_step(struct vm_bundle *bundle, const vm_op *op);

// The fields that a vm_ir_op has too are copies. A guarded op follows one that tests its guard.
struct vm_op {
  vm_step *step;
  vm_ref *results;
  vm_ref *sources;
  uint64_t detail; // Where there is a handler, its own.
  union {
    vm_lane_function *lanes;
    vm_warp_function *warp;             // NULL for bar.warp.sync.
    vm_atomic_function *const *atomics; // For global memory, then shared; NULL for 128 bits.
    const vm_op **targets;
  };
  vm_lane_function *warps; // Of a WARP, or NULL: `warp` for several warps at once.
  // Sets of registers, each folded onto 64 bits. A write may spoil the lanes that are not running,
  // which is faster, unless it meets what is live where one of them stands.
  uint64_t writes;
  uint64_t live;
  vm_op_kind kind;
  uint8_t variant;
  uint8_t space;
  vm_element element;
  bool is_signed;
  bool feeds_branch; // Its only result is read by the next op alone, which is a BRANCH.
  uint8_t rereads;   // Of a WARP: a bit for each result whose row is also a source's.
  uint32_t result_count;
  uint32_t source_count;
  uint32_t target_count;
  uint32_t inlined_local_bytes;
  const ptx_instruction *instruction;
};

typedef struct vm_code {
  const vm_ir_function *ir;
  vm_op *ops;
  uint32_t op_count;
  uint32_t frame_bytes; // Of its registers.
  vm_ref *rows;         // By register of the IR.
  uint32_t *starts;     // By op of the IR: where it starts among `ops`, at its guard if it has one.
} vm_code;

// What a tier keeps of a kernel, which is released with the image.
typedef struct vm_attachment {
  void *state;
  void (*release)(void *state);
} vm_attachment;

typedef struct vm_image {
  arena pool;
  const vm_ir *ir;
  vm_code *entry;
  vm_code **codes; // As the IR's `functions`.
  vm_attachment *attachment;
  char *constants;
  vm_ref *constant_refs; // By constant of the IR.
} vm_image;

static inline vm_ref vm_ref_of(const vm_image *image, const vm_code *code, vm_value value) {
  return (vm_is_constant(value) ? image->constant_refs : code->rows)[vm_number_of(value)];
}

// The kernel's image, made the first time.
ptxvm_status vm_kernel_image(vm_kernel *kernel, vm_lowering lowering, const vm_image **image);

#endif
