// Carries a module's variables, and the buffers over them, into the code that replaces its own.
#ifndef RUNTIME_DRIVER_VARIABLES_H
#define RUNTIME_DRIVER_VARIABLES_H

#include "runtime/driver/code.h"

// The caller holds the context's reload gate alone. After a failure no buffer has moved.
ptxvm_status variables_carry(rt_code *from, rt_code *to);

#endif
