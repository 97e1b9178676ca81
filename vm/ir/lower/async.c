// Lowers asynchronous copies, tensor maps and wgmma, and their groups.
#include "vm/ir/lower/builder.h"
#include "vm/observe/observer.h"
#include "vm/ops/warpgroup.h"

static vm_value address_in(vm_builder *b, unsigned operand, ptx_space space) {
  return vm_generic_address(b, &b->instruction->operands[operand], space);
}

static void lower_copy(vm_builder *b) {
  const ptx_instruction *instruction = b->instruction;
  uint32_t size = (uint32_t)instruction->operands[2].bits;
  bool has_hint = (instruction->modifiers->flags & PTX_FLAG_CACHE_HINT) != 0;
  const ptx_operand *limit =
      &instruction->operands[instruction->operand_count - has_hint > 3 ? 3 : 2];
  vm_value to = address_in(b, 0, PTX_SPACE_SHARED);
  vm_value from = address_in(b, 1, PTX_SPACE_GLOBAL);
  vm_value bytes = vm_source_as(b, limit, false);
  if (limit->type == PTX_TYPE_PRED) bytes = vm_selected(b, bytes, 0, size);
  vm_emit(b, VM_OP_COPY, NULL, &VM_VALUES(to, from, bytes))->detail = size;
}

static bool lower_store(vm_builder *b) {
  const ptx_instruction *instruction = b->instruction;
  if (instruction->operand_count < 3) return false; // Those without an mbarrier came after sm_90.
  vm_value to = address_in(b, 0, instruction->modifiers->space);
  vm_values sources = VM_VALUES(to, address_in(b, 2, instruction->modifiers->space));
  vm_add_sources(b, &instruction->operands[1], &sources);
  vm_emit(b, VM_OP_ASYNC_STORE, NULL, &sources)->element = vm_element_of(instruction->type);
  return true;
}

// An end of a bulk copy is an address, or a tensor map with coordinates, which join `numbers`.
static vm_value copy_end(vm_builder *b, const ptx_operand *end, ptx_space space,
                         vm_values *numbers) {
  if (end->kind == PTX_OPERAND_ADDRESS) return vm_generic_address(b, end, space);
  vm_add_sources(b, &end->elements[1], numbers);
  const ptx_operand *map = &end->elements[0];
  if (map->kind == PTX_OPERAND_ADDRESS) return vm_generic_address(b, map, PTX_SPACE_GENERIC);
  uint64_t window = map->kind == PTX_OPERAND_VARIABLE ? vm_window_of(b, map->variable->space) : 0;
  return vm_plus(b, vm_source_as(b, map, true), window);
}

static bool lower_bulk(vm_builder *b, vm_op_kind kind) {
  const ptx_instruction *instruction = b->instruction;
  const ptx_modifiers *modifiers = instruction->modifiers;
  if (modifiers->async.tensor_mode >= PTX_TENSOR_GATHER4 || modifiers->async.is_paired)
    return false;
  const ptx_operand *operand = instruction->operands;
  const bool prefetches = instruction->opcode == PTX_OP_CP_ASYNC_BULK_PREFETCH_TENSOR;
  const vm_value none = vm_constant(b, 0, false);
  vm_value fixed[VM_BULK_NUMBERS] = {none, none, none, none};
  vm_values numbers = {0};
  if (!prefetches) fixed[VM_BULK_TO] = copy_end(b, operand++, modifiers->space, &numbers);
  fixed[VM_BULK_FROM] = copy_end(b, operand++, modifiers->source_space, &numbers);
  const uint32_t rank = numbers.count;
  if (kind == VM_OP_BULK_COPY) vm_values_add(b, &numbers, vm_source_as(b, operand++, false));
  if (modifiers->space != PTX_SPACE_GLOBAL)
    fixed[VM_BULK_MBARRIER] = vm_generic_address(b, operand++, PTX_SPACE_SHARED);
  if (modifiers->async.tensor_mode == PTX_TENSOR_IM2COL) vm_add_sources(b, operand++, &numbers);
  if (modifiers->async.byte_mask) operand = &instruction->operands[instruction->operand_count - 1];
  if (modifiers->async.multicast || modifiers->async.byte_mask)
    fixed[VM_BULK_MASK] = vm_source_as(b, operand, false);

  vm_values sources = {fixed, COUNT_OF(fixed), 0};
  for (uint32_t i = 0; i < numbers.count; i++) vm_values_add(b, &sources, numbers.items[i]);
  vm_emit(b, kind, NULL, &sources)->detail = rank;
  return true;
}

static bool lower_map_edit(vm_builder *b) {
  const ptx_instruction *instruction = b->instruction;
  if (instruction->modifiers->async.field == PTX_FIELD_SWIZZLE_ATOMICITY) return false;
  vm_value map = address_in(b, 0, instruction->modifiers->space);
  vm_value value = vm_source(b, &instruction->operands[instruction->operand_count - 1]);
  vm_emit(b, VM_OP_EDIT_MAP, NULL, &VM_VALUES(map, value))->detail =
      instruction->operand_count > 2 ? instruction->operands[1].bits : 0;
  return true;
}

static void lower_map_publication(vm_builder *b) {
  const vm_values whole_warp = VM_VALUES(vm_constant(b, UINT32_MAX, false));
  vm_emit(b, VM_OP_WARP, NULL, &whole_warp);
  vm_value to = address_in(b, 0, PTX_SPACE_GLOBAL);
  vm_emit(b, VM_OP_PUBLISH_MAP, NULL, &VM_VALUES(to, address_in(b, 1, PTX_SPACE_SHARED)));
  vm_emit(b, VM_OP_WARP, NULL, &whole_warp);
  vm_emit(b, VM_OP_FENCE, NULL, NULL)->variant = (uint8_t)b->instruction->modifiers->scope;
}

static void lower_product(vm_builder *b) {
  const vm_warpgroup_operands named = vm_warpgroup_operands_of(b->instruction);
  vm_values sources = {0};
  vm_add_sources(b, &b->instruction->operands[0], &sources);
  vm_add_sources(b, named.a, &sources);
  vm_add_sources(b, named.b, &sources);
  vm_add_sources(b, named.accumulates, &sources);
  if (named.metadata != NULL) vm_add_sources(b, named.metadata, &sources);
  vm_emit(b, VM_OP_PRODUCT, NULL, &sources);
}

static void emit_commit(vm_builder *b, vm_async_kind kind) {
  vm_emit(b, VM_OP_COMMIT, NULL, NULL)->variant = (uint8_t)kind;
}

static void emit_wait(vm_builder *b, vm_async_kind kind) {
  const vm_values held = kind == VM_ASYNC_MATRIX ? vm_held_accumulators(b) : (vm_values){0};
  vm_ir_op *op = vm_emit(b, VM_OP_WAIT, &held, &held);
  op->variant = (uint8_t)kind;
  op->detail = b->instruction->operand_count > 0 ? b->instruction->operands[0].bits : 0;
}

bool vm_lower_async(vm_builder *b) {
  switch (b->instruction->opcode) {
  case PTX_OP_CP_ASYNC: lower_copy(b); break;
  case PTX_OP_CP_ASYNC_MBARRIER_ARRIVE:
    vm_emit(b, VM_OP_COPY_ARRIVAL, NULL,
            &VM_VALUES(address_in(b, 0, b->instruction->modifiers->space)));
    break;
  case PTX_OP_ST_ASYNC:
  case PTX_OP_RED_ASYNC: return lower_store(b);
  case PTX_OP_CP_ASYNC_BULK:
  case PTX_OP_CP_REDUCE_ASYNC_BULK: return lower_bulk(b, VM_OP_BULK_COPY);
  case PTX_OP_CP_ASYNC_BULK_TENSOR:
  case PTX_OP_CP_ASYNC_BULK_PREFETCH_TENSOR:
  case PTX_OP_CP_REDUCE_ASYNC_BULK_TENSOR: return lower_bulk(b, VM_OP_TENSOR_COPY);
  case PTX_OP_TENSORMAP_REPLACE: return lower_map_edit(b);
  case PTX_OP_TENSORMAP_CP_FENCEPROXY: lower_map_publication(b); break;
  case PTX_OP_WGMMA_MMA_ASYNC: lower_product(b); break;
  case PTX_OP_CP_ASYNC_COMMIT_GROUP: emit_commit(b, VM_ASYNC_COPY); break;
  case PTX_OP_CP_ASYNC_BULK_COMMIT_GROUP: emit_commit(b, VM_ASYNC_BULK); break;
  case PTX_OP_WGMMA_COMMIT_GROUP: emit_commit(b, VM_ASYNC_MATRIX); break;
  case PTX_OP_CP_ASYNC_WAIT_ALL:
    emit_commit(b, VM_ASYNC_COPY);
    emit_wait(b, VM_ASYNC_COPY);
    break;
  case PTX_OP_CP_ASYNC_WAIT_GROUP: emit_wait(b, VM_ASYNC_COPY); break;
  case PTX_OP_CP_ASYNC_BULK_WAIT_GROUP: emit_wait(b, VM_ASYNC_BULK); break;
  case PTX_OP_WGMMA_WAIT_GROUP: emit_wait(b, VM_ASYNC_MATRIX); break;
  case PTX_OP_CP_ASYNC_BULK_PREFETCH:
  case PTX_OP_WGMMA_FENCE: break; // A product takes its registers when it is issued.
  default: return false;
  }
  return true;
}
