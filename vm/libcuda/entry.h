/* The way into the built-in machine: its driver functions by name, and what only it offers.
 * Everything here is thread-safe unless it says otherwise. */
#ifndef PTXVM_VM_DRIVER_ENTRY_H
#define PTXVM_VM_DRIVER_ENTRY_H

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct vm_inquiry;
struct vm_report;

/* What dlsym would find in the stand-in libcuda.so.1 under this exact symbol ("cuMemAlloc_v2",
 * "cuLaunchKernel_ptsz", VM_EXTRAS_SYMBOL), or NULL. */
void *vm_driver_symbol(const char *name);

/* The one symbol that the machine has and NVIDIA's driver lacks: a vm_extras_function. */
#define VM_EXTRAS_SYMBOL "ptxvm_machine_extras"

/* The fault that ended a context and, as on a GPU, all others of its device. The strings live until
 * shutdown. */
typedef struct vm_fault_report {
  CUresult result;
  const char *message; /* The whole story: the cause, the kernel, block, thread and PTX line. */
  const char *kernel;  /* The symbol as it stands in the PTX. */
  uint32_t block[3];
  uint32_t thread[3];
  uint32_t ptx_line; /* 0 where no one instruction is to blame. */
} vm_fault_report;

/* Work on the host, in a stream's order, with the device's memory. */
typedef struct vm_job {
  /* Where the bytes at a device address lie, until the job ends. If they are not all allocated, the
   * context faults and the result is NULL. */
  void *(*reach)(struct vm_job *job, uint64_t address, uint64_t size, bool writes);
  /* These tell the checker. What is read is taken to reach the job's results. */
  void (*read)(struct vm_job *job, uint64_t address, uint64_t size);
  void (*wrote)(struct vm_job *job, uint64_t address, uint64_t size);
} vm_job;

/* It makes no driver call. It returns NULL, or a reason for which the context then faults. */
typedef const char *vm_job_function(vm_job *job, const void *data);

/* It only grows at the end: compare `size` with a member's offset before using a later one. */
typedef struct vm_extras {
  size_t size;

  /* Why the calling thread's latest failed driver call failed: a PTX diagnostic with its caret, the
   * instruction that a kernel was refused for, a sticky fault's message. It is empty where the
   * result code says it all, and lives until that thread's next driver call. */
  const char *(*last_message)(void);

  /* False, leaving `report` alone, where the context has not faulted or does not exist. */
  bool (*context_fault)(CUcontext context, vm_fault_report *report);

  /* cuModuleLoadData for an image of known size, which needs no closing NUL. Diagnostics and faults
   * call the PTX `name`, which may be NULL. After a success, last_message may hold a warning. */
  CUresult (*module_load)(CUmodule *module, const void *image, size_t size, const char *name);

  /* Destroys every context, stops the machine's threads and frees all that it holds; cuInit starts
   * it again. No other thread may be using the machine. */
  void (*shutdown)(void);

  /* Lends the machine a report, or takes it back once its launches have ended. False if another
   * is watching. */
  bool (*watch)(struct vm_report *report, bool begin);

  /* Until it is given NULL, what the machine refuses the calling thread goes to standard error
   * under this static name, unless PTXVM_VM_LOG is 0. */
  void (*tell_as)(const char *call);

  /* For the checker: a call of the runtime is about to return the failure `code`, or the thread has
   * asked for its last error. `library` is any address in the runtime. */
  void (*note_failure)(const char *call, int code, const char *name, const void *library);
  void (*note_look)(int code);

  /* Queues a job with a copy of `data`, or adds it to the stream's capture. `name` is static. */
  CUresult (*queue_job)(CUstream stream, const char *name, vm_job_function *run, const void *data,
                        size_t size);

  /* Has launches go through an inquiry, until it is given NULL. None may be under way. */
  void (*inquire)(struct vm_inquiry *inquiry);

  /* What CU_JIT_MAX_REGISTERS would have done for a module that module_load has just made. */
  void (*limit_registers)(CUmodule module, unsigned count);
} vm_extras;

typedef const vm_extras *vm_extras_function(void);

#endif
