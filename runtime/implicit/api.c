// The functions of <ptxvm/runtime.h>. Each is traced, so that its driver calls show beneath it.
#include "base/error.h"
#include "runtime/implicit/state.h"
#include "runtime/trace/trace.h"

static ptxvm_status refuse_null(const char *name) {
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "`%s` is NULL", name);
}

ptxvm_status ptxvm_runtime_set_device(const char *device) {
  trace_call call;
  trace_begin(&call, __func__);
  ptxvm_status status = current_set_device(device);
  trace_end(&call, ptxvm_status_name(status), "device=\"%s\"", device ? device : "");
  return status;
}

ptxvm_status ptxvm_runtime_get_context(ptxvm_context *context) {
  if (!context) return refuse_null("context");
  *context = (ptxvm_context){0};
  trace_call call;
  trace_begin(&call, __func__);
  ptxvm_status status = current_context(context);
  trace_end(&call, ptxvm_status_name(status), "%s", "");
  return status;
}

static ptxvm_status remember(allocation *made) {
  const ptxvm_buffer_info *info = NULL;
  TRY(ptxvm_buffer_get_info(made->buffer, &info));
  made->start = info->host ? (uintptr_t)info->host : info->address;
  return allocations_add(made);
}

static ptxvm_status allocate(void **pointer, size_t size, ptxvm_memory_kind kind) {
  allocation made = {.size = size};
  TRY(current_context(&made.context));
  if (size == 0) return PTXVM_OK;
  ptxvm_status status =
      ptxvm_buffer_create(made.context, size, &(ptxvm_buffer_options){.kind = kind}, &made.buffer);
  if (status == PTXVM_OK) status = remember(&made);
  if (status == PTXVM_OK) {
    *pointer = (void *)made.start;
  } else if (made.buffer.bits) {
    error_hold();
    ptxvm_buffer_release(made.buffer);
    error_unhold();
  }
  return status;
}

static ptxvm_status allocate_traced(const char *name, void **pointer, size_t size,
                                    ptxvm_memory_kind kind) {
  if (!pointer) return refuse_null("pointer");
  *pointer = NULL;
  trace_call call;
  trace_begin(&call, name);
  ptxvm_status status = allocate(pointer, size, kind);
  trace_end(&call, ptxvm_status_name(status), "pointer=[%p], size=%zu", *pointer, size);
  return status;
}

ptxvm_status ptxvm_runtime_malloc(void **pointer, size_t size) {
  return allocate_traced(__func__, pointer, size, PTXVM_MEMORY_DEVICE);
}

ptxvm_status ptxvm_runtime_malloc_kind(void **pointer, size_t size, ptxvm_memory_kind kind) {
  return allocate_traced(__func__, pointer, size, kind);
}

static ptxvm_status refuse_unknown(const void *pointer) {
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                   "%p did not come from ptxvm_runtime_malloc, or was freed already", pointer);
}

static ptxvm_status release(const void *pointer) {
  allocation found;
  if (allocations_take(pointer, &found)) return ptxvm_buffer_release(found.buffer);
  if (!allocations_find(pointer, &found)) return refuse_unknown(pointer);
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                   "%p is %zu bytes into an allocation, not its start", pointer,
                   (size_t)((uintptr_t)pointer - found.start));
}

ptxvm_status ptxvm_runtime_free(void *pointer) {
  trace_call call;
  trace_begin(&call, __func__);
  ptxvm_status status = pointer ? release(pointer) : PTXVM_OK;
  trace_end(&call, ptxvm_status_name(status), "pointer=%p", pointer);
  return status;
}

ptxvm_status ptxvm_runtime_get_buffer(const void *pointer, ptxvm_buffer *buffer, size_t *offset) {
  if (!buffer || !offset) return refuse_null(buffer ? "offset" : "buffer");
  allocation found = {.start = (uintptr_t)pointer};
  bool known = allocations_find(pointer, &found);
  *buffer = found.buffer;
  *offset = (uintptr_t)pointer - found.start;
  return known ? PTXVM_OK : refuse_unknown(pointer);
}

ptxvm_status ptxvm_runtime_memcpy(void *to, const void *from, size_t size) {
  trace_call call;
  trace_begin(&call, __func__);
  ptxvm_status status = pointers_copy(to, from, size);
  trace_end(&call, ptxvm_status_name(status), "to=%p, from=%p, size=%zu", to, from, size);
  return status;
}

ptxvm_status ptxvm_runtime_memset(void *pointer, int byte, size_t size) {
  trace_call call;
  trace_begin(&call, __func__);
  ptxvm_status status = pointers_fill(pointer, (unsigned char)byte, size);
  trace_end(&call, ptxvm_status_name(status), "pointer=%p, byte=%d, size=%zu", pointer, byte, size);
  return status;
}

static ptxvm_status launch(const char *source, const char *name,
                           const ptxvm_launch_options *options, const ptxvm_arg *args,
                           size_t arg_count) {
  ptxvm_function function;
  TRY(kernels_find(source, name, &function));
  return ptxvm_function_launch(function, options, args, arg_count);
}

ptxvm_status ptxvm_runtime_launch(const char *source, const char *name,
                                  const ptxvm_launch_options *options, const ptxvm_arg *args,
                                  size_t arg_count) {
  if (!source || !name) return refuse_null(source ? "name" : "source");
  trace_call call;
  trace_begin(&call, __func__);
  ptxvm_status status = launch(source, name, options, args, arg_count);
  trace_end(&call, ptxvm_status_name(status), "name=\"%s\", arg_count=%zu", name, arg_count);
  return status;
}

ptxvm_status ptxvm_runtime_synchronize(void) {
  trace_call call;
  trace_begin(&call, __func__);
  ptxvm_context context;
  ptxvm_status status = current_context(&context);
  if (status == PTXVM_OK) status = ptxvm_context_synchronize(context);
  trace_end(&call, ptxvm_status_name(status), "%s", "");
  return status;
}

static ptxvm_status reset(void) {
  ptxvm_context context;
  TRY(current_take_context(&context));
  if (!context.bits) return PTXVM_OK;
  allocations_forget(context);
  return ptxvm_context_release(context);
}

ptxvm_status ptxvm_runtime_reset(void) {
  trace_call call;
  trace_begin(&call, __func__);
  ptxvm_status status = reset();
  trace_end(&call, ptxvm_status_name(status), "%s", "");
  return status;
}
