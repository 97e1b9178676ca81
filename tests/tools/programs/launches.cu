// Launches of each kind, kernels' attributes, streams and events.
#include <atomic>
#include <cooperative_groups.h>
#include <thread>

#include "report.cuh"

namespace cg = cooperative_groups;

struct pair {
  char tag;
  double value;
};

template <class T, int N> __global__ void scale(T *x, pair by) { *x = T(N * by.value) + by.tag; }
static __global__ void count(int *x) { atomicAdd(x, 1); }
static __global__ void __launch_bounds__(64) bounded(int *x) { atomicAdd(x, 1); }
static __global__ void nothing() {}
static __global__ void greet(const char *) { printf("%s %u %.2f\n", "thread", threadIdx.x, 1.5); }
static void host_function() {}

static __global__ void reverse(int *x) {
  extern __shared__ int staged[];
  staged[threadIdx.x] = (int)threadIdx.x;
  __syncthreads();
  x[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

static __global__ void meet(int *x) {
  atomicAdd(x, 1);
  cg::this_grid().sync();
  if (cg::this_grid().thread_rank() == 0) x[1] = x[0];
}

static __global__ void cluster_size(int *x) { *x = (int)cg::this_cluster().num_blocks(); }

SECTION(launch) {
  int *x = zeros<int>(64);
  float *y = zeros<float>(1);
  void *args[] = {&x};
  cudaKernel_t kernel;
  LAUNCH(scale<int, 3><<<1, 1>>>(x, {1, 2.0})), VALUE(fetch(x));
  LAUNCH(scale<float, 4><<<1, 1>>>(y, {2, 2.5})), VALUE(fetch(y));
  LAUNCH(count<<<dim3(2, 3, 2), dim3(4, 2, 2)>>>(x)), VALUE(fetch(x));
  LAUNCH(reverse<<<1, 64, 256>>>(x)), VALUE(fetch(x));
  LAUNCH(nothing<<<1, 1>>>());
  greet<<<1, 3>>>(nullptr), SHOW(cudaDeviceSynchronize());
  SHOW(cudaLaunchKernel((void *)count, 1, 2, args)), VALUE(fetch(x));
  SHOW(cudaGetKernel(&kernel, count));
  SHOW(cudaLaunchKernel((void *)kernel, 1, 2, args)), VALUE(fetch(x));
  cudaMemset(x, 0, 8);
  SHOW(cudaLaunchCooperativeKernel((void *)meet, 2, 32, args)), VALUE(fetch(x + 1));
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  cudaLaunchConfig_t config = {4, 32, 0, 0, &cluster, 1};
  SHOW(cudaLaunchKernelEx(&config, cluster_size, x)), VALUE(fetch(x));
  config.gridDim = 3, SHOW(cudaLaunchKernelEx(&config, cluster_size, x));
  config = {1, 2000}, SHOW(cudaLaunchKernelEx(&config, count, x));
}

SECTION(bad_launch) {
  int *x = zeros<int>(64);
  void *args[] = {&x};
  LAUNCH(count<<<0, 1>>>(x));
  LAUNCH(count<<<1, 0>>>(x));
  LAUNCH(count<<<1, 1025>>>(x));
  LAUNCH(count<<<1, dim3(32, 32, 2)>>>(x));
  LAUNCH(count<<<1, dim3(1, 1, 65)>>>(x));
  LAUNCH(count<<<dim3(1, 65536), 1>>>(x));
  LAUNCH(count<<<1u << 31, 1>>>(x));
  LAUNCH(bounded<<<1, 65>>>(x));
  LAUNCH(reverse<<<1, 1, 49153>>>(x));
  LAUNCH(reverse<<<1, 1, 1 << 20>>>(x));
  LAUNCH(nothing<<<1, 1, size_t{1} << 32>>>());
  SHOW(cudaLaunchKernel((void *)host_function, 1, 1, args));
  SHOW(cudaLaunchKernel((void *)nullptr, 1, 1, args));
  SHOW(cudaLaunchKernel((void *)count, 1, 1, nullptr));
  SHOW(cudaLaunchCooperativeKernel((void *)meet, 1 << 20, 32, args));
  SHOW(cudaLaunchCooperativeKernel((void *)meet, 1, 2000, args));
  SHOW(cudaDeviceSynchronize()), VALUE(fetch(x));
}

SECTION(functions) {
  int *x = zeros<int>(64), n, block;
  size_t offset, size;
  const char *name;
  cudaFuncAttributes a;
  cudaFunction_t function;
  SHOW(cudaFuncGetAttributes(&a, bounded)), VALUE(a.maxThreadsPerBlock), VALUE(a.numRegs > 0);
  VALUE(a.ptxVersion), VALUE(a.binaryVersion), VALUE(a.sharedSizeBytes);
  VALUE(a.maxDynamicSharedSizeBytes), VALUE(a.preferredShmemCarveout);
  SHOW(cudaFuncGetAttributes(&a, host_function));
  SHOW(cudaFuncGetAttributes(nullptr, bounded));
  SHOW(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  SHOW(cudaFuncGetAttributes(&a, reverse)), VALUE(a.maxDynamicSharedSizeBytes);
  LAUNCH(reverse<<<1, 64, 100000>>>(x)), VALUE(fetch(x));
  SHOW(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
  SHOW(cudaFuncSetAttribute(reverse, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
  SHOW(cudaFuncSetAttribute(reverse, (cudaFuncAttribute)0, 1));
  SHOW(cudaFuncSetAttribute(host_function, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
  SHOW(cudaFuncSetCacheConfig(count, cudaFuncCachePreferShared));
  SHOW(cudaFuncGetName(&name, (void *)scale<int, 3>)), puts(name);
  SHOW(cudaFuncGetParamInfo((void *)scale<int, 3>, 1, &offset, &size)), VALUE(offset), VALUE(size);
  SHOW(cudaGetFuncBySymbol(&function, (void *)count));
  SHOW(cudaGetFuncBySymbol(&function, (void *)host_function));
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, count, 256, 0)), VALUE(n);
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, reverse, 64, 40000)), VALUE(n);
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, count, 2000, 0)), VALUE(n);
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, count, 0, 0));
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, host_function, 32, 0));
  SHOW(cudaOccupancyMaxPotentialBlockSize(&n, &block, count)), VALUE(block);
  SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&size, count, 8, 128)), VALUE(size);
  cudaDeviceReset();
  SHOW(cudaFuncGetAttributes(&a, reverse)), VALUE(a.maxDynamicSharedSizeBytes);
}

static std::atomic<bool> released;
static void hold(void *) {
  while (!released) std::this_thread::yield();
}

static cudaStream_t called_on;
static void note(cudaStream_t stream, cudaError_t status, void *seen) {
  called_on = stream;
  *(int *)seen = 100 + status;
}

static void misbehave(void *result) {
  void *p;
  *(int *)result = cudaMalloc(&p, 4);
}

SECTION(streams) {
  int *x = zeros<int>(1), n, least, greatest, seen = 0;
  unsigned flags;
  float ms;
  cudaStream_t a, b;
  cudaEvent_t start, end, untimed;
  SHOW(cudaStreamCreate(nullptr));
  SHOW(cudaStreamCreateWithFlags(&a, 8));
  SHOW(cudaDeviceGetStreamPriorityRange(&least, &greatest)), VALUE(least), VALUE(greatest);
  SHOW(cudaStreamCreate(&a));
  SHOW(cudaStreamCreateWithPriority(&b, cudaStreamNonBlocking, -100));
  SHOW(cudaStreamGetPriority(b, &n)), VALUE(n);
  SHOW(cudaStreamGetFlags(b, &flags)), VALUE(flags);
  SHOW(cudaStreamGetDevice(b, &n)), VALUE(n);
  SHOW(cudaEventCreate(&start)), cudaEventCreate(&end);
  SHOW(cudaEventCreateWithFlags(&untimed, 0x100));
  SHOW(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  SHOW(cudaEventQuery(start));
  SHOW(cudaEventElapsedTime(&ms, start, end));
  count<<<1, 1, 0, a>>>(x);
  SHOW(cudaEventRecord(start, a));
  SHOW(cudaLaunchHostFunc(a, hold, nullptr));
  SHOW(cudaEventRecord(end, a));
  SHOW(cudaStreamWaitEvent(b, end));
  LAUNCH(count<<<1, 2, 0, b>>>(x));
  SHOW(cudaStreamQuery(b));
  SHOW(cudaEventQuery(end));
  SHOW(cudaEventElapsedTime(&ms, start, end));
  released = true;
  SHOW(cudaStreamAddCallback(b, note, &seen, 0));
  SHOW(cudaStreamSynchronize(b)), VALUE(seen), VALUE(called_on == b), VALUE(fetch(x));
  SHOW(cudaStreamAddCallback(0, note, &seen, 0)), cudaDeviceSynchronize(), VALUE(called_on);
  SHOW(cudaStreamAddCallback(b, note, &seen, 1));
  SHOW(cudaStreamAddCallback(b, nullptr, &seen, 0));
  SHOW(cudaLaunchHostFunc(a, misbehave, &seen)), cudaDeviceSynchronize(), VALUE(seen);
  SHOW(cudaEventElapsedTime(&ms, start, end)), VALUE(ms > 0);
  SHOW(cudaEventElapsedTime(nullptr, start, end));
  SHOW(cudaEventRecord(untimed));
  SHOW(cudaEventSynchronize(untimed));
  SHOW(cudaEventElapsedTime(&ms, start, untimed));
  SHOW(cudaEventRecord(nullptr));
  SHOW(cudaEventDestroy(nullptr));
  SHOW(cudaEventDestroy(start));
  LAUNCH(count<<<1, 1, 0, cudaStreamPerThread>>>(x));
  SHOW(cudaStreamSynchronize(cudaStreamLegacy));
  SHOW(cudaStreamDestroy(a));
  SHOW(cudaStreamDestroy(0));
  SHOW(cudaStreamDestroy(cudaStreamPerThread));
}

SECTION(threads) {
  int *x = zeros<int>(1);
  std::thread workers[4];
  for (auto &worker : workers)
    worker = std::thread([x] {
      for (int i = 0; i < 50; i++) count<<<1, 2>>>(x), bounded<<<1, 1>>>(x);
      cudaStreamSynchronize(0);
    });
  for (auto &worker : workers) worker.join();
  VALUE(fetch(x));
}
