// Permutes, elementwise maps and reductions over strided arrays, at the speed of a memory copy.
//
// Each call queues its work on `stream`, or on the default stream for PTXVM_NO_STREAM, and returns
// without waiting. A context's first permute compiles a kernel, as does a new expression or new
// types in one; a new shape or layout never waits for the compiler. All are thread-safe, can be
// captured in a graph, and keep no pointer that they were given.
#ifndef PTXVM_KERNELS_H
#define PTXVM_KERNELS_H

#include <ptxvm/driver.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PTXVM_MAX_AXES 8
#define PTXVM_MAX_MAP_INPUTS 32
#define PTXVM_MAX_MAP_OUTPUTS 8

// An array within a buffer. It owns nothing. Every element must lie inside the buffer.
typedef struct ptxvm_array {
  ptxvm_buffer buffer;
  size_t offset; // Bytes from the buffer's start to element [0, ..., 0]; any alignment.
  ptxvm_dtype dtype;
  uint32_t rank; // 0 for a single element.
  uint64_t shape[PTXVM_MAX_AXES];
  int64_t strides[PTXVM_MAX_AXES]; // In elements, of any sign. All zero means dense, in C order.
} ptxvm_array;

// A row-major matrix whose rows start `leading` elements apart; 0 means `columns`.
static inline ptxvm_array ptxvm_matrix(ptxvm_buffer buffer, ptxvm_dtype dtype, uint64_t rows,
                                       uint64_t columns, uint64_t leading) {
  int64_t pitch = (int64_t)(leading ? leading : columns);
  ptxvm_array matrix = {buffer, 0, dtype, 2, {rows, columns}, {pitch, 1}};
  return matrix;
}

// Copies `in` to `out` so that axis i of `out` is axis axes[i] of `in`, as numpy.transpose does. A
// negative axis counts from the end. The arrays have one dtype and must not overlap.
PTXVM_API ptxvm_status ptxvm_permute(const ptxvm_array *out, const ptxvm_array *in, const int *axes,
                                     ptxvm_stream stream);

// The permute that reverses the axes: for a matrix, its transpose.
PTXVM_API ptxvm_status ptxvm_transpose(const ptxvm_array *out, const ptxvm_array *in,
                                       ptxvm_stream stream);

// A name in a map's expression. Give `array`, or `scalar` and its `dtype`.
typedef struct ptxvm_map_input {
  const char *name;
  const ptxvm_array *array;
  const void *scalar; // One element in host memory. Changing its value compiles nothing.
  ptxvm_dtype dtype;
} ptxvm_map_input;

// Sets each element of `out` to a C expression, such as "tanhf(a * b + c)", in one kernel. The
// inputs are broadcast to the shape of `out` by NumPy's rules. Each name has its input's C type
// (float for f16 and bf16, cuda::std::complex for c64 and c128), and the result is converted to the
// dtype of `out`. An input may be `out` itself, and must not overlap it otherwise. Unless inputs
// have those names, i0 to i7 are the element's index along each axis, and i its index in C order.
PTXVM_API ptxvm_status ptxvm_map(const ptxvm_array *out, const char *expression,
                                 const ptxvm_map_input *inputs, size_t input_count,
                                 ptxvm_stream stream);

typedef struct ptxvm_map_output {
  const ptxvm_array *array;
  const char *expression;
} ptxvm_map_output;

// Several maps in one kernel, which reads the inputs once. The outputs have one shape, and are
// apart from each other. Every expression sees the inputs as they were before the call.
PTXVM_API ptxvm_status ptxvm_map_many(const ptxvm_map_output *outputs, size_t output_count,
                                      const ptxvm_map_input *inputs, size_t input_count,
                                      ptxvm_stream stream);

// Describes a dense array for a map's result, all but its buffer: the inputs' broadcast shape, and
// the expression's natural dtype. It needs no device, and does not look at the inputs' buffers.
PTXVM_API ptxvm_status ptxvm_map_get_result(const char *expression, const ptxvm_map_input *inputs,
                                            size_t input_count, ptxvm_array *result);

typedef enum ptxvm_reduction {
  PTXVM_REDUCE_SUM = 1,
  PTXVM_REDUCE_PROD = 2,
  PTXVM_REDUCE_MIN = 3,
  PTXVM_REDUCE_MAX = 4,
  PTXVM_REDUCE_ARGMIN = 5, // The first such place, counting through the reduced axes in C order.
  PTXVM_REDUCE_ARGMAX = 6,
  PTXVM_REDUCE_MEAN = 7,
  PTXVM_REDUCE_ANY = 8,
  PTXVM_REDUCE_ALL = 9
} ptxvm_reduction;

// Reduces an expression of the broadcast inputs over some axes, or over all if `axes` is NULL, as
// NumPy does. `out` lacks those axes, or has them with an extent of 1, and overlaps no input. The
// same arrays give the same bits on every run.
PTXVM_API ptxvm_status ptxvm_reduce(const ptxvm_array *out, ptxvm_reduction reduction,
                                    const char *expression, const ptxvm_map_input *inputs,
                                    size_t input_count, const int *axes, size_t axis_count,
                                    ptxvm_stream stream);

// As ptxvm_map_get_result, for a reduction. The result lacks the reduced axes.
PTXVM_API ptxvm_status ptxvm_reduce_get_result(ptxvm_reduction reduction, const char *expression,
                                               const ptxvm_map_input *inputs, size_t input_count,
                                               const int *axes, size_t axis_count,
                                               ptxvm_array *result);

#ifdef __cplusplus
}
#endif

#endif
