// What the machine says on standard error, as PTXVM_VM_LOG asks. Nothing here needs the lock.
#ifndef VM_LIBCUDA_TELL_H
#define VM_LIBCUDA_TELL_H

#include <stdatomic.h>

#include "vm/libcuda/api.h"

// Whether the program can ask why a call failed: libptxvm can, and so can whoever has fetched the
// machine's extra symbol.
extern atomic_bool vmd_program_can_ask;

// For a call that failed with a message. A program may ignore a result and go on to a wrong answer,
// so each refusal that a GPU would not have made is told, once.
void vmd_tell_failure(const char *symbol, CUresult result, const char *message);

// For a kernel's fault. The first few are told, to a program that cannot ask.
void vmd_tell_fault(CUresult result, const char *message);

// A stand-in asks, and explains the faults that its own calls return. This tells the first fault
// where the program learns of it from the driver instead.
void vmd_tell_returned_fault(CUresult result, const char *message);

// A remark that is worth making once in a process.
void vmd_tell_remark(const char *message);

// The same for one that the user has asked for, which any program then prints.
void vmd_tell_as_asked(const char *message);

// Until it is given NULL, the calling thread's refusals are told under this static name, and even
// where PTXVM_VM_LOG is not set. The stand-ins above the driver use it, and call it as they start.
void vmd_tell_as(const char *call);

#endif
