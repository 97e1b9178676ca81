// Part of tiles.cu: the tile's shape, and how threads find its rows on either side.

typedef unsigned char byte;
typedef OFFSET_TYPE offset_t; // holds any distance from a Tile's addresses

constexpr int VECTOR = PERMUTE_VECTOR_BYTES;
constexpr int PER_VECTOR = VECTOR / ELEMENT_BYTES;
constexpr int WHOLE = -1;

// How one side walks the tile: the run's axes, innermost first, then the axes that count rows.
struct Side {
  int run_axes, axes;
  int grain;     // vectors move in aligned groups of this many bytes; 0: element by element
  int alignment; // of the start of every run
  int vectors;   // the most vectors in a row
  int rows;      // fewer than the extents give, where only the start of a halo's step is needed
  int skewed;    // the axis whose place in shared memory moves on by SKEW every PER_VECTOR steps
  int extent[PERMUTE_MAX_AXES];
  int shared_stride[PERMUTE_MAX_AXES];
  int cut[PERMUTE_MAX_AXES]; // which cut this axis is, or WHOLE
};

struct Source {
  static constexpr int INDEX = 0;
  static __device__ constexpr Side side() { return SOURCE; }
};
struct Target {
  static constexpr int INDEX = 1;
  static __device__ constexpr Side side() { return TARGET; }
};

// One block's box.
struct Tile {
  const byte *source;
  byte *target;
  offset_t start[2];               // from those two addresses to the box, by each side's INDEX
  int shared;                      // an address in the shared window
  int before[PERMUTE_MAX_CUTS];    // whether other tiles precede this one along each cut axis
  int remaining[PERMUTE_MAX_CUTS]; // steps from the tile's start to the end of each cut axis
};

struct Row {
  offset_t global;
  int shared;
  bool inside;
};

template <int BYTES> struct Bits;
template <> struct Bits<1> { typedef unsigned char type; };
template <> struct Bits<2> { typedef unsigned short type; };
template <> struct Bits<4> { typedef unsigned type; };
template <> struct Bits<8> { typedef uint2 type; };
template <> struct Bits<16> { typedef uint4 type; };
typedef Bits<ELEMENT_BYTES>::type element_t;

__device__ __forceinline__ byte *in_shared(int address) {
  return (byte *)__cvta_shared_to_generic((unsigned)address);
}

// Stops the compiler from regrouping a sum, which would cost an addition for each element where a
// load's constant offset does it for nothing.
__device__ __forceinline__ int sealed(int value) {
  asm("" : "+r"(value));
  return value;
}

template <class S> __device__ constexpr int volume(int first_axis, int end_axis) {
  int product = 1;
  for (int axis = first_axis; axis < end_axis; axis++) product *= S::side().extent[axis];
  return product;
}

template <class S> constexpr int RUN_BYTES = volume<S>(0, S::side().run_axes) * ELEMENT_BYTES;
// Only a run's outermost axis can be cut.
template <class S>
constexpr int RUN_CUT = S::side().run_axes ? S::side().cut[S::side().run_axes - 1] : WHOLE;
template <class S>
constexpr int RUN_STEP_BYTES = volume<S>(0, S::side().run_axes - 1) * ELEMENT_BYTES;

// The smallest shift with which one 32-bit product divides every n < limit exactly, or -1.
__device__ constexpr int exact_shift(unsigned long long divisor, unsigned long long limit) {
  for (int shift = 0; shift < 32; shift++) {
    unsigned long long multiplier = ((1ull << shift) + divisor - 1) / divisor;
    unsigned long long excess = multiplier * divisor - (1ull << shift);
    if (multiplier * limit < (1ull << 32) && excess * limit < (1ull << shift)) return shift;
  }
  return -1;
}

// The compiler's own division by a constant serves every 32-bit n, at twice the cost.
template <unsigned DIVISOR, unsigned LIMIT> __device__ __forceinline__ unsigned divide(unsigned n) {
  constexpr int shift = exact_shift(DIVISOR, LIMIT);
  if constexpr (DIVISOR >= LIMIT)
    return 0;
  else if constexpr (shift < 0 || (DIVISOR & (DIVISOR - 1)) == 0)
    return n / DIVISOR;
  else
    return n * (unsigned)(((1ull << shift) + DIVISOR - 1) / DIVISOR) >> shift;
}

// Adds the axes from AXIS outwards to a row's place; `index` counts through them.
template <class S, int AXIS = S::side().run_axes>
__device__ __forceinline__ Row find_row(const Tile &tile, const long long *stride, unsigned index,
                                        Row row) {
  constexpr Side side = S::side();
  if constexpr (AXIS == side.axes) {
    return row;
  } else {
    constexpr int extent = side.extent[AXIS], cut = side.cut[AXIS];
    constexpr int shared_stride = side.shared_stride[AXIS];
    unsigned outer = divide<extent, volume<S>(AXIS, side.axes)>(index);
    int step = index - outer * extent;
    row.global += step * (offset_t)stride[AXIS];
    row.shared += step * shared_stride;
    if constexpr (AXIS == side.skewed) row.shared += (unsigned)step / PER_VECTOR * SKEW;
    if constexpr (cut != WHOLE) row.inside &= step < tile.remaining[cut];
    return find_row<S, AXIS + 1>(tile, stride, outer, row);
  }
}

// Calls visit(row, column) for the thread's share of a grid of COLUMNS slots in each row, and for
// some rows that are not `inside`: loads that skip those without a branch overlap better.
template <class S, int COLUMNS, int UNROLL, class Visit>
__device__ __forceinline__ void for_each_slot(const Tile &tile, const long long *stride,
                                              Visit visit) {
  constexpr unsigned slots = S::side().rows * COLUMNS;
  if constexpr (slots > 0) {
#pragma unroll UNROLL
    for (unsigned first = 0; first < slots; first += THREADS) {
      unsigned slot = first + threadIdx.x;
      unsigned index = divide<COLUMNS, slots>(slot);
      Row row = find_row<S>(tile, stride, index, {tile.start[S::INDEX], 0, true});
      if (slots % THREADS != 0) row.inside &= slot < slots;
      visit(row, (int)(slot - index * COLUMNS));
    }
  }
}

// Bytes from the start of the tile's runs to where the array's own runs end, if that is near.
template <class S> __device__ __forceinline__ int bytes_available(const Tile &tile) {
  if constexpr (RUN_CUT<S> == WHOLE)
    return RUN_BYTES<S>;
  else
    return min(tile.remaining[RUN_CUT<S>], 2 * RUN_BYTES<S> / RUN_STEP_BYTES<S>) *
           RUN_STEP_BYTES<S>;
}

template <class S> __device__ __forceinline__ bool continues_a_run(const Tile &tile) {
  if constexpr (RUN_CUT<S> == WHOLE)
    return false;
  else
    return tile.before[RUN_CUT<S>];
}

// How far the start of a run lies past a multiple of the side's grain.
template <class S> __device__ __forceinline__ int misalignment(const byte *base, offset_t offset) {
  constexpr Side side = S::side();
  if constexpr (side.alignment >= side.grain)
    return 0;
  else
    return ((unsigned)(unsigned long long)base + (unsigned)offset) & (side.grain - side.alignment);
}

// The bytes of a run before its first aligned grain.
template <class S> __device__ __forceinline__ int head_bytes(const byte *base, Row row) {
  return -misalignment<S>(base, row.global) & (S::side().grain - 1);
}
