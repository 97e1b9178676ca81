// The memory of graphs: when it is counted, and when it is used again.
#include "probe.cuh"

static void accounts(const char *when) {
  size_t mib[4] = {};
  for (int i = 0; i < 4; i++)
    cudaDeviceGetGraphMemAttribute(0, (cudaGraphMemAttributeType)i, &mib[i]), mib[i] >>= 20;
  printf("%s: used %zu, at most %zu; reserved %zu, at most %zu\n", when, mib[0], mib[1], mib[2],
         mib[3]);
}

// In a plan, a digit allocates that many times 32 MiB, 't' allocates 1,000 bytes, and '-' frees the
// newest. `*last` is the newest that stays.
static cudaGraphExec_t capture(cudaStream_t stream, const char *plan, void **last = nullptr,
                               unsigned flags = 0) {
  void *live[8];
  int count = 0;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t exec = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (const char *step = plan; *step; step++) {
    if (*step == '-')
      cudaFreeAsync(live[--count], stream);
    else
      cudaMallocAsync(&live[count++], *step == 't' ? 1000 : size_t(*step - '0') << 25, stream);
  }
  cudaStreamEndCapture(stream, &graph), cudaGraphInstantiate(&exec, graph, flags);
  cudaGraphDestroy(graph);
  if (last) *last = live[count - 1];
  return exec;
}

static void run(cudaGraphExec_t exec, cudaStream_t stream) {
  SHOW(cudaGraphLaunch(exec, stream)), cudaStreamSynchronize(stream);
}

SECTION(graph_memory_is_reused) {
  cudaStream_t stream;
  size_t zero = 0, one = 1;
  cudaStreamCreate(&stream);
  for (const char *plan :
       {"4-4-", "44--", "t-", "tt--", "2-4-", "4-22--", "13-2--", "22--4-", "1-2-3-"}) {
    cudaGraphExec_t exec = capture(stream, plan);
    accounts(plan), run(exec, stream), accounts("run"), run(exec, stream), accounts("run again");
    cudaDeviceGraphMemTrim(0), accounts("trimmed"), cudaGraphExecDestroy(exec);
    cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &zero);
    cuDeviceSetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, &zero);
  }
  SHOW(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &one));
  SHOW(cuDeviceSetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT, &zero));
  SHOW(cuDeviceGetGraphMemAttribute(0, (CUgraphMem_attribute)9, &zero));
  SHOW(cuDeviceGraphMemTrim(9));
}

SECTION(graphs_share_memory) {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaGraphExec_t first = capture(stream, "4-"), second = capture(stream, "3-");
  SHOW(cudaGraphUpload(first, stream)), cudaStreamSynchronize(stream), accounts("uploaded");
  run(first, stream), run(second, stream), accounts("both ran");
  cudaGraphExecDestroy(first), accounts("the larger is destroyed");
  cudaGraphExecDestroy(second), accounts("both are destroyed");
  SHOW(cudaDeviceGraphMemTrim(0)), accounts("trimmed");
}

SECTION(graph_memory_outlives_a_launch) {
  cudaStream_t stream;
  void *kept = nullptr, *renewed = nullptr;
  cudaStreamCreate(&stream);
  cudaGraphExec_t exec = capture(stream, "2", &kept);
  run(exec, stream), run(exec, stream), cudaDeviceGraphMemTrim(0), accounts("still allocated");
  SHOW(cudaMemset(kept, 1, 4));
  run(capture(stream, "1-"), stream), accounts("another ran");
  SHOW(cudaFree(kept)), accounts("freed");
  cudaDeviceGraphMemTrim(0), accounts("trimmed");
  exec = capture(stream, "2", &renewed, cudaGraphInstantiateFlagAutoFreeOnLaunch);
  run(exec, stream), run(exec, stream), accounts("allocated twice");
  cudaGraphExecDestroy(exec), cudaDeviceGraphMemTrim(0), accounts("its graph is destroyed");
  SHOW(cudaFreeAsync(renewed, stream)), cudaStreamSynchronize(stream), accounts("freed");
  cudaDeviceGraphMemTrim(0), accounts("trimmed");
}

SECTION(memory_nodes) {
  start();
  cudaGraph_t graph, other;
  cudaGraphNode_t alloc, release, node;
  cudaGraphExec_t exec;
  cudaMemAllocNodeParams first = {}, read = {};
  first.poolProps.allocType = cudaMemAllocationTypePinned;
  first.poolProps.location = {cudaMemLocationTypeDevice, 0};
  cudaGraphCreate(&graph, 0), cudaGraphCreate(&other, 0);
  SHOW(cudaGraphAddMemAllocNode(&alloc, graph, nullptr, 0, &first)), first.bytesize = 64 << 20;
  SHOW(cudaGraphAddMemAllocNode(&alloc, graph, nullptr, 0, &first));
  SHOW(cudaGraphMemAllocNodeGetParams(alloc, &read)), VALUE(read.dptr == first.dptr);
  VALUE(read.bytesize), VALUE(read.poolProps.location.type), VALUE(read.accessDescCount);
  SHOW(cudaGraphAddMemFreeNode(&release, graph, &alloc, 1, zeros<int>(1)));
  SHOW(cudaGraphAddMemFreeNode(&release, graph, &alloc, 1, (char *)first.dptr + 256));
  SHOW(cudaGraphAddMemFreeNode(&release, graph, &alloc, 1, first.dptr));
  SHOW(cudaGraphAddMemFreeNode(&node, graph, &release, 1, first.dptr));
  SHOW(cudaGraphAddMemFreeNode(&node, other, nullptr, 0, first.dptr));
  void *freed = nullptr;
  SHOW(cudaGraphMemFreeNodeGetParams(release, &freed)), VALUE(freed == first.dptr);
  // A branch beside the first cannot use its memory.
  CUDA_MEM_ALLOC_NODE_PARAMS beside = {*(CUmemPoolProps *)&first.poolProps, nullptr, 0, 32 << 20};
  CUdeviceptr address = 0;
  SHOW(cuGraphAddMemAllocNode(&alloc, graph, nullptr, 0, &beside));
  SHOW(cuGraphMemAllocNodeGetParams(release, &beside));
  SHOW(cuGraphAddMemFreeNode(&node, graph, &alloc, 1, beside.dptr));
  SHOW(cuGraphMemFreeNodeGetParams(node, &address)), VALUE(address == beside.dptr);
  cudaGraphInstantiate(&exec, graph), run(exec, nullptr), accounts("two branches");
  // More than any device has.
  beside.bytesize = size_t(200) << 30;
  SHOW(cuGraphAddMemAllocNode(&alloc, other, nullptr, 0, &beside));
  SHOW(cudaGraphInstantiate(&exec, other)), run(exec, nullptr);
}
