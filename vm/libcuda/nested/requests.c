// Answers a kernel's calls of the device runtime, and keeps each thread's last error.
#include <string.h>

#include "vm/libcuda/memory/memory.h"
#include "vm/libcuda/nested/nested.h"

enum { RUNTIME_VERSION = 6000, FIRST_HANDLE = 0x1000, TEXT_BYTES = 64 };

typedef struct vmd_last_error {
  uint64_t thread[2];
  cudaError_t error;
  UT_hash_handle hh;
} vmd_last_error;

static vmd_last_error *last_error_of(const vmd_parent *parent, const vm_runtime_request *request) {
  const uint64_t thread[] = {request->block, request->thread};
  vmd_last_error *last = NULL;
  // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it hashes the key's bytes.
  HASH_FIND(hh, parent->errors, thread, sizeof thread, last);
  return last;
}

static void keep_error(vmd_parent *parent, const vm_runtime_request *request, cudaError_t error) {
  vmd_last_error *last = last_error_of(parent, request);
  if (last != NULL) {
    last->error = error;
    return;
  }
  last = mem_alloc(sizeof *last);
  if (last == NULL) return;
  *last = (vmd_last_error){.thread = {request->block, request->thread}, .error = error};
  HASH_ADD(hh, parent->errors, thread, sizeof last->thread, last);
  if (!HASH_ADDED(last)) mem_free(last);
}

void vmd_parent_drop_errors(vmd_parent *parent) {
  vmd_last_error *last = parent->errors;
  HASH_CLEAR(hh, parent->errors);
  while (last != NULL) {
    vmd_last_error *next = last->hh.next;
    mem_free(last);
    last = next;
  }
}

static uint64_t give_last_error(const vmd_parent *parent, const vm_runtime_request *request) {
  vmd_last_error *last = last_error_of(parent, request);
  if (last == NULL) return cudaSuccess;
  const cudaError_t error = last->error;
  if (request->call == VM_RUNTIME_GET_LAST_ERROR) last->error = cudaSuccess;
  return error;
}

// The errors that a kernel can be given. The last row stands for any other.
#define TEXTS(code, string)                                                                        \
  { code, #code, string }
static const struct {
  cudaError_t code;
  char name[TEXT_BYTES];
  char string[2 * TEXT_BYTES];
} texts[] = {
    TEXTS(cudaSuccess, "no error"),
    TEXTS(cudaErrorInvalidValue, "invalid argument"),
    TEXTS(cudaErrorMemoryAllocation, "out of memory"),
    TEXTS(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    TEXTS(cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"),
    TEXTS(cudaErrorLaunchPendingCountExceeded,
          "launch failed because launch would exceed cudaLimitDevRuntimePendingLaunchCount"),
    TEXTS(cudaErrorInvalidDeviceFunction, "invalid device function"),
    TEXTS(cudaErrorInvalidDevice, "invalid device ordinal"),
    TEXTS(cudaErrorUnsupportedLimit, "limit is not supported on this architecture"),
    TEXTS(cudaErrorNotSupported, "operation not supported"),
    TEXTS(cudaErrorUnknown, "unknown error"),
    {cudaErrorApiFailureBase, "unrecognized error code", "unrecognized error code"},
};

// The context gets a copy of the table when a kernel first asks.
static uint64_t give_text(const vmd_parent *parent, const vm_runtime_request *request) {
  vmd_context *context = parent->context;
  vmd_allocation *copy = vmd_lookup(&vmd_allocation_class, context->error_texts);
  if (copy == NULL) {
    const vm_region wanted = {.size = sizeof texts,
                              .kind = VM_REGION_INTERNAL,
                              .device = (uint32_t)context->device,
                              .read_only = true};
    if (vmd_allocate(context, wanted, &copy) != CUDA_SUCCESS) return 0;
    memcpy(copy->region.bytes, texts, sizeof texts);
    vm_memory_note_write(vmd.memory, copy->region.address, sizeof texts);
    context->error_texts = vmd_handle(copy);
  }
  size_t row = 0;
  while (row + 1 < COUNT_OF(texts) && texts[row].code != request->arguments[0]) row++;
  const char *text =
      request->call == VM_RUNTIME_GET_ERROR_NAME ? texts[row].name : texts[row].string;
  return copy->region.address + (uint64_t)(text - (const char *)texts);
}

// Stores a result where the first argument points.
static cudaError_t answer(const vm_runtime_request *request, void *value, size_t size) {
  if (request->arguments[0] == 0) return cudaErrorInvalidValue;
  request->transfer(request, request->arguments[0], value, size, true);
  return cudaSuccess;
}

static cudaError_t answer_int(const vm_runtime_request *request, int value) {
  return answer(request, &value, sizeof value);
}

static cudaError_t give_attribute(const vm_runtime_request *request) {
  int value = 0;
  CUresult result = vm_cuDeviceGetAttribute(&value, (CUdevice_attribute)request->arguments[1],
                                            (CUdevice)request->arguments[2]);
  return result == CUDA_SUCCESS ? answer_int(request, value) : (cudaError_t)result;
}

static cudaError_t give_limit(const vmd_parent *parent, const vm_runtime_request *request) {
  const uint64_t limit = request->arguments[1];
  bool is_kept = limit <= CU_LIMIT_SHMEM_SIZE && limit != CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH;
  size_t value = is_kept ? parent->context->limits[limit] : SIZE_MAX;
  cudaError_t error = answer(request, &value, sizeof value);
  return is_kept ? error : cudaErrorUnsupportedLimit;
}

static cudaError_t describe_kernel(const vmd_parent *parent, const vm_runtime_request *request) {
  vmd_function *function = NULL;
  cudaError_t error = vmd_parent_find_kernel(parent, request->arguments[1], &function);
  if (error != cudaSuccess) return error;
  if (request->call != VM_RUNTIME_DESCRIBE_KERNEL) {
    int blocks = 0;
    CUresult result = vm_cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks, vmd_handle(function), (int)request->arguments[2], request->arguments[3]);
    return result == CUDA_SUCCESS ? answer_int(request, blocks) : (cudaError_t)result;
  }
#define ATTRIBUTE(name) vmd_function_attribute(function, CU_FUNC_ATTRIBUTE_##name)
  struct cudaFuncAttributes facts = {.sharedSizeBytes = (size_t)ATTRIBUTE(SHARED_SIZE_BYTES),
                                     .constSizeBytes = (size_t)ATTRIBUTE(CONST_SIZE_BYTES),
                                     .localSizeBytes = (size_t)ATTRIBUTE(LOCAL_SIZE_BYTES),
                                     .maxThreadsPerBlock = ATTRIBUTE(MAX_THREADS_PER_BLOCK),
                                     .numRegs = ATTRIBUTE(NUM_REGS),
                                     .ptxVersion = ATTRIBUTE(PTX_VERSION),
                                     .binaryVersion = ATTRIBUTE(BINARY_VERSION)};
  return answer(request, &facts, offsetof(struct cudaFuncAttributes, maxDynamicSharedSizeBytes));
}

static cudaError_t give_handle(vmd_parent *parent, const vm_runtime_request *request) {
  const uint64_t flags = request->arguments[1];
  bool is_allowed = request->call == VM_RUNTIME_STREAM_CREATE
                        ? flags <= cudaStreamNonBlocking
                        : (flags & ~(uint64_t)cudaEventBlockingSync) == cudaEventDisableTiming;
  uint64_t handle = FIRST_HANDLE + parent->handle_count++;
  return is_allowed ? answer(request, &handle, sizeof handle) : cudaErrorInvalidValue;
}

static cudaError_t check_takes_events(uint64_t stream) {
  bool is_special = stream == VMD_TAIL_STREAM || stream == VMD_FORGET_STREAM;
  return is_special ? cudaErrorInvalidValue : cudaSuccess;
}

static uint64_t perform(vmd_parent *parent, const vm_runtime_request *request) {
  const vmd_context *context = parent->context;
  switch (request->call) {
  case VM_RUNTIME_SET_LAST_ERROR: return request->arguments[0];
  case VM_RUNTIME_GET_DEVICE: return answer_int(request, context->device);
  case VM_RUNTIME_GET_DEVICE_COUNT: return answer_int(request, vmd.device_count);
  case VM_RUNTIME_GET_VERSION: return answer_int(request, RUNTIME_VERSION);
  case VM_RUNTIME_GET_ATTRIBUTE: return give_attribute(request);
  case VM_RUNTIME_GET_CACHE_CONFIG: return answer_int(request, (int)context->cache_config);
  case VM_RUNTIME_GET_SHARED_CONFIG: return answer_int(request, (int)context->shared_config);
  case VM_RUNTIME_DESCRIBE_KERNEL:
  case VM_RUNTIME_OCCUPANCY:
  case VM_RUNTIME_OCCUPANCY_WITH_FLAGS: return describe_kernel(parent, request);
  case VM_RUNTIME_STREAM_CREATE:
  case VM_RUNTIME_EVENT_CREATE: return give_handle(parent, request);
  case VM_RUNTIME_STREAM_DESTROY:
  case VM_RUNTIME_EVENT_DESTROY: return cudaSuccess;
  case VM_RUNTIME_STREAM_WAIT: return check_takes_events(request->arguments[0]);
  case VM_RUNTIME_EVENT_RECORD:
  case VM_RUNTIME_EVENT_RECORD_WITH_FLAGS: return check_takes_events(request->arguments[1]);
  case VM_RUNTIME_COPY:
  case VM_RUNTIME_COPY_2D:
  case VM_RUNTIME_COPY_3D: return vmd_serve_copy(parent, request);
  case VM_RUNTIME_FILL:
  case VM_RUNTIME_FILL_2D:
  case VM_RUNTIME_FILL_3D: return vmd_serve_fill(parent, request);
  case VM_RUNTIME_LAUNCH:
  case VM_RUNTIME_LAUNCH_V2: return vmd_serve_launch(parent, request);
  case VM_RUNTIME_LAUNCH_GRAPH: return vmd_serve_graph_launch(parent, request);
  case VM_RUNTIME_SET_NODE_GRID:
  case VM_RUNTIME_SET_NODE_PARAMETER:
  case VM_RUNTIME_SET_NODE_ENABLED:
  case VM_RUNTIME_UPDATE_NODES: return vmd_serve_update(parent, request);
  default: return cudaErrorNotSupported;
  }
}

// The calls that are not passed on give something other than their own error.
static uint64_t serve(vmd_parent *parent, const vm_runtime_request *request) {
  uint64_t result = 0;
  switch (request->call) {
  case VM_RUNTIME_GET_LAST_ERROR:
  case VM_RUNTIME_PEEK_AT_LAST_ERROR: return give_last_error(parent, request);
  case VM_RUNTIME_GET_ERROR_NAME:
  case VM_RUNTIME_GET_ERROR_STRING: return give_text(parent, request);
  case VM_RUNTIME_GET_LIMIT: return give_limit(parent, request); // A GPU does not keep its error.
  case VM_RUNTIME_CURRENT_GRAPH: return parent->graph ? (uintptr_t)parent->graph->launchable : 0;
  case VM_RUNTIME_GET_BUFFER:
  case VM_RUNTIME_GET_BUFFER_V2:
    result = vmd_serve_buffer(parent, request);
    if (result == 0) keep_error(parent, request, cudaErrorMemoryAllocation);
    return result;
  default:
    result = perform(parent, request);
    if (result != cudaSuccess) keep_error(parent, request, (cudaError_t)result);
    return result;
  }
}

uint64_t vmd_parent_serve(void *user, const vm_runtime_request *request) {
  vmd_parent *parent = user;
  vmd_lock();
  parent->block = request->block;
  if (parent->attempt != request->attempt) vmd_parent_rewind(parent);
  parent->attempt = request->attempt;
  uint64_t result = serve(parent, request);
  vmd_unlock();
  return result;
}
