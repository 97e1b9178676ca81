// Bare kernels that show what the memory allows, where the array kernels fall short of a copy.
//
//   nvcc -std=c++17 -O2 -arch=native bench/arrays/floors.cu -o floors && ./floors
//
// Each figure is per cent of the speed of a copy of the sectors that are touched, as in
// `ptxvm bench views`: a sector that is written in part counts twice.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

constexpr int THREADS = 256, BATCH = 8, SECTOR_WORDS = 8, REPEATS = 9;
constexpr size_t ARRAY_BYTES = 1 << 30;

enum Load { PLAIN, STREAMING, UNCACHED, READ_ONLY, ASYNCHRONOUS, LOADS };
enum Ends { AS_THEY_ARE, PREFETCHED, COMPLETED, ENDS };

// Copies the first `run` vectors of each `pitch` to a dense array.
template <int How> __global__ void read_runs(uint4 *out, const uint4 *in, int run, int pitch) {
  __shared__ uint4 staged[BATCH][THREADS];
  uint4 held[BATCH];
  const unsigned first = blockIdx.x * BATCH * THREADS + threadIdx.x;
  for (int i = 0; i < BATCH; i++) {
    const unsigned index = first + i * THREADS;
    const uint4 *from = in + index / run * pitch + index % run;
    if (How == PLAIN) held[i] = __ldca(from);
    if (How == STREAMING) held[i] = __ldcs(from);
    if (How == UNCACHED) held[i] = __ldcv(from);
    if (How == READ_ONLY) held[i] = __ldg(from);
    if (How == ASYNCHRONOUS)
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                   :
                   : "r"(unsigned(__cvta_generic_to_shared(&staged[i][threadIdx.x]))), "l"(from));
  }
  if (How == ASYNCHRONOUS) asm volatile("cp.async.wait_all;" ::: "memory");
  for (int i = 0; i < BATCH; i++)
    out[first + i * THREADS] = How == ASYNCHRONOUS ? staged[i][threadIdx.x] : held[i];
}

// Copies a dense array to the first `Run` words of each `Pitch`, with a thread for each word.
template <int How, unsigned Run, unsigned Pitch>
__global__ void write_runs(unsigned *out, const unsigned *in) {
  unsigned held[BATCH];
  const unsigned first = blockIdx.x * BATCH * THREADS + threadIdx.x;
  for (int i = 0; i < BATCH; i++) {
    const unsigned index = first + i * THREADS, column = index % Pitch;
    if (column >= Run) continue;
    held[i] = in[index / Pitch * Run + column];
    const bool is_end = (column == 0 && index % SECTOR_WORDS != 0) ||
                        (column == Run - 1 && (index + 1) % SECTOR_WORDS != 0);
    if (is_end && How == PREFETCHED) asm volatile("prefetch.global.L2 [%0];" : : "l"(out + index));
    if (is_end && How == COMPLETED) atomicOr(out + index, 0);
  }
  for (int i = 0; i < BATCH; i++)
    if ((first + i * THREADS) % Pitch < Run) out[first + i * THREADS] = held[i];
}

// Reads a matrix of 4096x4096 floats in strips of 256 bytes, and joins nothing.
__global__ void read_columns(float *out, const float *in) {
  constexpr int side = 4096, width = 64, strips = side / width, step = 8 * THREADS / width;
  const int row = blockIdx.x / strips * (THREADS / width) + threadIdx.x / width;
  in += row * side + blockIdx.x % strips * width + threadIdx.x % width;
  float sum = 0;
#pragma unroll 16
  for (int i = 0; i < side / step; i++) sum += __ldcs(in + i * step * side);
  out[blockIdx.x * THREADS + threadIdx.x] = sum;
}

__global__ void delay() {
  for (const long long start = clock64(); clock64() - start < 100000;) {
  }
}

static char *source, *target;

static void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "floors: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

template <class Work> static float median_time(Work work) {
  cudaEvent_t start, end;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  float times[REPEATS];
  for (float &time : times) {
    delay<<<1, 1>>>();
    check(cudaEventRecord(start));
    work();
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    check(cudaEventElapsedTime(&time, start, end));
  }
  check(cudaGetLastError());
  std::sort(times, times + REPEATS);
  return times[REPEATS / 2];
}

template <class Work> static void print_speed(double bytes, Work work) {
  const float copy = median_time(
      [=] { check(cudaMemcpyAsync(target, source, size_t(bytes / 2), cudaMemcpyDeviceToDevice)); });
  std::printf(" %11.1f", 100 * copy / median_time(work));
}

template <int How = 0> static void print_reads(int run, int pitch) {
  const unsigned blocks = ARRAY_BYTES / sizeof(uint4) / pitch / (BATCH * THREADS) * run;
  if (How == 0) std::printf("%3d of %3d bytes", 16 * run, 16 * pitch);
  print_speed(2.0 * sizeof(uint4) * blocks * BATCH * THREADS, [=] {
    read_runs<How><<<blocks, THREADS>>>((uint4 *)target, (const uint4 *)source, run, pitch);
  });
  if constexpr (How + 1 < LOADS) return print_reads<How + 1>(run, pitch);
  std::puts("");
}

template <unsigned Run, unsigned Pitch, int How = 0> static void print_writes() {
  constexpr unsigned words = ARRAY_BYTES / 8;
  double moved = Run * SECTOR_WORDS; // words, in a period of the pattern
  for (unsigned sector = 0; sector < Pitch; sector++) {
    int owned = 0;
    for (unsigned i = 0; i < SECTOR_WORDS; i++) owned += (sector * SECTOR_WORDS + i) % Pitch < Run;
    moved += SECTOR_WORDS * (owned == SECTOR_WORDS ? 1 : owned ? 2 : 0);
  }
  if (How == 0) std::printf("%3d of %3d bytes", 4 * Run, 4 * Pitch);
  print_speed(4 * moved * words / (Pitch * SECTOR_WORDS), [] {
    write_runs<How, Run, Pitch>
        <<<words / (BATCH * THREADS), THREADS>>>((unsigned *)target, (const unsigned *)source);
  });
  if constexpr (How + 1 < ENDS) return print_writes<Run, Pitch, How + 1>();
  std::puts("");
}

int main() {
  check(cudaMalloc(&source, ARRAY_BYTES));
  check(cudaMalloc(&target, ARRAY_BYTES));
  check(cudaMemset(source, 0x3B, ARRAY_BYTES));
  std::puts("Writing          as they are  prefetched   completed");
  print_writes<10, 30>(), print_writes<20, 40>(), print_writes<28, 56>(), print_writes<28, 84>();
  print_writes<33, 40>();
  std::printf("Reading 64 MiB by columns");
  print_speed(64 << 20,
              [] { read_columns<<<512, THREADS>>>((float *)target, (const float *)source); });
  for (const int fetched : {64, 32}) {
    check(cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, fetched));
    std::printf("\nReading, L2 at %d       plain   streaming    uncached   read-only    cp.async\n",
                fetched);
    for (const auto [run, pitch] : {std::pair{2, 4}, {2, 6}, {2, 8}, {4, 8}})
      print_reads(run, pitch);
  }
}
