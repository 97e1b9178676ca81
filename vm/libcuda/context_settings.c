// A context's flags, limits, preferences and peers.
#include "vm/libcuda/context.h"
#include "vm/libcuda/streams/task.h"

enum {
  MIB = 1 << 20,
  STACK_STEP = 16,
  FIFO_STEP = 256,
  MOST_FETCH_BYTES = 128,
  FEWEST_PENDING_LAUNCHES = 32
};

void vmd_context_default_limits(vmd_context *context) {
  size_t *limits = context->limits;
  limits[CU_LIMIT_STACK_SIZE] = 1024;
  limits[CU_LIMIT_PRINTF_FIFO_SIZE] = (size_t)vm_model_now()->multiprocessors * 65536;
  limits[CU_LIMIT_MALLOC_HEAP_SIZE] = (size_t)8 * MIB;
  limits[CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = 2048;
  limits[CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = 64;
  limits[CU_LIMIT_PERSISTING_L2_CACHE_SIZE] =
      (size_t)vmd_attribute(CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE) * 3 / 10;
  limits[CU_LIMIT_SHMEM_SIZE] = vm_model_limits()->shared_per_block;
}

static CUresult check_limit(CUlimit limit) {
  if ((unsigned)limit >= CU_LIMIT_MAX) return CUDA_ERROR_INVALID_VALUE;
  bool kept =
      limit != CU_LIMIT_CIG_SHMEM_FALLBACK_ENABLED && limit != CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH;
  return kept ? CUDA_SUCCESS : CUDA_ERROR_UNSUPPORTED_LIMIT;
}

CUresult vm_cuCtxGetLimit(size_t *value, CUlimit limit) {
  if (value == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(check_limit(limit));
  *value = vmd_current()->limits[limit];
  return CUDA_SUCCESS;
}

// The next launch makes a heap of the new size.
static CUresult drop_heap(vmd_context *context) {
  while (context->active && context->tasks != NULL) CHECK(vmd_context_wait(context));
  if (context->heap == NULL) return CUDA_SUCCESS;
  if (vm_heap_was_used(context->heap))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "a kernel has already used the heap");
  vm_heap_destroy(context->heap);
  context->heap = NULL;
  return CUDA_SUCCESS;
}

CUresult vm_cuCtxSetLimit(CUlimit limit, size_t value) {
  vmd_context *context = vmd_current();
  CHECK(check_limit(limit));
  switch (limit) {
  case CU_LIMIT_STACK_SIZE:
    if (value > VM_MAX_STACK_BYTES) return CUDA_ERROR_INVALID_VALUE;
    CHECK(vmd_context_wait(context));
    value = round_up(value, STACK_STEP);
    break;
  case CU_LIMIT_PRINTF_FIFO_SIZE:
    if (context->has_printed) return CUDA_ERROR_INVALID_VALUE;
    value = round_up(max_u64(min_u64(value, vmd.host_bytes), MIB / 2), FIFO_STEP);
    break;
  case CU_LIMIT_MALLOC_HEAP_SIZE:
    CHECK(drop_heap(context));
    value = round_up(max_u64(min_u64(value, vmd.device_bytes), (size_t)4 * MIB), MIB / 16);
    break;
  case CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT:
    value = max_u64(value, FEWEST_PENDING_LAUNCHES);
    break;
  case CU_LIMIT_MAX_L2_FETCH_GRANULARITY:
    if (value > MOST_FETCH_BYTES) return CUDA_ERROR_INVALID_VALUE;
    break;
  case CU_LIMIT_SHMEM_SIZE:
  case CU_LIMIT_CIG_ENABLED: return CUDA_ERROR_NOT_PERMITTED;
  default: break;
  }
  context->limits[limit] = value;
  return CUDA_SUCCESS;
}

CUresult vm_cuCtxSetFlags(unsigned flags) {
  CHECK(vmd_context_check_flags(flags));
  vmd_current()->flags = flags;
  return CUDA_SUCCESS;
}

CUresult vm_cuCtxGetCacheConfig(CUfunc_cache *config) {
  if (config == NULL) return CUDA_ERROR_INVALID_VALUE;
  *config = vmd_current()->cache_config;
  return CUDA_SUCCESS;
}

CUresult vm_cuCtxSetCacheConfig(CUfunc_cache config) {
  if ((unsigned)config > CU_FUNC_CACHE_PREFER_EQUAL) return CUDA_ERROR_INVALID_VALUE;
  vmd_current()->cache_config = config;
  return CUDA_SUCCESS;
}

CUresult vm_cuCtxGetSharedMemConfig(CUsharedconfig *config) {
  if (config == NULL) return CUDA_ERROR_INVALID_VALUE;
  *config = vmd_current()->shared_config;
  return CUDA_SUCCESS;
}

// Banks have a fixed width at this compute capability.
CUresult vm_cuCtxSetSharedMemConfig(CUsharedconfig config) {
  return (unsigned)config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE ? CUDA_SUCCESS
                                                                       : CUDA_ERROR_INVALID_VALUE;
}

CUresult vm_cuCtxGetStreamPriorityRange(int *least, int *greatest) {
  if (least != NULL) *least = 0;
  if (greatest != NULL) *greatest = VM_GREATEST_PRIORITY;
  return CUDA_SUCCESS;
}

CUresult vm_cuCtxGetExecAffinity(CUexecAffinityParam *affinity, CUexecAffinityType type) {
  if (affinity == NULL) return CUDA_ERROR_INVALID_VALUE;
  if (type != CU_EXEC_AFFINITY_TYPE_SM_COUNT) return CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
  *affinity =
      (CUexecAffinityParam){.type = type, .param.smCount.val = vm_model_now()->multiprocessors};
  return CUDA_SUCCESS;
}

// There is no cache to reset, and no profiler is attached to start or stop.
CUresult vm_cuCtxResetPersistingL2Cache(void) { return CUDA_SUCCESS; }
CUresult vm_cuProfilerStart(void) { return CUDA_SUCCESS; }
CUresult vm_cuProfilerStop(void) { return CUDA_SUCCESS; }

CUresult vm_cuCtxEnablePeerAccess(CUcontext handle, unsigned flags) {
  vmd_context *context = vmd_current();
  vmd_context *peer = NULL;
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_find(&vmd_context_class, handle, &peer));
  if (peer->device == context->device) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
  uint64_t bit = vmd_device_bit(peer->device);
  if (context->peer_devices & bit) return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  context->peer_devices |= bit;
  return CUDA_SUCCESS;
}

CUresult vm_cuCtxDisablePeerAccess(CUcontext handle) {
  vmd_context *context = vmd_current();
  vmd_context *peer = NULL;
  CHECK(vmd_find(&vmd_context_class, handle, &peer));
  uint64_t bit = vmd_device_bit(peer->device);
  if (!(context->peer_devices & bit)) return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
  context->peer_devices &= ~bit;
  return CUDA_SUCCESS;
}
