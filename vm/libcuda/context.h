// Contexts: each thread's stack of them, their limits, their faults and their kernels' output.
#ifndef VM_LIBCUDA_CONTEXT_H
#define VM_LIBCUDA_CONTEXT_H

#include "base/strbuf.h"
#include "vm/libcuda/device.h"

struct vmd_context {
  vmd_object object;
  CUdevice device;
  unsigned flags;
  bool active; // False once destroyed, and for a primary context while nobody retains it.
  unsigned attachments;
  size_t limits[CU_LIMIT_MAX];
  CUfunc_cache cache_config;
  CUsharedconfig shared_config;
  uint64_t peer_devices; // A bit for each device whose memory its kernels may also touch.
  vm_heap *heap;         // Made at the first launch.
  void *texture_table;   // The handle of its texture and surface objects, once it has any.
  void *error_texts;     // The handle of the allocation behind cudaGetErrorString in kernels.

  struct vmd_stream *legacy_stream;
  struct vmd_stream *thread_streams; // Each thread's default stream, once it has used it.
  struct vmd_stream *busy_streams;   // Those with unfinished work.
  struct vmd_task *tasks;            // Unfinished, oldest first.
  size_t task_count;

  atomic_bool cancel; // Stops its running kernels, and skips its queued work.

  strbuf output; // Of device printf, not yet flushed.
  bool has_printed;
};

extern const vmd_class vmd_context_class;

static inline vmd_fault *vmd_context_fault(const vmd_context *context) {
  return &vmd.devices[context->device].fault;
}

// The calling thread's context, which may be inactive, or NULL. Never NULL under NEEDS_CONTEXT.
vmd_context *vmd_current(void);

// The context with this handle, or for NULL the current one, if it is active and has not faulted.
CUresult vmd_context_usable(CUcontext handle, vmd_context **context);

// Success, the sticky fault, or CONTEXT_IS_DESTROYED.
CUresult vmd_context_status(const vmd_context *context);

// The same after a wait or a query: output is flushed, and a fault now sticks.
CUresult vmd_context_notice(vmd_context *context);

// Keeps the device's first fault, and stops all other work on it. `kernel` may be NULL.
void vmd_context_fail(vmd_context *context, CUresult result, const vm_fault *detail,
                      const char *kernel);

// A vm_print_function whose `user` is the context. It takes the lock itself.
void vmd_context_print(void *user, bool is_error, const char *text, size_t length);
void vmd_context_flush(vmd_context *context);

// A new context is inactive. Deactivating waits for its work, and destroys all that it owns.
CUresult vmd_context_new(CUdevice device, vmd_context **context);
CUresult vmd_context_activate(vmd_context *context, unsigned flags);
void vmd_context_deactivate(vmd_context *context);

CUresult vmd_context_check_flags(unsigned flags);
void vmd_context_default_limits(vmd_context *context);

// Cancels the work of every context, and destroys them.
void vmd_contexts_stop(void);

#endif
