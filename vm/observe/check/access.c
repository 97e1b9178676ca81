// Usually all the lanes of an event fall within one object, and one test serves for them all.
// Otherwise they are taken one at a time.
#include "vm/observe/check/access.h"

#include <inttypes.h>

#include "vm/observe/check/bitmap.h"
#include "vm/observe/check/objects.h"
#include "vm/observe/check/race.h"
#include "vm/observe/check/runs.h"

// Past this many bytes, testing the lanes is quicker than testing all between them.
enum { DENSE_BYTES = 16 * 1024 };

typedef struct request {
  check_launch *launch;
  check_block *block;
  check_site *site;
  const vm_site *where;
  const vm_access_event *event;
} request;

static COLD void report(const request *r, ptxvm_finding_kind kind, uint32_t thread,
                        const check_object *object, uint64_t address, const char *complaint) {
  vm_checker *checker = r->launch->checker;
  check_stamp stamp = check_stamp_now(r->block, r->site, thread);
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

static bool check_lane(const request *r, uint32_t thread, uint64_t address,
                       const check_object *object) {
  if (is_freed(object) && check_object_holds(object, address, 1)) {
    report(r, PTXVM_FINDING_USE_AFTER_FREE, thread, object, address, "that has been freed");
    return false;
  }
  bool is_inside = check_object_holds(object, address, r->event->size);
  bool is_aligned = (address & (r->event->alignment - 1)) == 0;
  if (!is_inside) {
    report(r, PTXVM_FINDING_OUT_OF_BOUNDS, thread, object, address, where_outside(object, address));
  }
  if (!is_aligned) {
    report(r, PTXVM_FINDING_MISALIGNED, thread, object, address, "at a misaligned address");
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

static void check_written(const request *r, uint32_t thread, uint64_t first,
                          const check_object *object, written_map map) {
  uint64_t end = first + r->event->size;
  uint64_t byte = bitmap_find(map.bits, first, end, false);
  while (byte < end && !is_byte_used(r, byte - first)) {
    byte = bitmap_find(map.bits, byte + 1, end, false);
  }
  // CUB reads whole tiles of shared memory, and ignores what lies past the valid items.
  if (byte == end || (object->space == PTX_SPACE_SHARED && r->site->is_in_library)) return;
  report(r, PTXVM_FINDING_UNINITIALIZED_READ, thread, object, map.origin + byte,
         "that nothing wrote");
}

// A quick test, which gives false for accesses that might straddle two words of the map.
static bool is_written(written_map map, const check_run *run, const vm_access_event *event) {
  uint64_t offset = run->address - map.origin;
  if (run->stride == event->size) {
    uint64_t end = offset + (uint64_t)run->count * event->size;
    return bitmap_find(map.bits, offset, end, false) == end;
  }
  if (event->size > event->alignment || event->size > 32) return false;
  uint64_t all = UINT64_MAX;
  for (uint32_t i = 0; i < run->count; i++, offset += (uint64_t)run->stride) {
    all &= map.bits[offset / 64] >> offset % 64;
  }
  return (~all & bitmap_mask(0, event->size)) == 0;
}

static void track_run(const request *r, const check_run *run, const check_object *object,
                      written_map map) {
  if (r->site->needs_value && !is_written(map, run, r->event)) {
    for (uint32_t i = 0; i < run->count; i++) {
      check_written(r, run->thread + i, check_run_address(run, i) - map.origin, object, map);
    }
  }
  uint32_t together = run->stride == r->event->size ? run->count : 1;
  for (uint32_t i = 0; r->site->writes && i < run->count; i += together) {
    uint64_t offset = check_run_address(run, i) - map.origin;
    bitmap_fill(map.bits, offset, offset + (uint64_t)together * r->event->size, true);
  }
}

static void track_written(const request *r, const check_object *object) {
  written_map map = map_of(r, object);
  if (map.bits == NULL) return;
  uint64_t first = r->event->lowest - map.origin;
  uint64_t end = r->event->highest + r->event->size - map.origin;
  if (end - first <= DENSE_BYTES && bitmap_find(map.bits, first, end, false) == end) return;
  check_runs runs;
  check_find_runs(r->where, r->event, &runs);
  for (uint32_t i = 0; i < runs.count; i++) track_run(r, &runs.items[i], object, map);
}

// Returns the lanes whose accesses are valid.
static vm_site check_each_lane(const request *r) {
  vm_site valid = *r->where;
  for (uint32_t warps = r->where->warps; warps != 0;) {
    uint32_t w = check_take_bit(&warps);
    for (uint32_t lanes = r->where->lanes[w]; lanes != 0;) {
      uint32_t lane = check_take_bit(&lanes);
      check_run one = {.thread = (r->where->first_warp + w) * CHECK_LANES + lane, .count = 1};
      one.address = check_address_of(r->where, r->event, one.thread);
      check_object object = check_object_at(r->launch, r->site, r->event, one.address);
      written_map map = map_of(r, &object);
      if (!check_lane(r, one.thread, one.address, &object)) {
        valid.lanes[w] &= ~(1U << lane);
      } else if (map.bits != NULL) {
        track_run(r, &one, &object, map);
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
    track_written(&r, &object);
    if (may_race) check_races(where, event, site);
    return;
  }
  vm_site valid = check_each_lane(&r);
  if (may_race && valid.warps != 0) check_races(&valid, event, site);
}
