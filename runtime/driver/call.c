// Enters a handle's context for the length of a public call, or says why it cannot.
#include "runtime/driver/call.h"

_Thread_local bool call_is_in_callback;

ptxvm_status call_refuse_thread(void) {
  if (driver_is_forked) return driver_refuse_fork();
  return error_set(PTXVM_ERROR_INVALID_STATE,
                   "a host callback may only read infos and release handles other than contexts");
}

ptxvm_status call_wrong_context(const api_call *call, const resource *object, const char *role) {
  return error_set(PTXVM_ERROR_WRONG_CONTEXT,
                   "%s belongs to another context (on %s) than this call's (on %s)", role,
                   object->context->device->id, call->context->device->id);
}

ptxvm_status call_enter(api_call *call) {
  if (fault_is_dead(&call->context->faults)) return fault_raise(call->context);
  return context_enter(call->context, &call->visit);
}

ptxvm_status call_begin(api_call *call, handle_kind kind, uint64_t handle) {
  TRY(call_check_thread());
  TRY(call_pin(call, kind, handle));
  ptxvm_status status = call_enter(call);
  if (status != PTXVM_OK) call_end(call, status);
  return status;
}
