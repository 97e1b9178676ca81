// Correctly rounded f32 and f64 arithmetic. The host's is IEEE 754 too, so it does the rounding.
#include "vm/ops/float.h"

#include <fenv.h>
#include <math.h>

void set_host_rounding(ptx_rounding rounding) {
  switch (rounding) {
  case PTX_ROUND_RZ: fesetround(FE_TOWARDZERO); break;
  case PTX_ROUND_RM: fesetround(FE_DOWNWARD); break;
  case PTX_ROUND_RP: fesetround(FE_UPWARD); break;
  default: fesetround(FE_TONEAREST); break;
  }
}

VM_INLINE void modified_product(vm_lane at, float a, float b) {
  set_rounded_f32(at, a * b, 2 * a * b);
}

VM_INLINE void modified_quotient(vm_lane at, float a, float b) {
  set_rounded_f32(at, a / b, 2 * a / b);
}

VM_INLINE void modified_fused(vm_lane at, float a, float b, float c) {
  // A huge operand cannot be doubled, and it never gives a tiny result that needs rounding.
  bool scalable = (fabsf(a) < 0x1p126F) & (fabsf(c) < 0x1p126F);
  set_rounded_f32(at, fmaf(a, b, c), scalable ? fmaf(2 * a, b, 2 * c) : 1);
}

VM_INLINE double first_f64(vm_lane at) { return yielding_to(vm_f64(at, 1), vm_f64(at, 0)); }

VM_INLINE void set_binary_f64(vm_lane at, double result) {
  vm_set_f64(at, 0, f64_result(result, vm_f64(at, 0), vm_f64(at, 1)));
}

VM_VECTOR_HANDLER(add_f32, set_f32(at, vm_f32(at, 0) + vm_f32(at, 1)));
VM_VECTOR_HANDLER(sub_f32, set_f32(at, vm_f32(at, 0) - vm_f32(at, 1)));
VM_VECTOR_HANDLER(mul_f32, set_f32(at, vm_f32(at, 0) * vm_f32(at, 1)));
VM_VECTOR_HANDLER(fma_f32, set_f32(at, fmaf(vm_f32(at, 0), vm_f32(at, 1), vm_f32(at, 2))));
VM_VECTOR_HANDLER(div_f32, set_f32(at, vm_f32(at, 0) / vm_f32(at, 1)));
VM_VECTOR_HANDLER(rcp_f32, set_f32(at, 1 / vm_f32(at, 0)));

VM_VECTOR_HANDLER(add_modified,
                  set_modified_f32(at, flushed_source(at, 0) + flushed_source(at, 1)));
VM_VECTOR_HANDLER(sub_modified,
                  set_modified_f32(at, flushed_source(at, 0) - flushed_source(at, 1)));
VM_VECTOR_HANDLER(mul_modified, modified_product(at, flushed_source(at, 0), flushed_source(at, 1)));
VM_VECTOR_HANDLER(fma_modified, modified_fused(at, flushed_source(at, 0), flushed_source(at, 1),
                                               flushed_source(at, 2)));
VM_VECTOR_HANDLER(div_modified,
                  modified_quotient(at, flushed_source(at, 0), flushed_source(at, 1)));
VM_VECTOR_HANDLER(rcp_modified, modified_quotient(at, 1, flushed_source(at, 0)));
VM_VECTOR_HANDLER(sqrt_modified, set_modified_f32(at, sqrtf(flushed_source(at, 0))));

VM_VECTOR_HANDLER(add_f64, vm_set_f64(at, 0, sum_f64(vm_f64(at, 0), vm_f64(at, 1))));
VM_VECTOR_HANDLER(sub_f64, set_binary_f64(at, first_f64(at) - vm_f64(at, 1)));
VM_VECTOR_HANDLER(mul_f64, set_binary_f64(at, first_f64(at) * vm_f64(at, 1)));
VM_VECTOR_HANDLER(fma_f64,
                  vm_set_f64(at, 0, fused_f64(vm_f64(at, 0), vm_f64(at, 1), vm_f64(at, 2))));
VM_VECTOR_HANDLER(div_f64,
                  set_binary_f64(at, vm_f64(at, 0) / yielding_to(vm_f64(at, 0), vm_f64(at, 1))));
VM_VECTOR_HANDLER(rcp_f64, vm_set_f64(at, 0, 1 / vm_f64(at, 0)));
VM_VECTOR_HANDLER(sqrt_f64, vm_set_f64(at, 0, root_f64(vm_f64(at, 0))));

typedef struct {
  const vm_lane_handler *f32;
  const vm_lane_handler *modified_f32; // With .ftz or .sat.
  const vm_lane_handler *f64;
} operation;

static const operation OPERATIONS[PTX_OP_COUNT] = {
    [PTX_OP_ADD] = {&add_f32, &add_modified, &add_f64},          // a + b
    [PTX_OP_SUB] = {&sub_f32, &sub_modified, &sub_f64},          // a - b
    [PTX_OP_MUL] = {&mul_f32, &mul_modified, &mul_f64},          // a * b
    [PTX_OP_FMA] = {&fma_f32, &fma_modified, &fma_f64},          // a * b + c, rounded once
    [PTX_OP_MAD] = {&fma_f32, &fma_modified, &fma_f64},          // The same
    [PTX_OP_DIV] = {&div_f32, &div_modified, &div_f64},          // a / b
    [PTX_OP_RCP] = {&rcp_f32, &rcp_modified, &rcp_f64},          // 1 / a
    [PTX_OP_SQRT] = {&sqrt_modified, &sqrt_modified, &sqrt_f64}, // The square root of a
};

static const vm_lane_handler *handler_for(ops_form form) {
  const operation *handlers = &OPERATIONS[form.opcode];
  if (form.type == PTX_TYPE_F64) return handlers->f64;
  if (form.type != PTX_TYPE_F32) return NULL;
  return form.flags & (PTX_FLAG_FTZ | PTX_FLAG_SAT) ? handlers->modified_f32 : handlers->f32;
}

// .rz, .rm and .rp run the same loops with the host's rounding changed.
static void run_directed(const vm_rows *rows, bool fast) {
  ops_form form = {.detail = rows->detail};
  set_host_rounding(form.rounding);
  run_handler(handler_for(form), rows, fast);
  set_host_rounding(PTX_ROUND_RN);
}

COMPOUND_HANDLER(directed, run_directed);

bool ops_bind_float(const ptx_instruction *instruction, vm_binding *binding) {
  ops_form form = ops_form_of(instruction);
  const vm_lane_handler *handler = handler_for(form);
  bool to_nearest = form.rounding == PTX_ROUND_NONE || form.rounding == PTX_ROUND_RN;
  return bind_lanes(binding, to_nearest || handler == NULL ? handler : &directed);
}
