// What the layers share about checking and profiling: the variables that ask for them, and the
// refusal on a GPU.
#ifndef BASE_WATCHING_H
#define BASE_WATCHING_H

#include "base/error.h"
#include "base/settings.h"

static inline bool environment_asks_to_check(void) { return setting_is_on("PTXVM_CHECK"); }
static inline bool environment_asks_to_profile(void) { return setting_is_on("PTXVM_PROFILE"); }
static inline bool environment_asks_for_nan(void) { return setting_is_on("PTXVM_FIRST_NAN"); }

static inline bool environment_asks_to_watch(void) {
  return environment_asks_to_check() || environment_asks_to_profile();
}

static inline ptxvm_status refuse_to_watch_gpu(const char *device) {
  return error_set(PTXVM_ERROR_UNSUPPORTED,
                   "checking and profiling need the built-in machine, and %s is a GPU: use "
                   "--device vm or PTXVM_DEVICE=vm, or on a GPU compute-sanitizer and ncu",
                   device);
}

#endif
