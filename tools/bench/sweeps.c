// The seeded sweeps: of dense permutes, and of copies and maps between views.
#include <math.h>

#include "base/macros.h"
#include "tools/bench/cases.h"

#define SWEEP_BYTES (UINT64_C(256) << 20)

uint64_t bench_random_below(uint64_t *state, uint64_t limit) {
  uint64_t bits = *state += UINT64_C(0x9E3779B97F4A7C15);
  bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
  return (bits ^ bits >> 31) % limit;
}

static uint64_t first_state(uint64_t seed, size_t index) {
  return bench_random_below(&seed, UINT64_MAX) ^ index;
}

static bool one_in(uint64_t *state, uint64_t chances) {
  return bench_random_below(state, chances) == 0;
}

// Any order but the one that the axes already have.
static void shuffle_axes(int *axes, int rank, uint64_t *state) {
  for (bool moved = false; !moved;) {
    for (int i = 0; i < rank; i++) {
      const int other = (int)bench_random_below(state, (uint64_t)i + 1);
      axes[i] = axes[other];
      axes[other] = i;
      moved |= other != i;
    }
  }
}

// Shares the logarithm of the size among the axes at random, so that short and long ones mix.
static void choose_odd_shape(bench_case *work, int rank, uint64_t *state) {
  double weights[PTXVM_MAX_AXES], total = 0;
  for (int axis = 0; axis < rank; axis++) {
    weights[axis] = (double)(25 + bench_random_below(state, 150));
    total += weights[axis];
  }
  const double elements = (double)SWEEP_BYTES / (double)ptxvm_dtype_size(work->dtype);
  for (int axis = 0; axis < rank; axis++)
    work->shape[axis] = max_u64(3, (uint64_t)pow(elements, weights[axis] / total) | 1);
  while (bench_case_elements(work) * ptxvm_dtype_size(work->dtype) < SWEEP_BYTES)
    *bench_longest_axis(work) += 2;
}

bench_case bench_random_permute(uint64_t seed, size_t index) {
  static const ptxvm_dtype dtypes[] = {PTXVM_DTYPE_U8, PTXVM_DTYPE_F16, PTXVM_DTYPE_F32,
                                       PTXVM_DTYPE_F64, PTXVM_DTYPE_C128};
  uint64_t state = first_state(seed, index);
  bench_case work = {.group = "sweep", BENCH_PERMUTE, dtypes[index % COUNT_OF(dtypes)]};
  const int rank = 2 + (int)bench_random_below(&state, PTXVM_MAX_AXES - 1);
  shuffle_axes(work.axes, rank, &state);
  choose_odd_shape(&work, rank, &state);
  return work;
}

// Three views in four keep C's order. Each axis may be cut at its ends, stepped or reversed.
static void choose_view(bench_view *view, const bench_case *work, bool is_output, uint64_t *state) {
  static const int8_t steps[] = {2, 2, 3, -1, -1, -2};
  const int rank = (int)bench_case_rank(work);
  int order[PTXVM_MAX_AXES] = {0};
  if (!is_output && one_in(state, 4)) shuffle_axes(order, rank, state);
  for (int axis = 0; axis < rank; axis++) {
    const uint64_t widest_margin = work->shape[axis] < 16 ? 1 : 10;
    view->order[axis] = (int8_t)order[axis];
    if (one_in(state, is_output ? 8 : 4)) {
      view->before[axis] = (uint8_t)bench_random_below(state, widest_margin + 1);
      view->after[axis] = (uint8_t)(1 + bench_random_below(state, widest_margin));
    }
    if (one_in(state, is_output ? 20 : 6))
      view->steps[axis] = steps[bench_random_below(state, COUNT_OF(steps))];
  }
}

// Half of the shapes end in a short axis, as an image's channels make.
static void choose_any_shape(bench_case *work, uint64_t *state) {
  const int rank = 2 + (int)bench_random_below(state, 3);
  const bool has_channels = one_in(state, 2);
  choose_odd_shape(work, rank - has_channels, state);
  for (int axis = 0; axis < rank - has_channels; axis++)
    if (one_in(state, 2))
      work->shape[axis] = round_up(work->shape[axis], work->shape[axis] < 64 ? 2 : 32);
  if (has_channels) work->shape[rank - 1] = 2 + bench_random_below(state, 3);
}

bench_case bench_random_views(uint64_t seed, size_t index) {
  static const ptxvm_dtype dtypes[] = {PTXVM_DTYPE_U8,   PTXVM_DTYPE_U8,  PTXVM_DTYPE_F16,
                                       PTXVM_DTYPE_BF16, PTXVM_DTYPE_I32, PTXVM_DTYPE_F32,
                                       PTXVM_DTYPE_F32,  PTXVM_DTYPE_F64};
  static const char *const expressions[] = {NULL, "2*a", "a+b", "a*b+d"};
  uint64_t state = ~first_state(seed, index);
  const size_t input_count = index % COUNT_OF(expressions);
  bench_case work = {.group = "views",
                     input_count ? BENCH_MAP : BENCH_PERMUTE,
                     dtypes[bench_random_below(&state, COUNT_OF(dtypes))],
                     .axes = {0, 1, 2, 3},
                     .expression = expressions[input_count]};
  if (input_count == 3 && work.dtype == PTXVM_DTYPE_U8) work.dtype = PTXVM_DTYPE_F16; // To hold it.
  choose_any_shape(&work, &state);
  const uint64_t all_axes = (1U << bench_case_rank(&work)) - 1;
  choose_view(&work.output, &work, true, &state);
  for (size_t i = 0; i < max_u64(input_count, 1); i++) {
    bench_view *input = &work.inputs[i];
    choose_view(input, &work, false, &state);
    input->dtype = input_count && one_in(&state, 3)
                       ? dtypes[bench_random_below(&state, COUNT_OF(dtypes))]
                       : work.dtype;
    if (i > 0 && one_in(&state, 2))
      input->broadcast = 1 + (unsigned)bench_random_below(&state, all_axes);
  }
  while (bench_case_buffer_bytes(&work) > 6 * SWEEP_BYTES) {
    uint64_t *extent = bench_longest_axis(&work);
    *extent = *extent / 2 | *extent % 2;
  }
  return work;
}
