// Lowers moves, address conversions, and the instructions whose meaning is in vm/ops.
#include "vm/device/windows.h"
#include "vm/ir/lower/builder.h"
#include "vm/ops/handler.h"

static bool is_plain_integer(ptx_type type) {
  return type == PTX_TYPE_U32 || type == PTX_TYPE_S32 || type == PTX_TYPE_B32 ||
         type == PTX_TYPE_U64 || type == PTX_TYPE_S64 || type == PTX_TYPE_B64;
}

// The kind that can follow the instruction on linear forms, or else LANES.
static vm_op_kind kind_of(const ptx_instruction *instruction) {
  const ptx_modifiers *modifiers = instruction->modifiers;
  if (!is_plain_integer(instruction->type) || modifiers->flags != 0) return VM_OP_LANES;
  switch (instruction->opcode) {
  case PTX_OP_ADD: return VM_OP_ADD;
  case PTX_OP_SUB: return VM_OP_SUBTRACT;
  case PTX_OP_SHL: return VM_OP_SHIFT_LEFT;
  case PTX_OP_MUL:
  case PTX_OP_MAD:
    if (modifiers->mode == PTX_MODE_WIDE) return VM_OP_MULTIPLY_WIDE;
    return modifiers->mode == PTX_MODE_LO ? VM_OP_MULTIPLY : VM_OP_LANES;
  case PTX_OP_SETP:
    return modifiers->combine == PTX_COMBINE_NONE && instruction->pair == NULL ? VM_OP_COMPARE
                                                                               : VM_OP_LANES;
  default: return VM_OP_LANES;
  }
}

// Whether a warp instruction's last operand is a member mask.
static bool has_member_mask(const ptx_instruction *instruction) {
  return ptx_instruction_class(instruction) == PTX_CLASS_WARP &&
         (instruction->modifiers->flags & PTX_FLAG_SYNC) != 0;
}

static vm_value member_mask(vm_builder *b) {
  const ptx_instruction *instruction = b->instruction;
  if (has_member_mask(instruction)) {
    return vm_source(b, &instruction->operands[instruction->operand_count - 1]);
  }
  if (ptx_instruction_class(instruction) != PTX_CLASS_WARP) {
    return vm_constant(b, UINT32_MAX, false);
  }
  vm_value active = vm_new_register(b, false);
  vm_emit_op(b, VM_OP_ACTIVE_MASK, &active, 1, NULL, 0);
  return active;
}

static void collect_operands(vm_builder *b, vm_results *results, vm_values *sources) {
  const ptx_instruction *instruction = b->instruction;
  unsigned count = instruction->operand_count - (has_member_mask(instruction) ? 1U : 0U);
  for (unsigned i = 0; i < count; i++) {
    const ptx_operand *operand = &instruction->operands[i];
    if (operand->written) {
      vm_add_results(b, operand, results);
    } else {
      vm_add_sources(b, operand, sources);
    }
  }
  if (instruction->pair != NULL) vm_add_results(b, instruction->pair, results);

  ptx_opcode opcode = instruction->opcode;
  if (opcode == PTX_OP_ADDC || opcode == PTX_OP_SUBC || opcode == PTX_OP_MADC) {
    vm_values_add(b, sources, b->carry);
  }
  if ((instruction->modifiers->flags & PTX_FLAG_CC) != 0) {
    vm_values_add(b, &results->homes, b->carry);
    vm_values_add(b, &results->values, b->carry);
  }
}

static bool lower_bound(vm_builder *b) {
  const ptx_instruction *instruction = b->instruction;
  vm_binding binding = {0};
  if (!vm_ops_bind(instruction, &binding)) return false;
  bool is_warp = binding.warp != NULL;
  vm_results results = {0};
  vm_values sources = {0};
  if (is_warp) vm_values_add(b, &sources, member_mask(b));
  collect_operands(b, &results, &sources);
  if (results.values.count > (is_warp ? VM_WARP_RESULTS : VM_LANE_RESULTS)) return false;
  if (sources.count > (is_warp ? VM_WARP_SOURCES + 1 : VM_LANE_SOURCES)) return false;

  vm_ir_op *op = vm_emit(b, is_warp ? VM_OP_WARP : kind_of(instruction), &results.values, &sources);
  op->is_signed = ptx_type_kind_of(instruction->type) == PTX_KIND_SIGNED;
  op->variant = (uint8_t)instruction->modifiers->compare;
  vm_finish_results(b, &results);
  return true;
}

static bool lower_move(vm_builder *b) {
  const ptx_operand *to = &b->instruction->operands[0];
  const ptx_operand *from = &b->instruction->operands[1];
  bool packs = (to->kind == PTX_OPERAND_VECTOR) != (from->kind == PTX_OPERAND_VECTOR);
  if (packs && b->instruction->type != PTX_TYPE_B128) return lower_bound(b);

  vm_values values = {0};
  vm_results results = {0};
  vm_add_sources(b, from, &values);
  vm_add_results(b, to, &results);
  // Copy first, since a vector may be permuted in place.
  for (uint32_t i = 0; values.count > 1 && i < values.count; i++) {
    vm_value copy = vm_new_register(b, vm_is_wide(values.items[i]));
    vm_emit_assign(b, copy, values.items[i], false);
    values.items[i] = copy;
  }
  for (uint32_t i = 0; i < results.values.count && !b->failed; i++) {
    vm_value value = values.items[i];
    if (values.count > results.values.count) { // Four words into 128 bits.
      vm_value low = vm_resized(b, values.items[2 * i], true, false);
      value = vm_inserted(b, low, values.items[2 * i + 1], 32, 32);
    } else if (values.count < results.values.count) {
      value = vm_extracted(b, values.items[i / 2], i % 2 * 32, 32, false);
    }
    vm_emit_assign(b, results.homes.items[i], value, false);
  }
  return true;
}

static bool lower_convert(vm_builder *b) {
  const ptx_modifiers *modifiers = b->instruction->modifiers;
  if (modifiers->flags != 0 || !is_plain_integer(modifiers->types[0]) ||
      !is_plain_integer(modifiers->types[1])) {
    return lower_bound(b);
  }
  vm_value value = vm_source(b, &b->instruction->operands[1]);
  bool is_signed = ptx_type_kind_of(modifiers->types[1]) == PTX_KIND_SIGNED;
  vm_assign(b, &b->instruction->operands[0],
            vm_resized(b, value, vm_type_is_wide(modifiers->types[0]), is_signed));
  return true;
}

static vm_value converted_address(vm_builder *b, vm_value address) {
  const ptx_modifiers *modifiers = b->instruction->modifiers;
  uint64_t window = vm_window_of(b, modifiers->space);
  return vm_plus(b, address, (modifiers->flags & PTX_FLAG_TO) != 0 ? -window : window);
}

static vm_value is_in_space(vm_builder *b, vm_value address) {
  switch (b->instruction->modifiers->space) {
  case PTX_SPACE_SHARED: {
    vm_value own = vm_new_register(b, true);
    vm_emit_op(b, VM_OP_SHARED_ADDRESS, &own, 1, NULL, 0)->detail = VM_SHARED_WINDOW;
    return vm_in_range_from(b, address, own, UINT64_C(1) << VM_RANK_SHIFT);
  }
  case PTX_SPACE_SHARED_CLUSTER: return vm_in_range(b, address, VM_SHARED_WINDOW, VM_WINDOW_BYTES);
  case PTX_SPACE_LOCAL: return vm_in_range(b, address, VM_LOCAL_WINDOW, VM_PARAMETER_ORIGIN);
  case PTX_SPACE_PARAM:
    return vm_in_range(b, address, VM_LOCAL_WINDOW + VM_PARAMETER_ORIGIN, VM_PARAMETER_ORIGIN);
  case PTX_SPACE_CONST:
    return vm_in_range(b, address, b->program->constants, b->program->constant_bytes);
  default: { // As on the GPU, all but shared, local and constant memory is global, even null.
    vm_value is_constant =
        vm_in_range(b, address, b->program->constants, b->program->constant_bytes);
    uint64_t windows = VM_WINDOW_BYTES + VM_PARAMETER_ORIGIN;
    return vm_neither(b, is_constant, vm_in_range(b, address, VM_SHARED_WINDOW, windows));
  }
  }
}

static vm_value address_result(vm_builder *b) {
  const ptx_operand *operands = b->instruction->operands;
  vm_value address = vm_source_as(b, &operands[1], true);
  switch (b->instruction->opcode) {
  case PTX_OP_CVTA: return converted_address(b, address);
  case PTX_OP_ISSPACEP: return is_in_space(b, address);
  case PTX_OP_MAPA: return vm_inserted(b, address, vm_source(b, &operands[2]), VM_RANK_SHIFT, 8);
  default: return vm_extracted(b, address, VM_RANK_SHIFT, 8, false);
  }
}

bool vm_lower_data(vm_builder *b) {
  switch (b->instruction->opcode) {
  case PTX_OP_MOV: return lower_move(b);
  case PTX_OP_CVT: return lower_convert(b);
  case PTX_OP_CVTA:
  case PTX_OP_ISSPACEP:
  case PTX_OP_MAPA:
  case PTX_OP_GETCTARANK:
    vm_assign(b, &b->instruction->operands[0], address_result(b));
    return true;
  case PTX_OP_ACTIVEMASK: {
    vm_results results = {0};
    vm_add_results(b, &b->instruction->operands[0], &results);
    vm_emit(b, VM_OP_ACTIVE_MASK, &results.values, NULL);
    return true;
  }
  default: return lower_bound(b);
  }
}
