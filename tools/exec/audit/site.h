// A function of a program that `exec` has redirected. The audit module makes these, and hands those
// of compilers, cuRAND and Python modules to the library of hooks.
#ifndef TOOLS_EXEC_AUDIT_SITE_H
#define TOOLS_EXEC_AUDIT_SITE_H

#include <stddef.h>

// `exec` sets it to "vm" or "gpu".
#define EXEC_VARIABLE "PTXVM_EXEC"

// Within PREFIX/lib/ptxvm.
#define EXEC_AUDIT_FILE "exec/libptxvm-audit.so"
#define EXEC_HOOKS_FILE "exec/libptxvm-hooks.so"

typedef struct exec_site {
  void *_Atomic target; // Where its calls go. The code that jumps there relies on its being first.
  const char *stand_in; // The library that has its replacement; NULL for a hook.
  void *original;       // Of a hook.
  const struct exec_site *siblings; // All those of its file, up to one with no name.
  char name[96];
} exec_site;

// The exports of the library of hooks. The first gives the function to which a call goes on.
void *ptxvm_hook_call(const exec_site *site);
void ptxvm_hook_assembler(char **arguments);

#endif
