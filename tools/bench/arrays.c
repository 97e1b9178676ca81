// Times a permute or a map beside a device copy of as many bytes, and checks every element.
#include <stdio.h>

#include "base/error.h"
#include "tools/bench/bench.h"
#include "tools/bench_sources.h"

enum { WARM_UPS = 3, HELPER_THREADS = 256, DELAY_CYCLES = 200000 };
enum { ARRAY_ALIGNMENT = 65536, MOST_BUFFERS = BENCH_MOST_INPUTS + 4 };

// As in helpers.cu.
typedef struct check_view {
  uint64_t address;
  int64_t stride[PTXVM_MAX_AXES];
  int32_t dtype, element_bytes;
} check_view;

typedef struct check_arguments {
  uint64_t shape[PTXVM_MAX_AXES];
  uint64_t count;
  int32_t rank, input_count;
  check_view output, inputs[BENCH_MOST_INPUTS];
} check_arguments;

typedef struct array_run {
  const bench_session *session;
  const bench_case *work;
  ptxvm_array output, inputs[BENCH_MOST_INPUTS];
  size_t input_count;
  uint64_t bytes; // Read plus written.
  ptxvm_buffer copy_from, copy_to;
  ptxvm_buffer views[MOST_BUFFERS]; // Of the arena, in order.
  size_t view_count;
  uint64_t arena_used;
} array_run;

static uint64_t array_elements(const ptxvm_array *array) {
  uint64_t count = 1;
  for (uint32_t axis = 0; axis < array->rank; axis++) count *= array->shape[axis];
  return count;
}

// Runs a helper whose threads stride over `count` items.
static ptxvm_status launch_over(const bench_session *session, ptxvm_function function,
                                uint64_t count, const ptxvm_arg *args, size_t arg_count) {
  const uint64_t blocks =
      min_u64(ceil_div(count, HELPER_THREADS), 16 * session->device->multiprocessors);
  const ptxvm_launch_options options = {
      .grid = {.x = (uint32_t)blocks}, .block = {.x = HELPER_THREADS}, .stream = session->stream};
  return ptxvm_function_launch(function, &options, args, arg_count);
}

uint64_t bench_arena_bytes(const bench_case *work) {
  if (work->kind != BENCH_PERMUTE && work->kind != BENCH_MAP) return 0;
  const size_t output_size = ptxvm_dtype_size(work->dtype);
  size_t sizes = work->kind == BENCH_PERMUTE ? 2 * output_size : output_size;
  for (size_t i = 0; i < BENCH_MOST_INPUTS; i++) sizes += ptxvm_dtype_size(work->inputs[i].dtype);
  // The copy beside it takes as much again, and each buffer has an offset and padding.
  return 2 * (bench_case_elements(work) * sizes + (uint64_t)MOST_BUFFERS * ARRAY_ALIGNMENT);
}

static ptxvm_status take_buffer(array_run *run, uint64_t bytes, ptxvm_buffer *buffer) {
  TRY(ptxvm_buffer_view(run->session->arena, run->arena_used, bytes, buffer));
  run->views[run->view_count++] = *buffer;
  run->arena_used += round_up(bytes, ARRAY_ALIGNMENT);
  return PTXVM_OK;
}

static ptxvm_status create_random(array_run *run, uint64_t bytes, ptxvm_buffer *buffer) {
  const bench_session *session = run->session;
  const uint64_t words = ceil_div(bytes, sizeof(uint64_t));
  ptxvm_function fill;
  TRY(ptxvm_module_get_function(session->helpers, "fill_bits", &fill));
  TRY(take_buffer(run, words * sizeof(uint64_t), buffer));
  return launch_over(
      session, fill, words,
      PTXVM_ARGS(ptxvm_arg_buffer(*buffer), ptxvm_arg_u64(words), ptxvm_arg_u64(run->view_count)));
}

// Gives the array dense strides, and a buffer of random bits.
static ptxvm_status create_array(array_run *run, ptxvm_array *array, bool transposed) {
  int64_t stride = 1;
  for (uint32_t i = 0; i < array->rank; i++) {
    const uint32_t axis = transposed ? i : array->rank - 1 - i;
    array->strides[axis] = stride;
    stride *= (int64_t)array->shape[axis];
  }
  const uint64_t bytes = array_elements(array) * ptxvm_dtype_size(array->dtype);
  run->bytes += bytes;
  return create_random(run, array->offset + bytes, &array->buffer);
}

static ptxvm_status create_permute_arrays(array_run *run) {
  const bench_case *work = run->work;
  run->output = run->inputs[0] = (ptxvm_array){.dtype = work->dtype, .rank = bench_case_rank(work)};
  for (uint32_t axis = 0; axis < run->output.rank; axis++) {
    run->inputs[0].shape[axis] = work->shape[axis];
    run->output.shape[axis] = work->shape[work->axes[axis]];
  }
  TRY(create_array(run, &run->output, false));
  return create_array(run, &run->inputs[run->input_count++], false);
}

static ptxvm_status add_map_input(array_run *run, const bench_input *input) {
  ptxvm_array *array = &run->inputs[run->input_count++];
  *array = (ptxvm_array){.offset = input->offset * ptxvm_dtype_size(input->dtype),
                         .dtype = input->dtype,
                         .rank = run->output.rank};
  for (uint32_t axis = 0; axis < array->rank; axis++)
    array->shape[axis] = input->broadcast >> axis & 1 ? 1 : run->output.shape[axis];
  TRY(create_array(run, array, input->transposed));
  ptxvm_function fill;
  TRY(ptxvm_module_get_function(run->session->helpers, "fill_numbers", &fill));
  const uint64_t count = array_elements(array);
  return launch_over(run->session, fill, count,
                     PTXVM_ARGS(ptxvm_arg_buffer_at(array->buffer, array->offset),
                                ptxvm_arg_u64(count), ptxvm_arg_u64(run->input_count),
                                ptxvm_arg_i32(array->dtype)));
}

static ptxvm_status create_map_arrays(array_run *run) {
  const bench_case *work = run->work;
  run->output = (ptxvm_array){.dtype = work->dtype, .rank = bench_case_rank(work)};
  memcpy(run->output.shape, work->shape, sizeof work->shape);
  TRY(create_array(run, &run->output, false));
  for (size_t i = 0; i < BENCH_MOST_INPUTS && work->inputs[i].dtype != PTXVM_DTYPE_NONE; i++)
    TRY(add_map_input(run, &work->inputs[i]));
  return PTXVM_OK;
}

static ptxvm_status queue_work(const array_run *run) {
  if (run->work->kind == BENCH_PERMUTE)
    return ptxvm_permute(&run->output, run->inputs, run->work->axes, run->session->stream);
  const ptxvm_map_input inputs[BENCH_MOST_INPUTS] = {{.name = "a", .array = &run->inputs[0]},
                                                     {.name = "b", .array = &run->inputs[1]},
                                                     {.name = "d", .array = &run->inputs[2]}};
  return ptxvm_map(&run->output, run->work->expression, inputs, run->input_count,
                   run->session->stream);
}

static ptxvm_status queue_copy(const array_run *run) {
  return ptxvm_buffer_copy(run->copy_to, 0, run->copy_from, 0, run->bytes / 2,
                           run->session->stream);
}

typedef ptxvm_status (*queue_function)(const array_run *run);

// On a GPU the host runs ahead during a delay, so that the cost of queueing stays out.
static ptxvm_status time_once(const array_run *run, queue_function queue, double *seconds) {
  const bench_session *session = run->session;
  if (!session->device->is_vm) {
    ptxvm_function delay;
    TRY(ptxvm_module_get_function(session->helpers, "delay", &delay));
    TRY(launch_over(session, delay, 1, PTXVM_ARGS(ptxvm_arg_i64(DELAY_CYCLES))));
  }
  TRY(ptxvm_event_record(session->start, session->stream));
  TRY(queue(run));
  TRY(ptxvm_event_record(session->end, session->stream));
  return ptxvm_event_get_elapsed(session->start, session->end, seconds);
}

static ptxvm_status time_median(const array_run *run, queue_function queue, double *seconds) {
  double times[BENCH_MOST_REPEATS];
  for (int i = 0; i < WARM_UPS; i++) TRY(queue(run));
  for (unsigned i = 0; i < run->session->repeats; i++) TRY(time_once(run, queue, &times[i]));
  *seconds = bench_median(times, run->session->repeats);
  return PTXVM_OK;
}

// With `axes`, the output's axis i is the array's axis axes[i].
static ptxvm_status describe_view(const ptxvm_array *array, const int *axes, check_view *view) {
  const ptxvm_buffer_info *info;
  TRY(ptxvm_buffer_get_info(array->buffer, &info));
  *view = (check_view){.address = info->address + array->offset,
                       .dtype = (int32_t)array->dtype,
                       .element_bytes = (int32_t)ptxvm_dtype_size(array->dtype)};
  for (uint32_t i = 0; i < array->rank; i++) {
    const uint32_t axis = axes ? (uint32_t)axes[i] : i;
    if (array->shape[axis] > 1) view->stride[i] = array->strides[axis] * view->element_bytes;
  }
  return PTXVM_OK;
}

static ptxvm_status find_checker(const array_run *run, ptxvm_function *checker) {
  if (run->work->kind == BENCH_PERMUTE)
    return ptxvm_module_get_function(run->session->helpers, "count_wrong", checker);
  char define[BENCH_NAME_BYTES];
  snprintf(define, sizeof define, "EXPRESSION=%s", run->work->expression);
  const ptxvm_compile_options options = {.defines = (const char *[]){define}, .define_count = 1};
  return ptxvm_function_compile(run->session->context, embedded_helpers_cu, "count_wrong", &options,
                                checker);
}

// Spoils the output and runs the work once more, so that what is checked is the timed kernel's.
static ptxvm_status verify(array_run *run, bool *verified) {
  const bench_session *session = run->session;
  check_arguments check = {.count = array_elements(&run->output),
                           .rank = (int32_t)run->output.rank,
                           .input_count = (int32_t)run->input_count};
  memcpy(check.shape, run->output.shape, sizeof check.shape);
  TRY(describe_view(&run->output, NULL, &check.output));
  const int *axes = run->work->kind == BENCH_PERMUTE ? run->work->axes : NULL;
  for (size_t i = 0; i < run->input_count; i++)
    TRY(describe_view(&run->inputs[i], axes, &check.inputs[i]));

  ptxvm_function checker;
  TRY(find_checker(run, &checker));
  uint32_t wrong = 0;
  ptxvm_buffer wrong_count;
  TRY(take_buffer(run, sizeof wrong, &wrong_count));
  TRY(ptxvm_buffer_write(wrong_count, 0, &wrong, sizeof wrong, PTXVM_NO_STREAM));
  TRY(ptxvm_buffer_fill(run->output.buffer, 0, check.count * check.output.element_bytes, "\xff", 1,
                        session->stream));
  TRY(queue_work(run));
  TRY(launch_over(
      session, checker, check.count,
      PTXVM_ARGS(ptxvm_arg_buffer(wrong_count), ptxvm_arg_bytes(&check, sizeof check))));
  TRY(ptxvm_stream_synchronize(session->stream));
  TRY(ptxvm_buffer_read(wrong_count, 0, &wrong, sizeof wrong, PTXVM_NO_STREAM));
  *verified = wrong == 0;
  return PTXVM_OK;
}

static ptxvm_status measure(array_run *run, bench_result *result) {
  TRY(run->work->kind == BENCH_PERMUTE ? create_permute_arrays(run) : create_map_arrays(run));
  TRY(create_random(run, run->bytes / 2, &run->copy_from));
  TRY(take_buffer(run, run->bytes / 2, &run->copy_to));
  result->bytes = run->bytes;
  result->baseline = "device copy";
  TRY(time_median(run, queue_work, &result->seconds));
  TRY(time_median(run, queue_copy, &result->baseline_seconds));
  return verify(run, &result->verified);
}

ptxvm_status bench_arrays(const bench_session *session, const bench_case *work,
                          bench_result *result) {
  array_run run = {.session = session, .work = work};
  TRY(measure(&run, result)); // A failure ends the session, whose context frees the buffers.
  for (size_t i = 0; i < run.view_count; i++) TRY(ptxvm_buffer_release(run.views[i]));
  return PTXVM_OK;
}
