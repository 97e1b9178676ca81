// The life of a context, and the stack of current ones.
#include "vm/libcuda/context.h"

#include <stdio.h>

#include "base/clock.h"
#include "vm/libcuda/graphs/capture.h"
#include "vm/libcuda/memory/memory.h"
#include "vm/libcuda/tell.h"

enum { STACK_ENTRIES = 256, API_VERSION = 3020, FAULT_DELAY_NS = 200000000 };

// Repeats share an entry, since some programs push one context again and again and never pop it.
static _Thread_local struct {
  size_t depth;
  struct {
    CUcontext handle;
    size_t repeats;
  } entries[STACK_ENTRIES];
} stack;

static CUcontext stack_top(void) {
  return stack.depth > 0 ? stack.entries[stack.depth - 1].handle : NULL;
}

static CUresult stack_push(CUcontext handle) {
  if (handle != stack_top()) {
    if (stack.depth == STACK_ENTRIES)
      return vmd_fail(CUDA_ERROR_OUT_OF_MEMORY, "over %d contexts are pushed", STACK_ENTRIES);
    stack.entries[stack.depth].handle = handle;
    stack.entries[stack.depth++].repeats = 0;
  }
  stack.entries[stack.depth - 1].repeats++;
  return CUDA_SUCCESS;
}

static void stack_pop(void) {
  if (stack.depth > 0 && --stack.entries[stack.depth - 1].repeats == 0) stack.depth--;
}

const vmd_class vmd_context_class = {
    .name = "context", .size = sizeof(vmd_context), .not_found = CUDA_ERROR_INVALID_CONTEXT};

vmd_context *vmd_current(void) { return vmd_lookup(&vmd_context_class, stack_top()); }

static CUresult refuse_destroyed(void) {
  return vmd_fail(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context has been destroyed");
}

static CUresult fault_status(const vmd_fault *fault) {
  if (fault->result == CUDA_SUCCESS) return CUDA_SUCCESS;
  bool known = fault->noticed || clock_now_ns() - fault->time_ns > FAULT_DELAY_NS;
  if (!known) return CUDA_SUCCESS;
  vmd_tell_returned_fault(fault->result, fault->detail.message);
  return vmd_fail(fault->result, "%s", fault->detail.message);
}

CUresult vmd_context_status(const vmd_context *context) {
  return context->active ? fault_status(vmd_context_fault(context)) : refuse_destroyed();
}

static CUresult find_active(CUcontext handle, vmd_context **context) {
  if (handle == NULL) handle = stack_top();
  if (handle == NULL)
    return vmd_fail(CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
  *context = vmd_lookup(&vmd_context_class, handle);
  if (*context == NULL && handle != stack_top())
    return vmd_fail(CUDA_ERROR_INVALID_CONTEXT, "%p is not a live context", (void *)handle);
  return *context != NULL && (*context)->active ? CUDA_SUCCESS : refuse_destroyed();
}

CUresult vmd_context_usable(CUcontext handle, vmd_context **context) {
  CHECK(find_active(handle, context));
  return vmd_context_status(*context);
}

void vmd_context_flush(vmd_context *context) {
  if (context->output.length == 0) return;
  (void)fwrite(context->output.data, 1, context->output.length, stdout);
  (void)fflush(stdout);
  strbuf_clear(&context->output);
}

void vmd_context_print(void *user, bool is_error, const char *text, size_t length) {
  vmd_context *context = user;
  vmd_lock();
  context->has_printed = true;
  // A GPU would drop the oldest text here. Printing it early loses nothing.
  if (is_error || context->output.length >= context->limits[CU_LIMIT_PRINTF_FIFO_SIZE])
    vmd_context_flush(context);
  if (is_error) {
    (void)fwrite(text, 1, length, stderr);
  } else {
    strbuf_append(&context->output, text, length);
  }
  vmd_unlock();
}

static const vmd_fault *notice_fault(const vmd_context *context) {
  vmd_fault *fault = vmd_context_fault(context);
  fault->noticed = fault->result != CUDA_SUCCESS;
  return fault;
}

CUresult vmd_context_notice(vmd_context *context) {
  vmd_context_flush(context);
  vmd_pools_settle();
  notice_fault(context);
  return vmd_context_status(context);
}

static void cancel_all_on(CUdevice device) {
  for (vmd_context *each = vmd_first(&vmd_context_class); each != NULL; each = vmd_next(each))
    if (each->device == device) atomic_store(&each->cancel, true);
}

void vmd_context_fail(vmd_context *context, CUresult result, const vm_fault *detail,
                      const char *kernel) {
  vmd_fault *fault = vmd_context_fault(context);
  if (fault->result != CUDA_SUCCESS) return;
  *fault = (vmd_fault){.result = result,
                       .time_ns = clock_now_ns(),
                       .detail = *detail,
                       .kernel = kernel != NULL ? mem_strdup(kernel) : NULL};
  vmd_tell_fault(result, detail->message);
  cancel_all_on(context->device);
  atomic_store(&context->cancel, true); // It has no handle if it is being destroyed.
}

CUresult vmd_context_new(CUdevice device, vmd_context **context) {
  *context = vmd_new_published(&vmd_context_class, NULL);
  if (*context == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  (*context)->device = device;
  return CUDA_SUCCESS;
}

CUresult vmd_context_activate(vmd_context *context, unsigned flags) {
  // Another thread may still be tearing down a primary context.
  while (!context->active && context->legacy_stream != NULL) vmd_wait_for_progress();
  if (context->active) return CUDA_SUCCESS;
  CHECK(fault_status(notice_fault(context)));
  context->legacy_stream = vmd_stream_new(context, CU_STREAM_DEFAULT, 0);
  if (context->legacy_stream == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  context->flags = flags;
  context->cache_config = CU_FUNC_CACHE_PREFER_NONE;
  context->shared_config = CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE;
  context->peer_devices = 0;
  context->has_printed = false;
  vmd_context_default_limits(context);
  atomic_store(&context->cancel, false);
  context->active = true;
  return CUDA_SUCCESS;
}

void vmd_context_deactivate(vmd_context *context) {
  if (!context->active) return;
  context->active = false;
  vmd_retain(context);
  while (context->tasks != NULL) vmd_wait_for_progress();
  vmd_context_flush(context);
  vmd_retire_in(context);
  if (context->heap != NULL) vm_heap_destroy(context->heap);
  context->heap = NULL;
  context->legacy_stream = NULL;
  strbuf_free(&context->output);

  vmd_announce_progress();
  vmd_release(context);
}

static void destroy(vmd_context *context) {
  vmd_retain(context);
  vmd_retire(context);
  vmd_context_deactivate(context);
  vmd_release(context);
}

void vmd_contexts_stop(void) {
  for (CUdevice device = 0; device < vmd.device_count; device++) cancel_all_on(device);
  for (vmd_context *context; (context = vmd_first(&vmd_context_class)) != NULL;) destroy(context);
  stack.depth = 0;
}

CUresult vmd_context_check_flags(unsigned flags) {
  unsigned schedule = flags & CU_CTX_SCHED_MASK;
  bool several_schedules = (schedule & (schedule - 1)) != 0;
  return flags > CU_CTX_FLAGS_MASK || several_schedules ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult vm_cuCtxCreate_v2(CUcontext *handle, unsigned flags, CUdevice device) {
  if (handle == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_device_check(device));
  CHECK(vmd_context_check_flags(flags));
  vmd_context *context = NULL;
  CHECK(vmd_context_new(device, &context));
  CUresult result = vmd_context_activate(context, flags);
  if (result == CUDA_SUCCESS) result = stack_push(vmd_handle(context));
  if (result == CUDA_SUCCESS) {
    *handle = vmd_handle(context);
  } else {
    destroy(context);
  }
  return result;
}

CUresult vm_cuCtxCreate_v3(CUcontext *handle, CUexecAffinityParam *affinities, int count,
                           unsigned flags, CUdevice device) {
  if (affinities != NULL && count > 0) return CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
  return vm_cuCtxCreate_v2(handle, flags, device);
}

CUresult vm_cuCtxCreate_v4(CUcontext *handle, CUctxCreateParams *params, unsigned flags,
                           CUdevice device) {
  if (params == NULL) return vm_cuCtxCreate_v2(handle, flags, device);
  if (params->cigParams != NULL)
    return vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "the built-in machine has no graphics to share with");
  return vm_cuCtxCreate_v3(handle, params->execAffinityParams, params->numExecAffinityParams, flags,
                           device);
}

CUresult vm_cuCtxDestroy_v2(CUcontext handle) {
  if (handle == NULL) return CUDA_ERROR_INVALID_VALUE;
  vmd_context *context = NULL;
  if (vmd_find(&vmd_context_class, handle, &context) != CUDA_SUCCESS) return refuse_destroyed();
  if (context == vmd.devices[context->device].primary)
    return vmd_fail(CUDA_ERROR_INVALID_CONTEXT, "a primary context is released, not destroyed");
  if (handle == stack_top()) stack_pop();
  destroy(context);
  return CUDA_SUCCESS;
}

CUresult vm_cuCtxAttach(CUcontext *handle, unsigned flags) {
  if (handle == NULL || flags != 0) return CUDA_ERROR_INVALID_VALUE;
  vmd_current()->attachments++;
  *handle = stack_top();
  return CUDA_SUCCESS;
}

CUresult vm_cuCtxDetach(CUcontext handle) {
  vmd_context *context = vmd_current();
  if (context == NULL || handle != stack_top()) return CUDA_ERROR_INVALID_CONTEXT;
  if (context->attachments == 0) return vm_cuCtxDestroy_v2(handle);
  context->attachments--;
  return CUDA_SUCCESS;
}

CUresult vm_cuCtxPushCurrent_v2(CUcontext handle) {
  if (handle == NULL) return CUDA_ERROR_INVALID_VALUE;
  vmd_context *context = NULL;
  CHECK(vmd_find(&vmd_context_class, handle, &context));
  return stack_push(handle);
}

CUresult vm_cuCtxPopCurrent_v2(CUcontext *handle) {
  if (stack.depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
  if (handle != NULL) *handle = stack_top();
  stack_pop();
  return CUDA_SUCCESS;
}

CUresult vm_cuCtxSetCurrent(CUcontext handle) {
  vmd_context *context = NULL;
  if (handle != NULL) CHECK(vmd_find(&vmd_context_class, handle, &context));
  stack_pop();
  return handle != NULL ? stack_push(handle) : CUDA_SUCCESS;
}

CUresult vm_cuCtxGetCurrent(CUcontext *handle) {
  if (handle == NULL) return CUDA_ERROR_INVALID_VALUE;
  *handle = stack_top();
  return CUDA_SUCCESS;
}

CUresult vm_cuCtxGetDevice_v2(CUdevice *device, CUcontext handle) {
  vmd_context *context = NULL;
  if (handle == NULL) handle = stack_top();
  CHECK(vmd_find(&vmd_context_class, handle, &context));
  if (device == NULL) return CUDA_ERROR_INVALID_VALUE;
  *device = context->device;
  return CUDA_SUCCESS;
}

CUresult vm_cuCtxGetDevice(CUdevice *device) { return vm_cuCtxGetDevice_v2(device, NULL); }

// The legacy stream's id serves, since a primary context gets a new id each time it starts.
CUresult vm_cuCtxGetId(CUcontext handle, unsigned long long *id) {
  vmd_context *context = NULL;
  CHECK(find_active(handle, &context));
  if (id == NULL) return CUDA_ERROR_INVALID_VALUE;
  *id = context->legacy_stream->id;
  return CUDA_SUCCESS;
}

CUresult vm_cuCtxGetFlags(unsigned *flags) {
  vmd_context *context = NULL;
  CHECK(find_active(NULL, &context));
  if (flags == NULL) return CUDA_ERROR_INVALID_VALUE;
  bool is_primary = context == vmd.devices[context->device].primary;
  *flags = context->flags | (is_primary ? CU_CTX_MAP_HOST : 0);
  return CUDA_SUCCESS;
}

CUresult vm_cuCtxGetApiVersion(CUcontext handle, unsigned *version) {
  vmd_context *context = NULL;
  CHECK(find_active(handle, &context));
  if (version == NULL) return CUDA_ERROR_INVALID_VALUE;
  *version = API_VERSION;
  return CUDA_SUCCESS;
}

CUresult vm_cuCtxSynchronize_v2(CUcontext handle) {
  vmd_context *context = NULL;
  CHECK(vmd_context_usable(handle, &context));
  CHECK(vmd_capture_forbid_in(context));
  return vmd_context_wait(context);
}

CUresult vm_cuCtxSynchronize(void) { return vm_cuCtxSynchronize_v2(NULL); }
