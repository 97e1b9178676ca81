// The occupancy calculator, against the toolkit's own.
#include <cuda_occupancy.h>

#include "loader/image/occupancy.h"
#include "tests/support/support.h"

static cudaOccResult ask_toolkit(const sm_limits *limits, const occupancy_request *request) {
  cudaOccDeviceProp device = {
      .computeMajor = (int)limits->sm / 10,
      .computeMinor = (int)limits->sm % 10,
      .maxThreadsPerBlock = 1024,
      .maxThreadsPerMultiprocessor = (int)limits->max_warps * 32,
      .regsPerBlock = (int)limits->registers_per_block,
      .regsPerMultiprocessor = 65536,
      .warpSize = 32,
      .sharedMemPerBlock = (size_t)48 * 1024,
      .sharedMemPerMultiprocessor = limits->shared_per_sm,
      .numSms = 1,
      .sharedMemPerBlockOptin = limits->shared_per_block,
      .reservedSharedMemPerBlock = limits->sm >= 80 ? 1024 : 0,
  };
  cudaOccFuncAttributes kernel = {
      .maxThreadsPerBlock = 1024,
      .numRegs = (int)request->registers,
      .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
      .maxDynamicSharedSizeBytes = limits->shared_per_block,
      .numBlockBarriers = (int)request->barriers,
  };
  cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
  cudaOccResult result;
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state,
                                              (int)request->block_threads,
                                              request->shared_bytes) != CUDA_OCC_SUCCESS)
    cr_assert_fail("the toolkit does not know sm_%u", limits->sm);
  return result;
}

static occupancy_request random_request(uint64_t *seed) {
  return (occupancy_request){
      .block_threads = (unsigned)random_between(seed, 1, 32U << random_between(seed, 0, 5)),
      .registers = (unsigned)random_between(seed, 1, 255U >> random_between(seed, 0, 3)),
      .shared_bytes = random_between(seed, 0, 250000U >> random_between(seed, 0, 18)),
      .barriers = (unsigned)random_between(seed, 0, 16U >> random_between(seed, 0, 4)),
  };
}

// Before it knew sm_107, the toolkit gave every sm_10x the figures of sm_100.
static bool is_newer_than_the_toolkit(unsigned sm) {
  int blocks = 0;
  cudaOccMaxBlocksPerMultiprocessor(&blocks,
                                    &(cudaOccDeviceProp){.computeMajor = 10, .computeMinor = 7});
  return blocks == 32 && (sm == 103 || sm == 107);
}

// The answers of CUDA 13.5's calculator.
Test(occupancy, knows_the_newest_architectures) {
  const occupancy_request warp = {.block_threads = 32, .registers = 16, .barriers = 1};
  const occupancy_request barriers = {.block_threads = 32, .registers = 16, .barriers = 4};
  cr_expect_eq(occupancy_calculate(sm_limits_find(100), &barriers).blocks, 16);
  cr_expect_eq(occupancy_calculate(sm_limits_find(103), &barriers).blocks, 8);
  cr_expect_eq(occupancy_calculate(sm_limits_find(107), &barriers).blocks, 4);
  cr_expect_eq(occupancy_calculate(sm_limits_find(107), &warp).blocks, 16);
}

Test(occupancy, equals_the_toolkits_on_every_architecture) {
  uint64_t seed = 1;
  for (unsigned round = 0; round < 5000 * 200; round++) {
    const sm_limits *limits = sm_limits_find(round % 200);
    if (!limits || is_newer_than_the_toolkit(limits->sm)) continue;
    occupancy_request request = random_request(&seed);
    occupancy ours = occupancy_calculate(limits, &request);
    cudaOccResult theirs = ask_toolkit(limits, &request);
    // The toolkit keeps the flags of looser limits when the barriers turn out to be tighter.
    bool same_limits =
        ours.limited_by == theirs.limitingFactors ||
        (ours.limited_by == OCCUPANCY_BARRIERS && (theirs.limitingFactors & OCC_LIMIT_BARRIERS));
    if (ours.blocks == (unsigned)theirs.activeBlocksPerMultiprocessor && same_limits) continue;
    cr_assert_fail(
        "sm_%u, %u threads, %u registers, %zu bytes, %u barriers: %u (%#x), not %d (%#x)",
        limits->sm, request.block_threads, request.registers, (size_t)request.shared_bytes,
        request.barriers, ours.blocks, ours.limited_by, theirs.activeBlocksPerMultiprocessor,
        theirs.limitingFactors);
  }
}

Test(occupancy, no_block_is_over_1024_threads) {
  cr_expect_eq(
      occupancy_calculate(sm_limits_find(90), &(occupancy_request){.block_threads = 1025}).blocks,
      0);
  cr_expect_null(sm_limits_find(91));
}
