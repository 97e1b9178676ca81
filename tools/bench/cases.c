// The fixed cases, the seeded sweep of permutes, and their names.
#include "tools/bench/cases.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/macros.h"

#define SWEEP_BYTES (UINT64_C(256) << 20)

#define U8 PTXVM_DTYPE_U8
#define I32 PTXVM_DTYPE_I32
#define F16 PTXVM_DTYPE_F16
#define BF16 PTXVM_DTYPE_BF16
#define F32 PTXVM_DTYPE_F32
#define F64 PTXVM_DTYPE_F64

// clang-format off
static const bench_case fixed_cases[] = {
  {"transpose", BENCH_PERMUTE, F32, {16384, 16384}, .axes = {1, 0}},
  {"transpose", BENCH_PERMUTE, F64, {8192, 8192}, .axes = {1, 0}},
  {"transpose", BENCH_PERMUTE, F16, {16384, 16384}, .axes = {1, 0}},
  {"transpose", BENCH_PERMUTE, U8, {32768, 32768}, .axes = {1, 0}},
  {"transpose", BENCH_PERMUTE, F32, {10007, 9973}, .axes = {1, 0}},
  {"transpose", BENCH_PERMUTE, F16, {10007, 9973}, .axes = {1, 0}},
  {"transpose", BENCH_PERMUTE, F32, {33554432, 3}, .axes = {1, 0}},
  {"transpose", BENCH_PERMUTE, F32, {3, 33554432}, .axes = {1, 0}},
  {"transpose", BENCH_PERMUTE, F32, {1024, 1024}, .axes = {1, 0}},
  {"permute", BENCH_PERMUTE, F16, {64, 256, 112, 112}, .axes = {0, 2, 3, 1}},
  {"permute", BENCH_PERMUTE, U8, {128, 1080, 1920, 3}, .axes = {0, 3, 1, 2}},
  {"permute", BENCH_PERMUTE, F16, {32, 2048, 32, 128}, .axes = {0, 2, 1, 3}},
  {"permute", BENCH_PERMUTE, F32, {24, 24, 24, 24, 24, 24}, .axes = {5, 3, 1, 4, 0, 2}},

  {"map", BENCH_MAP, F32, {1 << 28}, .expression = "a+b", {{.dtype = F32}, {.dtype = F32}}},
  {"map", BENCH_MAP, F32, {1 << 28}, .expression = "tanhf(a*b+d)",
   {{.dtype = F32}, {.dtype = F32}, {.dtype = F32}}},
  {"map", BENCH_MAP, F16, {1 << 28}, .expression = "a+b", {{.dtype = F16}, {.dtype = F16}}},
  {"map", BENCH_MAP, F16, {1 << 28}, .expression = "tanhf(a*b+d)",
   {{.dtype = F16}, {.dtype = F16}, {.dtype = F16}}},

  {"strided-map", BENCH_MAP, F32, {16384, 16384}, .expression = "a+b",
   {{.dtype = F32}, {F32, .broadcast = 1}}, "b a row"},
  {"strided-map", BENCH_MAP, F16, {16384, 16384}, .expression = "a*b+d",
   {{.dtype = F16}, {F16, .broadcast = 2}, {F16, .broadcast = 1}}, "b a column, d a row"},
  {"strided-map", BENCH_MAP, F32, {10007, 9973}, .expression = "a*b+d",
   {{.dtype = F32}, {F32, .broadcast = 2}, {F32, .broadcast = 1}}, "b a column, d a row"},
  {"strided-map", BENCH_MAP, F32, {16384, 16384}, .expression = "a+b",
   {{.dtype = F32}, {F32, .transposed = true}}, "b transposed"},
  {"strided-map", BENCH_MAP, F16, {16384, 16384}, .expression = "a+b",
   {{.dtype = F16}, {F16, .transposed = true}}, "b transposed"},
  {"strided-map", BENCH_MAP, F32, {10007, 9973}, .expression = "a+b",
   {{.dtype = F32}, {F32, .transposed = true}}, "b transposed"},
  {"strided-map", BENCH_MAP, F16, {20007, 9973}, .expression = "a+b",
   {{.dtype = F16}, {F16, .transposed = true}}, "b transposed"},
  {"strided-map", BENCH_MAP, U8, {20007, 19973}, .expression = "a+b",
   {{.dtype = U8}, {U8, .transposed = true}}, "b transposed"},
  {"strided-map", BENCH_MAP, F32, {3, 40000000}, .expression = "a+b",
   {{U8, .transposed = true}, {F32, .broadcast = 2}}, "a transposed u8, b a column"},
  {"strided-map", BENCH_MAP, F32, {1 << 28}, .expression = "a+b",
   {{F32, .offset = 1}, {F32, .offset = 3}}, "unaligned"},
  {"strided-map", BENCH_MAP, F16, {1 << 28}, .expression = "a+b",
   {{F16, .offset = 1}, {F16, .offset = 3}}, "unaligned"},
  {"strided-map", BENCH_MAP, F32, {1 << 28}, .expression = "a*b+d",
   {{.dtype = U8}, {.dtype = F16}, {.dtype = F32}}, "of u8, f16, f32"},
  {"strided-map", BENCH_MAP, BF16, {1 << 27}, .expression = "a+b",
   {{.dtype = I32}, {.dtype = F64}}, "of i32, f64"},

  {"launch", BENCH_LAUNCH, .remark = "a checked launch"},
  {"host-copy", BENCH_TO_DEVICE, U8, {1 << 30}, .remark = "to the device"},
  {"host-copy", BENCH_FROM_DEVICE, U8, {1 << 30}, .remark = "from the device"},
};
// clang-format on

uint32_t bench_case_rank(const bench_case *work) {
  uint32_t rank = 0;
  while (rank < PTXVM_MAX_AXES && work->shape[rank] != 0) rank++;
  return rank;
}

uint64_t bench_case_elements(const bench_case *work) {
  uint64_t count = 1;
  for (uint32_t axis = 0; axis < bench_case_rank(work); axis++) count *= work->shape[axis];
  return count;
}

static uint64_t output_bytes(const bench_case *work) {
  return bench_case_elements(work) * ptxvm_dtype_size(work->dtype);
}

static uint64_t *longest_axis(bench_case *work) {
  uint64_t *longest = work->shape;
  for (uint32_t axis = 1; axis < PTXVM_MAX_AXES; axis++)
    if (work->shape[axis] > *longest) longest = &work->shape[axis];
  return longest;
}

// SplitMix64, so that a seed gives the same sweep everywhere.
static uint64_t random_below(uint64_t *state, uint64_t limit) {
  uint64_t bits = *state += UINT64_C(0x9E3779B97F4A7C15);
  bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
  return (bits ^ bits >> 31) % limit;
}

// Any order but the one that the axes already have.
static void shuffle_axes(int *axes, int rank, uint64_t *state) {
  for (bool moved = false; !moved;) {
    for (int i = 0; i < rank; i++) {
      const int other = (int)random_below(state, (uint64_t)i + 1);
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
    weights[axis] = (double)(25 + random_below(state, 150));
    total += weights[axis];
  }
  const double elements = (double)SWEEP_BYTES / (double)ptxvm_dtype_size(work->dtype);
  for (int axis = 0; axis < rank; axis++)
    work->shape[axis] = max_u64(3, (uint64_t)pow(elements, weights[axis] / total) | 1);
  while (output_bytes(work) < SWEEP_BYTES) *longest_axis(work) += 2;
}

static bench_case sweep_case(uint64_t seed, size_t index) {
  static const ptxvm_dtype dtypes[] = {U8, F16, F32, F64, PTXVM_DTYPE_C128};
  uint64_t state = seed;
  state = random_below(&state, UINT64_MAX) ^ index;
  bench_case work = {.group = "sweep", BENCH_PERMUTE, dtypes[index % COUNT_OF(dtypes)]};
  const int rank = 2 + (int)random_below(&state, PTXVM_MAX_AXES - 1);
  shuffle_axes(work.axes, rank, &state);
  choose_odd_shape(&work, rank, &state);
  return work;
}

// Odd extents stay odd.
static void shrink(bench_case *work, uint64_t most_bytes) {
  while (output_bytes(work) > most_bytes && *longest_axis(work) > 3) {
    uint64_t *extent = longest_axis(work);
    *extent = *extent / 2 | *extent % 2;
  }
}

static void write_name(bench_case *work) {
  char shape[BENCH_NAME_BYTES / 2] = "", axes[BENCH_NAME_BYTES / 4] = "";
  int shape_length = 0, axes_length = 0;
  const uint32_t rank = bench_case_rank(work);
  for (uint32_t axis = 0; axis < rank; axis++) {
    shape_length += sprintf(shape + shape_length, "%s%" PRIu64, axis ? "x" : "", work->shape[axis]);
    axes_length += sprintf(axes + axes_length, "%s%d", axis ? "," : " axes ", work->axes[axis]);
  }
  const char *dtype = ptxvm_dtype_name(work->dtype);
  char *name = work->name;
  if (work->kind == BENCH_PERMUTE)
    snprintf(name, BENCH_NAME_BYTES, "%s/%s %s%s", work->group, shape, dtype, rank > 2 ? axes : "");
  else if (work->kind == BENCH_MAP)
    snprintf(name, BENCH_NAME_BYTES, "%s/%s %s %s%s%s", work->group, work->expression, shape, dtype,
             work->remark ? ", " : "", work->remark ? work->remark : "");
  else
    snprintf(name, BENCH_NAME_BYTES, "%s/%s", work->group, work->remark);
}

size_t bench_case_count(const bench_selection *selection) {
  return COUNT_OF(fixed_cases) + selection->sweep_count;
}

bench_case bench_case_at(const bench_selection *selection, size_t index) {
  bench_case work = index < COUNT_OF(fixed_cases)
                        ? fixed_cases[index]
                        : sweep_case(selection->seed, index - COUNT_OF(fixed_cases));
  shrink(&work, selection->most_bytes);
  write_name(&work);
  return work;
}
