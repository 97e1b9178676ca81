// For the wgmma cases: one kernel for each form of the instruction, operand layouts, and a host
// reference.
#pragma once
#include "case.h"
#include <utility>

// These change the instruction. A kernel chains four dense or two sparse instructions along K, or
// only ONE.
enum : unsigned {
  A_REGS = 1,
  TRANS_A = 2,
  TRANS_B = 4,
  NEG_A = 8,
  NEG_B = 16,
  SATURATE = 32,
  SPARSE = 64,
  SELECT_1 = 128,
  ONE = 256
};
// These change only its operands: scale-d false at first; atoms adjacent along K; a descriptor with
// a base offset.
enum : unsigned { FRESH = 1, K_FIRST = 2, BASE_OFFSET = 4 };
// EXACT: small integers, so no rounding. WIDE: many exponents. TINY: subnormal sums. SPECIAL:
// infinities and NaNs.
enum Data { EXACT, RANDOM, WIDE, TINY, SPECIAL };

struct Text {
  char c[1100] = {};
  int size = 0;
  constexpr Text &operator<<(const char *s) {
    while (*s) c[size++] = *s++;
    return *this;
  }
  constexpr Text &operator<<(int n) {
    if (n > 9) *this << n / 10;
    c[size++] = '0' + n % 10;
    return *this;
  }
};
template <const Text &T, class = std::make_index_sequence<T.size>> struct Chars;
template <const Text &T, size_t... I> struct Chars<T, std::index_sequence<I...>> {
  static constexpr char s[] = {T.c[I]..., 0};
};
constexpr const char *NAMES[] = {".u8", ".s8",   "",      "",     "",      ".s32",  "",    "",
                                 ".b1", ".e4m3", ".e5m2", ".f16", ".bf16", ".tf32", ".f32"};

template <int N, Type D, Type A, Type B, unsigned F> struct Form {
  static constexpr unsigned flags = F;
  static constexpr int regs = N * BYTES[D] / 8, steps = F & ONE ? 1 : F & SPARSE ? 2 : 4;
  static constexpr Text declaration = Text() << (D == F32 ? ".reg .f32 acc<" : ".reg .b32 acc<")
                                             << regs << ">;";
  static constexpr Text head = [] { // Up to the accumulators.
    Text t;
    t << "wgmma.mma_async" << (F & SPARSE ? ".sp" : "") << ".sync.aligned.m64n" << N << "k"
      << (A == B1 ? 256 : (F & SPARSE ? 64 : 32) / BYTES[A]) << (F & SATURATE ? ".satfinite" : "")
      << NAMES[D] << NAMES[A] << NAMES[B] << (A == B1 ? ".and.popc" : "");
    for (int i = 0; i < regs; i++) t << (i ? ", acc" : " {acc") << i;
    return t << "}";
  }();
  static constexpr Text tail = [] { // From the sparsity selector on.
    Text t;
    t << (!(F & SPARSE) ? "" : F & SELECT_1 ? "1, " : "0, ") << "keep";
    if (D != S32) t << (F & NEG_A ? ", -1" : ", 1") << (F & NEG_B ? ", -1" : ", 1");
    if (BYTES[A] == 2)
      t << (F & A_REGS ? "" : F & TRANS_A ? ", 1" : ", 0") << (F & TRANS_B ? ", 1" : ", 0");
    return t;
  }();
};

constexpr int IMAGE = 45056; // Bytes of shared memory: A, then B.
struct Descriptors {
  uint64_t a[4], b[4];
};
template <int I> __device__ __forceinline__ void setAcc(uint32_t x) {
  asm volatile("mov.b32 acc%0, %1;" ::"n"(I), "r"(x));
}
template <int I> __device__ __forceinline__ void getAcc(uint32_t &x) {
  asm volatile("mov.b32 %0, acc%1;" : "=r"(x) : "n"(I));
}
template <int... I>
__device__ __forceinline__ void moveAcc(bool in, uint32_t *p, std::integer_sequence<int, I...>) {
  if (in)
    (setAcc<I>(p[I]), ...);
  else
    (getAcc<I>(p[I]), ...);
}

template <class F>
__global__ void __launch_bounds__(128)
    kernel(const uint4 *image, const uint4 *fragments, const uint32_t *metadata, Descriptors d,
           int keep, uint32_t *acc) {
  __shared__ __align__(1024) uint4 operands[IMAGE / 16];
  for (int i = threadIdx.x; i < IMAGE / 16; i += 128) operands[i] = image[i];
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  uint64_t base = __cvta_generic_to_shared(operands) >> 4 & 0x3fff;
  uint4 a[F::steps];
  uint32_t meta[F::steps];
  for (int s = 0; s < F::steps; s++)
    a[s] = fragments[s * 128 + threadIdx.x], meta[s] = metadata[s * 128 + threadIdx.x];
  asm volatile("%0" ::"C"(Chars<F::declaration>::s));
  moveAcc(true, acc += threadIdx.x * F::regs, std::make_integer_sequence<int, F::regs>());
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int s = 0; s < F::steps; s++) {
#define MMA(operands, ...)                                                                         \
  asm volatile("{ .reg .pred keep; setp.ne.b32 keep, %2, 0;\n%0, " operands                        \
               ", %1; }" ::"C"(Chars<F::head>::s),                                                 \
               "C"(Chars<F::tail>::s), "r"(keep | s), "l"(d.b[s] + base), __VA_ARGS__              \
               : "memory")
    constexpr unsigned kind = F::flags & (A_REGS | SPARSE);
    if constexpr (kind == 0) MMA("%4, %3", "l"(d.a[s] + base));
    if constexpr (kind == SPARSE) MMA("%4, %3, %5", "l"(d.a[s] + base), "r"(meta[s]));
    if constexpr (kind == A_REGS)
      MMA("{%4, %5, %6, %7}, %3", "r"(a[s].x), "r"(a[s].y), "r"(a[s].z), "r"(a[s].w));
    if constexpr (kind == (A_REGS | SPARSE))
      MMA("{%4, %5, %6, %7}, %3, %8", "r"(a[s].x), "r"(a[s].y), "r"(a[s].z), "r"(a[s].w),
          "r"(meta[s]));
  }
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  moveAcc(false, acc, std::make_integer_sequence<int, F::regs>());
}

// An operand in shared memory: a grid of atoms, each 8 lines of `width` bytes. A line runs along K
// unless transposed.
struct Layout {
  int base, size, width, strideMN, strideK;
  bool transposed;
  Layout(int start, Type t, int rows, int depth, int span, bool trans, unsigned options)
      : base(start + (options & BASE_OFFSET ? 384 : 0)), size(BYTES[t]), width(span ? span : 16),
        transposed(trans) {
    int atomsMN = trans ? (rows * size + width - 1) / width : rows / 8,
        atomsK = trans ? depth / 8 : (depth * size + width - 1) / width;
    strideMN = 8 * width * (options & K_FIRST ? atomsK : 1),
    strideK = 8 * width * (options & K_FIRST ? 1 : atomsMN);
  }
  int plain(int mn, int k) const {
    if (transposed)
      return mn * size / width * strideMN + k / 8 * strideK + k % 8 * width + mn * size % width;
    return mn / 8 * strideMN + k * size / width * strideK + mn % 8 * width + k * size % width;
  }
  int at(int mn, int k) const {
    return base + (plain(mn, k) ^ (plain(mn, k) >> 7 & (width / 16 - 1)) << 4);
  }
  uint64_t descriptor(int k) const {
    bool swap = transposed && width > 16;
    uint64_t leading = swap ? strideMN : strideK, stride = swap ? strideK : strideMN,
             mode = width == 16    ? 0
                    : width == 128 ? 1
                    : width == 64  ? 2
                                   : 3;
    return (base + plain(0, k)) >> 4 | leading >> 4 << 16 | stride >> 4 << 32 |
           uint64_t(mode ? base >> 7 & 7 : 0) << 49 | mode << 62;
  }
};

inline uint64_t sample(Type t, Data data, Type accumulator, bool isAccumulator = false) {
  if (t == S32 && data == WIDE) return rnd(-0x8000, 0x7fff) ^ 0x80000000;
  if (t == S32) return rnd(-1000000, 1000000);
  if (!FRACTION[t]) return rnd() >> 24;
  if (data == EXACT) return encode(t, rnd(-3, 3));
  if (data == WIDE)
    return t == E4M3 ? randomFloat(t, -7, accumulator == F16 ? 3 : 7)
                     : randomFloat(t, -16, accumulator == F16 ? 3 : 12);
  if (data == TINY)
    return accumulator == F16
               ? randomFloat(t, isAccumulator ? -16 : -11, isAccumulator ? -14 : -7)
               : randomFloat(t, isAccumulator ? -128 : -69, isAccumulator ? -126 : -63);
  if (data == SPECIAL && rnd(0, 99) == 0) {
    uint64_t nan = signBit(t) - 1, infinity = nan >> FRACTION[t] << FRACTION[t];
    const uint64_t values[] = {nan, infinity, infinity | signBit(t), infinity, 0, signBit(t)};
    return values[rnd(0, 5)];
  }
  return randomFloat(t, -3, 1);
}

struct Shape {
  int n, steps;
  Type d, a, b;
  unsigned flags;
};
using Kernel = void (*)(const uint4 *, const uint4 *, const uint32_t *, Descriptors, int,
                        uint32_t *);

// The output is the accumulator registers, thread by thread.
inline void run(Kernel kernel, Shape f, Data data, int spanA, int spanB, unsigned options) {
  int size = BYTES[f.a], perStep = 32 / size, depthA = f.steps * perStep,
      depthB = f.flags & SPARSE ? 2 * depthA : depthA;
  Layout la(0, f.a, 64, depthA, spanA, f.flags & TRANS_A, options),
      lb(9216, f.b, f.n, depthB, spanB, f.flags & TRANS_B, options);
  Buffer<uint8_t> image(IMAGE), fragments(f.steps * 128 * 16), acc(64 * f.n * BYTES[f.d]);
  Buffer<uint32_t> meta(f.steps * 128);
  image.randomize();
  auto a = [&](int m, int k) {
    int byte = k % perStep * size, thread = m / 16 * 32 + m % 8 * 4 + byte % 16 / 4,
        reg = m / 8 % 2 + byte / 16 * 2;
    return f.flags & A_REGS ? &fragments[(k / perStep * 128 + thread) * 16 + reg * 4 + byte % 4]
                            : &image[la.at(m, k)];
  };
  auto d = [&](int m, int n) {
    return &acc[((m / 16 * 32 + m % 8 * 4 + n % 8 / 2) * f.n / 2 + n / 8 * 4 + m / 8 % 2 * 2 +
                 n % 2) *
                BYTES[f.d]];
  };
  auto column = [&](int m, int k) { // Of A's stored element k, in the dense matrix.
    if (!(f.flags & SPARSE)) return k;
    int chunk = (size == 4 ? k % perStep : k % perStep / 2), half = m / 8 % 2,
        quad = k / perStep * 128 + m / 16 * 32 + m % 8 * 4;
    int nibble = size == 1 ? meta[quad + chunk / 8 * 2 + half] >> chunk % 8 * 4 & 15
                           : meta[quad + (f.flags & SELECT_1 ? 2 : 0) + chunk / 4] >>
                                     (half * 16 + chunk % 4 * 4) &
                                 15;
    return size == 4 ? 2 * k + (nibble == 14) : k / 2 * 4 + (nibble >> k % 2 * 2 & 3);
  };
  for (uint32_t &word : meta)
    for (int i = 0; i < 8; i++) word = word << 4 | "\x4\xe\x8\x9\xc\xd"[rnd(0, size == 4 ? 1 : 5)];
  for (int m = 0; m < 64; m++)
    for (int k = 0; k < depthA; k++) put(f.a, a(m, k), sample(f.a, data, f.d));
  for (int n = 0; n < f.n; n++)
    for (int k = 0; k < depthB; k++) put(f.b, &image[lb.at(n, k)], sample(f.b, data, f.d));
  for (int m = 0; m < 64; m++)
    for (int n = 0; n < f.n; n++) put(f.d, d(m, n), sample(f.d, data, f.d, true));
  std::vector<uint8_t> before = acc;

  Descriptors descriptors{};
  for (int s = 0; s < f.steps; s++)
    descriptors.a[s] = la.descriptor(s * perStep),
    descriptors.b[s] = lb.descriptor(s * depthB / f.steps);
  kernel<<<1, 128>>>((uint4 *)image.up(), (uint4 *)fragments.up(), meta.up(), descriptors,
                     !(options & FRESH), (uint32_t *)acc.up());
  acc.down();
  if (data == TINY || data == SPECIAL) return finish(acc);

  auto value = [](Type t, const uint8_t *p) {
    return decode(t, get(t, p) & (t == TF32 ? ~0x1fffull : ~0ull));
  };
  double sign = !(f.flags & NEG_A) == !(f.flags & NEG_B) ? 1 : -1;
  double tolerance = data == EXACT || f.d == S32 ? 0 : f.d == F16 || size == 1 ? 0x1p-8 : 0x1p-19;
  std::vector<double> b(depthB * f.n);
  for (int k = 0; k < depthB; k++)
    for (int n = 0; n < f.n; n++) b[k * f.n + n] = value(f.b, &image[lb.at(n, k)]);
  bool ok = true;
  for (int m = 0; m < 64; m++) {
    double row[128];
    int columns[128];
    for (int k = 0; k < depthA; k++) row[k] = sign * value(f.a, a(m, k)), columns[k] = column(m, k);
    for (int n = 0; n < f.n; n++) {
      double sum = options & FRESH ? 0 : value(f.d, &before[d(m, n) - acc.data()]),
             scale = fabs(sum);
      for (int k = 0; k < depthA; k++) {
        double y = b[columns[k] * f.n + n],
               product = f.a == B1 ? __builtin_popcount((int)row[k] & (int)y) : row[k] * y;
        sum += product, scale += fabs(product);
        if (f.flags & SATURATE && (k + 1) % perStep == 0)
          sum = fmin(fmax(sum, INT32_MIN), INT32_MAX);
      }
      if (f.d == S32) sum = (int32_t)(int64_t)sum;
      ok &= fabs(value(f.d, d(m, n)) - sum) <= tolerance * scale;
    }
  }
  finish(acc, ok);
}

// `spanA` and `spanB` are the swizzles in bytes, 0 for none.
template <int N, Type D, Type A, Type B, unsigned F = 0>
void wgmma(const char *name, Data data, int spanA, int spanB, unsigned options = 0) {
  using Instruction = Form<N, D, A, B, F>;
  if (begin(name))
    run(kernel<Instruction>, {N, Instruction::steps, D, A, B, F}, data, spanA, spanB, options);
}
