// Takes the kernels from a file that has host code too, such as main and <iostream>.
#ifndef TOOLS_WHOLE_PROGRAM_H
#define TOOLS_WHOLE_PROGRAM_H

#include <ptxvm/compile.h>

// Whether `status` is NVRTC's refusal of a file that defines main or launches a kernel. It leaves
// the thread's error alone.
bool whole_program_needs_nvcc(const char *path, ptxvm_status status);

// Compiles it with nvcc for options->arch, to the `kind` "ptx", "cubin" or "fatbin", with line
// information. `*code` ends with a NUL, and is for mem_free.
ptxvm_status whole_program_compile(const char *path, const ptxvm_compile_options *options,
                                   const char *kind, char **code, size_t *size);

#endif
