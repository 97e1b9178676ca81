// The native tier: hot kernels compiled by LLVM, with the interpreter's results.
#ifndef VM_NATIVE_NATIVE_H
#define VM_NATIVE_NATIVE_H

#include "base/strbuf.h"
#include "vm/interpret/launch.h"

// Sets the launch's `tier` as PTXVM_VM_TIER asks. INVALID_ARGUMENT for a value that it cannot have.
ptxvm_status vm_native_choose(vm_launch *launch);

// For tests, what `auto` comes to only after a while: it waits for a draft, and offers that the
// blocks whose x is n after n * n turns of their loops.
extern const struct vm_tier vm_native_hasty_tier;

// Whether hot kernels will run natively. Appends what with, or else why not and the remedy.
bool vm_native_describe(strbuf *out);

#endif
