// y = a*x + y with NVRTC and CUDA's driver API alone. Every step is the program's: the device, the
// context, compiling, loading, packing the arguments, and giving each thing back.
//
//   nvcc raw_driver.c -lnvrtc -lcuda -o raw_driver && ptxvm exec ./raw_driver
#include <cuda.h>
#include <nvrtc.h>
#include <stdlib.h>

#include "saxpy.h"

static void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  const char *text = "unknown error";
  cuGetErrorString(result, &text);
  (void)fprintf(stderr, "%s\n", text);
  exit(1);
}

static void check_nvrtc(nvrtcResult result) {
  if (result == NVRTC_SUCCESS) return;
  (void)fprintf(stderr, "%s\n", nvrtcGetErrorString(result));
  exit(1);
}

// The driver takes PTX or machine code, and knows the kernel only by its mangled name.
static CUfunction compile(CUmodule *module) {
  nvrtcProgram program;
  const char *options[] = {"--no-cache"}; // Otherwise NVRTC calls the driver itself.
  const char *symbol = NULL;
  size_t size = 0;
  check_nvrtc(nvrtcCreateProgram(&program, saxpy_source, "saxpy.cu", 0, NULL, NULL));
  check_nvrtc(nvrtcAddNameExpression(program, "saxpy"));
  check_nvrtc(nvrtcCompileProgram(program, 1, options));
  check_nvrtc(nvrtcGetLoweredName(program, "saxpy", &symbol));
  check_nvrtc(nvrtcGetPTXSize(program, &size));
  char *ptx = malloc(size);
  check_nvrtc(ptx ? nvrtcGetPTX(program, ptx) : NVRTC_ERROR_OUT_OF_MEMORY);

  CUfunction function;
  check(cuModuleLoadData(module, ptx));
  check(cuModuleGetFunction(&function, *module, symbol));
  free(ptx);
  check_nvrtc(nvrtcDestroyProgram(&program));
  return function;
}

int main(void) {
  float x[COUNT], y[COUNT];
  saxpy_fill(x, y);

  CUdevice device;
  CUcontext context;
  CUmodule module;
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  CUfunction saxpy = compile(&module);

  CUdeviceptr device_x, device_y;
  check(cuMemAlloc(&device_x, sizeof x));
  check(cuMemAlloc(&device_y, sizeof y));
  check(cuMemcpyHtoD(device_x, x, sizeof x));
  check(cuMemcpyHtoD(device_y, y, sizeof y));

  // Nothing checks these against the kernel's parameters: a double here would be read as a float.
  float a = 2;
  int count = COUNT;
  void *arguments[] = {&a, &device_x, &device_y, &count};
  check(cuLaunchKernel(saxpy, BLOCKS, 1, 1, THREADS, 1, 1, 0, NULL, arguments, NULL));
  check(cuMemcpyDtoH(y, device_y, sizeof y));

  check(cuMemFree(device_x));
  check(cuMemFree(device_y));
  check(cuModuleUnload(module));
  check(cuDevicePrimaryCtxRelease(device));
  return saxpy_report(y);
}
