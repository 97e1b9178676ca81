// The bodies of the row functions. A file includes this once, having defined ROW_TARGET (function
// attributes), ROW_TABLE (the table's name) and perhaps ROW_AVX2.
#include <string.h>

#include "vm/interpret/rows.h"

#ifdef ROW_AVX2
#include <immintrin.h>
#endif

// A kernel may race with itself, which is no fault of the host program's.
#define ROW_FUNCTION ROW_TARGET __attribute__((no_sanitize("thread"))) static
#define ROW_HELPER ROW_TARGET __attribute__((no_sanitize("thread"))) VM_INLINE
#define EACH_LANE(lane) VM_INDEPENDENT for (size_t(lane) = 0; (lane) < VM_WARP_LANES; (lane)++)

// All ones if the lane is among `lanes`.
ROW_HELPER uint32_t chosen(uint32_t lanes, size_t lane) {
  return -(uint32_t)((lanes & vm_lane_bits[lane]) != 0);
}

ROW_FUNCTION void splat_32(void *splat, uint64_t value) {
  EACH_LANE(l) { ((uint32_t *)splat)[l] = (uint32_t)value; }
}

ROW_FUNCTION void splat_64(void *splat, uint64_t value) {
  EACH_LANE(l) { ((uint64_t *)splat)[l] = value; }
}

// Evaluates a form, modulo 2^32, at 32 threads whose tids are `pitch` apart by axis.
ROW_HELPER void evaluate_32(uint32_t *values, vm_form form, const uint32_t *x, size_t pitch,
                            bool is_flat) {
  if (is_flat) {
    EACH_LANE(l) { values[l] = (uint32_t)form.base + (uint32_t)form.slopes[0] * x[l]; }
    return;
  }
  EACH_LANE(l) {
    values[l] = (uint32_t)form.base + (uint32_t)form.slopes[0] * x[l] +
                (uint32_t)form.slopes[1] * x[pitch + l] +
                (uint32_t)form.slopes[2] * x[2 * pitch + l];
  }
}

ROW_FUNCTION void fill_32(void *row, const vm_form *form, const vm_geometry *geometry,
                          uint32_t warps) {
  const vm_form copy = *form;
  const uint32_t *tids = (const uint32_t *)geometry->tids;
  bool is_flat = (copy.slopes[1] | copy.slopes[2]) == 0;
  VM_FOR_EACH_BIT(w, warps) {
    size_t first = (size_t)w * VM_WARP_LANES;
    evaluate_32((uint32_t *)row + first, copy, tids + first, VM_BUNDLE_LANES, is_flat);
  }
}

ROW_FUNCTION void fill_64(void *row, const vm_form *form, const vm_geometry *geometry,
                          uint32_t warps) {
  VM_FOR_EACH_BIT(w, warps) {
    uint64_t *values = (uint64_t *)row + (size_t)w * VM_WARP_LANES;
    splat_64(values, form->base);
    for (unsigned axis = 0; axis < 3; axis++) {
      const uint64_t slope = form->slopes[axis];
      const uint32_t *tids = geometry->tids[axis] + (size_t)w * VM_WARP_LANES;
      if (slope == 0) continue;
      EACH_LANE(l) { values[l] += slope * tids[l]; }
    }
  }
}

ROW_FUNCTION void fill_chunks(uint32_t *offsets, const vm_form *form, const vm_geometry *geometry) {
  _Static_assert((int)VM_BUNDLE_CHUNKS == (int)VM_WARP_LANES, "one pass covers every chunk");
  evaluate_32(offsets, *form, (const uint32_t *)geometry->chunk_tids, VM_BUNDLE_CHUNKS,
              (form->slopes[1] | form->slopes[2]) == 0);
}

ROW_FUNCTION void fill_from(uint64_t *row, uint64_t start, const vm_form *form,
                            const vm_geometry *geometry, uint32_t warps) {
  _Alignas(32) uint32_t offsets[VM_BUNDLE_LANES];
  fill_32(offsets, form, geometry, warps);
  VM_FOR_EACH_BIT(w, warps) {
    size_t first = (size_t)w * VM_WARP_LANES;
    EACH_LANE(l) { row[first + l] = start + offsets[first + l]; }
  }
}

ROW_FUNCTION void blend_32(void *row, const void *values, const vm_mask *mask) {
  VM_FOR_EACH_BIT(w, mask->warps) {
    uint32_t *to = (uint32_t *)row + (size_t)w * VM_WARP_LANES;
    const uint32_t *from = (const uint32_t *)values + (size_t)w * VM_WARP_LANES;
    const uint32_t lanes = mask->lanes[w];
    EACH_LANE(l) { to[l] ^= (to[l] ^ from[l]) & chosen(lanes, l); }
  }
}

ROW_FUNCTION void blend_64(void *row, const void *values, const vm_mask *mask) {
  VM_FOR_EACH_BIT(w, mask->warps) {
    uint64_t *to = (uint64_t *)row + (size_t)w * VM_WARP_LANES;
    const uint64_t *from = (const uint64_t *)values + (size_t)w * VM_WARP_LANES;
    const uint32_t lanes = mask->lanes[w];
    EACH_LANE(l) { to[l] ^= (to[l] ^ from[l]) & (uint64_t)(int32_t)chosen(lanes, l); }
  }
}

// A bit for each of a warp's predicates.
ROW_HELPER uint32_t ballot(const uint32_t *row) {
#ifdef ROW_AVX2
  // Packing to bytes works within halves of a vector, so the groups of four need reordering.
  const __m256i_u *chunks = (const __m256i_u *)row;
  __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(chunks[0], chunks[1]),
                                     _mm256_packs_epi32(chunks[2], chunks[3]));
  bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  return (uint32_t)_mm256_movemask_epi8(_mm256_slli_epi16(bytes, 7));
#else
  uint32_t bits = 0;
  EACH_LANE(l) { bits |= -(row[l] & 1) & vm_lane_bits[l]; }
  return bits;
#endif
}

ROW_FUNCTION void split(const uint32_t *row, const vm_mask *mask, vm_mask sides[2]) {
  uint32_t warps[2] = {0, 0};
  memset(sides, 0, 2 * sizeof *sides);
  VM_FOR_EACH_BIT(w, mask->warps) {
    uint32_t lanes = mask->lanes[w];
    uint32_t holds = ballot(row + (size_t)w * VM_WARP_LANES) & lanes;
    sides[0].lanes[w] = lanes ^ holds;
    sides[1].lanes[w] = holds;
    warps[0] |= (uint32_t)(holds != lanes) << w;
    warps[1] |= (uint32_t)(holds != 0) << w;
  }
  sides[0].warps = warps[0];
  sides[1].warps = warps[1];
}

ROW_FUNCTION bool locate_32(vm_plan *plan, const void *addresses, const vm_bounds *bounds,
                            const vm_mask *mask) {
  const vm_bounds within = *bounds;
  uint32_t wrong = 0;
  VM_FOR_EACH_BIT(w, mask->warps) {
    const uint32_t *from = (const uint32_t *)addresses + (size_t)w * VM_WARP_LANES;
    uint32_t *offsets = plan->offsets + (size_t)w * VM_WARP_LANES;
    const uint32_t lanes = mask->lanes[w];
    EACH_LANE(l) {
      uint32_t offset = from[l] - (uint32_t)within.start;
      offsets[l] = offset;
      wrong |=
          ((offset & within.misalignment) | -(uint32_t)(offset > within.last)) & chosen(lanes, l);
    }
  }
  return wrong == 0;
}

ROW_FUNCTION bool locate_64(vm_plan *plan, const void *addresses, const vm_bounds *bounds,
                            const vm_mask *mask) {
  const vm_bounds within = *bounds;
  uint32_t wrong = 0;
  VM_FOR_EACH_BIT(w, mask->warps) {
    const uint64_t *from = (const uint64_t *)addresses + (size_t)w * VM_WARP_LANES;
    uint32_t *offsets = plan->offsets + (size_t)w * VM_WARP_LANES;
    const uint32_t lanes = mask->lanes[w];
    EACH_LANE(l) {
      uint32_t offset = (uint32_t)(from[l] - within.start);
      uint32_t beyond = (uint32_t)((from[l] - within.start) >> 32);
      offsets[l] = offset;
      beyond |= (offset & within.misalignment) | -(uint32_t)(offset > within.last);
      wrong |= beyond & chosen(lanes, l);
    }
  }
  return wrong == 0;
}

ROW_HELPER uint64_t surveyed_address(const void *row, size_t lane, const vm_survey *survey,
                                     bool wide) {
  if (wide) return ((const uint64_t *)row)[lane] + (survey->offset + survey->shift);
  return (((const uint32_t *)row)[lane] + (uint32_t)survey->offset) + survey->shift;
}

// Sums up `count` lanes from `first`. With `is_full` they are all in the mask.
ROW_HELPER uint32_t survey_lanes(uint64_t *addresses, const void *row, uint32_t count,
                                 uint32_t lanes, uint32_t expected, vm_survey *survey, bool wide,
                                 bool is_full) {
  const vm_survey given = *survey;
  const uint32_t bias = (uint32_t)(given.offset + given.shift - given.origin);
  uint32_t lowest = given.lowest;
  uint32_t highest = given.highest;
  uint32_t bits = 0;
  uint32_t gaps = 0;
  uint32_t beyond = 0;
  VM_INDEPENDENT for (size_t l = 0; l < (size_t)count * VM_WARP_LANES; l++) {
    uint64_t address = surveyed_address(row, l, &given, wide);
    uint32_t counts = is_full ? UINT32_MAX : chosen(lanes, l);
    uint32_t offset = wide ? (uint32_t)(address - given.origin) : ((const uint32_t *)row)[l] + bias;
    addresses[l] = address;
    lowest = (offset | ~counts) < lowest ? offset | ~counts : lowest;
    highest = (offset & counts) > highest ? offset & counts : highest;
    bits |= offset & counts;
    gaps |= (offset - expected) & counts;
    if (wide) beyond |= (uint32_t)((address - given.origin) >> 32) & counts;
    expected += given.size;
  }
  survey->lowest = lowest;
  survey->highest = highest;
  survey->low_bits |= bits;
  survey->is_contiguous &= gaps == 0;
  return beyond;
}

ROW_HELPER bool survey_row(uint64_t *addresses, const void *row, uint32_t step, const vm_mask *mask,
                           vm_survey *survey, bool wide) {
  uint32_t leader = vm_first_lane(mask);
  uint64_t start = surveyed_address(row, leader & step, survey, wide) - survey->origin;
  uint32_t expected = (uint32_t)start - leader * survey->size;
  uint32_t in_all = step;
  for (unsigned w = 0; w < VM_BUNDLE_WARPS; w++) in_all &= mask->lanes[w];
  if (in_all == UINT32_MAX) {
    return survey_lanes(addresses, row, VM_BUNDLE_WARPS, 0, expected, survey, wide, true) == 0;
  }
  uint32_t beyond = 0;
  VM_FOR_EACH_BIT(w, mask->warps) {
    uint32_t first = w * VM_WARP_LANES;
    const void *lanes = (const char *)row + (size_t)(first & step) * (wide ? 8 : 4);
    beyond |= survey_lanes(addresses + first, lanes, 1, mask->lanes[w],
                           expected + first * survey->size, survey, wide, false);
  }
  return beyond == 0;
}

ROW_FUNCTION bool survey_32(uint64_t *addresses, const void *row, uint32_t step,
                            const vm_mask *mask, vm_survey *survey) {
  return survey_row(addresses, row, step, mask, survey, false);
}

ROW_FUNCTION bool survey_64(uint64_t *addresses, const void *row, uint32_t step,
                            const vm_mask *mask, vm_survey *survey) {
  return survey_row(addresses, row, step, mask, survey, true);
}

// Copies one element between memory and a lane. `element` is a constant wherever this is inlined.
ROW_HELPER void move_lane(void *row, size_t lane, char *memory, vm_element element, bool loads) {
  uint32_t *narrow = (uint32_t *)row + lane;
  if (!loads) {
    const void *value = element == VM_ELEMENT_64 ? (void *)((uint64_t *)row + lane) : narrow;
    memcpy(memory, value, vm_element_bytes(element));
    return;
  }
  switch (element) {
  case VM_ELEMENT_U8: *narrow = *(uint8_t *)memory; break;
  case VM_ELEMENT_S8: *(int32_t *)narrow = (int32_t) * (int8_t *)memory; break; // NOLINT
  case VM_ELEMENT_U16: *narrow = *(uint16_t *)memory; break;
  case VM_ELEMENT_S16: *(int32_t *)narrow = *(int16_t *)memory; break;
  case VM_ELEMENT_32: *narrow = *(uint32_t *)memory; break;
  default: ((uint64_t *)row)[lane] = *(uint64_t *)memory; break;
  }
}

ROW_HELPER void move_chunks(void *row, char *host, const uint32_t *offsets, ptrdiff_t stride,
                            vm_element element, bool loads) {
#pragma GCC unroll 4
  for (size_t c = 0; c < VM_WARP_LANES / VM_CHUNK_LANES; c++) {
    char *memory = host + offsets[c];
    VM_INDEPENDENT for (size_t l = 0; l < VM_CHUNK_LANES; l++) {
      move_lane(row, c * VM_CHUNK_LANES + l, memory + (ptrdiff_t)l * stride, element, loads);
    }
  }
}

ROW_HELPER void move_scattered(void *row, char *host, const uint32_t *offsets, vm_element element,
                               bool loads) {
  const uint32_t size = vm_element_bytes(element);
  uint32_t gaps = 0;
  EACH_LANE(l) { gaps |= offsets[l] - offsets[0] - (uint32_t)l * size; }
  if (gaps == 0) {
    char *memory = host + offsets[0];
    EACH_LANE(l) { move_lane(row, l, memory + l * size, element, loads); }
    return;
  }
#pragma GCC unroll 8
  for (size_t l = 0; l < VM_WARP_LANES; l++) move_lane(row, l, host + offsets[l], element, loads);
}

ROW_HELPER void move_some(void *row, const vm_plan *plan, size_t first, uint32_t lanes,
                          vm_element element, bool loads) {
  char *const host = plan->host;
  if (!plan->by_chunk) {
    VM_FOR_EACH_BIT(l, lanes) {
      move_lane(row, l, host + plan->offsets[first + l], element, loads);
    }
    return;
  }
  const uint32_t size = vm_element_bytes(element);
  const uint32_t stride = plan->stride;
  for (size_t start = 0; lanes != 0; start += VM_CHUNK_LANES, lanes >>= VM_CHUNK_LANES) {
    const uint32_t offset = plan->offsets[(first + start) / VM_CHUNK_LANES];
    if ((uint8_t)lanes == UINT8_MAX && stride == size) {
      VM_INDEPENDENT for (size_t l = 0; l < VM_CHUNK_LANES; l++) {
        move_lane(row, start + l, host + offset + l * size, element, loads);
      }
      continue;
    }
    VM_FOR_EACH_BIT(l, (uint8_t)lanes) {
      move_lane(row, start + l, host + (uint32_t)(offset + l * stride), element, loads);
    }
  }
}

ROW_HELPER void move(void *rows, uint32_t step, const vm_plan *plan, const vm_mask *mask,
                     vm_element element, bool loads) {
  char *const host = plan->host;
  const ptrdiff_t stride = (int32_t)plan->stride;
  const bool by_chunk = plan->by_chunk;
  VM_FOR_EACH_BIT(w, mask->warps) {
    size_t first = (size_t)w * VM_WARP_LANES;
    void *row = (char *)rows + (first & step) * (element == VM_ELEMENT_64 ? 8 : 4);
    const uint32_t *chunks = plan->offsets + first / VM_CHUNK_LANES;
    if (mask->lanes[w] != UINT32_MAX) {
      move_some(row, plan, first, mask->lanes[w], element, loads);
    } else if (!by_chunk) {
      move_scattered(row, host, plan->offsets + first, element, loads);
    } else if (stride == vm_element_bytes(element)) {
      move_chunks(row, host, chunks, vm_element_bytes(element), element, loads);
    } else if (stride == 0 && loads) {
      move_chunks(row, host, chunks, 0, element, loads);
    } else {
      move_chunks(row, host, chunks, stride, element, loads);
    }
  }
}

#define LOAD_FUNCTION(name, element)                                                               \
  ROW_FUNCTION void name(void *row, const vm_plan *plan, const vm_mask *mask) {                    \
    move(row, UINT32_MAX, plan, mask, element, true);                                              \
  }
#define STORE_FUNCTION(name, element)                                                              \
  ROW_FUNCTION void name(void *row, uint32_t step, const vm_plan *plan, const vm_mask *mask) {     \
    move(row, step, plan, mask, element, false);                                                   \
  }

LOAD_FUNCTION(load_u8, VM_ELEMENT_U8)
LOAD_FUNCTION(load_s8, VM_ELEMENT_S8)
LOAD_FUNCTION(load_u16, VM_ELEMENT_U16)
LOAD_FUNCTION(load_s16, VM_ELEMENT_S16)
LOAD_FUNCTION(load_32, VM_ELEMENT_32)
LOAD_FUNCTION(load_64, VM_ELEMENT_64)
STORE_FUNCTION(store_8, VM_ELEMENT_U8)
STORE_FUNCTION(store_16, VM_ELEMENT_U16)
STORE_FUNCTION(store_32, VM_ELEMENT_32)
STORE_FUNCTION(store_64, VM_ELEMENT_64)

const vm_row_functions ROW_TABLE = {
    .splat = {splat_32, splat_64},
    .fill = {fill_32, fill_64},
    .fill_chunks = fill_chunks,
    .fill_from = fill_from,
    .blend = {blend_32, blend_64},
    .split = split,
    .locate = {locate_32, locate_64},
    .survey = {survey_32, survey_64},
    .load = {load_u8, load_s8, load_u16, load_s16, load_32, load_64},
    .store = {store_8, store_8, store_16, store_16, store_32, store_64},
};
