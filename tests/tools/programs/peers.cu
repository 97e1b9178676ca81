// Two devices, each with its own memory and its own copy of each variable.
#include <cassert>
#include <thread>

#include "report.cuh"

static __device__ int launches;
static __managed__ int all_launches; // Except that there is only one of this.
static __global__ void add(int *to, const int *from) { *to += *from + ++launches, all_launches++; }

static int current_device() {
  int device = -1;
  cudaGetDevice(&device);
  return device;
}

int main() {
  int *first = zeros<int>(1);
  add<<<1, 1>>>(first, first);
  assert(fetch(first) == 1);

  assert(cudaSetDevice(1) == cudaSuccess && current_device() == 1);
  std::thread([] { assert(current_device() == 0); }).join();
  int *second = zeros<int>(1);
  cudaPointerAttributes attributes;
  assert(cudaPointerGetAttributes(&attributes, second) == cudaSuccess && attributes.device == 1);
  assert(cudaMemcpyPeer(second, 1, first, 0, sizeof(int)) == cudaSuccess);
  assert(cudaDeviceEnablePeerAccess(0, 0) == cudaSuccess);
  assert(cudaDeviceEnablePeerAccess(0, 0) == cudaErrorPeerAccessAlreadyEnabled);
  add<<<1, 1>>>(second, first);
  assert(fetch(second) == 3 && all_launches == 2);

  cudaMemcpy3DPeerParms back = {};
  back.srcPtr = {second, 4, 4, 1}, back.srcDevice = 1, back.dstPtr = {first, 4, 4, 1};
  back.extent = {4, 1, 1};
  assert(cudaMemcpy3DPeer(&back) == cudaSuccess);
  assert(cudaDeviceReset() == cudaSuccess && current_device() == 1);
  assert(cudaSetDevice(0) == cudaSuccess && fetch(first) == 3);
  puts("two devices work");
}
