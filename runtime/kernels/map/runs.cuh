// Runs: the consecutive elements that one thread handles, kept packed in 32-bit registers. Loads
// and stores are as wide as the known alignment allows, and touch no byte outside the run.
#pragma once

#include "elements.cuh"
#include "geometry.h"

namespace ptxvm {

__device__ constexpr int smaller(int a, int b) { return a < b ? a : b; }

// Indices must be constants after unrolling, or the words would move to local memory.
template <int Bytes> struct Run {
  u32 words[(Bytes + 3) / 4] = {};

  template <class T> __device__ T get(int i) const {
    T value;
    u32 part = words[i * sizeof(T) / 4] >> 8 * (i * sizeof(T) % 4);
    memcpy(&value, sizeof(T) < 4 ? &part : &words[i * sizeof(T) / 4], sizeof(T));
    return value;
  }

  // Each place is set once.
  template <class T> __device__ void set(int i, T value) {
    if constexpr (sizeof(T) < 4) {
      Piece<sizeof(T)> part;
      memcpy(&part, &value, sizeof(T));
      words[i * sizeof(T) / 4] |= u32(part) << 8 * (i * sizeof(T) % 4);
    } else {
      memcpy(&words[i * sizeof(T) / 4], &value, sizeof(T));
    }
  }
};

// For an address that may fall inside a word: loads the whole words within the run, and the four
// bytes left at its two ends, then shifts all into place. It takes no branch.
template <int Bytes, int Align> __device__ Run<Bytes> load_shifted(const char *at) {
  const int lead = -reinterpret_cast<u64>(at) & 3;
  Run<4> ends;
#pragma unroll
  for (int i = 0; i < 4; i += Align)
    ends.set(i / Align,
             *reinterpret_cast<const Piece<Align> *>(at + (i < lead ? i : Bytes - 4 + i)));
  const u32 rotated = __funnelshift_r(ends.words[0], ends.words[0], 8 * lead);

  Run<Bytes> run;
  u32 previous = rotated;
#pragma unroll
  for (int i = 0; i < Bytes / 4; i++) {
    u32 next = i + 1 < Bytes / 4 ? reinterpret_cast<const u32 *>(at + lead)[i] : rotated;
    run.words[i] = __funnelshift_l(previous, next, 8 * lead);
    previous = next;
  }
  return run;
}

template <int Bytes, int Align> __device__ Run<Bytes> load_pieces(const char *at) {
  using P = Piece<smaller(Bytes, Align)>;
  Run<Bytes> run;
#pragma unroll
  for (int i = 0; i < Bytes / sizeof(P); i++) run.set(i, reinterpret_cast<const P *>(at)[i]);
  return run;
}

template <int Bytes, int Align> __device__ Run<Bytes> load(const char *at) {
  if constexpr (Align < 4 && Bytes >= 8)
    return load_shifted<Bytes, Align>(at);
  else
    return load_pieces<Bytes, Align>(at);
}

template <int Align, int Bytes> __device__ void store(char *at, Run<Bytes> run) {
  using P = Piece<smaller(Bytes, Align)>;
  // When a byte is stored straight from a register that cvt gave an f16, ptxas 13.0 converts the
  // number instead of taking its low bits. Passing the words through prmt hides where they are
  // from.
  if constexpr (sizeof(P) == 1 && Bytes > 1)
    for (u32 &word : run.words) asm("prmt.b32 %0, %0, 0, 0x3210;" : "+r"(word));
#pragma unroll
  for (int i = 0; i < Bytes / sizeof(P); i++) reinterpret_cast<P *>(at)[i] = run.template get<P>(i);
}

__device__ inline u32 quotient(u32 n, const map_axis &by) {
  return (__umulhi(n, u32(by.magic)) + n) >> u32(by.shift);
}

__device__ inline u64 quotient(u64 n, const map_axis &by) {
  return (__umul64hi(n, by.magic) + n) >> u32(by.shift);
}

// The byte offset of element `index`, counting along axes[0] first.
template <int Rank, class Index> __device__ i64 offset_of(const map_axis *axes, Index index) {
  i64 offset = 0;
#pragma unroll
  for (int axis = 0; axis < Rank; axis++) {
    Index rest = axis + 1 < Rank ? quotient(index, axes[axis]) : 0;
    offset += i64(Index(index - rest * Index(axes[axis].extent))) * axes[axis].stride;
    index = rest;
  }
  return offset;
}

// An array's axes, as a kernel parameter.
template <int Rank> struct Axes { map_axis at[Rank]; };

// An array of T. Its elements are aligned to Align bytes, and its runs to RunAlign.
template <class T, int Rank, map_step Step, int Align, int RunAlign> struct Array {
  using Element = T;
  static constexpr int size = sizeof(T), rank = Rank, run_align = RunAlign;
  static constexpr map_step step = Step;
  Axes<Rank> axes;
  char *data;

  __device__ i64 stride() const {
    return Step == MAP_STEP_UNIT ? size : Step == MAP_STEP_ZERO ? 0 : axes.at[0].stride;
  }

  __device__ T load_element(i64 offset) const {
    return load<size, Align>(data + offset).template get<T>(0);
  }

  __device__ void store_element(i64 offset, T value) const {
    Run<size> run;
    run.set(0, value);
    store<Align>(data + offset, run);
  }

  // N elements along the first axis.
  template <int N> __device__ Run<N * size> load_run(i64 offset) const {
    Run<N * size> run;
    if constexpr (Step == MAP_STEP_UNIT) {
      run = load<N * size, RunAlign>(data + offset);
    } else {
#pragma unroll
      for (int i = 0; i < N; i++) run.set(i, load_element(offset + i * stride()));
    }
    return run;
  }

  template <int N> __device__ void store_run(i64 offset, const Run<N * size> &run) const {
    if constexpr (Step == MAP_STEP_UNIT) {
      store<RunAlign>(data + offset, run);
    } else {
#pragma unroll
      for (int i = 0; i < N; i++) store_element(offset + i * stride(), run.template get<T>(i));
    }
  }
};

// A thread's values of one input are read by get(pass, i), from a Scalar or from these.
template <class T, int N, int Passes> struct Fetched {
  Run<N * sizeof(T)> runs[Passes];
  __device__ auto get(int pass, int i) const { return widen(runs[pass].template get<T>(i)); }
};

// `expression0` is the generated function that holds the user's text.
template <class T, int N, class... Inputs>
__device__ Run<N * sizeof(T)> evaluate(int pass, const Inputs &...inputs) {
  Run<N * sizeof(T)> run;
#pragma unroll
  for (int i = 0; i < N; i++) run.set(i, narrowed<T>(expression0(inputs.get(pass, i)...)));
  return run;
}

} // namespace ptxvm
