// The kernels with which `ptxvm bench` makes its data and checks results on the device. They are
// plain on purpose, and share nothing with the kernels that they check.
//
// To check a map or a reduction, the host compiles this again with EXPRESSION defined.

typedef unsigned char byte;
typedef unsigned long long u64;

enum Dtype {
  U8 = 3,
  I32 = 6,
  I64 = 8,
  U64 = 9,
  F16 = 10,
  BF16 = 11,
  F32 = 12,
  F64 = 13
}; // as in ptxvm_dtype

// An input as the output's axes see it. arrays.c has the same struct.
struct View {
  u64 address;
  long long stride[8]; // in bytes
  int dtype, element_bytes;
};

struct Check {
  u64 shape[8];
  u64 count;
  int rank, input_count;
  int reduction, reduced; // a ptxvm_reduction, and a bit for each axis
  View output, inputs[3];
};

__device__ u64 first_index() { return (u64)blockIdx.x * blockDim.x + threadIdx.x; }
__device__ u64 index_step() { return (u64)gridDim.x * blockDim.x; }

__device__ u64 random_bits(u64 index, u64 seed) {
  u64 bits = (index + 1 + (seed << 40)) * 0x9E3779B97F4A7C15ull;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ull;
  return bits ^ bits >> 31;
}

extern "C" __global__ void fill_bits(u64 *words, u64 count, u64 seed) {
  for (u64 i = first_index(); i < count; i += index_step()) words[i] = random_bits(i, seed);
}

// Integers from 1 to 120, or those over 64, which every float type holds exactly.
extern "C" __global__ void fill_numbers(void *data, u64 count, u64 seed, int dtype) {
  for (u64 i = first_index(); i < count; i += index_step()) {
    int whole = 1 + (unsigned)random_bits(i, seed) % 120;
    float real = whole / 64.0f;
    unsigned short half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(real));
    switch (dtype) {
    case U8: ((byte *)data)[i] = whole; break;
    case I32: ((int *)data)[i] = whole; break;
    case F16: ((unsigned short *)data)[i] = half; break;
    case BF16: ((unsigned short *)data)[i] = __float_as_uint(real) >> 16; break;
    case F32: ((float *)data)[i] = real; break;
    default: ((double *)data)[i] = real;
    }
  }
}

__device__ const byte *locate(const Check &check, const View &view, unsigned index) {
  const byte *address = (const byte *)view.address;
  for (int axis = check.rank - 1; axis >= 0; axis--) {
    address += index % (unsigned)check.shape[axis] * view.stride[axis];
    index /= (unsigned)check.shape[axis];
  }
  return address;
}

// Sets a bit for each byte of a view, in a word for each sector from `base` on.
extern "C" __global__ void mark_sectors(unsigned *marks, u64 base, int input,
                                        const __grid_constant__ Check check) {
  const View &view = input < 0 ? check.output : check.inputs[input];
  for (u64 i = first_index(); i < check.count; i += index_step()) {
    u64 at = (u64)locate(check, view, i) - base;
    unsigned bits = ((1u << view.element_bytes) - 1) << at % 32;
    if ((marks[at / 32] & bits) != bits) atomicOr(&marks[at / 32], bits);
  }
}

// A sector that is written in part is also read.
extern "C" __global__ void count_sectors(u64 *total, const unsigned *marks, u64 count,
                                         int written) {
  u64 mine = 0;
  for (u64 i = first_index(); i < count; i += index_step())
    mine += marks[i] == 0 ? 0 : written && marks[i] != ~0u ? 2 : 1;
  atomicAdd(total, mine);
}

#ifdef EXPRESSION

__device__ double load(const Check &check, const View &view, unsigned index) {
  const byte *address = locate(check, view, index);
  float real;
  switch (view.dtype) {
  case U8: return *address;
  case I32: return *(const int *)address;
  case I64:
  case U64: return *(const long long *)address;
  case F16: asm("cvt.f32.f16 %0, %1;" : "=f"(real) : "h"(*(const short *)address)); return real;
  case BF16: return __uint_as_float(*(const unsigned short *)address << 16);
  case F32: return *(const float *)address;
  default: return *(const double *)address;
  }
}

__device__ double evaluate(const Check &check, unsigned index) {
  double a = load(check, check.inputs[0], index);
  double b = check.input_count > 1 ? load(check, check.inputs[1], index) : 0;
  double d = check.input_count > 2 ? load(check, check.inputs[2], index) : 0;
  return EXPRESSION;
}

// Within one unit in the last place of a 16-bit type, or a few of a wider one. An integer is cut.
__device__ bool is_near(const Check &check, unsigned index, double wanted) {
  int dtype = check.output.dtype;
  double error = load(check, check.output, index) - wanted;
  double tolerance = dtype == BF16 ? 0x1p-7 : dtype == F16 ? 0x1p-10 : 0x1p-21;
  if (dtype < F16) return error <= 0x1p-14 && error > (check.reduction ? -0.5 : -1 - 0x1p-14);
  return fabs(error) <= tolerance * fabs(wanted);
}

__device__ bool is_right(const Check &check, unsigned index) {
  return is_near(check, index, evaluate(check, index));
}

enum Reduction { SUM = 1, MAX = 4, ARGMAX = 6, MEAN = 7 }; // as in ptxvm_reduction

// The index of an output's element number `partner`.
__device__ unsigned index_of(const Check &check, unsigned output, unsigned partner) {
  unsigned index = 0, stride = 1;
  for (int axis = check.rank - 1; axis >= 0; stride *= check.shape[axis--]) {
    unsigned &rest = check.reduced >> axis & 1 ? partner : output;
    index += rest % (unsigned)check.shape[axis] * stride;
    rest /= (unsigned)check.shape[axis];
  }
  return index;
}

// Leaves in `cells`, which start as zeros, each output's sum, or else the bits of its largest value
// above the complement of that value's place. The values are positive.
extern "C" __global__ void reduce_plainly(u64 *cells, u64 outputs,
                                          const __grid_constant__ Check check) {
  const u64 partners = check.count / outputs, shares = (partners + 255) / 256;
  for (u64 i = first_index(); i < outputs * shares; i += index_step()) {
    double sum = 0;
    u64 best = 0;
    for (u64 partner = i / outputs; partner < partners; partner += shares) {
      double value = evaluate(check, index_of(check, i % outputs, partner));
      sum += value;
      best = max(best, (u64)__float_as_uint(value) << 32 | (unsigned)~partner);
    }
    if (check.reduction == SUM || check.reduction == MEAN)
      atomicAdd((double *)&cells[i % outputs], sum);
    else
      atomicMax(&cells[i % outputs], best);
  }
}

extern "C" __global__ void count_wrong_cells(unsigned *wrong, const u64 *cells, u64 outputs,
                                             const __grid_constant__ Check check) {
  for (u64 i = first_index(); i < outputs; i += index_step()) {
    double wanted = check.reduction == MAX      ? __uint_as_float(cells[i] >> 32)
                    : check.reduction == ARGMAX ? (double)(unsigned)~cells[i]
                                                : __longlong_as_double(cells[i]);
    if (check.reduction == MEAN) wanted /= check.count / outputs;
    if (!is_near(check, index_of(check, i, 0), wanted)) atomicAdd(wrong, 1);
  }
}

#else

__device__ bool is_right(const Check &check, unsigned index) {
  const byte *got = locate(check, check.output, index);
  const byte *wanted = locate(check, check.inputs[0], index);
  for (int i = 0; i < check.output.element_bytes; i++)
    if (got[i] != wanted[i]) return false;
  return true;
}

#endif

extern "C" __global__ void count_wrong(unsigned *wrong, const __grid_constant__ Check check) {
  unsigned mine = 0;
  for (u64 i = first_index(); i < check.count; i += index_step()) mine += !is_right(check, i);
  if (mine) atomicAdd(wrong, mine);
}

// Keeps the device busy while the host queues the work to be timed.
extern "C" __global__ void delay(long long cycles) {
  long long start = clock64();
  while (clock64() - start < cycles) {
  }
}

extern "C" __global__ void add(unsigned *total, unsigned amount) { *total += amount; }
