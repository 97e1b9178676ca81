// What the permute kernels get at launch. The host includes this file, and NVRTC reads it ahead of
// each kernel's source, so it names no other header and uses only built-in types.
#ifndef RUNTIME_KERNELS_PERMUTE_ARGUMENTS_H
#define RUNTIME_KERNELS_PERMUTE_ARGUMENTS_H

enum {
  PERMUTE_MAX_AXES = 9, // the caller's eight, and the parts of an element that is not aligned
  PERMUTE_MAX_DIGITS = PERMUTE_MAX_AXES + 1, // the order of the tiles may split one axis in two
  PERMUTE_MAX_CUTS = 2,                      // axes of which a tile holds a part
  PERMUTE_VECTOR_BYTES = 16,
};

// The tile of planes.cu. For bytes that move as words, it has twice the rows and the columns.
enum { PERMUTE_PLANE_THREADS = 256, PERMUTE_PLANE_SIDE = 64, PERMUTE_BYTES_IN_WORDS = 0 };
#define PERMUTE_PLANE_ROWS(element_bytes) (PERMUTE_PLANE_SIDE / ((element_bytes) < 8 ? 1 : 2))

// One digit of a mixed-radix index, and how far a step of it moves in each array, in bytes.
typedef struct {
  long long source_step;
  long long target_step;
  unsigned radix;
  unsigned multiplier; // n / radix == (mulhi(n, multiplier) + n) >> shift, for n < 2^31
  unsigned shift;
  unsigned cut_step[PERMUTE_MAX_CUTS]; // in tiles, or for planes.cu in steps
  unsigned unused;
} permute_digit;

typedef struct {
  // Strides in bytes of the tile's axes, in the order in which each side walks them.
  long long source_stride[PERMUTE_MAX_AXES];
  long long target_stride[PERMUTE_MAX_AXES];
  long long cut_extent[PERMUTE_MAX_CUTS];
  long long dense_source_bytes; // 0 when the source has gaps, which must not be read
  unsigned element_bytes;
  unsigned digit_count;
  unsigned index_count; // tiles, or elements for the kernel that has no tiles
  permute_digit digit[PERMUTE_MAX_DIGITS];
} permute_arguments;

#endif
