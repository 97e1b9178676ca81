// A context's record of recent launches, and of the fault that killed it. A fault surfaces in some
// later call; the launches that had not been seen to finish by then are its suspects.
#ifndef RUNTIME_DRIVER_FAULT_H
#define RUNTIME_DRIVER_FAULT_H

#include <ptxvm/driver.h>

#include "base/macros.h"
#include "runtime/cu/table.h"

enum { FAULT_LAUNCHES_KEPT = 32 };

typedef struct rt_context rt_context;

// Launches write these without a lock, so each field is an atomic of its own.
typedef struct logged_launch {
  _Atomic uint64_t number; // 0 once it is known to have finished.
  _Atomic(const char *) kernel;
  _Atomic(const void *) owner; // Of the kernel's name.
  _Atomic uint64_t stream;
  _Atomic uint64_t grid, block;
} logged_launch;

typedef struct fault_log {
  _Atomic uint64_t launch_count;
  _Atomic uint64_t finished_count; // All launches up to this number have finished.
  _Atomic uint64_t run_stream;     // The stream of the latest launches,
  _Atomic uint64_t run_start;      // and how many came before those.
  _Atomic int result;              // The fault's CUresult, or 0. The next two are set before it.
  const char *call;
  struct fault_story *story; // NULL if memory ran out.
  logged_launch launches[FAULT_LAUNCHES_KEPT];
} fault_log;

static inline bool fault_is_dead(const fault_log *log) {
  return atomic_load_explicit(&log->result, memory_order_acquire) != 0;
}

static inline uint64_t fault_launch_count(const fault_log *log) { return log->launch_count; }

// No device takes a y or z of over 16 bits.
static inline uint64_t fault_pack_extent(ptxvm_dim3 extent) {
  return extent.x | (uint64_t)extent.y << 32 | (uint64_t)extent.z << 48;
}

#define FAULT_STORE(field, value) atomic_store_explicit(&(field), (value), memory_order_release)

// `kernel` must stay valid until fault_forget_owner is called for `owner`.
static inline void fault_note_launch(fault_log *log, const char *kernel, const void *owner,
                                     const ptxvm_launch_options *shape) {
  uint64_t number = ++log->launch_count;
  if (UNLIKELY(log->run_stream != shape->stream.bits)) {
    FAULT_STORE(log->run_start, number - 1);
    FAULT_STORE(log->run_stream, shape->stream.bits);
  }
  logged_launch *launch = &log->launches[number % FAULT_LAUNCHES_KEPT];
  FAULT_STORE(launch->grid, fault_pack_extent(shape->grid));
  FAULT_STORE(launch->block, fault_pack_extent(shape->block));
  FAULT_STORE(launch->owner, owner);
  FAULT_STORE(launch->kernel, kernel);
  FAULT_STORE(launch->stream, shape->stream.bits);
  FAULT_STORE(launch->number, number);
}

void fault_forget_owner(rt_context *context, const void *owner);

// After a successful wait; `launch_count` was read before it.
void fault_note_idle(fault_log *log, uint64_t launch_count);
void fault_note_stream_idle(fault_log *log, uint64_t launch_count, uint64_t stream);

// Records a failed driver call as the thread's error, and on the context if it is a fault.
ptxvm_status fault_note_failure(rt_context *context, const char *call, CUresult result) COLD;

// Records the dead context's fault as the thread's error.
ptxvm_status fault_raise(const rt_context *context);

void fault_log_free(fault_log *log);

#endif
