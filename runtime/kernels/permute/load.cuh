// Part of tiles.cu: from the source to shared memory.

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

// How far the tile goes from its first element in the source, forwards or else backwards.
template <bool FORWARDS, int AXIS = 0>
__device__ __forceinline__ offset_t source_reach(const Tile &tile, const long long *stride) {
  constexpr Side side = Source::side();
  if constexpr (AXIS == side.axes) {
    return FORWARDS ? ELEMENT_BYTES : 0;
  } else {
    constexpr int extent = side.extent[AXIS], cut = side.cut[AXIS];
    int steps = extent;
    if constexpr (cut != WHOLE) steps = min(extent, tile.remaining[cut]);
    const offset_t step = stride[AXIS];
    return (steps - 1) * (step > 0 == FORWARDS ? step : 0) +
           source_reach<FORWARDS, AXIS + 1>(tile, stride);
  }
}

// A vector may overhang a run's end as long as it stays within the array.
__device__ __forceinline__ void load_vectors(const Tile &tile, const permute_arguments &arguments,
                                             long long origin) {
  constexpr Side side = Source::side();
  const long long *stride = arguments.source_stride;
  const bool may_overhang = arguments.high > 0;
  const int available = bytes_available<Source>(tile);
  const int length = min(available, RUN_BYTES<Source>);
  constexpr bool aligned = side.alignment >= VECTOR;
  const bool overhang_head =
      aligned || continues_a_run<Source>(tile) ||
      (may_overhang && origin + source_reach<false>(tile, stride) - VECTOR >= arguments.low);
  const bool overhang_tail =
      (aligned && length % VECTOR == 0) || available >= length + VECTOR ||
      (may_overhang && origin + source_reach<true>(tile, stride) + VECTOR <= arguments.high);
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
