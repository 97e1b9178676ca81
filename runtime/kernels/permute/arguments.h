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

typedef struct {
  unsigned radix;
  unsigned multiplier, shift; // n / radix == (mulhi(n, multiplier) + n) >> shift, for n < 2^31
} permute_radix;

// One digit of a mixed-radix index, and how far a step of it moves in each array, in bytes.
typedef struct {
  long long source_step;
  long long target_step;
  permute_radix base;
  unsigned cut_step[PERMUTE_MAX_CUTS]; // in tiles, or for planes.cu in steps
  unsigned unused;
} permute_digit;

typedef struct {
  // Strides in bytes of the tile's axes, in the order in which each side walks them.
  long long source_stride[PERMUTE_MAX_AXES];
  long long target_stride[PERMUTE_MAX_AXES];
  long long cut_extent[PERMUTE_MAX_CUTS];
  long long low, high; // a load may take in other bytes of the source between these offsets
  unsigned element_bytes;
  unsigned digit_count;
  unsigned index_count; // tiles, or elements for the kernel that has no tiles
  permute_digit digit[PERMUTE_MAX_DIGITS];
} permute_arguments;

// ---- For tables.cu ----

enum { TABLE_MOST_THREADS = 512, TABLE_ENTRY_BYTES = 16, TABLE_WORD_BYTES = 4 };

// A step of a digit adds to two sums, whose meanings depend on the list that it is in.
typedef struct {
  long long offset;
  int place;
  permute_radix base;
} table_digit;

// One side of the array as rows, each a contiguous run. A tile has a part of some of them.
typedef struct {
  long long run_bytes;
  int part_bytes, reach_bytes; // from one tile to the next along a run, and that with the halo
  unsigned all_rows;           // that are numbered together, as the other side's run passes them
  int part_rows, reach_rows;   // as for bytes. The first is 0 where both runs end in one axis.
  int cut;                     // the digit of the block's index that counts the parts of a run
  int first_digit, end_digit;  // of a row's number
  int table;                   // where the tile's rows are listed in shared memory
  int unused;
} table_side;

typedef struct {
  permute_radix cuts[PERMUTE_MAX_CUTS]; // the rest of a block's index counts the other axes
  table_side source, target;
  long long low, high;        // no load goes outside these offsets
  int size_shift, lane_shift; // logarithms: of an element's bytes, and of a target row's threads
  int pitch;                  // of the source's rows, which come first in shared memory
  unsigned vectors, magic;    // the most in one of those, and 2^31 / vectors rounded up
  int columns, copy_pitch;    // where the columns are listed, and how far apart the list's copies
  int is_ragged;              // whether the target's rows may end inside sectors
  // Where both runs end in one axis, a tile's part of the target's may fold into several rows.
  permute_radix fold_rows;
  int folds, fold_bytes, fold_place;
  int end_digit, unused;
  table_digit digit[3 * PERMUTE_MAX_AXES]; // the source's rows', the target's, and the columns'
} table_arguments;

#ifdef __CUDACC__
// Returns the lowest digit, and leaves the others.
__device__ __forceinline__ unsigned take_digit(unsigned &index, const permute_radix &base) {
  const unsigned rest = (__umulhi(index, base.multiplier) + index) >> base.shift;
  const unsigned step = index - rest * base.radix;
  index = rest;
  return step;
}
#endif

#endif
