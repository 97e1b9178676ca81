// Small kernels with one planted bug each, and a corrected twin of each.
//
//   planted               lists each case and the kind of finding that its bug should give
//   planted CASE bug      runs the kernel with the bug
//   planted CASE fixed    runs its twin; the case "all" runs each in turn
//
// A comment with the case's name marks the line that a report should blame.
#include <cstdio>
#include <cstdlib>
#include <cstring>

constexpr int THREADS = 64;
constexpr int COUNT = 256; // Of the ints in each buffer.
constexpr unsigned ALL = 0xffffffff;

// `zeros` is set, and nothing has written `out`.
#define KERNEL(name) template <bool BUG> __global__ void name(int *zeros, int *out)

// ---- Addresses ----

KERNEL(global_past_end) {
  int i = blockIdx.x * 192 + threadIdx.x * 2;
  if (BUG ? i <= COUNT : i < COUNT) out[i] = i; // global_past_end
}

KERNEL(global_one_byte) {
  char *bytes = (char *)zeros + COUNT * sizeof(int) - THREADS;
  out[threadIdx.x] = bytes[threadIdx.x + BUG]; // global_one_byte
}

KERNEL(global_before_start) {
  int i = threadIdx.x;
  if (BUG || i > 0) out[i] = zeros[i - 1]; // global_before_start
}

__global__ void reach_across(int *first, int *second, long long distance) {
  first[distance + threadIdx.x] = 1; // global_neighbour
}

KERNEL(shared_past_end) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = tile[BUG ? threadIdx.x + 1 : THREADS - 1 - threadIdx.x]; // shared_past_end
}

KERNEL(shared_neighbour) {
  __shared__ int first[THREADS];
  __shared__ int second[THREADS];
  first[threadIdx.x] = 1;
  second[threadIdx.x] = 2;
  __syncthreads();
  int i = zeros[0] + (BUG ? THREADS : 0);
  out[threadIdx.x] = first[i] + second[THREADS - 1 - threadIdx.x]; // shared_neighbour
}

KERNEL(shared_dynamic) {
  extern __shared__ int dynamic[];
  dynamic[threadIdx.x + BUG] = 1; // shared_dynamic
}

KERNEL(local_past_end) {
  volatile int table[8];
  for (int i = 0; i < 8; i++) table[i] = i;
  out[threadIdx.x] = table[zeros[0] + threadIdx.x % (8 + BUG)]; // local_past_end
}

KERNEL(global_misaligned) {
  const int *shifted = (int *)((char *)zeros + (BUG ? 2 : 4) + zeros[0]);
  out[threadIdx.x] = shifted[threadIdx.x]; // global_misaligned
}

KERNEL(shared_misaligned) {
  __shared__ long long tile[THREADS + 1];
  volatile long long *shifted = (long long *)((int *)tile + zeros[0] + (BUG ? 1 : 2));
  shifted[threadIdx.x] = 1; // shared_misaligned
}

// ---- Lifetimes ----

__global__ void fill(int *data) {
  data[threadIdx.x] = 1; // use_after_free
}

KERNEL(heap_past_end) {
  char *block = (char *)malloc(10);
  ((volatile char *)block)[9 + BUG] = 1; // heap_past_end
  free(block);
}

KERNEL(heap_after_free) {
  volatile int *block = (int *)malloc(16);
  if (BUG) free((void *)block);
  *block = 1; // heap_after_free
  if (!BUG) free((void *)block);
}

KERNEL(heap_leak) {
  volatile int *block = (int *)malloc(16); // heap_leak
  *block = 1;
  if (!BUG) free((void *)block);
}

// ---- Unwritten memory ----

KERNEL(global_unwritten) {
  if (!BUG) out[threadIdx.x] = 0;
  __syncthreads();
  zeros[threadIdx.x] = out[THREADS - 1 - threadIdx.x]; // global_unwritten
}

KERNEL(global_unwritten_byte) {
  for (int i = 0; i < 4 - BUG; i++) ((volatile char *)&out[threadIdx.x])[i] = 1;
  zeros[threadIdx.x] = ((volatile int *)out)[threadIdx.x]; // global_unwritten_byte
}

__global__ void read_last(const int *data, int *out) {
  out[threadIdx.x] = data[COUNT - 1 - threadIdx.x]; // copied_unwritten
}

KERNEL(shared_unwritten) {
  __shared__ int tile[THREADS];
  if (threadIdx.x < THREADS - BUG) tile[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = tile[THREADS - 1 - threadIdx.x]; // shared_unwritten
}

// ---- Races in shared memory ----

KERNEL(shared_read_early) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = threadIdx.x;
  if (!BUG) __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x ^ 32]; // shared_read_early
}

KERNEL(shared_write_early) {
  __shared__ int tile[THREADS];
  int sum = 0;
  for (int round = 0; round < 3; round++) {
    tile[threadIdx.x] = round + threadIdx.x; // shared_write_early
    __syncthreads();
    sum += tile[threadIdx.x ^ 32];
    if (!BUG) __syncthreads();
  }
  out[threadIdx.x] = sum;
}

KERNEL(shared_two_writers) {
  __shared__ int winner;
  winner = BUG ? threadIdx.x : zeros[0]; // shared_two_writers
  __syncthreads();
  out[threadIdx.x] = winner;
}

KERNEL(shared_in_warp) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = threadIdx.x;
  if (!BUG) __syncwarp();
  out[threadIdx.x] = tile[threadIdx.x ^ 1]; // shared_in_warp
}

KERNEL(shared_half_warp) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = threadIdx.x;
  __syncwarp(threadIdx.x % 32 < 16 ? 0xffff : 0xffff0000);
  out[threadIdx.x] = tile[threadIdx.x ^ (BUG ? 16 : 8)]; // shared_half_warp
}

KERNEL(shared_histogram) {
  __shared__ int bins[THREADS];
  bins[threadIdx.x] = 0;
  __syncthreads();
  if (BUG) bins[threadIdx.x % 4]++; // shared_histogram
  if (!BUG) atomicAdd(&bins[threadIdx.x % 4], 1);
  __syncthreads();
  out[threadIdx.x] = bins[threadIdx.x];
}

// ---- Races in global memory ----

KERNEL(global_counter) {
  if (BUG && threadIdx.x == 0) zeros[0]++; // global_counter
  if (!BUG && threadIdx.x == 0) atomicAdd(zeros, 1);
}

KERNEL(global_in_place) {
  int i = blockIdx.x * THREADS + threadIdx.x;
  (BUG ? zeros : out)[i] = zeros[i + 1] + 1; // global_in_place
}

KERNEL(global_two_blocks) {
  out[threadIdx.x + (BUG ? 0 : blockIdx.x * THREADS)] = blockIdx.x; // global_two_blocks
}

KERNEL(global_late_reset) {
  if (BUG && blockIdx.x == 0 && threadIdx.x == 0) zeros[0] = 0;
  __syncthreads();
  atomicAdd(zeros, 1); // global_late_reset
}

template <bool FENCES, bool NARROW> __device__ void sum_in_last_block(int *zeros, int *out) {
  if (threadIdx.x != 0) return;
  out[blockIdx.x] = blockIdx.x;
  if (FENCES && NARROW) __threadfence_block();
  if (FENCES && !NARROW) __threadfence();
  if (atomicAdd(zeros, 1) != gridDim.x - 1) return;
  __threadfence();
  zeros[1] = out[0] + out[1]; // global_no_fence global_narrow_fence
}

KERNEL(global_no_fence) { sum_in_last_block<!BUG, false>(zeros, out); }
KERNEL(global_narrow_fence) { sum_in_last_block<true, BUG>(zeros, out); }

KERNEL(global_narrow_atomic) {
  if (BUG) atomicAdd_block(zeros, 1); // global_narrow_atomic
  if (!BUG) atomicAdd(zeros, 1);
}

KERNEL(global_wrong_lock) {
  int *lock = &zeros[BUG ? blockIdx.x : 0];
  while (atomicCAS(lock, 0, 1) != 0) continue;
  __threadfence();
  zeros[8]++; // global_wrong_lock
  __threadfence();
  atomicExch(lock, 0);
}

// ---- Barriers and warp operations ----

KERNEL(barrier_skipped) {
  if (!BUG && threadIdx.x >= 48) return;
  if (!BUG || threadIdx.x < 48) __syncthreads(); // barrier_skipped
  out[threadIdx.x] = 1;
}

KERNEL(barrier_in_branches) {
  if (threadIdx.x < 32) {
    out[threadIdx.x] = 1;
    if (BUG) __syncthreads(); // barrier_in_branches
    atomicAdd(zeros, 1);
  } else {
    atomicMax(zeros + 1, 2);
    if (BUG) __syncthreads();
    out[threadIdx.x] = 2;
  }
  if (!BUG) __syncthreads();
}

KERNEL(barrier_in_loop) {
  for (int i = BUG ? threadIdx.x : 0; i < 100 + zeros[0]; i += THREADS) {
    __syncthreads(); // barrier_in_loop
    out[threadIdx.x] = i;
  }
}

KERNEL(mask_too_wide) {
  int value = threadIdx.x;
  if (threadIdx.x % 32 < 16) value = __ballot_sync(BUG ? ALL : 0xffff, value & 1); // mask_too_wide
  out[threadIdx.x] = value;
}

KERNEL(mask_too_narrow) {
  out[threadIdx.x] = __shfl_sync(BUG ? 0xffff : ALL, threadIdx.x, 0); // mask_too_narrow
}

KERNEL(mask_names_exited) {
  if (threadIdx.x % 32 >= 16) return;
  out[threadIdx.x] = __shfl_xor_sync(ALL, threadIdx.x, BUG ? 16 : 8); // mask_names_exited
}

// ---- The host's part ----

struct buffers {
  int *zeros;
  int *out;
};

static int *allocate() {
  int *data = nullptr;
  cudaMalloc(&data, COUNT * sizeof(int));
  return data;
}

static void global_neighbour(bool bug, buffers b) {
  reach_across<<<1, THREADS>>>(b.zeros, b.out, bug ? b.out - b.zeros : 0);
}

static void use_after_free(bool bug, buffers) {
  int *data = allocate();
  if (bug) cudaFree(data);
  fill<<<1, THREADS>>>(data);
  if (!bug) cudaFree(data);
}

static void leak(bool bug, buffers) {
  int *data = allocate();
  fill<<<1, THREADS>>>(data);
  if (!bug) cudaFree(data);
}

static void copied_unwritten(bool bug, buffers b) {
  cudaMemset(b.out, 0, COUNT * sizeof(int) - bug);
  cudaMemcpy(b.zeros, b.out, COUNT * sizeof(int), cudaMemcpyDeviceToDevice);
  read_last<<<1, THREADS>>>(b.zeros, b.out);
}

struct planted {
  const char *name;
  const char *kind;
  void (*run)(bool bug, buffers);
};

typedef void kernel(int *zeros, int *out);

template <kernel WITH_BUG, kernel FIXED, int BLOCKS> static void launch(bool bug, buffers b) {
  (bug ? WITH_BUG : FIXED)<<<BLOCKS, THREADS, THREADS * sizeof(int)>>>(b.zeros, b.out);
}

#define ON_HOST(name, kind) (planted{#name, kind, name})
#define LAUNCH(name, kind, blocks) (planted{#name, kind, launch<name<true>, name<false>, blocks>})

static const planted cases[] = {
    LAUNCH(global_past_end, "out-of-bounds", 2),
    LAUNCH(global_one_byte, "out-of-bounds", 1),
    LAUNCH(global_before_start, "out-of-bounds", 1),
    ON_HOST(global_neighbour, "out-of-bounds"),
    LAUNCH(shared_past_end, "out-of-bounds", 1),
    LAUNCH(shared_neighbour, "out-of-bounds", 1),
    LAUNCH(shared_dynamic, "out-of-bounds", 1),
    LAUNCH(local_past_end, "out-of-bounds", 1),
    LAUNCH(heap_past_end, "out-of-bounds", 1),
    LAUNCH(global_misaligned, "misaligned", 1),
    LAUNCH(shared_misaligned, "misaligned", 1),
    ON_HOST(use_after_free, "use-after-free"),
    LAUNCH(heap_after_free, "use-after-free", 1),
    ON_HOST(leak, "leak"),
    LAUNCH(heap_leak, "leak", 1),
    LAUNCH(global_unwritten, "uninitialized-read", 1),
    LAUNCH(global_unwritten_byte, "uninitialized-read", 1),
    ON_HOST(copied_unwritten, "uninitialized-read"),
    LAUNCH(shared_unwritten, "uninitialized-read", 1),
    LAUNCH(shared_read_early, "race", 1),
    LAUNCH(shared_write_early, "race", 1),
    LAUNCH(shared_two_writers, "race", 1),
    LAUNCH(shared_in_warp, "race", 1),
    LAUNCH(shared_half_warp, "race", 1),
    LAUNCH(shared_histogram, "race", 1),
    LAUNCH(global_counter, "race", 2),
    LAUNCH(global_in_place, "race", 2),
    LAUNCH(global_two_blocks, "race", 2),
    LAUNCH(global_late_reset, "race", 2),
    LAUNCH(global_no_fence, "race", 2),
    LAUNCH(global_narrow_fence, "race", 2),
    LAUNCH(global_narrow_atomic, "race", 2),
    LAUNCH(global_wrong_lock, "race", 2),
    LAUNCH(barrier_skipped, "barrier-divergence", 1),
    LAUNCH(barrier_in_branches, "barrier-divergence", 1),
    LAUNCH(barrier_in_loop, "barrier-divergence", 1),
    LAUNCH(mask_too_wide, "warp-mask", 1),
    LAUNCH(mask_too_narrow, "warp-mask", 1),
    LAUNCH(mask_names_exited, "warp-mask", 1),
};

static int run(const planted &chosen, bool bug) {
  buffers b = {allocate(), allocate()};
  cudaMemset(b.zeros, 0, COUNT * sizeof(int));
  chosen.run(bug, b);
  cudaError_t result = cudaDeviceSynchronize();
  cudaFree(b.zeros);
  cudaFree(b.out);
  if (result != cudaSuccess) fprintf(stderr, "%s\n", cudaGetErrorString(result));
  return result == cudaSuccess ? 0 : 3;
}

int main(int argc, char **argv) {
  int code = 0;
  for (const planted &each : cases) {
    if (argc != 3) {
      printf("%s %s\n", each.name, each.kind);
    } else if (strcmp(argv[1], each.name) == 0 || strcmp(argv[1], "all") == 0) {
      code |= run(each, strcmp(argv[2], "bug") == 0);
    }
  }
  if (getenv("PLANTED_ABORTS")) abort();
  cudaDeviceReset();
  return code;
}
