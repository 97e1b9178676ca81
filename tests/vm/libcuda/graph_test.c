// Graphs built node by node.
#include "tests/vm/libcuda/fixture.h"

TestSuite(graphs, .init = open_device, .timeout = 60);

static CUgraph new_graph(void) {
  CUgraph graph;
  OK(cuGraphCreate(&graph, 0));
  return graph;
}

// Describes a kernel that adds `amount` to the buffer. It holds until the next call.
static const CUDA_KERNEL_NODE_PARAMS *adding(unsigned amount) {
  static unsigned kept;
  static void *parameters[] = {&buffer, &kept};
  static CUDA_KERNEL_NODE_PARAMS kernel;
  kept = amount;
  kernel = (CUDA_KERNEL_NODE_PARAMS){add, 1, 1, 1, 1, 1, 1, .kernelParams = parameters};
  return &kernel;
}

static CUgraphNode add_kernel(CUgraph graph, unsigned amount) {
  CUgraphNode node;
  OK(cuGraphAddKernelNode(&node, graph, NULL, 0, adding(amount)));
  return node;
}

static CUgraphExec instantiate(CUgraph graph) {
  CUgraphExec exec;
  OK(cuGraphInstantiate(&exec, graph, 0));
  return exec;
}

static uint32_t run(CUgraphExec exec) {
  OK(cuMemsetD32(buffer, 0, 1));
  OK(cuGraphLaunch(exec, NULL));
  return read_word(buffer);
}

Test(graphs, edges_decide_the_order_and_may_not_form_a_cycle) {
  CUgraph graph = new_graph();
  CUgraphNode kernel = add_kernel(graph, 1);
  CUgraphNode fill;
  const CUDA_MEMSET_NODE_PARAMS forty = {
      .dst = buffer, .value = 40, .elementSize = 4, .width = 1, .height = 1};
  OK(cuGraphAddMemsetNode(&fill, graph, NULL, 0, &forty, context));
  OK(cuGraphAddDependencies(graph, &fill, &kernel, NULL, 1));
  INVALID(cuGraphAddDependencies(graph, &fill, &kernel, NULL, 1));
  cr_assert_eq(run(instantiate(graph)), 41);
  OK(cuGraphAddDependencies(graph, &kernel, &fill, NULL, 1));
  INVALID(cuGraphInstantiate(&(CUgraphExec){0}, graph, 0));
  OK(cuGraphRemoveDependencies(graph, &fill, &kernel, NULL, 1));
  cr_assert_eq(run(instantiate(graph)), 40);
  OK(cuGraphDestroyNode(fill));
  cr_assert_eq(run(instantiate(graph)), 1);
}

Test(graphs, an_instance_changes_only_when_it_is_told_to) {
  CUgraph graph = new_graph();
  CUgraphNode node = add_kernel(graph, 1);
  CUgraphExec exec = instantiate(graph);
  CUgraphExecUpdateResultInfo info;
  OK(cuGraphKernelNodeSetParams(node, adding(2)));
  cr_assert_eq(run(exec), 1);
  OK(cuGraphExecUpdate(exec, graph, &info));
  cr_assert_eq(run(exec), 2);
  OK(cuGraphExecKernelNodeSetParams(exec, node, adding(3)));
  cr_assert_eq(run(exec), 3);
  OK(cuGraphNodeSetEnabled(exec, node, 0));
  cr_assert_eq(run(exec), 0);
  add_kernel(graph, 1);
  EXPECT(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, cuGraphExecUpdate(exec, graph, &info));
  cr_assert_eq(info.result, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
}

Test(graphs, children_and_clones_are_copies) {
  CUgraph child = new_graph();
  CUgraph parent = new_graph();
  CUgraph clone;
  CUgraphNode first;
  CUgraphNode second;
  add_kernel(child, 1);
  OK(cuGraphAddChildGraphNode(&first, parent, NULL, 0, child));
  add_kernel(child, 10);
  OK(cuGraphAddChildGraphNode(&second, parent, &first, 1, child));
  OK(cuGraphClone(&clone, parent));
  OK(cuGraphNodeFindInClone(&first, first, clone));
  OK(cuGraphDestroyNode(first));
  cr_assert_eq(run(instantiate(parent)), 12);
  cr_assert_eq(run(instantiate(clone)), 11);
}

Test(graphs, a_queued_launch_outlives_its_instance) {
  CUgraph graph = new_graph();
  CUevent event = new_event(0);
  CUgraphNode node = add_kernel(graph, 5);
  OK(cuGraphAddEventRecordNode(&node, graph, &node, 1, event));
  CUgraphExec exec = instantiate(graph);
  run(exec);
  close_gate(stream);
  OK(cuGraphLaunch(exec, stream));
  OK(cuGraphExecDestroy(exec));
  EXPECT(CUDA_ERROR_NOT_READY, cuEventQuery(event));
  open_gate();
  cr_assert_eq(read_word(buffer), 10);
}
