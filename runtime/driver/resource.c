// The life of a resource: creation, release, and destruction once nothing can be using it.
#include "runtime/driver/resource.h"

#include "base/hash.h"
#include "base/log.h"
#include "runtime/driver/capture.h"
#include "runtime/driver/wait.h"

handle_table resource_tables[] = {
    [HANDLE_CONTEXT] = HANDLE_TABLE(HANDLE_CONTEXT),
    [HANDLE_MODULE] = HANDLE_TABLE(HANDLE_MODULE),
    [HANDLE_FUNCTION] = HANDLE_TABLE(HANDLE_FUNCTION),
    [HANDLE_BUFFER] = HANDLE_TABLE(HANDLE_BUFFER),
    [HANDLE_STREAM] = HANDLE_TABLE(HANDLE_STREAM),
    [HANDLE_EVENT] = HANDLE_TABLE(HANDLE_EVENT),
    [HANDLE_GRAPH] = HANDLE_TABLE(HANDLE_GRAPH),
};

void *resource_create(rt_context *context, const resource_type *type) {
  resource *object = mem_calloc(1, type->size);
  if (!object) return NULL;
  *object = (resource){.type = type, .context = context, .references = 1};
  pthread_mutex_lock(&context->lock);
  DL_APPEND(context->resources, object);
  pthread_mutex_unlock(&context->lock);
  return object;
}

ptxvm_status resource_publish(resource *object, ptxvm_status status, uint64_t *handle) {
  handle_table *table = resource_table(object->type->kind);
  if (status == PTXVM_OK)
    status = handle_create_noting(table, object, &object->handle, &object->slot);
  if (status != PTXVM_OK) {
    resource_drop(object);
    return status;
  }
  *handle = object->handle;
  return PTXVM_OK;
}

void resource_forget(resource *object) {
  rt_context *context = object->context;
  pthread_mutex_lock(&context->lock);
  DL_DELETE(context->resources, object);
  pthread_mutex_unlock(&context->lock);
  mem_free(object);
}

static void put_off(resource *object) {
  rt_context *context = object->context;
  pthread_mutex_lock(&context->lock);
  object->next_put_off = context->put_off;
  context->put_off = object;
  pthread_mutex_unlock(&context->lock);
}

static ptxvm_status destroy(resource *object) {
  const resource_type *type = object->type;
  ptxvm_status status = PTXVM_OK;
  if (type->is_on_device && type->is_on_device(object)) {
    bool is_allowed = capture_exclude(object->context) || object->context->closing;
    if (is_allowed) status = type->withdraw(object);
    capture_allow(object->context);
    if (!is_allowed) {
      put_off(object);
      return PTXVM_OK;
    }
  }
  ptxvm_status freed = type->destroy ? type->destroy(object) : PTXVM_OK;
  resource_forget(object);
  return context_forgive(freed != PTXVM_OK ? freed : status);
}

ptxvm_status resource_drop_checked(resource *object) {
  return --object->references == 0 ? destroy(object) : PTXVM_OK;
}

static ptxvm_status quietly(ptxvm_status (*step)(resource *), resource *object) {
  error_hold();
  ptxvm_status status = step(object);
  error_unhold();
  if (status != PTXVM_OK)
    log_message(PTXVM_LOG_WARNING, "the driver failed to free an object: %s",
                ptxvm_status_name(status));
  return status;
}

void resource_drop(resource *object) {
  if (object) quietly(resource_drop_checked, object);
}

ptxvm_status resource_kill(resource *object) {
  handle_release(resource_table(object->type->kind), object->handle);
  object->handle = 0;
  if (object->type->on_release) object->type->on_release(object);
  return resource_drop_checked(object);
}

ptxvm_status resource_wait(resource *object) {
  return object->context->closing ? PTXVM_OK : wait_for_context(object->context);
}

void resource_catch_up(rt_context *context) {
  if (!atomic_load_explicit(&context->put_off, memory_order_relaxed)) return;
  pthread_mutex_lock(&context->lock);
  resource *object = context->put_off;
  context->put_off = NULL;
  pthread_mutex_unlock(&context->lock);
  while (object) {
    resource *next = object->next_put_off;
    quietly(object->handle ? resource_kill : destroy, object);
    object = next;
  }
}

// Without the context current nothing can be freed, so that too is left for later.
static ptxvm_status finish_release(resource *object) {
  rt_context *context = object->context;
  context_visit visit = {0};
  ptxvm_status status = call_is_in_callback ? PTXVM_OK : context_enter(context, &visit);
  if (call_is_in_callback || status != PTXVM_OK) {
    put_off(object);
    return context_forgive(status);
  }
  status = resource_kill(object);
  resource_catch_up(context);
  return context_forgive(context_leave(context, visit, status));
}

ptxvm_status resource_release(handle_kind kind, uint64_t handle) {
  if (driver_is_forked) return driver_refuse_fork();
  api_call call;
  TRY(call_pin(&call, kind, handle));
  resource *object = call.subject;
  bool is_first = !atomic_exchange(&object->released, true);
  resource_unpin(object);
  if (!is_first) handle_record_invalid(resource_table(kind), handle);
  ptxvm_status status = is_first ? finish_release(object) : PTXVM_ERROR_INVALID_HANDLE;
  context_unpin(call.context);
  return status;
}

// Callbacks may be leaving the list meanwhile, but nothing else changes it.
static resource *next_function(rt_context *context, const resource *after) {
  pthread_mutex_lock(&context->lock);
  resource *object = after ? after->next : context->resources;
  while (object && object->type->kind != HANDLE_FUNCTION) object = object->next;
  pthread_mutex_unlock(&context->lock);
  return object;
}

void resource_stop_launches(rt_context *context) {
  for (resource *function = NULL; (function = next_function(context, function));) {
    function->released = true;
    handle_wait_until_unpinned(function->slot);
  }
}

// A function's handle is its module's to kill, and a module comes before its functions.
static resource *first_with_handle(resource *object) {
  while (object && !object->handle) object = object->next;
  return object;
}

void resource_destroy_all(rt_context *context) {
  context->closing = true;
  resource_catch_up(context);
  // The extra reference keeps the place in the list, whatever else a release takes with it.
  for (resource *object = first_with_handle(context->resources); object;) {
    resource_retain(object);
    quietly(resource_kill, object);
    resource *next = first_with_handle(object->next);
    resource_drop(object);
    object = next;
  }
  // What is left are callbacks that a fault kept from running.
  while (context->resources) quietly(destroy, context->resources);
}
