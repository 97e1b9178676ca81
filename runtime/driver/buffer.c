// Allocates, adopts, views and frees memory.
#include "runtime/driver/buffer.h"

#include <inttypes.h>

#include "base/options.h"
#include "runtime/driver/wait.h"

static const char *const kind_names[] = {"device", "pinned", "managed", "pooled"};

static bool owns_memory(resource *object) { return ((rt_buffer *)object)->owns_memory; }

// The driver waits for the device before it frees any memory but a pool's.
static ptxvm_status free_memory(resource *object) {
  const rt_buffer *buffer = (rt_buffer *)object;
  rt_context *context = object->context;
  if (buffer->pooled && !buffer->left_home && !capture_is_near(context, buffer->home))
    return CU(context, cuMemFreeAsync, buffer->info.address, stream_raw(buffer->home));
  ptxvm_status waited = buffer->pooled ? resource_wait(object) : wait_for_own_streams(context);
  TRY(buffer->info.kind == PTXVM_MEMORY_PINNED ? CU(context, cuMemFreeHost, buffer->info.host)
                                               : CU(context, cuMemFree, buffer->info.address));
  return waited;
}

static ptxvm_status destroy_buffer(resource *object) {
  rt_buffer *buffer = (rt_buffer *)object;
  pthread_mutex_lock(&object->context->lock);
  buffer->variable = 0; // So that no reload moves it now.
  pthread_mutex_unlock(&object->context->lock);
  resource_drop(buffer->moved_to);
  resource_drop(buffer->keeper);
  resource_drop((resource *)buffer->home);
  return PTXVM_OK;
}

static const resource_type buffer_type = {.kind = HANDLE_BUFFER,
                                          .size = sizeof(rt_buffer),
                                          .is_on_device = owns_memory,
                                          .withdraw = free_memory,
                                          .destroy = destroy_buffer};

// The context has a pool of its own, which keeps what is freed. The device's default pool gives
// its memory back at each wait, and its settings belong to the host program.
static ptxvm_status create_pool(rt_context *context, CUmemoryPool *pool) {
  if (!context->device->info.has_memory_pools)
    return error_set(PTXVM_ERROR_UNSUPPORTED, "%s has no memory pools", context->device->id);
  CUmemPoolProps properties = {
      .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = context->device->info.ordinal}};
  TRY(CU(context, cuMemPoolCreate, pool, &properties));
  cuuint64_t keep = UINT64_MAX;
  ptxvm_status status =
      CU(context, cuMemPoolSetAttribute, *pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep);
  if (status != PTXVM_OK) drv_cuMemPoolDestroy(context->driver, *pool);
  return status;
}

static ptxvm_status allocate_pooled(rt_context *context, rt_buffer *buffer, CUdeviceptr *address) {
  if (!context->pool) {
    CUmemoryPool pool = NULL;
    CUmemoryPool none = NULL;
    TRY(create_pool(context, &pool));
    if (!atomic_compare_exchange_strong(&context->pool, &none, pool))
      drv_cuMemPoolDestroy(context->driver, pool);
  }
  return CU(context, cuMemAllocFromPoolAsync, address, buffer->info.size, context->pool,
            stream_raw(buffer->home));
}

static ptxvm_status allocate_pinned(rt_context *context, rt_buffer *buffer, CUdeviceptr *address) {
  TRY(CU(context, cuMemHostAlloc, &buffer->info.host, buffer->info.size,
         CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
  buffer->owns_memory = true;
  return CU(context, cuMemHostGetDevicePointer, address, buffer->info.host, 0);
}

static ptxvm_status allocate_kind(rt_context *context, rt_buffer *buffer, CUdeviceptr *address) {
  if (buffer->pooled) return allocate_pooled(context, buffer, address);
  switch (buffer->info.kind) {
  case PTXVM_MEMORY_PINNED: return allocate_pinned(context, buffer, address);
  case PTXVM_MEMORY_MANAGED:
    return CU(context, cuMemAllocManaged, address, buffer->info.size, CU_MEM_ATTACH_GLOBAL);
  default: return CU(context, cuMemAlloc, address, buffer->info.size);
  }
}

static bool empty_the_pool(rt_context *context) {
  if (!context->pool) return false;
  bool emptied = capture_exclude(context) && wait_for_context(context) == PTXVM_OK &&
                 drv_cuMemPoolTrimTo(context->driver, context->pool, 0) == CUDA_SUCCESS;
  capture_allow(context);
  return emptied;
}

static ptxvm_status allocate(rt_context *context, rt_buffer *buffer) {
  ptxvm_buffer_info *info = &buffer->info;
  CUdeviceptr address = 0;
  ptxvm_status status = allocate_kind(context, buffer, &address);
  if (status == PTXVM_ERROR_OUT_OF_MEMORY && !buffer->owns_memory && empty_the_pool(context))
    status = allocate_kind(context, buffer, &address);
  if (status != PTXVM_OK)
    return error_prefix("cannot allocate %zu bytes of %s memory on %s", info->size,
                        kind_names[info->kind], context->device->id);
  buffer->owns_memory = true;
  info->address = address;
  if (info->kind == PTXVM_MEMORY_MANAGED) info->host = (void *)(uintptr_t)address;
  return PTXVM_OK;
}

// A copy or a wait would become part of the graph, and the buffer would not be ready on return. In
// other code's capture, ordinary memory that the graph keeps stands in for the pool's.
static ptxvm_status check_capture(const api_call *call, const ptxvm_buffer_options *options,
                                  capture_id *open) {
  bool is_pooled = options->kind == PTXVM_MEMORY_POOLED;
  if (!is_pooled && !options->data && !options->zeroed) return PTXVM_OK;
  TRY(capture_find(call->context, call->stream, open));
  if (!*open || (is_pooled && !options->data && !capture_is_own(call->context, *open)))
    return PTXVM_OK;
  return error_set(PTXVM_ERROR_INVALID_STATE,
                   "cannot take pooled memory, or set a new buffer's contents, on a stream that "
                   "is capturing a graph");
}

static ptxvm_status create_buffer(api_call *call, size_t size, const ptxvm_buffer_options *options,
                                  ptxvm_buffer *handle) {
  if (options->kind != PTXVM_MEMORY_POOLED) resource_catch_up(call->context);
  TRY(call_add_stream(call, options->stream));
  capture_id open = 0;
  TRY(check_capture(call, options, &open));
  rt_buffer *buffer = resource_create(call->context, &buffer_type);
  if (!buffer) return PTXVM_ERROR_OUT_OF_MEMORY;
  buffer->info = (ptxvm_buffer_info){context_handle(call->context), options->kind, size, 0, NULL};
  if (options->kind == PTXVM_MEMORY_POOLED && !open) buffer->pooled = buffer;
  if (buffer->pooled && call->stream) {
    buffer->home = call->stream;
    resource_retain(&call->stream->base);
  }
  ptxvm_status status = size ? allocate(call->context, buffer) : PTXVM_OK;
  if (status == PTXVM_OK) status = buffer_note_use(buffer, call->stream, open);
  if (status == PTXVM_OK && size && (options->data || options->zeroed))
    status = buffer_set_contents(buffer, options->data, call->stream);
  return resource_publish(&buffer->base, status, &handle->bits);
}

ptxvm_status ptxvm_buffer_create(ptxvm_context context, size_t size,
                                 const ptxvm_buffer_options *options, ptxvm_buffer *buffer) {
  REQUIRE_OUTPUT(buffer);
  ptxvm_buffer_options chosen;
  TRY(OPTIONS_READ(&chosen, options, ptxvm_buffer_options, stream));
  if ((unsigned)chosen.kind >= COUNT_OF(kind_names))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%d is not a kind of memory", (int)chosen.kind);
  api_call call;
  TRY(call_begin(&call, HANDLE_CONTEXT, context.bits));
  return call_end(&call, create_buffer(&call, size, &chosen, buffer));
}

static rt_buffer *create_borrower(rt_context *context, const ptxvm_buffer_info *info,
                                  resource *keeper) {
  rt_buffer *buffer = resource_create(context, &buffer_type);
  if (!buffer) return NULL;
  buffer->info = *info;
  buffer->info.context = context_handle(context);
  buffer->keeper = keeper;
  if (keeper) resource_retain(keeper);
  return buffer;
}

static ptxvm_status wrap(rt_context *context, const ptxvm_buffer_info *info, resource *code,
                         ptxvm_buffer *handle) {
  rt_buffer *buffer = create_borrower(context, info, code);
  if (!buffer) return PTXVM_ERROR_OUT_OF_MEMORY;
  if (code) buffer->variable = info->address;
  return resource_publish(&buffer->base, PTXVM_OK, &handle->bits);
}

typedef struct pointer_facts {
  unsigned memory_type; // 0 if the driver does not know the address.
  unsigned is_managed;
  int ordinal;
  CUcontext context; // NULL for memory that all of a device's contexts share.
  void *host;
} pointer_facts;

static ptxvm_status read_pointer(rt_context *context, uint64_t address, pointer_facts *facts) {
  *facts = (pointer_facts){0};
  CUpointer_attribute keys[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_CONTEXT,
                                CU_POINTER_ATTRIBUTE_HOST_POINTER};
  void *values[] = {&facts->memory_type, &facts->is_managed, &facts->ordinal,
                    (void *)&facts->context, (void *)&facts->host};
  return CU(context, cuPointerGetAttributes, COUNT_OF(keys), keys, values, address);
}

ptxvm_status buffer_is_pageable(rt_context *context, const void *host, bool *pageable) {
  pointer_facts facts;
  TRY(read_pointer(context, (uintptr_t)host, &facts));
  *pageable = facts.memory_type == 0;
  return PTXVM_OK;
}

ptxvm_status buffer_wrap_variable(resource *code, uint64_t address, size_t size,
                                  ptxvm_buffer *handle) {
  ptxvm_buffer_info info = {.address = address, .size = size};
  pointer_facts facts;
  TRY(read_pointer(code->context, address, &facts));
  if (facts.is_managed) {
    info.kind = PTXVM_MEMORY_MANAGED;
    info.host = (void *)(uintptr_t)address;
  }
  return wrap(code->context, &info, code, handle);
}

// Both ends are checked, not the allocation's size: allocators that map pages on demand spread one
// array over several allocations.
static ptxvm_status describe_range(rt_context *context, ptxvm_buffer_info *info) {
  if (info->size == 0) return PTXVM_OK;
  pointer_facts first;
  pointer_facts last;
  TRY(read_pointer(context, info->address, &first));
  TRY(read_pointer(context, info->address + info->size - 1, &last));
  if (!first.memory_type)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "0x%" PRIx64 " is not memory that %s's driver allocated", info->address,
                     context->device->id);
  if (last.memory_type != first.memory_type || info->size - 1 > UINT64_MAX - info->address)
    return error_set(PTXVM_ERROR_OUT_OF_BOUNDS,
                     "%zu bytes at 0x%" PRIx64 " run past the end of their allocation", info->size,
                     info->address);
  info->kind = first.is_managed                          ? PTXVM_MEMORY_MANAGED
               : first.memory_type == CU_MEMORYTYPE_HOST ? PTXVM_MEMORY_PINNED
                                                         : PTXVM_MEMORY_DEVICE;
  if (info->kind != PTXVM_MEMORY_DEVICE) {
    info->host = first.host ? first.host : (void *)(uintptr_t)info->address;
  } else if (first.ordinal != context->device->info.ordinal ||
             (first.context && first.context != context->raw)) {
    return error_set(PTXVM_ERROR_WRONG_CONTEXT,
                     "the memory at 0x%" PRIx64 " belongs to another CUDA context; CUDA's runtime "
                     "and the libraries on it use the primary one",
                     info->address);
  }
  return PTXVM_OK;
}

ptxvm_status ptxvm_buffer_adopt(ptxvm_context context, uint64_t address, size_t size,
                                ptxvm_buffer *buffer) {
  REQUIRE_OUTPUT(buffer);
  api_call call;
  TRY(call_begin(&call, HANDLE_CONTEXT, context.bits));
  ptxvm_buffer_info info = {.address = address, .size = size};
  ptxvm_status status = describe_range(call.context, &info);
  if (status == PTXVM_OK) status = wrap(call.context, &info, NULL, buffer);
  return call_end(&call, status);
}

ptxvm_status buffer_check_range(const rt_buffer *buffer, size_t offset, size_t size,
                                const char *role) {
  size_t limit = buffer->info.size;
  if (offset <= limit && size <= limit - offset) return PTXVM_OK;
  return error_set(PTXVM_ERROR_OUT_OF_BOUNDS,
                   "%zu bytes at offset %zu do not fit %s, which has %zu bytes", size, offset, role,
                   limit);
}

// A view of a view refers straight to the memory's keeper, so that no chain builds up.
static ptxvm_status create_view(rt_buffer *parent, size_t offset, size_t size,
                                ptxvm_buffer *handle) {
  TRY(buffer_check_range(parent, offset, size, "the buffer"));
  ptxvm_buffer_info info = parent->info;
  info.size = size;
  info.address += offset;
  if (info.host) info.host = (char *)info.host + offset;
  resource *keeper = parent->moved_to ? parent->moved_to : parent->keeper;
  rt_buffer *view =
      create_borrower(parent->base.context, &info, parent->owns_memory ? &parent->base : keeper);
  if (!view) return PTXVM_ERROR_OUT_OF_MEMORY;
  view->pooled = parent->pooled;
  if (parent->variable) view->variable = parent->variable;
  return resource_publish(&view->base, PTXVM_OK, &handle->bits);
}

ptxvm_status ptxvm_buffer_view(ptxvm_buffer buffer, size_t offset, size_t size,
                               ptxvm_buffer *view) {
  REQUIRE_OUTPUT(view);
  TRY(call_check_thread());
  api_call call;
  TRY(call_pin(&call, HANDLE_BUFFER, buffer.bits));
  call_share(&call, &call.context->reload_gate);
  return call_end(&call, create_view(call.subject, offset, size, view));
}

ptxvm_status ptxvm_buffer_release(ptxvm_buffer buffer) {
  return resource_release(HANDLE_BUFFER, buffer.bits);
}

ptxvm_status ptxvm_buffer_get_info(ptxvm_buffer buffer, const ptxvm_buffer_info **info) {
  REQUIRE_OUTPUT(info);
  const rt_buffer *found = resource_pin(HANDLE_BUFFER, buffer.bits);
  if (!found) return PTXVM_ERROR_INVALID_HANDLE;
  *info = &found->info;
  resource_unpin(&found->base);
  return PTXVM_OK;
}

uint64_t buffer_address(const rt_buffer *buffer) {
  pthread_mutex_lock(&buffer->base.context->lock);
  uint64_t address = buffer->info.address;
  pthread_mutex_unlock(&buffer->base.context->lock);
  return address;
}

ptxvm_status ptxvm_buffer_get_range(ptxvm_buffer buffer, ptxvm_context *context, uint64_t *address,
                                    size_t *size) {
  REQUIRE_OUTPUT(context);
  REQUIRE_OUTPUT(address);
  REQUIRE_OUTPUT(size);
  const rt_buffer *found = resource_pin(HANDLE_BUFFER, buffer.bits);
  if (!found) return PTXVM_ERROR_INVALID_HANDLE;
  *context = found->info.context;
  *address = buffer_address(found);
  *size = found->info.size;
  resource_unpin(&found->base);
  return PTXVM_OK;
}
