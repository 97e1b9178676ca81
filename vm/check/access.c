// Usually all the lanes of an event fall within one object, and one test serves for them all.
// Otherwise they are taken one at a time.
#include "vm/check/access.h"

#include <inttypes.h>

#include "vm/check/bitmap.h"
#include "vm/check/objects.h"
#include "vm/check/race.h"

// Past this many bytes, testing the lanes is quicker than testing all between them.
enum { DENSE_BYTES = 16 * 1024 };

typedef struct request {
  check_launch *launch;
  check_block *block;
  check_site *site;
  const vm_site *where;
  const vm_access_event *event;
} request;

static COLD void report(const request *r, ptxvm_finding_kind kind, uint32_t lane,
                        const check_object *object, uint64_t address, const char *complaint) {
  vm_checker *checker = r->launch->checker;
  check_stamp stamp = check_stamp_now(r->block, r->site, r->where->first_warp * CHECK_LANES + lane);
  ptxvm_finding *finding = check_report(r->launch, kind, r->event->space, stamp, 0);
  if (finding == NULL) return;
  check_set_object(checker, r->launch, finding, object, address);
  finding->access_bytes = r->event->size;
  check_set_message(checker, finding, "%" PRIu32 "-byte %s of %s memory %s", r->event->size,
                    r->site->action, finding->space, complaint);
}

static const char *where_outside(const check_object *object, uint64_t address) {
  if (object->name == NULL && object->allocation == NULL) return "outside every allocation";
  if ((int64_t)(address - object->start) < 0) return "before the start of its allocation";
  return "past the end of its allocation";
}

static bool is_freed(const check_object *object) {
  return object->allocation != NULL && object->allocation->is_freed;
}

static bool check_lane(const request *r, uint32_t lane, const check_object *object) {
  uint64_t address = r->event->addresses[lane];
  if (is_freed(object) && check_object_holds(object, address, 1)) {
    report(r, PTXVM_FINDING_USE_AFTER_FREE, lane, object, address, "that has been freed");
    return false;
  }
  bool is_inside = check_object_holds(object, address, r->event->size);
  bool is_aligned = (address & (r->event->alignment - 1)) == 0;
  if (!is_inside) {
    report(r, PTXVM_FINDING_OUT_OF_BOUNDS, lane, object, address, where_outside(object, address));
  }
  if (!is_aligned) {
    report(r, PTXVM_FINDING_MISALIGNED, lane, object, address, "at a misaligned address");
  }
  return is_inside && is_aligned;
}

// Which bytes have been written: bit 0 is for the address `origin`. With no bits, all have.
typedef struct written_map {
  uint64_t *bits;
  uint64_t origin;
} written_map;

static written_map map_of(const request *r, const check_object *object) {
  if (object->space == PTX_SPACE_SHARED) {
    return (written_map){((check_block *)r->event->shared_block_state)->written, 0};
  }
  return (written_map){object->allocation ? object->allocation->written : NULL, object->start};
}

// A compiler may widen a load to a whole vector and then use only part of it.
static bool is_byte_used(const request *r, uint64_t byte) {
  const ptx_instruction *instruction = r->site->instruction;
  if (instruction->opcode != PTX_OP_LD) return true;
  const ptx_operand *result = &instruction->operands[0];
  if (result->kind != PTX_OPERAND_VECTOR) return true;
  uint64_t element = byte / ptx_type_size(instruction->type);
  return check_result_is_used(r->site->facts, &result->elements[element]);
}

static void check_written(const request *r, uint32_t lane, const check_object *object,
                          written_map map) {
  uint64_t first = r->event->addresses[lane] - map.origin;
  uint64_t end = first + r->event->size;
  uint64_t byte = bitmap_find(map.bits, first, end, false);
  while (byte < end && !is_byte_used(r, byte - first)) {
    byte = bitmap_find(map.bits, byte + 1, end, false);
  }
  // CUB reads whole tiles of shared memory, and ignores what lies past the valid items.
  if (byte == end || (object->space == PTX_SPACE_SHARED && r->site->is_in_library)) return;
  report(r, PTXVM_FINDING_UNINITIALIZED_READ, lane, object, map.origin + byte,
         "that nothing wrote");
}

static uint64_t lane_count(const vm_site *where) {
  uint64_t count = 0;
  for (uint32_t w = 0; w < VM_EVENT_WARPS; w++) {
    count +=
        where->lanes[w] == UINT32_MAX ? CHECK_LANES : (uint64_t)__builtin_popcount(where->lanes[w]);
  }
  return count;
}

// A quick test, which gives false for accesses that might straddle two words of the map.
static bool are_written(written_map map, const uint64_t *addresses, uint32_t lanes,
                        const vm_access_event *event) {
  if (event->size > event->alignment || event->size > 32) return false;
  uint64_t all = UINT64_MAX;
  while (lanes != 0) {
    uint64_t offset = addresses[check_take_bit(&lanes)] - map.origin;
    all &= map.bits[offset / 64] >> offset % 64;
  }
  return (~all & bitmap_mask(0, event->size)) == 0;
}

static void mark_written(written_map map, const uint64_t *addresses, uint32_t lanes,
                         uint64_t size) {
  uint64_t first = 0;
  uint64_t end = 0;
  while (lanes != 0) {
    uint64_t offset = addresses[check_take_bit(&lanes)] - map.origin;
    if (offset != end) {
      bitmap_fill(map.bits, first, end, true);
      first = offset;
    }
    end = offset + size;
  }
  bitmap_fill(map.bits, first, end, true);
}

static void track_written(const request *r, const vm_site *where, const check_object *object,
                          uint64_t lowest, uint64_t highest) {
  written_map map = map_of(r, object);
  if (map.bits == NULL) return;
  uint64_t first = lowest - map.origin;
  uint64_t end = highest + r->event->size - map.origin;
  if (end - first <= DENSE_BYTES && bitmap_find(map.bits, first, end, false) == end) return;
  if (!r->site->needs_value && r->event->contiguous &&
      lane_count(where) * r->event->size == end - first) {
    bitmap_fill(map.bits, first, end, true);
    return;
  }
  for (uint32_t warps = where->warps; warps != 0;) {
    uint32_t w = check_take_bit(&warps);
    const uint64_t *addresses = &r->event->addresses[(size_t)w * CHECK_LANES];
    if (r->site->needs_value && !are_written(map, addresses, where->lanes[w], r->event)) {
      for (uint32_t lanes = where->lanes[w]; lanes != 0;) {
        check_written(r, w * CHECK_LANES + check_take_bit(&lanes), object, map);
      }
    }
    if (r->site->writes) mark_written(map, addresses, where->lanes[w], r->event->size);
  }
}

// Returns the lanes whose accesses are valid.
static vm_site check_each_lane(const request *r) {
  vm_site valid = *r->where;
  for (uint32_t warps = r->where->warps; warps != 0;) {
    uint32_t w = check_take_bit(&warps);
    for (uint32_t lanes = r->where->lanes[w]; lanes != 0;) {
      uint32_t l = check_take_bit(&lanes);
      uint64_t address = r->event->addresses[w * CHECK_LANES + l];
      check_object object = check_object_at(r->launch, r->site, r->event, address);
      if (check_lane(r, w * CHECK_LANES + l, &object)) {
        vm_site one = {.warps = 1U << w};
        one.lanes[w] = 1U << l;
        track_written(r, &one, &object, address, address);
      } else {
        valid.lanes[w] &= ~(1U << l);
      }
    }
    if (valid.lanes[w] == 0) valid.warps &= ~(1U << w);
  }
  return valid;
}

void check_accesses(const vm_site *where, const vm_access_event *event, check_site *site) {
  const request r = {where->launch_state, where->block_state, site, where, event};
  bool may_race = event->space == PTX_SPACE_GLOBAL || event->space == PTX_SPACE_SHARED;
  check_object object = check_object_at(r.launch, site, event, event->lowest);
  if (check_object_holds(&object, event->lowest, event->size) && !is_freed(&object) &&
      check_object_holds(&object, event->highest, event->size) &&
      (event->low_bits & (event->alignment - 1)) == 0) {
    track_written(&r, where, &object, event->lowest, event->highest);
    if (may_race) check_races(where, event, site);
    return;
  }
  vm_site valid = check_each_lane(&r);
  if (may_race && valid.warps != 0) check_races(&valid, event, site);
}
