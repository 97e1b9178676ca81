// The kernels with which `ptxvm bench` makes its data and checks results on the device. They are
// plain on purpose, and share nothing with the kernels that they check.
//
// To check a map, the host compiles this again with EXPRESSION defined.

typedef unsigned char byte;
typedef unsigned long long u64;

enum Dtype { U8 = 3, I32 = 6, F16 = 10, BF16 = 11, F32 = 12, F64 = 13 }; // as in ptxvm_dtype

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

#ifdef EXPRESSION

__device__ double load(const Check &check, const View &view, unsigned index) {
  const byte *address = locate(check, view, index);
  float real;
  switch (view.dtype) {
  case U8: return *address;
  case I32: return *(const int *)address;
  case F16: asm("cvt.f32.f16 %0, %1;" : "=f"(real) : "h"(*(const short *)address)); return real;
  case BF16: return __uint_as_float(*(const unsigned short *)address << 16);
  case F32: return *(const float *)address;
  default: return *(const double *)address;
  }
}

// Within one unit in the last place of a 16-bit type, or a few of a wider one.
__device__ bool is_right(const Check &check, unsigned index) {
  double a = load(check, check.inputs[0], index);
  double b = check.input_count > 1 ? load(check, check.inputs[1], index) : 0;
  double d = check.input_count > 2 ? load(check, check.inputs[2], index) : 0;
  double wanted = EXPRESSION;
  int dtype = check.output.dtype;
  double tolerance = dtype == BF16 ? 0x1p-7 : dtype == F16 ? 0x1p-10 : 0x1p-21;
  return fabs(load(check, check.output, index) - wanted) <= tolerance * fabs(wanted);
}

#else

__device__ bool is_right(const Check &check, unsigned index) {
  const byte *got = (const byte *)check.output.address + (u64)index * check.output.element_bytes;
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
