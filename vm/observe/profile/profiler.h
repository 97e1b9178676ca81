// The profiler: an observer that counts what each instruction does. Launches may be observed from
// several threads at once; the rest is for one thread, after the last launch.
#ifndef VM_OBSERVE_PROFILE_PROFILER_H
#define VM_OBSERVE_PROFILE_PROFILER_H

#include <ptxvm/profile.h>

#include "base/strbuf.h"
#include "vm/observe/observer.h"

typedef struct vm_profiler vm_profiler;

ptxvm_status vm_profiler_create(vm_profiler **profiler);
void vm_profiler_destroy(vm_profiler *profiler); // NULL is allowed.

// The observer for one launch of `kernel`.
const vm_observer *vm_profiler_observer(vm_profiler *profiler, const vm_kernel *kernel);

// Sums the counts, once. It fails if memory ran out at any time.
ptxvm_status vm_profiler_finish(vm_profiler *profiler);

const ptxvm_profile *vm_profiler_view(const vm_profiler *profiler);

void profile_append_text(const ptxvm_profile *profile, strbuf *out);
void profile_append_json(const ptxvm_profile *profile, strbuf *out); // An array of kernels.

// A <section> for each kernel. It reads the source files, where they can be found.
void vm_profiler_append_html(const vm_profiler *profiler, strbuf *out);

#endif
