// The work that `ptxvm bench` measures, as data.
#ifndef TOOLS_BENCH_CASES_H
#define TOOLS_BENCH_CASES_H

#include <ptxvm/kernels.h>

enum { BENCH_MOST_INPUTS = 3, BENCH_NAME_BYTES = 400 };

typedef enum bench_kind {
  BENCH_PERMUTE,
  BENCH_MAP,
  BENCH_REDUCE,
  BENCH_NEW_SHAPES,
  BENCH_LAUNCH,
  BENCH_TO_DEVICE,
  BENCH_FROM_DEVICE,
} bench_kind;

// How an array lies in a dense parent. All zero means that it is the parent, in C order.
typedef struct bench_view {
  ptxvm_dtype dtype;              // Of a map's input.
  unsigned broadcast;             // A bit for each axis along which it has one element.
  bool transposed;                // Stored with its axes reversed.
  unsigned offset;                // Elements between the buffer's start and the parent's.
  bool shares;                    // It lies in the first input's buffer.
  int8_t order[PTXVM_MAX_AXES];   // Its axes as they are stored, the slowest first; or zeros.
  int8_t steps[PTXVM_MAX_AXES];   // As in a slice. 0 means 1.
  uint8_t before[PTXVM_MAX_AXES]; // The parent's elements on each side of the slice.
  uint8_t after[PTXVM_MAX_AXES];
} bench_view;

typedef struct bench_case {
  const char *group;
  bench_kind kind;
  ptxvm_dtype dtype;              // Of the output.
  uint64_t shape[PTXVM_MAX_AXES]; // Of the inputs, unless they are broadcast; zeros follow it.
  int axes[PTXVM_MAX_AXES];       // A permute's.
  const char *expression;
  bench_view inputs[BENCH_MOST_INPUTS]; // They are named a, b and d.
  const char *remark;
  bench_view output;
  ptxvm_reduction reduction;
  unsigned reduced;            // A bit for each axis.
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

size_t bench_case_input_count(const bench_case *work);

// Describes an input, or with -1 the output, all but its buffer. Returns the buffer's bytes.
uint64_t bench_case_array(const bench_case *work, int input, ptxvm_array *array);

uint64_t bench_case_buffer_bytes(const bench_case *work); // Of all its arrays.

// Whether it is charged for the sectors that it touches, and not for its elements.
bool bench_case_has_gaps(const bench_case *work);

// ---- sweeps.c ----

bench_case bench_random_permute(uint64_t seed, size_t index);
bench_case bench_random_views(uint64_t seed, size_t index);

// SplitMix64, so that a seed gives the same sweep everywhere.
uint64_t bench_random_below(uint64_t *state, uint64_t limit);

uint64_t *bench_longest_axis(bench_case *work);

#endif
