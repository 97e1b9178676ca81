// Divergence, calls, stacks and waiting.
#include "tests/vm/interpret/check.cuh"

TEST(reconverges_after_branches_and_loops) {
  unsigned lane = lane_id(), sum = hidden_zero(cells);
  for (unsigned i = 0; i < lane; i++) {
    if (i % 3 == 1) continue;
    for (unsigned j = 0; j < i && j != lane / 2; j++) sum += j;
  }
  CHECK(__activemask() == FULL);
  unsigned expected = 0;
  for (unsigned i = 0; i < 32; i++) {
    unsigned n = min(i, lane / 2);
    expected += i < lane && i % 3 != 1 ? n * (n - 1) / 2 : 0;
  }
  CHECK(sum == expected);
  DONE();
}

TEST(enters_a_loop_in_its_middle) {
  unsigned left = thread_rank() % 7 + 1 + hidden_zero(cells), visits = 0;
  if (thread_rank() & 8) goto middle;
top:
  visits += 100;
middle:
  visits += 1 + hidden_zero(cells);
  if (--left != 0) goto top;
  CHECK(visits == (thread_rank() % 7 + 1) * 101 - (thread_rank() & 8 ? 100 : 0));
  DONE();
}

TEST(jumps_through_a_table) {
  unsigned value;
  asm volatile("{ targets: .branchtargets a, b, c; brx.idx %1, targets;\n"
               "a: mov.u32 %0, 10; bra end; b: mov.u32 %0, 21; bra end; c: mov.u32 %0, 32; end: }"
               : "=r"(value)
               : "r"(thread_rank() % 3));
  CHECK(value == 10 + thread_rank() % 3 * 11);
  DONE();
}

TEST(locks_within_a_warp) {
  unsigned *lock = &cells[FIRST_FREE_CELL];
  volatile unsigned *inside = &cells[FIRST_FREE_CELL + 1];
  while (atomicCAS(lock, 0, 1) != 0) atomicAdd(&cells[FIRST_FREE_CELL + 2], 1);
  __threadfence();
  *inside = *inside + 1;
  CHECK(*inside == 1);
  *inside = *inside - 1;
  __threadfence();
  atomicExch(lock, 0);
  DONE();
}

TEST(hands_a_token_backwards) {
  __shared__ volatile unsigned turn;
  if (thread_rank() == 0) turn = block_threads() - 1;
  __syncthreads();
  while (turn != thread_rank()) {
  }
  turn = thread_rank() - 1;
  DONE();
}

TEST(waits_for_a_later_block) {
  unsigned *arrived = &cells[FIRST_FREE_CELL];
  if (thread_rank() == 0) {
    atomicAdd(arrived, 1);
    while (*(volatile unsigned *)arrived < gridDim.x) {
    }
  }
  __syncthreads();
  CHECK(*(volatile unsigned *)arrived == gridDim.x);
  DONE();
}

__device__ __noinline__ bool is_odd(unsigned n);
__device__ __noinline__ bool is_even(unsigned n) { return n == 0 || is_odd(n - 1); }
__device__ __noinline__ bool is_odd(unsigned n) { return n != 0 && is_even(n - 1); }

struct shape {
  __device__ virtual unsigned area(unsigned side) const = 0;
};
struct square : shape {
  __device__ unsigned area(unsigned side) const override { return side * side; }
};
struct cube : shape {
  __device__ unsigned area(unsigned side) const override { return 6 * side * side; }
};

TEST(recurses_and_calls_virtually) {
  unsigned t = thread_rank();
  square flat;
  cube solid;
  const shape *volatile chosen = t % 3 == 0 ? (const shape *)&flat : &solid;
  CHECK(is_even(t % 9) == (t % 9 % 2 == 0));
  CHECK(chosen->area(t) == (t % 3 == 0 ? 1 : 6) * t * t);
  DONE();
}

struct record {
  signed char tag;
  short parts[9];
  double weight;
};

__device__ __noinline__ record negate(record r, unsigned which) {
  r.parts[which] = -r.parts[which];
  r.tag = -r.tag;
  r.weight = -r.weight;
  return r;
}

TEST(passes_structs_by_value) {
  unsigned t = thread_rank();
  record before = {(signed char)(t % 100), {1, 2, 3, 4, 5, 6, 7, 8, 9}, t + 0.5};
  record after = t % 2 ? negate(before, t % 9) : negate(negate(before, 0), 0);
  int sign = t % 2 ? -1 : 1;
  CHECK(after.tag == sign * before.tag && after.weight == sign * before.weight);
  for (int i = 0; i < 9; i++) CHECK(after.parts[i] == (i == t % 9 ? sign : 1) * (i + 1));
  DONE();
}

__device__ __noinline__ unsigned sum_on_stack(unsigned count) {
  volatile unsigned *values = (unsigned *)alloca(count * sizeof(unsigned));
  for (unsigned i = 0; i < count; i++) values[i] = i;
  unsigned sum = count > 8 ? sum_on_stack(count - 8) : 0;
  for (unsigned i = 0; i < count; i++) sum += values[i] == i;
  return sum;
}

TEST(allocates_on_the_stack_and_heap) {
  unsigned count = thread_rank() % 16 + 1;
  CHECK(sum_on_stack(count) == count + (count > 8 ? count - 8 : 0));
  volatile unsigned *block = (unsigned *)malloc(count * sizeof(unsigned));
  void *aligned = __nv_aligned_device_malloc(8, 128);
  for (unsigned i = 0; i < count; i++) block[i] = thread_rank();
  __syncthreads();
  CHECK(block[0] == thread_rank() && block[count - 1] == thread_rank());
  CHECK(aligned != nullptr && (uintptr_t)aligned % 128 == 0 && malloc(1ULL << 40) == nullptr);
  free((void *)block);
  free(aligned);
  DONE();
}

// The machine follows index arithmetic symbolically, which must not hide a wrap.
TEST(wraps_index_arithmetic) {
  unsigned x = threadIdx.x, y = threadIdx.y, zero = hidden_zero(cells);
  unsigned plain_x = __brev(__brev(x) + zero), plain_y = __brev(__brev(y) + zero);
  const unsigned bases[] = {0, 0x7ffffffb, 0xfffffffb, 0x80000000, 5};
  const unsigned slopes[] = {1, 0xffffffff, 0x40000000, 0x80000000, 0};
  for (unsigned base : bases) {
    for (unsigned slope : slopes) {
      unsigned a = base + slope * x - 3 * y, b = base + slope * plain_x - 3 * plain_y;
      CHECK((uint64_t)a * 12 == (uint64_t)b * 12 && (int64_t)(int)a * -7 == (int64_t)(int)b * -7);
      CHECK((a < 7) == (b < 7) && ((int)a >= 0) == ((int)b >= 0) && (a == base) == (b == base));
      if (x > 5) CHECK(((uint64_t)a << 31) + y == ((uint64_t)b << 31) + plain_y);
    }
  }
  DONE();
}

#define BRANCHES_ALIKE(comparison)                                                                 \
  asm volatile("{ .reg .pred p; mov.u32 %0, 1; setp." comparison ".s32 p, %2, %3; @p bra taken;\n" \
               "mov.u32 %0, 0; taken: set." comparison ".u32.s32 %1, %2, %3; }"                    \
               : "=&r"(by_branch), "=r"(by_value)                                                  \
               : "r"(threadIdx.x - 40), "r"(pivot));                                               \
  CHECK(by_branch == (by_value & 1))

TEST(branches_on_thread_indices) {
  unsigned by_branch, by_value;
  for (int pivot = -42; pivot < 300; pivot += pivot % 8 == 0 ? 5 : 1) {
    if (threadIdx.x < 3 && pivot % 2 == 0) continue;
    BRANCHES_ALIKE("lt");
    BRANCHES_ALIKE("le");
    BRANCHES_ALIKE("eq");
    BRANCHES_ALIKE("ne");
    BRANCHES_ALIKE("gt");
    BRANCHES_ALIKE("ge");
  }
  DONE();
}

__constant__ unsigned constants[4] = {7, 7, 7, 7};
__device__ unsigned globals[4] = {7, 7, 7, 7};
__device__ const unsigned *pointers[2] = {&constants[1], &globals[2]};

TEST(reaches_each_space_generically) {
  __shared__ unsigned shared[4];
  unsigned t = thread_rank(), local[4] = {7, 7, 7, 7};
  if (t < 4) shared[t] = 7;
  __syncthreads();
  const unsigned *volatile places[] = {shared, local, pointers[0], pointers[1]};
  const unsigned *place = places[t % 4];
  CHECK(place[t / 4 % 2] == 7);
  CHECK(__isShared(place) == (t % 4 == 0) && __isLocal(place) == (t % 4 == 1));
  CHECK(__isConstant(place) == (t % 4 == 2) && __isGlobal(place) == (t % 4 == 3));
  DONE();
}
