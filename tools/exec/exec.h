// The steps of `ptxvm exec`. Each records its failure for ptxvm_last_error.
#ifndef TOOLS_EXEC_EXEC_H
#define TOOLS_EXEC_EXEC_H

#include <limits.h>
#include <ptxvm/driver.h>

#include "tools/watching.h"

// Fails, with the remedy, if none of the file's kernels has PTX. What it cannot read, such as a
// script, passes.
ptxvm_status exec_check_program(const char *path, const ptxvm_device_info *machine);

// PREFIX/lib/ptxvm, for PREFIX/bin/ptxvm.
ptxvm_status exec_find_folder(char folder[PATH_MAX]);

// Sets up the environment so that programs use the stand-in runtime and, for the built-in
// machine, all the other stand-ins.
ptxvm_status exec_choose_libraries(bool on_machine);

// Whether the program is CUDA C++. exec_build gives a path to what nvcc makes of it, which is good
// in this process and its forks.
bool exec_is_source(const char *name);
ptxvm_status exec_build(const char *source, const ptxvm_device_info *device,
                        char program[PATH_MAX]);

// A bare shell gets nvcc at the end of its PATH, if that has none and ptxvm knows of one.
void exec_offer_nvcc(char **command);

// Replaces this process with the program, or else says why not and gives the exit code.
int exec_become(const char *program, char **arguments);

typedef struct exec_watch {
  watching flags;
  bool json;
  bool requires_launch;
} exec_watch;

// Runs the program to its end, shows its report, and gives the exit code.
int exec_watched(const exec_watch *watch, const char *program, char **arguments);

#endif
