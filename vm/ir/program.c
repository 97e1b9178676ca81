// Loads programs: lists their contents, gives variables memory and their first values, and
// keeps each kernel's lowered form.
#include "vm/ir/program.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "vm/device/windows.h"
#include "vm/ir/ir.h"
#include "vm/ir/linked.h"

enum { MAX_CONSTANT_BYTES = 64 * 1024 };

static void list_module(vm_program *program, const ptx_module *module) {
  for (uint32_t i = 0; i < module->function_count; i++)
    program->functions[program->function_count++] =
        (vm_linked_function){.function = module->functions[i], .module = module};
  for (uint32_t i = 0; i < module->variable_count; i++)
    program->variables[program->variable_count++].variable = module->variables[i];
}

static ptxvm_status list_contents(vm_program *program) {
  static const ptx_module nothing;
  const ptx_module *module = program->module;
  if (module->address_size != 64)
    return error_set(PTXVM_ERROR_UNSUPPORTED, "%s: the machine needs .address_size 64",
                     module->name);
  TRY(vm_runtime_module(module, &program->runtime));
  const ptx_module *runtime = program->runtime != NULL ? program->runtime : &nothing;
  program->functions =
      mem_calloc(module->function_count + runtime->function_count, sizeof *program->functions);
  program->variables =
      mem_calloc(module->variable_count + runtime->variable_count, sizeof *program->variables);
  if (program->functions == NULL || program->variables == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  list_module(program, module);
  list_module(program, runtime);
  return PTXVM_OK;
}

static ptxvm_status list_kernels(vm_program *program) {
  program->kernels = mem_calloc(program->function_count, sizeof *program->kernels);
  if (program->kernels == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (uint32_t i = 0; i < program->function_count; i++) {
    const vm_linked_function *entry = &program->functions[i];
    if (entry->function->kind != PTX_FUNCTION_KERNEL) continue;
    if (!entry->function->is_defined || entry->definition != i) continue;
    vm_kernel *kernel = &program->kernels[program->kernel_count++];
    kernel->program = program;
    kernel->entry = entry;
  }
  return PTXVM_OK;
}

static bool is_defined_in(const vm_program *program, uint32_t index, ptx_space space) {
  const vm_linked_variable *entry = &program->variables[index];
  return entry->variable->space == space && entry->variable->linkage != PTX_LINKAGE_EXTERN;
}

static ptxvm_status allocate(const vm_program *program, vm_region region, uint64_t *address) {
  region.device = program->options.device;
  region.owner = program->options.owner;
  TRY(vm_memory_allocate(program->options.memory, &region));
  vm_memory_note_write(program->options.memory, region.address, region.size);
  *address = region.address;
  return PTXVM_OK;
}

static bool is_borrowed(const vm_program *program, const ptx_variable *variable) {
  return variable->is_managed && program->options.managed_from != NULL;
}

static ptxvm_status place_globals(vm_program *program) {
  for (uint32_t i = 0; i < program->variable_count; i++) {
    if (!is_defined_in(program, i, PTX_SPACE_GLOBAL)) continue;
    const ptx_variable *variable = program->variables[i].variable;
    if (is_borrowed(program, variable)) {
      program->variables[i].address = program->options.managed_from->variables[i].address;
      continue;
    }
    vm_region region = {.size = max_u64(variable->size, 1),
                        .kind = VM_REGION_VARIABLE,
                        .is_managed = variable->is_managed,
                        .name = variable->name};
    TRY(allocate(program, region, &program->variables[i].address));
  }
  return PTXVM_OK;
}

static ptxvm_status place_constants(vm_program *program) {
  uint64_t end = 0;
  for (uint32_t i = 0; i < program->variable_count; i++) {
    if (!is_defined_in(program, i, PTX_SPACE_CONST)) continue;
    vm_linked_variable *entry = &program->variables[i];
    entry->address = round_up(end, entry->variable->alignment);
    end = entry->address + max_u64(entry->variable->size, 1);
    if (end > MAX_CONSTANT_BYTES) {
      return error_set(PTXVM_ERROR_LIMIT, "%s:%u: with '%s', constants take more than %d bytes",
                       program->module->name, entry->variable->line, entry->variable->name,
                       MAX_CONSTANT_BYTES);
    }
  }
  if (end == 0) return PTXVM_OK;
  program->constant_bytes = (uint32_t)end;
  vm_region bank = {.size = end, .kind = VM_REGION_CONSTANT, .read_only = true};
  TRY(allocate(program, bank, &program->constants));
  for (uint32_t i = 0; i < program->variable_count; i++) {
    if (is_defined_in(program, i, PTX_SPACE_CONST)) {
      program->variables[i].address += program->constants;
    }
  }
  return PTXVM_OK;
}

static uint64_t relocation_target(const vm_program *program, const ptx_relocation *relocation) {
  if (relocation->function != NULL) {
    return vm_function_address(vm_function_definition(program, relocation->function));
  }
  const vm_linked_variable *target =
      &program->variables[vm_variable_number(program, relocation->variable)];
  bool is_offset = target->variable->space == PTX_SPACE_CONST && !relocation->generic;
  return target->address - (is_offset ? program->constants : 0);
}

static void initialise(const vm_program *program, const vm_linked_variable *entry) {
  const ptx_variable *variable = entry->variable;
  if (entry->address == 0 || variable->initializer_size == 0 || is_borrowed(program, variable))
    return;
  char *bytes = vm_memory_bytes(program->options.memory, entry->address);
  memcpy(bytes, variable->initializer, variable->initializer_size);
  for (uint32_t i = 0; i < variable->relocation_count; i++) {
    const ptx_relocation *relocation = &variable->relocations[i];
    uint64_t target = relocation_target(program, relocation);
    uint64_t value = (target + (uint64_t)relocation->addend) >> relocation->shift;
    memcpy(bytes + relocation->offset, &value, relocation->size);
  }
}

static ptxvm_status load(vm_program *program) {
  TRY(list_contents(program));
  TRY(vm_resolve_names(program));
  TRY(list_kernels(program));
  TRY(place_constants(program));
  TRY(place_globals(program));
  for (uint32_t i = 0; i < program->variable_count; i++) {
    initialise(program, &program->variables[i]);
  }
  return PTXVM_OK;
}

ptxvm_status vm_program_load(const vm_program_options *options, const ptx_module *module,
                             vm_program **program) {
  *program = mem_calloc(1, sizeof **program);
  if (*program == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  (*program)->options = *options;
  (*program)->module = module;
  pthread_mutex_init(&(*program)->lowering_lock, NULL);
  ptxvm_status status = load(*program);
  if (status != PTXVM_OK) {
    vm_program_free(*program);
    *program = NULL;
  }
  return status;
}

void vm_program_free(vm_program *program) {
  if (program == NULL) return;
  for (uint32_t i = 0; i < program->kernel_count; i++) {
    for (vm_lowering way = 0; way < VM_LOWERINGS; way++)
      vm_ir_free(program->kernels[i].lowered[way]);
  }
  for (uint32_t i = 0; program->variables != NULL && i < program->variable_count; i++) {
    const vm_linked_variable *entry = &program->variables[i];
    if (entry->address != 0 && entry->variable->space == PTX_SPACE_GLOBAL &&
        !is_borrowed(program, entry->variable)) {
      vm_memory_release(program->options.memory, entry->address);
    }
  }
  if (program->constants != 0) vm_memory_release(program->options.memory, program->constants);
  pthread_mutex_destroy(&program->lowering_lock);
  mem_free(program->kernels);
  mem_free(program->variables);
  mem_free(program->functions);
  ptx_module_free(program->runtime);
  mem_free(program);
}

size_t vm_program_kernel_count(const vm_program *program) { return program->kernel_count; }

vm_kernel *vm_program_kernel_at(const vm_program *program, size_t index) {
  return index < program->kernel_count ? &program->kernels[index] : NULL;
}

static int compare_to_kernel(const void *entry, const void *kernel) {
  const void *other = ((const vm_kernel *)kernel)->entry;
  return (entry > other) - (entry < other);
}

vm_kernel *vm_program_find_kernel(const vm_program *program, const char *name) {
  const ptx_function *function = ptx_find_function(program->module, name);
  if (function == NULL) return NULL;
  return bsearch(&program->functions[function->index], program->kernels, program->kernel_count,
                 sizeof(vm_kernel), compare_to_kernel);
}

const ptx_function *vm_program_kernel_named_by(const vm_program *program, uint64_t address) {
  uint64_t index = (address - VM_FUNCTION_WINDOW) / VM_FUNCTION_SPACING;
  if (index >= program->function_count || vm_function_address((uint32_t)index) != address)
    return NULL;
  const ptx_function *function = program->functions[index].function;
  return function->kind == PTX_FUNCTION_KERNEL ? function : NULL;
}

const ptx_variable *vm_program_find_variable(const vm_program *program, const char *name,
                                             uint64_t *address) {
  const ptx_variable *variable = ptx_find_variable(program->module, name);
  *address = variable != NULL ? program->variables[variable->index].address : 0;
  return *address != 0 ? variable : NULL;
}

const ptx_function *vm_kernel_function(const vm_kernel *kernel) { return kernel->entry->function; }

const ptx_module *vm_kernel_module(const vm_kernel *kernel) { return kernel->entry->module; }

ptxvm_status vm_kernel_ir(vm_kernel *kernel, vm_lowering lowering, vm_ir **ir) {
  vm_ir *lowered = atomic_load(&kernel->lowered[lowering]);
  ptxvm_status status = PTXVM_OK;
  if (lowered == NULL) {
    pthread_mutex_lock(&kernel->program->lowering_lock);
    lowered = atomic_load(&kernel->lowered[lowering]);
    if (lowered == NULL) status = vm_lower_kernel(kernel, lowering, &lowered);
    atomic_store(&kernel->lowered[lowering], lowered);
    pthread_mutex_unlock(&kernel->program->lowering_lock);
  }
  *ir = lowered;
  return status;
}

ptxvm_status vm_kernel_prepare(vm_kernel *kernel, vm_kernel_needs *needs) {
  vm_ir *ir = NULL;
  TRY(vm_kernel_ir(kernel, VM_LOWER_PLAIN, &ir));
  if (needs != NULL) *needs = ir->needs;
  if (ir->refusal != NULL) return error_set(PTXVM_ERROR_UNSUPPORTED, "%s", ir->refusal);
  return PTXVM_OK;
}
