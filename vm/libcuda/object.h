// Counted objects, and the handles by which programs know them.
//
// A handle is a number that is never given twice, not an address, so a stale or wild one is simply
// not found. It counts as one reference, and queued work holds others: an object that the program
// has destroyed lasts until that work is done.
#ifndef VM_LIBCUDA_OBJECT_H
#define VM_LIBCUDA_OBJECT_H

#include "base/hash.h"
#include "vm/libcuda/gate.h"

typedef struct vmd_context vmd_context;

typedef struct vmd_class {
  const char *name;
  size_t size;
  CUresult not_found;            // The result for a handle that names no such object.
  void (*retire)(void *object);  // When its handle dies. May be NULL.
  void (*destroy)(void *object); // Before its memory is freed. May be NULL.
} vmd_class;

// The first member of every object.
typedef struct vmd_object {
  const vmd_class *class;
  vmd_context *context; // Counted. The handle dies with this context, if there is one.
  void *handle;         // NULL while it has none.
  size_t references;
  UT_hash_handle hh;
} vmd_object;

// A zeroed object with one reference and no handle, or NULL.
void *vmd_new(const vmd_class *class, vmd_context *context);

// Gives the object a handle, which takes over one of the caller's references. If that fails, the
// reference is released.
CUresult vmd_publish(void *object);

// Both steps: the handle holds the only reference. NULL if memory ran out.
void *vmd_new_published(const vmd_class *class, vmd_context *context);

// All of these allow NULL.
void *vmd_retain(void *object);
void vmd_release(void *object);
void *vmd_handle(const void *object);
void vmd_retire(void *object); // Kills the handle, if it has one.

// Stores a new reference to `object` in the pointer at `slot`, and releases what was there.
void vmd_assign(void *slot, void *object);

// A small number that stands for a handle, where the API has ids.
unsigned vmd_serial(const void *handle);

// NULL unless the handle is live and of this class.
void *vmd_lookup(const vmd_class *class, const void *handle);

// Stores the object in the pointer at `found`. It fails too if the object's context has faulted.
CUresult vmd_find(const vmd_class *class, const void *handle, void *found);

// Walk the objects of one class that have handles, oldest first. NULL at the end.
void *vmd_first(const vmd_class *class);
void *vmd_next(const void *object);

void vmd_retire_in(const vmd_context *context);
void vmd_retire_all(void);

#endif
