// For the tma cases: a tensor and a box in it, the kernels that copy it, and a host model of the
// copy.
#pragma once
#include "async.h"

constexpr int WINDOW = 16384; // Bytes of shared memory that every load dumps.
struct Five {
  int v[5];
  int &operator[](int i) { return v[i]; }
};

struct Tile {
  Type type;
  int rank = 0, span = 0, padding = 0, start = 0, pixels = 0;
  Five dims, box, corner{}, step{1, 1, 1, 1, 1}, lower{}, upper{}, offsets{};
  bool nanFill = false, flush = false;
  Tile(Type t, Five d, Five b) : type(t), dims(d), box(b) {
    while (rank < 5 && dims[rank]) rank++;
  }
  Tile at(Five c) { return corner = c, *this; }
  Tile every(Five s) { return step = s, *this; }
  Tile swizzle(int bytes) { return span = bytes, *this; }
  Tile padRows(int bytes) { return padding = bytes, *this; }
  Tile sharedOffset(int bytes) { return start = bytes, *this; }
  Tile nan() { return nanFill = true, *this; }
  Tile ftz() { return flush = true, *this; }
  // Here box[0] is the channels of a pixel, and the three lists run W, H, D.
  Tile im2col(int n, Five low, Five up, Five off) {
    return pixels = n, lower = low, upper = up, offsets = off, *this;
  }

  int stride(int i) {
    return !i       ? BYTES[type]
           : i == 1 ? (dims[0] * BYTES[type] + 15) / 16 * 16 + padding
                    : stride(i - 1) * dims[i - 1];
  }
  int count(int i) { return (box[i] + step[i] - 1) / step[i]; }
  int rows(int i = 1) { return pixels ? pixels : i < rank ? count(i) * rows(i + 1) : 1; }
  int boxBytes() { return rows() * box[0] * BYTES[type]; }
  int tensorBytes() { return stride(rank); }

  CUtensorMap map(void *address) {
    const int codes[] = {0, 0, 1, 1, 2, 3, 4, 5, 0, 0, 0, 6, 9, flush ? 12 : 11, flush ? 10 : 7, 8};
    cuuint64_t d[5], s[5];
    cuuint32_t b[5], e[5];
    for (int i = 0; i < rank; i++)
      d[i] = dims[i], s[i] = stride(i + 1), b[i] = box[i], e[i] = step[i];
    CUtensorMap m;
    auto code = CUtensorMapDataType(codes[type]);
    auto fill = CUtensorMapFloatOOBfill(nanFill);
    if (pixels)
      CHECK(cuTensorMapEncodeIm2col(&m, code, rank, address, d, s, lower.v, upper.v, b[0], pixels,
                                    e, {}, swizzleMode(span), {}, fill));
    else
      CHECK(cuTensorMapEncodeTiled(&m, code, rank, address, d, s, b, e, {}, swizzleMode(span),
                                   CUtensorMapL2promotion(rank % 4), fill));
    return m;
  }
  // Calls visit(offset in shared memory, offset in the tensor or -1) for each element of the box.
  // A store is clipped only at the next multiple of 16 bytes after the end of a row.
  template <class F> void walk(bool storing, F visit) {
    Five p = corner, end = dims;
    if (storing) end[0] = (stride(1) - padding) / BYTES[type];
    for (int row = 0; row < rows(); row++) {
      for (int x = 0; x < box[0]; x++) {
        int from = 0;
        for (int i = 0; i < rank && from >= 0; i++) {
          int c = p[i] + (i ? offsets[i - 1] : x);
          from = c < 0 || c >= end[i] ? -1 : from + c * stride(i);
        }
        visit(swizzled(start + row * (span ? span : box[0] * BYTES[type]) + x * BYTES[type], span),
              from);
      }
      for (int i = 1; i < rank; i++) {
        if ((p[i] += step[i]) < (pixels ? dims[i] + upper[i - 1] : corner[i] + box[i]) ||
            i == rank - 1)
          break;
        p[i] = pixels ? lower[i - 1] : corner[i];
      }
    }
  }
  // A load rounds tf32 to nearest even, and copies every other type unchanged.
  void modelLoad(const uint8_t *tensor, uint8_t *window) {
    walk(false, [&](int to, int from) {
      uint64_t x = from >= 0 ? get(type, tensor + from) : nanFill ? 0x7ff77ff77ff77ff7 : 0;
      if (from >= 0 && type == TF32)
        x = (x & 0x7fffffff) > 0x7f800000 ? 0x7fffe000 : (x + 0xfff + (x >> 13 & 1)) & ~0x1fff;
      put(type, window + to, x);
    });
  }
};

// One tensor instruction of rank R. %0 is shared memory, %1 the map, %2 the mbarrier, %3 to %7 the
// coordinates.
#define TENSOR_ASM(text, ...)                                                                      \
  asm volatile(text ::"r"(shared(data)), "l"(map), "r"(shared(&bar)), "r"(c.v[0]), "r"(c.v[1]),    \
               "r"(c.v[2]), "r"(c.v[3]), "r"(c.v[4]), ##__VA_ARGS__                                \
               : "memory")
#define TENSOR(op, middle, tail, ...)                                                              \
  do {                                                                                             \
    if constexpr (R == 1) TENSOR_ASM(op ".1d" middle "[%1, {%3}]" tail, ##__VA_ARGS__);            \
    if constexpr (R == 2) TENSOR_ASM(op ".2d" middle "[%1, {%3, %4}]" tail, ##__VA_ARGS__);        \
    if constexpr (R == 3) TENSOR_ASM(op ".3d" middle "[%1, {%3, %4, %5}]" tail, ##__VA_ARGS__);    \
    if constexpr (R == 4)                                                                          \
      TENSOR_ASM(op ".4d" middle "[%1, {%3, %4, %5, %6}]" tail, ##__VA_ARGS__);                    \
    if constexpr (R == 5)                                                                          \
      TENSOR_ASM(op ".5d" middle "[%1, {%3, %4, %5, %6, %7}]" tail, ##__VA_ARGS__);                \
  } while (0)
#define COMPLETE ".mbarrier::complete_tx::bytes"

__shared__ __align__(1024) uint8_t window[WINDOW];
__shared__ uint64_t bar;
__constant__ CUtensorMap constantMap;
DEVICE void copyWindow(void *to, const void *from) {
  for (int i = threadIdx.x; i < WINDOW / 16; i += blockDim.x)
    ((uint4 *)to)[i] = ((const uint4 *)from)[i];
}

enum How { PARAM, CONSTANT, GLOBAL, HINTED, IM2COL };
template <int R, How H>
__global__ void loadKernel(const __grid_constant__ CUtensorMap param, const CUtensorMap *global,
                           Five c, Five o, int start, int bytes, uint8_t *out) {
  const CUtensorMap *map = H == CONSTANT ? &constantMap : H == GLOBAL ? global : &param;
  uint8_t *data = window + start;
  copyWindow(window, out);
  if (threadIdx.x == 0) barInit(&bar, 1);
  fenceAsync(), __syncthreads();
  if (threadIdx.x == 0) {
    if (H == GLOBAL)
      asm volatile("fence.proxy.tensormap::generic.acquire.sys [%0], 128;" ::"l"(map) : "memory");
    barExpect(&bar, bytes);
    if constexpr (H == HINTED) {
      uint64_t policy;
      asm volatile("createpolicy.fractional.L2::evict_first.b64 %0, 1.0; prefetch.tensormap [%1];"
                   : "=l"(policy)
                   : "l"(map));
      TENSOR("cp.async.bulk.prefetch.tensor", ".L2.global.tile ", ";");
      TENSOR("cp.async.bulk.tensor", ".shared::cta.global.tile" COMPLETE ".L2::cache_hint [%0], ",
             ", [%2], %8;", "l"(policy));
    } else if constexpr (H == IM2COL) {
#define LOAD_IM2COL(list)                                                                          \
  TENSOR("cp.async.bulk.tensor", ".shared::cluster.global.im2col" COMPLETE " [%0], ",              \
         ", [%2], " list ";", "h"((short)o.v[0]), "h"((short)o.v[1]), "h"((short)o.v[2]))
      if constexpr (R == 3) LOAD_IM2COL("{%8}");
      if constexpr (R == 4) LOAD_IM2COL("{%8, %9}");
      if constexpr (R == 5) LOAD_IM2COL("{%8, %9, %10}");
    } else {
      TENSOR("cp.async.bulk.tensor", ".shared::cluster.global" COMPLETE " [%0], ", ", [%2];");
    }
  }
  barWait(&bar, 0);
  copyWindow(out, window);
}

// Loads the box and prints the digest of the raw window. `makeMap` may build the map in global
// memory instead.
template <int R, How H = PARAM>
void load(const char *name, Tile t, void (*makeMap)(CUtensorMap *, void *, Tile) = nullptr) {
  if (!begin(name)) return;
  Buffer<uint8_t> tensor(t.tensorBytes()), out(WINDOW, 0xee), global(sizeof(CUtensorMap));
  CUtensorMap map = t.map(tensor.randomize());
  if (makeMap)
    makeMap((CUtensorMap *)global.dev, tensor.dev, t);
  else if (H == GLOBAL)
    CHECK(cudaMemcpy(global.dev, &map, sizeof map, cudaMemcpyHostToDevice));
  if (H == CONSTANT) CHECK(cudaMemcpyToSymbol(constantMap, &map, sizeof map));
  if (H == GLOBAL || H == CONSTANT) map = {};
  std::vector<uint8_t> want = out;
  t.modelLoad(tensor.data(), want.data());
  loadKernel<R, H><<<1, 128>>>(map, (CUtensorMap *)global.dev, t.corner, t.offsets, t.start,
                               t.boxBytes(), out.dev);
  finish(out, out.down() == want);
}

// Each of the first `senders` blocks of a cluster sends the next box along the last dimension to
// the blocks in `mask`.
template <int R>
__global__ void multicastKernel(const __grid_constant__ CUtensorMap param, Five c, int advance,
                                int bytes, int senders, uint16_t mask, uint8_t *out) {
  const CUtensorMap *map = &param;
  int rank = clusterRank();
  uint8_t *data = window + rank * bytes;
  copyWindow(window, out += blockIdx.x * WINDOW);
  if (threadIdx.x == 0) barInit(&bar, 1), barExpect(&bar, mask >> rank & 1 ? senders * bytes : 0);
  fenceAsync(), clusterSync();
  c.v[R - 1] += rank * advance;
  if (threadIdx.x == 0 && rank < senders)
    TENSOR("cp.async.bulk.tensor", ".shared::cluster.global" COMPLETE ".multicast::cluster [%0], ",
           ", [%2], %8;", "h"(mask));
  barWait(&bar, 0);
  copyWindow(out, window);
  clusterSync();
}

template <int R>
void multicast(const char *name, Tile t, unsigned blocks, int senders, uint16_t mask) {
  if (!begin(name)) return;
  Buffer<uint8_t> tensor(t.tensorBytes()), out(blocks * WINDOW, 0xee);
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {blocks, 1, 1};
  cudaLaunchConfig_t config{blocks, 64, 0, 0, &cluster, 1};
  CHECK(cudaLaunchKernelEx(&config, multicastKernel<R>, t.map(tensor.randomize()), t.corner,
                           t.box[R - 1], t.boxBytes(), senders, mask, out.dev));
  std::vector<uint8_t> want = out;
  for (int s = 0; s < senders; s++, t.corner[R - 1] += t.box[R - 1], t.start += t.boxBytes())
    for (unsigned b = 0; b < blocks; b++)
      if (mask >> b & 1) t.modelLoad(tensor.data(), &want[b * WINDOW]);
  finish(out, out.down() == want);
}

enum Op { COPY, COPY_IM2COL, ADD, MIN, MAX, INC, DEC, AND, OR, XOR };
template <int R, Op O>
__global__ void storeKernel(const __grid_constant__ CUtensorMap param, Five c, int start,
                            const uint8_t *in) {
  const CUtensorMap *map = &param;
  uint8_t *data = window + start;
  copyWindow(window, in);
  fenceAsync(), __syncthreads();
  if (threadIdx.x) return;
  if constexpr (O == COPY)
    TENSOR("cp.async.bulk.tensor", ".global.shared::cta.bulk_group ", ", [%0];");
  if constexpr (O == COPY_IM2COL)
    TENSOR("cp.async.bulk.tensor", ".global.shared::cta.im2col_no_offs.bulk_group ", ", [%0];");
#define REDUCE(op, text)                                                                           \
  if constexpr (O == op)                                                                           \
  TENSOR("cp.reduce.async.bulk.tensor", ".global.shared::cta." text ".tile.bulk_group ", ", [%0];")
  REDUCE(ADD, "add");
  REDUCE(MIN, "min");
  REDUCE(MAX, "max");
  REDUCE(INC, "inc");
  REDUCE(DEC, "dec");
  REDUCE(AND, "and");
  REDUCE(OR, "or");
  REDUCE(XOR, "xor");
  storesDone();
}

inline uint64_t reduce(Op op, Type t, uint64_t old, uint64_t x) {
  switch (op) {
  case ADD: return FRACTION[t] ? encode(t, decode(t, old) + decode(t, x)) : old + x;
  case MIN: return decode(t, x) < decode(t, old) ? x : old;
  case MAX: return decode(t, x) > decode(t, old) ? x : old;
  case INC: return old >= x ? 0 : old + 1;
  case DEC: return old == 0 || old > x ? x : old - 1;
  case AND: return old & x;
  case OR: return old | x;
  case XOR: return old ^ x;
  default: return x;
  }
}

// Stores or reduces the box, each element once, and prints the digest of the whole tensor with its
// padding. Floats have exponents from `low` to `low + 8`.
template <int R, Op O = COPY> void store(const char *name, Tile t, int low = -4) {
  if (!begin(name)) return;
  Buffer<uint8_t> tensor(t.tensorBytes()), in(WINDOW);
  for (auto *b : {&tensor, &in}) {
    b->randomize();
    for (size_t i = 0; i < b->size(); i += BYTES[t.type])
      if (FRACTION[t.type])
        put(t.type, &(*b)[i], randomFloat(t.type, low, low + 8));
      else if (O == INC || O == DEC)
        put(t.type, &(*b)[i], rnd(0, 5));
  }
  std::vector<uint8_t> want = tensor;
  auto flushed = [&](uint64_t x) { return t.flush && !(x & 0x7f800000) ? x & 0x80000000 : x; };
  t.walk(true, [&](int from, int to) {
    if (to >= 0)
      put(t.type, &want[to],
          flushed(
              reduce(O, t.type, flushed(get(t.type, &want[to])), flushed(get(t.type, &in[from])))));
  });
  storeKernel<R, O><<<1, 128>>>(t.map(tensor.up()), t.corner, t.start, in.up());
  finish(tensor, tensor.down() == want);
}

// The arguments of a valid cuTensorMapEncodeTiled. ENCODE changes some and prints the result code.
struct Arguments {
  int type = CU_TENSOR_MAP_DATA_TYPE_FLOAT16, rank = 3, misalign = 0, interleave = 0, swizzle = 0,
      promotion = 0, fill = 0;
  cuuint64_t dims[6] = {64, 8, 4, 1, 1, 1}, strides[6] = {128, 1024, 4096, 4096, 4096};
  cuuint32_t box[6] = {16, 4, 2, 1, 1, 1}, steps[6] = {1, 1, 1, 1, 1, 1};
  int encode() {
    Buffer<uint8_t> tensor(8192);
    CUtensorMap m;
    return cuTensorMapEncodeTiled(&m, CUtensorMapDataType(type), rank, tensor.dev + misalign, dims,
                                  strides, box, steps, CUtensorMapInterleave(interleave),
                                  CUtensorMapSwizzle(swizzle), CUtensorMapL2promotion(promotion),
                                  CUtensorMapFloatOOBfill(fill));
  }
};
#define ENCODE(name, ...)                                                                          \
  if (Arguments a; begin(name)) __VA_ARGS__, printf("code %d\n", a.encode())
