// A context: the driver's, with the resources made in it and what is known of its health.
#ifndef RUNTIME_DRIVER_CONTEXT_H
#define RUNTIME_DRIVER_CONTEXT_H

#include "runtime/driver/device.h"
#include "runtime/driver/fault.h"
#include "runtime/driver/resource.h"

typedef enum context_origin { CONTEXT_NEW, CONTEXT_PRIMARY, CONTEXT_ADOPTED } context_origin;

// A waiting writer goes first, so no thread may take a gate twice.
#define GATE_INITIALIZER PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP

struct rt_context {
  ptxvm_context_info info;
  const driver_table *driver;
  const rt_device *device;
  CUcontext raw;
  uint64_t handle;
  struct handle_slot *slot;
  context_origin origin;
  bool synchronous;
  bool closing; // It is idle and being released, so one thread has it to itself.

  // Never held while waiting for the device, since host callbacks take it.
  pthread_mutex_t lock;
  resource *resources;
  _Atomic(resource *) put_off;
  struct rt_graph *captures;
  _Atomic(CUmemoryPool) pool;

  // Most calls share these gates, and the few that change what they guard take them alone. They are
  // taken in this order, with a stream's own gate after the first. Host callbacks take none.
  pthread_rwlock_t reload_gate;         // Where modules' variables are.
  pthread_rwlock_t default_stream_gate; // Whether using that stream would spoil a capture.
  pthread_rwlock_t capture_gate;        // Whether a capture may begin.
  atomic_uint capture_count;            // Of ptxvm's own.

  pthread_mutex_t attachment_lock; // Recursive: one attachment may ask for another.
  struct attachment *attachments;

  pthread_mutex_t staging_lock; // Held for the whole of a staged copy.
  struct staging *staging;

  fault_log faults;
};

// Makes a driver call in the context, which must be current, and gives a status. A failure is
// recorded as the thread's error, and a kernel fault on the context too.
#define CU(context, name, ...)                                                                     \
  context_check((context), #name, drv_##name((context)->driver __VA_OPT__(, ) __VA_ARGS__))

static inline ptxvm_status context_check(rt_context *context, const char *call, CUresult result) {
  if (result == CUDA_SUCCESS) return PTXVM_OK;
  ptxvm_status status = fault_note_failure(context, call, result);
  return status != PTXVM_OK ? status : PTXVM_ERROR_DRIVER;
}

static inline ptxvm_context context_handle(const rt_context *context) {
  return (ptxvm_context){context->handle};
}

static inline void context_unpin(const rt_context *context) { handle_unpin_slot(context->slot); }

// What context_enter changed for its thread.
typedef struct context_visit {
  bool is_inside, pushed;
  CUstreamCaptureMode capture_mode;
} context_visit;

// Makes the context current until context_leave, which passes on the first failure. Meanwhile the
// thread may allocate, free and wait, even while other code captures in a mode that forbids it.
ptxvm_status context_enter(rt_context *context, context_visit *visit);
ptxvm_status context_leave(rt_context *context, context_visit visit, ptxvm_status status);

// For releases, which succeed in a dead context and once the driver has shut down at exit.
ptxvm_status context_forgive(ptxvm_status status);

#endif
