// What the programs that time a planner's choices share: a GPU, two arrays and a clock.
#ifndef BENCH_ARRAYS_TIMING_H
#define BENCH_ARRAYS_TIMING_H

#include "runtime/kernels/modules.h"
#include "runtime/kernels/permute/choice.h"
#include "tools/bench/bench.h"

enum { TIMING_ARRAY_BYTES = 1 << 30 };

typedef struct timing {
  module_table modules;
  permute_device device;
  ptxvm_stream stream;
  ptxvm_buffer from, to;
  ptxvm_event start, end;
  ptxvm_function delay;
} timing;

// Releasing `modules.context` closes it.
ptxvm_status timing_open(timing *clock);

permute_problem timing_problem(const bench_case *work);

// The median of a few runs of a kernel, or if that is NULL of a copy.
ptxvm_status timing_seconds(const timing *clock, const permute_problem *problem,
                            const kernel_plan *kernel, double *seconds);

// Prints a line for fit_weights.py: the permute's number, the cost that today's weights give the
// plan, its time as a multiple of a copy's, and the terms of the cost in order.
void timing_print(size_t number, double cost, double time, const double *terms, size_t count);

#endif
