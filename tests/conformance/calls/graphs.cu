// Graphs through the driver API: their structure, each kind of node, capture and user objects.
#include <unistd.h>

#include "probe.cuh"

static CUgraph new_graph() {
  CUgraph graph = nullptr;
  cuGraphCreate(&graph, 0);
  return graph;
}

static CUgraphExec instantiate(CUgraph graph) {
  CUgraphExec exec = nullptr;
  SHOW(cuGraphInstantiate(&exec, graph, 0));
  return exec;
}

static void run(CUgraphExec exec) { cuGraphLaunch(exec, nullptr), cuCtxSynchronize(); }

SECTION(graph_structure) {
  start();
  CUgraph graph = new_graph();
  CUgraphNode a, b, c, d, found[5];
  CUgraphNodeParams empty = {CU_GRAPH_NODE_TYPE_EMPTY};
  CUgraphNodeType type;
  CUgraphEdgeData data[5];
  size_t count = 0;
  SHOW(cuGraphAddEmptyNode(&a, graph, nullptr, 0));
  SHOW(older("cuGraphAddNode", &b, graph, &a, (size_t)1, &empty));
  SHOW(cuGraphAddNode_v2(&c, graph, &a, nullptr, 1, &empty));
  CUgraphNode twice[] = {b, b}, both[] = {b, c};
  SHOW(cuGraphAddEmptyNode(&d, graph, twice, 2));
  SHOW(cuGraphAddEmptyNode(&d, new_graph(), both, 2));
  SHOW(cuGraphAddEmptyNode(&d, graph, both, 2)), empty.reserved2 = 1;
  SHOW(cuGraphAddNode_v2(found, graph, nullptr, nullptr, 0, &empty));
  SHOW(cuGraphNodeGetType(d, &type)), VALUE(type), count = 5;
  SHOW(cuGraphGetNodes(graph, found, &count)), VALUE(count), VALUE(found[3] == d), VALUE(!found[4]);
  count = 0;
  SHOW(cuGraphGetNodes(graph, found, &count)), count = 2;
  SHOW(cuGraphGetRootNodes(graph, found, &count)), VALUE(count), VALUE(found[0] == a), count = 1;
  SHOW(older("cuGraphNodeGetDependencies", d, found, &count)), VALUE(count), VALUE(found[0] == b);
  SHOW(cuGraphNodeGetDependencies_v2(d, nullptr, nullptr, &count)), VALUE(count);
  SHOW(cuGraphNodeGetDependencies_v2(d, nullptr, data, &count));
  SHOW(older("cuGraphNodeGetDependentNodes", a, found, &count)), VALUE(found[1] == c), count = 5;
  SHOW(cuGraphNodeGetDependentNodes_v2(d, found, data, &count)), VALUE(count);
  SHOW(cuGraphDebugDotPrint(graph, "/dev/null", 0));
  SHOW(cuGraphDebugDotPrint(graph, "/absent/graph.dot", 0));
  CUDA_GRAPH_INSTANTIATE_PARAMS how = {CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD |
                                       CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY};
  CUgraphExec exec = nullptr;
  cuuint64_t flags = 0;
  unsigned enabled = 9;
  SHOW(cuGraphInstantiateWithParams(&exec, graph, &how)), VALUE(how.result_out);
  SHOW(cuGraphExecGetFlags(exec, &flags)), VALUE(flags);
  SHOW(cuGraphUpload(exec, nullptr));
  SHOW(cuGraphNodeGetEnabled(exec, a, &enabled));
  SHOW(cuGraphAddDependencies(graph, &d, &a, nullptr, 1));
  SHOW(cuGraphInstantiateWithParams(&exec, graph, &how)), VALUE(how.result_out);
}

SECTION(kernel_nodes) {
  CUcontext context = start();
  CUgraph graph = new_graph();
  CUgraphNode node, other, empty;
  CUdeviceptr p = device_zeros(4);
  int amount = 2;
  void *arguments[] = {&p, &amount};
  CUDA_KERNEL_NODE_PARAMS kernel = {load("add"), 4, 1, 1, 3, 1, 1, 16, arguments}, read = {};
  cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel), amount = 100;
  cuGraphAddKernelNode(&other, graph, &node, 1, &kernel);
  cuGraphAddEmptyNode(&empty, graph, nullptr, 0);
  SHOW(older("cuGraphKernelNodeGetParams", node, &read)), VALUE(read.gridDimX), VALUE(read.ctx);
  SHOW(cuGraphKernelNodeGetParams_v2(node, &read)), VALUE(read.func == kernel.func);
  VALUE(read.ctx == context), VALUE(read.sharedMemBytes), VALUE(*(int *)read.kernelParams[1]);
  SHOW(cuGraphKernelNodeGetParams_v2(empty, &read));
  CUkernelNodeAttrValue value;
  for (int id = 0; id <= 17; id++) {
    value = {}, VALUE(id);
    SHOW(cuGraphKernelNodeGetAttribute(node, (CUkernelNodeAttrID)id, &value));
    VALUE(value.priority);
  }
  value = {}, value.priority = -100;
  SHOW(cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value));
  value.clusterDim = {3, 1, 1};
  SHOW(cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value));
  value.clusterDim = {2, 1, 1};
  SHOW(cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value));
  SHOW(cuGraphKernelNodeCopyAttributes(empty, node));
  SHOW(cuGraphKernelNodeCopyAttributes(other, node));
  cuGraphKernelNodeGetAttribute(other, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value), VALUE(value.priority);
  cuGraphKernelNodeGetAttribute(other, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value);
  VALUE(value.clusterDim.x);
  CUgraphNodeParams params = {CU_GRAPH_NODE_TYPE_KERNEL};
  params.kernel = {kernel.func, 2, 1, 1, 1, 1, 1, 0, arguments};
  SHOW(cuGraphNodeSetParams(empty, &params));
  SHOW(cuGraphNodeSetParams(other, &params));
  CUgraphExec exec = instantiate(graph);
  unsigned enabled = 9;
  run(exec), VALUE(word(p)), amount = 1000;
  SHOW(cuGraphExecNodeSetParams(exec, node, &params)), cuGraphNodeSetEnabled(exec, other, 0);
  SHOW(cuGraphNodeGetEnabled(exec, other, &enabled)), VALUE(enabled), run(exec), VALUE(word(p));
}

SECTION(copy_and_fill_nodes) {
  CUcontext context = start();
  CUgraph graph = new_graph();
  CUgraphNode filling, copying;
  CUdeviceptr p = device_zeros(32), q = device_zeros(32);
  CUDA_MEMSET_NODE_PARAMS fill = {p, 0, 7, 4, 2, 1}, read_fill = {};
  CUDA_MEMCPY3D copy = {}, read_copy = {};
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = p, copy.dstDevice = q, copy.Height = copy.Depth = 1;
  cuGraphAddMemsetNode(&filling, graph, nullptr, 0, &fill, context);
  SHOW(cuGraphAddMemcpyNode(&copying, graph, &filling, 1, &copy, context)), copy.WidthInBytes = 4;
  SHOW(cuGraphAddMemcpyNode(&copying, graph, &filling, 1, &copy, context)), copy.WidthInBytes = 64;
  SHOW(cuGraphMemcpyNodeSetParams(copying, &copy)), copy.WidthInBytes = 8;
  SHOW(cuGraphMemcpyNodeSetParams(copying, &copy)), fill.elementSize = 3;
  SHOW(cuGraphMemsetNodeSetParams(filling, &fill)), fill.elementSize = 2, fill.value = 0x10009;
  SHOW(cuGraphMemsetNodeSetParams(filling, &fill)), fill.value = 9;
  SHOW(cuGraphMemsetNodeSetParams(filling, &fill));
  SHOW(cuGraphMemsetNodeGetParams(copying, &read_fill));
  SHOW(cuGraphMemsetNodeGetParams(filling, &read_fill)), VALUE(read_fill.value);
  SHOW(cuGraphMemcpyNodeGetParams(copying, &read_copy)), VALUE(read_copy.WidthInBytes);
  VALUE(read_copy.srcMemoryType), VALUE(read_copy.srcPitch), VALUE(read_copy.dstDevice == q);
  CUgraphExec exec = instantiate(graph);
  run(exec), show_bytes((void *)q, 16), fill.width = 3, copy.dstDevice = q + 8;
  SHOW(cuGraphExecMemsetNodeSetParams(exec, filling, &fill, context));
  SHOW(cuGraphExecMemcpyNodeSetParams(exec, copying, &copy, context));
  run(exec), show_bytes((void *)q, 16), fill.height = 2, fill.pitch = 8;
  SHOW(cuGraphExecMemsetNodeSetParams(exec, filling, &fill, context));
  copy.Height = 2, copy.srcPitch = copy.dstPitch = 8;
  SHOW(cuGraphExecMemcpyNodeSetParams(exec, copying, &copy, context));
  char host[8];
  copy.Height = 1, copy.dstMemoryType = CU_MEMORYTYPE_HOST, copy.dstHost = host;
  SHOW(cuGraphExecMemcpyNodeSetParams(exec, copying, &copy, context));
}

SECTION(other_nodes) {
  CUcontext context = start();
  CUgraph graph = new_graph(), child = new_graph(), inner = nullptr;
  CUgraphNode host, nested, record, wait, batch, inside;
  CUevent first, second, found = nullptr;
  int ticks[4] = {};
  CUDA_HOST_NODE_PARAMS call = {nullptr, &ticks[0]}, read = {};
  cuEventCreate(&first, 0), cuEventCreate(&second, 0);
  SHOW(cuGraphAddHostNode(&host, graph, nullptr, 0, &call)), call.fn = tick;
  SHOW(cuGraphAddHostNode(&host, graph, nullptr, 0, &call)), call.userData = &ticks[1];
  SHOW(cuGraphHostNodeSetParams(host, &call));
  SHOW(cuGraphHostNodeGetParams(host, &read)), VALUE(read.userData == &ticks[1]);
  call.userData = &ticks[2], cuGraphAddHostNode(&inside, child, nullptr, 0, &call);
  cuGraphAddChildGraphNode(&nested, graph, &host, 1, child);
  SHOW(cuGraphChildGraphNodeGetGraph(nested, &inner)), VALUE(inner == child);
  SHOW(cuGraphChildGraphNodeGetGraph(host, &inner));
  cuGraphAddEventRecordNode(&record, graph, &nested, 1, first);
  SHOW(cuGraphAddEventWaitNode(&wait, graph, &record, 1, first));
  SHOW(cuGraphEventRecordNodeSetEvent(wait, second));
  SHOW(cuGraphEventRecordNodeSetEvent(record, second));
  SHOW(cuGraphEventWaitNodeSetEvent(wait, second));
  SHOW(cuGraphEventRecordNodeGetEvent(record, &found)), VALUE(found == second);
  SHOW(cuGraphEventWaitNodeGetEvent(wait, &found)), VALUE(found == second);
  CUdeviceptr p = device_zeros(8);
  CUstreamBatchMemOpParams steps[2] = {};
  steps[0].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, p, {1}}, steps[1] = steps[0];
  CUDA_BATCH_MEM_OP_NODE_PARAMS writes = {context, 1, steps}, read_writes = {};
  SHOW(cuGraphAddBatchMemOpNode(&batch, graph, &wait, 1, &writes)), steps[0].writeValue.value = 2;
  SHOW(cuGraphBatchMemOpNodeSetParams(batch, &writes));
  SHOW(cuGraphBatchMemOpNodeGetParams(batch, &read_writes)), VALUE(read_writes.count);
  CUgraphExec exec = instantiate(graph);
  run(exec), VALUE(word(p)), call.userData = &ticks[3], steps[0].writeValue.value = 3;
  SHOW(cuGraphExecHostNodeSetParams(exec, host, &call)), cuGraphHostNodeSetParams(inside, &call);
  SHOW(cuGraphExecChildGraphNodeSetParams(exec, nested, child));
  SHOW(cuGraphExecEventRecordNodeSetEvent(exec, record, first));
  SHOW(cuGraphExecEventWaitNodeSetEvent(exec, wait, first));
  SHOW(cuGraphExecBatchMemOpNodeSetParams(exec, batch, &writes));
  run(exec), VALUE(word(p)), VALUE(ticks[0]), VALUE(ticks[1]), VALUE(ticks[2]), VALUE(ticks[3]);
  SHOW(cuGraphExecChildGraphNodeSetParams(exec, nested, new_graph())), writes.count = 2;
  SHOW(cuGraphExecBatchMemOpNodeSetParams(exec, batch, &writes));
}

SECTION(capture_details) {
  start();
  CUstream stream = new_stream();
  CUgraph graph = new_graph(), found = nullptr;
  CUgraphNode first, second;
  const CUgraphNode *after = nullptr;
  const CUgraphEdgeData *data = nullptr;
  CUstreamCaptureStatus status;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  cuuint64_t id = 0, again = 0;
  size_t count = 9;
  SHOW(cuThreadExchangeStreamCaptureMode(&mode)), VALUE(mode), mode = (CUstreamCaptureMode)9;
  SHOW(cuThreadExchangeStreamCaptureMode(&mode)), mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  SHOW(cudaThreadExchangeStreamCaptureMode((cudaStreamCaptureMode *)&mode)), VALUE(mode);
  cuGraphAddEmptyNode(&first, graph, nullptr, 0), cuGraphAddEmptyNode(&second, graph, nullptr, 0);
  SHOW(older("cuStreamGetCaptureInfo", stream, &status, &id)), VALUE(status);
  SHOW(cuStreamUpdateCaptureDependencies_v2(stream, &first, nullptr, 1, 0));
  SHOW(cuStreamBeginCaptureToGraph(stream, graph, &first, nullptr, 1,
                                   CU_STREAM_CAPTURE_MODE_RELAXED));
  SHOW(older("cuStreamGetCaptureInfo_v2", stream, &status, &id, &found, &after, &count));
  VALUE(status), VALUE(found == graph), VALUE(count), VALUE(after[0] == first);
  SHOW(older("cuStreamUpdateCaptureDependencies", stream, &second, (size_t)1, 0));
  SHOW(cuStreamUpdateCaptureDependencies_v2(stream, &second, nullptr, 1, 0));
  SHOW(cuStreamGetCaptureInfo_v3(stream, &status, &again, nullptr, &after, &data, &count));
  VALUE(again == id), VALUE(count);
  SHOW(cuStreamGetCaptureInfo_v3(stream, &status, nullptr, nullptr, nullptr, &data, &count));
  SHOW(cudaStreamUpdateCaptureDependencies(stream, &second, nullptr, 1, 1));
  SHOW(cuStreamUpdateCaptureDependencies_v2(stream, &second, nullptr, 1, 9));
  int ticks = 0;
  cuLaunchHostFunc(stream, tick, &ticks);
  SHOW(cuStreamEndCapture(stream, &found)), VALUE(found == graph);
  cuGraphGetEdges(graph, nullptr, nullptr, nullptr, &count), VALUE(count);
  SHOW(cudaStreamBeginCaptureToGraph(stream, new_graph(), &first, nullptr, 1,
                                     cudaStreamCaptureModeGlobal));
}

// Destructors run on a thread of the driver's.
static int wait_for(const volatile int *count, int wanted) {
  for (int i = 0; i < 500 && *count < wanted; i++) usleep(10000);
  return *count;
}

SECTION(user_objects) {
  start();
  CUgraph graph = new_graph();
  CUuserObject object = nullptr;
  static int ended;
  SHOW(cudaUserObjectCreate(&object, &ended, tick, 0, cudaUserObjectNoDestructorSync));
  SHOW(cudaUserObjectCreate(&object, &ended, tick, 1, 0));
  SHOW(cudaUserObjectCreate(&object, &ended, tick, 1, cudaUserObjectNoDestructorSync));
  SHOW(cuUserObjectRetain(object, 0));
  SHOW(cuUserObjectRetain(object, 2));
  SHOW(cudaUserObjectRetain(object, 1));
  SHOW(cudaGraphRetainUserObject(graph, object, 1, 9));
  SHOW(cudaGraphRetainUserObject(graph, object, 2, cudaGraphUserObjectMove));
  SHOW(cuUserObjectRelease(object, 1));
  SHOW(cudaUserObjectRelease(object, 1));
  SHOW(cuGraphReleaseUserObject(graph, object, 1)), VALUE(ended);
  SHOW(cudaGraphReleaseUserObject(graph, object, 1)), VALUE(wait_for(&ended, 1));
}
