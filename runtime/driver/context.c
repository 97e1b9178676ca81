// Creates, enters and releases contexts, and keeps other libraries' attachments on them.
#include "runtime/driver/context.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/options.h"
#include "base/shutdown.h"
#include "base/watching.h"
#include "runtime/cu/timeline.h"
#include "runtime/driver/call.h"
#include "runtime/driver/capture.h"
#include "runtime/driver/staging.h"
#include "runtime/driver/wait.h"

typedef struct attachment {
  const ptxvm_attachment_type *type;
  void *data;
  struct attachment *next;
} attachment;

ptxvm_status context_enter(rt_context *context, context_visit *visit) {
  CUcontext current = NULL;
  *visit = (context_visit){0};
  TRY(CU(context, cuCtxGetCurrent, &current));
  if (current != context->raw) TRY(CU(context, cuCtxPushCurrent, context->raw));
  *visit = (context_visit){
      .is_inside = true,
      .pushed = current != context->raw,
      .capture_mode = driver_swap_capture_mode(context->driver, CU_STREAM_CAPTURE_MODE_RELAXED)};
  return PTXVM_OK;
}

ptxvm_status context_leave(rt_context *context, context_visit visit, ptxvm_status status) {
  if (visit.is_inside) driver_swap_capture_mode(context->driver, visit.capture_mode);
  if (!visit.pushed) return status;
  CUcontext popped = NULL;
  CUresult result = drv_cuCtxPopCurrent(context->driver, &popped);
  return status != PTXVM_OK ? status : context_check(context, "cuCtxPopCurrent", result);
}

ptxvm_status context_forgive(ptxvm_status status) {
  return status == PTXVM_ERROR_FAULT || status == PTXVM_ERROR_INVALID_STATE ? PTXVM_OK : status;
}

static void free_context(rt_context *context) {
  fault_log_free(&context->faults);
  pthread_mutex_destroy(&context->lock);
  pthread_mutex_destroy(&context->attachment_lock);
  pthread_mutex_destroy(&context->staging_lock);
  pthread_rwlock_destroy(&context->reload_gate);
  pthread_rwlock_destroy(&context->default_stream_gate);
  pthread_rwlock_destroy(&context->capture_gate);
  mem_free(context);
}

static ptxvm_status release_raw(const rt_device *device, CUcontext raw, context_origin origin) {
  if (origin == CONTEXT_NEW) return DRIVER_CALL(device->driver, cuCtxDestroy, raw);
  if (origin == CONTEXT_PRIMARY)
    return DRIVER_CALL(device->driver, cuDevicePrimaryCtxRelease, device->raw);
  return PTXVM_OK;
}

// Open captures are ended first, since waiting is not allowed until they are.
static ptxvm_status finish_work(rt_context *context) {
  bool was_dead = fault_is_dead(&context->faults);
  capture_abandon(context, NULL);
  ptxvm_status status =
      context->origin == CONTEXT_NEW ? wait_spoiling_captures(context) : wait_for_context(context);
  // A fault that no call has reported yet would be lost with the context.
  return status == PTXVM_ERROR_FAULT && !was_dead ? status : context_forgive(status);
}

static void destroy_attachments(rt_context *context) {
  attachment *item = NULL;
  attachment *next = NULL;
  LL_FOREACH_SAFE (context->attachments, item, next) {
    if (item->type->destroy) item->type->destroy(item->data);
    mem_free(item);
  }
}

// Everything is freed whatever fails, so entering gets a second try rather than an early return.
static ptxvm_status destroy_context(rt_context *context) {
  resource_stop_launches(context);
  context_visit visit;
  if (context_enter(context, &visit) != PTXVM_OK) context_enter(context, &visit);
  ptxvm_status status = finish_work(context);
  error_hold();
  timeline_flush();
  destroy_attachments(context);
  resource_destroy_all(context);
  staging_free(context);
  if (context->pool) drv_cuMemPoolDestroy(context->driver, context->pool);
  context_leave(context, visit, PTXVM_OK);
  if (status != PTXVM_OK) release_raw(context->device, context->raw, context->origin);
  error_unhold();
  if (status == PTXVM_OK)
    status = context_forgive(release_raw(context->device, context->raw, context->origin));
  free_context(context);
  return status;
}

ptxvm_status ptxvm_context_release(ptxvm_context context) {
  TRY(call_check_thread());
  rt_context *released = handle_release(resource_table(HANDLE_CONTEXT), context.bits);
  return released ? destroy_context(released) : PTXVM_ERROR_INVALID_HANDLE;
}

static void release_all_contexts(void) {
  if (driver_is_forked) return;
  handle_table *contexts = resource_table(HANDLE_CONTEXT);
  for (uint64_t bits = handle_next(contexts, 0); bits; bits = handle_next(contexts, bits))
    ptxvm_context_release((ptxvm_context){bits});
  for (handle_kind kind = HANDLE_CONTEXT; kind <= HANDLE_GRAPH; kind++)
    handle_table_reset(resource_table(kind));
}

static ptxvm_status publish(const rt_device *device, CUcontext raw, context_origin origin,
                            bool synchronous, ptxvm_context *handle) {
  static shutdown_hook hook = {.run = release_all_contexts, .stage = SHUTDOWN_DRIVER_LAYER};
  shutdown_add(&hook);
  rt_context *context = mem_alloc(sizeof *context);
  if (!context) return PTXVM_ERROR_OUT_OF_MEMORY;
  *context = (rt_context){.info = {.device = &device->info, .raw = raw},
                          .driver = device->driver,
                          .device = device,
                          .raw = raw,
                          .origin = origin,
                          .synchronous = synchronous || setting_is_on("PTXVM_SYNC"),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .reload_gate = GATE_INITIALIZER,
                          .default_stream_gate = GATE_INITIALIZER,
                          .capture_gate = GATE_INITIALIZER,
                          .attachment_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
                          .staging_lock = PTHREAD_MUTEX_INITIALIZER};
  handle_table *table = resource_table(HANDLE_CONTEXT);
  ptxvm_status status = handle_create_noting(table, context, &context->handle, &context->slot);
  if (status != PTXVM_OK) {
    free_context(context);
    return status;
  }
  *handle = context_handle(context);
  return PTXVM_OK;
}

// cuCtxCreate also makes the new context current, which the caller did not ask for.
static ptxvm_status create_raw(const rt_device *device, context_origin origin, CUcontext *raw) {
  const driver_table *driver = device->driver;
  if (origin == CONTEXT_PRIMARY)
    return DRIVER_CALL(driver, cuDevicePrimaryCtxRetain, raw, device->raw);
  TRY(DRIVER_CALL(driver, cuCtxCreate, raw, 0, device->raw));
  CUcontext popped = NULL;
  return DRIVER_CALL(driver, cuCtxPopCurrent, &popped);
}

ptxvm_status ptxvm_context_create(const ptxvm_context_options *options, ptxvm_context *context) {
  REQUIRE_OUTPUT(context);
  ptxvm_context_options chosen;
  TRY(OPTIONS_READ(&chosen, options, ptxvm_context_options, synchronous));
  const rt_device *device = NULL;
  TRY(device_find(chosen.device, &device));
  if (!device->info.is_vm && environment_asks_to_watch()) return refuse_to_watch_gpu(device->id);
  context_origin origin = chosen.primary ? CONTEXT_PRIMARY : CONTEXT_NEW;
  CUcontext raw = NULL;
  ptxvm_status status = create_raw(device, origin, &raw);
  if (status == PTXVM_OK) status = publish(device, raw, origin, chosen.synchronous, context);
  if (status == PTXVM_OK) return status;
  error_hold();
  if (raw) release_raw(device, raw, origin);
  error_unhold();
  if (status != PTXVM_ERROR_FAULT) return error_prefix("cannot create a context on %s", device->id);
  return error_prefix("an earlier kernel fault has left %s unusable until %s", device->id,
                      device->info.is_vm ? "ptxvm_shutdown" : "this process ends");
}

static ptxvm_status find_device_of(const driver_table *driver, CUcontext raw,
                                   const rt_device **device) {
  CUdevice ordinal = 0;
  CUcontext popped = NULL;
  TRY(DRIVER_CALL(driver, cuCtxPushCurrent, raw));
  CUresult result = drv_cuCtxGetDevice(driver, &ordinal);
  TRY(DRIVER_CALL(driver, cuCtxPopCurrent, &popped));
  TRY(driver_check(driver, "cuCtxGetDevice", result));
  return device_at(driver, ordinal, device);
}

ptxvm_status ptxvm_context_adopt(void *raw, const ptxvm_context_options *options,
                                 ptxvm_context *context) {
  REQUIRE_OUTPUT(context);
  ptxvm_context_options chosen;
  TRY(OPTIONS_READ(&chosen, options, ptxvm_context_options, synchronous));
  const rt_device *device = NULL;
  TRY(device_find(chosen.device, &device));
  CUcontext adopted = raw;
  if (!adopted) TRY(DRIVER_CALL(device->driver, cuCtxGetCurrent, &adopted));
  if (!adopted)
    return error_set(PTXVM_ERROR_INVALID_STATE, "this thread has no current context to adopt");
  TRY(find_device_of(device->driver, adopted, &device));
  return publish(device, adopted, CONTEXT_ADOPTED, chosen.synchronous, context);
}

ptxvm_status ptxvm_context_get_info(ptxvm_context context, const ptxvm_context_info **info) {
  REQUIRE_OUTPUT(info);
  api_call call;
  TRY(call_pin(&call, HANDLE_CONTEXT, context.bits));
  *info = &call.context->info;
  return call_end(&call, PTXVM_OK);
}

ptxvm_status ptxvm_context_get_memory(ptxvm_context context, size_t *free_bytes,
                                      size_t *total_bytes) {
  REQUIRE_OUTPUT(free_bytes);
  REQUIRE_OUTPUT(total_bytes);
  api_call call;
  TRY(call_begin(&call, HANDLE_CONTEXT, context.bits));
  resource_catch_up(call.context);
  return call_end(&call, CU(call.context, cuMemGetInfo, free_bytes, total_bytes));
}

static ptxvm_status find_or_attach(rt_context *context, const ptxvm_attachment_type *type,
                                   void **data) {
  attachment *item = NULL;
  LL_SEARCH_SCALAR(context->attachments, item, type, type);
  if (!item) {
    item = mem_calloc(1, sizeof *item);
    if (!item) return PTXVM_ERROR_OUT_OF_MEMORY;
    item->type = type;
    ptxvm_status status = type->create(context_handle(context), &item->data);
    if (status != PTXVM_OK) {
      mem_free(item);
      return status;
    }
    LL_PREPEND(context->attachments, item);
  }
  *data = item->data;
  return PTXVM_OK;
}

ptxvm_status ptxvm_context_get_attachment(ptxvm_context context, const ptxvm_attachment_type *type,
                                          void **data) {
  REQUIRE_OUTPUT(data);
  REQUIRE_ARGUMENT(type);
  REQUIRE_ARGUMENT(type->create);
  TRY(call_check_thread());
  api_call call;
  TRY(call_pin(&call, HANDLE_CONTEXT, context.bits));
  pthread_mutex_lock(&call.context->attachment_lock);
  ptxvm_status status = find_or_attach(call.context, type, data);
  pthread_mutex_unlock(&call.context->attachment_lock);
  return call_end(&call, status);
}
