// What the device's runtime answers. It needs -rdc.
#include "report.cuh"

#define ON_DEVICE(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))
#define CHILD(...) ((__VA_ARGS__), printf("%s -> %d\n", #__VA_ARGS__, cudaGetLastError()))

static __global__ void add(int *to, int amount) { atomicAdd(to, amount); }
static __global__ void __launch_bounds__(64) tiled(int *to) {
  __shared__ int tile[100];
  tile[threadIdx.x] = *to;
  __syncthreads();
  *to = tile[0];
}

static __global__ void ask() {
  int number = -1;
  size_t size = 1;
  cudaFuncCache cache = cudaFuncCachePreferEqual;
  cudaFuncAttributes attributes = {};
  ON_DEVICE(cudaGetDeviceCount(&number)), ON_DEVICE(number > 0);
  ON_DEVICE(cudaGetDevice(&number)), ON_DEVICE(number);
  ON_DEVICE(cudaRuntimeGetVersion(&number)), ON_DEVICE(number);
  ON_DEVICE(cudaDeviceGetAttribute(&number, cudaDevAttrMaxThreadsPerBlock, 0)), ON_DEVICE(number);
  ON_DEVICE(cudaDeviceGetAttribute(&number, cudaDevAttrMultiProcessorCount, 0)), ON_DEVICE(number);
  ON_DEVICE(cudaDeviceGetAttribute(&number, (cudaDeviceAttr)9999, 0));
  ON_DEVICE(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 77));
  for (int limit = 0; limit < 8; limit++)
    size = 1, ON_DEVICE(cudaDeviceGetLimit(&size, (cudaLimit)limit)),
    ON_DEVICE(limit ? size : size >= 1024);
  ON_DEVICE(cudaDeviceGetCacheConfig(&cache)), ON_DEVICE(cache);
  ON_DEVICE(cudaGetLastError()), ON_DEVICE(cudaGetLastError());
  ON_DEVICE(cudaFuncGetAttributes(&attributes, (void *)tiled));
  ON_DEVICE(attributes.sharedSizeBytes), ON_DEVICE(attributes.maxThreadsPerBlock),
      ON_DEVICE(attributes.numRegs > 0), ON_DEVICE(attributes.ptxVersion),
      ON_DEVICE(attributes.binaryVersion), ON_DEVICE(attributes.maxDynamicSharedSizeBytes);
  ON_DEVICE(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, (void *)add, 256, 40000)),
      ON_DEVICE(number);
  for (int code = 0; code < 3; code++)
    printf("%s: %s\n", cudaGetErrorName((cudaError_t)code), cudaGetErrorString((cudaError_t)code));
  printf("%s: %s\n", cudaGetErrorName((cudaError_t)69), cudaGetErrorString((cudaError_t)12345));
  void *block = &size;
  ON_DEVICE(cudaMalloc(&block, 100)), ON_DEVICE((size_t)block % 16), ON_DEVICE(cudaFree(block));
  ON_DEVICE(cudaMalloc(&block, size_t(1) << 32)), ON_DEVICE(block == nullptr),
      ON_DEVICE(cudaGetLastError());
  ON_DEVICE(cudaMalloc(&block, 0)), ON_DEVICE(cudaFree(nullptr));
  cudaStream_t stream;
  cudaEvent_t event;
  for (unsigned flags = 0; flags < 4; flags++)
    ON_DEVICE(cudaStreamCreateWithFlags(&stream, flags)),
        ON_DEVICE(cudaEventCreateWithFlags(&event, flags));
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking),
      cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  ON_DEVICE(cudaStreamWaitEvent(stream, event, 0)),
      ON_DEVICE(cudaStreamWaitEvent(stream, event, 5));
  ON_DEVICE(cudaEventRecord(event, cudaStreamTailLaunch)),
      ON_DEVICE(cudaEventRecord(event, cudaStreamFireAndForget));
  ON_DEVICE(cudaStreamWaitEvent(cudaStreamTailLaunch, event, 0)),
      ON_DEVICE(cudaStreamWaitEvent(cudaStreamFireAndForget, event, 0));
  ON_DEVICE(cudaEventRecord(event, 0)), ON_DEVICE(cudaEventDestroy(event)),
      ON_DEVICE(cudaStreamDestroy(stream));
}

SECTION(device_queries) {
  ask<<<1, 1>>>();
  SHOW(cudaDeviceSynchronize());
}

static __global__ void shapes(int *sum) {
  CHILD(add<<<0, 1>>>(sum, 1));
  CHILD(add<<<1, 0>>>(sum, 1));
  CHILD(add<<<dim3(1, 65536), 1>>>(sum, 1));
  CHILD(add<<<1, dim3(1, 1, 65)>>>(sum, 1));
  CHILD(add<<<1, 1, 48 * 1024>>>(sum, 10));
  CHILD(add<<<1, 1, 48 * 1024 + 1>>>(sum, 100));
  CHILD(add<<<1, 1, 300 * 1024>>>(sum, 1000));
  CHILD(tiled<<<1, 65>>>(sum + 1));
  CHILD(add<<<1, 1, 0, cudaStreamPerThread>>>(sum, 10000));
  CHILD(add<<<1, 1, 0, cudaStreamLegacy>>>(sum, 100000));
  struct arguments {
    int *to;
    int amount;
  };
  auto *buffer = (arguments *)cudaGetParameterBuffer(alignof(arguments), sizeof(arguments));
  *buffer = {sum, 1000000};
  ON_DEVICE(cudaLaunchDevice((void *)add, buffer, 2, 1, 0, 0));
}

SECTION(device_launch_shapes) {
  int *sum = zeros<int>(2);
  shapes<<<1, 1>>>(sum);
  SHOW(cudaDeviceSynchronize()), VALUE(fetch(sum));
}

static __global__ void descend(int *depth, int left) {
  ++*depth;
  if (left > 1) descend<<<1, 1>>>(depth, left - 1);
  if (cudaError_t error = cudaGetLastError()) printf("error %d\n", error);
}

static __global__ void flood(int *sum, int count) {
  for (int i = 0; i < count; i++) {
    add<<<1, 1, 0, cudaStreamTailLaunch>>>(sum, 1);
    if (cudaError_t error = cudaGetLastError()) return (void)printf("error %d\n", error);
  }
}

SECTION(device_launch_limits) {
  int *counts = zeros<int>(4);
  descend<<<1, 1>>>(counts, 200);
  SHOW(cudaDeviceSynchronize()), VALUE(fetch(counts));
  flood<<<1, 1>>>(counts + 1, 20000);
  SHOW(cudaDeviceSynchronize()), VALUE(fetch(counts + 1));
  SHOW(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 5000));
  flood<<<1, 1>>>(counts + 2, 20000);
  SHOW(cudaDeviceSynchronize()), VALUE(fetch(counts + 2));
  descend<<<1, 1>>>(counts + 3, 20000);
  SHOW(cudaDeviceSynchronize()), VALUE(fetch(counts + 3));
}

// An H100 fills with zeros whatever the value, so only zeros are compared.
static __global__ void move(char *to, const char *from) {
  ON_DEVICE(cudaMemcpyAsync(to, from, 5, cudaMemcpyDefault, 0));
  ON_DEVICE(cudaMemcpyAsync(to + 5, from, 1, cudaMemcpyHostToDevice, 0));
  ON_DEVICE(cudaMemcpyAsync(to, from, 0, cudaMemcpyDeviceToDevice, 0));
  ON_DEVICE(cudaMemcpy2DAsync(to + 8, 4, from, 8, 3, 2, cudaMemcpyDeviceToDevice, 0));
  ON_DEVICE(cudaMemcpy2DAsync(to + 8, 2, from, 8, 3, 1, cudaMemcpyDeviceToDevice, 0));
  cudaMemcpy3DParms box = {nullptr,
                           {1, 0, 1},
                           {(void *)from, 4, 4, 2},
                           nullptr,
                           {},
                           {to + 16, 2, 2, 2},
                           {2, 2, 2},
                           cudaMemcpyDeviceToDevice};
  ON_DEVICE(cudaMemcpy3DAsync(&box, 0));
  ON_DEVICE(cudaMemsetAsync(to + 24, 0, 3, 0));
  ON_DEVICE(cudaMemset2DAsync(to + 28, 4, 0, 2, 2, 0));
  ON_DEVICE(cudaMemset3DAsync({to + 36, 2, 2, 2}, 0, {1, 2, 2}, 0));
  ON_DEVICE(cudaMemsetAsync(to + 48, 0, 8, cudaStreamTailLaunch));
  ON_DEVICE(cudaMemcpyAsync(to + 56, from, 4, cudaMemcpyDeviceToDevice, cudaStreamFireAndForget));
}

SECTION(device_copies) {
  char *to = zeros<char>(64), *from = zeros<char>(32), back[64];
  cudaMemcpy(from, "ABCDEFGHIJKLMNOPQRSTUVWXYZ01234", 32, cudaMemcpyDefault);
  cudaMemset(to, '.', 64);
  move<<<1, 1>>>(to, from);
  SHOW(cudaMemcpy(back, to, 64, cudaMemcpyDefault));
  for (char c : back) putchar(c ? c : '_');
  puts("");
}

static __global__ void fill(int *word) { cudaMemsetAsync(word, 1, sizeof *word, 0); }

SECTION(device_fill) {
  int *word = zeros<int>(1);
  fill<<<1, 1>>>(word);
  VALUE(fetch(word));
}

static __global__ void errors_by_thread(int *codes) {
  if (threadIdx.x == 1) add<<<1, 5000>>>(codes, 1);
  __syncthreads();
  codes[threadIdx.x] = cudaPeekAtLastError();
}

static __global__ void parent(int *to) { add<<<1, 1>>>(to, 1); }

SECTION(device_launch_faults) {
  int *codes = zeros<int>(3);
  errors_by_thread<<<1, 3>>>(codes);
  VALUE(fetch(codes)), VALUE(fetch(codes + 1)), VALUE(fetch(codes + 2));
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  LAUNCH(parent<<<2, 2, 0, stream>>>(codes + 2));
  SHOW(cudaStreamEndCapture(stream, &graph)), SHOW(cudaGraphInstantiate(&exec, graph)),
      SHOW(cudaGraphLaunch(exec, stream));
  parent<<<1, 1>>>(nullptr);
  SHOW(cudaDeviceSynchronize());
}

static __global__ void whole_grid(int *counts) {
  const unsigned long long grid = cudaCGGetIntrinsicHandle(cudaCGScopeGrid);
  atomicAdd(counts, 1);
  const int code = cudaCGSynchronize(grid, 0);
  if (*(volatile int *)counts == gridDim.x * blockDim.x) atomicAdd(counts + 1, 1);
  if (blockIdx.x != 1 || threadIdx.x != 5) return;
  unsigned threads = 7, grids = 7;
  ON_DEVICE(code), ON_DEVICE(grid != 0);
  ON_DEVICE(cudaCGGetSize(&threads, &grids, grid)), ON_DEVICE(threads), ON_DEVICE(grids);
  ON_DEVICE(cudaCGGetRank(&threads, &grids, grid)), ON_DEVICE(threads), ON_DEVICE(grids);
}

SECTION(grid_barrier) {
  int *counts = zeros<int>(2);
  void *arguments[] = {&counts};
  SHOW(cudaLaunchCooperativeKernel((void *)whole_grid, 20, 96, arguments));
  SHOW(cudaDeviceSynchronize()), VALUE(fetch(counts + 1));
  whole_grid<<<2, 32>>>(counts);
  SHOW(cudaDeviceSynchronize());
}
