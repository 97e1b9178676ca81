// What the tests of the driver API share. Each test runs in a process of its own.
#ifndef TESTS_VM_LIBCUDA_FIXTURE_H
#define TESTS_VM_LIBCUDA_FIXTURE_H

#include "tests/support/support.h"
#include "vm/libcuda/entry.h"

#define EXPECT(result, call) expect_result((call), (result), #call, __FILE__, __LINE__)
#define OK(call) EXPECT(CUDA_SUCCESS, call)
#define INVALID(call) EXPECT(CUDA_ERROR_INVALID_VALUE, call)

void expect_result(CUresult got, CUresult wanted, const char *call, const char *file, int line);

#define PTX_HEAD ".version 8.0\n.target sm_90\n.address_size 64\n"

// PTX for k(p, n), whose body finds them in %p and %n, and may use %v and %c.
#define KERNEL(before, directives, body)                                                           \
  PTX_HEAD before "\n.visible .entry k(.param .u64 a, .param .u32 b) " directives "\n{\n"          \
                  ".reg .b64 %p; .reg .b32 %n, %v; .reg .pred %c;\n"                               \
                  "ld.param.u64 %p, [a]; ld.param.u32 %n, [b];\n" body "\nret;\n}\n"

#define ADD_PTX KERNEL("", "", "atom.global.add.u32 %v, [%p], %n;")

enum { BUFFER_BYTES = 256 };

// From open_device: the primary context, ADD_PTX's kernel, a zeroed buffer, a non-blocking stream.
extern CUcontext context;
extern CUfunction add;
extern CUdeviceptr buffer;
extern CUstream stream;

void open_device(void);

// NULL on NVIDIA's driver.
const vm_extras *machine(void);

CUfunction load_kernel(const char *ptx);
CUstream new_stream(unsigned flags);
CUevent new_event(unsigned flags);
CUdeviceptr new_buffer(size_t bytes);
uint32_t read_word(CUdeviceptr address);

// Launches one thread of k(address, amount).
CUresult launch(CUfunction function, CUstream on, CUdeviceptr address, unsigned amount);

// Queues a kernel that holds the stream up until open_gate, which then waits for the context.
void close_gate(CUstream on);
void open_gate(void);

#endif
