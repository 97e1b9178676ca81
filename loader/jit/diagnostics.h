// Turns a compiler's log into the calling thread's error.
#ifndef LOADER_JIT_DIAGNOSTICS_H
#define LOADER_JIT_DIAGNOSTICS_H

#include <ptxvm/core.h>

// Records PTXVM_ERROR_COMPILE with the log's first error as the message, its position, and the
// whole log. `summary`, such as "k.cu did not compile", stands in where the log names no place.
ptxvm_status jit_fail_with_log(const char *summary, const char *log);

// Removes, in place, the warnings that libcu++ redefines a macro of a stand-in standard header. The
// values are the same, and only their spelling differs.
void jit_log_drop_redefinitions(char *log);

#endif
