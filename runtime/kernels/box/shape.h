// What the box kernels and their planner agree on. Both C and NVRTC compile this file.
//
// A block takes a box of the work's coordinates. It copies each input's part into shared memory as
// rows of 16-byte vectors, computes there element by element, and copies each output's rows out.
#ifndef RUNTIME_KERNELS_BOX_SHAPE_H
#define RUNTIME_KERNELS_BOX_SHAPE_H

enum {
  BOX_AXES = 9, // A caller's eight, and the bytes of an element or a reduction over nothing.
  BOX_THREADS = 256,
  BOX_RESIDENT = 5, // Blocks on a multiprocessor, for which the compiler must leave registers.
  BOX_MOST_THREADS = 640, // In a map's larger blocks, of which two have as many registers.
  BOX_VECTOR_BYTES = 16,
  BOX_SECTOR_BYTES = 32,
  BOX_PREFETCH_BYTES = 64,
  BOX_MOST_CLUSTER = 8,
  BOX_JOINING_THREADS = 1024, // In a block of a reduction's second kernel.
};

// ---- What a specialised kernel has compiled in. It is all ints, which print as one list. ----

// For n below 65536, n / radix is the high half of 2n * magic.
typedef struct box_digit {
  int radix, magic;
} box_digit;

// A mixed-radix number, from its lowest digit.
typedef struct box_digits {
  int total, count;
  box_digit at[BOX_AXES];
} box_digits;

typedef enum box_method {
  BOX_UNSTAGED, // An index, a reduction's output, or an input that its leader's rows bring.
  BOX_DIRECT,   // It skips shared memory: an output whose runs are short, or a column's one value.
  BOX_STREAMED, // An input that does so too, with one load for the columns that are abreast.
  BOX_VECTORS,  // Its rows move as aligned vectors.
  BOX_BYTES,    // Each element is a row, and moves byte by byte.
} box_method;

// What the caches are told.
typedef enum box_hint {
  BOX_NO_HINT,
  BOX_FETCH_128, // L2 fetches so many bytes round each vector, for the neighbouring box.
  BOX_FETCH_256,
  BOX_KEEP_NEAR,  // L1 keeps a small input, or all the blocks would queue for the same lines of L2.
  BOX_FETCH_ENDS, // An output's rows end beside gaps, inside sectors.
} box_hint;

// An operand's part of a box. In shared memory an element's address is congruent to its global one
// modulo 16, so aligned vectors move a row however it is aligned, and places stay linear.
typedef struct box_stage {
  int method;
  int base, mask, distance; // The box starts at base + distance + (address - distance & mask).
  int hop;                  // One step of a march.
  int pitches[BOX_AXES];
  box_digits rows; // These have only the axes that count rows, so that no walk skips any.
  int row_bits[BOX_AXES], row_pitches[BOX_AXES];
  int first, span; // A row is `span` bytes, gaps included, from `first` past its first element.
  box_digit lanes; // The threads that share a row, ...
  int passes;      // ... and the most vectors that each of them takes.
  int cut;         // The cut along which an output's rows go on in the next box, or -1.
  int hint;        // A box_hint.
} box_stage;

typedef struct box_shape {
  int threads;
  // The axes that have several boxes, in the order in which blocks go along them. A reduction's own
  // come after the others.
  int kept_cuts, cuts;
  int cut_axes[BOX_AXES];
  int steps[BOX_AXES]; // From one box to the next, for each cut.
  int halo;            // Whether a box reaches into the next, so that the two share no sector.
  int direct;          // Whether the outputs are BOX_DIRECT.
  // A thread takes a place in the slab, and marches from there along one axis. Its stride is the
  // slab's radix for that axis. The slab and the outputs have a digit for each of the first axes.
  box_digits slab;
  box_digit march_stride;
  int march_axis, march_extent;
  // Unless each march is the whole of an output, a reduction has a cell in shared memory for each
  // place in the slab. The axes of its outputs come all before or all after those of their
  // partners.
  int alone, cells;
  int abreast; // The columns that a thread streams at once, or 0.
  box_digits outputs;
  int partners, partners_first;
  box_digit low_digits; // Whichever of the two come first, taken together.
} box_shape;

// ---- What every kernel takes as an argument ----

typedef struct box_cut {
  unsigned boxes;
  unsigned magic, shift; // n / boxes is (high half of n * magic + n) >> shift, for n below 2^31.
} box_cut;

// The last box along an axis moves back until it fits, and owns only what it does not overlap.
typedef struct box_grid {
  box_cut cuts[BOX_AXES];
  int overlaps[BOX_AXES]; // By axis.
  unsigned kept_boxes, reduced_boxes;
  unsigned splits;    // Blocks that share the boxes of one output.
  unsigned clustered; // Whether they are a cluster, and need no second kernel.
  unsigned lanes;     // Outputs in a block of the second kernel.
  unsigned unused;
} box_grid;

typedef struct box_reach {
  long long strides[BOX_AXES]; // In bytes.
  long long row_strides[BOX_AXES];
  long long low, high;             // No load goes outside these offsets.
  long long inner_low, inner_high; // Nor would any, of a box that starts between these.
  int row_overlaps[BOX_AXES + 1];
} box_reach;

#endif
