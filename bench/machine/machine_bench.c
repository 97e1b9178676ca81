// Times five kernels on the built-in machine, on all cores and on one, beside the same kernels on
// OpenCL. It fails if the two disagree about any output.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <ptxvm/driver.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/macros.h"
#include "bench/machine/sources.h"

enum { ELEMENTS = 2048 * 2048, BYTES = ELEMENTS * sizeof(float), RUNS = 9, LAUNCHES = 2000 };

typedef struct benchmark {
  const char *name;
  int side;
  bool is_flat;
  double may_differ; // The share of outputs. Compilers fuse differently, which moves a few pixels.
} benchmark;

static const benchmark benchmarks[] = {
    {"saxpy", 2048, true, 0},  {"transpose", 2048, false, 0},     {"reduce", 2048, true, 0},
    {"matmul", 512, false, 0}, {"mandelbrot", 1024, false, 0.01},
};

static float input[ELEMENTS];
static float ours[ELEMENTS];
static float theirs[ELEMENTS];

static struct {
  ptxvm_context context;
  ptxvm_module module;
  ptxvm_buffer buffers[2];
} machine;

static struct {
  cl_command_queue queue;
  cl_program program;
  cl_mem buffers[2];
} peer;

static void check(ptxvm_status status) {
  if (status == PTXVM_OK) return;
  fprintf(stderr, "%s\n", ptxvm_last_error()->message);
  exit(1);
}

static void check_cl(cl_int status) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "OpenCL error %d\n", status);
  exit(1);
}

static void open_machine(void) {
  check(ptxvm_context_create(&(ptxvm_context_options){.device = "vm"}, &machine.context));
  check(ptxvm_module_load(machine.context, embedded_kernels_ptx, embedded_kernels_ptx_size, NULL,
                          &machine.module));
  for (int i = 0; i < 2; i++) {
    check(ptxvm_buffer_create(machine.context, BYTES, &(ptxvm_buffer_options){.data = input},
                              &machine.buffers[i]));
  }
}

static void open_peer(void) {
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  const char *source = embedded_kernels_cl;
  check_cl(clGetPlatformIDs(1, &platform, NULL));
  check_cl(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  peer.queue = clCreateCommandQueue(context, device, 0, NULL);
  peer.program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  check_cl(clBuildProgram(peer.program, 1, &device, "", NULL, NULL));
  for (int i = 0; i < 2; i++) {
    peer.buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, input, NULL);
  }
}

// The best time of a launch and the wait for it, in seconds.
static double time_launches(const char *name, const ptxvm_launch_options *shape, int side,
                            int runs) {
  ptxvm_function function;
  check(ptxvm_module_get_function(machine.module, name, &function));
  double best = HUGE_VAL;
  for (int run = 0; run < runs; run++) {
    uint64_t start = clock_now_ns();
    check(ptxvm_function_launch(function, shape,
                                PTXVM_ARGS(ptxvm_arg_buffer(machine.buffers[0]),
                                           ptxvm_arg_buffer(machine.buffers[1]),
                                           ptxvm_arg_i32(side))));
    check(ptxvm_context_synchronize(machine.context));
    best = fmin(best, clock_seconds_since(start));
  }
  return best;
}

static double time_machine(const benchmark *b) {
  uint32_t side = (uint32_t)b->side;
  ptxvm_launch_options flat = {.grid = {side * side / 256, 1, 1}, .block = {256, 1, 1}};
  ptxvm_launch_options tiled = {.grid = {side / 16, side / 16, 1}, .block = {16, 16, 1}};
  check(ptxvm_buffer_write(machine.buffers[1], 0, input, BYTES, (ptxvm_stream){0}));
  double best = time_launches(b->name, b->is_flat ? &flat : &tiled, b->side, RUNS);
  check(ptxvm_buffer_read(machine.buffers[1], 0, ours, BYTES, (ptxvm_stream){0}));
  return best;
}

static double time_peer(const benchmark *b) {
  size_t side = (size_t)b->side;
  const size_t all[] = {b->is_flat ? side * side : side, side};
  const size_t group[] = {b->is_flat ? 256 : 16, 16};
  cl_kernel kernel = clCreateKernel(peer.program, b->name, NULL);
  for (int i = 0; i < 2; i++) check_cl(clSetKernelArg(kernel, i, sizeof(cl_mem), &peer.buffers[i]));
  check_cl(clSetKernelArg(kernel, 2, sizeof b->side, &b->side));
  check_cl(clEnqueueWriteBuffer(peer.queue, peer.buffers[1], true, 0, BYTES, input, 0, NULL, NULL));
  double best = HUGE_VAL;
  for (int run = 0; run < RUNS; run++) {
    uint64_t start = clock_now_ns();
    check_cl(clEnqueueNDRangeKernel(peer.queue, kernel, b->is_flat ? 1 : 2, NULL, all, group, 0,
                                    NULL, NULL));
    check_cl(clFinish(peer.queue));
    best = fmin(best, clock_seconds_since(start));
  }
  check_cl(clEnqueueReadBuffer(peer.queue, peer.buffers[1], true, 0, BYTES, theirs, 0, NULL, NULL));
  clReleaseKernel(kernel);
  return best;
}

static void compare(const benchmark *b) {
  size_t differences = 0;
  for (size_t i = 0; i < ELEMENTS; i++) differences += ours[i] != theirs[i];
  if ((double)differences <= b->may_differ * b->side * b->side) return;
  fprintf(stderr, "%s: %zu outputs differ from OpenCL's\n", b->name, differences);
  exit(1);
}

int main(void) {
  // Small whole numbers, so that sums are exact in any order.
  for (uint32_t i = 0; i < ELEMENTS; i++) input[i] = (float)(i * 2654435761U >> 28);
  open_machine();
  open_peer();
  printf("%-12s %10s %10s %9s %10s %8s\n", "kernel", "OpenCL ms", "machine ms", "speed-up",
         "1 core ms", "scaling");
  double product = 1;
  for (const benchmark *b = benchmarks; b < benchmarks + COUNT_OF(benchmarks); b++) {
    double peer_time = time_peer(b);
    double time = time_machine(b);
    compare(b);
    setenv("PTXVM_VM_THREADS", "1", true);
    double one_core = time_machine(b);
    unsetenv("PTXVM_VM_THREADS");
    compare(b);
    printf("%-12s %10.2f %10.2f %9.2f %10.2f %8.2f\n", b->name, peer_time * 1e3, time * 1e3,
           peer_time / time, one_core * 1e3, one_core / time);
    product *= peer_time / time;
  }
  const size_t count = COUNT_OF(benchmarks);
  printf("geometric mean of the speed-ups: %.2f\n", pow(product, 1 / (double)count));
  ptxvm_launch_options one_block = {.grid = {1, 1, 1}, .block = {32, 1, 1}};
  printf("empty launch and wait: %.1f us\n", time_launches("empty", &one_block, 0, LAUNCHES) * 1e6);
  return 0;
}
