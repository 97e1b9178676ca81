// Launch shapes, in the driver's terms.
#ifndef RUNTIME_CUDART_LAUNCH_H
#define RUNTIME_CUDART_LAUNCH_H

#include "runtime/cudart/cudart.h"

// The result points to `config`'s attributes.
CUlaunchConfig cudart_launch_config(const cudaLaunchConfig_t *config);

#endif
