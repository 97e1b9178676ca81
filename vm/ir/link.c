// Gives the functions that a module only declares the machine's own definitions, and finds uses of
// what nothing defines. Several modules become one beforehand, by ptx/link.h.
#include <string.h>

#include "base/error.h"
#include "ptx/place.h"
#include "vm/ir/linked.h"

static const struct {
  const char *name;
  vm_builtin builtin;
} builtins[] = {
    {"vprintf", VM_BUILTIN_PRINTF}, {"__assertfail", VM_BUILTIN_ASSERT},
    {"malloc", VM_BUILTIN_MALLOC},  {"__cuda_syscall_aligned_malloc", VM_BUILTIN_MALLOC},
    {"free", VM_BUILTIN_FREE},
};

static vm_builtin builtin_named(const char *name) {
  for (size_t i = 0; i < COUNT_OF(builtins); i++) {
    if (strcmp(name, builtins[i].name) == 0) return builtins[i].builtin;
  }
  if (vm_runtime_call_named(name) != VM_RUNTIME_CALL_COUNT) return VM_BUILTIN_RUNTIME;
  return vm_runtime_owns(name) ? VM_BUILTIN_UNSUPPORTED : VM_BUILTIN_NONE;
}

static void visit_operand(const ptx_instruction *instruction, const ptx_operand *operand,
                          vm_operand_visitor *visit, void *user) {
  visit(user, instruction, operand);
  if (operand->kind != PTX_OPERAND_VECTOR && operand->kind != PTX_OPERAND_LIST) return;
  for (uint32_t i = 0; i < operand->count; i++) visit(user, instruction, &operand->elements[i]);
}

void vm_visit_operands(const ptx_function *function, vm_operand_visitor *visit, void *user) {
  for (uint32_t i = 0; i < function->instruction_count; i++) {
    const ptx_instruction *instruction = &function->instructions[i];
    for (unsigned j = 0; j < instruction->operand_count; j++) {
      visit_operand(instruction, &instruction->operands[j], visit, user);
    }
  }
}

static void resolve(const vm_program *program, vm_linked_function *entry) {
  const ptx_function *body = entry->function->alias ? entry->function->alias : entry->function;
  const ptx_function *supplied = NULL;
  if (!body->is_defined && program->runtime != NULL && vm_runtime_owns(body->name))
    supplied = ptx_find_function(program->runtime, body->name);
  if (supplied != NULL) body = supplied;
  entry->definition = vm_function_number(program, body);
  if (!body->is_defined) entry->builtin = builtin_named(body->name);
}

// The search for a use of something that nothing defines.
typedef struct search {
  const vm_program *program;
  const ptx_function *within;
  ptxvm_status status;
} search;

static bool function_is_missing(const vm_program *program, const ptx_function *function) {
  const vm_linked_function *entry = &program->functions[vm_function_definition(program, function)];
  return !entry->function->is_defined && entry->builtin == VM_BUILTIN_NONE;
}

static bool variable_is_missing(const ptx_variable *variable) {
  return variable->linkage == PTX_LINKAGE_EXTERN && variable->space != PTX_SPACE_SHARED;
}

static void check_use(search *s, const ptx_function *function, const ptx_variable *variable,
                      ptx_place place) {
  const char *name = NULL;
  if (function != NULL && function->kind != PTX_FUNCTION_PROTOTYPE &&
      function_is_missing(s->program, function))
    name = function->name;
  if (variable != NULL && variable_is_missing(variable)) name = variable->name;
  if (name == NULL || s->status != PTXVM_OK) return;
  s->status = error_set(PTXVM_ERROR_COMPILE, "%s:%u: '%s' is used here but defined nowhere",
                        place.file, place.line, name);
}

static void check_operand(void *user, const ptx_instruction *instruction,
                          const ptx_operand *operand) {
  const ptx_function *function = operand->kind == PTX_OPERAND_FUNCTION ? operand->function : NULL;
  const ptx_variable *variable = vm_named_variable(operand);
  search *s = user;
  if (function != NULL || variable != NULL)
    check_use(s, function, variable, ptx_best_place(s->program->module, s->within, instruction));
}

ptxvm_status vm_resolve_names(vm_program *program) {
  const ptx_module *module = program->module;
  bool lacks = false;
  for (uint32_t i = 0; i < program->function_count; i++) resolve(program, &program->functions[i]);
  for (uint32_t i = 0; i < module->function_count; i++)
    lacks |= function_is_missing(program, module->functions[i]);
  for (uint32_t i = 0; i < module->variable_count; i++)
    lacks |= variable_is_missing(module->variables[i]);
  search s = {.program = program};
  for (uint32_t i = 0; i < module->function_count && lacks; i++) {
    s.within = module->functions[i];
    vm_visit_operands(s.within, check_operand, &s);
  }
  for (uint32_t i = 0; i < module->variable_count && lacks; i++) {
    const ptx_variable *variable = module->variables[i];
    for (uint32_t j = 0; j < variable->relocation_count; j++) {
      const ptx_relocation *relocation = &variable->relocations[j];
      check_use(&s, relocation->function, relocation->variable,
                (ptx_place){module->name, variable->line});
    }
  }
  return s.status;
}
