// What `exec` does around a program's calls to CUDA's compilers, so that the machine can run their
// output; around its calls to cuRAND; and when it imports a framework. Where memory runs out, a
// compiler's call goes on unchanged.
#ifndef TOOLS_EXEC_HOOKS_HOOKS_H
#define TOOLS_EXEC_HOOKS_HOOKS_H

#include "base/strbuf.h"
#include "tools/exec/audit/site.h"

#define HOOK_EXPORT __attribute__((visibility("default")))

// A list of these ends with NULL.
typedef struct hook {
  const char *name;
  void *function; // It has the parameters of the function of that name.
} hook;

extern const hook curand_hooks[];
extern const hook nvrtc_hooks[];
extern const hook nvjitlink_hooks[];
void *hook_python_module(void);

// The function that the program called, for the start of a hook.
extern _Thread_local const exec_site *hook_site;

// A function of the same library, unhooked.
#define ORIGINAL(site, name) ((__typeof__(name) *)hook_original((site), #name))
void *hook_original(const exec_site *site, const char *name);

bool hook_has_option(const char *const *options, size_t count, const char *wanted);

// The options and one more, for mem_free.
const char **hook_add_option(const char *const *options, size_t count, const char *added);

// ---- source_lines.c ----

// ptxas leaves the lines of .loc and .file empty in the PTX that a cubin carries. Where a unit of
// `cubin` was made from `ptx`, this puts those lines back. The result is still a cubin for a GPU.
void cubin_restore_lines(strbuf *cubin, const char *ptx);

bool cubin_has_source_lines(const strbuf *cubin);

#endif
