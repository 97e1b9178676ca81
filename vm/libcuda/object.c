// The table of handles, and reference counting.
#include "vm/libcuda/object.h"

#include <string.h>

#include "vm/libcuda/context.h"

static vmd_object *published;

// Handles look like aligned pointers, since some clients keep flags in the low bits.
enum { HANDLE_STEP = 16 };
static uint64_t last_handle = UINT64_C(0x100000000000);

unsigned vmd_serial(const void *handle) { return (unsigned)((uintptr_t)handle / HANDLE_STEP); }

void *vmd_new(const vmd_class *class, vmd_context *context) {
  vmd_object *object = mem_calloc(1, class->size);
  if (object == NULL) return NULL;
  object->class = class;
  object->context = vmd_retain(context);
  object->references = 1;
  return object;
}

CUresult vmd_publish(void *object) {
  vmd_object *item = object;
  last_handle += HANDLE_STEP;
  item->handle = vm_host_pointer(last_handle);
  HASH_ADD_PTR(published, handle, item);
  if (HASH_ADDED(item)) return CUDA_SUCCESS;
  item->handle = NULL;
  vmd_release(item);
  return CUDA_ERROR_OUT_OF_MEMORY;
}

void *vmd_new_published(const vmd_class *class, vmd_context *context) {
  void *object = vmd_new(class, context);
  return object != NULL && vmd_publish(object) == CUDA_SUCCESS ? object : NULL;
}

void *vmd_retain(void *object) {
  if (object != NULL) ((vmd_object *)object)->references++;
  return object;
}

void vmd_release(void *object) {
  vmd_object *item = object;
  while (item != NULL && --item->references == 0) {
    vmd_object *context = (vmd_object *)item->context;
    if (item->class->destroy != NULL) item->class->destroy(item);
    mem_free(item);
    item = context;
  }
}

void vmd_assign(void *slot, void *object) {
  void *old = NULL;
  memcpy(&old, slot, sizeof old);
  vmd_retain(object);
  memcpy(slot, &object, sizeof object);
  vmd_release(old);
}

void *vmd_handle(const void *object) {
  return object != NULL ? ((const vmd_object *)object)->handle : NULL;
}

void vmd_retire(void *object) {
  vmd_object *item = object;
  if (vmd_handle(item) == NULL) return;
  HASH_DEL(published, item);
  item->handle = NULL;
  if (item->class->retire != NULL) item->class->retire(item);
  vmd_release(item);
}

void *vmd_lookup(const vmd_class *class, const void *handle) {
  vmd_object *item = NULL;
  HASH_FIND_PTR(published, &handle, item);
  return item != NULL && item->class == class ? item : NULL;
}

CUresult vmd_find(const vmd_class *class, const void *handle, void *found) {
  void *object = vmd_lookup(class, handle);
  if (object == NULL) return vmd_fail(class->not_found, "%p is not a live %s", handle, class->name);
  memcpy(found, &object, sizeof object);
  const vmd_context *context = ((vmd_object *)object)->context;
  return context != NULL ? vmd_context_status(context) : CUDA_SUCCESS;
}

static void *skip_to(const vmd_class *class, vmd_object *item) {
  while (item != NULL && item->class != class) item = item->hh.next;
  return item;
}

void *vmd_first(const vmd_class *class) { return skip_to(class, published); }

void *vmd_next(const void *object) {
  const vmd_object *item = object;
  return skip_to(item->class, item->hh.next);
}

void vmd_retire_in(const vmd_context *context) {
  // Retiring one object may retire others, so the walk goes on from the last one that it kept, or
  // starts again if that has gone too.
  vmd_object *kept = NULL;
  vmd_object *item = published;
  while (item != NULL) {
    if (item->context == context) {
      vmd_retire(item);
    } else {
      vmd_assign(&kept, item);
    }
    item = vmd_handle(kept) != NULL ? kept->hh.next : published;
  }
  vmd_release(kept);
}

void vmd_retire_all(void) {
  while (published != NULL) vmd_retire(published);
}
