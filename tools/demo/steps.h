// The demo's steps: what each one queues, and what it must produce.
#ifndef TOOLS_DEMO_STEPS_H
#define TOOLS_DEMO_STEPS_H

#include <ptxvm/kernels.h>

enum { DEMO_SIDE = 1024, DEMO_COUNT = DEMO_SIDE * DEMO_SIDE };
#define DEMO_BYTES (DEMO_COUNT * sizeof(float))

typedef struct demo {
  ptxvm_context context; // Owns the other handles.
  const ptxvm_device_info *device;
  ptxvm_stream stream;
  ptxvm_module ladder;
  ptxvm_buffer a, b, out;
  float *host_a, *host_b, *host_out;
} demo;

typedef struct demo_step {
  const char *name;
  ptxvm_status (*run)(const demo *state, const struct demo_step *step);
  double (*expected)(const demo *state, size_t index);
  double tolerance;
  unsigned arrays;    // How many it reads and writes.
  bool on_host;       // It fills `host_out`, and is done on return.
  const char *kernel; // In ladder.cu, with its launch shape.
  ptxvm_dim3 grid, block;
} demo_step;

// The first is the copy that the others are measured against.
extern const demo_step demo_steps[];
extern const size_t demo_step_count;

#endif
