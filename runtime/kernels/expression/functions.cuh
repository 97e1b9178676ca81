// What a translated expression calls, for real numbers. Each function's arguments have one type.
#pragma once

#include "elements.cuh"

namespace ptxvm {

template <class T> constexpr bool is_float = T(0.5) != T(0);

template <class To, class From> struct Conversion {
  __device__ static To of(From value) { return To(value); }
};

template <class To, class From> __device__ To as(From value) {
  return Conversion<To, From>::of(value);
}

namespace math {

// As CUDA's, these two pass over a NaN.
template <class T> __device__ T min(T a, T b) { return ::min(+a, +b); }
template <class T> __device__ T max(T a, T b) { return ::max(+a, +b); }
template <class T> __device__ T fmin(T a, T b) { return min(a, b); }
template <class T> __device__ T fmax(T a, T b) { return max(a, b); }

// As numpy.clip: a NaN anywhere gives NaN, and where the bounds cross the upper one holds.
template <class T> __device__ T clamp(T value, T low, T high) {
  value = value < low || low != low ? low : value;
  return value > high || high != high ? high : value;
}

template <class T> __device__ T sqrt(T value) { return ::sqrt(value); }
template <class T> __device__ T real(T value) { return value; }
template <class T> __device__ T imag(T) { return T(); }
template <class T> __device__ T conj(T value) { return value; }

template <class T> __device__ T abs(T value) {
  if constexpr (is_float<T>)
    return ::fabs(value);
  else
    return value > T() ? value : T(0 - u64(value));
}

template <class T> __device__ T fmod(T a, T b) {
  if constexpr (is_float<T>)
    return ::fmod(a, b);
  else
    return b == 0 ? 0 : a % b;
}

template <class T> __device__ T by_squaring(T base, u64 exponent) {
  T result = T(1);
  for (bool started = false; exponent; exponent >>= 1, base = base * base) {
    if (!(exponent & 1)) continue;
    result = started ? result * base : base;
    started = true;
  }
  return result;
}

// An integer's negative power is truncated, as a quotient is.
template <class T, class Exponent> __device__ T pow(T base, Exponent exponent) {
  if constexpr (is_float<T>)
    return exponent == 2 ? base * base : ::pow(base, exponent);
  else if (exponent > 0 || exponent == 0 || abs(base) == 1)
    return T(by_squaring(u64(base), u64(abs(exponent))));
  else
    return 0;
}

template <class T> __device__ bool isnan(T value) { return value != value; }

template <class T> __device__ bool isinf(T value) {
  if constexpr (is_float<T>)
    return ::fabs(value) == T(INFINITY);
  else
    return false;
}

template <class T> __device__ bool isfinite(T value) { return !isnan(value) && !isinf(value); }

template <class T> __device__ bool signbit(T value) {
  if constexpr (is_float<T>)
    return ::copysign(T(1), value) < 0;
  else
    return !(value > T()) && value != T();
}

} // namespace math

// A C type's kind, as NumPy's letter, and its size: 'f' * 100 + 4. The second overload is the
// better match for a complex number.
template <class V> __device__ constexpr int type_code(const void *) {
  return (V(2) == V(1) ? 'b' : is_float<V> ? 'f' : V(-1) < V(0) ? 'i' : 'u') * 100 + sizeof(V);
}

template <class V, class = typename V::value_type>
__device__ constexpr int type_code(decltype(nullptr)) {
  return 'c' * 100 + sizeof(V);
}

template <class V, class... Inputs> __device__ constexpr int result_code(V (&)(Inputs...)) {
  return type_code<V>(nullptr);
}

// Never launched: its lowered name tells the host the code.
template <int Code> __global__ void report() {}

} // namespace ptxvm
