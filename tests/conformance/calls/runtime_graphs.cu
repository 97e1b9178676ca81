// Graphs through the runtime API.
#include "probe.cuh"

static __device__ int symbol[4] = {1, 2, 3, 4};
static __global__ void add(int *x, int amount) { atomicAdd(x, amount); }

static void run(cudaGraphExec_t exec) { cudaGraphLaunch(exec, nullptr), cudaDeviceSynchronize(); }

SECTION(runtime_graph_structure) {
  cudaGraph_t graph, clone;
  cudaGraphNode_t a, b, c, from[3], to[3], twin = nullptr;
  size_t count = 3;
  cudaGraphCreate(&graph, 0), cudaGraphAddEmptyNode(&a, graph, nullptr, 0);
  cudaGraphAddEmptyNode(&b, graph, &a, 1), cudaGraphAddEmptyNode(&c, graph, &b, 1);
  SHOW(cudaGraphGetEdges(graph, from, to, nullptr, &count)), VALUE(count), VALUE(!from[2]);
  VALUE(from[0] == a && to[0] == b), VALUE(from[1] == b && to[1] == c);
  SHOW(cudaGraphGetEdges(graph, from, nullptr, nullptr, &count));
  SHOW(cudaGraphNodeGetDependencies(b, from, nullptr, &count)), VALUE(from[0] == a);
  SHOW(cudaGraphNodeGetDependentNodes(b, to, nullptr, &count)), VALUE(to[0] == c);
  SHOW(cudaGraphClone(&clone, graph));
  SHOW(cudaGraphNodeFindInClone(&twin, b, graph));
  SHOW(cudaGraphNodeFindInClone(&twin, b, clone));
  SHOW(cudaGraphDestroyNode(twin));
  SHOW(cudaGraphNodeFindInClone(&twin, b, clone));
  SHOW(cudaGraphGetRootNodes(clone, nullptr, &count)), VALUE(count);
  SHOW(cudaGraphRemoveDependencies(graph, &a, &c, nullptr, 1));
  SHOW(cudaGraphRemoveDependencies(graph, &a, &b, nullptr, 1));
  SHOW(cudaGraphDebugDotPrint(graph, "/dev/null", cudaGraphDebugDotFlagsVerbose));
  cudaGraphInstantiateParams how = {cudaGraphInstantiateFlagAutoFreeOnLaunch};
  cudaGraphExec_t exec = nullptr;
  unsigned long long flags = 0;
  SHOW(cudaGraphInstantiateWithParams(&exec, graph, &how)), VALUE(how.result_out);
  SHOW(cudaGraphExecGetFlags(exec, &flags)), VALUE(flags);
  SHOW(cudaGraphUpload(exec, nullptr)), how.flags = 1 << 20;
  SHOW(cudaGraphInstantiateWithParams(&exec, graph, &how));
}

SECTION(runtime_kernel_nodes) {
  int *x = zeros<int>(1), amount = 1;
  void *arguments[] = {&x, &amount};
  cudaGraph_t graph;
  cudaGraphNode_t a, b;
  cudaGraphExec_t exec;
  cudaKernelNodeParams kernel = {(void *)add, 1, 1, 0, arguments};
  cudaGraphCreate(&graph, 0), cudaGraphAddKernelNode(&a, graph, nullptr, 0, &kernel);
  cudaGraphAddKernelNode(&b, graph, &a, 1, &kernel), kernel.blockDim = 2000;
  SHOW(cudaGraphKernelNodeSetParams(a, &kernel)), kernel.blockDim = 10;
  SHOW(cudaGraphKernelNodeSetParams(a, &kernel));
  cudaKernelNodeAttrValue value = {};
  value.cooperative = 1;
  SHOW(cudaGraphKernelNodeSetAttribute(a, cudaKernelNodeAttributeCooperative, &value));
  SHOW(cudaGraphKernelNodeCopyAttributes(b, a)), value = {};
  SHOW(cudaGraphKernelNodeGetAttribute(a, cudaKernelNodeAttributeCooperative, &value));
  VALUE(value.cooperative);
  cudaGraphKernelNodeGetAttribute(b, cudaKernelNodeAttributeCooperative, &value);
  VALUE(value.cooperative), value.cooperative = 0;
  for (cudaGraphNode_t node : {a, b})
    cudaGraphKernelNodeSetAttribute(node, cudaKernelNodeAttributeCooperative, &value);
  cudaGraphNodeParams params = {cudaGraphNodeTypeKernel};
  params.kernel.func = (void *)add, params.kernel.kernelParams = arguments;
  params.kernel.gridDim = {2, 1, 1}, params.kernel.blockDim = {100, 1, 1};
  SHOW(cudaGraphNodeSetParams(b, &params));
  cudaGraphInstantiate(&exec, graph), run(exec), VALUE(fetch(x)), amount = 5;
  unsigned enabled = 9;
  SHOW(cudaGraphExecNodeSetParams(exec, b, &params));
  SHOW(cudaGraphNodeSetEnabled(exec, a, 0));
  SHOW(cudaGraphNodeGetEnabled(exec, a, &enabled)), VALUE(enabled), run(exec), VALUE(fetch(x));
}

SECTION(runtime_copy_nodes) {
  int *x = zeros<int>(4), *y = zeros<int>(4);
  const cudaMemcpyKind within = cudaMemcpyDeviceToDevice;
  cudaGraph_t graph;
  cudaGraphNode_t fill, a, b;
  cudaGraphExec_t exec;
  cudaMemsetParams ones = {x, 0, 1, 4, 1, 1};
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = {x, 16, 16, 1}, copy.dstPtr = {y, 16, 16, 1}, copy.extent = {4, 1, 1};
  copy.kind = within;
  cudaGraphCreate(&graph, 0), cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &ones);
  SHOW(cudaGraphAddMemcpyNodeFromSymbol(&a, graph, &fill, 1, x + 1, symbol, 8, 12, within));
  SHOW(cudaGraphAddMemcpyNodeFromSymbol(&a, graph, &fill, 1, x + 1, symbol, 4, 12, within));
  SHOW(cudaGraphAddMemcpyNode(&b, graph, &a, 1, &copy)), copy.extent.width = 8;
  SHOW(cudaGraphMemcpyNodeSetParams(b, &copy));
  cudaGraphInstantiate(&exec, graph), run(exec), show_bytes(y, 16), ones.value = 9;
  SHOW(cudaGraphExecMemsetNodeSetParams(exec, fill, &ones));
  SHOW(cudaGraphExecMemcpyNodeSetParamsFromSymbol(exec, a, x + 1, symbol, 8, 4, within));
  copy.extent.width = 12;
  SHOW(cudaGraphExecMemcpyNodeSetParams(exec, b, &copy)), run(exec), show_bytes(y, 16);
  SHOW(cudaGraphExecMemcpyNodeSetParamsToSymbol(exec, a, symbol, x, 4, 0, within));
  SHOW(cudaGraphExecMemcpyNodeSetParams1D(exec, b, y, x, 0, within));
  SHOW(cudaGraphExecMemcpyNodeSetParams1D(exec, b, y + 3, x, 4, within));
  run(exec), show_bytes(y, 16);
  SHOW(cudaGraphMemcpyNodeSetParamsToSymbol(a, symbol, x, 4, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaGraphMemcpyNodeSetParamsToSymbol(a, symbol, x, 4, 4, within));
  SHOW(cudaGraphMemcpyNodeSetParams1D(fill, y, x, 4, within));
  SHOW(cudaGraphMemcpyNodeSetParams1D(b, y, x, 4, within));
  SHOW(cudaGraphMemcpyNodeSetParamsFromSymbol(b, y, symbol, 16, 0, within));
  cudaGraphInstantiate(&exec, graph), run(exec), show_bytes(y, 16);
}

SECTION(runtime_other_nodes) {
  cudaGraph_t graph, child, inner = nullptr;
  cudaGraphNode_t host, inside, nested, record, wait;
  cudaGraphExec_t exec;
  cudaEvent_t first, second, found = nullptr;
  int ticks[2] = {};
  float milliseconds;
  cudaHostNodeParams call = {tick, &ticks[1]}, read = {};
  cudaGraphCreate(&graph, 0), cudaGraphCreate(&child, 0);
  cudaEventCreate(&first), cudaEventCreate(&second);
  cudaGraphAddHostNode(&host, graph, nullptr, 0, &call), call.userData = &ticks[0];
  cudaGraphAddHostNode(&inside, child, nullptr, 0, &call);
  cudaGraphAddChildGraphNode(&nested, graph, &host, 1, child);
  SHOW(cudaGraphHostNodeSetParams(host, &call));
  SHOW(cudaGraphHostNodeGetParams(host, &read)), VALUE(read.userData == &ticks[0]);
  SHOW(cudaGraphChildGraphNodeGetGraph(nested, &inner));
  SHOW(cudaGraphAddEventRecordNode(&record, graph, &nested, 1, first));
  SHOW(cudaGraphAddEventWaitNode(&wait, graph, &record, 1, first));
  SHOW(cudaGraphEventRecordNodeSetEvent(record, second));
  SHOW(cudaGraphEventWaitNodeSetEvent(wait, second));
  SHOW(cudaGraphEventRecordNodeGetEvent(wait, &found));
  SHOW(cudaGraphEventRecordNodeGetEvent(record, &found)), VALUE(found == second);
  SHOW(cudaGraphEventWaitNodeGetEvent(wait, &found)), VALUE(found == second);
  cudaGraphInstantiate(&exec, graph), run(exec), call.userData = &ticks[1];
  SHOW(cudaEventElapsedTime(&milliseconds, second, first));
  SHOW(cudaGraphExecHostNodeSetParams(exec, host, &call));
  SHOW(cudaGraphExecChildGraphNodeSetParams(exec, nested, child));
  SHOW(cudaGraphExecEventRecordNodeSetEvent(exec, record, first));
  SHOW(cudaGraphExecEventWaitNodeSetEvent(exec, wait, first));
  run(exec), VALUE(ticks[0]), VALUE(ticks[1]);
  SHOW(cudaEventElapsedTime(&milliseconds, second, first));
}
