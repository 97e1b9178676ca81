// A map or a reduction as it was asked for, and the checks on it that need no device. The public
// functions are thin layers over these; the commands, which work a part at a time, call them too.
#ifndef RUNTIME_KERNELS_MAP_CALL_H
#define RUNTIME_KERNELS_MAP_CALL_H

#include <ptxvm/kernels.h>

typedef struct map_call {
  const ptxvm_map_output *outputs;
  size_t output_count;
  const ptxvm_map_input *inputs;
  size_t input_count;
  uint32_t
      plain_scalars; // A bit for each input that counts as a literal would, whatever its dtype.
  bool is_quiet;     // The expression's warnings have been given.

  // Where the arrays are a part of a larger whole, which the indices count through. Else NULL.
  const uint64_t *whole_shape;
  const uint64_t *origin;
} map_call;

enum { REDUCE_CARRY_BYTES = 32 };

typedef struct reduce_call {
  map_call map; // With one output.
  ptxvm_reduction reduction;
  const int *axes; // NULL for all.
  size_t axis_count;

  // Parts along the reduced axes hand their results on through `carry`, which has
  // REDUCE_CARRY_BYTES for each element of a dense output. Only the last part writes the output.
  ptxvm_buffer carry;
  bool has_earlier_parts, has_later_parts;
} reduce_call;

ptxvm_status map_run(const map_call *call, ptxvm_stream stream);
ptxvm_status reduce_run(const reduce_call *call, ptxvm_stream stream);

// The outputs' arrays are NULL. The first gives one result for each output, and broadcasts from the
// shape that it finds in results[0].
ptxvm_status map_get_results(const map_call *call, ptxvm_array *results);
ptxvm_status reduce_get_result(const reduce_call *call, ptxvm_array *result);

// A bit for each of `rank` axes that the call reduces.
ptxvm_status reduce_get_axes(const reduce_call *call, uint32_t rank, uint32_t *reduced);

// "sum", or NULL for what is no reduction.
const char *reduce_name(ptxvm_reduction reduction);

ptxvm_status map_check_call(const map_call *call);

// Grows the rank and shape of `result` to those of its broadcast with every input.
ptxvm_status map_broadcast(const map_call *call, ptxvm_array *result);

#endif
