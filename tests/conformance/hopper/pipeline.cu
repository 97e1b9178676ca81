// Whole GEMMs: a persistent warp-specialised f16 one, and a split-K bf16 one in a cluster with
// st.async and a TMA store.
#include "pipeline.h"

constexpr int STAGES = 4,
              HALF = 128 * 128; // A stage holds 128 rows of A, then of B, each 64 elements long.

// One warpgroup loads into a ring, and two multiply 64 by 128 each. Blocks loop over the 128 by 128
// tiles.
__global__ void __launch_bounds__(384, 1) ring(MAP a, MAP b, float *c, int M, int N, int K) {
  __shared__ uint64_t full[STAGES], empty[STAGES];
  uint8_t *stages = alignedShared();
  int group = threadIdx.x / 128, across = (N + 127) / 128, tiles = (M + 127) / 128 * across,
      turn = 0;
  if (threadIdx.x < STAGES) barInit(&full[threadIdx.x], 1), barInit(&empty[threadIdx.x], 256);
  fenceAsync(), __syncthreads();
  if (group == 0) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    for (int tile = blockIdx.x; tile < tiles && threadIdx.x == 0; tile += gridDim.x)
      for (int k = 0; k < K; k += 64, turn++) {
        int s = turn % STAGES;
        barWait(&empty[s], (turn / STAGES & 1) ^ 1);
        barExpect(&full[s], 2 * HALF);
        loadTile(stages + 2 * s * HALF, a, k, tile / across * 128, &full[s]);
        loadTile(stages + (2 * s + 1) * HALF, b, k, tile % across * 128, &full[s]);
      }
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    float d[64] = {};
    for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
      for (int k = 0; k < K; k += 64, turn++) {
        int s = turn % STAGES;
        uint64_t da = descriptor(stages + 2 * s * HALF + (group - 1) * 64 * 128, 128),
                 db = descriptor(stages + (2 * s + 1) * HALF, 128);
        barWait(&full[s], turn / STAGES & 1);
        __syncwarp(), pin(d), mmaFence();
#pragma unroll
        for (int j = 0; j < 4; j++)
          asm volatile("{ .reg .pred p; setp.ne.b32 p, %66, 0;\n"
                       "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {" LIST64
                       "}, %64, %65, p, 1, 1, 0, 0; }"
                       : ACC32("+f", d, 0), ACC32("+f", d, 32)
                       : "l"(da + 2 * j), "l"(db + 2 * j), "r"(k + j));
        mmaCommit(), mmaWait<0>(), pin(d);
        barArrive(&empty[s]);
      }
#pragma unroll
      for (int i = 0; i < 64; i++) {
        int m = tile / across * 128 + (group - 1) * 64 + accRow(i),
            n = tile % across * 128 + accColumn(i);
        if (m < M && n < N) c[m * N + n] = d[i];
      }
    }
  }
}

void ringCase(const char *name, int M, int N, int K, int blocks, bool exact) {
  if (!begin(name)) return;
  Matrix a(F16, M, K, exact), b(F16, N, K, exact), c(F32, M, N);
  int bytes = STAGES * 2 * HALF + 1024;
  CHECK(cudaFuncSetAttribute(ring, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  ring<<<blocks, 384, bytes>>>(a.map(128, 128), b.map(128, 128), (float *)c.dev, M, N, K);
  c.down();
  finish(c, near(c, product(a, b), exact ? 0 : 1e-3));
}

// Two blocks take alternate slices of K for a 64 by 64 tile. Block 1 sends its sums with st.async
// and counts its positive ones with red.async. Block 0 adds them, rounds to bf16, and stores
// through stmatrix and TMA.
__global__ void __cluster_dims__(1, 1, 2) __launch_bounds__(128)
    splitK(MAP a, MAP b, MAP c, int K, uint32_t *positives) {
  __shared__ __align__(1024) uint8_t tileA[8192], tileB[8192], tileC[8192];
  __shared__ float4 partial[8][128];
  __shared__ uint64_t loaded, received;
  __shared__ uint32_t count;
  int t = threadIdx.x, rank = clusterRank();
  if (t == 0)
    count = 0, barInit(&loaded, 1), barInit(&received, 1),
    barExpect(&received, rank ? 0 : sizeof partial + 128 * 4);
  fenceAsync(), clusterSync();
  float d[32] = {};
  for (int k = rank * 64, turn = 0; k < K; k += 128, turn++) {
    if (t == 0)
      barExpect(&loaded, 2 * 8192), loadTile(tileA, a, k, blockIdx.y * 64, &loaded),
          loadTile(tileB, b, k, blockIdx.x * 64, &loaded);
    barWait(&loaded, turn & 1);
    __syncwarp(), pin(d), mmaFence();
#pragma unroll
    for (int j = 0; j < 4; j++)
      asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 {" LIST32
                   "}, %32, %33, 1, 1, 1, 0, 0;"
                   : ACC32("+f", d, 0)
                   : "l"(descriptor(tileA + 32 * j, 128)), "l"(descriptor(tileB + 32 * j, 128)));
    mmaCommit(), mmaWait<0>(), pin(d), __syncthreads();
  }
  if (rank == 1) {
    int mine = 0;
    for (int i = 0; i < 32; i++) mine += d[i] > 0;
    for (int i = 0; i < 8; i++)
      asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%2, "
                   "%3, %4, %5}, [%1];" ::"r"(remote(&partial[i][t], 0)),
                   "r"(remote(&received, 0)), ACC4("f", d, 4 * i)
                   : "memory");
    asm volatile("red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 "
                 "[%0], %2, [%1];" ::"r"(remote(&count, 0)),
                 "r"(remote(&received, 0)), "r"(mine)
                 : "memory");
  } else {
    barWait(&received, 0), __syncwarp();
#pragma unroll
    for (int p = 0; p < 4; p++) {
      uint32_t r[4];
      for (int j = 0; j < 4; j++) {
        float4 other = partial[2 * p + j / 2][t];
        float low = d[8 * p + 2 * j] + (j % 2 ? other.z : other.x),
              high = d[8 * p + 2 * j + 1] + (j % 2 ? other.w : other.y);
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(r[j]) : "f"(high), "f"(low));
      }
      int offset = swizzled((t / 32 * 16 + t % 16) * 128 + p * 32 + t % 32 / 16 * 16, 128);
      asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                       shared(tileC + offset)),
                   ACC4("r", r, 0)
                   : "memory");
    }
    fenceAsync(), __syncthreads();
    if (t == 0)
      storeTile(c, blockIdx.x * 64, blockIdx.y * 64, tileC), storesDone(),
          atomicAdd(positives, count);
  }
  __syncwarp(), clusterSync();
}

void splitCase(const char *name, int M, int N, int K, bool exact) {
  if (!begin(name)) return;
  Matrix a(BF16, M, K, exact), b(BF16, N, K, exact), c(BF16, M, N);
  Buffer<uint32_t> positives(1);
  splitK<<<dim3((N + 63) / 64, (M + 63) / 64, 2), 128>>>(a.map(64, 128), b.map(64, 128),
                                                         c.map(64, 128), K, positives.dev);
  char more[40];
  snprintf(more, sizeof more, " positives %u", positives.down()[0]);
  c.down();
  finish(c, near(c, product(a, b), 0x1p-8), more);
}

int main() {
  ringCase("ring_one_tile", 128, 128, 64, 1, true);
  ringCase("ring_wraps", 256, 256, 448, 4, true);
  ringCase("ring_persistent_ragged", 300, 200, 168, 2, true);
  ringCase("ring_rounding", 256, 128, 384, 1, false);
  splitCase("split_exact", 128, 128, 256, true);
  splitCase("split_ragged", 100, 88, 328, true);
  splitCase("split_rounding", 64, 192, 512, false);
}
