// Runs a kernel to its end, on the calling thread and a pool of helpers. Any number of threads may
// launch at once, and every launch makes progress.
#ifndef VM_INTERPRET_LAUNCH_H
#define VM_INTERPRET_LAUNCH_H

#include <stdatomic.h>

#include "vm/device/model.h"
#include "vm/ir/program.h"

enum {
  VM_MAX_OBSERVERS = 4,
  VM_FAULT_MESSAGE_BYTES = 1536,
};

// Each has the result code of the same name, unless noted.
typedef enum vm_fault_kind {
  VM_FAULT_NONE,
  VM_FAULT_ILLEGAL_ADDRESS,
  VM_FAULT_MISALIGNED_ADDRESS,
  VM_FAULT_INVALID_ADDRESS_SPACE, // An atomic on local memory, say.
  VM_FAULT_ILLEGAL_INSTRUCTION,   // A bad barrier number, member mask or mbarrier count.
  VM_FAULT_INVALID_PC,            // A call through a wild pointer, or a brx.idx out of range.
  VM_FAULT_STACK_OVERFLOW,        // ILLEGAL_ADDRESS.
  VM_FAULT_TRAP,                  // LAUNCH_FAILED.
  VM_FAULT_ASSERT,
  VM_FAULT_DEADLOCK,      // LAUNCH_FAILED; a GPU would hang.
  VM_FAULT_TIMEOUT,       // LAUNCH_TIMEOUT.
  VM_FAULT_CANCELLED,     // LAUNCH_FAILED.
  VM_FAULT_UNSUPPORTED,   // NOT_SUPPORTED: such an instruction was reached through a pointer.
  VM_FAULT_OUT_OF_MEMORY, // Of the host.
} vm_fault_kind;

typedef struct vm_fault {
  vm_fault_kind kind;
  uint32_t block[3];
  uint32_t thread[3];
  uint32_t line;                        // In the PTX; 0 where no instruction is to blame.
  uint64_t address;                     // Of a bad access.
  char message[VM_FAULT_MESSAGE_BYTES]; // The cause, kernel, block, thread and line.
} vm_fault;

// The memory behind device malloc, which lasts from launch to launch. It takes its region at the
// first malloc. Thread-safe; destroy it before its map.
typedef struct vm_heap vm_heap;
ptxvm_status vm_heap_create(const vm_program_options *where, uint64_t size, vm_heap **heap);
void vm_heap_destroy(vm_heap *heap);
bool vm_heap_was_used(vm_heap *heap);

// Receives the whole text of one printf, or with `is_error` of one failed assert. The calls of one
// launch come one at a time, from any thread.
typedef void vm_print_function(void *user, bool is_error, const char *text, size_t length);

// What the kernel was loaded from, for an observer that asks ptxas about it.
typedef struct vm_launch_source {
  const char *text; // The module's PTX, or NULL.
  size_t size;
  unsigned max_registers; // 0 for no limit.
} vm_launch_source;

typedef struct vm_launch {
  uint32_t grid[3]; // In blocks.
  uint32_t block[3];
  uint32_t cluster[3]; // Zeros: the kernel's .reqnctapercluster, or else no clusters.
  bool cooperative;
  uint32_t dynamic_shared_bytes;
  const void *parameters;    // Packed: parameter_bytes of them.
  uint32_t stack_bytes;      // For each thread, where calls recurse or use alloca; 0 means 1,024.
  vm_heap *heap;             // With NULL, malloc fails.
  uint64_t peer_devices;     // A bit for each other device whose memory the kernel may touch.
  double timeout_seconds;    // 0 means none.
  const atomic_bool *cancel; // Ends the launch soon after it is set. May be NULL.
  vm_print_function *print;  // With NULL, output is dropped.
  void *print_user;
  struct vm_textures *textures; // May be NULL.
  vm_runtime_function *runtime; // With NULL, a request to the device runtime faults.
  void *runtime_user;
  const struct vm_tier *tier;       // With NULL, or with observers, the interpreter does all.
  void (*remark)(const char *text); // For what the tier was asked to say. May be NULL.
  vm_launch_source source;
  const struct vm_observer *observers[VM_MAX_OBSERVERS]; // Up to the first NULL.
} vm_launch;

// FAULT, with `*fault` filled in, if the kernel did not finish. Before it starts: INVALID_ARGUMENT
// for a shape past the model's limits, or a failure of vm_kernel_prepare.
ptxvm_status vm_kernel_launch(vm_kernel *kernel, const vm_launch *launch, vm_fault *fault);

// Ends the helper threads, which the next launch starts again. No launch may be running.
void vm_pool_stop(void);

#endif
