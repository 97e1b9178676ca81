// The wrapper of each driver call. With tracing and fault injection off, it is one test and a jump.
#include "runtime/cu/observe.h"

#define CALL_THEN(...) (&call __VA_OPT__(, ) __VA_ARGS__)
#define DEFINE_WRAPPER(name, symbol, flags, parameters, arguments, letters)                        \
  static __attribute__((noinline)) CUresult observe_##name DRIVER_THEN parameters {                \
    static const call_description description = {#name, (flags), #arguments, (letters)};           \
    observed_call call = {.driver = driver, .description = &description};                          \
    bool proceed = observe_begin CALL_THEN arguments;                                              \
    if (!driver->name##_raw) return observe_end(&call, CUDA_ERROR_NOT_SUPPORTED);                  \
    return observe_end(&call, proceed ? driver->name##_raw arguments : CUDA_ERROR_UNKNOWN);        \
  }                                                                                                \
  CUresult drv_##name DRIVER_THEN parameters {                                                     \
    if (driver->name##_raw && !driver_is_observed()) return driver->name##_raw arguments;          \
    return observe_##name PASS_ON arguments;                                                       \
  }
#define PASS_ON(...) (driver __VA_OPT__(, ) __VA_ARGS__)

DRIVER_CALLS(DEFINE_WRAPPER)
