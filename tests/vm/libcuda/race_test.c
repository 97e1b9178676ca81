// Threads use handles while others destroy them. Any call may fail, but none may crash or leak.
#include <pthread.h>
#include <stdatomic.h>

#include "base/mem.h"
#include "tests/vm/libcuda/fixture.h"

enum { THREADS = 6, STEPS = 1500, ACTIONS = 40 };

static _Atomic(CUcontext) shared_context;
static _Atomic(CUstream) shared_stream;
static _Atomic(CUevent) shared_event;
static _Atomic(CUlibrary) shared_library;
static _Atomic(CUgraphExec) shared_graph;
static _Atomic CUdeviceptr shared_buffer;
static atomic_size_t launches;

static void replace_context(void) {
  CUcontext made;
  OK(cuCtxCreate(&made, NULL, 0, 0));
  cuCtxPopCurrent(NULL);
  cuCtxDestroy(atomic_exchange(&shared_context, made));
}

static void replace_objects(void) {
  CUstream made_stream;
  CUevent event;
  CUlibrary library;
  CUdeviceptr address;
  if (cuStreamCreate(&made_stream, 0) == CUDA_SUCCESS)
    cuStreamDestroy(atomic_exchange(&shared_stream, made_stream));
  if (cuEventCreate(&event, 0) == CUDA_SUCCESS)
    cuEventDestroy(atomic_exchange(&shared_event, event));
  if (cuMemAlloc(&address, 4096) == CUDA_SUCCESS)
    cuMemFree(atomic_exchange(&shared_buffer, address));
  OK(cuLibraryLoadData(&library, KERNEL(".global .u32 g;", "", "red.global.add.u32 [g], 1;"), NULL,
                       NULL, 0, NULL, NULL, 0));
  cuLibraryUnload(atomic_exchange(&shared_library, library));
}

static void launch_on(CUstream on) {
  CUkernel kernel;
  if (cuLibraryGetKernel(&kernel, shared_library, "k") == CUDA_SUCCESS)
    launches += launch((CUfunction)kernel, on, 0, 0) == CUDA_SUCCESS;
}

static void replace_graph(void) {
  CUstream on = shared_stream;
  CUgraph graph;
  CUgraphExec exec;
  if (cuStreamBeginCapture(on, CU_STREAM_CAPTURE_MODE_RELAXED) != CUDA_SUCCESS) return;
  launch_on(on);
  cuEventRecordWithFlags(shared_event, on, CU_EVENT_RECORD_EXTERNAL);
  if (cuStreamEndCapture(on, &graph) != CUDA_SUCCESS) return;
  if (cuGraphInstantiate(&exec, graph, 0) == CUDA_SUCCESS)
    cuGraphExecDestroy(atomic_exchange(&shared_graph, exec));
  OK(cuGraphDestroy(graph));
}

// There are no copies, since one that finds its memory freed would end the device.
static void act(uint64_t action) {
  cuCtxSetCurrent(shared_context);
  switch (action) {
  case 0: replace_context(); break;
  case 1 ... 4: replace_objects(); break;
  case 5 ... 7: replace_graph(); break;
  case 8 ... 11: cuGraphLaunch(shared_graph, shared_stream); break;
  case 12 ... 14: cuEventRecord(shared_event, shared_stream); break;
  case 15 ... 17: cuStreamWaitEvent(CU_STREAM_PER_THREAD, shared_event, 0); break;
  case 18 ... 19: cuEventSynchronize(shared_event); break;
  case 20 ... 21: cuStreamSynchronize(shared_stream); break;
  case 22: cuCtxSynchronize(); break;
  case 23 ... 25: cuMemGetAddressRange(NULL, NULL, shared_buffer); break;
  case 26 ... 29: launch_on(NULL); break;
  default: launch_on(shared_stream);
  }
}

static void *act_at_random(void *seed) {
  for (int step = 0; step < STEPS; step++) act(random_between(seed, 0, ACTIONS - 1));
  return NULL;
}

Test(races, destroying_what_is_in_use_is_safe, .timeout = 300) {
  pthread_t threads[THREADS];
  uint64_t seeds[THREADS];
  OK(cuInit(0));
  replace_context();
  for (int i = 0; i < THREADS; i++) {
    seeds[i] = i + 1;
    cr_assert_eq(pthread_create(&threads[i], NULL, act_at_random, &seeds[i]), 0);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  cr_assert_gt(launches, 0);
  ptxvm_shutdown();
  cr_assert_eq(mem_live_blocks(), 0);
}
