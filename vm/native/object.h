// Loads the object that LLVM made of a kernel. It needs no LLVM, which takes several times longer
// to open than a cached kernel may take to start.
#ifndef VM_NATIVE_OBJECT_H
#define VM_NATIVE_OBJECT_H

#include <ptxvm/core.h>

typedef struct vm_object {
  void *mapping;
  size_t size;
  void *entry;
} vm_object;

// `bytes` is an ELF file, aligned as from mem_alloc, which refers to nothing outside itself.
ptxvm_status vm_object_load(const char *bytes, size_t size, const char *entry, vm_object *object);
void vm_object_unload(vm_object *object); // Harmless on a zeroed one.

#endif
