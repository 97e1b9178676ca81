// Pipelines of each asynchronous kind. With an argument, each lacks one wait, and must then be BAD.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/barrier>
#include <cuda/pipeline>

#include "pipeline.h"

#pragma nv_diag_suppress static_var_with_dynamic_init

constexpr int THREADS = 320, ROUNDS = 9, COUNT = THREADS * ROUNDS;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

DEVICE void copy4(uint32_t *to, const uint32_t *from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared(to)), "l"(from) : "memory");
}
DEVICE void commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int Left> DEVICE void wait() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Left) : "memory");
}
DEVICE void bulkLoad(void *to, const void *from, int bytes, uint64_t *bar) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(shared(to)),
      "l"(from), "r"(bytes), "r"(shared(bar))
      : "memory");
}
DEVICE void bulkStore(void *to, const void *from, int bytes) {
  asm volatile(
      "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; cp.async.bulk.commit_group;" ::
          "l"(to),
      "r"(shared(from)), "r"(bytes)
      : "memory");
}

// Each of these copies `in` to `out`.
#define COPIER(name) template <bool Bug> __global__ void name(const uint32_t *in, uint32_t *out)
#define TILES                                                                                      \
  __shared__ __align__(16) uint32_t tiles[3][THREADS];                                             \
  const int t = threadIdx.x

COPIER(groups) {
  TILES;
  for (int i = 0; i < ROUNDS + 2; i++) {
    if (i < ROUNDS) copy4(&tiles[i % 3][t], in + i * THREADS + t);
    commit(), wait<Bug ? 3 : 2>();
    if (i >= 2) out[(i - 2) * THREADS + t] = tiles[(i - 2) % 3][t];
  }
}

// Odd threads commit twice as many groups, so one wait means different things to each.
COPIER(unevenGroups) {
  TILES;
  for (int i = 0; i < ROUNDS; i++) {
    copy4(&tiles[0][t], in + i * THREADS + t), commit();
    if (t % 2) commit();
    wait<1>();
    if (t % 2 == 0 && !Bug) wait<0>();
    out[i * THREADS + t] = tiles[0][t];
  }
}

COPIER(uncommitted) {
  TILES;
  for (int i = 0; i < ROUNDS; i++) {
    copy4(&tiles[0][t], in + i * THREADS + t);
    if (Bug)
      wait<0>();
    else
      asm volatile("cp.async.wait_all;" ::: "memory");
    out[i * THREADS + t] = tiles[0][t];
  }
}

COPIER(arrivals) {
  TILES;
  __shared__ uint64_t bar;
  if (t == 0) barInit(&bar, THREADS);
  __syncthreads();
  for (int i = 0; i < ROUNDS; i++) {
    copy4(&tiles[0][THREADS - 1 - t], in + i * THREADS + THREADS - 1 - t);
    if (i % 2 && !Bug) {
      asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared(&bar))
                   : "memory");
    } else {
      if (!Bug)
        asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(shared(&bar)) : "memory");
      barArrive(&bar);
    }
    barWait(&bar, i % 2);
    out[i * THREADS + t] = tiles[0][t];
    __syncthreads();
  }
}

COPIER(libraryPipeline) {
  TILES;
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 3> state;
  auto block = cooperative_groups::this_thread_block();
  auto pipe = cuda::make_pipeline(block, &state);
  for (int i = 0; i < ROUNDS; i++) {
    pipe.producer_acquire();
    cuda::memcpy_async(block, tiles[i % 3], in + i * THREADS, sizeof tiles[0], pipe);
    pipe.producer_commit();
    if (Bug) out[i * THREADS + t] = tiles[i % 3][t];
    pipe.consumer_wait();
    if (!Bug) out[i * THREADS + t] = tiles[i % 3][t];
    pipe.consumer_release();
  }
}

// With aligned sizes, the library makes a bulk copy.
COPIER(libraryBarrier) {
  TILES;
  __shared__ Barrier bar;
  auto block = cooperative_groups::this_thread_block();
  if (t == 0) init(&bar, THREADS);
  for (int i = 0; i < ROUNDS; i++) {
    fenceAsync(), __syncthreads();
    cuda::memcpy_async(block, tiles[0], in + i * THREADS, cuda::aligned_size_t<16>(sizeof tiles[0]),
                       bar);
    auto token = bar.arrive();
    if (Bug) __syncthreads(), out[i * THREADS + t] = tiles[0][t], __syncthreads();
    bar.wait(std::move(token));
    if (!Bug) out[i * THREADS + t] = tiles[0][t];
  }
}

// The bug expects only the first of two copies.
COPIER(countedBytes) {
  TILES;
  __shared__ uint64_t bars[ROUNDS];
  if (t < ROUNDS) barInit(&bars[t], 1);
  for (int i = 0; i < ROUNDS; i++) {
    fenceAsync(), __syncthreads();
    if (t == 0) barExpect(&bars[i], Bug ? 2 * THREADS : 4 * THREADS);
    for (int at = 0; t == 0 && at < THREADS; at += THREADS / 2)
      bulkLoad(&tiles[0][at], in + i * THREADS + at, 2 * THREADS, &bars[i]);
    barWait(&bars[i], 0);
    out[i * THREADS + t] = tiles[0][t];
  }
}

// The last store is never waited for in full, and ends with the kernel.
COPIER(reusedSource) {
  TILES;
  for (int i = 0; i < ROUNDS; i++) {
    tiles[i % 2][t] = in[i * THREADS + t];
    fenceAsync(), __syncthreads();
    if (t == 0) bulkStore(out + i * THREADS, tiles[i % 2], sizeof tiles[0]);
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Bug ? 2 : 1) : "memory");
    __syncthreads();
  }
  asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

// The bug waits only until the source is read.
COPIER(readBack) {
  TILES;
  for (int i = 0; i < ROUNDS; i++) {
    tiles[0][t] = ~in[i * THREADS + t];
    fenceAsync(), __syncthreads();
    if (t == 0) bulkStore(out + i * THREADS, tiles[0], sizeof tiles[0]);
    if (Bug)
      asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
    else
      asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
    __syncthreads();
    out[i * THREADS + t] = ~__ldcg(&out[i * THREADS + t]);
  }
}

template <bool Bug>
__global__ void __cluster_dims__(2) remoteStores(const uint32_t *in, uint32_t *out) {
  TILES;
  __shared__ uint64_t bar;
  if (t == 0) barInit(&bar, 1);
  for (int i = 0; i < ROUNDS; i++) {
    if (t == 0 && clusterRank() == 0) barExpect(&bar, sizeof tiles[0]);
    clusterSync();
    if (clusterRank() == 1)
      asm volatile(
          "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(
              remote(&tiles[0][t], 0)),
          "r"(in[i * THREADS + t]), "r"(remote(&bar, 0))
          : "memory");
    clusterSync();
    if (clusterRank() == 1) continue;
    if (Bug) out[i * THREADS + t] = tiles[0][t], __syncthreads();
    barWait(&bar, i % 2);
    if (!Bug) out[i * THREADS + t] = tiles[0][t];
  }
  clusterSync();
}

// No wait at all: the threads watch the data itself arrive.
__global__ void watching(const uint32_t *in, uint32_t *out) {
  TILES;
  for (int i = 0; i < ROUNDS; i++) {
    volatile uint32_t &cell = tiles[0][t];
    uint32_t other = cell = ~in[i * THREADS + t];
    copy4(&tiles[0][t], in + i * THREADS + t);
    for (int tries = 0; cell == other && tries < 1 << 20;) tries++;
    out[i * THREADS + t] = cell;
    commit(), wait<0>();
  }
}

void copies(const char *name, void (*kernel)(const uint32_t *, uint32_t *), int blocks = 1) {
  if (!begin(name)) return;
  Buffer<uint32_t> in(COUNT), out(COUNT);
  kernel<<<blocks, THREADS>>>(in.randomize(), out.dev);
  finish(out, out.down() == in);
}

// ---- wgmma: a 64 by 32 product, through two stages of 64 along k ----

enum Flaw { NONE, NO_WAIT, NO_COMMIT, ONE_LEFT, EARLY_REUSE };
enum Style { DIRECT, CALLED, ROTATED, STAGGERED };
constexpr int K = 64 * 20;

DEVICE void mma(float (&d)[16], const uint8_t *tile, int j) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16 {" LIST16
               "}, %16, %17, 1, 1, 1, 0, 0;"
               : ACC16("+f", d, 0)
               : "l"(descriptor(tile + 32 * j, 128)), "l"(descriptor(tile + 8192 + 32 * j, 128)));
}
__device__ __noinline__ void calledMma(float (&d)[16], const uint8_t *tile, int j) {
  mmaFence(), mma(d, tile, j), mmaCommit(), mmaWait<0>();
}

template <Flaw F, Style S> __global__ void __launch_bounds__(128) gemm(MAP a, MAP b, float *c) {
  __shared__ __align__(1024) uint8_t tiles[2][8192 + 4096];
  __shared__ uint64_t full[2];
  if (threadIdx.x < 2) barInit(&full[threadIdx.x], 1);
  fenceAsync(), __syncthreads();
  float d[16] = {};
#pragma unroll 1
  for (int i = 0; i < K / 64; i++) {
    uint8_t *tile = tiles[i % 2];
    if (threadIdx.x == 0)
      barExpect(&full[i % 2], sizeof tiles[0]), loadTile(tile, a, 64 * i, 0, &full[i % 2]),
          loadTile(tile + 8192, b, 64 * i, 0, &full[i % 2]);
    if (S == STAGGERED && threadIdx.x / 32 == i % 4) __nanosleep(30000);
    barWait(&full[i % 2], i / 2 % 2);
    __syncwarp(), pin(d), mmaFence();
#pragma unroll
    for (int j = 0; j < 4; j++) S == CALLED ? calledMma(d, tile, j) : mma(d, tile, j);
    if (F != NO_COMMIT) mmaCommit();
#pragma unroll
    for (int j = 0; S == ROTATED && j < 16; j++)
      asm volatile("mov.b32 %0, %1;" : "=f"(d[j]) : "f"(d[j]));
    if (F == NO_WAIT && i + 1 == K / 64) break;
    mmaWait<F == EARLY_REUSE ? 2 : 1>(), __syncthreads();
  }
  if (F != NO_WAIT) mmaWait<F == ONE_LEFT>();
  pin(d);
#pragma unroll
  for (int i = 0; i < 16; i++) c[accRow(i) * 32 + accColumn(i)] = d[i];
}

template <Flaw F, Style S = DIRECT> void multiplies(const char *name) {
  if (!begin(name)) return;
  Matrix a(F16, 64, K), b(F16, 32, K), c(F32, 64, 32);
  gemm<F, S><<<1, 128>>>(a.map(64, 128), b.map(32, 128), (float *)c.dev);
  c.down();
  finish(c, near(c, product(a, b), 0));
}

template <bool Bug> void copyEveryWay() {
  copies("groups", groups<Bug>);
  copies("uneven_groups", unevenGroups<Bug>);
  copies("uncommitted", uncommitted<Bug>);
  copies("arrivals", arrivals<Bug>);
  copies("library_pipeline", libraryPipeline<Bug>);
  copies("library_barrier", libraryBarrier<Bug>);
  copies("counted_bytes", countedBytes<Bug>);
  copies("reused_source", reusedSource<Bug>);
  copies("read_back", readBack<Bug>);
  copies("remote_stores", remoteStores<Bug>, 2);
}

int main(int count, char **) {
  if (count > 1) {
    copyEveryWay<true>();
    multiplies<NO_WAIT>("wgmma_no_wait");
    multiplies<NO_WAIT, ROTATED>("wgmma_no_wait_after_moves");
    multiplies<NO_COMMIT>("wgmma_no_commit");
    multiplies<ONE_LEFT>("wgmma_one_group_left");
    multiplies<EARLY_REUSE>("wgmma_stage_reused");
    return 0;
  }
  copyEveryWay<false>();
  copies("watching", watching);
  multiplies<NONE>("wgmma_overlapped");
  multiplies<NONE, ROTATED>("wgmma_moves");
  multiplies<NONE, CALLED>("wgmma_called");
  multiplies<NONE, STAGGERED>("wgmma_staggered");
}
