// Lowers loads, stores, atomics and stack allocation.
#include "vm/ir/lower/builder.h"
#include "vm/ops/handler.h"

vm_element vm_element_of(ptx_type type) {
  bool is_signed = ptx_type_kind_of(type) == PTX_KIND_SIGNED;
  switch (ptx_type_size(type)) {
  case 1: return is_signed ? VM_ELEMENT_S8 : VM_ELEMENT_U8;
  case 2: return is_signed ? VM_ELEMENT_S16 : VM_ELEMENT_U16;
  case 4: return VM_ELEMENT_32;
  default: return VM_ELEMENT_64;
  }
}

// Older code passes messages between blocks with cache operators that bypass L1.
static vm_strength strength_of(const ptx_modifiers *modifiers) {
  if (modifiers->order > PTX_ORDER_WEAK) return VM_STRONG;
  ptx_cache cache = modifiers->cache;
  bool bypasses = cache == PTX_CACHE_CG || cache == PTX_CACHE_CV || cache == PTX_CACHE_WT;
  return bypasses ? VM_WHOLE : VM_WEAK;
}

static void emit_access(vm_builder *b, vm_op_kind kind, const ptx_operand *address,
                        const ptx_operand *values) {
  const ptx_modifiers *modifiers = b->instruction->modifiers;
  vm_results results = {0};
  vm_values sources = VM_VALUES(vm_address_base(b, address, modifiers->space));
  if (kind == VM_OP_LOAD) {
    vm_add_results(b, values, &results);
  } else {
    vm_add_sources(b, values, &sources);
  }
  vm_ir_op *op = vm_emit(b, kind, &results.values, &sources);
  op->detail = (uint64_t)address->offset;
  op->space = (uint8_t)modifiers->space;
  op->element = vm_element_of(b->instruction->type);
  op->variant = (uint8_t)strength_of(modifiers);
  vm_finish_results(b, &results);
}

// A kernel's own parameter, at a known offset, is the same for every thread.
static bool lower_parameter_load(vm_builder *b, const ptx_operand *address,
                                 const ptx_operand *values) {
  const ptx_instruction *instruction = b->instruction;
  uint64_t offset = address->variable->offset + (uint64_t)address->offset;
  uint64_t size = (uint64_t)ptx_type_size(instruction->type) * instruction->modifiers->vector;
  uint64_t end = b->code->function->parameter_bytes;
  if (offset > end || size > end - offset) return false;

  vm_results results = {0};
  vm_add_results(b, values, &results);
  vm_element element = vm_element_of(instruction->type);
  for (uint32_t i = 0; i < results.values.count; i++) {
    vm_ir_op *op = vm_emit(b, VM_OP_PARAMETER, &VM_VALUES(results.values.items[i]), NULL);
    op->detail = offset + (uint64_t)i * vm_element_bytes(element);
    op->element = element;
  }
  vm_finish_results(b, &results);
  return true;
}

static void lower_access(vm_builder *b, vm_op_kind kind) {
  const ptx_operand *address = &b->instruction->operands[kind == VM_OP_LOAD ? 1 : 0];
  const ptx_operand *values = &b->instruction->operands[kind == VM_OP_LOAD ? 0 : 1];
  const ptx_variable *variable = vm_named_variable(address);
  if (variable != NULL && variable->space == PTX_SPACE_PARAM) {
    if (variable->role == PTX_ROLE_PARAMETER && variable->owner->kind == PTX_FUNCTION_KERNEL) {
      if (kind == VM_OP_LOAD && lower_parameter_load(b, address, values)) return;
    } else if (!vm_place_of(b, variable)->in_memory) {
      vm_lower_cell_access(b, address, values);
      return;
    }
  }
  emit_access(b, kind, address, values);
}

static bool can_combine(const ptx_instruction *instruction) {
  return vm_ops_atomic(instruction, false) != NULL && vm_ops_atomic(instruction, true) != NULL;
}

static bool lower_atomic(vm_builder *b) {
  const ptx_instruction *instruction = b->instruction;
  const ptx_operand *operand = instruction->operands;
  if (instruction->type != PTX_TYPE_B128 && !can_combine(instruction)) return false;

  vm_results results = {0};
  vm_values sources = {0};
  if (instruction->opcode == PTX_OP_ATOM) vm_add_results(b, operand++, &results);
  bool compares = instruction->modifiers->combine == PTX_COMBINE_CAS;
  for (unsigned i = 0; i < (compares ? 3U : 2U); i++) vm_add_sources(b, &operand[i], &sources);
  vm_ir_op *op = vm_emit(b, VM_OP_ATOMIC, &results.values, &sources);
  op->element = vm_element_of(instruction->type);
  op->space = (uint8_t)instruction->modifiers->space;
  op->detail = compares;
  vm_finish_results(b, &results);
  return true;
}

static void lower_alloca(vm_builder *b) {
  const ptx_instruction *instruction = b->instruction;
  vm_value address = vm_new_register(b, true);
  vm_values sources = VM_VALUES(vm_source_as(b, &instruction->operands[1], true), b->stack_top);
  vm_ir_op *op = vm_emit(b, VM_OP_ALLOCA, &VM_VALUES(address, b->stack_top), &sources);
  op->detail = max_u64(instruction->operand_count > 2 ? instruction->operands[2].bits : 0, 8);
  vm_assign(b, &instruction->operands[0], address);
}

bool vm_lower_memory(vm_builder *b) {
  const ptx_operand *first = b->instruction->operands;
  switch (b->instruction->opcode) {
  case PTX_OP_LD:
  case PTX_OP_LDU: lower_access(b, VM_OP_LOAD); return true;
  case PTX_OP_MULTIMEM_ST: // On ordinary memory, the H100 takes these two as ordinary.
  case PTX_OP_ST: lower_access(b, VM_OP_STORE); return true;
  case PTX_OP_MULTIMEM_RED:
  case PTX_OP_ATOM:
  case PTX_OP_RED: return lower_atomic(b);
  case PTX_OP_MULTIMEM_LD_REDUCE:
    vm_emit(b, VM_OP_MULTIMEM_LOAD, NULL,
            &VM_VALUES(vm_generic_address(b, first + 1, PTX_SPACE_GLOBAL)));
    return true;
  case PTX_OP_ALLOCA: lower_alloca(b); return true;
  case PTX_OP_STACKSAVE: vm_assign(b, first, b->stack_top); return true;
  case PTX_OP_STACKRESTORE:
    vm_emit_assign(b, b->stack_top, vm_source(b, first), false);
    return true;
  case PTX_OP_CREATEPOLICY: vm_assign(b, first, vm_constant(b, 0, true)); return true;
  case PTX_OP_PREFETCH:
  case PTX_OP_PREFETCHU:
  case PTX_OP_APPLYPRIORITY:
  case PTX_OP_DISCARD: return true;
  default: return false;
  }
}
