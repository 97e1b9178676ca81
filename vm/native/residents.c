// The registers of matrices are far more than the processor has, and only C computes with them. So
// they stay in the interpreter's rows, where it finds them, and LLVM need not follow them.
//
// Registers share rows. While a bundle is native, a row that has such a register is never a form,
// and whatever writes to any row keeps the lanes that are not running.
#include "vm/native/state.h"

static bool has_matrices(const vm_ir_op *op) {
  if (op->kind == VM_OP_PRODUCT || op->kind == VM_OP_WAIT || op->kind == VM_OP_ACCUMULATOR)
    return true;
  if (op->kind != VM_OP_WARP) return false;
  switch (op->instruction->opcode) {
  case PTX_OP_MMA:
  case PTX_OP_MMA_SP:
  case PTX_OP_WMMA_MMA:
  case PTX_OP_WMMA_LOAD_A:
  case PTX_OP_WMMA_LOAD_B:
  case PTX_OP_WMMA_LOAD_C:
  case PTX_OP_WMMA_STORE_D:
  case PTX_OP_LDMATRIX:
  case PTX_OP_STMATRIX:
  case PTX_OP_MOVMATRIX: return true;
  default: return false;
  }
}

static vm_value operand_of(const vm_ir_op *op, uint32_t i) {
  return i < op->result_count ? op->results[i] : op->sources[i - op->result_count];
}

static ptxvm_status list_rows(vm_native_plan *plan) {
  const vm_code *code = plan->image->entry;
  const size_t most = code->frame_bytes / vm_register_bytes(0) + 1;
  bool *is_listed = arena_array(&plan->pool, most, sizeof *is_listed);
  plan->resident_rows = arena_array(&plan->pool, most, sizeof *plan->resident_rows);
  if (is_listed == NULL || plan->resident_rows == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  VM_FOR_EACH_MEMBER(number, &plan->facts, plan->resident) {
    bool *is = &is_listed[code->rows[number] / vm_register_bytes(0)];
    if (!*is) plan->resident_rows[plan->resident_row_count++] = code->rows[number];
    *is = true;
  }
  return PTXVM_OK;
}

ptxvm_status vm_find_residents(vm_native_plan *plan) {
  const vm_analysis *a = &plan->facts;
  plan->resident = arena_array(&plan->pool, a->words, sizeof *plan->resident);
  if (plan->resident == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (const vm_ir_op *op = a->function->ops; op < a->function->ops + a->function->op_count; op++) {
    for (uint32_t i = 0; has_matrices(op) && i < op->result_count + op->source_count; i++) {
      const vm_value value = operand_of(op, i);
      if (vm_pattern_of(a, value).kind == VM_PATTERN_VARYING &&
          !vm_is_predicate(a->function, value))
        vm_set_add(plan->resident, vm_number_of(value));
    }
  }
  return list_rows(plan);
}

static void place(const vm_native_plan *plan, const vm_ir_op *op, uint32_t operand, uint32_t at,
                  vm_operand_places *places) {
  const vm_value value = operand_of(op, operand);
  if (vm_is_constant(value)) {
    const vm_ref ref = plan->image->constant_refs[vm_number_of(value)];
    places->origins[at] = VM_IN_CONSTANTS;
    places->offsets[at] = (ref & -(vm_ref)VM_REF_UNIT) + VM_REF_UNIT;
  } else if (vm_is_resident(plan, value)) {
    places->origins[at] = vm_is_wide(value) ? VM_IN_WIDE_ROWS : VM_IN_NARROW_ROWS;
    places->offsets[at] = vm_row_offset(plan, vm_number_of(value));
  } else {
    places->origins[at] = VM_IN_OPERANDS;
    places->offsets[at] = operand * VM_OPERAND_BYTES;
  }
  if (at >= VM_WARP_RESULTS && at < VM_MASK_OPERAND &&
      vm_pattern_of(&plan->facts, value).kind <= VM_PATTERN_UNIFORM)
    places->alike |= 1U << (at - VM_WARP_RESULTS);
  const bool is_usual = op->kind == VM_OP_WARP && places->origins[at] == VM_IN_NARROW_ROWS;
  if (at != VM_MASK_OPERAND && !is_usual) places->elsewhere |= UINT64_C(1) << at;
}

ptxvm_status vm_place_operands(vm_native_plan *plan) {
  const vm_ir_function *function = plan->facts.function;
  for (uint32_t index = 0; index < function->op_count; index++) {
    const vm_ir_op *op = &function->ops[index];
    vm_planned_op *planned = &plan->ops[index];
    vm_stop *stop = &plan->stops[planned->stop];
    while (planned->stop != 0 && stop->resident_sources < op->source_count &&
           vm_is_resident(plan, op->sources[stop->resident_sources]))
      stop->resident_sources++;
    const bool has_mask = op->kind == VM_OP_WARP && planned->way == VM_WAY_HANDLER;
    if (planned->warp_step == NULL && !has_mask) continue;
    vm_operand_places *places = planned->places = arena_alloc(&plan->pool, sizeof *places);
    if (places == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
    places->end = VM_WARP_RESULTS;
    for (uint32_t s = 0; s < op->source_count; s++) {
      place(plan, op, op->result_count + s, has_mask && s == 0 ? VM_MASK_OPERAND : places->end++,
            places);
    }
    for (uint32_t r = 0; r < op->result_count; r++) {
      place(plan, op, r, r, places);
      places->residents |= (uint32_t)vm_is_resident(plan, op->results[r]) << r;
    }
    places->late = places->residents & (has_mask ? planned->bound->rereads : UINT32_MAX);
  }
  return PTXVM_OK;
}
