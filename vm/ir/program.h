// Programs: a PTX module with its variables laid out in device memory. All of it
// is thread-safe but vm_program_free.
#ifndef VM_IR_PROGRAM_H
#define VM_IR_PROGRAM_H

#include "ptx/module.h"
#include "vm/device/memory.h"
#include "vm/ir/device_runtime.h"

typedef struct vm_program vm_program;
typedef struct vm_kernel vm_kernel; // Owned by its program.

typedef struct vm_program_options {
  vm_memory *memory;
  uint32_t device;
  void *owner; // For the regions of its variables, which only vm_program_free may release.
  // NULL, or a program of the same module that outlives this one, which shares its managed
  // variables.
  const vm_program *managed_from;
} vm_program_options;

// Initialises the variables of the module, which must outlive the program. COMPILE for an undefined
// symbol, LIMIT for over 64 KiB of constants, UNSUPPORTED for 32-bit addresses, or OUT_OF_MEMORY.
ptxvm_status vm_program_load(const vm_program_options *options, const ptx_module *module,
                             vm_program **program);

// None of its kernels may be running. NULL is allowed.
void vm_program_free(vm_program *program);

size_t vm_program_kernel_count(const vm_program *program);
vm_kernel *vm_program_kernel_at(const vm_program *program, size_t index);

// NULL where there is no such kernel.
vm_kernel *vm_program_find_kernel(const vm_program *program, const char *name);

// The kernel that device code knows by this address, or NULL.
const ptx_function *vm_program_kernel_named_by(const vm_program *program, uint64_t address);

// A .global or .const variable at module scope, with its device address; NULL if there is none.
const ptx_variable *vm_program_find_variable(const vm_program *program, const char *name,
                                             uint64_t *address);

// Its name, parameters (offset, size), parameter_bytes and directives; and its module.
const ptx_function *vm_kernel_function(const vm_kernel *kernel);
const ptx_module *vm_kernel_module(const vm_kernel *kernel);

// A shared or local variable, and where it lies in its space.
typedef struct vm_placed_variable {
  const ptx_variable *variable;
  uint32_t offset;
  uint32_t size; // For dynamic shared memory 0: the launch says.
} vm_placed_variable;

// What a lowering adds to a kernel's plain meaning: any of these together.
typedef unsigned vm_lowering;
enum {
  VM_LOWER_PLAIN = 0,
  VM_LOWER_OBSERVED = 1, // An OBSERVE before each straight run of instructions.
  VM_LOWER_STEPPED = 2,  // A STEP before and after each instruction.
  VM_LOWER_WHOLE = 4,    // Every register of the PTX keeps its value, needed or not.
  VM_LOWER_FOLLOWED = 8, // A FOLLOW before each instruction.
  VM_LOWERINGS = 16,     // How many combinations there are.
};

// Every instruction has a step before it, and one after it unless it branches, calls or leaves.
typedef enum vm_step_side { VM_BEFORE = 1, VM_AFTER = 2 } vm_step_side;

enum { VM_FOLLOWED_SOURCES = 4 };

// What a kernel needs, with all that it may call.
typedef struct vm_kernel_needs {
  uint32_t shared_bytes; // Static.
  uint32_t local_bytes;  // For each thread, along the deepest chain of calls, recursion apart.
  uint32_t constant_bytes;
  uint32_t registers;     // The most 32-bit registers live at once in one function; may pass 255.
  uint64_t runtime_calls; // A bit for each vm_runtime_call that it may make.
} vm_kernel_needs;

// Lowers the kernel, the first time. UNSUPPORTED, with the instruction and its line in the message,
// if it cannot run; `needs`, which may be NULL, is filled even then. Else LIMIT or OUT_OF_MEMORY.
ptxvm_status vm_kernel_prepare(vm_kernel *kernel, vm_kernel_needs *needs);

#endif
