// Lowers calls, and lays out a function's variables. Arguments and results travel in registers: a
// .param variable is a run of cells, and has a copy in local memory only if its address is needed.
#include "vm/device/model.h"
#include "vm/device/windows.h"
#include "vm/ir/lower/builder.h"

enum { CELL_BYTES = 8, MAX_CELL_VARIABLE_BYTES = 64 * 1024 };

static bool has_cells(const ptx_variable *variable) {
  return variable->space == PTX_SPACE_PARAM &&
         (variable->role == PTX_ROLE_PLAIN || variable->owner->kind != PTX_FUNCTION_KERNEL);
}

static uint32_t cell_count(const ptx_variable *variable) {
  if (variable->space == PTX_SPACE_REG) return variable->vector;
  return (uint32_t)ceil_div(min_u64(variable->size, MAX_CELL_VARIABLE_BYTES), CELL_BYTES);
}

static vm_value cell_at(const vm_builder *b, const ptx_variable *variable, uint32_t index) {
  if (variable->space == PTX_SPACE_REG) {
    return vm_ptx_register(b, variable->first_register + index, 0);
  }
  return vm_place_of(b, variable)->first_cell + index * VM_VALUE_UNIT;
}

static bool fits_cells(const ptx_instruction *instruction, const ptx_operand *address) {
  if (address->kind != PTX_OPERAND_ADDRESS) return false;
  if (instruction->opcode != PTX_OP_LD && instruction->opcode != PTX_OP_ST) return false;
  uint64_t element = ptx_type_size(instruction->type);
  uint64_t offset = (uint64_t)address->offset;
  uint64_t size = min_u64(address->variable->size, MAX_CELL_VARIABLE_BYTES);
  return offset % element == 0 && offset < size &&
         offset + element * instruction->modifiers->vector <= size;
}

static void note_address_use(void *user, const ptx_instruction *instruction,
                             const ptx_operand *operand) {
  const ptx_variable *variable = vm_named_variable(operand);
  if (variable == NULL || !has_cells(variable) || instruction->opcode == PTX_OP_CALL) return;
  if (!fits_cells(instruction, operand)) vm_place_of(user, variable)->in_memory = true;
}

static void place_variable(vm_builder *b, const ptx_variable *variable) {
  vm_ir_function *code = b->code;
  vm_place *place = vm_place_of(b, variable);
  uint64_t size = variable->size;
  uint32_t alignment = variable->alignment;
  if (has_cells(variable)) {
    for (uint32_t i = 0; i < cell_count(variable); i++) {
      vm_value cell = vm_new_register(b, size > 4);
      if (i == 0) place->first_cell = cell;
    }
    size = round_up(size, CELL_BYTES);
    alignment = (uint32_t)max_u64(alignment, CELL_BYTES);
  }
  if (variable->space != PTX_SPACE_LOCAL && !(has_cells(variable) && place->in_memory)) return;
  // Sizes stop just past the limit, which the caller checks.
  uint64_t offset = min_u64(round_up(code->local_bytes, alignment), VM_MAX_STACK_BYTES + 1);
  size = min_u64(size, VM_MAX_STACK_BYTES + 1);
  place->offset = (uint32_t)offset;
  code->local_bytes = (uint32_t)(offset + size);
  code->local_alignment = (uint32_t)max_u64(code->local_alignment, alignment);
  code->locals[code->local_count++] = (vm_placed_variable){variable, place->offset, (uint32_t)size};
}

void vm_lay_out_frame(vm_builder *b) {
  const ptx_function *function = b->code->function;
  size_t count =
      (size_t)function->variable_count + function->parameter_count + function->result_count;
  b->code->local_alignment = 1;
  b->code->locals = vm_builder_array(b, &b->ir->pool, count, sizeof *b->code->locals);
  if (b->code->locals == NULL) return;
  vm_visit_operands(function, note_address_use, b);
  for (uint32_t i = 0; i < function->variable_count; i++) place_variable(b, function->variables[i]);
  for (uint32_t i = 0; i < function->result_count; i++) place_variable(b, function->results[i]);
  for (uint32_t i = 0; i < function->parameter_count; i++) {
    place_variable(b, function->parameters[i]);
  }
}

// Moves a variable between its cells and its copy in memory, if it has one.
static void sync_with_memory(vm_builder *b, const ptx_variable *variable, vm_op_kind direction) {
  if (!has_cells(variable) || !vm_place_of(b, variable)->in_memory) return;
  vm_value address = vm_new_register(b, false);
  vm_emit_op(b, VM_OP_LOCAL_ADDRESS, &address, 1, NULL, 0)->detail =
      vm_place_of(b, variable)->offset;
  for (uint32_t i = 0; i < cell_count(variable); i++) {
    vm_value refs[] = {address, cell_at(b, variable, i)};
    vm_ir_op *op = direction == VM_OP_LOAD ? vm_emit_op(b, direction, &refs[1], 1, refs, 1)
                                           : vm_emit_op(b, direction, NULL, 0, refs, 2);
    op->detail = (uint64_t)i * CELL_BYTES;
    op->space = PTX_SPACE_LOCAL;
    op->element = vm_is_wide(refs[1]) ? VM_ELEMENT_64 : VM_ELEMENT_32;
  }
}

static void add_cells(vm_builder *b, vm_values *list, const ptx_variable *variable) {
  for (uint32_t i = 0; i < cell_count(variable); i++)
    vm_values_add(b, list, cell_at(b, variable, i));
}

static void note_stack_use(void *user, const ptx_instruction *instruction,
                           const ptx_operand *operand) {
  (void)operand;
  if (instruction->opcode == PTX_OP_ALLOCA || instruction->opcode == PTX_OP_STACKSAVE) {
    *(bool *)user = true;
  }
}

void vm_emit_entry(vm_builder *b) {
  const ptx_function *function = b->code->function;
  uint32_t count = function->kind == PTX_FUNCTION_KERNEL ? 0 : function->parameter_count;
  vm_values parameters = {0};
  for (uint32_t i = 0; i < count; i++) add_cells(b, &parameters, function->parameters[i]);
  vm_emit(b, VM_OP_ENTRY, &parameters, NULL);
  for (uint32_t i = 0; i < count; i++) sync_with_memory(b, function->parameters[i], VM_OP_STORE);

  bool uses_stack = false;
  vm_visit_operands(function, note_stack_use, &uses_stack);
  if (uses_stack) {
    vm_emit_op(b, VM_OP_LOCAL_ADDRESS, &b->stack_top, 1, NULL, 0)->detail = b->code->local_bytes;
  }
}

void vm_emit_return(vm_builder *b) {
  const ptx_function *function = b->code->function;
  vm_values values = {0};
  for (uint32_t i = 0; i < function->result_count; i++) {
    sync_with_memory(b, function->results[i], VM_OP_LOAD);
    add_cells(b, &values, function->results[i]);
  }
  vm_op_kind kind = function->kind == PTX_FUNCTION_KERNEL ? VM_OP_EXIT : VM_OP_RETURN;
  vm_emit(b, kind, NULL, &values);
}

static void store_field(vm_builder *b, const ptx_variable *variable, vm_value cell, vm_value value,
                        unsigned shift, unsigned bits) {
  // The first store to an argument need not keep the rest, and so starts the cell's lifetime.
  bool *is_set = &b->cell_is_set[vm_number_of(cell)];
  bool is_fresh = !*is_set && variable->role == PTX_ROLE_PLAIN && !b->guarded;
  vm_value old = is_fresh ? vm_constant(b, 0, vm_is_wide(cell)) : cell;
  *is_set = true;
  vm_emit_assign(b, cell, vm_inserted(b, old, value, shift, bits), false);
}

void vm_lower_cell_access(vm_builder *b, const ptx_operand *address, const ptx_operand *values) {
  bool loads = b->instruction->opcode == PTX_OP_LD;
  bool is_signed = ptx_type_kind_of(b->instruction->type) == PTX_KIND_SIGNED;
  uint32_t size = vm_element_bytes(vm_element_of(b->instruction->type));
  vm_results results = {0};
  vm_values sources = {0};
  if (loads) {
    vm_add_results(b, values, &results);
  } else {
    vm_add_sources(b, values, &sources);
  }
  for (uint32_t i = 0; i < results.values.count + sources.count && !b->failed; i++) {
    uint32_t offset = (uint32_t)address->offset + i * size;
    vm_value cell = cell_at(b, address->variable, offset / CELL_BYTES);
    unsigned shift = offset % CELL_BYTES * 8;
    if (loads) {
      vm_value value = vm_extracted(b, cell, shift, size * 8, is_signed);
      vm_emit_assign(b, results.homes.items[i], value, is_signed);
    } else {
      store_field(b, address->variable, cell, sources.items[i], shift, size * 8);
    }
  }
}

static bool is_passed_whole(const ptx_operand *operand) {
  return operand->kind == PTX_OPERAND_VARIABLE && has_cells(operand->variable);
}

static void add_call_operands(vm_builder *b, vm_values *list, const ptx_operand *operands,
                              bool are_results) {
  for (uint32_t i = 0; i < operands->count; i++) {
    const ptx_operand *operand = &operands->elements[i];
    vm_results flat = {0};
    if (is_passed_whole(operand)) {
      if (!are_results) sync_with_memory(b, operand->variable, VM_OP_LOAD);
      add_cells(b, list, operand->variable);
    } else if (are_results) {
      vm_add_results(b, operand, &flat);
    } else {
      vm_add_sources(b, operand, &flat.values);
    }
    for (uint32_t j = 0; j < flat.values.count && !b->failed; j++) {
      vm_values_add(b, list, are_results ? flat.homes.items[j] : flat.values.items[j]);
    }
  }
}

static vm_op_kind call_kind(const vm_builder *b, const ptx_operand *callee) {
  static const vm_op_kind kinds[] = {
      [VM_BUILTIN_NONE] = VM_OP_CALL,       [VM_BUILTIN_PRINTF] = VM_OP_PRINTF,
      [VM_BUILTIN_ASSERT] = VM_OP_ASSERT,   [VM_BUILTIN_MALLOC] = VM_OP_MALLOC,
      [VM_BUILTIN_FREE] = VM_OP_FREE,       [VM_BUILTIN_UNSUPPORTED] = VM_OP_UNSUPPORTED,
      [VM_BUILTIN_RUNTIME] = VM_OP_RUNTIME,
  };
  if (callee->kind != PTX_OPERAND_FUNCTION) return VM_OP_CALL;
  return kinds[b->program->functions[vm_function_number(b->program, callee->function)].builtin];
}

void vm_set_request(vm_builder *b, vm_ir_op *op, vm_runtime_call call) {
  op->detail = call;
  b->ir->needs.runtime_calls |= UINT64_C(1) << call;
}

bool vm_lower_call(vm_builder *b) {
  enum { MOST_BUILTIN_ARGUMENTS = 4 };
  const ptx_operand *operands = b->instruction->operands;
  vm_op_kind kind = call_kind(b, &operands[1]);
  if (kind == VM_OP_UNSUPPORTED) return false;

  vm_values results = {0};
  vm_values sources = {0};
  if (kind == VM_OP_CALL) vm_values_add(b, &sources, vm_source_as(b, &operands[1], true));
  add_call_operands(b, &sources, &operands[2], false);
  add_call_operands(b, &results, &operands[0], true);
  // However a module declares one of the machine's functions, it finds all its arguments.
  while (kind != VM_OP_CALL && sources.count < MOST_BUILTIN_ARGUMENTS && !b->failed) {
    vm_values_add(b, &sources, vm_constant(b, 0, true));
  }
  vm_ir_op *op = vm_emit(b, kind, &results, &sources);
  if (kind == VM_OP_RUNTIME)
    vm_set_request(b, op, vm_runtime_call_named(operands[1].function->name));
  for (uint32_t i = 0; i < operands[0].count; i++) {
    const ptx_operand *result = &operands[0].elements[i];
    if (is_passed_whole(result)) sync_with_memory(b, result->variable, VM_OP_STORE);
  }
  return true;
}
