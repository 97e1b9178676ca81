// Reads the registers and memory of a stepped launch's threads, and changes nothing.
#include <string.h>

#include "vm/interpret/address.h"
#include "vm/interpret/registers.h"
#include "vm/ir/linked.h"

static void fill(uint64_t *values, uint32_t count, uint64_t value) {
  for (uint32_t i = 0; i < count; i++) values[i] = value;
}

static void read_form(const vm_geometry *geometry, const vm_form *form, uint64_t mask,
                      uint32_t first, uint32_t count, uint64_t *values) {
  if (geometry->is_flat) {
    uint64_t value = form->base + form->slopes[0] * geometry->tids[0][first];
    for (uint32_t i = 0; i < count; i++, value += form->slopes[0]) values[i] = value & mask;
    return;
  }
  for (uint32_t i = 0, lane = first; i < count; i++, lane++) {
    values[i] =
        (form->base + form->slopes[0] * geometry->tids[0][lane] +
         form->slopes[1] * geometry->tids[1][lane] + form->slopes[2] * geometry->tids[2][lane]) &
        mask;
  }
}

void vm_probe_register(const vm_probe *probe, uint32_t index, uint32_t first, uint32_t count,
                       uint64_t *values) {
  const vm_code *code = probe->frame->code;
  uint32_t number = vm_number_of(vm_value_of_register(probe->function, index, 0));
  if (!code->ir->lifetimes[number].is_used) {
    fill(values, count, 0);
    return;
  }
  vm_ref ref = code->rows[number];
  vm_register *reg = vm_register_in(probe->bundle, probe->frame, ref);
  uint64_t mask = vm_is_wide(ref) ? UINT64_MAX : UINT32_MAX;
  if (reg->shape == VM_UNIFORM) {
    fill(values, count, reg->form.base & mask);
  } else if (reg->shape == VM_LINEAR) {
    read_form(probe->bundle->geometry, &reg->form, mask, first, count, values);
  } else if (vm_is_wide(ref)) {
    memcpy(values, (const uint64_t *)vm_row_of(reg, ref) + first, count * sizeof *values);
  } else {
    const uint32_t *row = (const uint32_t *)vm_row_of(reg, ref) + first;
    for (uint32_t i = 0; i < count; i++) values[i] = row[i];
  }
}

static bool find_placed(const vm_placed_variable *list, uint32_t count,
                        const ptx_variable *variable, uint64_t origin, uint64_t *address) {
  for (uint32_t i = 0; i < count; i++) {
    if (list[i].variable != variable) continue;
    *address = origin + list[i].offset;
    return true;
  }
  return false;
}

bool vm_probe_variable(const vm_probe *probe, const ptx_variable *variable, uint64_t *address) {
  const vm_grid *grid = probe->bundle->worker->grid;
  const vm_program *program = grid->program;
  const vm_ir *ir = grid->image->ir;
  const vm_ir_function *function = probe->frame->code->ir;
  if (variable->role == PTX_ROLE_PARAMETER && variable->owner == ir->entry->function) {
    *address = VM_LOCAL_WINDOW + VM_PARAMETER_ORIGIN + variable->offset;
    return true;
  }
  if (variable->space == PTX_SPACE_LOCAL || variable->space == PTX_SPACE_PARAM) {
    return find_placed(function->locals, function->local_count, variable,
                       VM_LOCAL_WINDOW + probe->frame->local_start, address);
  }
  const vm_linked_variable *linked = &program->variables[vm_variable_number(program, variable)];
  if (variable->space == PTX_SPACE_SHARED) {
    return find_placed(ir->shared, ir->shared_count, linked->variable,
                       VM_SHARED_WINDOW + ((uint64_t)probe->block->rank << VM_RANK_SHIFT), address);
  }
  *address = linked->address;
  return *address != 0;
}

uint64_t vm_probe_address(const vm_probe *probe, const ptx_operand *operand, ptx_space space,
                          uint32_t lane) {
  uint64_t address = 0;
  if (operand->base == PTX_OPERAND_VARIABLE) {
    return vm_probe_variable(probe, operand->variable, &address) ? address + operand->offset : 0;
  }
  if (operand->base == PTX_OPERAND_REGISTER)
    vm_probe_register(probe, operand->index, lane, 1, &address);
  address += operand->offset;
  switch (space) {
  case PTX_SPACE_SHARED:
  case PTX_SPACE_SHARED_CLUSTER: return VM_SHARED_WINDOW + (uint32_t)address;
  case PTX_SPACE_LOCAL:
  case PTX_SPACE_PARAM: return VM_LOCAL_WINDOW + (uint32_t)address;
  case PTX_SPACE_CONST: return probe->bundle->worker->grid->program->constants + (uint32_t)address;
  default: return address;
  }
}

bool vm_probe_read(const vm_probe *probe, uint32_t lane, uint64_t address, void *bytes,
                   size_t size) {
  vm_bundle *bundle = probe->bundle;
  uint64_t offset = address - VM_LOCAL_WINDOW;
  if (offset < VM_PARAMETER_ORIGIN) {
    if (size > bundle->local_bytes || offset > bundle->local_bytes - size) return false;
    for (uint32_t i = 0; i < size; i++)
      ((char *)bytes)[i] = bundle->local[vm_local_offset(bundle, (uint32_t)offset + i, lane)];
    return true;
  }
  vm_extent extent;
  if (!vm_find_extent(bundle, address, PTX_SPACE_GENERIC, &extent)) return false;
  offset = address - extent.start;
  if (size > extent.size - offset) return false;
  memcpy(bytes, extent.host + offset, size);
  return true;
}

const ptx_variable *vm_kernel_variable_at(const vm_kernel *kernel, uint64_t address,
                                          uint64_t *start) {
  const vm_program *program = kernel->program;
  for (uint32_t i = 0; i < program->variable_count; i++) {
    const vm_linked_variable *linked = &program->variables[i];
    *start = linked->address;
    if (*start != 0 && address - *start < linked->variable->size) return linked->variable;
  }
  return NULL;
}
