// Adds the driver API to report.cuh, and what several sections use.
#pragma once
#include <cuda.h>
#include <dlfcn.h>

#include "tests/tools/programs/report.cuh"

#define TEXT(...) printf("%s = %s\n", #__VA_ARGS__, (__VA_ARGS__) ? (__VA_ARGS__) : "NULL")

inline void show(const char *call, CUresult result) {
  const char *name = "unknown";
  cuGetErrorName(result, &name);
  printf("%s -> %s\n", call, name);
}

// Calls a symbol whose name cuda.h gives to a later version.
template <class... Types> CUresult older(const char *symbol, Types... arguments) {
  return ((CUresult(*)(Types...))dlsym(RTLD_DEFAULT, symbol))(arguments...);
}

inline CUcontext start() {
  CUcontext context = nullptr;
  cuInit(0), cuDevicePrimaryCtxRetain(&context, 0), cuCtxSetCurrent(context);
  return context;
}

inline CUstream new_stream() {
  CUstream stream = nullptr;
  cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  return stream;
}

inline CUdeviceptr device_zeros(size_t bytes) { return (CUdeviceptr)zeros<char>(bytes); }

inline int word(CUdeviceptr address) { return cuCtxSynchronize(), fetch((int *)address); }

inline void show_bytes(const void *device, size_t count) {
  cudaDeviceSynchronize();
  for (size_t i = 0; i < count; i++) printf("%02x", fetch((const unsigned char *)device + i));
  printf("\n");
}

inline void tick(void *ticks) { ++*(int *)ticks; }

// add(int *to, int amount), and a kernel with clusters of two and 1,000 bytes of shared memory.
inline const char module_text[] = R"(.version 8.0
.target sm_90
.address_size 64
.visible .global .align 4 .u32 table[3] = {7, 8, 9};
.visible .global .attribute(.managed) .align 4 .u32 shared_count = 5;
.visible .entry add(.param .u64 to, .param .u32 amount) {
  .reg .b64 p; .reg .b32 n;
  ld.param.u64 p, [to]; ld.param.u32 n, [amount]; red.add.u32 [p], n;
}
.visible .entry paired(.param .u64 to) .reqnctapercluster 2, 1, 1 {
  .shared .align 4 .b8 tile[1000]; .reg .b64 p; .reg .b32 n;
  ld.param.u64 p, [to]; ld.volatile.shared.u32 n, [tile + 996]; st.u32 [p], n;
})";

inline CUfunction load(const char *name) {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  cuModuleLoadData(&module, module_text), cuModuleGetFunction(&function, module, name);
  return function;
}

// A file that holds `module_text`, and has no name but this.
inline const char *module_file() {
  static char path[32];
  FILE *file = tmpfile();
  fputs(module_text, file), fflush(file);
  snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
  return path;
}
