// Part of tiles.cu: from shared memory to the target.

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
  const bool whole_grains =
      HALO ? available >= RUN_BYTES<Target> + side.grain - side.alignment
           : aligned && !(min(available, RUN_BYTES<Target>) & (side.grain - 1));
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
