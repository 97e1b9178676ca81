// The memory model of the PTX manual's chapter 8. In most of these m[0] is a flag and m[1] the
// data.
#include "twins.cuh"

#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")
#define STORE(how, at) PTX("st." how ".u32 [%0], 1;", "l"(at))
#define FENCE(how) PTX("fence." how ";")
#define AWAIT(how, at, value)                                                                      \
  for (int seen = -1; seen != (value);)                                                            \
  asm volatile("ld." how ".u32 %0, [%1];" : "=r"(seen) : "l"(at) : "memory")
#define EITHER(wrong, right)                                                                       \
  if (bug) {                                                                                       \
    wrong;                                                                                         \
  } else {                                                                                         \
    right;                                                                                         \
  }

// Message passing, with the given ways to publish and to wait.
#define MESSAGE(name, finding, publish, wait)                                                      \
  KERNEL(name, 2, finding) {                                                                       \
    WRITER {                                                                                       \
      m[1] = 42;                                                                                   \
      publish;                                                                                     \
    }                                                                                              \
    READER {                                                                                       \
      wait;                                                                                        \
      m[2] = m[1];                                                                                 \
    }                                                                                              \
  }
#define RELEASE STORE("release.gpu", m)
#define ACQUIRE AWAIT("acquire.gpu", m, 1)

// ---- Release and acquire patterns ----

MESSAGE(relaxed_read, "relaxed read does not acquire", RELEASE,
        EITHER(AWAIT("relaxed.gpu", m, 1), ACQUIRE))
MESSAGE(relaxed_write, "race: read after write", EITHER(STORE("relaxed.gpu", m), RELEASE), ACQUIRE)
MESSAGE(fence_after_flag, "race: read after write",
        EITHER(STORE("relaxed.gpu", m); FENCE("acq_rel.gpu"), FENCE("acq_rel.gpu");
               STORE("relaxed.gpu", m)),
        ACQUIRE)
MESSAGE(fence_before_poll, "add __threadfence()", RELEASE,
        EITHER(FENCE("sc.gpu"); AWAIT("volatile", m, 1), AWAIT("volatile", m, 1); FENCE("sc.gpu")))
MESSAGE(acquire_fence_releases_nothing, "race",
        EITHER(FENCE("acquire.gpu"), FENCE("release.gpu")) STORE("relaxed.gpu", m), ACQUIRE)
MESSAGE(release_fence_acquires_nothing, "race", RELEASE, AWAIT("relaxed.gpu", m, 1);
        EITHER(FENCE("release.gpu"), FENCE("acquire.gpu")))
MESSAGE(release_of_another_address, "race", STORE("release.gpu", m + (bug ? 3 : 0));
        STORE("relaxed.gpu", m), ACQUIRE)
MESSAGE(acquire_of_another_address, "race", RELEASE, AWAIT("relaxed.gpu", m, 1);
        AWAIT("acquire.gpu", m + (bug ? 3 : 0), !bug))
MESSAGE(proxy_fence_orders_nothing, "race",
        EITHER(FENCE("proxy.async"), FENCE("acq_rel.gpu")) STORE("relaxed.gpu", m), ACQUIRE)

KERNEL(write_after_release, 2, "race") {
  WRITER { EITHER(RELEASE; m[1] = 42, m[1] = 42; RELEASE) }
  READER {
    ACQUIRE;
    m[2] = m[1];
  }
}

// The reader has the time to find the flag set, by the machine's order of blocks.
KERNEL(reduction_does_not_acquire, 2, "race") {
  WRITER {
    m[1] = 42;
    RELEASE;
    STORE("relaxed.gpu", m + 3);
  }
  READER {
    AWAIT("relaxed.gpu", m + 3, 1);
    EITHER(PTX("red.gpu.add.u32 [%0], 1;", "l"(m)), m[4] = atomicAdd(m, 1))
    FENCE("acquire.gpu");
    m[2] = m[1];
  }
}

// An atomic passes a release on, and another thread's store does not.
KERNEL(release_sequence, 3, "race") {
  WRITER {
    m[1] = 42;
    RELEASE;
  }
  READER {
    AWAIT("relaxed.gpu", m, 1);
    EITHER(PTX("st.relaxed.gpu.u32 [%0], 2;", "l"(m)), atomicAdd(m, 1))
  }
  if (blockIdx.x == 2 && T == 0) {
    AWAIT("relaxed.gpu", m, 2);
    AWAIT("acquire.gpu", m, 2);
    m[2] = m[1];
  }
}

KERNEL(cumulativity, 3, "race") {
  WRITER {
    m[1] = 42;
    RELEASE;
  }
  READER {
    ACQUIRE;
    EITHER(STORE("relaxed.gpu", m + 3), STORE("release.gpu", m + 3))
  }
  if (blockIdx.x == 2 && T == 0) {
    AWAIT("acquire.gpu", m + 3, 1);
    m[2] = m[1];
  }
}

KERNEL(lock_without_acquire, 2, "add __threadfence()") {
  if (T != 0) return;
  while (atomicCAS(m, 0, 1) != 0) continue;
  if (!bug) __threadfence();
  m[1]++;
  __threadfence();
  atomicExch(m, 0);
}

KERNEL(last_block_without_acquire, 4, "add __threadfence()") {
  __shared__ bool is_last;
  m[64 + blockIdx.x * 64 + T] = 1;
  __threadfence();
  __syncthreads();
  if (T == 0) is_last = atomicAdd(m, 1) == 3;
  __syncthreads();
  if (!is_last) return;
  if (!bug) __threadfence();
  m[512 + T] = m[64 + T] + m[128 + T];
}

KERNEL(fence_covers_one_lane, 2, "race") {
  if (blockIdx.x == 0 && T < 32) {
    m[64 + T] = T;
    __threadfence();
    if (!bug) __syncwarp();
    if (T == 0) STORE("relaxed.gpu", m);
  }
  READER {
    ACQUIRE;
    m[2] = m[64 + 5];
  }
}

// ---- Scopes ----

MESSAGE(narrow_release, "race", EITHER(STORE("release.cta", m), RELEASE), ACQUIRE)
MESSAGE(narrow_acquire, "race", RELEASE, EITHER(AWAIT("acquire.cta", m, 1), ACQUIRE))
MESSAGE(narrow_reader_fence, "race", RELEASE, AWAIT("relaxed.gpu", m, 1);
        EITHER(__threadfence_block(), __threadfence()))
MESSAGE(cluster_scope_without_cluster, "race",
        EITHER(FENCE("acq_rel.cluster"), FENCE("acq_rel.sys")) STORE("relaxed.gpu", m), ACQUIRE)

KERNEL(block_scope_within_block, 1, "") {
  if (T == 0) {
    m[1] = 42;
    STORE("release.cta", m);
  }
  if (T == 32) {
    AWAIT("acquire.cta", m, 1);
    m[2] = m[1];
  }
}

CLUSTER(block_scope_within_cluster, "scope") {
  WRITER {
    m[1] = 42;
    EITHER(STORE("release.cta", m), STORE("release.cluster", m))
  }
  READER {
    AWAIT("acquire.cluster", m, 1);
    m[2] = m[1];
  }
}

// ---- Warps and barriers ----

#define EXCHANGE(name, finding, between)                                                           \
  KERNEL(name, 1, finding) {                                                                       \
    __shared__ int s[64];                                                                          \
    s[T] = m[T];                                                                                   \
    int x = T;                                                                                     \
    between;                                                                                       \
    if (!bug) __syncwarp();                                                                        \
    m[64 + T] = s[T ^ 1] + x;                                                                      \
  }

EXCHANGE(shuffle_orders_nothing, "add __syncwarp()", x = __shfl_sync(~0u, x, 0))
EXCHANGE(vote_orders_nothing, "add __syncwarp()", x = __ballot_sync(~0u, x & 1))
EXCHANGE(match_orders_nothing, "add __syncwarp()", x = __match_any_sync(~0u, x / 2))
EXCHANGE(fence_is_no_barrier, "add __syncwarp()", __threadfence_block())

CLUSTER(relaxed_cluster_barrier, "relaxed") {
  m[blockIdx.x * 64 + T] = 1;
  EITHER(PTX("barrier.cluster.arrive.relaxed;"), PTX("barrier.cluster.arrive;"))
  PTX("barrier.cluster.wait;");
  m[128 + blockIdx.x * 64 + T] = m[(blockIdx.x ^ 1) * 64 + T];
}

CLUSTER(fenced_relaxed_cluster_barrier, "") {
  m[blockIdx.x * 64 + T] = 1;
  FENCE("acq_rel.cluster");
  PTX("barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
  m[128 + blockIdx.x * 64 + T] = m[(blockIdx.x ^ 1) * 64 + T];
}

#define PASS(how, at)                                                                              \
  PTX("{ .reg .pred p; again: mbarrier.try_wait.parity" how                                        \
      ".shared.b64 p, [%0], 0; @!p bra again; }",                                                  \
      "r"(at))

#define THROUGH_MBARRIER(name, arrive, pass)                                                       \
  KERNEL(name, 1, "relaxed") {                                                                     \
    __shared__ long long barrier;                                                                  \
    __shared__ int s[64];                                                                          \
    unsigned at = shared_address(&barrier);                                                        \
    if (T == 0) PTX("mbarrier.init.shared.b64 [%0], 64;", "r"(at));                                \
    __syncthreads();                                                                               \
    s[T] = T;                                                                                      \
    EITHER(PTX("mbarrier.arrive" arrive ".shared.b64 _, [%0];", "r"(at));                          \
           PASS(pass, at), PTX("mbarrier.arrive.shared.b64 _, [%0];", "r"(at)); PASS("", at))      \
    m[T] = s[63 - T];                                                                              \
  }

THROUGH_MBARRIER(relaxed_arrival, ".relaxed.cta", "")
THROUGH_MBARRIER(relaxed_wait, "", ".relaxed.cta")

CLUSTER(narrow_remote_arrival, "narrow") {
  __shared__ long long barrier;
  unsigned at = shared_address(&barrier), remote;
  asm("mapa.shared::cluster.u32 %0, %1, 1;" : "=r"(remote) : "r"(at));
  if (T == 0) PTX("mbarrier.init.shared.b64 [%0], 1;", "r"(at));
  PTX("barrier.cluster.arrive; barrier.cluster.wait;");
  WRITER {
    m[1] = 42;
    EITHER(PTX("mbarrier.arrive.release.cta.shared::cluster.b64 _, [%0];", "r"(remote)),
           PTX("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];", "r"(remote)))
  }
  READER {
    PASS(".acquire.cluster", at);
    m[2] = m[1];
  }
  PTX("barrier.cluster.arrive; barrier.cluster.wait;");
}

// ---- Sizes, and what is no race ----

KERNEL(mixed_sizes, 2, "sizes are mixed") {
  WRITER atomicAdd((unsigned long long *)m, 1);
  READER { EITHER(atomicAdd(m + 1, 1), atomicAdd((unsigned long long *)m, 1ULL << 32)) }
}

KERNEL(vector_is_its_elements, 2, "") {
  WRITER PTX("st.relaxed.gpu.v2.u32 [%0], {1, 1};", "l"(m));
  READER AWAIT("relaxed.gpu", m + 1, 1);
}

KERNEL(same_value, 8, "write after write") { m[0] = bug ? 1 + blockIdx.x : 1; }

KERNEL(first_guess, 4, "") {
  for (int seen = m[0], guess = -1; guess != seen;) seen = atomicCAS(m, guess = seen, seen + 1);
}

KERNEL(unused_element, 1, "race") {
  __shared__ int2 s[64];
  s[T] = make_int2(T, T);
  __syncthreads();
  int x, y;
  asm volatile("ld.shared.v2.u32 {%0, %1}, [%2];"
               : "=r"(x), "=r"(y)
               : "r"(shared_address(&s[63 - T])));
  s[T].y = 7;
  m[T] = bug ? x + y : x;
}

KERNEL(unused_byte, 1, "race") {
  __shared__ uchar4 s[64];
  s[T] = make_uchar4(T, T, T, T);
  __syncthreads();
  unsigned word;
  asm volatile("ld.shared.u32 %0, [%1];" : "=r"(word) : "r"(shared_address(&s[63 - T])));
  s[T].w = 200;
  m[T] = word >> 8 & (bug ? 0xFFFFFF : 0xFFFF);
}

// A trial on every core finds this one, and must undo its counting before the run in order.
__global__ void count_and_clash(int *m, int stride) {
  m[1024 + blockIdx.x * 32 + T]++;
  atomicAdd(m, 1);
  if (T == 0) m[1 + blockIdx.x * stride % 64] = 1 + blockIdx.x;
}

HOST(counts_once, "write after write") {
  int seen[2048];
  count_and_clash<<<64, 32>>>(m, bug ? 2 : 1);
  cudaMemcpy(seen, m, sizeof seen, cudaMemcpyDeviceToHost);
  if (seen[0] != 2048 || seen[1024] != 1 || seen[2047] != 1) puts("wrong counts");
}
