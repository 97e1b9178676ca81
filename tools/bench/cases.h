// The work that `ptxvm bench` measures, as data.
#ifndef TOOLS_BENCH_CASES_H
#define TOOLS_BENCH_CASES_H

#include <ptxvm/kernels.h>

enum { BENCH_MOST_INPUTS = 3, BENCH_NAME_BYTES = 160 };

typedef enum bench_kind {
  BENCH_PERMUTE,
  BENCH_MAP,
  BENCH_LAUNCH,
  BENCH_TO_DEVICE,
  BENCH_FROM_DEVICE,
} bench_kind;

// A map's input, of the case's shape unless it is broadcast. They are named a, b and d.
typedef struct bench_input {
  ptxvm_dtype dtype;
  unsigned broadcast; // A bit for each axis along which it has one element.
  bool transposed;    // Stored with its axes reversed.
  unsigned offset;    // Elements between the buffer's start and its own.
} bench_input;

typedef struct bench_case {
  const char *group;
  bench_kind kind;
  ptxvm_dtype dtype;              // Of the output.
  uint64_t shape[PTXVM_MAX_AXES]; // Of a permute's input or a map's output; zeros follow it.
  int axes[PTXVM_MAX_AXES];
  const char *expression;
  bench_input inputs[BENCH_MOST_INPUTS];
  const char *remark;
  char name[BENCH_NAME_BYTES]; // "group/description"
} bench_case;

typedef struct bench_selection {
  uint64_t seed; // Of the sweep.
  uint64_t sweep_count;
  uint64_t most_bytes; // Larger arrays shrink to this.
} bench_selection;

size_t bench_case_count(const bench_selection *selection);
bench_case bench_case_at(const bench_selection *selection, size_t index);

uint32_t bench_case_rank(const bench_case *work);
uint64_t bench_case_elements(const bench_case *work);

#endif
