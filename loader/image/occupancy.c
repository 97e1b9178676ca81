// The occupancy calculator. The figures are those of the CUDA programming guide's table of compute
// capabilities and of CUDA 13.5's cuda_occupancy.h, which the tests compare it with.
#include "loader/image/occupancy.h"

#include <limits.h>

#include "base/macros.h"

enum {
  KIB = 1024,
  WARP_SIZE = 32,
  MAX_BLOCK_THREADS = 1024,
  MAX_THREAD_REGISTERS = 255,
  SM_REGISTERS = 65536,
  REGISTER_UNIT = 256, // a warp's registers are allocated in these
  PARTITIONS = 4,      // each holds whole warps and a quarter of the registers
};

// clang-format off
static const sm_limits known_limits[] = {
    // sm, warps, blocks, registers a block, shared memory in all and a block, barriers
    { 50, 64, 32, 65536,  64 * KIB,  48 * KIB,  0},
    { 52, 64, 32, 65536,  96 * KIB,  48 * KIB,  0},
    { 53, 64, 32, 32768,  64 * KIB,  48 * KIB,  0},
    { 60, 64, 32, 65536,  64 * KIB,  48 * KIB,  0},
    { 61, 64, 32, 65536,  96 * KIB,  48 * KIB,  0},
    { 62, 64, 32, 32768,  64 * KIB,  48 * KIB,  0},
    { 70, 64, 32, 65536,  96 * KIB,  96 * KIB,  0},
    { 72, 64, 32, 65536,  96 * KIB,  96 * KIB,  0},
    { 75, 32, 16, 65536,  64 * KIB,  64 * KIB,  0},
    { 80, 64, 32, 65536, 164 * KIB, 163 * KIB,  0},
    { 86, 48, 16, 65536, 100 * KIB,  99 * KIB,  0},
    { 87, 48, 16, 65536, 164 * KIB, 163 * KIB,  0},
    { 88, 48, 16, 65536, 100 * KIB,  99 * KIB,  0},
    { 89, 48, 24, 65536, 100 * KIB,  99 * KIB,  0},
    { 90, 64, 32, 65536, 228 * KIB, 227 * KIB, 64},
    {100, 64, 32, 65536, 228 * KIB, 227 * KIB, 64},
    {101, 48, 24, 65536, 228 * KIB, 227 * KIB, 24},
    {103, 64, 32, 65536, 228 * KIB, 227 * KIB, 32},
    {107, 32, 16, 65536, 228 * KIB, 227 * KIB, 16},
    {110, 48, 24, 65536, 228 * KIB, 227 * KIB, 24},
    {120, 48, 24, 65536, 100 * KIB,  99 * KIB, 24},
    {121, 48, 24, 65536, 100 * KIB,  99 * KIB, 24},
};
// clang-format on

const sm_limits *sm_limits_find(unsigned sm) {
  for (size_t i = 0; i < COUNT_OF(known_limits); i++) {
    if (known_limits[i].sm == sm) return &known_limits[i];
  }
  return NULL;
}

static unsigned blocks_by_registers(const sm_limits *limits, unsigned registers, unsigned warps) {
  if (registers == 0) return UINT_MAX;
  if (registers > MAX_THREAD_REGISTERS) return 0;
  unsigned per_warp = (unsigned)round_up((uint64_t)registers * WARP_SIZE, REGISTER_UNIT);
  // The launch check assumes that a block takes as many warps in every partition.
  if (per_warp * round_up(warps, PARTITIONS) > limits->registers_per_block) return 0;
  unsigned partitions = limits->sm == 60 ? 2 : PARTITIONS;
  return SM_REGISTERS / partitions / per_warp * partitions / warps;
}

static unsigned blocks_by_shared(const sm_limits *limits, uint64_t bytes) {
  if (bytes > limits->shared_per_block) return 0;
  unsigned allocated =
      (unsigned)round_up(bytes + sm_reserved_shared(limits), sm_shared_unit(limits));
  return allocated == 0 ? UINT_MAX : limits->shared_per_sm / allocated;
}

static void apply_limit(occupancy *result, occupancy_limit limit, unsigned blocks) {
  if (blocks < result->blocks) *result = (occupancy){.blocks = blocks};
  if (blocks == result->blocks) result->limited_by |= limit;
}

occupancy occupancy_calculate(const sm_limits *limits, const occupancy_request *request) {
  if (request->block_threads == 0 || request->block_threads > MAX_BLOCK_THREADS)
    return (occupancy){.limited_by = OCCUPANCY_WARPS};
  unsigned warps = (unsigned)ceil_div(request->block_threads, WARP_SIZE);
  occupancy result = {.blocks = limits->max_blocks, .limited_by = OCCUPANCY_BLOCKS};
  apply_limit(&result, OCCUPANCY_WARPS, limits->max_warps / warps);
  apply_limit(&result, OCCUPANCY_REGISTERS, blocks_by_registers(limits, request->registers, warps));
  apply_limit(&result, OCCUPANCY_SHARED, blocks_by_shared(limits, request->shared_bytes));
  if (limits->barriers > 0 && request->barriers > 0)
    apply_limit(&result, OCCUPANCY_BARRIERS, limits->barriers / request->barriers);
  result.warps = result.blocks * warps;
  return result;
}
