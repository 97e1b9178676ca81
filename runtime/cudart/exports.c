// Makes the library's exports from calls.def. With tracing off, each adds a few tests to its work.
#include <string.h>

#include "runtime/cu/observe.h"
#include "runtime/cudart/cudart.h"
#include "runtime/cudart/tracing.h"

const int cudart_version = CUDART_STAND_IN_VERSION;

typedef void any_function(void);

typedef struct forwarded_call {
  call_description description;
  _Atomic(any_function *) function; // Once it has been looked up.
} forwarded_call;

static any_function *resolve(forwarded_call *call) {
  any_function *function = call->function;
  if (function) return function;
  void *symbol = driver_symbol(cudart_driver, call->description.name);
  memcpy((void *)&function, (const void *)&symbol, sizeof symbol);
  call->function = function;
  return function;
}

static cudaError_t wait_for_own_stream(cudaError_t queued) {
  return queued == cudaSuccess ? cudaStreamSynchronize(cudaStreamPerThread) : queued;
}

cudaError_t cudart_refuse(const char *name, atomic_flag *was_named) {
  trace_call trace;
  trace_begin(&trace, name);
  if (!atomic_flag_test_and_set(was_named))
    cudart_explain("the stand-in for CUDA's runtime lacks %s; it returns cudaErrorNotSupported",
                   name);
  trace_end(&trace, "cudaErrorNotSupported", "...");
  return cudart_record_failure(NULL, cudaErrorNotSupported);
}

#define AFTER_CALL(...) (&call __VA_OPT__(, ) __VA_ARGS__)
#define ON_OWN_STREAM(...) (__VA_ARGS__, cudaStreamPerThread)

// NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own.
#define CALL(name, needs, parameters, arguments, letters)                                          \
  CUDART_EXPORT cudaError_t name parameters;                                                       \
  cudaError_t name parameters {                                                                    \
    traced_call call = {.argument_names = #arguments, .argument_letters = (letters)};              \
    trace_begin(&call.trace, #name);                                                               \
    call.result = cudart_enter(needs);                                                             \
    if (call.result == cudaSuccess) {                                                              \
      if ((needs) != NEEDS_NOTHING) cudart_tell_as(#name);                                         \
      do call.result = impl_##name arguments;                                                      \
      while (call.result == cudaErrorContextIsDestroyed && cudart_revive_context());               \
      if ((needs) != NEEDS_NOTHING) cudart_tell_as(NULL);                                          \
    }                                                                                              \
    cudart_leave(#name, call.result);                                                              \
    if (trace_is_on()) cudart_trace_end AFTER_CALL arguments;                                      \
    return call.result;                                                                            \
  }

#define FORWARD(name, symbol, needs, parameters, arguments, letters)                               \
  static cudaError_t impl_##name parameters {                                                      \
    static forwarded_call forwarded = {.description = {#symbol,                                    \
                                                       (needs) == QUEUES_WORK ? CALL_QUEUES : 0,   \
                                                       #arguments, (letters)}};                    \
    cudaError_t(*callee) parameters = (cudaError_t(*) parameters)resolve(&forwarded);              \
    if (!callee) return cudaErrorCallRequiresNewerDriver;                                          \
    if (!trace_is_on()) return callee arguments;                                                   \
    observed_call call = {.driver = cudart_driver, .description = &forwarded.description};         \
    observe_begin AFTER_CALL arguments;                                                            \
    return (cudaError_t)observe_end(&call, (CUresult)callee arguments);                            \
  }                                                                                                \
  CALL(name, needs, parameters, arguments, letters)

#define STREAM_TWIN(name, parameters, arguments)                                                   \
  CUDART_EXPORT cudaError_t name##_ptsz parameters;                                                \
  cudaError_t name##_ptsz parameters {                                                             \
    if (!stream) stream = cudaStreamPerThread;                                                     \
    return name arguments;                                                                         \
  }

#define STREAM_CALL(name, needs, parameters, arguments, letters)                                   \
  CALL(name, needs, parameters, arguments, letters)                                                \
  STREAM_TWIN(name, parameters, arguments)

#define STREAM_FORWARD(name, symbol, needs, parameters, arguments, letters)                        \
  FORWARD(name, symbol, needs, parameters, arguments, letters)                                     \
  STREAM_TWIN(name, parameters, arguments)

#define SYNC_CALL(name, needs, parameters, arguments, letters)                                     \
  CALL(name, needs, parameters, arguments, letters)                                                \
  CUDART_EXPORT cudaError_t name##_ptds parameters;                                                \
  cudaError_t name##_ptds parameters {                                                             \
    return wait_for_own_stream(name##Async ON_OWN_STREAM arguments);                               \
  }

// NOLINTEND(bugprone-macro-parentheses)

#define SPECIAL(name)

// It has another name in C, since NVIDIA's header declares the real one with its parameters.
#define LACKING(name)                                                                              \
  CUDART_EXPORT cudaError_t lacking_##name(void) __asm__(#name);                                   \
  cudaError_t lacking_##name(void) {                                                               \
    static atomic_flag was_named = ATOMIC_FLAG_INIT;                                               \
    return cudart_refuse(#name, &was_named);                                                       \
  }

#include "runtime/cudart/calls.def"
