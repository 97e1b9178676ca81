// Waits for a context's work. Call these between capture_exclude and capture_allow, unless the
// context is being released.
#ifndef RUNTIME_DRIVER_WAIT_H
#define RUNTIME_DRIVER_WAIT_H

#include "runtime/driver/context.h"

// cuCtxSynchronize, which spoils every capture in the context, other code's too.
ptxvm_status wait_spoiling_captures(rt_context *context);

// Waits for the same work, and spoils none.
ptxvm_status wait_for_context(rt_context *context);

// Waits for the default stream and those that ptxvm made. It goes before a free, which waits for
// the rest but holds up every other thread's calls meanwhile.
ptxvm_status wait_for_own_streams(rt_context *context);

#endif
