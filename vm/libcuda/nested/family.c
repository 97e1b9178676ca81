// Launches from the device: parameter buffers, and the order in which a kernel's descendants run.
#include <string.h>

#include "vm/libcuda/code/launch.h"
#include "vm/libcuda/nested/nested.h"

enum { CHUNK_BYTES = 256 * 1024, BUFFER_ALIGNMENT = 64, MOST_CHILDREN = 1 << 20 };

typedef struct vmd_child {
  vmd_work *work; // One of these two is set, and counted.
  vmd_plan *graph;
  bool is_tail;
  size_t depth;
  uint64_t block; // Of its parent.
  struct vmd_child *prev, *next;
} vmd_child;

// No byte is handed out twice to one kernel, which would look like a race between its threads.
typedef struct vmd_buffer_chunk {
  vm_region region;
  uint64_t used;
  struct vmd_buffer_chunk *next;
} vmd_buffer_chunk;

// A kernel's address, its grid and block in two words each, and its dynamic shared bytes.
enum { KERNEL, GRID, BLOCK = GRID + 2, SHARED = BLOCK + 2, SHAPE_WORDS };

typedef struct vmd_parameter_buffer {
  uint64_t address;
  char *bytes;
  size_t size;
  uint64_t shape[SHAPE_WORDS]; // From cudaGetParameterBufferV2.
  UT_hash_handle hh;
} vmd_parameter_buffer;

cudaError_t vmd_parent_find_kernel(const vmd_parent *parent, uint64_t address,
                                   vmd_function **function) {
  vmd_module *module = parent->function->module;
  const ptx_function *kernel = vm_program_kernel_named_by(module->program, address);
  if (kernel == NULL) return cudaErrorInvalidDeviceFunction;
  CUresult result = vmd_module_function(module, kernel->name, function);
  return (cudaError_t)(result == CUDA_SUCCESS ? vmd_function_measure(*function) : result);
}

static vmd_buffer_chunk *chunk_with_room(vmd_parent *parent, size_t size) {
  if (parent->chunks != NULL && parent->chunks->used + size < CHUNK_BYTES) return parent->chunks;
  vmd_buffer_chunk *chunk = mem_calloc(1, sizeof *chunk);
  if (chunk == NULL) return NULL;
  chunk->region = (vm_region){
      .size = CHUNK_BYTES, .kind = VM_REGION_INTERNAL, .device = (uint32_t)parent->context->device};
  if (vm_memory_allocate(vmd.memory, &chunk->region) != PTXVM_OK) {
    mem_free(chunk);
    return NULL;
  }
  LL_PREPEND(parent->chunks, chunk);
  return chunk;
}

uint64_t vmd_serve_buffer(vmd_parent *parent, const vm_runtime_request *request) {
  vmd_parameter_buffer wanted = {.size = request->arguments[1]};
  if (request->call == VM_RUNTIME_GET_BUFFER_V2) {
    vmd_function *function = NULL;
    memcpy(wanted.shape, request->arguments, sizeof wanted.shape);
    // A wrong kernel is the launch's error.
    bool is_known = vmd_parent_find_kernel(parent, wanted.shape[KERNEL], &function) == cudaSuccess;
    wanted.size = is_known ? function->ptx->parameter_bytes : PTX_MAX_PARAMETER_BYTES;
  }
  if (wanted.size > PTX_MAX_PARAMETER_BYTES) return 0;
  vmd_buffer_chunk *chunk = chunk_with_room(parent, wanted.size);
  vmd_parameter_buffer *buffer = chunk != NULL ? mem_dup(&wanted, sizeof wanted) : NULL;
  if (buffer == NULL) return 0;
  buffer->address = chunk->region.address + chunk->used;
  buffer->bytes = chunk->region.bytes + chunk->used;
  chunk->used += round_up(buffer->size + 1, BUFFER_ALIGNMENT);
  HASH_ADD(hh, parent->buffers, address, sizeof buffer->address, buffer);
  if (HASH_ADDED(buffer)) return buffer->address;
  mem_free(buffer);
  return 0;
}

static void drop_buffer(vmd_parent *parent, vmd_parameter_buffer *buffer) {
  HASH_DEL(parent->buffers, buffer);
  mem_free(buffer);
}

static void drop_buffers(vmd_parent *parent) {
  while (parent->buffers != NULL) drop_buffer(parent, parent->buffers);
  for (vmd_buffer_chunk *chunk; (chunk = parent->chunks) != NULL;) {
    parent->chunks = chunk->next;
    vm_memory_release(vmd.memory, chunk->region.address);
    mem_free(chunk);
  }
}

static void free_child(vmd_child *child) {
  vmd_release(child->work);
  vmd_release(child->graph);
  mem_free(child);
}

void vmd_parent_rewind(vmd_parent *parent) {
  vmd_parent_drop_errors(parent);
  vmd_child *kept = NULL;
  for (vmd_child *child = parent->children, *next; child != NULL; child = next) {
    next = child->next;
    if (child->block < parent->block) {
      DL_APPEND(kept, child);
      continue;
    }
    parent->child_count--;
    parent->tail_count -= child->is_tail;
    free_child(child);
  }
  parent->children = kept;
}

// Only launches that could not have finished on a GPU count against the pending limit.
static cudaError_t adopt(vmd_parent *parent, vmd_child child) {
  const size_t most = parent->context->limits[CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT];
  bool has_room = parent->depth + parent->tail_count < most &&
                  parent->child_count < max_u64(most, MOST_CHILDREN);
  child.depth = parent->depth + !child.is_tail;
  child.block = parent->block;
  vmd_child *added = has_room ? mem_dup(&child, sizeof child) : NULL;
  if (added == NULL) {
    vmd_release(child.work);
    vmd_release(child.graph);
    return has_room ? cudaErrorMemoryAllocation : cudaErrorLaunchPendingCountExceeded;
  }
  DL_APPEND(parent->children, added);
  parent->child_count++;
  parent->tail_count += child.is_tail;
  return cudaSuccess;
}

cudaError_t vmd_parent_submit(vmd_parent *parent, vmd_work *work, uint64_t stream) {
  return adopt(parent, (vmd_child){.work = work, .is_tail = stream == VMD_TAIL_STREAM});
}

CUresult vmd_packed_kernel_work_new(const vmd_function *function, const CUlaunchConfig *config,
                                    void *parameters, size_t size, vmd_work **work) {
  size = min_u64(size, function->ptx->parameter_bytes);
  void *extra[] = {vm_host_pointer(CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT), parameters,
                   vm_host_pointer(CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT), &size, NULL};
  return vmd_kernel_work_new(function->object.context, config, vmd_handle(function), NULL, extra,
                             work);
}

static cudaError_t launch(vmd_parent *parent, const uint64_t shape[SHAPE_WORDS], void *parameters,
                          size_t size, uint64_t stream) {
  vmd_function *function = NULL;
  cudaError_t error = vmd_parent_find_kernel(parent, shape[KERNEL], &function);
  if (error != cudaSuccess) return error;
  const CUlaunchConfig config = {.gridDimX = (unsigned)shape[GRID],
                                 .gridDimY = (unsigned)(shape[GRID] >> 32),
                                 .gridDimZ = (unsigned)shape[GRID + 1],
                                 .blockDimX = (unsigned)shape[BLOCK],
                                 .blockDimY = (unsigned)(shape[BLOCK] >> 32),
                                 .blockDimZ = (unsigned)shape[BLOCK + 1],
                                 .sharedMemBytes = (unsigned)shape[SHARED]};
  vmd_work *work = NULL;
  CUresult result = vmd_packed_kernel_work_new(function, &config, parameters, size, &work);
  if (result == CUDA_SUCCESS) return vmd_parent_submit(parent, work, stream);
  return result == CUDA_ERROR_INVALID_VALUE ? cudaErrorInvalidConfiguration : (cudaError_t)result;
}

uint64_t vmd_serve_launch(vmd_parent *parent, const vm_runtime_request *request) {
  const uint64_t *given = request->arguments;
  const bool has_shape = request->call == VM_RUNTIME_LAUNCH;
  const uint64_t shape[] = {given[0], given[2], given[3], given[4], given[5], given[6]};
  const uint64_t address = given[has_shape ? 1 : 0];
  if (has_shape && address == 0) return launch(parent, shape, NULL, 0, given[7]);
  vmd_parameter_buffer *buffer = NULL;
  HASH_FIND(hh, parent->buffers, &address, sizeof address, buffer);
  if (buffer == NULL) return cudaErrorInvalidValue;
  cudaError_t error = launch(parent, has_shape ? shape : buffer->shape, buffer->bytes, buffer->size,
                             given[has_shape ? 7 : 1]);
  drop_buffer(parent, buffer);
  return error;
}

uint64_t vmd_serve_graph_launch(vmd_parent *parent, const vm_runtime_request *request) {
  const uint64_t stream = request->arguments[1];
  const bool is_tail = stream == VMD_GRAPH_TAIL_STREAM;
  if (parent->graph == NULL) return cudaErrorNotSupported;
  if (!is_tail && stream != VMD_GRAPH_FORGET_STREAM && stream != VMD_GRAPH_SIBLING_STREAM)
    return cudaErrorInvalidValue;
  vmd_plan *graph = NULL;
  CUresult result =
      vmd_plan_from_device(parent->graph, vm_host_pointer(request->arguments[0]), is_tail, &graph);
  if (result != CUDA_SUCCESS) return result;
  return adopt(parent, (vmd_child){.graph = graph, .is_tail = is_tail});
}

// Puts what the work launches at the front of `waiting`, since that ends before anything else.
static void run_one(const vmd_work *work, vmd_parent parent, vmd_child **waiting) {
  if (work->type != CU_GRAPH_NODE_TYPE_KERNEL) {
    if (work->run != NULL) work->run(work, parent.context);
    return;
  }
  parent.function = work->subject;
  vmd_kernel_run(work, parent.context, vmd_parent_serve, &parent);
  drop_buffers(&parent);
  vmd_parent_drop_errors(&parent);
  vmd_child *others = NULL, *tails = NULL;
  for (vmd_child *child = parent.children, *next; child != NULL; child = next) {
    next = child->next;
    vmd_child **list = child->is_tail ? &tails : &others;
    DL_APPEND(*list, child);
  }
  DL_CONCAT(others, tails);
  DL_CONCAT(others, *waiting);
  *waiting = others;
}

void vmd_run_family(const vmd_work *work, vmd_context *context, vmd_plan *graph) {
  vmd_child *waiting = NULL;
  vmd_parent parent = {.context = context, .graph = graph};
  run_one(work, parent, &waiting);
  for (vmd_child *child; (child = waiting) != NULL;) {
    DL_DELETE(waiting, child);
    parent.depth = child->depth;
    if (child->work != NULL) {
      if (!atomic_load(&context->cancel)) run_one(child->work, parent, &waiting);
    } else if (child->is_tail) {
      vmd_plan_add_tail(graph, child->graph);
    } else {
      vmd_plan_run(child->graph, context);
    }
    free_child(child);
  }
}
