// The checks on a map's expression and inputs that need no device.
#ifndef RUNTIME_KERNELS_MAP_INPUTS_H
#define RUNTIME_KERNELS_MAP_INPUTS_H

#include <ptxvm/kernels.h>

enum { MAP_MOST_NAME_BYTES = 64, MAP_MOST_EXPRESSION_BYTES = 1 << 16 };

// How messages name an input: "input 'a'".
typedef struct map_label {
  char text[MAP_MOST_NAME_BYTES + sizeof "input ''"];
} map_label;

typedef struct map_call {
  const char *expression;
  const ptxvm_map_input *inputs;
  size_t input_count;
} map_call;

ptxvm_status map_check_call(const map_call *call);

map_label map_input_label(const ptxvm_map_input *input);

static inline ptxvm_dtype map_input_dtype(const ptxvm_map_input *input) {
  return input->array ? input->array->dtype : input->dtype;
}

// Grows the rank and shape of `result` to those of its broadcast with every input.
ptxvm_status map_broadcast(const map_call *call, ptxvm_array *result);

#endif
