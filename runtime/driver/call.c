// Pins handles and enters their context for the length of a public call.
#include "runtime/driver/call.h"

_Thread_local bool call_is_in_callback;

ptxvm_status call_check_thread(void) {
  if (atomic_load_explicit(&driver_is_forked, memory_order_relaxed)) return driver_refuse_fork();
  if (call_is_in_callback)
    return error_set(PTXVM_ERROR_INVALID_STATE,
                     "a host callback may only read infos and release handles other than contexts");
  return PTXVM_OK;
}

ptxvm_status call_pin(api_call *call, handle_kind kind, uint64_t handle) {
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

ptxvm_status call_begin(api_call *call, handle_kind kind, uint64_t handle) {
  TRY(call_check_thread());
  TRY(call_pin(call, kind, handle));
  ptxvm_status status = fault_is_dead(&call->context->faults)
                            ? fault_raise(call->context)
                            : context_enter(call->context, &call->pushed);
  if (status != PTXVM_OK) call_end(call, status);
  return status;
}

ptxvm_status call_wrong_context(const api_call *call, const resource *object, const char *role) {
  return error_set(PTXVM_ERROR_WRONG_CONTEXT,
                   "%s belongs to another context (on %s) than this call's (on %s)", role,
                   object->context->device->id, call->context->device->id);
}

ptxvm_status call_add(api_call *call, handle_kind kind, uint64_t handle, const char *role,
                      void **object) {
  resource *added = resource_pin(kind, handle);
  if (!added) return PTXVM_ERROR_INVALID_HANDLE;
  call->pinned[call->pinned_count++] = added;
  *object = added;
  return added->context == call->context ? PTXVM_OK : call_wrong_context(call, added, role);
}

ptxvm_status call_add_stream(api_call *call, ptxvm_stream stream) {
  if (!stream.bits) return PTXVM_OK;
  return call_add(call, HANDLE_STREAM, stream.bits, "the stream", (void **)&call->stream);
}

ptxvm_status call_end(api_call *call, ptxvm_status status) {
  for (unsigned i = 0; i < call->pinned_count; i++) resource_unpin(call->pinned[i]);
  if (call->catches_up) resource_catch_up(call->context);
  status = context_leave(call->context, call->pushed, status);
  context_unpin(call->context);
  return status;
}
