// Stream capture, and graphs built node by node.
#include "report.cuh"

static __device__ int bias;
static __global__ void add(int *x, int amount) { x[threadIdx.x] += amount + bias; }
static void tick(void *ticks) { ++*(int *)ticks; }

SECTION(capture) {
  int *x = zeros<int>(4), *pinned, *scratch;
  size_t count;
  cudaStream_t a, b;
  cudaEvent_t fork, join;
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  cudaStreamCaptureStatus status;
  cudaMallocHost(&pinned, 16), cudaStreamCreate(&a), cudaStreamCreate(&b);
  cudaEventCreate(&fork), cudaEventCreate(&join);
  SHOW(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamEndCapture(a, &graph));
  SHOW(cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamIsCapturing(a, &status)), VALUE(status);
  LAUNCH(add<<<1, 1, 0, a>>>(x, 1));
  cudaEventRecord(fork, a), cudaStreamWaitEvent(b, fork);
  SHOW(cudaMallocAsync(&scratch, 4, b));
  SHOW(cudaMemsetAsync(scratch, 1, 4, b));
  SHOW(cudaMemcpyAsync(x + 1, scratch, 4, cudaMemcpyDeviceToDevice, b));
  SHOW(cudaFreeAsync(scratch, b));
  cudaEventRecord(join, b), cudaStreamWaitEvent(a, join);
  SHOW(cudaMemcpyAsync(pinned, x, 16, cudaMemcpyDeviceToHost, a));
  SHOW(cudaStreamGetCaptureInfo(a, &status, nullptr, &graph)), VALUE(status);
  SHOW(cudaStreamEndCapture(a, &graph)), VALUE(fetch(x));
  SHOW(cudaGraphGetNodes(graph, nullptr, &count)), VALUE(count);
  SHOW(cudaGraphInstantiate(&exec, graph));
  SHOW(cudaGraphLaunch(exec, a));
  SHOW(cudaGraphLaunch(exec, b)), cudaDeviceSynchronize(), VALUE(pinned[0]), VALUE(pinned[1]);
  SHOW(cudaGraphExecDestroy(exec));
  SHOW(cudaGraphDestroy(graph));
  SHOW(cudaGraphLaunch(nullptr, a));

  cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
  SHOW(cudaStreamSynchronize(a));
  LAUNCH(add<<<1, 1, 0, a>>>(x, 1));
  SHOW(cudaStreamEndCapture(a, &graph)), VALUE(graph);
  cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
  SHOW(cudaMalloc(&scratch, 4));
  SHOW(cudaStreamEndCapture(a, &graph));
  cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
  SHOW(cudaMemcpy(pinned, x, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaStreamEndCapture(a, &graph));
  cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaStreamEndCapture(a, &graph));
}

SECTION(graph_nodes) {
  int *x = zeros<int>(4), amount = 5, ticks = 0, one = 1, back[4];
  void *args[] = {&x, &amount};
  cudaGraph_t graph, outer;
  cudaGraphExec_t exec;
  cudaGraphNode_t fill, set, kernel, copy, host, node;
  cudaGraphNodeType type;
  cudaMemsetParams fill_with = {x, 0, 7, 4, 4, 1}, got_fill;
  cudaKernelNodeParams launch = {(void *)add, 1, 4, 0, args}, got_launch;
  cudaHostNodeParams call = {tick, &ticks};
  cudaMemcpy3DParms got_copy;
  SHOW(cudaGraphCreate(&graph, 0));
  SHOW(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &fill_with));
  SHOW(cudaGraphAddMemcpyNodeToSymbol(&set, graph, &fill, 1, bias, &one, 4, 0, cudaMemcpyDefault));
  SHOW(cudaGraphAddKernelNode(&kernel, graph, &set, 1, &launch));
  SHOW(cudaGraphAddMemcpyNode1D(&copy, graph, &kernel, 1, back, x, 16, cudaMemcpyDeviceToHost));
  SHOW(cudaGraphAddHostNode(&host, graph, nullptr, 0, &call));
  SHOW(cudaGraphAddDependencies(graph, &copy, &host, nullptr, 1));
  SHOW(cudaGraphNodeGetType(copy, &type)), VALUE(type);
  SHOW(cudaGraphMemsetNodeGetParams(fill, &got_fill)), VALUE(got_fill.value);
  SHOW(cudaGraphKernelNodeGetParams(kernel, &got_launch)), VALUE(got_launch.func == (void *)add);
  VALUE(got_launch.blockDim.x), VALUE(*(int *)got_launch.kernelParams[1]);
  SHOW(cudaGraphMemcpyNodeGetParams(copy, &got_copy)), VALUE(got_copy.kind);
  VALUE(got_copy.extent.width), VALUE(got_copy.srcPtr.pitch), VALUE(got_copy.dstPtr.ptr == back);
  SHOW(cudaGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
  SHOW(cudaGraphLaunch(exec, 0)), cudaDeviceSynchronize(), VALUE(back[3]), VALUE(ticks);
  amount = 50;
  SHOW(cudaGraphExecKernelNodeSetParams(exec, kernel, &launch));
  SHOW(cudaGraphLaunch(exec, 0)), cudaDeviceSynchronize(), VALUE(back[3]);
  cudaGraphExecUpdateResultInfo update;
  fill_with.value = 1000;
  SHOW(cudaGraphMemsetNodeSetParams(fill, &fill_with));
  SHOW(cudaGraphExecUpdate(exec, graph, &update)), VALUE(update.result);
  SHOW(cudaGraphLaunch(exec, 0)), cudaDeviceSynchronize(), VALUE(back[3]);
  SHOW(cudaGraphAddEmptyNode(&node, graph, &host, 1));
  SHOW(cudaGraphExecUpdate(exec, graph, &update)), VALUE(update.result);
  cudaGraphNodeParams any = {cudaGraphNodeTypeKernel};
  any.kernel.func = (void *)add, any.kernel.gridDim = dim3(1), any.kernel.blockDim = dim3(1);
  any.kernel.kernelParams = args;
  SHOW(cudaGraphCreate(&outer, 0));
  SHOW(cudaGraphAddChildGraphNode(&node, outer, nullptr, 0, graph));
  SHOW(cudaGraphAddNode(&kernel, outer, &node, nullptr, 1, &any));
  SHOW(cudaGraphInstantiateWithFlags(&exec, outer, 0));
  SHOW(cudaGraphLaunch(exec, 0)), cudaDeviceSynchronize(), VALUE(fetch(x)), VALUE(ticks);
  launch.blockDim = 2000, SHOW(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch));
  launch.func = (void *)tick, SHOW(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch));
  SHOW(cudaGraphAddKernelNode(&node, graph, nullptr, 0, nullptr));
}
