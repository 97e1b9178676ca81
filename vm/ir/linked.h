// The inside of a program: the functions and variables of its module and then those of the device
// runtime's, in two tables.
#ifndef VM_IR_LINKED_H
#define VM_IR_LINKED_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/mem.h"
#include "vm/device/windows.h"
#include "vm/ir/program.h"

// The functions that the machine provides to a module that declares them.
typedef enum vm_builtin {
  VM_BUILTIN_NONE,
  VM_BUILTIN_PRINTF,
  VM_BUILTIN_ASSERT,
  VM_BUILTIN_MALLOC,
  VM_BUILTIN_FREE,
  VM_BUILTIN_RUNTIME,     // A request to the device runtime.
  VM_BUILTIN_UNSUPPORTED, // Another of its functions.
} vm_builtin;

typedef struct vm_linked_function {
  const ptx_function *function;
  const ptx_module *module;
  uint32_t definition; // The entry that has the body: this one, unless it is an alias or declared.
  vm_builtin builtin;
} vm_linked_function;

typedef struct vm_linked_variable {
  const ptx_variable *variable;
  uint64_t address; // Of a definition in global or constant memory; else 0.
} vm_linked_variable;

struct vm_kernel {
  vm_program *program;
  const vm_linked_function *entry;
  _Atomic(struct vm_ir *) lowered[VM_LOWERINGS]; // NULL until first needed.
};

struct vm_program {
  vm_program_options options;
  const ptx_module *module;
  ptx_module *runtime; // NULL unless the module needs it.
  vm_linked_function *functions;
  vm_linked_variable *variables;
  vm_kernel *kernels;
  uint32_t function_count;
  uint32_t variable_count;
  uint32_t kernel_count;
  uint64_t constants; // The address of the bank that holds every .const variable, or 0.
  uint32_t constant_bytes;
  pthread_mutex_t lowering_lock;
};

// Places in the tables.
static inline uint32_t vm_function_number(const vm_program *program, const ptx_function *function) {
  const uint32_t own = program->module->function_count;
  bool is_own = function->index < own && program->module->functions[function->index] == function;
  return function->index + (is_own ? 0 : own);
}

static inline uint32_t vm_variable_number(const vm_program *program, const ptx_variable *variable) {
  const uint32_t own = program->module->variable_count;
  bool is_own = variable->index < own && program->module->variables[variable->index] == variable;
  return variable->index + (is_own ? 0 : own);
}

static inline uint32_t vm_function_definition(const vm_program *program,
                                              const ptx_function *function) {
  return program->functions[vm_function_number(program, function)].definition;
}

// Sets every `definition` and `builtin`. COMPILE if a name is used and not defined.
ptxvm_status vm_resolve_names(vm_program *program);

// Calls `visit` for each operand of an instruction, and for the elements of its lists and vectors.
typedef void vm_operand_visitor(void *user, const ptx_instruction *instruction,
                                const ptx_operand *operand);
void vm_visit_operands(const ptx_function *function, vm_operand_visitor *visit, void *user);

// What makes an address in `space` generic.
static inline uint64_t vm_window_of_space(const vm_program *program, ptx_space space) {
  switch (space) {
  case PTX_SPACE_SHARED:
  case PTX_SPACE_SHARED_CLUSTER: return VM_SHARED_WINDOW;
  case PTX_SPACE_LOCAL:
  case PTX_SPACE_PARAM: return VM_LOCAL_WINDOW;
  case PTX_SPACE_CONST: return program->constants;
  default: return 0;
  }
}

// The variable that an operand names, directly or as the base of an address; or NULL.
static inline const ptx_variable *vm_named_variable(const ptx_operand *operand) {
  bool names = operand->kind == PTX_OPERAND_VARIABLE ||
               (operand->kind == PTX_OPERAND_ADDRESS && operand->base == PTX_OPERAND_VARIABLE);
  return names ? operand->variable : NULL;
}

ptxvm_status vm_lower_kernel(const vm_kernel *kernel, vm_lowering lowering, struct vm_ir **ir);
void vm_ir_free(struct vm_ir *ir); // NULL is allowed.

#endif
