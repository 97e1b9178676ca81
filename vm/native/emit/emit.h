// Turns a planned kernel into LLVM's assembly language.
#ifndef VM_NATIVE_EMIT_EMIT_H
#define VM_NATIVE_EMIT_EMIT_H

#include "base/strbuf.h"
#include "vm/native/host.h"
#include "vm/native/plan.h"

// The module's one external function, a vm_native_code. It refers to nothing outside the module.
#define VM_NATIVE_ENTRY "run"

// A draft is shorter, and slower.
ptxvm_status vm_native_emit(const vm_native_plan *plan, vm_vectors vectors, bool is_draft,
                            strbuf *module);

#endif
