// What the files of the stand-in for CUDA's runtime share. The runtime's handles are the driver's,
// and so are the numbers of its errors. Everything here is thread-safe.
#ifndef RUNTIME_CUDART_CUDART_H
#define RUNTIME_CUDART_CUDART_H

#include <cuda_runtime_api.h>

#include "base/macros.h"
#include "runtime/cu/table.h"

#define CUDART_EXPORT __attribute__((visibility("default")))

// CUDA 13.1 brought it.
typedef struct cudaExecutionContext_st *cudaExecutionContext_t;

// The release that this library stands in for, whatever headers it was built with.
extern const int cudart_version;

// Returns from the current function if `call` fails.
#define CHECK(call)                                                                                \
  do {                                                                                             \
    cudaError_t checked = (call);                                                                  \
    if (checked != cudaSuccess) return checked;                                                    \
  } while (0)

// Makes a driver call, which the trace shows, and gives a cudaError_t.
#define DRIVER(name, ...) ((cudaError_t)drv_##name(cudart_driver, __VA_ARGS__))

static inline CUdeviceptr address_of(const void *pointer) { return (uintptr_t)pointer; }

static inline void *pointer_to(CUdeviceptr address) {
  return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): the API's own mixture.
}

// ---- context.c ----

// What must exist before a call can run.
typedef enum cudart_needs {
  NEEDS_NOTHING,
  NEEDS_DRIVER,
  NEEDS_CONTEXT,
  QUEUES_WORK, // Needs a context too, and the timeline shows it.
} cudart_needs;

// Starts the driver and makes a context current, as far as `needs` asks.
cudaError_t cudart_enter(cudart_needs needs);

// Set once cudart_enter has started the driver.
extern const driver_table *cudart_driver;

cudaError_t cudart_check_device(int device);

// Restarts the current context if it is a primary one that was reset through the driver. True if
// it did, so that a call is worth repeating.
bool cudart_revive_context(void) COLD;

// The calling thread's, after cudart_enter(NEEDS_CONTEXT).
CUcontext cudart_current_context(void);

// Makes it if need be, and leaves the current one alone.
cudaError_t cudart_primary_context(int device, CUcontext *context);

// ---- errors.c ----

// Keeps a failure as the thread's last error, and gives it. `call` is NULL if it has been
// explained.
cudaError_t cudart_record_failure(const char *call, cudaError_t error) COLD;

static inline cudaError_t cudart_leave(const char *call, cudaError_t result) {
  return result == cudaSuccess ? result : cudart_record_failure(call, result);
}

// Gives the machine the name of the call that is running, or NULL after it, for its refusals.
static inline void cudart_tell_as(const char *call) {
  if (cudart_driver->extras) cudart_driver->extras->tell_as(call);
}

// An error code has no room for a reason, so those that only ptxvm knows go to standard error.
void cudart_explain(const char *format, ...) PRINTF_LIKE(1, 2) COLD;

// ---- properties.c ----

// The member of a struct that holds one of the driver's attributes.
typedef struct cudart_field {
  int attribute;
  size_t offset;
  size_t size; // Of an int or a size_t.
} cudart_field;

void cudart_field_store(const cudart_field *field, void *record, int value);

// Lays out a device's properties as CUDA 12 does, in zeroed memory.
void cudart_properties_for_12(const struct cudaDeviceProp *later, int device, unsigned char *old);

// ---- exports.c ----

// The whole of a call that is lacking.
cudaError_t cudart_refuse(const char *name, atomic_flag *was_named);

// ---- The functions behind the exports ----

#define CALL(name, needs, parameters, ...) cudaError_t impl_##name parameters;
#define STREAM_CALL CALL
#define SYNC_CALL CALL
#define FORWARD(...)
#define STREAM_FORWARD(...)
#define SPECIAL(name)
#define LACKING(name)
#include "runtime/cudart/calls.def"

#endif
