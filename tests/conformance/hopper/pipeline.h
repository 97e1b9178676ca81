// For the pipeline cases: matrices with tensor maps, a host product, and wrappers for TMA and
// wgmma.
#pragma once
#include "async.h"

// Row-major. Exact data is small integers, whose products and sums need no rounding.
struct Matrix : Buffer<uint8_t> {
  Type type;
  int rows, columns;
  Matrix(Type t, int r, int c, bool exact = true)
      : Buffer(r * c * BYTES[t]), type(t), rows(r), columns(c) {
    for (size_t i = 0; i < size(); i += BYTES[t])
      put(t, data() + i,
          !FRACTION[t] ? rnd() >> 16
          : exact      ? encode(t, rnd(-3, 3))
                       : randomFloat(t, -3, 0));
    up();
  }
  double at(int r, int c) const {
    return decode(type, get(type, data() + (r * columns + c) * BYTES[type]));
  }
  // The box's rows are as long as the swizzle.
  CUtensorMap map(unsigned boxRows, int span) {
    auto code = type == F16        ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16
                : type == BF16     ? CU_TENSOR_MAP_DATA_TYPE_BFLOAT16
                : BYTES[type] == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                   : CU_TENSOR_MAP_DATA_TYPE_UINT8;
    cuuint64_t dims[] = {(cuuint64_t)columns, (cuuint64_t)rows}, stride = columns * BYTES[type];
    cuuint32_t box[] = {cuuint32_t(span / BYTES[type]), boxRows}, steps[] = {1, 1};
    CUtensorMap m;
    CHECK(cuTensorMapEncodeTiled(&m, code, 2, dev, dims, &stride, box, steps, {}, swizzleMode(span),
                                 CU_TENSOR_MAP_L2_PROMOTION_L2_128B, {}));
    return m;
  }
};

// A (M by K) times B (N by K, or K by N if `transposed`), row-major.
inline std::vector<double> product(const Matrix &a, const Matrix &b, bool transposed = false) {
  int N = transposed ? b.columns : b.rows, K = a.columns;
  std::vector<double> values(K * N), result(a.rows * N);
  for (int k = 0; k < K; k++)
    for (int n = 0; n < N; n++) values[k * N + n] = transposed ? b.at(k, n) : b.at(n, k);
  for (int m = 0; m < a.rows; m++)
    for (int k = 0; k < K; k++) {
      double x = a.at(m, k), *to = &result[m * N], *from = &values[k * N];
      for (int n = 0; n < N; n++) to[n] += x * from[n];
    }
  return result;
}
inline bool near(const Matrix &c, const std::vector<double> &want, double tolerance) {
  for (size_t i = 0; i < want.size(); i++)
    if (!(fabs(c.at(i / c.columns, i % c.columns) - want[i]) <= tolerance * (1 + fabs(want[i]))))
      return false;
  return true;
}

#define MAP const __grid_constant__ CUtensorMap
DEVICE void loadTile(void *to, const CUtensorMap &map, int x, int y, uint64_t *bar) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], "
               "[%1, {%2, %3}], [%4];" ::"r"(shared(to)),
               "l"(&map), "r"(x), "r"(y), "r"(shared(bar))
               : "memory");
}
DEVICE void storeTile(const CUtensorMap &map, int x, int y, const void *from) {
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(&map),
      "r"(x), "r"(y), "r"(shared(from))
      : "memory");
}
DEVICE uint8_t *alignedShared() {
  extern __shared__ uint8_t dynamic[];
  return dynamic + (-shared(dynamic) & 1023);
}
// For an operand whose swizzled groups of eight lines follow one another.
DEVICE uint64_t descriptor(const void *p, int span) {
  return (shared(p) & 0x3ffff) >> 4 | 1 << 16 | uint64_t(8 * span >> 4) << 32 |
         (span == 128  ? 1ull
          : span == 64 ? 2ull
                       : 3ull)
             << 62;
}
DEVICE void mmaFence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
DEVICE void mmaCommit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int Pending> DEVICE void mmaWait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}
// Keeps the compiler from moving uses of the accumulators across this point.
template <int N> DEVICE void pin(float (&d)[N]) {
  for (int i = 0; i < N; i++) asm volatile("" : "+f"(d[i])::"memory");
}
template <int N> DEVICE void pin(int (&d)[N]) {
  for (int i = 0; i < N; i++) asm volatile("" : "+r"(d[i])::"memory");
}
// Where a thread's accumulator `i` lies in its warpgroup's tile.
DEVICE int accRow(int i) {
  return threadIdx.x % 128 / 32 * 16 + threadIdx.x % 32 / 4 + (i & 2) * 4;
}
DEVICE int accColumn(int i) { return i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2; }

#define LIST16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define LIST32                                                                                     \
  LIST16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define LIST64                                                                                     \
  LIST32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"        \
         ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define ACC4(c, d, i) c(d[i]), c(d[i + 1]), c(d[i + 2]), c(d[i + 3])
#define ACC16(c, d, i) ACC4(c, d, i), ACC4(c, d, i + 4), ACC4(c, d, i + 8), ACC4(c, d, i + 12)
#define ACC32(c, d, i) ACC16(c, d, i), ACC16(c, d, i + 16)
