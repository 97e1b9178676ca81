// The tiled loop, for inputs that are transposed relative to the output and for padded outputs.
// An array's axes are x, along which the output is contiguous, then y, then the rest.
#pragma once

#include "runs.cuh"

namespace ptxvm {

// A block takes a Width x Height tile. Where the output's rows are not aligned, each row of the
// tile slides left by less than Halo elements until it is, and staged inputs get Halo more columns.
template <int Threads, int N, int Width, int Height, int Halo> struct Tiled {
  static constexpr int lanes = Width / N; // Threads to a row.
  static constexpr int rows_per_pass = Threads / lanes, passes = Height / rows_per_pass;

  i64 left, top;
  u32 plane;
  int x_begin, x_end, y_end; // The plane's edges, from `left` and `top`, as far as they matter.
  int columns[passes];       // Where this thread's runs start, from `left`.
  char *free_shared;

  // Rows that share a word of a staged column also share its bank, and once they have slid apart
  // they want different words of it. So neighbouring threads' rows are then a word apart.
  __device__ static int row(int pass) {
    constexpr u32 per_word = Halo && N > 4 ? smaller(N / 4, rows_per_pass) : 1;
    constexpr u32 words = rows_per_pass / per_word;
    const u32 group = threadIdx.x / lanes;
    return pass * rows_per_pass + (per_word > 1 ? group % words * per_word + group / words : group);
  }

  template <class A> __device__ i64 offset(const A &array, int x, int y) const {
    const i64 down = A::step == MAP_STEP_ACROSS ? A::size : array.axes.at[1].stride;
    const i64 corner =
        offset_of<A::rank - 2>(array.axes.at + 2, plane) + top * down + left * array.stride();
    return corner + y * down + x * array.stride();
  }

  __device__ bool holds(int x, int y) const { return x >= x_begin && x < x_end && y < y_end; }

  // An input's tile in shared memory, column after column.
  template <class T> struct Staged {
    const Tiled &tile;
    char *shared;

    __device__ static constexpr u32 place(u32 column, u32 row) {
      return (column * Height + row) * sizeof(T) + column / N * MAP_TILE_PADDING;
    }

    __device__ auto get(int pass, int i) const {
      const char *at =
          shared + place(Halo + tile.columns[pass] + i, row(0)) + pass * rows_per_pass * sizeof(T);
      return widen(load<sizeof(T), sizeof(T)>(at).template get<T>(0));
    }
  };

  // M elements down a column, with zeros for those outside the plane.
  template <int M, class A> __device__ Run<M * A::size> read_down(const A &array, int x, int y) {
    const i64 first = offset(array, x, y);
    if constexpr (M * A::size == 16 && A::run_align < 4) {
      if ((top || y) && holds(x, y + 2 * M - 1)) return load_straddling(array.data + first);
    } else {
      if (holds(x, y + M - 1)) return load<M * A::size, A::run_align>(array.data + first);
    }
    Run<M * A::size> run;
#pragma unroll
    for (int i = 0; i < M; i++)
      if (holds(x, y + i)) run.set(i, array.load_element(first + i * A::size));
    return run;
  }

  template <class A> __device__ Staged<typename A::Element> stage(const A &array) {
    constexpr int M = smaller(16 / A::size, Height), per_column = Height / M;
    constexpr int total = (Halo + Width) * per_column, rounds = (total + Threads - 1) / Threads;
    Staged<typename A::Element> staged = {*this, free_shared};
    free_shared += (staged.place(Halo + Width, 0) + 15) / 16 * 16;

    Run<M * A::size> runs[rounds];
#pragma unroll
    for (int round = 0; round < rounds; round++)
      if (u32 i = round * Threads + threadIdx.x; total % Threads == 0 || i < total)
        runs[round] = read_down<M>(array, i / per_column - Halo, i % per_column * M);
#pragma unroll
    for (int round = 0; round < rounds; round++)
      if (u32 i = round * Threads + threadIdx.x; total % Threads == 0 || i < total)
        store<16>(staged.shared + staged.place(i / per_column, i % per_column * M), runs[round]);
    return staged;
  }

  template <class A> __device__ Run<N * A::size> read(const A &array, int x, int y) const {
    if (x >= x_begin && holds(x + N - 1, y)) return array.template load_run<N>(offset(array, x, y));
    Run<N * A::size> run;
#pragma unroll
    for (int i = 0; i < N; i++)
      if (holds(x + i, y)) run.set(i, array.load_element(offset(array, x + i, y)));
    return run;
  }

  template <class A>
  __device__ void write(const A &array, int x, int y, const Run<N * A::size> &run) const {
    if (x >= x_begin && holds(x + N - 1, y))
      return array.template store_run<N>(offset(array, x, y), run);
#pragma unroll
    for (int i = 0; i < N; i++)
      if (holds(x + i, y))
        array.store_element(offset(array, x + i, y), run.template get<typename A::Element>(i));
  }

  template <class T> __device__ Scalar<T> fetch(Scalar<T> scalar) { return scalar; }

  template <class A> __device__ auto fetch(const A &array) {
    if constexpr (A::step == MAP_STEP_ACROSS) {
      return stage(array);
    } else {
      Fetched<typename A::Element, N, passes> values;
#pragma unroll
      for (int pass = 0; pass < passes; pass++)
        values.runs[pass] = read(array, columns[pass], row(pass));
      return values;
    }
  }

  // Rows that are Halo apart slide alike. Saying so lets the passes share their address arithmetic.
  template <class Out> __device__ int slide(const Out &out, int pass) const {
    constexpr int mask = Halo ? Halo - 1 : 0;
    const int alike = (pass * rows_per_pass & mask) + row(0);
    return u32(reinterpret_cast<u64>(out.data) + offset(out, 0, alike)) / Out::size & mask;
  }

  template <class Out, class... Values>
  __device__ void finish(const Out &out, const Values &...values) const {
    __syncthreads();
#pragma unroll
    for (int pass = 0; pass < passes; pass++)
      write(out, columns[pass], row(pass), evaluate<typename Out::Element, N>(pass, values...));
  }

  template <class Out, class... Inputs>
  __device__ static void run(const map_tiled_domain &domain, const Out &out,
                             const Inputs &...inputs) {
    extern __shared__ uint4 shared_tiles[];
    Tiled tile;
    const u32 tile_row = quotient(blockIdx.x, domain.tiles_x);
    tile.plane = quotient(tile_row, domain.tiles_y);
    tile.left = i64(blockIdx.x - tile_row * u32(domain.tiles_x.extent)) * Width;
    tile.top = i64(tile_row - tile.plane * u32(domain.tiles_y.extent)) * Height;
    tile.x_begin = tile.left ? -Halo : 0;
    tile.x_end = min(domain.width - tile.left, i64(Width));
    tile.y_end = min(domain.height - tile.top, i64(2 * Height));
    tile.free_shared = reinterpret_cast<char *>(shared_tiles);
#pragma unroll
    for (int pass = 0; pass < passes; pass++) {
      tile.columns[pass] = threadIdx.x % lanes * N - tile.slide(out, pass);
    }
    tile.finish(out, tile.fetch(inputs)...);
  }
};

} // namespace ptxvm
