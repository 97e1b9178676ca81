// How many blocks the model would keep resident.
#include "loader/image/occupancy.h"

#include "vm/libcuda/code/launch.h"

enum { WARP_THREADS = 32, MOST_CLUSTERED_BLOCKS = 8 /* on a multiprocessor */ };

// The multiprocessor's shared memory comes in these sizes, in KiB. A preference is rounded up.
static unsigned carved_out(const vmd_function *function, uint64_t block_bytes, unsigned most) {
  static const unsigned sizes[] = {0, 8, 16, 32, 64, 100, 132, 164, 196};
  int share = vmd_function_attribute(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  if (share == CU_SHAREDMEM_CARVEOUT_DEFAULT) return most;
  uint64_t wanted = max_u64((uint64_t)most * (unsigned)share / 100, block_bytes);
  if (vm_model_now()->sm == 75) wanted = max_u64(wanted, 32 << 10); // It has no smaller size.
  for (size_t i = 0; i < COUNT_OF(sizes); i++)
    if (sizes[i] * 1024 >= wanted) return (unsigned)min_u64(sizes[i] << 10, most);
  return most;
}

static unsigned attribute(const vmd_function *function, CUfunction_attribute which) {
  return (unsigned)vmd_function_attribute(function, which);
}

unsigned vmd_function_resident_blocks(const vmd_function *function, unsigned block_threads,
                                      size_t dynamic_bytes) {
  if (block_threads > attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) ||
      dynamic_bytes > attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES))
    return 0;
  const occupancy_request request = {.block_threads = block_threads,
                                     .registers = attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS),
                                     .shared_bytes = function->needs.shared_bytes + dynamic_bytes};
  sm_limits limits = *vm_model_limits();
  limits.shared_per_sm = carved_out(function, request.shared_bytes + sm_reserved_shared(&limits),
                                    limits.shared_per_sm);
  return occupancy_calculate(&limits, &request).blocks;
}

CUresult vm_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction handle,
                                                                 int block_threads,
                                                                 size_t dynamic_bytes,
                                                                 unsigned flags) {
  vmd_function *function = NULL;
  CHECK(vmd_function_resolve(handle, vmd_current(), &function));
  if (blocks == NULL || block_threads <= 0 || flags > CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE)
    return CUDA_ERROR_INVALID_VALUE;
  *blocks = (int)vmd_function_resident_blocks(function, (unsigned)block_threads, dynamic_bytes);
  return CUDA_SUCCESS;
}

CUresult vm_cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction handle,
                                                        int block_threads, size_t dynamic_bytes) {
  return vm_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, handle, block_threads,
                                                                 dynamic_bytes, 0);
}

static size_t ask_program(CUoccupancyB2DSize bytes_for, int block_threads) {
  vmd_unlock();
  size_t bytes = bytes_for(block_threads);
  vmd_lock();
  return bytes;
}

// The largest block among those that keep the most threads resident.
CUresult vm_cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid_blocks, int *block_threads,
                                                      CUfunction handle,
                                                      CUoccupancyB2DSize bytes_for,
                                                      size_t dynamic_bytes, int limit,
                                                      unsigned flags) {
  vmd_function *function = NULL;
  CHECK(vmd_function_resolve(handle, vmd_current(), &function));
  if (grid_blocks == NULL || block_threads == NULL || limit < 0) return CUDA_ERROR_INVALID_VALUE;
  int most = vmd_function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  if (limit != 0 && limit < most) most = limit;
  int best_blocks = 0;
  int best_threads = 0;
  for (int threads = most; threads > 0; threads = (threads - 1) / WARP_THREADS * WARP_THREADS) {
    int blocks = 0;
    size_t bytes = bytes_for != NULL ? ask_program(bytes_for, threads) : dynamic_bytes;
    CHECK(vm_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, handle, threads, bytes,
                                                                  flags));
    if (blocks * threads <= best_blocks * best_threads) continue;
    best_blocks = blocks;
    best_threads = threads;
  }
  *grid_blocks = best_blocks * (int)vm_model_now()->multiprocessors;
  *block_threads = best_threads;
  return CUDA_SUCCESS;
}

CUresult vm_cuOccupancyMaxPotentialBlockSize(int *grid_blocks, int *block_threads,
                                             CUfunction handle, CUoccupancyB2DSize bytes_for,
                                             size_t dynamic_bytes, int limit) {
  return vm_cuOccupancyMaxPotentialBlockSizeWithFlags(grid_blocks, block_threads, handle, bytes_for,
                                                      dynamic_bytes, limit, 0);
}

// Like NVIDIA's, the answer does not allow for the system's part of each block's shared memory.
CUresult vm_cuOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, CUfunction handle, int blocks,
                                                    int block_threads) {
  vmd_function *function = NULL;
  CHECK(vmd_function_resolve(handle, vmd_current(), &function));
  if (bytes == NULL || blocks <= 0 || block_threads <= 0 ||
      vmd_function_resident_blocks(function, (unsigned)block_threads, 0) < (unsigned)blocks)
    return CUDA_ERROR_INVALID_VALUE;
  unsigned share = vm_model_limits()->shared_per_sm / (unsigned)blocks;
  unsigned unit = sm_shared_unit(vm_model_limits());
  *bytes = min_u64(share - share % unit - function->needs.shared_bytes,
                   attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
  return CUDA_SUCCESS;
}

CUresult vm_cuOccupancyMaxPotentialClusterSize(int *blocks, CUfunction handle,
                                               const CUlaunchConfig *config) {
  vmd_function *function = NULL;
  CHECK(vmd_function_resolve(handle, vmd_current(), &function));
  if (blocks == NULL || config == NULL) return CUDA_ERROR_INVALID_VALUE;
  *blocks = (int)vmd_function_largest_cluster(function);
  return CUDA_SUCCESS;
}

CUresult vm_cuOccupancyMaxActiveClusters(int *clusters, CUfunction handle,
                                         const CUlaunchConfig *config) {
  vmd_function *function = NULL;
  vm_launch launch;
  CHECK(vmd_function_resolve(handle, vmd_current(), &function));
  if (clusters == NULL || config == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_launch_shape(function, config, &launch));
  unsigned threads = launch.block[0] * launch.block[1] * launch.block[2];
  uint64_t size = max_u64(launch.cluster[0] * launch.cluster[1] * launch.cluster[2], 1);
  unsigned blocks = vmd_function_resident_blocks(function, threads, launch.dynamic_shared_bytes);
  if (launch.cluster[0] != 0) blocks = (unsigned)min_u64(blocks, MOST_CLUSTERED_BLOCKS);
  *clusters = (int)((uint64_t)blocks * vm_model_now()->multiprocessors / size);
  return CUDA_SUCCESS;
}
