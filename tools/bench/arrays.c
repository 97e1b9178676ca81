// Times a permute, a map or a reduction beside a device copy of as many bytes, and checks every
// element.
#include <stdio.h>

#include "base/error.h"
#include "tools/bench/bench.h"
#include "tools/bench_sources.h"

enum { WARM_UPS = 3, HELPER_THREADS = 256, DELAY_CYCLES = 200000, SECTOR_BYTES = 32 };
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
  int32_t reduction, reduced;
  check_view output, inputs[BENCH_MOST_INPUTS];
} check_arguments;

typedef struct array_run {
  const bench_session *session;
  const bench_case *work;
  ptxvm_array output, inputs[BENCH_MOST_INPUTS];
  size_t input_count;
  uint64_t bytes;                  // Read plus written.
  ptxvm_buffer copy_from, copy_to; // The second also serves the checks.
  ptxvm_buffer counter;
  check_arguments check;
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

// A copy of this many bytes moves no less than the work, whose output may be read as well.
static uint64_t copy_room(const bench_case *work) {
  ptxvm_array array;
  const uint64_t bytes = bench_case_array(work, -1, &array) + bench_case_buffer_bytes(work);
  const uint64_t cells = work->reduced ? array_elements(&array) * sizeof(uint64_t) : 0;
  return max_u64(bytes / 2, cells) + ARRAY_ALIGNMENT;
}

uint64_t bench_arena_bytes(const bench_case *work) {
  if (work->kind > BENCH_NEW_SHAPES) return 0;
  return 4 * copy_room(work) + (uint64_t)MOST_BUFFERS * ARRAY_ALIGNMENT;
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
  ptxvm_function filler;
  TRY(ptxvm_module_get_function(session->helpers, "fill_bits", &filler));
  TRY(take_buffer(run, words * sizeof(uint64_t), buffer));
  return launch_over(
      session, filler, words,
      PTXVM_ARGS(ptxvm_arg_buffer(*buffer), ptxvm_arg_u64(words), ptxvm_arg_u64(run->view_count)));
}

// A permute moves random bits, and the others compute on small numbers.
static ptxvm_status create_input(array_run *run) {
  const int number = (int)run->input_count++;
  ptxvm_array *array = &run->inputs[number];
  const uint64_t bytes = bench_case_array(run->work, number, array);
  array->buffer = run->inputs[0].buffer;
  if (run->work->inputs[number].shares) return PTXVM_OK;
  if (!run->work->expression) return create_random(run, bytes, &array->buffer);
  ptxvm_function filler;
  TRY(ptxvm_module_get_function(run->session->helpers, "fill_numbers", &filler));
  TRY(take_buffer(run, bytes, &array->buffer));
  const uint64_t count = bytes / ptxvm_dtype_size(array->dtype);
  return launch_over(run->session, filler, count,
                     PTXVM_ARGS(ptxvm_arg_buffer(array->buffer), ptxvm_arg_u64(count),
                                ptxvm_arg_u64(run->input_count), ptxvm_arg_i32(array->dtype)));
}

static ptxvm_status queue_work(const array_run *run) {
  const bench_case *work = run->work;
  const ptxvm_stream stream = run->session->stream;
  const ptxvm_map_input inputs[BENCH_MOST_INPUTS] = {{.name = "a", .array = &run->inputs[0]},
                                                     {.name = "b", .array = &run->inputs[1]},
                                                     {.name = "d", .array = &run->inputs[2]}};
  if (work->kind == BENCH_PERMUTE)
    return ptxvm_permute(&run->output, run->inputs, work->axes, stream);
  if (work->kind == BENCH_MAP)
    return ptxvm_map(&run->output, work->expression, inputs, run->input_count, stream);
  int axes[PTXVM_MAX_AXES];
  size_t count = 0;
  for (int axis = 0; axis < PTXVM_MAX_AXES; axis++)
    if (work->reduced >> axis & 1) axes[count++] = axis;
  return ptxvm_reduce(&run->output, work->reduction, work->expression, inputs, run->input_count,
                      axes, count, stream);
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

static ptxvm_status describe_check(array_run *run) {
  const bench_case *work = run->work;
  check_arguments *check = &run->check;
  *check = (check_arguments){.count = bench_case_elements(work),
                             .rank = (int32_t)run->output.rank,
                             .input_count = (int32_t)run->input_count,
                             .reduction = (int32_t)work->reduction,
                             .reduced = (int32_t)work->reduced};
  memcpy(check->shape, work->reduced ? work->shape : run->output.shape, sizeof check->shape);
  TRY(describe_view(&run->output, NULL, &check->output));
  for (size_t i = 0; i < run->input_count; i++)
    TRY(describe_view(&run->inputs[i], work->kind == BENCH_PERMUTE ? work->axes : NULL,
                      &check->inputs[i]));
  return PTXVM_OK;
}

static ptxvm_status fill(const array_run *run, ptxvm_buffer buffer, uint8_t byte) {
  const ptxvm_buffer_info *info;
  TRY(ptxvm_buffer_get_info(buffer, &info));
  return ptxvm_buffer_fill(buffer, 0, info->size, &byte, 1, run->session->stream);
}

static ptxvm_status read_counter(const array_run *run, uint64_t *value) {
  TRY(ptxvm_stream_synchronize(run->session->stream));
  return ptxvm_buffer_read(run->counter, 0, value, sizeof *value, PTXVM_NO_STREAM);
}

// Adds to the counter the sectors that the arrays in one buffer touch.
static ptxvm_status count_sectors_in(const array_run *run, ptxvm_buffer buffer) {
  const bench_session *session = run->session;
  const ptxvm_buffer_info *info;
  ptxvm_function mark, count;
  TRY(ptxvm_buffer_get_info(buffer, &info));
  TRY(ptxvm_module_get_function(session->helpers, "mark_sectors", &mark));
  TRY(ptxvm_module_get_function(session->helpers, "count_sectors", &count));
  TRY(fill(run, run->copy_to, 0));
  for (int i = -1; i < (int)run->input_count; i++)
    if ((i < 0 ? run->output : run->inputs[i]).buffer.bits == buffer.bits)
      TRY(launch_over(session, mark, run->check.count,
                      PTXVM_ARGS(ptxvm_arg_buffer(run->copy_to), ptxvm_arg_u64(info->address),
                                 ptxvm_arg_i32(i),
                                 ptxvm_arg_bytes(&run->check, sizeof run->check))));
  const uint64_t sectors = ceil_div(info->size, SECTOR_BYTES);
  return launch_over(session, count, sectors,
                     PTXVM_ARGS(ptxvm_arg_buffer(run->counter), ptxvm_arg_buffer(run->copy_to),
                                ptxvm_arg_u64(sectors),
                                ptxvm_arg_i32(buffer.bits == run->output.buffer.bits)));
}

static ptxvm_status count_bytes(array_run *run) {
  if (!bench_case_has_gaps(run->work)) {
    for (int i = -1; i < (int)run->input_count; i++) {
      const ptxvm_array *array = i < 0 ? &run->output : &run->inputs[i];
      run->bytes += array_elements(array) * ptxvm_dtype_size(array->dtype);
    }
    return PTXVM_OK;
  }
  TRY(fill(run, run->counter, 0));
  TRY(count_sectors_in(run, run->output.buffer));
  for (size_t i = 0; i < run->input_count; i++)
    if (!run->work->inputs[i].shares) TRY(count_sectors_in(run, run->inputs[i].buffer));
  TRY(read_counter(run, &run->bytes));
  run->bytes *= SECTOR_BYTES;
  return PTXVM_OK;
}

static ptxvm_status queue_check(const array_run *run, ptxvm_module checks) {
  const bench_session *session = run->session;
  const ptxvm_arg check = ptxvm_arg_bytes(&run->check, sizeof run->check);
  const ptxvm_arg counter = ptxvm_arg_buffer(run->counter), cells = ptxvm_arg_buffer(run->copy_to);
  const ptxvm_arg outputs = ptxvm_arg_u64(array_elements(&run->output));
  ptxvm_function reduce, count;
  TRY(ptxvm_module_get_function(checks, run->work->reduced ? "count_wrong_cells" : "count_wrong",
                                &count));
  if (!run->work->reduced)
    return launch_over(session, count, run->check.count, PTXVM_ARGS(counter, check));
  TRY(ptxvm_module_get_function(checks, "reduce_plainly", &reduce));
  TRY(fill(run, run->copy_to, 0));
  TRY(launch_over(session, reduce, run->check.count, PTXVM_ARGS(cells, outputs, check)));
  return launch_over(session, count, outputs.bits, PTXVM_ARGS(counter, cells, outputs, check));
}

// Spoils the output and runs the work once more, so that what is checked is the timed kernel's.
static ptxvm_status verify(const array_run *run, bool *verified) {
  ptxvm_module checks = run->session->helpers;
  if (run->work->expression) {
    char define[BENCH_NAME_BYTES];
    snprintf(define, sizeof define, "EXPRESSION=%s", run->work->expression);
    const ptxvm_compile_options options = {.defines = (const char *[]){define}, .define_count = 1};
    TRY(ptxvm_module_compile(run->session->context, embedded_helpers_cu, &options, &checks));
  }
  uint64_t wrong;
  TRY(fill(run, run->counter, 0));
  TRY(fill(run, run->output.buffer, UINT8_MAX));
  TRY(queue_work(run));
  TRY(queue_check(run, checks));
  TRY(read_counter(run, &wrong));
  *verified = wrong == 0;
  return PTXVM_OK;
}

static ptxvm_status measure(array_run *run, bench_result *result) {
  TRY(take_buffer(run, bench_case_array(run->work, -1, &run->output), &run->output.buffer));
  while (run->input_count < bench_case_input_count(run->work)) TRY(create_input(run));
  TRY(create_random(run, copy_room(run->work), &run->copy_from));
  TRY(take_buffer(run, copy_room(run->work), &run->copy_to));
  TRY(take_buffer(run, sizeof(uint64_t), &run->counter));
  TRY(describe_check(run));
  TRY(count_bytes(run));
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
