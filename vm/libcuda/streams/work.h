// One piece of work, checked and ready to run. It never changes once made, so a stream's task, a
// graph's node and any number of executable graphs can share it.
#ifndef VM_LIBCUDA_STREAMS_WORK_H
#define VM_LIBCUDA_STREAMS_WORK_H

#include "vm/libcuda/context.h"

typedef struct vmd_work vmd_work;

typedef struct vmd_kernel_work {
  vm_launch launch; // Its shape and parameters; the context gives the rest when it runs.
  void **pointers;  // To each parameter.
} vmd_kernel_work;

// One side of a copy, after its offsets have been added.
typedef struct vmd_box {
  uint64_t address;
  uint64_t row_pitch;
  uint64_t slice_pitch;
  uint64_t span;     // From its first byte to past its last.
  bool known_memory; // Else it is the program's pageable memory, which cannot be checked.
  bool on_device;
  bool host_may_touch;
} vmd_box;

typedef struct vmd_copy_work {
  CUDA_MEMCPY3D asked;
  vmd_box from;
  vmd_box to;
} vmd_copy_work;

typedef struct vmd_host_work {
  CUhostFn function; // One of these two is set.
  CUstreamCallback callback;
  CUstream stream;
  void *user;
} vmd_host_work;

struct vmd_work {
  vmd_object object;
  CUgraphNodeType type;
  // Called with the lock held, which it lets go while busy. NULL where there is nothing to run.
  void (*run)(const vmd_work *work, vmd_context *context);
  bool runs_after_fault;
  void *subject; // Counted: the function, event or allocation that it is about.
  void *storage; // Freed with it: parameters, staged bytes or memory operations.
  union {
    vmd_kernel_work kernel;
    vmd_copy_work copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    vmd_host_work host;
    unsigned operation_count;
    uint32_t record; // Of a shared event.
    CUgraphConditionalNodeType conditional;
    const struct vmd_step *step; // Of the plan that is its subject.
  };
};

// Zeroed but for its type and subject, which may be NULL. The caller releases it.
CUresult vmd_work_new(CUgraphNodeType type, void *subject, vmd_work **work);

// Each of these checks its arguments and makes work, which the caller releases.
CUresult vmd_copy_work_new(const CUDA_MEMCPY3D *copy, vmd_work **work);
CUresult vmd_fill_work_new(const CUDA_MEMSET_NODE_PARAMS *fill, vmd_work **work);
CUresult vmd_host_work_new(CUhostFn function, void *user, vmd_work **work);
CUresult vmd_operations_work_new(const CUstreamBatchMemOpParams *steps, unsigned count,
                                 vmd_work **work);

// How copies and fills run.
void vmd_run_copy(const vmd_work *work, vmd_context *context);
void vmd_run_fill(const vmd_work *work, vmd_context *context);

// The function may be a library's kernel, which is then loaded into `context`.
CUresult vmd_kernel_work_new(vmd_context *context, const CUlaunchConfig *config, CUfunction handle,
                             void **parameters, void **extra, vmd_work **made);

#endif
