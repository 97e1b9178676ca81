// Asynchronous copies and products, and the waits and fences that they need.
#include <cuda_pipeline.h>

#include "twins.cuh"

#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")

// ---- cp.async ----

KERNEL(read_before_wait, 1, "after asynchronous write") {
  __shared__ int s[64];
  __pipeline_memcpy_async(s + T, m + T, 4);
  __pipeline_commit();
  if (!bug) __pipeline_wait_prior(0);
  m[64 + T] = s[T];
}

KERNEL(wait_without_barrier, 1, "cp.async.wait_group") {
  __shared__ int s[64];
  __pipeline_memcpy_async(s + T, m + T, 4);
  __pipeline_commit();
  if (bug) __syncthreads();
  __pipeline_wait_prior(0);
  if (!bug) __syncthreads();
  m[64 + T] = s[63 - T];
}

KERNEL(wrong_group, 1, "before the wait") {
  __shared__ int s[2][64];
  for (int stage = 0; stage < 2; stage++) {
    __pipeline_memcpy_async(&s[stage][T], m + T, 4);
    __pipeline_commit();
  }
  __pipeline_wait_prior(1);
  m[64 + T] = s[bug][T];
  __pipeline_wait_prior(0);
}

KERNEL(never_committed, 1, "before the wait") {
  __shared__ int s[64];
  __pipeline_memcpy_async(s + T, m + T, 4);
  if (!bug) __pipeline_commit();
  __pipeline_wait_prior(0);
  m[64 + T] = s[T];
}

KERNEL(source_overwritten, 1, "write after asynchronous read in global") {
  __shared__ int s[64];
  __pipeline_memcpy_async(s + T, m + T, 4);
  __pipeline_commit();
  if (bug) m[T] = 1;
  __pipeline_wait_prior(0);
  m[T] = s[T] + 2;
}

KERNEL(copy_of_unwritten, 1, "uninitialized-read") {
  __shared__ int s[64];
  int *block = (int *)malloc(4);
  if (!bug) *block = 1;
  __pipeline_memcpy_async(s + T, block, 4);
  PTX("cp.async.wait_all;");
  m[T] = s[T] + 1;
  free(block);
}

// ---- mbarriers and bulk copies ----

struct stage {
  alignas(128) int data[128];
  long long barrier;

  __device__ void init(int arrivals) {
    if (T == 0)
      PTX("mbarrier.init.shared.b64 [%0], %1;", "r"(shared_address(&barrier)), "r"(arrivals));
    __syncthreads();
  }
  __device__ void expect(int bytes) {
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", "r"(shared_address(&barrier)),
        "r"(bytes));
  }
  __device__ void fetch(int half, const int *from) {
    PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];",
        "r"(shared_address(data + 64 * half)), "l"(from), "r"(shared_address(&barrier)));
  }
  __device__ void send(int *to) {
    PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256; cp.async.bulk.commit_group;",
        "l"(to), "r"(shared_address(data)));
  }
  __device__ void wait(int parity) {
    PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }",
        "r"(shared_address(&barrier)), "r"(parity));
  }
};

KERNEL(copies_arrive, 1, "before the wait") {
  __shared__ stage s;
  s.init(64);
  __pipeline_memcpy_async(s.data + T, m + T, 4);
  if (bug) PTX("mbarrier.arrive.shared.b64 _, [%0];", "r"(shared_address(&s.barrier)));
  if (!bug) PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];", "r"(shared_address(&s.barrier)));
  s.wait(0);
  m[64 + T] = s.data[63 - T];
}

KERNEL(bulk_read_before_wait, 2, "the wait on its mbarrier") {
  __shared__ stage s;
  s.init(1);
  if (T == 0) s.expect(256), s.fetch(0, m);
  __syncthreads();
  if (!bug) s.wait(0);
  m[64 + 64 * blockIdx.x + T] = s.data[T];
  s.wait(0);
}

KERNEL(wrong_phase, 1, "the wait on its mbarrier") {
  __shared__ stage s;
  s.init(1);
  if (T == 0) s.expect(256), s.fetch(0, m);
  s.wait(bug);
  m[64 + T] = s.data[T];
  s.wait(0);
}

KERNEL(refilled_while_read, 1, "write after read") {
  __shared__ stage s;
  s.init(1);
  for (int round = 0; round < 2; round++) {
    if (T == 32) s.expect(256), s.fetch(0, m);
    s.wait(round);
    m[64 + 64 * round + T] = s.data[T];
    if (!bug) __syncthreads();
  }
}

KERNEL(too_few_bytes, 1, "256 bytes fewer") {
  __shared__ stage s;
  s.init(1);
  if (T == 0) s.expect(bug ? 256 : 512), s.fetch(0, m), s.fetch(1, m);
  s.wait(0);
  m[64 + T] = s.data[T];
}

KERNEL(too_many_bytes, 1, "16 bytes more") {
  __shared__ stage s;
  s.init(1);
  if (T == 0) s.expect(bug ? 272 : 256), s.fetch(0, m);
  s.wait(0);
  m[64 + T] = s.data[T];
}

KERNEL(no_proxy_fence, 1, "add fence.proxy.async") {
  __shared__ stage s;
  if (bug) PTX("fence.proxy.async;");
  s.data[T] = T;
  if (!bug) PTX("fence.proxy.async;");
  __syncthreads();
  if (T == 0) s.send(m);
  PTX("cp.async.bulk.wait_group 0;");
}

KERNEL(proxy_fence_by_issuer, 1, "add fence.proxy.async") {
  __shared__ stage s;
  s.data[T] = T;
  __syncthreads();
  if (T == (bug ? 32 : 0)) PTX("fence.proxy.async;");
  if (T == 0) s.send(m);
  PTX("cp.async.bulk.wait_group 0;");
}

KERNEL(bulk_source_overwritten, 1, "cp.async.bulk.wait_group") {
  __shared__ stage s;
  s.data[T] = T;
  PTX("fence.proxy.async;");
  __syncthreads();
  if (T == 0) s.send(m);
  if (!bug) PTX("cp.async.bulk.wait_group.read 0;");
  __syncthreads();
  s.data[T] = 99;
  PTX("cp.async.bulk.wait_group 0;");
}

KERNEL(wait_for_reads_only, 1, "read after asynchronous write in global") {
  __shared__ stage s;
  s.data[T] = T;
  PTX("fence.proxy.async;");
  __syncthreads();
  if (T == 0) s.send(m);
  if (bug) PTX("cp.async.bulk.wait_group.read 0;");
  if (!bug) PTX("cp.async.bulk.wait_group 0;");
  __syncthreads();
  m[64 + T] = m[T];
}

// ---- wgmma ----

struct product {
  float d[4] = {};

  __device__ void start(const int *tiles) {
    long long a = shared_address(tiles) >> 4 | 8 << 16 | 16LL << 32;
    asm volatile(
        "wgmma.fence.sync.aligned;"
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;"
        "wgmma.commit_group.sync.aligned;"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "l"(a)
        : "memory");
  }
  __device__ void wait() {
    asm volatile("wgmma.wait_group.sync.aligned 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])::"memory");
  }
};

#define PRODUCT(name, finding, fences, meanwhile)                                                  \
  SHAPED(name, 1, 128, , finding) {                                                                \
    __shared__ alignas(128) int tiles[512];                                                        \
    for (int i = T; i < 512; i += 128) tiles[i] = m[i];                                            \
    if (fences) PTX("fence.proxy.async;");                                                         \
    __syncthreads();                                                                               \
    product p;                                                                                     \
    p.start(tiles);                                                                                \
    if (bug) meanwhile;                                                                            \
    p.wait();                                                                                      \
    __syncthreads();                                                                               \
    ((volatile int *)tiles)[T] = 2;                                                                \
    m[1024 + T] = p.d[0] + p.d[1] + p.d[2] + p.d[3];                                               \
  }

PRODUCT(accumulator_read_early, "accumulator", true, ((volatile int *)m)[2048 + T] = p.d[0])
PRODUCT(operand_overwritten, "wgmma.wait_group", true, tiles[T] = 1)
PRODUCT(operand_without_proxy_fence, "add fence.proxy.async", !bug, {})
