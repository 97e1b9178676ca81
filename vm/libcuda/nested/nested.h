// The driver's side of the device runtime. What a kernel launches is noted while it runs, and run
// after it, one thing at a time and in the order of the calls. That is an order which every stream
// and event allows, so those need no state.
#ifndef VM_LIBCUDA_NESTED_NESTED_H
#define VM_LIBCUDA_NESTED_NESTED_H

#include <driver_types.h>

#include "vm/libcuda/code/module.h"
#include "vm/libcuda/graphs/plan.h"

// The streams that need no creating. Those from the first graph stream on take only graphs.
#define VMD_TAIL_STREAM UINT64_C(3)
#define VMD_FORGET_STREAM UINT64_C(4)
#define VMD_GRAPH_TAIL_STREAM (UINT64_C(1) << 56)
#define VMD_GRAPH_FORGET_STREAM (UINT64_C(2) << 56)
#define VMD_GRAPH_SIBLING_STREAM (UINT64_C(3) << 56)

// A running kernel that may call the device runtime.
typedef struct vmd_parent {
  vmd_context *context;
  vmd_function *function;
  vmd_plan *graph;  // The launch of a graph that it is part of, or NULL.
  size_t depth;     // How many kernels that were launched from the device wait for it, or are it.
  uint64_t attempt; // These two are those of the latest request.
  uint64_t block;
  struct vmd_child *children;
  size_t child_count;
  size_t tail_count;
  struct vmd_parameter_buffer *buffers;
  struct vmd_buffer_chunk *chunks;
  struct vmd_last_error *errors;
  uint64_t handle_count; // Of its streams and events.
} vmd_parent;

// Answers one request. Most results are a cudaError_t.
typedef uint64_t vmd_service(vmd_parent *parent, const vm_runtime_request *request);

// Runs any work, and if it is a kernel all that it launches. `graph` may be NULL.
void vmd_run_family(const vmd_work *work, vmd_context *context, vmd_plan *graph);

// Forgets what the blocks from `parent->block` on have launched.
void vmd_parent_rewind(vmd_parent *parent);

// A launch of a function in its own context, with parameters that are packed.
CUresult vmd_packed_kernel_work_new(const vmd_function *function, const CUlaunchConfig *config,
                                    void *parameters, size_t size, vmd_work **work);

// Queues `work` on one of the parent's streams, and releases it.
cudaError_t vmd_parent_submit(vmd_parent *parent, vmd_work *work, uint64_t stream);

// The kernel that the parent knows by this address, measured.
cudaError_t vmd_parent_find_kernel(const vmd_parent *parent, uint64_t address,
                                   vmd_function **function);

// A vm_runtime_function whose `user` is the parent. It takes the lock itself.
uint64_t vmd_parent_serve(void *user, const vm_runtime_request *request);
void vmd_parent_drop_errors(vmd_parent *parent);

vmd_service vmd_serve_buffer, vmd_serve_launch, vmd_serve_graph_launch; // family.c
vmd_service vmd_serve_copy, vmd_serve_fill;                             // transfers.c
vmd_service vmd_serve_update;                                           // graphs/updatable.c

#endif
