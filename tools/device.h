// Opens the device that the user chose.
#ifndef TOOLS_DEVICE_H
#define TOOLS_DEVICE_H

#include <ptxvm/driver.h>

// Says so on stderr if `device` is the built-in machine only because there is no GPU.
void cli_announce_device(const ptxvm_device_info *device);

// Makes a context on the device of --device or PTXVM_DEVICE, and announces it. `device` may be
// NULL.
ptxvm_status cli_open_context(ptxvm_context *context, const ptxvm_device_info **device);

#endif
