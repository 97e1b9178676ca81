// What the parts of `ptxvm bench` share: the device under test, and one measurement's result.
#ifndef TOOLS_BENCH_BENCH_H
#define TOOLS_BENCH_BENCH_H

#include <ptxvm/kernels.h>

#include "runtime/kernels/launches.h"
#include "tools/bench/cases.h"

enum { BENCH_MOST_REPEATS = 1000 };

typedef struct bench_session {
  ptxvm_context context; // Owns the other handles.
  const ptxvm_device_info *device;
  ptxvm_stream stream;
  ptxvm_module helpers; // helpers.cu
  ptxvm_event start, end;
  // The arrays of every case lie here. Memory that has just been freed would slow the next case,
  // since the driver wipes it in the background.
  ptxvm_buffer arena;
  unsigned repeats;
  launch_mode mode;
} bench_session;

typedef struct bench_result {
  const bench_case *work;
  uint64_t bytes; // Read plus written; 0 where only the time matters.
  double seconds;
  const char *baseline; // What it is compared with.
  double baseline_seconds;
  bool verified;
} bench_result;

// Each runs one kind of case, checks what it did, and fills in `result`.
ptxvm_status bench_arrays(const bench_session *session, const bench_case *work,
                          bench_result *result);
ptxvm_status bench_new_shapes(const bench_session *session, const bench_case *work,
                              bench_result *result);
ptxvm_status bench_launch(const bench_session *session, const bench_case *work,
                          bench_result *result);
ptxvm_status bench_host_copy(const bench_session *session, const bench_case *work,
                             bench_result *result);

// How much of the arena a case needs.
uint64_t bench_arena_bytes(const bench_case *work);

// Sorts the values, of which there is at least one.
double bench_median(double *values, size_t count);

ptxvm_status bench_print_table(const bench_session *session, const bench_result *results,
                               size_t count);
ptxvm_status bench_print_json(const bench_session *session, const bench_result *results,
                              size_t count);

#endif
