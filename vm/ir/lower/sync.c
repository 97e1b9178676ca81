// Lowers barriers, fences and mbarriers.
#include "vm/ir/lower/builder.h"

static vm_barrier_action barrier_action(const ptx_instruction *instruction) {
  if (instruction->opcode == PTX_OP_BAR_SYNC) return VM_BARRIER_SYNC;
  if (instruction->opcode == PTX_OP_BAR_ARRIVE) return VM_BARRIER_ARRIVE;
  if ((instruction->modifiers->flags & PTX_FLAG_POPC) != 0) return VM_BARRIER_COUNT_TRUE;
  return instruction->modifiers->combine == PTX_COMBINE_AND ? VM_BARRIER_ALL : VM_BARRIER_ANY;
}

static void lower_barrier(vm_builder *b) {
  const ptx_instruction *instruction = b->instruction;
  bool reduces = instruction->opcode == PTX_OP_BAR_RED;
  const ptx_operand *id = &instruction->operands[reduces ? 1 : 0];
  bool has_count = instruction->operand_count == (reduces ? 4 : 2);
  vm_results results = {0};
  vm_values sources = VM_VALUES(vm_source_as(b, id, false));
  vm_values_add(b, &sources, has_count ? vm_source_as(b, id + 1, false) : vm_constant(b, 0, false));
  if (reduces) {
    vm_add_results(b, &instruction->operands[0], &results);
    vm_add_sources(b, &instruction->operands[instruction->operand_count - 1], &sources);
  }
  vm_emit(b, VM_OP_BARRIER, &results.values, &sources)->variant =
      (uint8_t)barrier_action(instruction);
}

static void emit_mbarrier(vm_builder *b, vm_mbarrier_action action, vm_value address,
                          vm_value value) {
  vm_emit(b, VM_OP_MBARRIER, NULL, &VM_VALUES(address, value))->variant = (uint8_t)action;
}

// The operands are an optional result, the address, and a value whose default is 1.
static void lower_mbarrier(vm_builder *b, vm_mbarrier_action action) {
  const ptx_instruction *instruction = b->instruction;
  const ptx_operand *operand = instruction->operands;
  const ptx_operand *end = operand + instruction->operand_count;
  vm_results results = {0};
  if (operand->kind != PTX_OPERAND_ADDRESS) vm_add_results(b, operand++, &results);
  vm_value address = vm_generic_address(b, operand++, instruction->modifiers->space);
  vm_value one = vm_constant(b, 1, false);
  vm_value value = operand < end ? vm_source(b, operand) : one;
  if ((instruction->modifiers->flags & PTX_FLAG_EXPECT_TX) != 0) {
    emit_mbarrier(b, VM_MBARRIER_EXPECT_BYTES, address, value);
    value = one;
  }
  vm_values sources = VM_VALUES(address, value);
  vm_emit(b, VM_OP_MBARRIER, &results.values, &sources)->variant = (uint8_t)action;
}

bool vm_lower_sync(vm_builder *b) {
  const ptx_instruction *instruction = b->instruction;
  const ptx_operand *operands = instruction->operands;
  bool by_parity = (instruction->modifiers->flags & PTX_FLAG_PARITY) != 0;
  switch (instruction->opcode) {
  case PTX_OP_BAR_SYNC:
  case PTX_OP_BAR_ARRIVE:
  case PTX_OP_BAR_RED: lower_barrier(b); break;
  case PTX_OP_BAR_WARP_SYNC:
    vm_emit(b, VM_OP_WARP, NULL, &VM_VALUES(vm_source_as(b, operands, false)));
    break;
  case PTX_OP_BARRIER_CLUSTER_ARRIVE: vm_emit(b, VM_OP_CLUSTER_ARRIVE, NULL, NULL); break;
  case PTX_OP_BARRIER_CLUSTER_WAIT: vm_emit(b, VM_OP_CLUSTER_WAIT, NULL, NULL); break;
  case PTX_OP_MEMBAR:
  case PTX_OP_FENCE:
    vm_emit(b, VM_OP_FENCE, NULL, NULL)->variant = (uint8_t)instruction->modifiers->scope;
    break;
  case PTX_OP_GRIDDEPCONTROL: break; // Kernels in one stream never overlap here.
  case PTX_OP_MBARRIER_INIT: lower_mbarrier(b, VM_MBARRIER_INIT); break;
  case PTX_OP_MBARRIER_INVAL: lower_mbarrier(b, VM_MBARRIER_INVALIDATE); break;
  case PTX_OP_MBARRIER_EXPECT_TX:
  case PTX_OP_MBARRIER_COMPLETE_TX: {
    bool expects = instruction->opcode == PTX_OP_MBARRIER_EXPECT_TX;
    vm_value address = vm_generic_address(b, operands, instruction->modifiers->space);
    emit_mbarrier(b, expects ? VM_MBARRIER_EXPECT_BYTES : VM_MBARRIER_COMPLETE_BYTES, address,
                  vm_source(b, &operands[1]));
    break;
  }
  case PTX_OP_MBARRIER_ARRIVE: lower_mbarrier(b, VM_MBARRIER_ARRIVE); break;
  case PTX_OP_MBARRIER_ARRIVE_DROP: lower_mbarrier(b, VM_MBARRIER_ARRIVE_AND_DROP); break;
  case PTX_OP_MBARRIER_TEST_WAIT:
  case PTX_OP_MBARRIER_TRY_WAIT:
    lower_mbarrier(b, by_parity ? VM_MBARRIER_TEST_PARITY : VM_MBARRIER_TEST_TOKEN);
    break;
  case PTX_OP_MBARRIER_PENDING_COUNT:
    vm_assign(b, operands,
              vm_extracted(b, vm_source(b, &operands[1]), 0, VM_MBARRIER_COUNT_BITS, false));
    break;
  default: return false;
  }
  return true;
}
