// How many blocks of a kernel one multiprocessor holds, on each architecture. Pure functions.
#ifndef LOADER_IMAGE_OCCUPANCY_H
#define LOADER_IMAGE_OCCUPANCY_H

#include <stddef.h>
#include <stdint.h>

// What one multiprocessor offers.
typedef struct sm_limits {
  unsigned sm;
  unsigned max_warps;
  unsigned max_blocks;
  unsigned registers_per_block; // of the multiprocessor's 65,536
  unsigned shared_per_sm;       // bytes
  unsigned shared_per_block;    // after opting in to more than 48 KiB
  unsigned barriers;            // 0 where they never limit
} sm_limits;

// NULL for a compute capability that is not known.
const sm_limits *sm_limits_find(unsigned sm);

// The bytes of each block's shared memory that the system keeps, and the steps in which it is
// given.
static inline unsigned sm_reserved_shared(const sm_limits *limits) {
  return limits->sm >= 80 ? 1024 : 0;
}
static inline unsigned sm_shared_unit(const sm_limits *limits) {
  return limits->sm >= 80 ? 128 : 256;
}

typedef struct occupancy_request {
  unsigned block_threads;
  unsigned registers;    // for each thread
  uint64_t shared_bytes; // static and dynamic, without the part that the system reserves
  unsigned barriers;
} occupancy_request;

typedef enum occupancy_limit {
  OCCUPANCY_WARPS = 1 << 0,
  OCCUPANCY_REGISTERS = 1 << 1,
  OCCUPANCY_SHARED = 1 << 2,
  OCCUPANCY_BLOCKS = 1 << 3,
  OCCUPANCY_BARRIERS = 1 << 4,
} occupancy_limit;

typedef struct occupancy {
  unsigned blocks; // on one multiprocessor; 0 if the kernel cannot be launched so
  unsigned warps;
  unsigned limited_by; // every occupancy_limit that allows no more than `blocks`
} occupancy;

occupancy occupancy_calculate(const sm_limits *limits, const occupancy_request *request);

#endif
