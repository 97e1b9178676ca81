// What one warp's access costs the memory system of a GPU, from Volta on.
#ifndef VM_OBSERVE_PROFILE_TRAFFIC_H
#define VM_OBSERVE_PROFILE_TRAFFIC_H

#include <stdbool.h>
#include <stdint.h>

enum { WARP_LANES = 32, SECTOR_BYTES = 32, LINE_BYTES = 128, BANKS = 32, BANK_BYTES = 4 };
enum { LINE_SECTORS = LINE_BYTES / SECTOR_BYTES };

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

typedef struct traffic_sum {
  uint64_t requests, actual, ideal;
} traffic_sum;

static inline uint32_t traffic_waste(traffic cost) { return cost.actual - cost.ideal; }

traffic traffic_of(const warp_access *access);

// How many different addresses the lanes have.
uint32_t traffic_addresses(const warp_access *access);

// The turns that the banks take when lanes cannot share a word, as in an atomic.
uint32_t traffic_exclusive_turns(const warp_access *access);

// What a warp asks of one 128-byte line.
typedef struct line_request {
  uint64_t line;     // Its address / LINE_BYTES.
  uint16_t bytes;    // Summed over the lanes.
  uint8_t passes[4]; // For each sector, the most lanes that want one word; 0 if none does.
} line_request;

// Returns how many lines there are.
uint32_t traffic_lines(const warp_access *access, line_request lines[WARP_LANES]);

#endif
