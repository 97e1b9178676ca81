// Runs nvcc, for the files that NVRTC cannot take: those with host code.
#ifndef TOOLS_NVCC_H
#define TOOLS_NVCC_H

#include <limits.h>
#include <ptxvm/core.h>

#include "loader/jit/list.h"

// Makes an empty folder for temporary files.
ptxvm_status make_temporary_folder(char folder[PATH_MAX]);

// Runs `nvcc FLAGS SOURCE`, whose messages go to standard error. `appended`, which may be NULL, is
// compiled as if it followed the source. `output` names the result for this process and its forks,
// until `*descriptor` is closed; nothing is left on the disk.
ptxvm_status nvcc_build(const char *source, const char *appended, const jit_list *flags,
                        char output[PATH_MAX], int *descriptor);

// Has every later nvcc, of this process or of its children, take one more flag.
void nvcc_add_flag(const char *flag);

#endif
