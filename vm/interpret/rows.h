// The interpreter's inner loops over rows and masks, in a portable and a faster build.
#ifndef VM_INTERPRET_ROWS_H
#define VM_INTERPRET_ROWS_H

#include "vm/interpret/code.h"

// A chunk is the lanes of one vector register.
enum { VM_CHUNK_LANES = 8, VM_BUNDLE_CHUNKS = VM_BUNDLE_LANES / VM_CHUNK_LANES };

// Some of a bundle's lanes.
typedef struct vm_mask {
  uint32_t lanes[VM_BUNDLE_WARPS];
  uint32_t warps; // A bit for each warp that has any.
} vm_mask;

// The thread indices of a bundle's lanes, by axis.
typedef struct vm_geometry {
  _Alignas(32) uint32_t tids[3][VM_BUNDLE_LANES];
  uint32_t chunk_tids[3][VM_BUNDLE_CHUNKS]; // Of the first lane of each chunk.
  vm_mask threads;
  bool is_flat;    // Only tid.x varies.
  bool is_chunked; // Within each chunk only tid.x varies.
} vm_geometry;

// Where each lane's access goes, once they have all been checked: at host + an offset.
typedef struct vm_plan {
  _Alignas(32) uint32_t offsets[VM_BUNDLE_LANES];
  char *host;
  bool by_chunk; // There is an offset for each chunk, and its lanes are `stride` apart.
  uint32_t stride;
} vm_plan;

// The addresses from `start` to start + last, with none of the bits of `misalignment`.
typedef struct vm_bounds {
  uint64_t start;
  uint32_t last;
  uint32_t misalignment;
} vm_bounds;

// The addresses in a row, as the observer sees them: each is the lane plus `offset`, wrapped to the
// lane's width, plus `shift`. The fields after `size` sum up those of a mask.
typedef struct vm_survey {
  uint64_t offset;
  uint64_t shift;
  uint64_t origin; // No address is expected to lie below it, or 2^32 or more above.
  uint32_t size;
  uint32_t lowest; // From the origin.
  uint32_t highest;
  uint32_t low_bits;
  bool is_contiguous;
} vm_survey;

// Those in pairs are for narrow lanes and then wide ones.
typedef struct vm_row_functions {
  void (*splat[2])(void *splat, uint64_t value);
  void (*fill[2])(void *row, const vm_form *form, const vm_geometry *geometry, uint32_t warps);
  void (*fill_chunks)(uint32_t *offsets, const vm_form *form, const vm_geometry *geometry);
  // Wide lanes: `start` plus a form that stays below 2^32.
  void (*fill_from)(uint64_t *row, uint64_t start, const vm_form *form, const vm_geometry *geometry,
                    uint32_t warps);
  void (*blend[2])(void *row, const void *values, const vm_mask *mask);
  // Divides the lanes of `mask` by a predicate: into those where it is 0, and the rest.
  void (*split)(const uint32_t *row, const vm_mask *mask, vm_mask sides[2]);
  // Sets plan->offsets from bounds->start. False if any lane of the mask is outside the bounds.
  bool (*locate[2])(vm_plan *plan, const void *addresses, const vm_bounds *bounds,
                    const vm_mask *mask);
  // Writes the addresses of the mask's warps. False if one of its lanes is out of reach.
  bool (*survey[2])(uint64_t *addresses, const void *row, uint32_t step, const vm_mask *mask,
                    vm_survey *survey);
  void (*load[VM_ELEMENT_COUNT])(void *row, const vm_plan *plan, const vm_mask *mask);
  // `step` is as in vm_rows.
  void (*store[VM_ELEMENT_COUNT])(void *row, uint32_t step, const vm_plan *plan,
                                  const vm_mask *mask);
} vm_row_functions;

extern const vm_row_functions vm_portable_rows;
extern const vm_row_functions vm_fast_rows; // Needs VM_FAST_TARGET.

// Loops over the set bits of a word, lowest first.
#define VM_FOR_EACH_BIT(bit, word)                                                                 \
  for (uint32_t bit##_rest = (word), (bit) = 0;                                                    \
       bit##_rest != 0 && ((bit) = (uint32_t)__builtin_ctz(bit##_rest), true);                     \
       bit##_rest &= bit##_rest - 1)

// Loops over the lanes of a mask, by their index in the bundle.
#define VM_FOR_EACH_LANE(lane, mask)                                                               \
  for (uint32_t(lane) = vm_next_lane((mask), 0); (lane) < VM_BUNDLE_LANES;                         \
       (lane) = vm_next_lane((mask), (lane) + 1))

// The first lane of the mask from `lane` on, or VM_BUNDLE_LANES.
static inline uint32_t vm_next_lane(const vm_mask *mask, uint32_t lane) {
  for (; lane < VM_BUNDLE_LANES; lane = (lane | (VM_WARP_LANES - 1)) + 1) {
    uint32_t rest = mask->lanes[lane / VM_WARP_LANES] >> lane % VM_WARP_LANES;
    if (rest != 0) return lane + (uint32_t)__builtin_ctz(rest);
  }
  return VM_BUNDLE_LANES;
}

// These two need a mask that is not empty.
static inline uint32_t vm_first_lane(const vm_mask *mask) {
  uint32_t warp = (uint32_t)__builtin_ctz(mask->warps);
  return warp * VM_WARP_LANES + (uint32_t)__builtin_ctz(mask->lanes[warp]);
}

static inline uint32_t vm_last_lane(const vm_mask *mask) {
  uint32_t warp = 31 - (uint32_t)__builtin_clz(mask->warps);
  return warp * VM_WARP_LANES + 31 - (uint32_t)__builtin_clz(mask->lanes[warp]);
}

static inline vm_mask vm_warp_mask(uint32_t warp, uint32_t lanes) {
  vm_mask mask = {.warps = (uint32_t)(lanes != 0) << warp};
  mask.lanes[warp] = lanes;
  return mask;
}

static inline vm_mask vm_lane_mask(uint32_t lane) {
  return vm_warp_mask(lane / VM_WARP_LANES, 1U << lane % VM_WARP_LANES);
}

static inline void vm_mask_add(vm_mask *mask, const vm_mask *more) {
  for (unsigned w = 0; w < VM_BUNDLE_WARPS; w++) mask->lanes[w] |= more->lanes[w];
  mask->warps |= more->warps;
}

static inline void vm_mask_remove(vm_mask *mask, const vm_mask *gone) {
  VM_FOR_EACH_BIT(w, mask->warps & gone->warps) {
    mask->lanes[w] &= ~gone->lanes[w];
    if (mask->lanes[w] == 0) mask->warps &= ~(1U << w);
  }
}

static inline vm_mask vm_mask_common(const vm_mask *a, const vm_mask *b) {
  vm_mask common = {0};
  VM_FOR_EACH_BIT(w, a->warps & b->warps) {
    common.lanes[w] = a->lanes[w] & b->lanes[w];
    common.warps |= (uint32_t)(common.lanes[w] != 0) << w;
  }
  return common;
}

#endif
