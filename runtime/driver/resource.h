// What every object in a context shares: a reference count, perhaps a handle, and a place in the
// context's list. The handle holds one reference; views, graphs and pooled buffers hold others.
//
// Destroying memory or code first waits for the device. That is not allowed inside a host callback
// or while a stream is capturing, so the work is then put off until resource_catch_up.
#ifndef RUNTIME_DRIVER_RESOURCE_H
#define RUNTIME_DRIVER_RESOURCE_H

#include <ptxvm/driver.h>

#include "base/handle.h"

typedef struct rt_context rt_context;
typedef struct resource resource;

// The hooks run with the context current, and any may be NULL.
typedef struct resource_type {
  handle_kind kind;
  size_t size;                                // Of the struct that starts with the resource.
  void (*on_release)(resource *object);       // Its handle has just died.
  bool (*is_on_device)(resource *object);     // Whether queued work could still be using it.
  ptxvm_status (*withdraw)(resource *object); // If so, ends that, with captures excluded.
  ptxvm_status (*destroy)(resource *object);  // Frees what it holds, even if half built.
} resource_type;

struct resource {
  const resource_type *type;
  rt_context *context;
  uint64_t handle; // 0 if it has none, or no longer.
  struct handle_slot *slot;
  atomic_uint references;
  atomic_bool released; // Its release was asked for, though the handle may not be dead yet.
  resource *prev, *next;
  resource *next_put_off;
};

extern handle_table resource_tables[HANDLE_GRAPH + 1];

static inline handle_table *resource_table(handle_kind kind) { return &resource_tables[kind]; }

// A zeroed object with one reference, or NULL with the error recorded.
void *resource_create(rt_context *context, const resource_type *type);

// Ends a constructor: hands the reference to a new handle if `status` is PTXVM_OK, else drops it.
ptxvm_status resource_publish(resource *object, ptxvm_status status, uint64_t *handle);

static inline void resource_retain(resource *object) { object->references++; }

// Drops a reference, leaving the thread's error alone. NULL is allowed.
void resource_drop(resource *object);

// The same, but a failure to free the object is recorded and returned.
ptxvm_status resource_drop_checked(resource *object);

// Frees an object that holds nothing and that nobody else refers to. Safe in a host callback.
void resource_forget(resource *object);

static inline void resource_unpin(const resource *object) { handle_unpin_slot(object->slot); }

// The handle's object, which is safe to use until resource_unpin, or NULL with the error recorded.
static inline void *resource_pin(handle_kind kind, uint64_t handle) {
  resource *object = handle_pin(resource_table(kind), handle);
  if (!object || !object->released) return object;
  resource_unpin(object);
  handle_record_invalid(resource_table(kind), handle);
  return NULL;
}

// The whole of a public release function.
ptxvm_status resource_release(handle_kind kind, uint64_t handle);

// Kills the handle and drops its reference. The thread must not have the object pinned.
ptxvm_status resource_kill(resource *object);

// A `withdraw` hook that only waits for the context's work.
ptxvm_status resource_wait(resource *object);

// Carries out what was put off, as far as is allowed now. The thread must have no resource pinned.
void resource_catch_up(rt_context *context);

// Once a context's handle is dead: waits for launches under way, and lets no more begin.
void resource_stop_launches(rt_context *context);

// Destroys all of a context's resources, once it is idle and no call is using it.
void resource_destroy_all(rt_context *context);

#endif
