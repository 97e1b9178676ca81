// The frame of a public call: it pins the handles that the call uses, so that no release can pull
// them away, and keeps their context current.
//
//   api_call call;
//   TRY(call_begin(&call, HANDLE_EVENT, event.bits));
//   return call_end(&call, wait_for(call.subject));
#ifndef RUNTIME_DRIVER_CALL_H
#define RUNTIME_DRIVER_CALL_H

#include "base/error.h"
#include "runtime/driver/context.h"

#define REQUIRE_ARGUMENT(pointer)                                                                  \
  do {                                                                                             \
    if (!(pointer))                                                                                \
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s: `%s` is NULL", __func__, #pointer);      \
  } while (0)

// The output is zero from here on, unless the call succeeds.
#define REQUIRE_OUTPUT(pointer)                                                                    \
  do {                                                                                             \
    if (!(pointer))                                                                                \
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s: `%s` is NULL", __func__, #pointer);      \
    memset((void *)(pointer), 0, sizeof(__typeof__(*(pointer))));                                  \
  } while (0)

typedef struct rt_stream rt_stream;

typedef struct api_call {
  rt_context *context;
  void *subject;     // The first handle's object.
  rt_stream *stream; // From call_add_stream; NULL for the default stream.
  resource *pinned[4];
  pthread_rwlock_t *held[3];
  unsigned pinned_count, held_count;
  context_visit visit;
  bool catches_up; // The call may block anyway, so it ends with resource_catch_up.
} api_call;

extern _Thread_local bool call_is_in_callback;

// These are inline for the sake of the launch, whose cost is mostly that of fetching its code.

ptxvm_status call_refuse_thread(void) COLD;
ptxvm_status call_wrong_context(const api_call *call, const resource *object,
                                const char *role) COLD;

// Fails inside a host callback, and in a forked child.
static inline ptxvm_status call_check_thread(void) {
  bool is_forked = atomic_load_explicit(&driver_is_forked, memory_order_relaxed);
  return is_forked || call_is_in_callback ? call_refuse_thread() : PTXVM_OK;
}

// Pins a handle and its context. That is all, so it works in a callback and in a dead context.
// After a failure of this or of call_begin there is no call to end.
static inline ptxvm_status call_pin(api_call *call, handle_kind kind, uint64_t handle) {
  *call = (api_call){0};
  if (kind == HANDLE_CONTEXT) {
    call->subject = call->context = handle_pin(resource_table(HANDLE_CONTEXT), handle);
    return call->context ? PTXVM_OK : PTXVM_ERROR_INVALID_HANDLE;
  }
  resource *object = resource_pin(kind, handle);
  if (!object) return PTXVM_ERROR_INVALID_HANDLE;
  // The context's memory is still there: its release waits for this pin before freeing it.
  call->context = handle_pin(resource_table(HANDLE_CONTEXT), object->context->handle);
  if (!call->context) {
    resource_unpin(object);
    return PTXVM_ERROR_INVALID_HANDLE;
  }
  call->subject = call->pinned[call->pinned_count++] = object;
  return PTXVM_OK;
}

// Checks that the pinned context is alive, and makes it current.
ptxvm_status call_enter(api_call *call);

// All three of the above.
ptxvm_status call_begin(api_call *call, handle_kind kind, uint64_t handle);

// Pins another handle, which must be of the same context. `role` names it in messages.
static inline ptxvm_status call_add(api_call *call, handle_kind kind, uint64_t handle,
                                    const char *role, void **object) {
  resource *added = resource_pin(kind, handle);
  if (!added) return PTXVM_ERROR_INVALID_HANDLE;
  call->pinned[call->pinned_count++] = added;
  *object = added;
  return added->context == call->context ? PTXVM_OK : call_wrong_context(call, added, role);
}

// Holds one of the gates that context.h lists, until the call ends: with other calls, or alone.
static inline void call_share(api_call *call, pthread_rwlock_t *gate) {
  pthread_rwlock_rdlock(call->held[call->held_count++] = gate);
}

static inline void call_own(api_call *call, pthread_rwlock_t *gate) {
  pthread_rwlock_wrlock(call->held[call->held_count++] = gate);
}

// Undoes all of the above but the context's pin, and passes on the first failure.
static inline ptxvm_status call_unwind(api_call *call, ptxvm_status status) {
  while (call->held_count) pthread_rwlock_unlock(call->held[--call->held_count]);
  for (unsigned i = 0; i < call->pinned_count; i++) resource_unpin(call->pinned[i]);
  if (UNLIKELY(call->catches_up)) resource_catch_up(call->context);
  return UNLIKELY(call->visit.is_inside) ? context_leave(call->context, call->visit, status)
                                         : status;
}

static inline ptxvm_status call_end(api_call *call, ptxvm_status status) {
  status = call_unwind(call, status);
  context_unpin(call->context);
  return status;
}

#endif
