// Takes the kernels from a file that has host code too, such as main and <iostream>.
#ifndef TOOLS_RUN_WHOLE_PROGRAM_H
#define TOOLS_RUN_WHOLE_PROGRAM_H

#include <ptxvm/driver.h>

// Whether the file defines main or launches a kernel. It leaves the thread's error alone.
bool run_is_whole_program(const char *path);

// As ptxvm_module_load_file, with nvcc in place of NVRTC.
ptxvm_status run_load_whole_program(ptxvm_context context, const char *path,
                                    const ptxvm_compile_options *options, ptxvm_module *module);

#endif
