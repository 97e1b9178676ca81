// The runtime beside the driver API, and device code that is linked across source files.
#include <cuda.h>

#include "report.cuh"

extern __device__ int tripled(int value); // In linked.cu, like the next.
extern __device__ int offset;
__managed__ int input = 4;

static __global__ void use_both(int *to) { *to = tripled(input) + offset; }

static const char ptx[] = ".version 8.0\n.target sm_75\n.address_size 64\n"
                          ".visible .entry seven(.param .u64 to) {\n"
                          "  .reg .u64 %to; ld.param.u64 %to, [to]; st.u32 [%to], 7; ret;\n"
                          "}\n";

int main() {
  CUcontext primary, current, own;
  CUdeviceptr address;
  CUfunction function;
  cudaLibrary_t library;
  cudaKernel_t kernel;
  int *x = zeros<int>(1), n = 100;
  void *args[] = {&x};
  SHOW(cudaMemcpyToSymbol(offset, &n, sizeof n));
  input++;
  LAUNCH(use_both<<<1, 1>>>(x));
  VALUE(cuMemcpyDtoH(&n, (CUdeviceptr)x, sizeof n)), VALUE(n);
  cuDevicePrimaryCtxRetain(&primary, 0), cuCtxGetCurrent(&current), VALUE(current == primary);
  SHOW(cudaGetFuncBySymbol(&function, (void *)use_both));
  input++;
  VALUE(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, args, nullptr)), VALUE(fetch(x));
  SHOW(cudaLibraryLoadData(&library, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cudaLibraryGetKernel(&kernel, library, "seven"));
  SHOW(cudaLaunchKernel((void *)kernel, 1, 1, args)), VALUE(fetch(x));
  void *entry = nullptr;
  SHOW(cudaGetDriverEntryPointByVersion("cuMemAlloc", &entry, 12000, cudaEnableDefault));
  VALUE(((decltype(cuMemAlloc) *)entry)(&address, 4));
  SHOW(cudaFree((void *)address));

  // The runtime works in whatever context is current, and each has its own variables.
  VALUE(cuCtxCreate(&own, nullptr, 0, 0));
  x = zeros<int>(1);
  cuCtxGetCurrent(&current), VALUE(current == own);
  SHOW(cudaMemcpyFromSymbol(&n, offset, sizeof n)), VALUE(n);
  LAUNCH(use_both<<<1, 1>>>(x)), VALUE(fetch(x));
  SHOW(cudaGetDevice(&n)), VALUE(n);
  SHOW(cudaSetDevice(0));
  cuCtxGetCurrent(&current), VALUE(current == primary);
  VALUE(cuDevicePrimaryCtxReset(0));
  SHOW(cudaMalloc(&x, 4));
  SHOW(cudaDeviceSynchronize());
}
