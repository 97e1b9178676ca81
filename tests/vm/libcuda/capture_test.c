// Stream capture, and what spoils it.
#include "tests/vm/libcuda/fixture.h"

TestSuite(capture, .init = open_device, .timeout = 60);

static void begin(CUstream on) { OK(cuStreamBeginCapture(on, CU_STREAM_CAPTURE_MODE_GLOBAL)); }

static CUgraph end(CUresult wanted) {
  CUgraph graph;
  EXPECT(wanted, cuStreamEndCapture(stream, &graph));
  cr_assert_eq(graph != NULL, wanted == CUDA_SUCCESS);
  return graph;
}

static void follow(CUstream waiter, CUstream leader) {
  CUevent event = new_event(0);
  OK(cuEventRecord(event, leader));
  OK(cuStreamWaitEvent(waiter, event, 0));
}

Test(capture, a_fork_and_join_becomes_a_diamond) {
  CUstream side = new_stream(CU_STREAM_NON_BLOCKING);
  CUgraphExec exec;
  size_t edges;
  begin(stream);
  OK(cuMemsetD32Async(buffer, 100, 1, stream));
  follow(side, stream);
  OK(launch(add, side, buffer, 10));
  OK(launch(add, stream, buffer, 1));
  follow(stream, side);
  OK(cuMemcpyDtoDAsync(buffer + 4, buffer, 4, stream));
  CUgraph graph = end(CUDA_SUCCESS);
  OK(cuGraphGetEdges(graph, NULL, NULL, NULL, &edges));
  cr_assert_eq(edges, 4);
  cr_assert_eq(read_word(buffer), 0);
  OK(cuGraphInstantiate(&exec, graph, 0));
  OK(cuGraphDestroy(graph));
  OK(cuGraphLaunch(exec, NULL));
  cr_assert_eq(read_word(buffer + 4), 111);
}

Test(capture, a_stream_that_never_rejoins_fails_it) {
  CUstream side = new_stream(CU_STREAM_NON_BLOCKING);
  begin(stream);
  follow(side, stream);
  OK(launch(add, side, buffer, 1));
  end(CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  OK(cuStreamQuery(side));
}

Test(capture, a_wait_spoils_it) {
  CUstreamCaptureStatus status;
  begin(stream);
  EXPECT(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuStreamSynchronize(stream));
  OK(cuStreamIsCapturing(stream, &status));
  cr_assert_eq(status, CU_STREAM_CAPTURE_STATUS_INVALIDATED);
  EXPECT(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, launch(add, stream, buffer, 1));
  end(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  EXPECT(CUDA_ERROR_ILLEGAL_STATE, cuStreamEndCapture(stream, &(CUgraph){0}));
}

Test(capture, only_the_relaxed_mode_allows_allocation) {
  CUdeviceptr address;
  begin(stream);
  EXPECT(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuMemAlloc(&address, 4));
  end(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  OK(cuMemAlloc(&address, 4));
  end(CUDA_SUCCESS);
}

Test(capture, it_may_not_depend_on_work_outside_it) {
  CUevent outside = new_event(0);
  OK(cuEventRecord(outside, NULL));
  EXPECT(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
         cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL));
  begin(stream);
  EXPECT(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, cuStreamWaitEvent(stream, outside, 0));
  end(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  begin(stream = new_stream(CU_STREAM_DEFAULT));
  EXPECT(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, launch(add, NULL, buffer, 1));
  end(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

Test(capture, an_allocation_lives_from_each_launch_until_it_is_freed) {
  CUdeviceptr address;
  CUgraphExec exec;
  begin(stream);
  OK(cuMemAllocAsync(&address, 100, stream));
  OK(cuMemsetD32Async(address, 6, 1, stream));
  CUgraph graph = end(CUDA_SUCCESS);
  INVALID(cuMemFree(address));
  OK(cuGraphInstantiate(&exec, graph, 0));
  EXPECT(CUDA_ERROR_NOT_SUPPORTED, cuGraphInstantiate(&(CUgraphExec){0}, graph, 0));
  OK(cuGraphLaunch(exec, NULL));
  INVALID(cuGraphLaunch(exec, NULL));
  OK(cuMemFree(address));
  OK(cuGraphLaunch(exec, NULL));
  OK(cuGraphExecDestroy(exec));
  OK(cuGraphDestroy(graph));
  cr_assert_eq(read_word(address), 6);
  OK(cuMemFree(address));
}
