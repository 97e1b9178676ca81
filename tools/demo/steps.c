// A copy, the rungs of the transpose ladder, and a map.
#include "tools/demo/steps.h"

#include <math.h>

#include "base/error.h"

static const float bias = 0.5F;

static ptxvm_array matrix(ptxvm_buffer buffer) {
  return ptxvm_matrix(buffer, PTXVM_DTYPE_F32, DEMO_SIDE, DEMO_SIDE, 0);
}

static ptxvm_status run_copy(const demo *state, const demo_step *step) {
  (void)step;
  return ptxvm_buffer_copy(state->out, 0, state->a, 0, DEMO_BYTES, state->stream);
}

static ptxvm_status run_cpu_loop(const demo *state, const demo_step *step) {
  (void)step;
  for (size_t row = 0; row < DEMO_SIDE; row++)
    for (size_t column = 0; column < DEMO_SIDE; column++)
      state->host_out[column * DEMO_SIDE + row] = state->host_a[row * DEMO_SIDE + column];
  return PTXVM_OK;
}

static ptxvm_status run_rung(const demo *state, const demo_step *step) {
  ptxvm_function kernel;
  TRY(ptxvm_module_get_function(state->ladder, step->kernel, &kernel));
  const ptxvm_launch_options launch = {
      .grid = step->grid, .block = step->block, .stream = state->stream};
  return ptxvm_function_launch(kernel, &launch,
                               PTXVM_ARGS(ptxvm_arg_buffer(state->out), ptxvm_arg_buffer(state->a),
                                          ptxvm_arg_i32(DEMO_SIDE)));
}

static ptxvm_status run_tuned(const demo *state, const demo_step *step) {
  (void)step;
  const ptxvm_array out = matrix(state->out);
  const ptxvm_array in = matrix(state->a);
  return ptxvm_transpose(&out, &in, state->stream);
}

static ptxvm_status run_map(const demo *state, const demo_step *step) {
  (void)step;
  const ptxvm_array out = matrix(state->out);
  const ptxvm_array a = matrix(state->a);
  const ptxvm_array b = matrix(state->b);
  const ptxvm_map_input inputs[] = {
      {.name = "a", .array = &a},
      {.name = "b", .array = &b},
      {.name = "c", .scalar = &bias, .dtype = PTXVM_DTYPE_F32},
  };
  return ptxvm_map(&out, "tanhf(a*b+c)", inputs, COUNT_OF(inputs), state->stream);
}

static double copied(const demo *state, size_t index) { return (double)state->host_a[index]; }

static double transposed(const demo *state, size_t index) {
  return (double)state->host_a[index % DEMO_SIDE * DEMO_SIDE + index / DEMO_SIDE];
}

static double mapped(const demo *state, size_t index) {
  return tanh((double)state->host_a[index] * (double)state->host_b[index] + (double)bias);
}

#define RUNG(kernel_name) run_rung, transposed, .arrays = 2, .kernel = (kernel_name)

enum { TILES = DEMO_SIDE / 32 };

const demo_step demo_steps[] = {
    {"device copy", run_copy, copied, .arrays = 2},
    {"CPU loop", run_cpu_loop, transposed, .arrays = 2, .on_host = true},
    {"one thread", RUNG("one_thread"), .grid = {1}, .block = {1}},
    {"thread per row", RUNG("thread_per_row"), .grid = {TILES}, .block = {32}},
    {"thread per element", RUNG("thread_per_element"), .grid = {TILES, DEMO_SIDE / 8},
     .block = {32, 8}},
    {"shared tile", RUNG("shared_tile"), .grid = {TILES, TILES}, .block = {32, 8}},
    {"padded tile", RUNG("padded_tile"), .grid = {TILES, TILES}, .block = {32, 8}},
    {"tuned kernel", run_tuned, transposed, .arrays = 2},
    {"map tanhf(a*b+c)", run_map, mapped, .tolerance = 1e-6, .arrays = 3},
};

const size_t demo_step_count = COUNT_OF(demo_steps);
