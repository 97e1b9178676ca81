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

// clang-format off
template <int Bytes> struct PieceOf;
template <> struct PieceOf<1>  { using type = u8; };
template <> struct PieceOf<2>  { using type = u16; };
template <> struct PieceOf<4>  { using type = u32; };
template <> struct PieceOf<8>  { using type = uint2; };
template <> struct PieceOf<16> { using type = uint4; };
// clang-format on
template <int Bytes> using Piece = typename PieceOf<Bytes>::type;

template <class To, class From> __device__ To bits_as(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Converting an int to a float is several times faster than converting what the compiler knows to
// be a narrower type, so that is hidden from it.
__device__ inline int as_any_int(int value) {
  asm("" : "+r"(value));
  return value;
}

template <class T> __device__ T widen(T value) { return value; }
__device__ inline int widen(i8 value) { return as_any_int(value); }
__device__ inline int widen(u8 value) { return as_any_int(value); }
__device__ inline int widen(i16 value) { return as_any_int(value); }
__device__ inline int widen(u16 value) { return as_any_int(value); }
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

template <class T, class V> __device__ T narrowed(V value) {
  T element;
  narrow(element, value);
  return element;
}

// The value as an element of type T would hold it.
template <class T, class V> __device__ auto rounded(V value) { return widen(narrowed<T>(value)); }

// A scalar input, as a kernel's parameter.
template <class T> struct Scalar {
  T value;
  __device__ auto get(int, int) const { return widen(value); }
};

// The C type in which an expression sees an element.
template <class T> using Value = decltype(widen(T()));

} // namespace ptxvm
