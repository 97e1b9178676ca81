// The state and helpers that fixture.h describes.
#include "tests/vm/libcuda/fixture.h"

#include <stdatomic.h>

CUcontext context;
CUfunction add;
CUdeviceptr buffer;
CUstream stream;

static CUfunction spin;
static _Atomic uint32_t *gate;

__attribute__((weak)) vm_extras_function ptxvm_machine_extras;

const vm_extras *machine(void) {
  return ptxvm_machine_extras != NULL ? ptxvm_machine_extras() : NULL;
}

void expect_result(CUresult got, CUresult wanted, const char *call, const char *file, int line) {
  cr_assert_eq(got, wanted, "%s:%d: %s gave %d, not %d. %s", file, line, call, got, wanted,
               machine() != NULL ? machine()->last_message() : "");
}

CUfunction load_kernel(const char *ptx) {
  CUmodule module;
  CUfunction function;
  OK(cuModuleLoadData(&module, ptx));
  OK(cuModuleGetFunction(&function, module, "k"));
  return function;
}

CUstream new_stream(unsigned flags) {
  CUstream made;
  OK(cuStreamCreate(&made, flags));
  return made;
}

CUevent new_event(unsigned flags) {
  CUevent made;
  OK(cuEventCreate(&made, flags));
  return made;
}

CUdeviceptr new_buffer(size_t bytes) {
  CUdeviceptr made;
  OK(cuMemAlloc(&made, bytes));
  OK(cuMemsetD8(made, 0, bytes));
  OK(cuStreamSynchronize(NULL));
  return made;
}

uint32_t read_word(CUdeviceptr address) {
  uint32_t word;
  OK(cuMemcpyDtoH(&word, address, sizeof word));
  return word;
}

CUresult launch(CUfunction function, CUstream on, CUdeviceptr address, unsigned amount) {
  return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, on, (void *[]){&address, &amount}, NULL);
}

void open_device(void) {
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  add = load_kernel(ADD_PTX);
  spin = load_kernel(KERNEL(
      "", "", "again: ld.acquire.sys.global.u32 %v, [%p]; setp.eq.u32 %c, %v, 0; @%c bra again;"));
  buffer = new_buffer(BUFFER_BYTES);
  stream = new_stream(CU_STREAM_NON_BLOCKING);
  OK(cuMemHostAlloc((void **)&gate, sizeof *gate, CU_MEMHOSTALLOC_DEVICEMAP));
}

void close_gate(CUstream on) {
  *gate = 0;
  OK(launch(spin, on, (uintptr_t)gate, 0));
}

void open_gate(void) {
  *gate = 1;
  OK(cuCtxSynchronize());
}
