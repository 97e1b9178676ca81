// The steps of `ptxvm exec`. Each records its failure for ptxvm_last_error.
#ifndef TOOLS_EXEC_EXEC_H
#define TOOLS_EXEC_EXEC_H

#include <ptxvm/driver.h>

#include "tools/watching.h"

// Fails, with the nvcc flags that help, if the way that the file was built keeps it from running
// on `device`. What it cannot read, such as a script, passes.
ptxvm_status exec_check_program(const char *path, const ptxvm_device_info *device);

// Sets up the environment so that programs load the stand-in runtime and, for the built-in
// machine, the stand-in driver.
ptxvm_status exec_choose_libraries(bool on_machine);

// Replaces this process with the program, or else says why not and gives the exit code.
int exec_become(const char *program, char **arguments);

typedef struct exec_watch {
  watching flags;
  bool json;
} exec_watch;

// Runs the program to its end, shows its report, and gives the exit code.
int exec_watched(const exec_watch *watch, const char *program, char **arguments);

#endif
