// Correct kernels that synchronise in every way the checker knows. None may get a report.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cstdio>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/semaphore>

namespace cg = cooperative_groups;

constexpr int BLOCKS = 8;
constexpr int THREADS = 128;
constexpr int ALL = BLOCKS * THREADS;

// `zeros` is set, nothing has written `data`, and each kernel leaves its answer in zeros[0].
#define KERNEL(name) __global__ void name(int *zeros, int *data)

__device__ int rank() { return blockIdx.x * THREADS + threadIdx.x; }

__device__ int sum(const int *data, int count) {
  int total = 0;
  for (int i = 0; i < count; i++) total += data[i];
  return total;
}

KERNEL(last_block_sums) {
  __shared__ bool is_last;
  data[rank()] = 1;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicInc((unsigned *)&zeros[1], BLOCKS) == BLOCKS - 1;
  __syncthreads();
  if (is_last && threadIdx.x == 40) {
    __threadfence();
    zeros[0] = sum(data, ALL);
    zeros[1] = 0;
  }
}

KERNEL(spin_lock) {
  while (atomicCAS(&zeros[1], 0, 1) != 0) continue;
  __threadfence();
  zeros[0]++;
  __threadfence();
  atomicExch(&zeros[1], 0);
}

KERNEL(shared_lock) {
  __shared__ int lock, count;
  if (threadIdx.x == 0) lock = count = 0;
  __syncthreads();
  while (atomicCAS(&lock, 0, 1) != 0) continue;
  __threadfence_block();
  count++;
  __threadfence_block();
  atomicExch(&lock, 0);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(zeros, count);
}

KERNEL(ticket_lock) {
  cuda::atomic_ref<int, cuda::thread_scope_device> next(zeros[1]), serving(zeros[2]);
  if (threadIdx.x % 32 != 0) return;
  int ticket = next.fetch_add(1, cuda::memory_order_relaxed);
  while (serving.load(cuda::memory_order_acquire) != ticket) continue;
  zeros[0] += 32;
  serving.store(ticket + 1, cuda::memory_order_release);
}

KERNEL(volatile_flags) {
  volatile int *ready = zeros + 1;
  int later = blockIdx.x + 1; // Each block waits for one that starts after it.
  if (threadIdx.x == 0 && later < BLOCKS) {
    while (!ready[later]) continue;
    __threadfence();
  }
  __syncthreads();
  data[rank()] = THREADS + (later < BLOCKS ? data[later * THREADS + (threadIdx.x ^ 64)] : 0);
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    ready[blockIdx.x] = 1;
  }
  if (rank() == 0) zeros[0] = data[5];
}

KERNEL(compare_and_swap_loop) {
  int seen = zeros[0];
  for (int guess = -1; guess != seen;) {
    guess = seen;
    seen = atomicCAS(zeros, guess, guess + 1);
  }
}

KERNEL(all_set_one_flag) { zeros[0] = ALL; }

KERNEL(volatile_warp_sum) {
  __shared__ volatile int tile[THREADS];
  tile[threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  tile[threadIdx.x] += tile[threadIdx.x + 32] + tile[threadIdx.x + 64] + tile[threadIdx.x + 96];
  __syncwarp();
  for (int step = 16; step > 0; step /= 2) {
    int other = tile[threadIdx.x + step];
    __syncwarp();
    tile[threadIdx.x] += other;
    __syncwarp();
  }
  if (threadIdx.x == 0) atomicAdd(zeros, tile[0]);
}

KERNEL(leaves_early) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = 1;
  __syncthreads();
  for (int step = THREADS / 2; step > 0; step /= 2) {
    if (threadIdx.x >= step) return;
    tile[threadIdx.x] += tile[threadIdx.x + step];
    __syncthreads();
  }
  atomicAdd(zeros, tile[0]);
}

KERNEL(named_barriers) {
  __shared__ int tile[64];
  for (int round = 0; round < 2; round++) {
    if (threadIdx.x < 64) {
      tile[threadIdx.x] = round + 1;
      asm volatile("bar.arrive 1, 128;" ::: "memory");
      asm volatile("bar.sync 2, 128;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 128;" ::: "memory");
      atomicAdd(zeros, tile[127 - threadIdx.x] == round + 1);
      asm volatile("bar.arrive 2, 128;" ::: "memory");
    }
  }
}

KERNEL(tiles) {
  __shared__ int tile[THREADS];
  auto eight = cg::tiled_partition<8>(cg::this_thread_block());
  auto wide = cg::tiled_partition<64>(cg::this_thread_block());
  tile[threadIdx.x] = 1;
  eight.sync();
  int total = cg::reduce(wide, tile[threadIdx.x ^ 7], cg::plus<int>());
  if (wide.thread_rank() == 0) atomicAdd(zeros, total);
}

KERNEL(grid_barrier) {
  for (int round = 0; round < 3; round++) {
    data[rank()] = round;
    cg::this_grid().sync();
    int seen = data[ALL - 1 - rank()];
    cg::this_grid().sync();
    if (seen == 2) atomicAdd(zeros, 1);
  }
}

__global__ void __cluster_dims__(4) cluster_barrier(int *zeros, int *data) {
  __shared__ int tile[THREADS];
  cg::cluster_group cluster = cg::this_cluster();
  tile[threadIdx.x] = 1;
  data[rank()] = 0;
  cluster.sync();
  int seen = cluster.map_shared_rank(tile, cluster.block_rank() ^ 1)[threadIdx.x ^ 64];
  atomicAdd(zeros, seen + data[rank() ^ THREADS]);
  cluster.sync();
  tile[threadIdx.x] = 2;
}

KERNEL(mbarrier) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ alignas(16) int tile[THREADS];
  if (threadIdx.x == 0) init(&barrier, THREADS);
  data[rank()] = 1;
  __syncthreads();
  cuda::memcpy_async(cg::this_thread_block(), tile, data + blockIdx.x * THREADS,
                     cuda::aligned_size_t<16>(sizeof tile), barrier);
  barrier.arrive_and_wait();
  int seen = tile[threadIdx.x ^ 64];
  barrier.arrive_and_wait();
  tile[threadIdx.x] = seen;
  barrier.arrive_and_wait();
  atomicAdd(zeros, tile[threadIdx.x ^ 33]);
}

KERNEL(wide_tiles) {
  auto wide = cg::tiled_partition<64>(cg::this_thread_block());
  int total = 0;
  for (int round = 0; round < 3; round++) {
    data[rank()] = cg::inclusive_scan(wide, 1);
    wide.sync();
    total = wide.shfl(data[rank() ^ 63], 0) + wide.any(round == 5);
    wide.sync();
  }
  if (cg::coalesced_threads().size() == 32 && wide.thread_rank() == 0) atomicAdd(zeros, total);
}

KERNEL(group_copy) {
  __shared__ int tile[THREADS];
  data[rank()] = 1;
  __syncthreads();
  cg::memcpy_async(cg::this_thread_block(), tile, data + blockIdx.x * THREADS, sizeof tile);
  cg::wait(cg::this_thread_block());
  atomicAdd(zeros, tile[threadIdx.x ^ 65]);
}

KERNEL(pipeline) {
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  __shared__ alignas(16) int tiles[2][THREADS];
  data[rank()] = 1;
  auto block = cg::this_thread_block();
  auto stages = cuda::make_pipeline(block, &state);
  int total = 0;
  for (int used = 0, fetched = 0; used < 5; used++) {
    for (; fetched < 5 && fetched < used + 2; fetched++) {
      stages.producer_acquire();
      cuda::memcpy_async(block, tiles[fetched % 2], data + blockIdx.x * THREADS,
                         cuda::aligned_size_t<4>(sizeof tiles[0]), stages);
      stages.producer_commit();
    }
    stages.consumer_wait();
    total += tiles[used % 2][threadIdx.x ^ 65];
    stages.consumer_release();
  }
  atomicAdd(zeros, total / 5);
}

__device__ cuda::binary_semaphore<cuda::thread_scope_device> turn(1);

KERNEL(semaphore) {
  if (threadIdx.x != 0) return;
  turn.acquire();
  zeros[0] += THREADS;
  turn.release();
}

KERNEL(device_barrier) {
  auto *all = (cuda::barrier<cuda::thread_scope_device> *)(zeros + 4);
  if (rank() == 0) init(all, BLOCKS);
  cg::this_grid().sync();
  for (int round = 0; threadIdx.x == 0 && round < 3; round++) {
    data[blockIdx.x] = THREADS;
    all->arrive_and_wait();
    if (round == 2) atomicAdd(zeros, data[blockIdx.x ^ 1]);
    all->arrive_and_wait();
  }
}

KERNEL(recycles_the_heap) {
  if (threadIdx.x != 0) return;
  for (int round = 0; round < 4; round++) {
    volatile char *block = (char *)malloc(1 << 20);
    ((int *)block)[0] = rank();
    block[4] = THREADS / 4;
    atomicAdd(zeros, block[4]);
    free((void *)block);
  }
}

static bool run(const char *name, void (*kernel)(int *, int *)) {
  int *zeros = nullptr, *data = nullptr, answer = 0;
  cudaMalloc(&zeros, 16 * sizeof(int));
  cudaMalloc(&data, ALL * sizeof(int));
  cudaMemset(zeros, 0, 16 * sizeof(int));
  void *arguments[] = {&zeros, &data};
  if (kernel == grid_barrier || kernel == device_barrier) {
    cudaLaunchCooperativeKernel((void *)kernel, BLOCKS, THREADS, arguments);
  } else {
    cudaLaunchKernel((void *)kernel, BLOCKS, THREADS, arguments);
  }
  cudaError_t result = cudaMemcpy(&answer, zeros, sizeof answer, cudaMemcpyDeviceToHost);
  cudaFree(zeros);
  cudaFree(data);
  if (answer != ALL) printf("%s gave %d: %s\n", name, answer, cudaGetErrorString(result));
  return answer == ALL;
}

#define RUN(name) run(#name, name)

int main() {
  bool all_right = RUN(last_block_sums) & RUN(spin_lock) & RUN(shared_lock) & RUN(ticket_lock) &
                   RUN(volatile_flags) & RUN(compare_and_swap_loop) & RUN(all_set_one_flag) &
                   RUN(volatile_warp_sum) & RUN(leaves_early) & RUN(named_barriers) & RUN(tiles) &
                   RUN(grid_barrier) & RUN(cluster_barrier) & RUN(mbarrier) & RUN(wide_tiles) &
                   RUN(group_copy) & RUN(pipeline) & RUN(semaphore) & RUN(device_barrier) &
                   RUN(recycles_the_heap);
  return all_right ? 0 : 3;
}
