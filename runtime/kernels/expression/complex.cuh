// The complex types. They are libcu++'s, with a quotient and a root that hold over the whole range.
#pragma once

#include <cuda/std/complex>

#include "functions.cuh"

#define PTXVM_COMPLEX

namespace ptxvm {

template <class T> using Complex = cuda::std::complex<T>;
using c64 = Complex<float>;
using c128 = Complex<double>;

template <class T> struct Conversion<bool, Complex<T>> {
  __device__ static bool of(Complex<T> z) { return z.real() != 0 || z.imag() != 0; }
};

// NumPy's order: by the real parts, then the imaginary. Compare the result with 0.
template <class T> __device__ float order(Complex<T> a, Complex<T> b) {
  if (a != a || b != b) return NAN;
  if (a.real() != b.real()) return a.real() < b.real() ? -1 : 1;
  return a.imag() < b.imag() ? -1 : a.imag() > b.imag();
}

// Smith's method, on halves where the sums could overflow.
__device__ inline c128 divide(c128 over, c128 under) {
  double a = over.real(), b = over.imag(), c = under.real(), d = under.imag();
  if (c == 0 && d == 0) return {a / fabs(c), b / fabs(c)};
  const double shrink_over = fmax(fabs(a), fabs(b)) > 0x1p1022 ? 0.5 : 1;
  const double shrink_under = fmax(fabs(c), fabs(d)) > 0x1p1022 ? 0.5 : 1;
  a *= shrink_over, b *= shrink_over, c *= shrink_under, d *= shrink_under;
  const bool flat = fabs(c) >= fabs(d);
  const double ratio = flat ? d / c : c / d, divisor = flat ? c + d * ratio : c * ratio + d;
  const double real = flat ? a + b * ratio : a * ratio + b;
  const double imag = flat ? b - a * ratio : b * ratio - a;
  const double scale = shrink_under / shrink_over;
  return {real / divisor * scale, imag / divisor * scale};
}

__device__ inline c64 divide(c64 over, c64 under) { return c64(divide(c128(over), c128(under))); }

namespace math {

template <class T> __device__ T real(Complex<T> z) { return z.real(); }
template <class T> __device__ T imag(Complex<T> z) { return z.imag(); }
template <class T> __device__ T abs(Complex<T> z) { return ::hypot(z.real(), z.imag()); }
template <class T> __device__ Complex<T> conj(Complex<T> z) { return {z.real(), -z.imag()}; }
template <class T> __device__ bool isinf(Complex<T> z) {
  return isinf(z.real()) || isinf(z.imag());
}
template <class T> __device__ bool isfinite(Complex<T> z) { return z == z && !math::isinf(z); }

template <class T> __device__ Complex<T> min(Complex<T> a, Complex<T> b) {
  return order(a, b) > 0 || a != a ? b : a;
}

template <class T> __device__ Complex<T> max(Complex<T> a, Complex<T> b) {
  return order(a, b) < 0 || a != a ? b : a;
}

// The larger part of the root comes from a sum that cannot cancel, and the smaller from it.
template <class T> __device__ Complex<T> sqrt(Complex<T> z) {
  const double x = z.real(), y = z.imag();
  if (isinf(y)) return {T(INFINITY), z.imag()};
  if (x == 0 && y == 0) return {0, z.imag()};
  const double largest = ::fmax(::fabs(x), ::fabs(y));
  const double root_scale = largest > 0x1p1020 ? 0.5 : largest < 0x1p-1000 ? 0x1p54 : 1;
  const double scale = root_scale * root_scale;
  const double large = ::sqrt((::fabs(x * scale) + ::hypot(x * scale, y * scale)) / 2) / root_scale;
  const double small = ::fabs(y) / (2 * large);
  return {T(x >= 0 ? large : small), T(::copysign(x >= 0 ? small : large, y))};
}

template <class T> __device__ __noinline__ Complex<T> pow(Complex<T> base, Complex<T> exponent) {
  const T whole = ::rint(exponent.real());
  if (exponent == whole && ::fabs(whole) < 100) {
    const Complex<T> power = by_squaring(base, u64(::fabs(whole)));
    return whole < 0 ? divide(Complex<T>(1), power) : power;
  }
  if (base == T(0) && exponent.real() > 0) return {};
  return Complex<T>(cuda::std::pow(c128(base), c128(exponent)));
}

template <class T> __device__ Complex<T> pow(Complex<T> base, int exponent) {
  return math::pow(base, Complex<T>(exponent));
}

} // namespace math
} // namespace ptxvm
