// ptxvm_permute and ptxvm_transpose: check the arrays, reduce them to a strided copy, launch it.
#include <inttypes.h>

#include "base/error.h"
#include "runtime/kernels/array.h"
#include "runtime/kernels/permute/choice.h"

_Static_assert(PERMUTE_MAX_AXES == PTXVM_MAX_AXES + 1, "an element's bytes may become an axis");

static ptxvm_status check_arrays(const ptxvm_array *out_array, const ptxvm_array *in_array,
                                 checked_array *out, checked_array *in) {
  TRY(array_check(in_array, "the input", in));
  TRY(array_check_output(out_array, out));
  if (out->dtype != in->dtype)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the output is %s but the input is %s",
                     ptxvm_dtype_name(out->dtype), ptxvm_dtype_name(in->dtype));
  return array_check_pair(out, in, false);
}

// Gives each of the output's axes its source, counted from the start.
static ptxvm_status resolve_axes(const int *axes, int rank, int source[PTXVM_MAX_AXES]) {
  if (!axes && rank > 0) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the axes are NULL");
  bool taken[PTXVM_MAX_AXES] = {false};
  for (int i = 0; i < rank; i++) {
    if (axes[i] < -rank || axes[i] >= rank)
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "axis %d is out of range: the input has %d %s",
                       axes[i], rank, rank == 1 ? "axis" : "axes");
    source[i] = axes[i] < 0 ? axes[i] + rank : axes[i];
    if (taken[source[i]])
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "axis %d is repeated", source[i]);
    taken[source[i]] = true;
  }
  return PTXVM_OK;
}

static ptxvm_status check_shape(const checked_array *out, const checked_array *in,
                                const int source[PTXVM_MAX_AXES]) {
  uint64_t wanted[PTXVM_MAX_AXES];
  bool matches = out->rank == in->rank;
  for (uint32_t i = 0; i < in->rank; i++) {
    wanted[i] = in->shape[source[i]];
    matches = matches && out->shape[i] == wanted[i];
  }
  if (matches) return PTXVM_OK;
  char out_text[SHAPE_TEXT_BYTES], wanted_text[SHAPE_TEXT_BYTES];
  return error_set(
      PTXVM_ERROR_INVALID_ARGUMENT, "the output has shape %s, but the permuted input has shape %s",
      shape_text(out->rank, out->shape, out_text), shape_text(in->rank, wanted, wanted_text));
}

static permute_problem describe_copy(const checked_array *out, const checked_array *in,
                                     const int source[PTXVM_MAX_AXES]) {
  permute_problem problem = {.element_bytes = (int32_t)in->element_size};
  for (uint32_t i = 0; i < out->rank; i++) {
    if (out->shape[i] == 1) continue; // its strides are unchecked, and may be anything
    problem.axis[problem.rank++] = (permute_axis){
        (int64_t)out->shape[i],
        {in->strides[source[i]] * problem.element_bytes, out->strides[i] * problem.element_bytes}};
  }
  return problem;
}

static ptxvm_status launch_copy(const checked_array *out, const checked_array *in,
                                permute_problem problem, ptxvm_stream stream) {
  uint64_t first[PERMUTE_SIDES] = {in->address, out->address};
  permute_simplify(&problem, first);
  const launch_request request = {
      .key = &problem,
      .key_bytes = sizeof problem,
      .planner = permute_plan_launch,
      .bytes = (uint64_t)permute_total_bytes(&problem),
  };
  kernel_launch launch;
  TRY(launch_find(out->context, &request, &launch));
  ptxvm_arg args[3] = {array_argument_at(out, first[PERMUTE_TARGET]),
                       array_argument_at(in, first[PERMUTE_SOURCE])};
  return launch_queue(&launch, args, 2, stream);
}

ptxvm_status ptxvm_permute(const ptxvm_array *out, const ptxvm_array *in, const int *axes,
                           ptxvm_stream stream) {
  checked_array target, source;
  int source_axis[PTXVM_MAX_AXES] = {0};
  TRY(check_arrays(out, in, &target, &source));
  TRY(resolve_axes(axes, (int)source.rank, source_axis));
  TRY(check_shape(&target, &source, source_axis));
  if (target.count == 0) return PTXVM_OK;
  return launch_copy(&target, &source, describe_copy(&target, &source, source_axis), stream);
}

ptxvm_status ptxvm_transpose(const ptxvm_array *out, const ptxvm_array *in, ptxvm_stream stream) {
  static const int reversed[PTXVM_MAX_AXES] = {-1, -2, -3, -4, -5, -6, -7, -8};
  return ptxvm_permute(out, in, reversed, stream);
}
