// Conditional nodes, and graphs that kernels launch.
#include <initializer_list>

#include "report.cuh"

using handle = cudaGraphConditionalHandle;

static __global__ void append(int *log, int digit) { *log = *log * 10 + digit; }
static __global__ void set(handle condition, unsigned value) {
  cudaGraphSetConditional(condition, value);
}
static __global__ void count_down(handle condition, int *left) {
  cudaGraphSetConditional(condition, --*left > 0);
}

static cudaGraph_t fresh() {
  cudaGraph_t graph;
  cudaGraphCreate(&graph, 0);
  return graph;
}

static handle condition_in(cudaGraph_t graph, unsigned initial = 1,
                           unsigned flags = cudaGraphCondAssignDefault) {
  handle made = 0;
  cudaGraphConditionalHandleCreate(&made, graph, initial, flags);
  return made;
}

static cudaGraphNode_t node;
static cudaGraph_t *bodies;
static cudaGraphExec_t exec;

// Adds a node after the graph's newest.
static cudaError_t add(cudaGraph_t graph, cudaGraphNodeParams &params) {
  cudaGraphNode_t nodes[16];
  size_t count = 16;
  cudaGraphGetNodes(graph, nodes, &count);
  return cudaGraphAddNode(&node, graph, count ? &nodes[count - 1] : nullptr, nullptr, count > 0,
                          &params);
}

static cudaError_t branch(cudaGraph_t graph, handle condition, int type = cudaGraphCondTypeIf,
                          unsigned size = 1) {
  cudaGraphNodeParams params = {cudaGraphNodeTypeConditional};
  params.conditional = {condition, (cudaGraphConditionalNodeType)type, size};
  cudaError_t result = add(graph, params);
  if (result == cudaSuccess) bodies = params.conditional.phGraph_out;
  return result;
}

template <class... Args>
static cudaError_t call(cudaGraph_t graph, void (*kernel)(Args...), Args... args) {
  void *pointers[] = {&args...};
  cudaGraphNodeParams params = {cudaGraphNodeTypeKernel};
  params.kernel.func = (void *)kernel, params.kernel.kernelParams = pointers;
  params.kernel.gridDim = params.kernel.blockDim = dim3(1);
  return add(graph, params);
}

static cudaError_t instantiate(cudaGraph_t graph, unsigned long long flags = 0) {
  cudaGraphInstantiateParams params = {flags};
  cudaError_t result = cudaGraphInstantiateWithParams(&exec, graph, &params);
  VALUE(params.result_out);
  return result;
}

static int run(int *log, cudaGraphExec_t which = exec) {
  cudaMemset(log, 0, sizeof *log);
  cudaGraphLaunch(which, 0);
  return fetch(log);
}

SECTION(conditional_rules) {
  cudaGraph_t graph = fresh(), other = fresh();
  handle made;
  SHOW(cudaGraphConditionalHandleCreate(&made, graph, 0, 2));
  SHOW(cudaGraphConditionalHandleCreate(&made, nullptr, 0, 0));
  for (int type = 0; type < 4; type++)
    for (unsigned size = 0; size < 4; size++)
      other = fresh(),
      printf(size < 3 ? "%d " : "%d\n", branch(other, condition_in(other), type, size));
  cudaGetLastError();
  made = condition_in(graph);
  SHOW(instantiate(graph));
  SHOW(branch(graph, 0));
  SHOW(branch(fresh(), made));
  graph = fresh(), made = condition_in(graph);
  SHOW(branch(graph, made));
  const cudaGraph_t body = bodies[0];
  const cudaGraphNode_t conditional = node;
  cudaGraphNodeType type;
  SHOW(cudaGraphNodeGetType(node, &type)), VALUE(type);
  SHOW(branch(graph, made));
  SHOW(cudaGraphClone(&other, graph));
  SHOW(cudaGraphAddChildGraphNode(&node, fresh(), nullptr, 0, graph));
  SHOW(cudaGraphChildGraphNodeGetGraph(conditional, &other));
  SHOW(cudaGraphDestroy(body));
  SHOW(cudaGraphClone(&other, body));
  SHOW(instantiate(body));
  SHOW(instantiate(graph));
  const cudaGraphExec_t first = exec;
  SHOW(cudaGraphNodeSetEnabled(first, conditional, 0));
  SHOW(instantiate(graph));
  SHOW(cudaGraphExecDestroy(first));
  SHOW(instantiate(graph));
  SHOW(cudaGraphDestroyNode(conditional));
  for (int kind = 0; kind < 3; kind++) {
    graph = fresh();
    branch(graph, condition_in(graph));
    cudaEvent_t event;
    cudaEventCreate(&event);
    const cudaHostNodeParams host = {[](void *) {}};
    cudaMemAllocNodeParams memory = {
        {cudaMemAllocationTypePinned, {}, {cudaMemLocationTypeDevice}}, nullptr, 0, 64};
    if (kind == 0) SHOW(cudaGraphAddHostNode(&node, bodies[0], nullptr, 0, &host));
    if (kind == 1) SHOW(cudaGraphAddEventRecordNode(&node, bodies[0], nullptr, 0, event));
    if (kind == 2) SHOW(cudaGraphAddMemAllocNode(&node, bodies[0], nullptr, 0, &memory));
    SHOW(instantiate(graph));
  }
}

SECTION(conditional_values) {
  int *log = zeros<int>(2), *left = log + 1;
  // Without a default, a value lasts from one launch to the next.
  cudaGraph_t graph = fresh();
  handle kept = condition_in(graph, 2, 0);
  SHOW(branch(graph, kept, cudaGraphCondTypeSwitch, 3));
  for (int i = 0; i < 3; i++) call(bodies[i], append, log, i + 1);
  call(graph, set, kept, 1u);
  SHOW(instantiate(graph)), VALUE(run(log)), VALUE(run(log));

  // A default is applied once in a launch, not once in each round of an enclosing loop.
  for (bool in_body : {false, true}) {
    graph = fresh();
    handle again = condition_in(graph);
    branch(graph, again, cudaGraphCondTypeWhile);
    cudaGraph_t loop = bodies[0];
    handle inner = condition_in(in_body ? loop : graph);
    SHOW(branch(loop, inner, cudaGraphCondTypeIf, 2));
    call(bodies[0], append, log, 1), call(bodies[0], set, inner, 0u),
        call(bodies[1], append, log, 2);
    call(loop, count_down, again, left);
    SHOW(instantiate(graph));
    for (int rounds : {3, 2})
      cudaMemcpy(left, &rounds, sizeof rounds, cudaMemcpyDefault), VALUE(run(log));
  }

  // A body can be captured, and updated once it is instantiated.
  cudaGraph_t versions[2];
  cudaGraphNode_t inside[2];
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  for (int i = 0; i < 2; i++) {
    graph = versions[i] = fresh();
    handle condition = condition_in(graph, i);
    call(graph, set, condition, 1u);
    branch(graph, condition);
    SHOW(cudaStreamBeginCaptureToGraph(stream, bodies[0], nullptr, nullptr, 0,
                                       cudaStreamCaptureModeRelaxed));
    append<<<1, 1, 0, stream>>>(log, 4 + i);
    SHOW(cudaStreamEndCapture(stream, nullptr));
    call(bodies[0], append, log, 7), inside[i] = node;
  }
  SHOW(instantiate(versions[0])), VALUE(run(log));
  int digit = 8;
  void *pointers[] = {&log, &digit};
  const cudaKernelNodeParams changed = {(void *)append, 1, 1, 0, pointers};
  SHOW(cudaGraphExecKernelNodeSetParams(exec, inside[0], &changed)), VALUE(run(log));
  cudaGraphExecUpdateResultInfo info;
  SHOW(cudaGraphExecUpdate(exec, versions[1], &info)), VALUE(info.result), VALUE(run(log));
  SHOW(cudaGraphDestroy(versions[0])), SHOW(cudaGraphDestroy(versions[1])), VALUE(run(log));
}

SECTION(wild_condition) {
  set<<<1, 1>>>(0x1234500, 1);
  SHOW(cudaDeviceSynchronize());
}

static __global__ void launch(cudaGraphExec_t graph, cudaStream_t how, int *code) {
  *code = cudaGraphLaunch(graph, how);
}
static __global__ void repeat(int *log) {
  *log = *log * 10 + (cudaGetCurrentGraphExec() != nullptr);
  if (*log < 100 && cudaGetCurrentGraphExec())
    cudaGraphLaunch(cudaGetCurrentGraphExec(), cudaStreamGraphTailLaunch);
}

SECTION(graphs_from_kernels) {
  int *log = zeros<int>(2), *code = log + 1;
  cudaGraphExec_t appends[3];
  for (int i = 0; i < 3; i++) {
    cudaGraph_t graph = fresh();
    call(graph, append, log, i + 1);
    SHOW(instantiate(graph, cudaGraphInstantiateFlagDeviceLaunch)),
        SHOW(cudaGraphUpload(appends[i] = exec, 0));
  }
  cudaGraph_t graph = fresh();
  call(graph, append, log, 9);
  call(graph, launch, appends[0], cudaStreamGraphTailLaunch, code);
  call(graph, launch, appends[1], cudaStreamGraphTailLaunch, code);
  call(graph, launch, appends[2], cudaStreamGraphFireAndForget, code);
  SHOW(instantiate(graph)), VALUE(run(log)), VALUE(fetch(code)), VALUE(run(log));
  VALUE(run(log, appends[1]));
  for (unsigned long long flags : {0, 4}) {
    graph = fresh();
    call(graph, repeat, log);
    SHOW(instantiate(graph, flags)), VALUE(run(log));
  }
  SHOW(instantiate(graph, cudaGraphInstantiateFlagDeviceLaunch));
  SHOW(instantiate(fresh(), cudaGraphInstantiateFlagDeviceLaunch));
  graph = fresh();
  const cudaHostNodeParams host = {[](void *) {}};
  cudaGraphAddHostNode(&node, graph, nullptr, 0, &host);
  SHOW(instantiate(graph, cudaGraphInstantiateFlagDeviceLaunch));
  graph = fresh();
  call(graph, launch, appends[0], (cudaStream_t) nullptr, code);
  SHOW(instantiate(graph)), VALUE(run(log)), VALUE(fetch(code));
  graph = fresh();
  call(graph, launch, appends[0], cudaStreamGraphFireAndForgetAsSibling, code);
  SHOW(instantiate(graph)), VALUE(run(log)), VALUE(fetch(code));
  LAUNCH(launch<<<1, 1>>>(appends[0], cudaStreamGraphFireAndForget, code));
  SHOW(cudaDeviceSynchronize()), VALUE(fetch(code));
}

static __global__ void append_each(int *log, int digit) {
  if (blockIdx.x == 0) *log = (*log * 10 + digit) * 10 + gridDim.x;
}
static __global__ void update(cudaGraphDeviceNode_t node, const int *how, int *code) {
  const int digit = 7;
  if (*how == 1) *code = cudaGraphKernelNodeSetParam(node, sizeof(int *), digit);
  if (*how == 2) *code = cudaGraphKernelNodeSetGridDim(node, 3);
  if (*how == 3 || *how == 5) *code = cudaGraphKernelNodeSetEnabled(node, *how == 5);
  if (*how == 6) *code = cudaGraphKernelNodeSetParam(node, 4000, digit);
  if (*how == 7) *code = cudaGraphKernelNodeSetEnabled(nullptr, true);
  if (*how != 8) return;
  const int other = 4;
  cudaGraphKernelNodeUpdate both[] = {{node, cudaGraphKernelNodeFieldGridDim, {dim3(2)}},
                                      {node, cudaGraphKernelNodeFieldParam, {dim3()}}};
  both[1].updateData.param = {&other, sizeof(int *), sizeof other};
  *code = cudaGraphKernelNodeUpdatesApply(both, 2);
}

SECTION(nodes_updated_by_kernels) {
  int *log = zeros<int>(3), *how = log + 1, *code = log + 2;
  cudaGraph_t graph = fresh(), clone;
  cudaGraphNode_t first;
  call(graph, append_each, log, 5);
  const cudaGraphNode_t target = node;
  cudaLaunchAttributeValue value = {};
  value.deviceUpdatableKernelNode.deviceUpdatable = 1;
  SHOW(cudaGraphKernelNodeSetAttribute(target, cudaLaunchAttributeDeviceUpdatableKernelNode,
                                       &value));
  cudaGraphDeviceNode_t known = value.deviceUpdatableKernelNode.devNode;
  value = {};
  SHOW(cudaGraphKernelNodeSetAttribute(target, cudaLaunchAttributeDeviceUpdatableKernelNode,
                                       &value));
  SHOW(cudaGraphKernelNodeGetAttribute(target, cudaLaunchAttributeDeviceUpdatableKernelNode,
                                       &value));
  VALUE(known != nullptr), VALUE(value.deviceUpdatableKernelNode.deviceUpdatable),
      VALUE(value.deviceUpdatableKernelNode.devNode == known);
  void *pointers[] = {&known, &how, &code};
  const cudaKernelNodeParams updater = {(void *)update, 1, 1, 0, pointers};
  cudaGraphAddKernelNode(&first, graph, nullptr, 0, &updater);
  cudaGraphAddDependencies(graph, &first, &target, nullptr, 1);
  SHOW(cudaGraphClone(&clone, graph)), SHOW(cudaGraphDestroyNode(target));
  SHOW(instantiate(graph));
  const cudaGraphExec_t only = exec;
  SHOW(instantiate(graph));
  for (int step = 0; step < 9; step++)
    cudaMemcpy(how, &step, sizeof step, cudaMemcpyDefault), VALUE(run(log, only)),
        VALUE(fetch(code));
  cudaGraphExecUpdateResultInfo info;
  SHOW(cudaGraphExecUpdate(only, graph, &info));

  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaLaunchAttribute updatable = {cudaLaunchAttributeDeviceUpdatableKernelNode};
  updatable.val.deviceUpdatableKernelNode = {1};
  const cudaLaunchConfig_t config = {1, 1, 0, stream, &updatable, 1};
  SHOW(cudaLaunchKernelEx(&config, append_each, log, 1));
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  SHOW(cudaLaunchKernelEx(&config, append_each, log, 1));
  cudaStreamEndCapture(stream, &graph);
  SHOW(instantiate(graph)), SHOW(cudaGraphUpload(exec, 0));
  LAUNCH(update<<<1, 1>>>(updatable.val.deviceUpdatableKernelNode.devNode, how, code)),
      VALUE(run(log));
}
