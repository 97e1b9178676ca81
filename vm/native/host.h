// What this computer offers the native tier: a processor's vectors, and an LLVM.
#ifndef VM_NATIVE_HOST_H
#define VM_NATIVE_HOST_H

#include <limits.h>
#include <ptxvm/core.h>

#include "loader/jit/digest.h"

typedef enum vm_vectors {
  VM_VECTORS_NONE,
  VM_VECTORS_NEON,
  VM_VECTORS_AVX2,
  VM_VECTORS_AVX512,
  VM_VECTORS_AVX512_VBMI, // With permutes of bytes.
} vm_vectors;

#define VM_NO_VECTORS "native code needs AVX2 or NEON"

vm_vectors vm_host_vectors(void);
const char *vm_vector_name(vm_vectors vectors);
const char *vm_vector_features(vm_vectors vectors); // As LLVM spells them.

// Adds the processor's model and features.
void vm_digest_processor(jit_digest *digest);

typedef struct vm_llvm {
  char path[PATH_MAX];
  jit_digest stamp;
} vm_llvm;

// The newest that is installed, without loading it. NOT_FOUND says how to get one.
ptxvm_status vm_find_llvm(vm_llvm *llvm);

#endif
