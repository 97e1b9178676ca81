// The fixed cases, and the arrays and names of all.
#include "tools/bench/cases.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/strbuf.h"
#include "runtime/kernels/map/call.h"

#define U8 PTXVM_DTYPE_U8
#define I32 PTXVM_DTYPE_I32
#define I64 PTXVM_DTYPE_I64
#define U64 PTXVM_DTYPE_U64
#define F16 PTXVM_DTYPE_F16
#define BF16 PTXVM_DTYPE_BF16
#define F32 PTXVM_DTYPE_F32
#define F64 PTXVM_DTYPE_F64

#define IMAGES 64, 1080, 1920
#define BY(name, axes) .reduction = PTXVM_REDUCE_##name, .reduced = (axes)
#define SUM(axes) BY(SUM, axes)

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

  {"image", BENCH_PERMUTE, U8, {IMAGES, 3}, {0, 1, 2, 3}, .inputs = {{.after[3] = 1}}, "RGBA to RGB"},
  {"image", BENCH_PERMUTE, U8, {IMAGES, 3}, {0, 1, 2, 3}, .remark = "RGB to RGBA", {.after[3] = 1}},
  {"image", BENCH_PERMUTE, U8, {IMAGES, 3}, {0, 1, 2, 3}, .inputs = {{.steps[3] = -1}}, "RGB to BGR"},
  {"image", BENCH_PERMUTE, U8, {IMAGES, 3}, {0, 3, 1, 2}, .inputs = {{.steps[3] = -1}}, "BGR to planes"},
  {"image", BENCH_PERMUTE, U8, {IMAGES, 3}, {0, 1, 2, 3}, .inputs = {{.steps[2] = -1}}, "mirrored"},
  {"image", BENCH_PERMUTE, U8, {IMAGES}, {0, 1, 2}, .inputs = {{.steps[2] = 3}}, "one channel"},
  {"image", BENCH_PERMUTE, U8, {128, 540, 960, 3}, {0, 1, 2, 3}, .inputs = {{.steps = {1, 2, 2}}},
   "every other pixel"},
  {"image", BENCH_PERMUTE, F16, {IMAGES, 3}, {0, 1, 2, 3}, .inputs = {{.after[3] = 1}}, "RGBA to RGB"},
  {"image", BENCH_MAP, U8, {IMAGES, 3}, .expression = "a", {{U8, .after[3] = 1}}, "RGBA to RGB"},
  {"image", BENCH_MAP, U8, {IMAGES}, .expression = "0.299f*a+0.587f*b+0.114f*d",
   {{U8, .steps[2] = 3}, {U8, .offset = 1, true, .steps[2] = 3}, {U8, .offset = 2, true, .steps[2] = 3}},
   "RGB to grey"},
  {"image", BENCH_MAP, F16, {64, 3, 1080, 1920}, .expression = "(a-b)/d",
   {{U8, .order = {0, 2, 3, 1}}, {F32, .broadcast = 13}, {F32, .broadcast = 13}}, "NHWC u8 to NCHW"},
  {"image", BENCH_MAP, F16, {IMAGES, 3}, .expression = "(a-b)/d",
   {{.dtype = U8}, {F32, .broadcast = 7}, {F32, .broadcast = 7}}, "constants for each channel"},
  {"image", BENCH_MAP, U8, {IMAGES, 3}, .expression = "a*b", {{U8, .steps[3] = -1}, {F32, .broadcast = 7}},
   "BGR with gains"},
  {"image", BENCH_MAP, U8, {IMAGES, 3}, .expression = "2*a", {{F16, .order = {0, 3, 1, 2}}},
   "NCHW f16 to NHWC"},
  {"image", BENCH_MAP, U8, {IMAGES, 3}, .expression = "2*a", {{.dtype = U8}}, "into a border",
   {.before = {0, 3, 3}, .after = {0, 3, 3}}},
  {"image", BENCH_MAP, F32, {1 << 26}, .expression = "a*a+b*b",
   {{F32, .steps = {2}}, {F32, .offset = 1, true, .steps = {2}}}, "complex pairs"},

  {"reduce", BENCH_REDUCE, F32, {1 << 28}, .expression = "a", {{.dtype = F32}}, SUM(1)},
  {"reduce", BENCH_REDUCE, F32, {16384, 16384}, .expression = "a", {{.dtype = F32}}, SUM(2)},
  {"reduce", BENCH_REDUCE, F32, {16384, 16384}, .expression = "a", {{.dtype = F32}}, SUM(1)},
  {"reduce", BENCH_REDUCE, F32, {20011, 9973}, .expression = "a", {{.dtype = F32}}, SUM(2)},
  {"reduce", BENCH_REDUCE, F32, {20011, 9973}, .expression = "a", {{.dtype = F32}}, SUM(1)},
  {"reduce", BENCH_REDUCE, F32, {1 << 21, 128}, .expression = "a", {{.dtype = F32}}, SUM(2)},
  {"reduce", BENCH_REDUCE, F32, {1 << 21, 128}, .expression = "a", {{.dtype = F32}}, SUM(1)},
  {"reduce", BENCH_REDUCE, F32, {1 << 24, 16}, .expression = "a", {{.dtype = F32}}, SUM(2)},
  {"reduce", BENCH_REDUCE, F32, {1 << 26, 4}, .expression = "a", {{.dtype = F32}}, SUM(2)},
  {"reduce", BENCH_REDUCE, F32, {16, 1 << 24}, .expression = "a", {{.dtype = F32}}, SUM(1)},
  {"reduce", BENCH_REDUCE, F32, {4096, 4096}, .expression = "a", {{.dtype = F32}}, SUM(1)},
  {"reduce", BENCH_REDUCE, F32, {1 << 24}, .expression = "a", {{.dtype = F32}}, SUM(1)},
  {"reduce", BENCH_REDUCE, F32, {1 << 27}, .expression = "a*b", {{.dtype = F32}, {.dtype = F32}}, SUM(1)},
  {"reduce", BENCH_REDUCE, F16, {1 << 17, 4096}, .expression = "a*a", {{.dtype = F16}}, SUM(2)},
  {"reduce", BENCH_REDUCE, F16, {32768, 16384}, .expression = "a", {{.dtype = F16}}, BY(MAX, 1)},
  {"reduce", BENCH_REDUCE, U64, {1 << 30}, .expression = "a", {{.dtype = U8}}, SUM(1)},
  {"reduce", BENCH_REDUCE, I64, {1 << 28}, .expression = "a", {{.dtype = F32}}, BY(ARGMAX, 1)},
  {"reduce", BENCH_REDUCE, I64, {16384, 32768}, .expression = "a", {{.dtype = F16}}, BY(ARGMAX, 2)},
  {"reduce", BENCH_REDUCE, F64, {IMAGES, 3}, .expression = "a", {{.dtype = U8}}, BY(MEAN, 7)},
  {"reduce", BENCH_REDUCE, U8, {IMAGES, 3}, .expression = "a", {{.dtype = U8}}, BY(MAX, 8)},
  {"reduce", BENCH_REDUCE, F32, {256, 256, 56, 56}, .expression = "a", {{.dtype = F32}}, BY(MEAN, 13)},

  {"new-shapes", BENCH_NEW_SHAPES, F32, {2048, 2048}, .remark = "thirty transposes"},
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

size_t bench_case_input_count(const bench_case *work) {
  size_t count = 1;
  while (count < BENCH_MOST_INPUTS && work->inputs[count].dtype) count++;
  return count;
}

static uint64_t lay_out(const bench_view *view, ptxvm_array *array) {
  const bool has_order = view->order[0] != view->order[1];
  const uint64_t size = ptxvm_dtype_size(array->dtype);
  uint64_t stride = 1;
  array->offset = view->offset * size;
  for (uint32_t i = array->rank; i-- > 0;) {
    const uint32_t axis = has_order          ? (uint32_t)view->order[i]
                          : view->transposed ? array->rank - 1 - i
                                             : i;
    const int64_t step = view->steps[axis] ? view->steps[axis] : 1;
    const uint64_t span = array->shape[axis] * (uint64_t)llabs(step);
    array->strides[axis] = step * (int64_t)stride;
    array->offset += (view->before[axis] + (step < 0 ? span - 1 : 0)) * stride * size;
    stride *= view->before[axis] + span + view->after[axis];
  }
  return (view->offset + stride) * size;
}

uint64_t bench_case_array(const bench_case *work, int input, ptxvm_array *array) {
  const bench_view *view = input < 0 ? &work->output : &work->inputs[input];
  const unsigned single = input < 0 ? work->reduced : view->broadcast;
  const bool is_permuted = input < 0 && work->kind == BENCH_PERMUTE;
  *array = (ptxvm_array){.dtype = view->dtype ? view->dtype : work->dtype,
                         .rank = bench_case_rank(work)};
  for (uint32_t axis = 0; axis < array->rank; axis++)
    array->shape[axis] =
        single >> axis & 1 ? 1 : work->shape[is_permuted ? (uint32_t)work->axes[axis] : axis];
  return lay_out(view, array);
}

uint64_t *bench_longest_axis(bench_case *work) {
  uint64_t *longest = work->shape;
  for (uint32_t axis = 1; axis < PTXVM_MAX_AXES; axis++)
    if (work->shape[axis] > *longest) longest = &work->shape[axis];
  return longest;
}

uint64_t bench_case_buffer_bytes(const bench_case *work) {
  ptxvm_array array;
  uint64_t bytes = 0;
  for (int i = -1; i < (int)bench_case_input_count(work); i++)
    bytes += bench_case_array(work, i, &array);
  return bytes;
}

bool bench_case_has_gaps(const bench_case *work) {
  return strcmp(work->group, "image") == 0 || strcmp(work->group, "views") == 0;
}

static bool is_too_large(const bench_case *work, uint64_t most_bytes) {
  const size_t size = ptxvm_dtype_size(work->reduced ? work->inputs[0].dtype : work->dtype);
  return bench_case_elements(work) * size > most_bytes ||
         (bench_case_has_gaps(work) && bench_case_buffer_bytes(work) > 3 * most_bytes);
}

// Odd extents stay odd.
static void shrink(bench_case *work, uint64_t most_bytes) {
  while (is_too_large(work, most_bytes) && *bench_longest_axis(work) > 3) {
    uint64_t *extent = bench_longest_axis(work);
    *extent = *extent / 2 | *extent % 2;
  }
}

// As "a u8 stored 1,0 (2:-1:3,:)": the slices are of its parent, and 1 is an axis that it repeats.
static void describe_view(strbuf *name, const char *label, const bench_view *view, uint32_t rank) {
  strbuf_printf(name, ", %s%s%s", label, view->dtype ? " " : "",
                view->dtype ? ptxvm_dtype_name(view->dtype) : "");
  for (uint32_t i = 0; view->order[0] != view->order[1] && i < rank; i++)
    strbuf_printf(name, "%s%d", i ? "," : " stored ", view->order[i]);
  for (uint32_t axis = 0; axis < rank; axis++) {
    strbuf_puts(name, axis ? "," : " (");
    if (view->broadcast >> axis & 1)
      strbuf_puts(name, "1");
    else if (view->after[axis])
      strbuf_printf(name, "%d:-%d", view->before[axis], view->after[axis]);
    else
      strbuf_puts(name, ":");
    if (view->steps[axis] && !(view->broadcast >> axis & 1))
      strbuf_printf(name, ":%d", view->steps[axis]);
  }
  strbuf_puts(name, ")");
}

static void describe_arrays(strbuf *name, const bench_case *work) {
  const uint32_t rank = bench_case_rank(work);
  if (work->reduced) strbuf_printf(name, "%s ", reduce_name(work->reduction));
  if (work->expression) strbuf_printf(name, "%s ", work->expression);
  bool is_permuted = false;
  for (uint32_t axis = 0; axis < rank; axis++) {
    strbuf_printf(name, "%s%" PRIu64, axis ? "x" : "", work->shape[axis]);
    is_permuted |= work->kind == BENCH_PERMUTE && work->axes[axis] != (int)axis;
  }
  strbuf_printf(name, " %s", ptxvm_dtype_name(work->reduced ? work->inputs[0].dtype : work->dtype));
  const char *separator = " axes ";
  for (uint32_t axis = 0; axis < rank && rank > 1; axis++) {
    if (!(is_permuted && rank > 2) && !(work->reduced >> axis & 1)) continue;
    strbuf_printf(name, "%s%d", separator, work->reduced ? (int)axis : work->axes[axis]);
    separator = ",";
  }
  if (work->remark) strbuf_printf(name, ", %s", work->remark);
  if (strcmp(work->group, "views") != 0) return;
  describe_view(name, "out", &work->output, rank);
  for (size_t i = 0; i < bench_case_input_count(work); i++)
    describe_view(name, (char[]){"abd"[i], '\0'}, &work->inputs[i], rank);
}

static void write_name(bench_case *work) {
  strbuf name = {0};
  if (work->kind <= BENCH_REDUCE)
    describe_arrays(&name, work);
  else
    strbuf_puts(&name, work->remark);
  snprintf(work->name, sizeof work->name, "%s/%s", work->group, strbuf_text(&name));
  strbuf_free(&name);
}

size_t bench_case_count(const bench_selection *selection) {
  return COUNT_OF(fixed_cases) + 2 * selection->sweep_count;
}

bench_case bench_case_at(const bench_selection *selection, size_t index) {
  const size_t number = index - COUNT_OF(fixed_cases);
  bench_case work = index < COUNT_OF(fixed_cases) ? fixed_cases[index]
                    : number < selection->sweep_count
                        ? bench_random_permute(selection->seed, number)
                        : bench_random_views(selection->seed, number - selection->sweep_count);
  shrink(&work, selection->most_bytes);
  write_name(&work);
  return work;
}
