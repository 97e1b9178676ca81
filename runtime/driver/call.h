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
  unsigned pinned_count;
  bool pushed;
  bool catches_up; // The call may block anyway, so it ends with resource_catch_up.
} api_call;

extern _Thread_local bool call_is_in_callback;

// Fails inside a host callback, and in a forked child.
ptxvm_status call_check_thread(void);

// Pins a handle and its context. That is all, so it works in a callback and in a dead context.
ptxvm_status call_pin(api_call *call, handle_kind kind, uint64_t handle);

// Also checks that the driver can be called, and makes the context current. After a failure of
// either of these there is no call to end.
ptxvm_status call_begin(api_call *call, handle_kind kind, uint64_t handle);

// Pins another handle, which must be of the same context. `role` names it in messages.
ptxvm_status call_add(api_call *call, handle_kind kind, uint64_t handle, const char *role,
                      void **object);
ptxvm_status call_add_stream(api_call *call, ptxvm_stream stream);

ptxvm_status call_wrong_context(const api_call *call, const resource *object, const char *role);

// Undoes all of the above, and passes on the first failure.
ptxvm_status call_end(api_call *call, ptxvm_status status);

#endif
