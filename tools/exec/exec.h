// The steps of `ptxvm exec`. Each records its failure for ptxvm_last_error.
#ifndef TOOLS_EXEC_EXEC_H
#define TOOLS_EXEC_EXEC_H

#include <ptxvm/driver.h>

// Fails, with the nvcc flags that help, if the way that the file was built keeps it from running
// on `device`. What it cannot read, such as a script, passes.
ptxvm_status exec_check_program(const char *path, const ptxvm_device_info *device);

// Sets up the environment so that programs load the stand-in runtime and, for the built-in
// machine, the stand-in driver.
ptxvm_status exec_choose_libraries(bool on_machine);

#endif
