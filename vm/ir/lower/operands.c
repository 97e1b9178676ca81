// Turns the operands of PTX instructions into values.
#include "vm/device/windows.h"
#include "vm/ir/lower/builder.h"

vm_place *vm_place_of(const vm_builder *b, const ptx_variable *variable) {
  return &b->places[vm_variable_number(b->program, variable)];
}

static vm_ir_op *emit_temporary(vm_builder *b, vm_op_kind kind, bool wide, vm_value *result) {
  *result = vm_new_register(b, wide);
  return vm_emit_op(b, kind, result, 1, NULL, 0);
}

// The address of a variable within its own space.
static vm_value variable_address(vm_builder *b, const ptx_variable *variable, uint64_t offset,
                                 bool wide) {
  uint32_t number = vm_variable_number(b->program, variable);
  uint64_t address = b->program->variables[number].address + offset;
  if (variable->space == PTX_SPACE_GLOBAL) return vm_constant(b, address, wide);
  if (variable->space == PTX_SPACE_CONST) {
    return vm_constant(b, address - b->program->constants, wide);
  }
  if (variable->role == PTX_ROLE_PARAMETER && variable->owner->kind == PTX_FUNCTION_KERNEL) {
    return vm_constant(b, VM_PARAMETER_ORIGIN + variable->offset + offset, wide);
  }
  vm_op_kind kind =
      variable->space == PTX_SPACE_SHARED ? VM_OP_SHARED_ADDRESS : VM_OP_LOCAL_ADDRESS;
  vm_value result = 0;
  emit_temporary(b, kind, wide, &result)->detail = b->places[number].offset + offset;
  return result;
}

static vm_value special_value(vm_builder *b, const ptx_operand *operand, bool wide) {
  if (operand->index == PTX_SPECIAL_RESERVED_SMEM_OFFSET ||
      operand->index == PTX_SPECIAL_RESERVED_SMEM_OFFSET_BEGIN) {
    b->ir->uses_reserved_shared = true;
  }
  vm_value result = 0;
  if (operand->index == PTX_SPECIAL_CURRENT_GRAPH_EXEC) {
    vm_set_request(b, emit_temporary(b, VM_OP_RUNTIME, wide, &result), VM_RUNTIME_CURRENT_GRAPH);
    return result;
  }
  vm_ir_op *op = emit_temporary(b, VM_OP_SPECIAL, wide, &result);
  op->variant = (uint8_t)operand->index;
  op->detail = operand->component;
  return result;
}

vm_value vm_source_as(vm_builder *b, const ptx_operand *operand, bool wide) {
  vm_value value = 0;
  switch (operand->kind) {
  case PTX_OPERAND_REGISTER:
    value = vm_resized(b, vm_ptx_register(b, operand->index, 0), wide, false);
    break;
  case PTX_OPERAND_IMMEDIATE:
    value =
        vm_constant(b, operand->type == PTX_TYPE_PRED ? operand->bits != 0 : operand->bits, wide);
    break;
  case PTX_OPERAND_SPECIAL: value = special_value(b, operand, wide); break;
  case PTX_OPERAND_VARIABLE:
    return variable_address(b, operand->variable, (uint64_t)operand->offset, wide);
  case PTX_OPERAND_FUNCTION:
    return vm_constant(
        b, vm_function_address(vm_function_definition(b->program, operand->function)), wide);
  default: return vm_constant(b, 0, wide);
  }
  return operand->negated && operand->type == PTX_TYPE_PRED ? vm_negated(b, value) : value;
}

vm_value vm_source(vm_builder *b, const ptx_operand *operand) {
  return vm_source_as(b, operand, vm_type_is_wide(operand->type));
}

void vm_add_sources(vm_builder *b, const ptx_operand *operand, vm_values *sources) {
  if (operand->kind == PTX_OPERAND_VECTOR) {
    for (uint32_t i = 0; i < operand->count; i++) vm_add_sources(b, &operand->elements[i], sources);
    return;
  }
  if (operand->kind == PTX_OPERAND_ADDRESS) {
    vm_values_add(b, sources, vm_generic_address(b, operand, b->instruction->modifiers->space));
    return;
  }
  vm_values_add(b, sources, vm_source(b, operand));
  if (operand->type != PTX_TYPE_B128) return;
  bool is_register = operand->kind == PTX_OPERAND_REGISTER;
  vm_values_add(b, sources,
                is_register ? vm_ptx_register(b, operand->index, 1) : vm_constant(b, 0, true));
}

static void add_result(vm_builder *b, const ptx_operand *operand, unsigned half,
                       vm_results *results) {
  bool wide = vm_type_is_wide(operand->type);
  vm_value home = operand->kind == PTX_OPERAND_REGISTER ? vm_ptx_register(b, operand->index, half)
                                                        : vm_new_register(b, wide);
  vm_values_add(b, &results->homes, home);
  if (vm_is_wide(home) != wide)
    results->is_signed = ptx_type_kind_of(operand->type) == PTX_KIND_SIGNED;
  vm_values_add(b, &results->values, vm_is_wide(home) == wide ? home : vm_new_register(b, wide));
}

void vm_add_results(vm_builder *b, const ptx_operand *operand, vm_results *results) {
  if (operand->kind == PTX_OPERAND_VECTOR) {
    for (uint32_t i = 0; i < operand->count; i++) vm_add_results(b, &operand->elements[i], results);
    return;
  }
  add_result(b, operand, 0, results);
  if (operand->type == PTX_TYPE_B128) add_result(b, operand, 1, results);
}

void vm_finish_results(vm_builder *b, const vm_results *results) {
  for (uint32_t i = 0; i < results->values.count && !b->failed; i++) {
    if (results->values.items[i] == results->homes.items[i]) continue;
    vm_emit_assign(b, results->homes.items[i], results->values.items[i], results->is_signed);
  }
}

void vm_assign(vm_builder *b, const ptx_operand *destination, vm_value value) {
  if (destination->kind != PTX_OPERAND_REGISTER) return;
  bool is_signed = ptx_type_kind_of(destination->type) == PTX_KIND_SIGNED;
  vm_emit_assign(b, vm_ptx_register(b, destination->index, 0), value, is_signed);
}

static bool has_wide_addresses(ptx_space space) {
  return space == PTX_SPACE_GENERIC || space == PTX_SPACE_GLOBAL;
}

vm_value vm_address_base(vm_builder *b, const ptx_operand *address, ptx_space space) {
  bool wide = has_wide_addresses(space);
  if (address->base == PTX_OPERAND_REGISTER) {
    return vm_resized(b, vm_ptx_register(b, address->index, 0), wide, false);
  }
  if (address->base != PTX_OPERAND_VARIABLE) return vm_constant(b, 0, wide);
  uint64_t window = space == PTX_SPACE_GENERIC ? vm_window_of(b, address->variable->space) : 0;
  return variable_address(b, address->variable, window, wide);
}

vm_value vm_generic_address(vm_builder *b, const ptx_operand *address, ptx_space space) {
  vm_value within = vm_plus(b, vm_address_base(b, address, space), (uint64_t)address->offset);
  return vm_plus(b, vm_resized(b, within, true, false), vm_window_of(b, space));
}
