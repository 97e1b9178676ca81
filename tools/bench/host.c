// Times a checked launch, and copies of ordinary host memory, beside the driver's own bare calls.
#include "base/clock.h"
#include "base/error.h"
#include "base/mem.h"
#include "tools/bench/bench.h"

enum { LAUNCHES_PER_ROUND = 500, MOST_COPY_ROUNDS = 3 };

// The bare calls, with CUDA's handles as void * and its results as int.
typedef struct bare_driver {
  int (*push_context)(void *context);
  int (*pop_context)(void **context);
  int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream,
                void **parameters, void **extra);
  int (*to_device)(uint64_t to, const void *from, size_t bytes);
  int (*from_device)(void *to, uint64_t from, size_t bytes);
} bare_driver;

typedef struct host_run {
  const bench_session *session;
  bare_driver driver;
  ptxvm_buffer buffer;
  uint64_t address;
  ptxvm_function add;
  void *raw_add, *raw_stream;
  bool to_device;
  unsigned char *host, *other_host;
  size_t bytes;
} host_run;

static ptxvm_status check_bare(int result, const char *call) {
  if (result == 0) return PTXVM_OK;
  return error_set(PTXVM_ERROR_DRIVER, "%s failed with CUDA error %d", call, result);
}

static ptxvm_status find_call(const host_run *run, const char *name, void *slot) {
  void (*function)(void);
  TRY(ptxvm_device_get_symbol(run->session->device->id, name, &function));
  memcpy(slot, &function, sizeof function);
  return PTXVM_OK;
}

// Finds the bare calls, and makes a zeroed buffer of run->bytes.
static ptxvm_status prepare(host_run *run) {
  TRY(find_call(run, "cuCtxPushCurrent_v2", &run->driver.push_context));
  TRY(find_call(run, "cuCtxPopCurrent_v2", &run->driver.pop_context));
  TRY(find_call(run, "cuLaunchKernel", &run->driver.launch));
  TRY(find_call(run, "cuMemcpyHtoD_v2", &run->driver.to_device));
  TRY(find_call(run, "cuMemcpyDtoH_v2", &run->driver.from_device));
  TRY(ptxvm_buffer_create(run->session->context, run->bytes,
                          &(ptxvm_buffer_options){.zeroed = true}, &run->buffer));
  const ptxvm_buffer_info *info;
  TRY(ptxvm_buffer_get_info(run->buffer, &info));
  run->address = info->address;
  return PTXVM_OK;
}

typedef ptxvm_status (*host_job)(host_run *run);

static ptxvm_status time_job(host_run *run, host_job job, double *seconds) {
  TRY(ptxvm_context_synchronize(run->session->context));
  const uint64_t start = clock_now_ns();
  TRY(job(run));
  *seconds = clock_seconds_since(start);
  return PTXVM_OK;
}

// Only the bare calls get a current context, since a program that uses ptxvm has none.
static ptxvm_status time_bare_job(host_run *run, host_job job, double *seconds) {
  const ptxvm_context_info *info;
  TRY(ptxvm_context_get_info(run->session->context, &info));
  TRY(check_bare(run->driver.push_context(info->raw), "cuCtxPushCurrent"));
  const ptxvm_status status = time_job(run, job, seconds);
  void *popped;
  run->driver.pop_context(&popped);
  return status;
}

// The two take turns, so that a drift in the machine's speed falls on both. Each first has a round
// that is not counted.
static ptxvm_status compare(host_run *run, host_job ours, host_job bare, unsigned rounds,
                            bench_result *result) {
  double our_times[1 + BENCH_MOST_REPEATS], bare_times[1 + BENCH_MOST_REPEATS];
  for (unsigned round = 0; round <= rounds; round++) {
    TRY(time_bare_job(run, bare, &bare_times[round]));
    TRY(time_job(run, ours, &our_times[round]));
  }
  result->seconds = bench_median(our_times + 1, rounds);
  result->baseline_seconds = bench_median(bare_times + 1, rounds);
  return ptxvm_context_synchronize(run->session->context);
}

static ptxvm_status launch_checked(host_run *run) {
  const ptxvm_launch_options options = {
      .grid = {.x = 1}, .block = {.x = 1}, .stream = run->session->stream};
  for (int i = 0; i < LAUNCHES_PER_ROUND; i++)
    TRY(ptxvm_function_launch(run->add, &options,
                              PTXVM_ARGS(ptxvm_arg_buffer(run->buffer), ptxvm_arg_u32(1))));
  return PTXVM_OK;
}

static ptxvm_status launch_bare(host_run *run) {
  uint32_t amount = 0; // So that the total counts the checked launches.
  void *parameters[] = {&run->address, &amount};
  for (int i = 0; i < LAUNCHES_PER_ROUND; i++)
    TRY(check_bare(
        run->driver.launch(run->raw_add, 1, 1, 1, 1, 1, 1, 0, run->raw_stream, parameters, NULL),
        "cuLaunchKernel"));
  return PTXVM_OK;
}

ptxvm_status bench_launch(const bench_session *session, const bench_case *work,
                          bench_result *result) {
  (void)work;
  uint32_t total;
  host_run run = {.session = session, .bytes = sizeof total};
  const ptxvm_function_info *function;
  const ptxvm_stream_info *stream;
  TRY(prepare(&run));
  TRY(ptxvm_module_get_function(session->helpers, "add", &run.add));
  TRY(ptxvm_function_get_info(run.add, &function));
  TRY(ptxvm_stream_get_info(session->stream, &stream));
  run.raw_add = function->raw;
  run.raw_stream = stream->raw;
  TRY(compare(&run, launch_checked, launch_bare, session->repeats, result));
  TRY(ptxvm_buffer_read(run.buffer, 0, &total, sizeof total, PTXVM_NO_STREAM));
  result->seconds /= LAUNCHES_PER_ROUND;
  result->baseline_seconds /= LAUNCHES_PER_ROUND;
  result->baseline = "cuLaunchKernel";
  result->verified = total == (1 + session->repeats) * LAUNCHES_PER_ROUND;
  return ptxvm_buffer_release(run.buffer);
}

static ptxvm_status copy_staged(host_run *run) {
  if (run->to_device)
    return ptxvm_buffer_write(run->buffer, 0, run->host, run->bytes, PTXVM_NO_STREAM);
  return ptxvm_buffer_read(run->buffer, 0, run->host, run->bytes, PTXVM_NO_STREAM);
}

static ptxvm_status write_bare(host_run *run) {
  return check_bare(run->driver.to_device(run->address, run->other_host, run->bytes),
                    "cuMemcpyHtoD");
}

static ptxvm_status read_bare(host_run *run) {
  return check_bare(run->driver.from_device(run->other_host, run->address, run->bytes),
                    "cuMemcpyDtoH");
}

// The source gets a pattern that does not repeat with any chunk's size. Each side has host memory
// of its own, and the driver's reading of the buffer must equal ours in the end.
static ptxvm_status measure_copies(host_run *run, bench_result *result) {
  TRY(prepare(run));
  unsigned char *source = run->to_device ? run->host : run->other_host;
  for (size_t i = 0; i < run->bytes; i++) source[i] = (unsigned char)(i * 2654435761U >> 24);
  memset(run->to_device ? run->other_host : run->host, 0, run->bytes);
  double unused;
  TRY(time_bare_job(run, write_bare, &unused));
  const unsigned rounds = (unsigned)min_u64(run->session->repeats, MOST_COPY_ROUNDS);
  TRY(compare(run, copy_staged, run->to_device ? write_bare : read_bare, rounds, result));
  TRY(time_bare_job(run, read_bare, &unused));
  result->bytes = run->bytes;
  result->baseline = run->to_device ? "cuMemcpyHtoD" : "cuMemcpyDtoH";
  result->verified = memcmp(run->host, run->other_host, run->bytes) == 0;
  return ptxvm_buffer_release(run->buffer);
}

ptxvm_status bench_host_copy(const bench_session *session, const bench_case *work,
                             bench_result *result) {
  host_run run = {.session = session,
                  .to_device = work->kind == BENCH_TO_DEVICE,
                  .bytes = bench_case_elements(work)};
  run.host = mem_alloc(run.bytes);
  run.other_host = mem_alloc(run.bytes);
  const ptxvm_status status =
      run.host && run.other_host ? measure_copies(&run, result) : PTXVM_ERROR_OUT_OF_MEMORY;
  mem_free(run.host);
  mem_free(run.other_host);
  return status;
}
