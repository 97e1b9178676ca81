// The tiled permute: a block moves one box of the array through shared memory.
//
// Each side (source, target) sees the box as rows, each a contiguous run of bytes that may span
// several axes. Shared memory holds the source's rows, each at an address congruent to its global
// one modulo 16, so aligned 16-byte copies fill it however the rows are aligned, and an element's
// place is still linear in its coordinates. The target's rows are gathered from there into aligned
// 16-byte stores. Only the ends of a run move element by element.
//
// The host puts arguments.h and these macros ahead of this file (see specialise.c):
//   ELEMENT_BYTES, THREADS, RESIDENT_BLOCKS
//   SOURCE, TARGET  initialisers of Side
//   DIGITS          of the block's index
//   CUT_TILES       the tile's extent along each cut axis, or 0
//   OFFSET_TYPE     int, or long long
//   HALO            steps loaded past the target's run, so that tiles share no sector; or 0
//   SKEW, ROTATE    the two remedies for bank conflicts, besides padding
//   ASYNC           whether to load with cp.async, where the GPU has it
//   ARGUMENTS       if defined, the initialiser of what would be the kernel's third parameter

typedef unsigned char byte;
typedef OFFSET_TYPE offset_t; // holds any distance within one tile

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
  static __device__ constexpr Side side() { return SOURCE; }
};
struct Target {
  static __device__ constexpr Side side() { return TARGET; }
};

// One block's box.
struct Tile {
  const byte *source;
  byte *target;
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

// ---- Arithmetic on the tile's shape ----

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
                                        Row row = {0, 0, true}) {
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
      Row row = find_row<S>(tile, stride, index);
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

// ---- From the source to shared memory ----

constexpr bool USE_CP_ASYNC = ASYNC && __CUDA_ARCH__ >= 800;

// The hint has L2 fetch the rest of the line, which a neighbouring tile is about to want.
template <int BYTES>
__device__ __forceinline__ void start_copy_if(bool wanted, int shared, const byte *global) {
  if constexpr (USE_CP_ASYNC && BYTES == VECTOR) {
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0;"
                 "@p cp.async.cg.shared.global.L2::256B [%0], [%1], 16; }"
                 :
                 : "r"(shared), "l"(global), "r"((int)wanted));
  } else if constexpr (USE_CP_ASYNC && BYTES >= 4) {
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0;"
                 "@p cp.async.ca.shared.global [%0], [%1], %3; }"
                 :
                 : "r"(shared), "l"(global), "r"((int)wanted), "n"(BYTES));
  } else {
    typedef typename Bits<BYTES>::type bits_t;
    if (wanted) *(bits_t *)in_shared(shared) = __ldg((const bits_t *)global);
  }
}

__device__ __forceinline__ void finish_copies() {
  if constexpr (USE_CP_ASYNC) asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
}

// The distance from the tile's first byte in the source to just past its last.
template <int AXIS = 0>
__device__ __forceinline__ offset_t source_span(const Tile &tile, const long long *stride) {
  constexpr Side side = Source::side();
  if constexpr (AXIS == side.axes) {
    return ELEMENT_BYTES;
  } else {
    constexpr int extent = side.extent[AXIS], cut = side.cut[AXIS];
    int steps = extent;
    if constexpr (cut != WHOLE) steps = min(extent, tile.remaining[cut]);
    return (steps - 1) * (offset_t)stride[AXIS] + source_span<AXIS + 1>(tile, stride);
  }
}

// A vector may overhang a run's end where the bytes there are other elements of the source.
__device__ __forceinline__ void load_vectors(const Tile &tile, const permute_arguments &arguments,
                                             long long origin) {
  constexpr Side side = Source::side();
  const long long *stride = arguments.source_stride;
  const long long dense_bytes = arguments.dense_source_bytes;
  const int available = bytes_available<Source>(tile);
  const int length = min(available, RUN_BYTES<Source>);
  constexpr bool aligned = side.alignment >= VECTOR;
  const bool overhang_head =
      aligned || continues_a_run<Source>(tile) || (dense_bytes && origin >= VECTOR);
  const bool overhang_tail =
      (aligned && length % VECTOR == 0) || available >= length + VECTOR ||
      (dense_bytes && origin + source_span(tile, stride) + VECTOR <= dense_bytes);
  const int lowest = overhang_head ? -VECTOR : 0;
  const int highest = overhang_tail ? length - 1 : length - VECTOR;

  for_each_slot<Source, side.vectors, 16>(tile, stride, [&](Row row, int column) {
    int at = column * VECTOR - misalignment<Source>(tile.source, row.global);
    start_copy_if<VECTOR>(row.inside & (at >= lowest) & (at <= highest),
                          tile.shared + row.shared + at, tile.source + (row.global + at));
  });

  // Loads the elements from `first` to `end` that a vector could not, one in each column.
  auto load_loose = [&](Row row, int column, int first, int end) {
    int at = first + column * ELEMENT_BYTES;
    start_copy_if<ELEMENT_BYTES>(row.inside && at < end, tile.shared + row.shared + at,
                                 tile.source + (row.global + at));
  };
  if (!overhang_head)
    for_each_slot<Source, PER_VECTOR, 2>(tile, stride, [&](Row row, int column) {
      load_loose(row, column, 0, min(head_bytes<Source>(tile.source, row), length));
    });
  if (!overhang_tail)
    for_each_slot<Source, PER_VECTOR, 2>(tile, stride, [&](Row row, int column) {
      int head = head_bytes<Source>(tile.source, row);
      int tail = head + ((length - head) & -VECTOR);
      load_loose(row, column, max(tail, overhang_head ? 0 : head), length);
    });
}

__device__ __forceinline__ void load_elements(const Tile &tile, const long long *stride) {
  for_each_slot<Source, 1, 16>(tile, stride, [&](Row row, int) {
    start_copy_if<ELEMENT_BYTES>(row.inside, tile.shared + row.shared, tile.source + row.global);
  });
}

// ---- From shared memory to the target ----

// Adds to `place` what the axes from AXIS outwards contribute to the place of a target run's
// element, over what it would be if the run's innermost axis went on for ever.
template <int AXIS> __device__ __forceinline__ int add_wraps(int place, unsigned position) {
  constexpr Side side = Target::side();
  if constexpr (AXIS >= side.run_axes) {
    return place;
  } else {
    constexpr int limit = (RUN_BYTES<Target> + HALO * RUN_STEP_BYTES<Target>) / ELEMENT_BYTES;
    constexpr int inner = side.extent[AXIS - 1];
    constexpr int skews = AXIS - 1 == side.skewed ? inner / PER_VECTOR * SKEW : 0;
    constexpr int jump = side.shared_stride[AXIS] - inner * side.shared_stride[AXIS - 1] - skews;
    place += divide<volume<Target>(0, AXIS), limit>(position) * jump;
    return add_wraps<AXIS + 1>(sealed(place), position);
  }
}

// The element `next` places after `position` in a target run, which starts at `row`.
__device__ __forceinline__ element_t fetch(int row, unsigned position, int next = 0) {
  constexpr Side side = Target::side();
  constexpr int stride = side.shared_stride[0];
  int place = sealed(row + position * stride);
  if constexpr (side.skewed == 0) place += (position + next) / PER_VECTOR * SKEW;
  return *(const element_t *)(in_shared(add_wraps<1>(place, position + next)) + next * stride);
}

// Packs the elements of one 32-bit word, or fetches one larger element.
typedef Bits<(ELEMENT_BYTES < 4 ? 4 : ELEMENT_BYTES)>::type unit_t;
constexpr int UNITS = VECTOR / sizeof(unit_t);
constexpr int PER_UNIT = PER_VECTOR / UNITS;

__device__ __forceinline__ unit_t gather_unit(int row, unsigned position, int next) {
#if ELEMENT_BYTES == 1
  unit_t low = __byte_perm(fetch(row, position, next), fetch(row, position, next + 1), 0x40);
  unit_t high = __byte_perm(fetch(row, position, next + 2), fetch(row, position, next + 3), 0x40);
  return __byte_perm(low, high, 0x5410);
#elif ELEMENT_BYTES == 2
  return __byte_perm(fetch(row, position, next), fetch(row, position, next + 1), 0x5410);
#else
  return fetch(row, position, next);
#endif
}

// Lanes that lie 16 bytes apart in the target would meet in a quarter of the banks. With ROTATE,
// each group of eight lanes starts at another unit of its vector, and puts them in order after.
__device__ __forceinline__ uint4 gather_vector(int row, unsigned position) {
  // Left to itself, the compiler keeps a register for each element's quotients from slot to slot.
  if (Target::side().run_axes > 1) position = sealed(position);
  const unsigned turn = ROTATE ? threadIdx.x / 8 % UNITS : 0;
  union {
    unit_t unit[UNITS];
    uint4 vector;
  } gathered, turned;
#pragma unroll
  for (unsigned i = 0; i < UNITS; i++)
    gathered.unit[i] = ROTATE ? gather_unit(row, position + (i ^ turn) * PER_UNIT, 0)
                              : gather_unit(row, position, i * PER_UNIT);
#pragma unroll
  for (unsigned bit = 1; bit < UNITS; bit *= 2) {
#pragma unroll
    for (unsigned i = 0; i < UNITS; i++)
      turned.unit[i] = turn & bit ? gathered.unit[i ^ bit] : gathered.unit[i];
    gathered.vector = turned.vector;
  }
  return gathered.vector;
}

// The bytes [head, tail) of a run are whole grains. With a halo, a tile writes every grain that
// starts in its run, so that two tiles never share one.
struct Window {
  int head, tail, end;
};

__device__ __forceinline__ Window find_window(const Tile &tile, Row row, int available) {
  constexpr int grain = Target::side().grain;
  const int head = head_bytes<Target>(tile.target, row);
  const int reach =
      HALO ? head + ((RUN_BYTES<Target> - head + grain - 1) & -grain) : RUN_BYTES<Target>;
  const int end = min(available, reach);
  return {head, head + (max(end - head, 0) & -grain), end};
}

__device__ __forceinline__ void store_vectors(const Tile &tile, const long long *stride) {
  constexpr Side side = Target::side();
  const int available = bytes_available<Target>(tile);

  for_each_slot<Target, side.vectors, 2>(tile, stride, [&](Row row, int column) {
    Window window = find_window(tile, row, available);
    int at = window.head + column * VECTOR;
    if (!row.inside | (at >= window.tail)) return;
    *(uint4 *)(tile.target + (row.global + at)) =
        gather_vector(tile.shared + row.shared, (unsigned)at / ELEMENT_BYTES);
  });

  // Stores the elements from `first` to `end` that fill no grain, one in each column.
  auto store_loose = [&](Row row, int column, int first, int end) {
    int at = first + column * ELEMENT_BYTES;
    if (!row.inside | (at >= end)) return;
    *(element_t *)(tile.target + (row.global + at)) =
        fetch(tile.shared + row.shared, (unsigned)at / ELEMENT_BYTES);
  };
  constexpr int columns = side.grain / ELEMENT_BYTES;
  constexpr bool aligned = side.alignment >= side.grain;
  if (!aligned && !(HALO && continues_a_run<Target>(tile)))
    for_each_slot<Target, columns, 2>(tile, stride, [&](Row row, int column) {
      Window window = find_window(tile, row, available);
      store_loose(row, column, 0, min(window.head, window.end));
    });
  const bool whole_grains = HALO ? available >= RUN_BYTES<Target> + side.grain - side.alignment
                                 : aligned && min(available, RUN_BYTES<Target>) % side.grain == 0;
  if (!whole_grains)
    for_each_slot<Target, columns, 2>(tile, stride, [&](Row row, int column) {
      Window window = find_window(tile, row, available);
      store_loose(row, column, window.tail, window.end);
    });
}

__device__ __forceinline__ void store_elements(const Tile &tile, const long long *stride) {
  for_each_slot<Target, 1, 8>(tile, stride, [&](Row row, int) {
    if (row.inside)
      *(element_t *)(tile.target + row.global) =
          *(const element_t *)in_shared(tile.shared + row.shared);
  });
}

// ---- The block ----

__device__ __forceinline__ void move_block(byte *target, const byte *source,
                                           const permute_arguments &arguments) {
  extern __shared__ uint4 shared[];
  __builtin_assume(threadIdx.x < THREADS);
  long long source_origin = 0, target_origin = 0;
  unsigned index = blockIdx.x, along[PERMUTE_MAX_CUTS] = {};
#pragma unroll
  for (int i = 0; i < DIGITS; i++) {
    const permute_digit &digit = arguments.digit[i];
    unsigned outer =
        i + 1 < DIGITS ? (__umulhi(index, digit.multiplier) + index) >> digit.shift : 0;
    unsigned step = index - outer * digit.radix;
    source_origin += step * digit.source_step;
    target_origin += step * digit.target_step;
#pragma unroll
    for (int cut = 0; cut < PERMUTE_MAX_CUTS; cut++) along[cut] += step * digit.cut_step[cut];
    index = outer;
  }

  Tile tile = {source + source_origin, target + target_origin};
  tile.shared = (int)__cvta_generic_to_shared(shared) + misalignment<Source>(tile.source, 0);
  constexpr int cut_tile[PERMUTE_MAX_CUTS] = CUT_TILES;
#pragma unroll
  for (int cut = 0; cut < PERMUTE_MAX_CUTS; cut++) {
    if (cut_tile[cut] == 0) continue;
    long long remaining = arguments.cut_extent[cut] - (long long)along[cut] * cut_tile[cut];
    if (remaining <= 0) return; // the order's groups need not divide the axis
    tile.before[cut] = along[cut] > 0;
    tile.remaining[cut] = (int)min(remaining, 1ll << 30);
  }

  if constexpr (Source::side().grain)
    load_vectors(tile, arguments, source_origin);
  else
    load_elements(tile, arguments.source_stride);
  finish_copies();
  if constexpr (Target::side().grain)
    store_vectors(tile, arguments.target_stride);
  else
    store_elements(tile, arguments.target_stride);
}

#ifdef ARGUMENTS
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    permute_tiles(byte *target, const byte *source) {
  constexpr permute_arguments arguments = ARGUMENTS;
  move_block(target, source, arguments);
}
#else
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    permute_tiles(byte *target, const byte *source, const permute_arguments arguments) {
  move_block(target, source, arguments);
}
#endif
