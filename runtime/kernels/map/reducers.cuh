// What each reduction does with values of type V.
//
// A thread folds one march's values into a Local, in order. That becomes a Cell, which is wide
// enough for any number of them, and cells are joined in an order that the plan fixes.
#pragma once

#include "functions.cuh"

namespace ptxvm {

template <class V> struct Limits {
  __device__ static V highest() {
    if constexpr (is_float<V>)
      return V(INFINITY);
    else
      return V(~u64() >> 64 - 8 * sizeof(V) + (V(-1) < V(0)));
  }
  __device__ static V lowest() {
    return is_float<V> ? -highest() : V(-1) < V(0) ? -highest() - 1 : 0;
  }
  __device__ static bool is_below(V a, V b) { return a < b; }
};

#ifdef PTXVM_COMPLEX
template <class T> struct Limits<Complex<T>> {
  __device__ static Complex<T> highest() { return {T(INFINITY), T(INFINITY)}; }
  __device__ static Complex<T> lowest() { return -highest(); }
  __device__ static bool is_below(Complex<T> a, Complex<T> b) { return order(a, b) < 0; }
};
#endif

// A reduction whose cells are joined as its values are. `Own` has `none` and `join`.
template <class Own, class L, class C> struct Fold {
  using Local = L;
  using Cell = C;
  __device__ static Local start() { return Own::template none<Local>(); }
  __device__ static Cell empty() { return Own::template none<Cell>(); }
  template <class V> __device__ static Local add(Local sum, V value, int) {
    return Own::join(sum, Local(value));
  }
  __device__ static Cell to_cell(Local sum, i64, i64) { return Cell(sum); }
  __device__ static Cell result(Cell cell, i64) { return cell; }
};

template <class Local, class Cell> struct Sum : Fold<Sum<Local, Cell>, Local, Cell> {
  template <class T> __device__ static T none() { return T(0); }
  template <class T> __device__ static T join(T a, T b) { return a + b; }
};

template <class Local, class Cell> struct Mean : Sum<Local, Cell> {
  __device__ static Cell result(Cell cell, i64 count) { return cell / double(count); }
};

template <class Local, class Cell> struct Product : Fold<Product<Local, Cell>, Local, Cell> {
  template <class T> __device__ static T none() { return T(1); }
  template <class T> __device__ static T join(T a, T b) { return a * b; }
};

struct Any : Fold<Any, int, int> {
  template <class T> __device__ static T none() { return 0; }
  __device__ static int join(int a, int b) { return a | b; }
};

struct All : Fold<All, int, int> {
  template <class T> __device__ static T none() { return 1; }
  __device__ static int join(int a, int b) { return a & b; }
};

// A NaN beats any number, and nothing beats a NaN.
template <class V, bool Largest> struct Extreme : Fold<Extreme<V, Largest>, V, V> {
  template <class T> __device__ static T none() {
    return Largest ? Limits<V>::lowest() : Limits<V>::highest();
  }
  __device__ static bool beats(V a, V b) {
    return (Largest ? Limits<V>::is_below(b, a) : Limits<V>::is_below(a, b)) | (a != a & b == b);
  }
  template <class T> __device__ static T join(T a, T b) { return beats(b, a) ? b : a; }

  // One instruction, where there is one. Its NaN is always the same, and -0 is below 0.
  __device__ static float join(float a, float b) {
#if __CUDA_ARCH__ >= 800
    if (Largest)
      asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    else
      asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#else
    return a != a || b != b ? __int_as_float(INT32_MAX) : Largest ? fmaxf(a, b) : fminf(a, b);
#endif
  }
};

// A march goes up the index, so the first of equal values stays.
template <class V, bool Largest> struct Place {
  using Values = Extreme<V, Largest>;
  struct Local {
    V value;
    int step;
  };
  struct alignas(16) Cell {
    V value;
    i64 index;
  };
  __device__ static Local start() { return {Values::start(), 0}; }
  __device__ static Cell empty() { return {Values::start(), INT64_MAX}; }
  __device__ static Local add(Local best, V value, int step) {
    return Values::beats(value, best.value) ? Local{value, step} : best;
  }
  __device__ static Cell to_cell(Local best, i64 first, i64 stride) {
    return {best.value, first + best.step * stride};
  }
  __device__ static Cell join(Cell a, Cell b) {
    const bool ties = !Values::beats(a.value, b.value) && b.index < a.index;
    return Values::beats(b.value, a.value) || ties ? b : a;
  }
  __device__ static i64 result(Cell cell, i64) { return cell.index; }
};

} // namespace ptxvm
