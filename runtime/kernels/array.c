// Bounds, overlap and overflow checks on strided arrays.
#include "runtime/kernels/array.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/dtype.h"
#include "base/error.h"

// Far past any device's memory, and small enough that sums of byte offsets cannot overflow.
#define LARGEST_BYTES (UINT64_C(1) << 56)

static uint64_t magnitude(int64_t value) { return value < 0 ? -(uint64_t)value : (uint64_t)value; }

static uint64_t capped_product(uint64_t a, uint64_t b) {
  uint64_t product;
  return __builtin_mul_overflow(a, b, &product) ? LARGEST_BYTES : min_u64(product, LARGEST_BYTES);
}

const char *shape_text(uint32_t rank, const uint64_t *shape, char text[SHAPE_TEXT_BYTES]) {
  int length = sprintf(text, "(");
  for (uint32_t axis = 0; axis < rank; axis++)
    length += sprintf(text + length, "%s%" PRIu64, axis ? ", " : "", shape[axis]);
  sprintf(text + length, "%s)", rank == 1 ? "," : "");
  return text;
}

ptxvm_status array_check_type(const ptxvm_array *array, const char *name) {
  if (!array) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s is NULL", name);
  if (ptxvm_dtype_size(array->dtype) == 0)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s has no valid dtype", name);
  if (array->rank > PTXVM_MAX_AXES)
    return error_set(PTXVM_ERROR_LIMIT, "%s has %" PRIu32 " axes, and the limit is %d", name,
                     array->rank, PTXVM_MAX_AXES);
  return PTXVM_OK;
}

ptxvm_status array_check_holds(ptxvm_dtype output, ptxvm_dtype result) {
  if (dtype_kind_of(result) != DTYPE_KIND_COMPLEX || dtype_kind_of(output) == DTYPE_KIND_COMPLEX ||
      output == PTXVM_DTYPE_BOOL)
    return PTXVM_OK;
  return error_set(PTXVM_ERROR_COMPILE,
                   "the result is complex and the output is %s: use real() or abs()",
                   ptxvm_dtype_name(output));
}

static void copy_axes(const ptxvm_array *array, checked_array *checked) {
  bool dense = true;
  for (uint32_t axis = 0; axis < array->rank; axis++) dense &= array->strides[axis] == 0;
  checked->dtype = array->dtype;
  checked->element_size = (uint32_t)ptxvm_dtype_size(array->dtype);
  checked->rank = array->rank;
  checked->count = 1;
  for (uint32_t axis = array->rank; axis-- > 0;) {
    checked->shape[axis] = array->shape[axis];
    checked->strides[axis] = dense ? (int64_t)checked->count : array->strides[axis];
    checked->count = capped_product(checked->count, array->shape[axis]);
  }
}

static byte_reach reach_of(const checked_array *array) {
  byte_reach reach = {0, array->count ? array->element_size : 0};
  for (uint32_t axis = 0; array->count && axis < array->rank; axis++) {
    uint64_t steps = capped_product(array->shape[axis] - 1, magnitude(array->strides[axis]));
    *(array->strides[axis] < 0 ? &reach.before : &reach.after) +=
        capped_product(steps, array->element_size);
  }
  return reach;
}

byte_reach array_reach(const ptxvm_array *array) {
  checked_array spelt;
  copy_axes(array, &spelt);
  return reach_of(&spelt);
}

static ptxvm_status check_bounds(checked_array *array, size_t buffer_size) {
  const byte_reach reach = reach_of(array);
  char shape[SHAPE_TEXT_BYTES];
  if (array->count >= LARGEST_BYTES)
    return error_set(PTXVM_ERROR_LIMIT, "%s, of shape %s, has too many elements", array->name,
                     shape_text(array->rank, array->shape, shape));
  if (reach.before > array->offset || array->offset > buffer_size ||
      reach.after > buffer_size - array->offset)
    return error_set(
        PTXVM_ERROR_OUT_OF_BOUNDS,
        "%s, %s of shape %s, spans bytes %" PRId64 " to %" PRIu64 " of a buffer of %zu bytes",
        array->name, ptxvm_dtype_name(array->dtype), shape_text(array->rank, array->shape, shape),
        (int64_t)(array->offset - reach.before), array->offset + reach.after, buffer_size);
  array->low = array->address - reach.before;
  array->high = array->address + reach.after;
  return PTXVM_OK;
}

ptxvm_status array_check(const ptxvm_array *array, const char *name, checked_array *checked) {
  TRY(array_check_type(array, name));
  ptxvm_buffer_info buffer;
  ptxvm_status status =
      ptxvm_buffer_get_range(array->buffer, &buffer.context, &buffer.address, &buffer.size);
  if (status != PTXVM_OK) {
    error_prefix("%s", name);
    return status;
  }
  *checked = (checked_array){
      .name = name,
      .context = buffer.context,
      .buffer = array->buffer,
      .offset = array->offset,
      .address = buffer.address + array->offset,
  };
  copy_axes(array, checked);
  return check_bounds(checked, buffer.size);
}

// Elements are distinct if each axis steps past all that the axes with smaller strides reach.
static bool clears_smaller_axes(const checked_array *array, uint32_t axis) {
  uint64_t stride = magnitude(array->strides[axis]);
  uint64_t reach = 0;
  for (uint32_t other = 0; other < array->rank; other++)
    if (other != axis && magnitude(array->strides[other]) <= stride)
      reach += (array->shape[other] - 1) * magnitude(array->strides[other]);
  return stride > reach;
}

ptxvm_status array_check_output(const ptxvm_array *array, checked_array *checked) {
  TRY(array_check(array, "the output", checked));
  for (uint32_t axis = 0; checked->count && axis < checked->rank; axis++)
    if (checked->shape[axis] > 1 && !clears_smaller_axes(checked, axis))
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                       "the output's elements overlap: the stride of axis %" PRIu32 ", %" PRId64
                       ", is too small",
                       axis, checked->strides[axis]);
  return PTXVM_OK;
}

static bool same_elements(const checked_array *out, const checked_array *in) {
  if (in->address != out->address || in->element_size != out->element_size ||
      in->count != out->count || in->rank > out->rank)
    return false;
  uint32_t added = out->rank - in->rank;
  for (uint32_t axis = 0; axis < in->rank; axis++)
    if (in->shape[axis] > 1 && in->strides[axis] != out->strides[added + axis]) return false;
  return true;
}

// Whether the two keep to different parts of each `period` bytes, as two columns of a matrix do.
static bool apart_within_period(const checked_array *a, const checked_array *b, uint64_t period) {
  const checked_array *arrays[] = {a, b};
  uint64_t widths[2];
  for (int i = 0; i < 2; i++) {
    widths[i] = arrays[i]->high - arrays[i]->low;
    for (uint32_t axis = 0; axis < arrays[i]->rank; axis++) {
      uint64_t step = magnitude(arrays[i]->strides[axis]) * arrays[i]->element_size;
      if (step % period == 0) widths[i] -= (arrays[i]->shape[axis] - 1) * step;
    }
  }
  uint64_t gap = (b->low % period + period - a->low % period) % period;
  return widths[0] <= gap && gap + widths[1] <= period;
}

static bool may_overlap(const checked_array *out, const checked_array *in) {
  if (!out->count || !in->count || out->high <= in->low || in->high <= out->low) return false;
  for (uint32_t axis = 0; axis < out->rank; axis++)
    if (out->shape[axis] > 1 &&
        apart_within_period(out, in, magnitude(out->strides[axis]) * out->element_size))
      return false;
  return true;
}

ptxvm_status array_check_pair(const checked_array *out, const checked_array *in,
                              bool same_is_allowed) {
  if (in->context.bits != out->context.bits)
    return error_set(PTXVM_ERROR_WRONG_CONTEXT, "%s and the output belong to different contexts",
                     in->name);
  if (may_overlap(out, in) && !(same_is_allowed && same_elements(out, in)))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s overlaps the output", in->name);
  return PTXVM_OK;
}
