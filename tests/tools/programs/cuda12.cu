// Built as C, against CUDA 12's headers: the calls and the structs that CUDA 13 changed.
#undef NDEBUG
#include <assert.h>
#include <cuda_runtime_api.h>
#include <stdio.h>

#define OK(call) assert((call) == cudaSuccess)

static int attribute(enum cudaDeviceAttr which) {
  int value = -1;
  OK(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

static void properties(void) {
  struct {
    struct cudaDeviceProp p;
    int after;
  } got = {.after = 7};
  OK(cudaGetDeviceProperties(&got.p, 0));
  assert(got.after == 7 && got.p.warpSize == 32);
  assert(got.p.clockRate == attribute(cudaDevAttrClockRate));
  assert(got.p.major == attribute(cudaDevAttrComputeCapabilityMajor));
  assert(got.p.multiProcessorCount == attribute(cudaDevAttrMultiProcessorCount));
  assert(got.p.maxTexture2D[1] == attribute(cudaDevAttrMaxTexture2DHeight));
  assert(got.p.memoryClockRate == attribute(cudaDevAttrMemoryClockRate));
  assert(got.p.l2CacheSize == attribute(cudaDevAttrL2CacheSize));
  assert(got.p.sharedMemPerBlockOptin == attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin));
  assert(got.p.reservedSharedMemPerBlock == attribute(cudaDevAttrReservedSharedMemoryPerBlock));
  assert(got.p.clusterLaunch == attribute(cudaDevAttrClusterLaunch));
}

static void memory(void) {
  void *managed = NULL;
  struct {
    struct cudaPointerAttributes a;
    int after;
  } got = {.after = 7};
  int place = 9;
  OK(cudaMallocManaged(&managed, 4096, cudaMemAttachGlobal));
  OK(cudaPointerGetAttributes(&got.a, managed));
  assert(got.after == 7 && got.a.type == cudaMemoryTypeManaged && got.a.hostPointer == managed);
  OK(cudaMemAdvise(managed, 4096, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
  OK(cudaMemRangeGetAttribute(&place, 4, cudaMemRangeAttributePreferredLocation, managed, 4096));
  assert(place == cudaCpuDeviceId);
  OK(cudaMemPrefetchAsync(managed, 4096, 0, NULL));
  OK(cudaThreadSynchronize());
  OK(cudaMemRangeGetAttribute(&place, 4, cudaMemRangeAttributeLastPrefetchLocation, managed, 4096));
  assert(place == 0);
  OK(cudaFree(managed));
}

static void textures(void) {
  struct {
    struct cudaResourceDesc r;
    int after;
  } given = {.r.resType = cudaResourceTypeLinear, .after = 7}, got = {.after = 7};
  cudaTextureObject_t texture;
  given.r.res.linear.desc = cudaCreateChannelDesc(32, 0, 0, 0, cudaChannelFormatKindFloat);
  given.r.res.linear.sizeInBytes = 512;
  OK(cudaMalloc(&given.r.res.linear.devPtr, 512));
  OK(cudaCreateTextureObject(&texture, &given.r, &(struct cudaTextureDesc){0}, NULL));
  OK(cudaGetTextureObjectResourceDesc(&got.r, texture));
  assert(got.after == 7 && got.r.res.linear.devPtr == given.r.res.linear.devPtr);
}

static void graphs(void) {
  cudaGraph_t graph, captured;
  cudaGraphNode_t first, second, from, to;
  size_t count = 1;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddEmptyNode(&first, graph, NULL, 0));
  OK(cudaGraphAddNode(&second, graph, NULL, 0,
                      &(struct cudaGraphNodeParams){.type = cudaGraphNodeTypeEmpty}));
  OK(cudaGraphAddDependencies(graph, &first, &second, 1));
  OK(cudaGraphGetEdges(graph, &from, &to, &count));
  assert(count == 1 && from == first && to == second);
  enum cudaStreamCaptureStatus status;
  OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  OK(cudaStreamGetCaptureInfo(cudaStreamPerThread, &status, NULL, &captured, NULL, &count));
  OK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  assert(status == cudaStreamCaptureStatusActive && count == 0 && captured == graph);
}

int main(void) {
  int version = 0;
  properties();
  memory();
  textures();
  graphs();
  OK(cudaRuntimeGetVersion(&version));
  printf("%d\n", version);
}
