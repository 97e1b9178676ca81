// Programs that once stalled, hung or ran out of memory on the machine.
#include <cuda/barrier>
#include <cuda/ptx>
#include <vector>

#include "report.cuh"

static __global__ void wait_for_sleeper(int sleeps, int arrivals) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> all;
  if (threadIdx.x == 0) init(&all, arrivals);
  __syncthreads();
  for (int i = 0; i < sleeps && threadIdx.x == 0; i++) __nanosleep(1000000);
  all.arrive_and_wait();
}

SECTION(slow_producer) {
  wait_for_sleeper<<<1, 64>>>(2500, 64);
  SHOW(cudaDeviceSynchronize());
}

SECTION(absent_producer) {
  wait_for_sleeper<<<1, 64>>>(10, 65);
  SHOW(cudaDeviceSynchronize());
}

// Nobody else arrives. One block gives up by the clock, and the other after so many sleeps.
static __global__ void give_up(int *seconds) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> all;
  using clock = cuda::std::chrono::system_clock;
  init(&all, 2);
  const auto start = clock::now();
  auto *bits = cuda::device::barrier_native_handle(all);
  const auto token = cuda::ptx::mbarrier_arrive(bits);
  int sleeps = 0;
  while (!cuda::ptx::mbarrier_test_wait(bits, token) &&
         (blockIdx.x ? sleeps++ < 5000 : clock::now() - start < cuda::std::chrono::seconds(60)))
    __nanosleep(1000000);
  seconds[blockIdx.x] =
      blockIdx.x ? sleeps / 1000 : (clock::now() - start) / cuda::std::chrono::seconds(1);
}

SECTION(bounded_wait) {
  int *seconds = zeros<int>(2);
  give_up<<<2, 1>>>(seconds);
  SHOW(cudaDeviceSynchronize()), VALUE(fetch(seconds)), VALUE(fetch(seconds + 1));
}

static __global__ void spin(volatile int *flag) {
  while (*flag == 0) continue;
}

SECTION(exit_while_spinning) { spin<<<1, 1>>>(zeros<int>(1)); }

static __global__ void count(int *x) { atomicAdd(x, 1); }

// Sixteen allocations of 64 MiB, of which one lives at a time.
SECTION(graph_memory) {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  cudaStreamCreate(&stream), cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < 16; i++) {
    int *scratch = nullptr;
    cudaMallocAsync(&scratch, 64 << 20, stream), count<<<1, 1, 0, stream>>>(scratch);
    cudaFreeAsync(scratch, stream);
  }
  cudaStreamEndCapture(stream, &graph), cudaGraphInstantiate(&exec, graph);
  SHOW(cudaGraphLaunch(exec, stream));
  SHOW(cudaStreamSynchronize(stream));
}

// Prints the MiB that three graphs take, launched in each of seven ways.
SECTION(concurrent_graphs) {
  int *gate = nullptr;
  cudaStream_t s[3];
  cudaEvent_t event;
  cudaMallocHost(&gate, sizeof *gate), cudaEventCreate(&event);
  for (cudaStream_t &each : s) cudaStreamCreateWithFlags(&each, cudaStreamNonBlocking);
  const auto make = [&](size_t mib) {
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    void *scratch = nullptr;
    cudaStreamBeginCapture(s[0], cudaStreamCaptureModeGlobal);
    cudaMallocAsync(&scratch, mib << 20, s[0]), spin<<<1, 1, 0, s[0]>>>(gate);
    cudaFreeAsync(scratch, s[0]), cudaStreamEndCapture(s[0], &graph);
    cudaGraphInstantiate(&exec, graph);
    return exec;
  };
  const auto finish = [&] { *(volatile int *)gate = 1, cudaDeviceSynchronize(); };
  const cudaGraphExec_t a = make(128), b = make(64), d = make(256);
  for (int way = 0; way < 7; way++) {
    *gate = 0, cudaGraphLaunch(a, s[0]);
    if (way == 0) cudaGraphLaunch(b, s[0]), cudaGraphLaunch(d, s[0]);
    if (way == 1) cudaGraphLaunch(b, s[1]), cudaGraphLaunch(d, s[2]);
    if (way == 2) finish(), cudaGraphLaunch(b, s[1]), finish(), cudaGraphLaunch(d, s[2]);
    if (way == 3) cudaEventRecord(event, s[0]), cudaStreamWaitEvent(s[1], event);
    if (way == 3) cudaGraphLaunch(b, s[1]);
    if (way == 4) cudaGraphLaunch(a, s[1]), cudaGraphLaunch(b, s[0]);
    if (way == 5) cudaDeviceGraphMemTrim(0);
    if (way == 6) cudaGraphUpload(b, s[1]), cudaGraphUpload(d, s[2]);
    size_t used = 0;
    cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &used);
    const bool is_full = cudaGetLastError() == cudaErrorMemoryAllocation;
    is_full ? printf("full ") : printf("%zu ", used >> 20);
    finish(), cudaDeviceGraphMemTrim(0);
  }
}

const int width = 100000;

SECTION(built_fan) {
  std::vector<cudaGraphNode_t> middle(width);
  cudaGraph_t graph;
  cudaGraphNode_t root, join, late_join;
  cudaGraphExec_t exec;
  size_t edges = 0, followers = 0;
  cudaGraphCreate(&graph, 0), cudaGraphAddEmptyNode(&root, graph, nullptr, 0);
  for (cudaGraphNode_t &node : middle) cudaGraphAddEmptyNode(&node, graph, &root, 1);
  cudaGraphAddEmptyNode(&join, graph, middle.data(), width);
  cudaGraphAddEmptyNode(&late_join, graph, nullptr, 0);
  for (cudaGraphNode_t node : middle) {
    cudaGraphAddDependencies(graph, &node, &late_join, nullptr, 1);
    cudaGraphNodeGetDependentNodes(node, nullptr, nullptr, &followers), edges += followers;
  }
  cudaGraphInstantiate(&exec, graph), cudaGraphLaunch(exec, nullptr);
  SHOW(cudaDeviceSynchronize()), VALUE(edges);
}

// Every other branch is replaced, and the rest are destroyed in the order that they were made.
SECTION(pruned_fan) {
  std::vector<cudaGraphNode_t> middle(width), kept, listed(width);
  cudaGraph_t graph;
  cudaGraphNode_t root, join;
  cudaGraphExec_t exec;
  cudaGraphCreate(&graph, 0), cudaGraphAddEmptyNode(&root, graph, nullptr, 0);
  for (cudaGraphNode_t &node : middle) cudaGraphAddEmptyNode(&node, graph, &root, 1);
  cudaGraphAddEmptyNode(&join, graph, middle.data(), width);
  kept = {root, join};
  for (int i = 0; i < width; i++) {
    cudaGraphDestroyNode(middle[i]);
    if (i % 2 == 0) continue;
    cudaGraphAddEmptyNode(&kept.emplace_back(), graph, &root, 1);
    cudaGraphAddDependencies(graph, &kept.back(), &join, nullptr, 1);
  }
  cudaGraphDestroyNode(kept.back()), kept.pop_back();
  cudaGraphInstantiate(&exec, graph), cudaGraphLaunch(exec, nullptr);
  size_t nodes = width, edges = 0;
  cudaGraphGetNodes(graph, listed.data(), &nodes), listed.resize(nodes);
  cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges);
  SHOW(cudaDeviceSynchronize()), VALUE(edges), VALUE(listed == kept);
}

SECTION(captured_fan) {
  int *x = zeros<int>(1);
  cudaStream_t origin, side;
  cudaEvent_t event;
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  size_t edges = 0;
  cudaStreamCreate(&origin), cudaStreamCreate(&side), cudaEventCreate(&event);
  cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal);
  cudaEventRecord(event, origin), cudaStreamWaitEvent(side, event);
  for (int i = 0; i < width; i++) {
    cudaStreamUpdateCaptureDependencies(side, nullptr, nullptr, 0,
                                        cudaStreamSetCaptureDependencies);
    count<<<1, 1, 0, side>>>(x), cudaEventRecord(event, side);
    cudaStreamWaitEvent(origin, event), cudaStreamWaitEvent(origin, event);
  }
  count<<<1, 1, 0, origin>>>(x), cudaStreamEndCapture(origin, &graph);
  cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges);
  cudaGraphInstantiate(&exec, graph), cudaGraphLaunch(exec, origin);
  SHOW(cudaDeviceSynchronize()), VALUE(edges), VALUE(fetch(x));
}
