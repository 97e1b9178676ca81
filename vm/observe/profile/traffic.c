// Counts sectors, and the turns of the shared-memory banks.
#include "vm/observe/profile/traffic.h"

#include <string.h>

#include "base/macros.h"

// Collects the different values of address / unit among `lanes`, and returns how many there are.
static uint32_t distinct(const warp_access *access, uint32_t lanes, uint32_t unit,
                         uint64_t values[WARP_LANES]) {
  uint32_t count = 0;
  uint64_t largest = 0;
  for (; lanes; lanes &= lanes - 1) {
    uint64_t value = access->addresses[__builtin_ctz(lanes)] >> __builtin_ctz(unit);
    uint32_t unseen = value > largest ? 0 : count; // Addresses mostly rise.
    while (unseen > 0 && values[unseen - 1] != value) unseen--;
    if (unseen == 0) values[count++] = value;
    largest = max_u64(largest, value);
  }
  return count;
}

static traffic sectors(const warp_access *access) {
  uint64_t values[WARP_LANES];
  uint32_t bytes = distinct(access, access->lanes, access->size, values) * access->size;
  return (traffic){distinct(access, access->lanes, SECTOR_BYTES, values),
                   (uint32_t)ceil_div(bytes, SECTOR_BYTES)};
}

// A bank serves one word a turn, to all the lanes that want that word.
static uint32_t turns(const warp_access *access, uint32_t lanes, uint32_t unit) {
  uint64_t values[WARP_LANES];
  uint32_t wanted[BANKS] = {0};
  uint32_t most = 0;
  for (uint32_t i = distinct(access, lanes, unit, values); i-- > 0;)
    most = (uint32_t)max_u64(most, ++wanted[values[i] * unit / BANK_BYTES % BANKS]);
  return most;
}

static bool all_pairs_agree(const warp_access *access, uint32_t distance) {
  for (uint32_t lane = 0; lane < WARP_LANES; lane++) {
    uint32_t pair = 1U << lane | 1U << (lane ^ distance);
    if ((access->lanes & pair) == pair &&
        access->addresses[lane] != access->addresses[lane ^ distance])
      return false;
  }
  return true;
}

// A turn carries 128 bytes, so wide accesses are served a half or a quarter of the warp at a time.
// Twice as many lanes go together when neighbours in pairs want the same address.
static traffic wavefronts(const warp_access *access) {
  uint32_t unit = (uint32_t)max_u64(access->size, BANK_BYTES);
  uint32_t group = BANKS * BANK_BYTES / unit;
  if (group < WARP_LANES && (all_pairs_agree(access, 1) || all_pairs_agree(access, 2))) group *= 2;
  traffic total = {0, 0};
  for (uint32_t first = 0; first < WARP_LANES; first += group) {
    uint32_t lanes = access->lanes & UINT32_MAX >> (WARP_LANES - group) << first;
    total.actual += turns(access, lanes, unit);
    total.ideal += lanes != 0;
  }
  return total;
}

traffic traffic_of(const warp_access *access) {
  return access->is_shared ? wavefronts(access) : sectors(access);
}

uint32_t traffic_addresses(const warp_access *access) {
  uint64_t values[WARP_LANES];
  return distinct(access, access->lanes, access->size, values);
}

uint32_t traffic_exclusive_turns(const warp_access *access) {
  uint32_t wanted[BANKS] = {0};
  uint32_t most = 0;
  for (uint32_t lanes = access->lanes; lanes; lanes &= lanes - 1) {
    const uint64_t word = access->addresses[__builtin_ctz(lanes)] / BANK_BYTES;
    most = (uint32_t)max_u64(most, ++wanted[word % BANKS]);
  }
  return most;
}

uint32_t traffic_lines(const warp_access *access, line_request lines[WARP_LANES]) {
  uint8_t wanted[WARP_LANES][LINE_BYTES / BANK_BYTES];
  uint32_t count = 0;
  uint64_t largest = 0;
  for (uint32_t lanes = access->lanes; lanes; lanes &= lanes - 1) {
    const uint64_t address = access->addresses[__builtin_ctz(lanes)];
    const uint64_t line = address / LINE_BYTES;
    uint32_t after = line > largest ? 0 : count;
    while (after > 0 && lines[after - 1].line != line) after--;
    if (after == 0) {
      memset(wanted[count], 0, sizeof wanted[count]);
      lines[count] = (line_request){.line = line};
      after = ++count;
    }
    largest = max_u64(largest, line);
    line_request *request = &lines[after - 1];
    uint8_t *passes = &request->passes[address % LINE_BYTES / SECTOR_BYTES];
    *passes = (uint8_t)max_u64(*passes, ++wanted[after - 1][address % LINE_BYTES / BANK_BYTES]);
    request->bytes = (uint16_t)(request->bytes + access->size);
  }
  return count;
}
