// The element types as they lie in memory, and their conversions to and from the C types that an
// expression sees. The 16-bit floats do without cuda_fp16.h, which would slow each compile.
#pragma once

#include <math.h>
#include <stdint.h>

namespace ptxvm {

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

struct boolean {
  u8 byte;
};
struct f16 {
  u16 bits;
};
struct bf16 {
  u16 bits;
};

template <class T> __device__ T widen(T value) { return value; }
__device__ inline bool widen(boolean value) { return value.byte != 0; }
__device__ inline float widen(bf16 value) { return __uint_as_float(u32(value.bits) << 16); }

__device__ inline float widen(f16 value) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
}

// Truncates to float and keeps what was lost in the lowest bit, so that rounding the result again,
// to 16 bits, gives what one rounding would have.
__device__ inline float round_to_odd(float value) { return value; }

__device__ inline float round_to_odd(double value) {
  float cut = __double2float_rz(value);
  return __uint_as_float(__float_as_uint(cut) | (double(cut) != value));
}

template <class V> __device__ float round_to_odd(V integer) {
  return round_to_odd(double(integer));
}

template <class T, class V> __device__ void narrow(T &out, V value) { out = T(value); }
template <class V> __device__ void narrow(boolean &out, V value) { out.byte = value != V(); }

template <class V> __device__ void narrow(f16 &out, V value) {
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(out.bits) : "f"(round_to_odd(value)));
}

template <class V> __device__ void narrow(bf16 &out, V value) {
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(out.bits) : "f"(round_to_odd(value)));
#else
  float single = round_to_odd(value);
  u32 bits = __float_as_uint(single);
  out.bits = single != single ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
#endif
}

// The C type of an element in an expression.
template <class T> using Value = decltype(widen(T()));

// A C type's kind, as NumPy's letter, and its size: 'f' * 100 + 4. The second overload is the
// better match for a complex number.
template <class V> __device__ constexpr int type_code(const void *) {
  return (V(2) == V(1) ? 'b' : V(0.5) != V(0) ? 'f' : V(-1) < V(0) ? 'i' : 'u') * 100 + sizeof(V);
}

template <class V, class = typename V::value_type>
__device__ constexpr int type_code(decltype(nullptr)) {
  return 'c' * 100 + sizeof(V);
}

// Never launched: its lowered name tells the host the code.
template <int Code> __global__ void report() {}

} // namespace ptxvm

#ifdef MAP_USES_COMPLEX
#include <cuda/std/complex>

namespace ptxvm {
using c64 = cuda::std::complex<float>;
using c128 = cuda::std::complex<double>;
} // namespace ptxvm
#endif
