// Warp operations, barriers, groups and asynchronous copies.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/barrier>

#include "tests/vm/interpret/check.cuh"

namespace cg = cooperative_groups;
#pragma nv_diag_suppress static_var_with_dynamic_init

__device__ __noinline__ unsigned swap_in_call(unsigned value) {
  return __shfl_xor_sync(FULL, value, 1);
}

TEST(shuffles_from_different_places) {
  unsigned t = thread_rank();
  unsigned got = t % 2 ? swap_in_call(t * 3) / 3 : __shfl_xor_sync(FULL, t * 3, 1) / 3;
  CHECK(got == (t ^ 1));
  unsigned half = lane_id() < 16 ? 0xffff : 0xffff0000;
  CHECK(__ballot_sync(half, t % 2) == (half & 0xaaaaaaaa));
  DONE();
  if (lane_id() >= 20) return;
  CHECK(__ballot_sync(FULL, true) == 0xfffff);
}

TEST(reduces_at_barriers) {
  unsigned t = thread_rank(), n = block_threads();
  CHECK(__syncthreads_count(t % 3 == 0) == (n + 2) / 3);
  CHECK(__syncthreads_and(t < n) && !__syncthreads_and(t != 40) && __syncthreads_or(t == n - 1));
  __shared__ unsigned values[1024];
  if (t % 2) {
    values[t] = t;
    asm volatile("barrier.sync 3;" ::: "memory");
  } else {
    values[t] = t + hidden_zero(cells);
    asm volatile("barrier.sync 3;" ::: "memory");
  }
  CHECK(values[n - 1 - t] == n - 1 - t);
  DONE();
}

// The first warp produces and the last consumes; those between leave.
TEST(pairs_warps_at_named_barriers) {
  __shared__ unsigned slots[32];
  unsigned warp = thread_rank() / 32;
  for (unsigned round = 0; round < 5; round++) {
    if (warp == 0) {
      slots[lane_id()] = round + lane_id();
      asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
    } else if (warp == block_threads() / 32 - 1) {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      CHECK(slots[31 - lane_id()] == round + 31 - lane_id());
      asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
  DONE();
}

TEST(works_in_tiles_and_coalesced_groups) {
  auto block = cg::this_thread_block();
  auto small = cg::tiled_partition<8>(block);
  auto large = cg::tiled_partition<64>(block);
  CHECK(cg::inclusive_scan(small, 1U) == small.thread_rank() + 1);
  CHECK(cg::reduce(large, large.thread_rank(), cg::plus<unsigned>()) == 63 * 32);
  if (lane_id() % 3 == 0) {
    auto active = cg::coalesced_threads();
    CHECK(cg::reduce(active, 1U, cg::plus<unsigned>()) == active.size());
  }
  auto labelled = cg::labeled_partition(cg::tiled_partition<32>(block), lane_id() % 4);
  CHECK(labelled.size() == 8 && labelled.shfl(lane_id(), 0) == lane_id() % 4);
  DONE();
}

TEST(synchronises_the_grid) {
  auto grid = cg::this_grid();
  for (unsigned round = 1; round <= 4; round++) {
    atomicAdd(&cells[FIRST_FREE_CELL], 1);
    grid.sync();
    CHECK(atomicAdd(&cells[FIRST_FREE_CELL], 0) == round * grid.size());
    grid.sync();
  }
  DONE();
}

TEST(shares_memory_in_a_cluster) {
  __shared__ unsigned total, mine;
  auto cluster = cg::this_cluster();
  unsigned next = (cluster.block_rank() + 1) % cluster.num_blocks();
  if (thread_rank() == 0) total = 0, mine = cluster.block_rank();
  cluster.sync();
  atomicAdd(cluster.map_shared_rank(&total, 0), 1);
  CHECK(*cluster.map_shared_rank(&mine, next) == next);
  CHECK(cluster.query_shared_rank(cluster.map_shared_rank(&mine, next)) == next);
  cluster.sync();
  CHECK(total == (cluster.block_rank() == 0 ? cluster.num_threads() : 0));
  DONE();
}

__device__ __align__(16) unsigned table[8] = {1, 2, 3, 4, 5, 6, 7, 8};

TEST(copies_asynchronously) {
  __shared__ __align__(16) unsigned staged[3][8];
  __shared__ cuda::barrier<cuda::thread_scope_block> arrival;
  auto block = cg::this_thread_block();
  if (thread_rank() == 0) {
    init(&arrival, block.size());
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16, 4; cp.async.wait_all;" ::"r"(
                     (unsigned)__cvta_generic_to_shared(staged[2])),
                 "l"(__cvta_generic_to_global(table))
                 : "memory");
  }
  block.sync();
  cuda::memcpy_async(block, staged[0], table, cuda::aligned_size_t<16>(sizeof table), arrival);
  cg::memcpy_async(block, staged[1], table, sizeof table);
  arrival.arrive_and_wait();
  cg::wait(block);
  unsigned i = thread_rank() % 8;
  CHECK(staged[0][i] == i + 1 && staged[1][i] == i + 1 && staged[2][i % 4] == (i % 4 == 0));
  DONE();
}
