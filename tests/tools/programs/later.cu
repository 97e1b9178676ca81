// Built with the newest toolkit: the calls that came after CUDA 13.0.
#include <cassert>
#include <cstdio>
#include <cuda.h>

#define OK(call) assert((call) == 0)

__global__ void scale(int *x, int by) { x[threadIdx.x] *= by; }

int main() {
  int host[6] = {1, 2, 3, 4, 5, 6}, *x, device = -1;
  size_t count = 0;
  cudaExecutionContext_t context;
  cudaStream_t stream;
  OK(cudaMalloc(&x, sizeof host));
  OK(cudaFuncGetParamCount((void *)scale, &count));
  OK(cudaDeviceGetExecutionCtx(&context, 0));
  OK(cudaExecutionCtxGetDevice(&device, context));
  OK(cudaExecutionCtxStreamCreate(&stream, context, cudaStreamNonBlocking, 0));
  assert(count == 2 && device == 0);

  cudaMemcpyAttributes now = {cudaMemcpySrcAccessOrderDuringApiCall};
  OK(cudaMemcpyWithAttributesAsync(x, host, sizeof host, &now, stream));
  cudaGraph_t graph, owner;
  cudaGraphExec_t exec;
  cudaGraphNode_t node;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  scale<<<1, 6, 0, stream>>>(x, 10);
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphGetNodes(graph, &node, &(count = 1)));
  OK(cudaGraphNodeGetContainingGraph(node, &owner));
  cudaGraphNodeParams params = {};
  OK(cudaGraphNodeGetParams(node, &params));
  assert(owner == graph && params.kernel.func == (void *)scale && params.kernel.blockDim.x == 6);
  OK(cudaGraphInstantiate(&exec, graph));
  unsigned graph_id, exec_id;
  OK(cudaGraphGetId(graph, &graph_id));
  OK(cudaGraphExecGetId(exec, &exec_id));
  assert(graph_id != exec_id);
  OK(cudaGraphLaunch(exec, stream));

  cudaMemcpy3DBatchOp rows = {}; // The first two of each three.
  rows.src = {cudaMemcpyOperandTypePointer, {{x, 12}}};
  rows.dst = {cudaMemcpyOperandTypePointer, {{host}}};
  rows.extent = {8, 2, 1};
  rows.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  OK(cudaMemcpy3DWithAttributesAsync(&rows, 0, stream));
  auto print = [](void *values) {
    for (int i = 0; i < 6; i++) printf("%d ", static_cast<int *>(values)[i]);
  };
  OK(cudaLaunchHostFunc_v2(stream, print, host, 0));
  OK(cudaExecutionCtxSynchronize(context));

  void *function = nullptr;
  OK(cudaGetDriverEntryPointByVersion("cuFuncGetParamCount", &function, CUDA_VERSION, 0));
  assert(function);
}
