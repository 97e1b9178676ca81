// Exchanges between the lanes of a warp: shfl, vote, match, redux and elect. Each is written for
// the rows of several warps, whose `lanes` are its members, and reads a warp before it writes it.
#include <string.h>

#include "vm/ops/ops.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#define EACH_LANE(lane) VM_INDEPENDENT for (int32_t(lane) = 0; (lane) < VM_WARP_LANES; (lane)++)

VM_INLINE const void *source_of(const vm_rows *rows, unsigned source, size_t warp, size_t width) {
  return (const char *)rows->sources[source] + (warp * VM_WARP_LANES & rows->steps[source]) * width;
}

VM_INLINE const uint32_t *words_of(const vm_rows *rows, unsigned source, size_t warp) {
  return source_of(rows, source, warp, sizeof(uint32_t));
}

VM_INLINE uint32_t *result_of(const vm_rows *rows, unsigned result, size_t warp) {
  return (uint32_t *)rows->results[result] + warp * VM_WARP_LANES;
}

VM_INLINE void broadcast(const vm_rows *rows, unsigned result, size_t warp, uint32_t value) {
  uint32_t *row = result_of(rows, result, warp);
  EACH_LANE(lane) { row[lane] = value; }
}

VM_INLINE ops_form form_of(const vm_rows *rows) { return (ops_form){.detail = rows->detail}; }

// ---- shfl: a from another lane, or the lane's own if that one lies past the bound that c sets
// ----

typedef struct route {
  _Alignas(32) int32_t from[VM_WARP_LANES];
  uint32_t is_valid[VM_WARP_LANES];
} route;

VM_INLINE void find_route(const vm_rows *rows, size_t warp, route *found) {
  const int32_t *b = source_of(rows, 1, warp, sizeof *b);
  const int32_t *c = source_of(rows, 2, warp, sizeof *c);
  const ptx_mode mode = form_of(rows).mode;
  const int32_t goes_up = -(mode == PTX_MODE_UP);
  const int32_t adds = -(mode == PTX_MODE_DOWN);
  const int32_t flips = -(mode == PTX_MODE_BFLY);
  const int32_t picks = -(mode == PTX_MODE_IDX);
  EACH_LANE(lane) {
    const int32_t step = b[lane] & 31;
    const int32_t segment = c[lane] >> 8 & 31;
    const int32_t bound = (lane & segment) | (c[lane] & 31 & ~segment);
    const int32_t moved = (lane ^ (step & flips)) + (step & adds) - (step & goes_up);
    const int32_t target = moved ^ ((moved ^ step) & ~segment & picks);
    const int32_t valid = -((target ^ goes_up) <= (bound ^ goes_up));
    found->is_valid[lane] = (uint32_t)valid & 1;
    found->from[lane] = lane ^ ((lane ^ target) & valid);
  }
}

typedef void permuter(uint32_t *to, const uint32_t *lanes, const route *by);

VM_INLINE void permute(uint32_t *to, const uint32_t *lanes, const route *by) {
  uint32_t before[VM_WARP_LANES];
  memcpy(before, lanes, sizeof before);
  for (size_t lane = 0; lane < VM_WARP_LANES; lane++) to[lane] = before[by->from[lane]];
}

#if defined(__x86_64__)
// Each quarter of the warp is permuted, and bits 3 and 4 of the index choose among the four.
VM_FAST_TARGET VM_INLINE void permute_fast(uint32_t *to, const uint32_t *lanes, const route *by) {
  const __m256_u *from = (const __m256_u *)lanes;
  const __m256 quarters[] = {from[0], from[1], from[2], from[3]};
#pragma GCC unroll 4
  for (size_t i = 0; i < COUNT_OF(quarters); i++) {
    const __m256i index = ((const __m256i *)by->from)[i];
    const __m256 odd = _mm256_castsi256_ps(_mm256_slli_epi32(index, 28));
    const __m256 low = _mm256_blendv_ps(_mm256_permutevar8x32_ps(quarters[0], index),
                                        _mm256_permutevar8x32_ps(quarters[1], index), odd);
    const __m256 high = _mm256_blendv_ps(_mm256_permutevar8x32_ps(quarters[2], index),
                                         _mm256_permutevar8x32_ps(quarters[3], index), odd);
    ((__m256_u *)to)[i] =
        _mm256_blendv_ps(low, high, _mm256_castsi256_ps(_mm256_slli_epi32(index, 27)));
  }
}
#else
#define permute_fast permute
#endif

VM_INLINE void shuffle_with(const vm_rows *shared_rows, permuter *move) {
  const vm_rows rows = *shared_rows;
  const bool routes_differ = (rows.steps[1] | rows.steps[2]) != 0;
  route by;
  for (uint32_t warps = rows.warps; warps != 0; warps &= warps - 1) {
    const size_t warp = (size_t)__builtin_ctz(warps);
    if (routes_differ || warps == rows.warps) find_route(&rows, warp, &by);
    move(result_of(&rows, 0, warp), words_of(&rows, 0, warp), &by);
    if (rows.results[1] == NULL) continue;
    uint32_t *is_valid = result_of(&rows, 1, warp);
    EACH_LANE(lane) { is_valid[lane] = by.is_valid[lane]; }
  }
}

static void shuffle_portable(const vm_rows *rows) { shuffle_with(rows, permute); }
VM_FAST_TARGET static void shuffle_fast(const vm_rows *rows) { shuffle_with(rows, permute_fast); }
static const vm_lane_handler shuffle = {shuffle_portable, shuffle_fast};

// ---- The others ----

// Defines a handler from `void name##_in(const vm_rows *rows, size_t warp, uint32_t members)`.
#define EXCHANGE(name)                                                                             \
  VM_INLINE void name##_loop(const vm_rows *shared_rows) {                                         \
    const vm_rows rows = *shared_rows;                                                             \
    for (uint32_t warps = rows.warps; warps != 0; warps &= warps - 1)                              \
      name##_in(&rows, (size_t)__builtin_ctz(warps), rows.lanes[__builtin_ctz(warps)]);            \
  }                                                                                                \
  static void name##_portable(const vm_rows *rows) { name##_loop(rows); }                          \
  VM_FAST_TARGET static void name##_fast(const vm_rows *rows) { name##_loop(rows); }               \
  static const vm_lane_handler name = {name##_portable, name##_fast}

// vote: whether all, any or all-or-none of the members' predicates hold, or which of them do.
VM_INLINE void vote_in(const vm_rows *rows, size_t warp, uint32_t members) {
  const uint32_t *predicates = words_of(rows, 0, warp);
  uint32_t ballot = 0;
  EACH_LANE(lane) { ballot |= (0 - (predicates[lane] & 1)) & vm_lane_bits[lane]; }
  ballot &= members;
  switch (form_of(rows).mode) {
  case PTX_MODE_ALL: ballot = ballot == members; break;
  case PTX_MODE_ANY: ballot = ballot != 0; break;
  case PTX_MODE_UNI: ballot = ballot == members || ballot == 0; break;
  default: break;
  }
  broadcast(rows, 0, warp, ballot);
}
EXCHANGE(vote);

// For each lane, the members that hold the same word.
VM_INLINE void keep_equals(uint32_t *peers, const uint32_t *words) {
  uint32_t equals[VM_WARP_LANES] = {0};
  for (size_t other = 0; other < VM_WARP_LANES; other++) {
    EACH_LANE(lane) { equals[lane] |= mask_if(words[lane] == words[other]) & vm_lane_bits[other]; }
  }
  EACH_LANE(lane) { peers[lane] &= equals[lane]; }
}

// match.any: the members that hold the same value as this lane. match.all: the members if they all
// hold one value, and otherwise 0.
VM_INLINE void match_in(const vm_rows *rows, size_t warp, uint32_t members) {
  uint32_t peers[VM_WARP_LANES];
  EACH_LANE(lane) { peers[lane] = members; }
  if (form_of(rows).type == PTX_TYPE_B64) {
    const uint64_t *values = source_of(rows, 0, warp, sizeof *values);
    for (unsigned shift = 0; shift < 64; shift += 32) {
      uint32_t halves[VM_WARP_LANES];
      EACH_LANE(lane) { halves[lane] = (uint32_t)(values[lane] >> shift); }
      keep_equals(peers, halves);
    }
  } else {
    keep_equals(peers, words_of(rows, 0, warp));
  }
  if (form_of(rows).mode != PTX_MODE_ALL) {
    memcpy(result_of(rows, 0, warp), peers, sizeof peers);
    return;
  }
  const bool alike = peers[__builtin_ctz(members)] == members;
  broadcast(rows, 0, warp, alike ? members : 0);
  if (rows->results[1] != NULL) broadcast(rows, 1, warp, alike);
}
EXCHANGE(match);

// redux: the members' values combined. With some bits flipped, each operation is one for which the
// other lanes may stand in as zeros.
VM_INLINE void reduce_in(const vm_rows *rows, size_t warp, uint32_t members) {
  const ptx_combine combine = form_of(rows).combine;
  const bool compares = combine == PTX_COMBINE_MIN || combine == PTX_COMBINE_MAX;
  const uint32_t flipped = mask_if(combine == PTX_COMBINE_MIN || combine == PTX_COMBINE_AND) ^
                           (compares && form_of(rows).type == PTX_TYPE_S32 ? 1U << 31 : 0);
  const uint32_t *words = words_of(rows, 0, warp);
  uint32_t values[VM_WARP_LANES];
  uint32_t total = 0;
  EACH_LANE(lane) {
    values[lane] = (words[lane] ^ flipped) & mask_if(members & vm_lane_bits[lane]);
  }
  if (compares) {
    EACH_LANE(lane) { total = values[lane] > total ? values[lane] : total; }
  } else if (combine == PTX_COMBINE_ADD) {
    EACH_LANE(lane) { total += values[lane]; }
  } else if (combine == PTX_COMBINE_XOR) {
    EACH_LANE(lane) { total ^= values[lane]; }
  } else {
    EACH_LANE(lane) { total |= values[lane]; }
  }
  broadcast(rows, 0, warp, total ^ flipped);
}
EXCHANGE(reduce);

// elect: the lowest member's number, and a predicate that holds in that lane alone.
VM_INLINE void elect_in(const vm_rows *rows, size_t warp, uint32_t members) {
  const int32_t leader = __builtin_ctz(members);
  broadcast(rows, 0, warp, (uint32_t)leader);
  uint32_t *leads = result_of(rows, 1, warp);
  EACH_LANE(lane) { leads[lane] = lane == leader; }
}
EXCHANGE(elect);

static const vm_lane_handler *handler_for(ops_form form) {
  switch (form.opcode) {
  case PTX_OP_SHFL: return &shuffle;
  case PTX_OP_VOTE: return &vote;
  case PTX_OP_MATCH: return &match;
  case PTX_OP_REDUX: return type_is_float(form.type) ? NULL : &reduce;
  case PTX_OP_ELECT: return &elect;
  default: return NULL;
  }
}

static void exchange_in_one(const vm_warp *warp) {
  const vm_rows rows = {
      .results = {warp->results[0], warp->instruction->pair != NULL ? warp->results[1] : NULL},
      .sources = {warp->sources[0], warp->sources[1], warp->sources[2]},
      .warps = 1,
      .lanes = &warp->members,
      .detail = warp->detail};
  run_handler(handler_for(form_of(&rows)), &rows, vm_fast_target_usable());
}

bool ops_bind_warp(const ptx_instruction *instruction, vm_binding *binding) {
  binding->warps = handler_for(ops_form_of(instruction));
  binding->warp = exchange_in_one;
  return binding->warps != NULL;
}
