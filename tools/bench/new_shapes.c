// Times transposes whose shapes the context has never seen, by the host's clock, planning included.
#include "base/clock.h"
#include "base/error.h"
#include "tools/bench/bench.h"

enum { SHAPES = 30 };

// From a quarter of the case's size to all of it. No two rounds have a shape in common.
static bench_case nth_transpose(const bench_case *work, unsigned round, unsigned number) {
  const uint64_t rows = work->shape[0], columns = work->shape[1];
  bench_case one = {.group = work->group, BENCH_PERMUTE, work->dtype, .axes = {1, 0}};
  one.shape[0] = rows / 2 + rows / 2 * number / SHAPES + round % (rows / 2 / SHAPES);
  one.shape[1] = columns / 2 + columns / 2 * number / SHAPES + round / (rows / 2 / SHAPES);
  return one;
}

static ptxvm_status time_round(const bench_session *session, const bench_case *work, unsigned round,
                               bool copies, double *seconds) {
  const uint64_t half = bench_arena_bytes(work) / 2;
  TRY(ptxvm_stream_synchronize(session->stream));
  const uint64_t start = clock_now_ns();
  for (unsigned number = 0; number < SHAPES; number++) {
    const bench_case one = nth_transpose(work, round, number);
    ptxvm_array in, out;
    const uint64_t bytes = bench_case_array(&one, 0, &in);
    bench_case_array(&one, -1, &out);
    in.buffer = out.buffer = session->arena;
    out.offset = half;
    TRY(copies ? ptxvm_buffer_copy(out.buffer, half, in.buffer, 0, bytes, session->stream)
               : ptxvm_transpose(&out, &in, session->stream));
  }
  TRY(ptxvm_stream_synchronize(session->stream));
  *seconds = clock_seconds_since(start);
  return PTXVM_OK;
}

ptxvm_status bench_new_shapes(const bench_session *session, const bench_case *work,
                              bench_result *result) {
  // One more new shape is the context's first call, and is checked.
  bench_case first = nth_transpose(work, 0, 0);
  first.shape[1]--;
  TRY(launch_set_mode(session->context, LAUNCH_STAYS_GENERAL));
  TRY(bench_arrays(session, &first, result));
  TRY(launch_set_mode(session->context, LAUNCH_IN_BACKGROUND));
  double times[2][BENCH_MOST_REPEATS];
  for (unsigned round = 0; round < session->repeats; round++)
    for (int copies = 0; copies < 2; copies++)
      TRY(time_round(session, work, round, copies, &times[copies][round]));
  result->bytes = 0;
  result->seconds = bench_median(times[0], session->repeats);
  result->baseline_seconds = bench_median(times[1], session->repeats);
  return launch_set_mode(session->context, session->mode);
}
