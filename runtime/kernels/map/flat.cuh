// The flat loop: the output's elements in memory order, whatever its shape. Each array has its own
// merged axes, so a dense one costs no index arithmetic beside a broadcast one.
#pragma once

#include "runs.cuh"

namespace ptxvm {

// Each thread takes Passes runs of N elements. Splits says whether a run can cross a row's end.
template <class Index, int Threads, int N, int Passes, bool Splits> struct Flat {
  template <class A> __device__ static i64 offset(const A &array, Index index) {
    return A::rank == 1 ? i64(index) * array.stride() : offset_of<A::rank>(array.axes.at, index);
  }

  template <class A> __device__ static Index column(const A &array, Index index) {
    return index - quotient(index, array.axes.at[0]) * Index(array.axes.at[0].extent);
  }

  template <class A> __device__ static bool crosses_rows(const A &array, Index first) {
    return Splits && A::rank > 1 && column(array, first) + N > Index(array.axes.at[0].extent);
  }

  // Calls visit(i, offset) for each element of a run that crosses rows. Rows as short as an image's
  // three channels make this the common case, so a matrix is walked without dividing.
  template <class A, class Visit>
  __device__ static void walk(const A &array, Index first, Visit visit) {
    if constexpr (A::rank == 2) {
      const Index width = array.axes.at[0].extent;
      const i64 to_next_row = array.axes.at[1].stride - i64(width - 1) * array.stride();
      Index left = width - column(array, first);
      i64 at = offset(array, first);
#pragma unroll
      for (int i = 0; i < N; i++) {
        visit(i, at);
        at += left == 1 ? to_next_row : array.stride();
        left = left == 1 ? width : left - 1;
      }
    } else {
#pragma unroll
      for (int i = 0; i < N; i++) visit(i, offset(array, first + i));
    }
  }

  template <class A> __device__ static Run<N * A::size> read(const A &array, Index first) {
    if (!crosses_rows(array, first)) return array.template load_run<N>(offset(array, first));
    Run<N * A::size> run;
    walk(array, first, [&](int i, i64 at) { run.set(i, array.load_element(at)); });
    return run;
  }

  template <class A>
  __device__ static void write(const A &array, Index first, const Run<N * A::size> &run) {
    if (!crosses_rows(array, first)) return array.template store_run<N>(offset(array, first), run);
    walk(array, first,
         [&](int i, i64 at) { array.store_element(at, run.template get<typename A::Element>(i)); });
  }

  template <class T> __device__ static Scalar<T> fetch(Scalar<T> scalar, Index) { return scalar; }

  template <class A> __device__ static auto fetch(const A &array, Index first) {
    Fetched<typename A::Element, N, Passes> values;
#pragma unroll
    for (int pass = 0; pass < Passes; pass++)
      values.runs[pass] = read(array, first + pass * Threads * N);
    return values;
  }

  template <class Out, class... Values>
  __device__ static void finish(Index first, const Out &out, const Values &...values) {
#pragma unroll
    for (int pass = 0; pass < Passes; pass++)
      write(out, first + pass * Threads * N, evaluate<typename Out::Element, N>(pass, values...));
  }

  template <class Out, class... Inputs>
  __device__ static void run(const map_flat_domain &domain, const Out &out,
                             const Inputs &...inputs) {
    if (blockIdx.x >= u32(domain.edge_blocks)) {
      Index block = blockIdx.x - u32(domain.edge_blocks);
      Index first = Index(domain.head) + (block * Passes * Threads + threadIdx.x) * N;
      return finish(first, out, fetch(inputs, first)...);
    }
    using Single = Flat<Index, Threads, 1, 1, false>;
    Index index = blockIdx.x * Threads + threadIdx.x;
    if (index >= Index(domain.head)) index += Index(domain.body);
    if (index < Index(domain.count)) Single::finish(index, out, Single::fetch(inputs, index)...);
  }
};

} // namespace ptxvm
