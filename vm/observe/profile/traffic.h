// What one warp's access costs the memory system of a GPU, from Volta on.
#ifndef VM_OBSERVE_PROFILE_TRAFFIC_H
#define VM_OBSERVE_PROFILE_TRAFFIC_H

#include <stdbool.h>
#include <stdint.h>

enum { WARP_LANES = 32, SECTOR_BYTES = 32, BANKS = 32, BANK_BYTES = 4 };

typedef struct warp_access {
  uint64_t addresses[WARP_LANES];
  uint32_t lanes;
  uint32_t size; // For each lane: a power of two up to 32.
  bool is_shared;
} warp_access;

// In sectors for global memory, and in wavefronts for shared memory.
typedef struct traffic {
  uint32_t actual;
  uint32_t ideal;
} traffic;

traffic traffic_of(const warp_access *access);

#endif
