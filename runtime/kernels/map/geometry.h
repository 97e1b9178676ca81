// What the host agrees on with the flat loop and with reductions. Both C and NVRTC compile this
// file.
#ifndef RUNTIME_KERNELS_MAP_GEOMETRY_H
#define RUNTIME_KERNELS_MAP_GEOMETRY_H

// One axis of an array. For n below half the index type's range, n / extent is
// (high half of n * magic + n) >> shift.
typedef struct map_axis {
  long long stride; // In bytes.
  unsigned long long extent;
  unsigned long long magic;
  unsigned long long shift;
} map_axis;

// How an array advances from one output element to the next.
typedef enum map_step {
  MAP_STEP_UNIT, // By one element: a run is one vector.
  MAP_STEP_ZERO, // Not at all: a run is one element, repeated.
  MAP_STEP_ANY,  // A run is gathered element by element.
} map_step;

// The flat loop's elements are a head, a body of whole blocks that starts on an aligned output
// address, and a tail. The first `edge_blocks` blocks take the head and the tail.
typedef struct map_flat_domain {
  unsigned long long count;
  unsigned long long head;
  unsigned long long body;
  unsigned long long edge_blocks;
} map_flat_domain;

// A reduction's arguments that are no part of its plan.
typedef struct reduce_part {
  long long count;       // Of the values in each output, for a mean.
  long long first_index; // For argmin and argmax.
  int has_earlier, has_later;
} reduce_part;

#endif
