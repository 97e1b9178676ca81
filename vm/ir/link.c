// Resolves each module's external names to definitions in the program, or to the machine's own.
#include <string.h>

#include "base/error.h"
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

static bool is_weak(ptx_linkage linkage) {
  return linkage == PTX_LINKAGE_WEAK || linkage == PTX_LINKAGE_COMMON;
}

static ptxvm_status defined_twice(const char *name, const vm_linked_module *first,
                                  const vm_linked_module *second) {
  return error_set(PTXVM_ERROR_COMPILE, "'%s' is defined in both %s and %s", name,
                   first->module->name, second->module->name);
}

static ptxvm_status export_function(vm_linked_function **exports, vm_linked_function *entry) {
  const ptx_function *function = entry->function;
  bool has_body = function->is_defined || function->alias != NULL;
  if (!has_body || function->linkage == PTX_LINKAGE_INTERNAL) return PTXVM_OK;
  vm_linked_function *rival = NULL;
  HASH_FIND_STR(*exports, function->name, rival);
  if (rival != NULL) {
    if (is_weak(function->linkage)) return PTXVM_OK;
    if (!is_weak(rival->function->linkage)) {
      return defined_twice(function->name, rival->home, entry->home);
    }
    HASH_DEL(*exports, rival);
  }
  HASH_ADD_KEYPTR(hh, *exports, function->name, strlen(function->name), entry);
  return HASH_ADDED(entry) ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

static ptxvm_status resolve_functions(vm_program *program) {
  vm_linked_function *exports = NULL;
  ptxvm_status status = PTXVM_OK;
  for (uint32_t i = 0; i < program->function_count && status == PTXVM_OK; i++) {
    status = export_function(&exports, &program->functions[i]);
  }
  for (uint32_t i = 0; i < program->function_count; i++) {
    vm_linked_function *entry = &program->functions[i];
    const vm_linked_function *chosen = NULL;
    if (entry->function->linkage != PTX_LINKAGE_INTERNAL || !entry->function->is_defined) {
      HASH_FIND_STR(exports, entry->function->name, chosen);
    }
    if (chosen == NULL) chosen = entry;
    const ptx_function *body = chosen->function->alias ? chosen->function->alias : chosen->function;
    entry->definition = chosen->home->first_function + body->index;
    if (!body->is_defined) entry->builtin = builtin_named(body->name);
  }
  HASH_CLEAR(hh, exports);
  return status;
}

static bool is_linked(const ptx_variable *variable) {
  return variable->owner == NULL && variable->linkage != PTX_LINKAGE_INTERNAL;
}

// Of two weak definitions the first wins, except that the largest common one does.
static bool yields_to(const ptx_variable *variable, const ptx_variable *rival) {
  bool both_common = variable->linkage == PTX_LINKAGE_COMMON && rival->linkage == variable->linkage;
  return both_common ? variable->size <= rival->size : is_weak(variable->linkage);
}

static ptxvm_status export_variable(vm_linked_variable **exports, vm_linked_variable *entry) {
  const ptx_variable *variable = entry->variable;
  if (!is_linked(variable) || variable->linkage == PTX_LINKAGE_EXTERN) return PTXVM_OK;
  vm_linked_variable *rival = NULL;
  HASH_FIND_STR(*exports, variable->name, rival);
  if (rival != NULL) {
    if (yields_to(variable, rival->variable)) return PTXVM_OK;
    if (!is_weak(rival->variable->linkage)) {
      return defined_twice(variable->name, rival->home, entry->home);
    }
    HASH_DEL(*exports, rival);
  }
  HASH_ADD_KEYPTR(hh, *exports, variable->name, strlen(variable->name), entry);
  return HASH_ADDED(entry) ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

static ptxvm_status resolve_variables(vm_program *program) {
  vm_linked_variable *exports = NULL;
  ptxvm_status status = PTXVM_OK;
  for (uint32_t i = 0; i < program->variable_count && status == PTXVM_OK; i++) {
    status = export_variable(&exports, &program->variables[i]);
  }
  for (uint32_t i = 0; i < program->variable_count; i++) {
    vm_linked_variable *entry = &program->variables[i];
    const vm_linked_variable *chosen = NULL;
    if (is_linked(entry->variable)) HASH_FIND_STR(exports, entry->variable->name, chosen);
    bool fits = chosen != NULL && chosen->variable->space == entry->variable->space;
    entry->definition = fits ? (uint32_t)(chosen - program->variables) : i;
  }
  HASH_CLEAR(hh, exports);
  return status;
}

// The search for a use of something that nothing defines.
typedef struct search {
  const vm_program *program;
  const vm_linked_module *home;
  ptxvm_status status;
} search;

static bool function_is_missing(const vm_program *program, uint32_t index) {
  const vm_linked_function *entry = &program->functions[program->functions[index].definition];
  return !entry->function->is_defined && entry->builtin == VM_BUILTIN_NONE;
}

static bool variable_is_missing(const vm_program *program, uint32_t index) {
  const ptx_variable *variable = program->variables[program->variables[index].definition].variable;
  return variable->linkage == PTX_LINKAGE_EXTERN && variable->space != PTX_SPACE_SHARED;
}

static void check_use(search *s, const ptx_function *function, const ptx_variable *variable,
                      uint32_t line) {
  const char *name = NULL;
  if (function != NULL && function->kind != PTX_FUNCTION_PROTOTYPE &&
      function_is_missing(s->program, s->home->first_function + function->index)) {
    name = function->name;
  }
  if (variable != NULL &&
      variable_is_missing(s->program, s->home->first_variable + variable->index)) {
    name = variable->name;
  }
  if (name == NULL || s->status != PTXVM_OK) return;
  s->status = error_set(PTXVM_ERROR_COMPILE, "%s:%u: '%s' is used here but defined nowhere",
                        s->home->module->name, line, name);
}

static void check_operand(void *user, const ptx_instruction *instruction,
                          const ptx_operand *operand) {
  const ptx_function *function = operand->kind == PTX_OPERAND_FUNCTION ? operand->function : NULL;
  check_use(user, function, vm_named_variable(operand), instruction->line);
}

static bool anything_is_missing(const vm_program *program) {
  for (uint32_t i = 0; i < program->function_count; i++) {
    if (function_is_missing(program, i)) return true;
  }
  for (uint32_t i = 0; i < program->variable_count; i++) {
    if (variable_is_missing(program, i)) return true;
  }
  return false;
}

static ptxvm_status check_uses(const vm_program *program) {
  search s = {.program = program};
  for (uint32_t i = 0; i < program->function_count; i++) {
    s.home = program->functions[i].home;
    vm_visit_operands(program->functions[i].function, check_operand, &s);
  }
  for (uint32_t i = 0; i < program->variable_count; i++) {
    const ptx_variable *variable = program->variables[i].variable;
    s.home = program->variables[i].home;
    for (uint32_t j = 0; j < variable->relocation_count; j++) {
      const ptx_relocation *relocation = &variable->relocations[j];
      check_use(&s, relocation->function, relocation->variable, variable->line);
    }
  }
  return s.status;
}

ptxvm_status vm_resolve_names(vm_program *program) {
  TRY(resolve_functions(program));
  TRY(resolve_variables(program));
  return anything_is_missing(program) ? check_uses(program) : PTXVM_OK;
}
