// The permute for a transpose that takes little longer than its launch, and so has no time to find
// boxes. A block turns one tile of the plane of the two sides' innermost axes. The host puts
// arguments.h ahead of it.

// A block's tile. Its rows are the source's, and the counts run to the ends of the array.
struct Plane {
  char *target;
  const char *source;
  long long target_pitch, source_pitch;
  int columns, rows;
};

constexpr int PLANE_WARPS = PERMUTE_PLANE_THREADS / 32;
extern __shared__ uint4 plane_vectors[];

template <class T> __device__ void turn_elements(Plane at) {
  constexpr int COLUMNS = PERMUTE_PLANE_SIDE, ROWS = PERMUTE_PLANE_ROWS(sizeof(T));
  auto *tile = reinterpret_cast<T(*)[COLUMNS + (sizeof(T) + 3) / 4 * 4 / sizeof(T)]>(plane_vectors);
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  T held[ROWS / PLANE_WARPS][COLUMNS / 32];
  at.source += warp * at.source_pitch + lane * sizeof(T);
#pragma unroll
  for (int i = 0; i < ROWS; i += PLANE_WARPS, at.source += PLANE_WARPS * at.source_pitch)
#pragma unroll
    for (int j = 0; j < COLUMNS; j += 32)
      held[i / PLANE_WARPS][j / 32] = i + warp < at.rows && j + lane < at.columns
                                          ? reinterpret_cast<const T *>(at.source)[j]
                                          : T();
#pragma unroll
  for (int i = 0; i < ROWS; i += PLANE_WARPS)
#pragma unroll
    for (int j = 0; j < COLUMNS; j += 32) tile[i + warp][j + lane] = held[i / PLANE_WARPS][j / 32];
  __syncthreads();
  at.target += warp * at.target_pitch + lane * sizeof(T);
#pragma unroll
  for (int j = 0; j < COLUMNS; j += PLANE_WARPS, at.target += PLANE_WARPS * at.target_pitch)
#pragma unroll
    for (int i = 0; i < ROWS; i += 32) {
      const T value = tile[i + lane][j + warp];
      if (j + warp < at.columns & i + lane < at.rows) reinterpret_cast<T *>(at.target)[i] = value;
    }
}

// Bytes whose rows are whole words. A thread turns squares of four by four in its registers.
__device__ void turn_words(Plane at) {
  auto *tile = reinterpret_cast<unsigned(*)[32][33]>(plane_vectors);
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  unsigned held[32 / PLANE_WARPS][4];
  at.source += 4 * (warp * at.source_pitch + lane);
#pragma unroll
  for (int i = 0; i < 32; i += PLANE_WARPS, at.source += 4 * PLANE_WARPS * at.source_pitch)
#pragma unroll
    for (int row = 0; row < 4; row++)
      held[i / PLANE_WARPS][row] =
          4 * (i + warp) < at.rows && 4 * lane < at.columns
              ? *reinterpret_cast<const unsigned *>(at.source + row * at.source_pitch)
              : 0;
#pragma unroll
  for (int i = 0; i < 32; i += PLANE_WARPS)
#pragma unroll
    for (int column = 0; column < 4; column++) {
      const unsigned *rows = held[i / PLANE_WARPS], pair = column < 2 ? 0x5140 : 0x7362;
      tile[column][lane][i + warp] =
          __byte_perm(__byte_perm(rows[0], rows[1], pair), __byte_perm(rows[2], rows[3], pair),
                      column % 2 ? 0x7632 : 0x5410);
    }
  __syncthreads();
  at.target += warp * at.target_pitch + 4 * lane;
#pragma unroll
  for (int j = 0; j < 128; j += PLANE_WARPS, at.target += PLANE_WARPS * at.target_pitch) {
    const unsigned word = tile[warp % 4][j / 4 + warp / 4][lane];
    if (j + warp < at.columns & 4 * lane < at.rows) *reinterpret_cast<unsigned *>(at.target) = word;
  }
}

extern "C" __global__ void __launch_bounds__(PERMUTE_PLANE_THREADS, 5)
    permute_planes(char *target, const char *source,
                   const __grid_constant__ permute_arguments arguments) {
  Plane at = {target,
              source,
              arguments.target_stride[1],
              arguments.source_stride[1],
              int(arguments.cut_extent[0]),
              int(arguments.cut_extent[1])};
  unsigned index = blockIdx.x;
#pragma unroll 1
  for (unsigned i = 0; i < arguments.digit_count; i++) {
    const permute_digit &digit = arguments.digit[i];
    const unsigned step = take_digit(index, digit.base);
    at.source += step * digit.source_step;
    at.target += step * digit.target_step;
    at.columns -= step * digit.cut_step[0];
    at.rows -= step * digit.cut_step[1];
  }
  switch (arguments.element_bytes) {
  case PERMUTE_BYTES_IN_WORDS: return turn_words(at);
  case 1: return turn_elements<unsigned char>(at);
  case 2: return turn_elements<unsigned short>(at);
  case 4: return turn_elements<unsigned>(at);
  case 8: return turn_elements<uint2>(at);
  default: return turn_elements<uint4>(at);
  }
}
