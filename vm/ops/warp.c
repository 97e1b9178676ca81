// Exchanges between the lanes of a warp: shfl, vote, match, redux and elect.
#include <string.h>

#include "vm/ops/ops.h"

static bool is_member(const vm_warp *warp, unsigned lane) { return warp->members >> lane & 1; }

// Sets a result to the same value in every lane.
static void broadcast(const vm_warp *warp, unsigned result, uint32_t value) {
  uint32_t *row = warp->results[result];
  for (unsigned lane = 0; lane < VM_WARP_LANES; lane++) row[lane] = value;
}

VM_INLINE int32_t shuffle_target(ptx_mode mode, int32_t lane, int32_t b, int32_t segment) {
  switch (mode) {
  case PTX_MODE_UP: return lane - b;
  case PTX_MODE_DOWN: return lane + b;
  case PTX_MODE_BFLY: return lane ^ b;
  default: return (lane & segment) | (b & ~segment);
  }
}

// shfl: a from another lane, or the lane's own if that one lies past the bound that c sets.
VM_INLINE void shuffle(const vm_warp *warp, ptx_mode mode) {
  const uint32_t *a = warp->sources[0];
  const int32_t *b = warp->sources[1];
  const int32_t *c = warp->sources[2];
  int32_t from[VM_WARP_LANES];
  uint32_t valid[VM_WARP_LANES];
  for (int32_t lane = 0; lane < VM_WARP_LANES; lane++) {
    int32_t segment = c[lane] >> 8 & 31;
    int32_t bound = (lane & segment) | (c[lane] & 31 & ~segment);
    int32_t target = shuffle_target(mode, lane, b[lane] & 31, segment);
    valid[lane] = mode == PTX_MODE_UP ? target >= bound : target <= bound;
    from[lane] = valid[lane] ? target : lane;
  }
  uint32_t *d = warp->results[0];
  for (unsigned lane = 0; lane < VM_WARP_LANES; lane++) d[lane] = a[from[lane]];
  if (warp->instruction->pair != NULL) memcpy(warp->results[1], valid, sizeof valid);
}

static void shuffle_up(const vm_warp *warp) { shuffle(warp, PTX_MODE_UP); }
static void shuffle_down(const vm_warp *warp) { shuffle(warp, PTX_MODE_DOWN); }
static void shuffle_butterfly(const vm_warp *warp) { shuffle(warp, PTX_MODE_BFLY); }
static void shuffle_index(const vm_warp *warp) { shuffle(warp, PTX_MODE_IDX); }

// vote: whether all, any or all-or-none of the members' predicates hold, or which of them do.
static void vote(const vm_warp *warp) {
#define FOUR_BITS(from) 1U << (from), 2U << (from), 4U << (from), 8U << (from)
  static const uint32_t bits[] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
                                  FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)};
#undef FOUR_BITS
  const uint32_t *predicates = warp->sources[0];
  uint32_t ballot = 0;
  for (size_t lane = 0; lane < VM_WARP_LANES; lane++)
    ballot |= mask_if(predicates[lane] & 1) & bits[lane];
  ballot &= warp->members;
  switch (warp->instruction->modifiers->mode) {
  case PTX_MODE_ALL: broadcast(warp, 0, ballot == warp->members); break;
  case PTX_MODE_ANY: broadcast(warp, 0, ballot != 0); break;
  case PTX_MODE_UNI: broadcast(warp, 0, ballot == warp->members || ballot == 0); break;
  default: broadcast(warp, 0, ballot); break;
  }
}

static uint64_t matched_value(const vm_warp *warp, unsigned lane) {
  if (warp->instruction->type == PTX_TYPE_B64) return ((const uint64_t *)warp->sources[0])[lane];
  return ((const uint32_t *)warp->sources[0])[lane];
}

// The lanes among `candidates` that hold the same value as the first of them.
static uint32_t peers_of_first(const vm_warp *warp, uint32_t candidates) {
  uint64_t value = matched_value(warp, (unsigned)__builtin_ctz(candidates));
  uint32_t peers = 0;
  for (unsigned lane = 0; lane < VM_WARP_LANES; lane++)
    peers |= (uint32_t)(matched_value(warp, lane) == value) << lane;
  return peers & candidates;
}

// match.any: the members that hold the same value as this lane.
static void match_any(const vm_warp *warp) {
  uint32_t *d = warp->results[0];
  for (uint32_t left = warp->members; left != 0;) {
    uint32_t peers = peers_of_first(warp, left);
    for (uint32_t lanes = peers; lanes != 0; lanes &= lanes - 1) d[__builtin_ctz(lanes)] = peers;
    left &= ~peers;
  }
}

// match.all: the members if they all hold one value, and otherwise 0.
static void match_all(const vm_warp *warp) {
  bool alike = peers_of_first(warp, warp->members) == warp->members;
  broadcast(warp, 0, alike ? warp->members : 0);
  if (warp->instruction->pair != NULL) broadcast(warp, 1, alike);
}

// redux: the members' values combined, by the same operations as an atomic's.
static void reduce(const vm_warp *warp) {
  vm_atomic_function *combine = vm_ops_atomic(warp->instruction, true);
  const uint32_t *values = warp->sources[0];
  unsigned first = (unsigned)__builtin_ctz(warp->members);
  uint64_t total = values[first];
  for (unsigned lane = first + 1; lane < VM_WARP_LANES; lane++) {
    if (is_member(warp, lane)) total = combine(total, values[lane], 0);
  }
  broadcast(warp, 0, (uint32_t)total);
}

// elect: the lowest member's number, and a predicate that holds in that lane alone.
static void elect(const vm_warp *warp) {
  uint32_t leader = (uint32_t)__builtin_ctz(warp->members);
  broadcast(warp, 0, leader);
  broadcast(warp, 1, false);
  ((uint32_t *)warp->results[1])[leader] = true;
}

static vm_warp_function *shuffle_for(ptx_mode mode) {
  switch (mode) {
  case PTX_MODE_UP: return shuffle_up;
  case PTX_MODE_DOWN: return shuffle_down;
  case PTX_MODE_BFLY: return shuffle_butterfly;
  default: return shuffle_index;
  }
}

static vm_warp_function *function_for(const ptx_instruction *instruction) {
  ptx_mode mode = instruction->modifiers->mode;
  switch (instruction->opcode) {
  case PTX_OP_SHFL: return shuffle_for(mode);
  case PTX_OP_VOTE: return vote;
  case PTX_OP_MATCH: return mode == PTX_MODE_ALL ? match_all : match_any;
  case PTX_OP_REDUX: return vm_ops_atomic(instruction, true) != NULL ? reduce : NULL;
  case PTX_OP_ELECT: return elect;
  default: return NULL;
  }
}

bool ops_bind_warp(const ptx_instruction *instruction, vm_binding *binding) {
  binding->warp = function_for(instruction);
  return binding->warp != NULL;
}
