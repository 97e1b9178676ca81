// Devices, errors and faults; and main, which runs the named section or lists them all.
#include <cassert>
#include <cuda_profiler_api.h>
#include <thread>

#include "report.cuh"

static __global__ void store(int *to, int value) { *to = value; }
static __global__ void stop() { __trap(); }
static __global__ void insist(int value) { assert(value == 1); }
static __global__ void say(int value) { printf("device says %d\n", value); }
static __device__ int survivor = 5;

SECTION(device) {
  int n = -1;
  size_t size = 0, total = 0;
  unsigned flags = 99;
  char id[32];
  SHOW(cudaRuntimeGetVersion(&n)), VALUE(n / 1000);
  SHOW(cudaRuntimeGetVersion(nullptr));
  SHOW(cudaDriverGetVersion(&n)), VALUE(n >= 13000);
  SHOW(cudaDriverGetVersion(nullptr));
  SHOW(cudaGetDeviceCount(&n)), VALUE(n >= 1);
  SHOW(cudaGetDeviceCount(nullptr));
  SHOW(cudaGetDevice(&n)), VALUE(n);
  SHOW(cudaGetDevice(nullptr));
  SHOW(cudaGetDeviceFlags(&flags)), VALUE(flags);
  SHOW(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  SHOW(cudaGetDeviceFlags(&flags)), VALUE(flags);
  SHOW(cudaSetDeviceFlags(cudaDeviceMapHost));
  SHOW(cudaSetDeviceFlags(3));
  SHOW(cudaSetDeviceFlags(0x1000));
  SHOW(cudaSetDevice(99));
  SHOW(cudaSetDevice(-1));
  SHOW(cudaSetDevice(0));
  SHOW(cudaSetDeviceFlags(cudaDeviceScheduleYield));
  SHOW(cudaGetDeviceFlags(&flags)), VALUE(flags);
  SHOW(cudaInitDevice(0, 0, 0));
  SHOW(cudaInitDevice(99, 0, 0));
  SHOW(cudaSetValidDevices(&n, 1));
  SHOW(cudaDeviceGetAttribute(&n, cudaDevAttrWarpSize, 0)), VALUE(n);
  SHOW(cudaDeviceGetAttribute(&n, cudaDevAttrWarpSize, 99));
  SHOW(cudaDeviceGetAttribute(&n, (cudaDeviceAttr)9999, 0));
  SHOW(cudaDeviceGetAttribute(nullptr, cudaDevAttrWarpSize, 0));
  SHOW(cudaDeviceGetPCIBusId(id, sizeof id, 0));
  SHOW(cudaDeviceGetByPCIBusId(&n, id)), VALUE(n);
  SHOW(cudaDeviceCanAccessPeer(&n, 0, 0)), VALUE(n);
  SHOW(cudaDeviceCanAccessPeer(&n, 0, 99));
  SHOW(cudaDeviceEnablePeerAccess(0, 0));
  SHOW(cudaDeviceEnablePeerAccess(99, 0));
  SHOW(cudaDeviceDisablePeerAccess(0));
  SHOW(cudaDeviceGetP2PAttribute(&n, cudaDevP2PAttrAccessSupported, 0, 0));
  SHOW(cudaMemGetInfo(&size, &total)), VALUE(size > 0 && size <= total);
  SHOW(cudaMemGetInfo(nullptr, &total));
  for (int limit = 0; limit < 8; limit++)
    size = 0, SHOW(cudaDeviceGetLimit(&size, (cudaLimit)limit)), VALUE(size > 0);
  SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  SHOW(cudaDeviceGetLimit(&size, cudaLimitStackSize)), VALUE(size);
  SHOW(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
  SHOW(cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize)), VALUE(size);
  cudaFuncCache cache;
  SHOW(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
  SHOW(cudaDeviceGetCacheConfig(&cache)), VALUE(cache);
  SHOW(cudaDeviceSetCacheConfig((cudaFuncCache)9));
  SHOW(cudaProfilerStart());
  SHOW(cudaProfilerStop());
}

SECTION(properties) {
  cudaDeviceProp p;
  int n = -1;
  SHOW(cudaGetDeviceProperties(&p, 99));
  SHOW(cudaGetDeviceProperties(nullptr, 0));
  SHOW(cudaGetDeviceProperties(&p, 0));
  VALUE(p.major * 10 + p.minor), VALUE(p.warpSize), VALUE(p.maxThreadsPerBlock);
  VALUE(p.maxThreadsDim[2]), VALUE(p.maxGridSize[0]), VALUE(p.maxGridSize[1]);
  VALUE(p.sharedMemPerBlock), VALUE(p.sharedMemPerBlockOptin), VALUE(p.totalConstMem);
  VALUE(p.regsPerBlock), VALUE(p.maxThreadsPerMultiProcessor), VALUE(p.cooperativeLaunch);
  VALUE(p.managedMemory), VALUE(p.unifiedAddressing), VALUE(p.memPitch), VALUE(p.clusterLaunch);
  VALUE(p.name[0] && p.totalGlobalMem && p.multiProcessorCount);
  SHOW(cudaChooseDevice(&n, &p)), VALUE(n);
}

SECTION(last_error) {
  void *p;
  cudaSetDevice(99);
  cudaMalloc(&p, 16);
  VALUE(cudaPeekAtLastError());
  std::thread([] { VALUE(cudaPeekAtLastError()); }).join();
  cudaMalloc(&p, ~size_t{0} / 2);
  VALUE(cudaGetLastError());
  VALUE(cudaGetLastError());
  cudaSetDevice(99);
  cudaDeviceReset();
  VALUE(cudaGetLastError());
}

SECTION(reset) {
  cudaStream_t stream;
  int n = 0;
  SHOW(cudaDeviceReset());
  int *x = zeros<int>(1);
  SHOW(cudaStreamCreate(&stream));
  SHOW(cudaMemcpyToSymbol(survivor, &n, sizeof n));
  LAUNCH(say<<<1, 1>>>(1));
  SHOW(cudaDeviceReset());
  SHOW(cudaDeviceReset());
  SHOW(cudaFree(x));
  SHOW(cudaMemcpyFromSymbol(&n, survivor, sizeof n)), VALUE(n);
  x = zeros<int>(1);
  LAUNCH(store<<<1, 1>>>(x, 7)), VALUE(fetch(x));
  std::thread([] { SHOW(cudaDeviceReset()); }).join();
  SHOW(cudaMalloc(&x, 4));
  std::thread([=] { LAUNCH(store<<<1, 1>>>(x, 8)); }).join();
  SHOW(cudaDeviceSynchronize()), VALUE(fetch(x));
}

static void after_a_fault(int *x) {
  int n = 0;
  size_t size;
  void *p;
  cudaStream_t stream;
  cudaEvent_t event;
  cudaDeviceProp properties;
  cudaFuncAttributes attributes;
  cudaPointerAttributes pointer;
  VALUE(cudaDeviceSynchronize());
  VALUE(cudaPeekAtLastError());
  VALUE(cudaGetLastError());
  VALUE(cudaGetLastError());
  VALUE(cudaPeekAtLastError());
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaMalloc(&p, 4));
  SHOW(cudaMalloc(&p, 0));
  SHOW(cudaMallocHost(&p, 4));
  SHOW(cudaMemcpy(&n, x, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(&n, x, 0, cudaMemcpyDeviceToHost));
  SHOW(cudaMemset(x, 0, 4));
  SHOW(cudaMemcpyFromSymbol(&n, survivor, 4));
  LAUNCH(store<<<1, 1>>>(x, 1));
  LAUNCH(say<<<1, 1>>>(1));
  LAUNCH(store<<<0, 1>>>(x, 1));
  SHOW(cudaFuncGetAttributes(&attributes, store));
  SHOW(cudaPointerGetAttributes(&pointer, x));
  SHOW(cudaStreamCreate(&stream));
  SHOW(cudaStreamQuery(0));
  SHOW(cudaEventCreate(&event));
  SHOW(cudaMemGetInfo(&size, &size));
  SHOW(cudaFree(x));
  SHOW(cudaFree(nullptr));
  SHOW(cudaGetDevice(&n));
  SHOW(cudaSetDevice(0));
  SHOW(cudaGetDeviceCount(&n));
  SHOW(cudaGetDeviceProperties(&properties, 0));
  std::thread([&] { SHOW(cudaMalloc(&p, 4)); }).join();
  SHOW(cudaDeviceReset());
  SHOW(cudaMalloc(&p, 4));
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaSetDevice(0));
}

SECTION(wild_store) {
  int *x = zeros<int>(1);
  store<<<1, 1>>>(nullptr, 1);
  after_a_fault(x);
}

SECTION(misaligned_store) {
  store<<<1, 1>>>((int *)(zeros<char>(8) + 1), 1);
  SHOW(cudaStreamSynchronize(0));
}

SECTION(trap) {
  int *x = zeros<int>(1), n;
  stop<<<1, 1>>>();
  SHOW(cudaMemcpy(&n, x, 4, cudaMemcpyDeviceToHost));
}

SECTION(assertion) {
  insist<<<1, 1>>>(2);
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaDeviceSynchronize());
}

SECTION(exit_without_waiting) { say<<<1, 1>>>(2); }

static struct late_user {
  int *x;
  ~late_user() {
    if (x) cudaFree(x), puts("freed at exit");
  }
} late;

SECTION(free_at_exit) { late.x = zeros<int>(1); }
