// Checks a caller's ptxvm_array against its buffer, and spells out what it leaves implicit.
#ifndef RUNTIME_KERNELS_ARRAY_H
#define RUNTIME_KERNELS_ARRAY_H

#include <ptxvm/kernels.h>

enum { SHAPE_TEXT_BYTES = 24 * PTXVM_MAX_AXES };

typedef struct checked_array {
  const char *name; // In messages: "the output", "input 'a'".
  ptxvm_context context;
  ptxvm_buffer buffer;
  size_t offset;    // Of element [0, ..., 0]: launch with ptxvm_arg_buffer_at(buffer, offset).
  uint64_t address; // Of that element.
  uint64_t low;     // The elements lie at addresses from `low` up to `high`, ...
  uint64_t high;    // ... which are equal if there are none.
  uint64_t count;
  ptxvm_dtype dtype;
  uint32_t element_size;
  uint32_t rank;
  uint64_t shape[PTXVM_MAX_AXES];
  int64_t strides[PTXVM_MAX_AXES]; // In elements; always filled in.
} checked_array;

// Checks the dtype and the rank alone.
ptxvm_status array_check_type(const ptxvm_array *array, const char *name);

// How far an array's bytes reach on each side of the address of element [0, ..., 0].
typedef struct byte_reach {
  uint64_t before;
  uint64_t after;
} byte_reach;

// The array has passed array_check_type. Sizes that no memory could hold are capped.
byte_reach array_reach(const ptxvm_array *array);

// `name` must outlive `checked`.
ptxvm_status array_check(const ptxvm_array *array, const char *name, checked_array *checked);

// The same for an array that is written, no two of whose elements may share a place.
ptxvm_status array_check_output(const ptxvm_array *array, checked_array *checked);

// Checks that an input is in the output's context, and apart from it in memory. With
// `same_is_allowed`, it may instead be the very same elements.
ptxvm_status array_check_pair(const checked_array *out, const checked_array *in,
                              bool same_is_allowed);

// The kernel argument for the address of any of the array's elements.
static inline ptxvm_arg array_argument_at(const checked_array *array, uint64_t address) {
  return ptxvm_arg_buffer_at(array->buffer, array->offset + (address - array->address));
}

static inline bool array_has_shape(const ptxvm_array *array, uint32_t rank, const uint64_t *shape) {
  return array->rank == rank && memcmp(array->shape, shape, rank * sizeof *shape) == 0;
}

// Checks that a result can be converted to an output's dtype.
ptxvm_status array_check_holds(ptxvm_dtype output, ptxvm_dtype result);

// Writes a shape as NumPy does, "(3, 4)", and returns `text`.
const char *shape_text(uint32_t rank, const uint64_t *shape, char text[SHAPE_TEXT_BYTES]);

#endif
