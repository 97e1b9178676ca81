// Usually all the lanes of an event fall within one object, and one test serves for them all.
// Otherwise they are taken one at a time.
#include "vm/observe/check/access.h"

#include <inttypes.h>

#include "vm/observe/check/contents.h"
#include "vm/observe/check/objects.h"
#include "vm/observe/check/race.h"
#include "vm/observe/check/runs.h"
#include "vm/observe/check/traces.h"

typedef struct request {
  check_launch *launch;
  check_site *site;
  const vm_site *where;
  const vm_access_event *event;
} request;

static COLD void report(const request *r, ptxvm_finding_kind kind, uint32_t thread,
                        const check_object *object, uint64_t address, const char *complaint) {
  check_stamp stamp = check_stamp_now(r->where->block_state, r->site, thread);
  check_report(r->launch, &(check_incident){kind, stamp, 0, object, address, r->event->size},
               "%" PRIu32 "-byte %s of %s memory %s", r->event->size, r->site->action,
               ptx_space_name(object->space), complaint);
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

// Returns the lanes whose accesses are valid.
static vm_site check_each_lane(const request *r) {
  vm_site valid = *r->where;
  vm_site alone = *r->where;
  vm_access_event own = *r->event;
  memset(alone.lanes, 0, sizeof alone.lanes);
  CHECK_EACH_BIT(w, r->where->warps) {
    CHECK_EACH_BIT(lane, r->where->lanes[w]) {
      uint32_t thread = (r->where->first_warp + w) * CHECK_LANES + lane;
      own.lowest = own.highest = check_address_of(r->where, r->event, thread);
      alone.warps = 1U << w;
      alone.lanes[w] = 1U << lane;
      check_object object = check_object_at(r->launch, r->site, r->event, own.lowest);
      if (check_lane(r, thread, own.lowest, &object)) {
        check_contents(&alone, &own, r->site, &object);
      } else {
        valid.lanes[w] &= ~(1U << lane);
      }
    }
    alone.lanes[w] = 0;
    if (valid.lanes[w] == 0) valid.warps &= ~(1U << w);
  }
  return valid;
}

// The heap's blocks pass from launch to launch with no order that a stream could show.
static bool leaves_traces(const request *r, const check_object *object) {
  if (r->event->space != PTX_SPACE_GLOBAL && r->event->space != PTX_SPACE_CONST) return false;
  return r->launch->is_trial || object->allocation == NULL ||
         object->allocation->kind != VM_REGION_HEAP;
}

void check_accesses(const vm_site *where, const vm_access_event *event, check_site *site) {
  if (site == NULL) {
    if (event->space == PTX_SPACE_LOCAL && event->highest + event->size <= event->frame_end) {
      check_contents(where, event, NULL, &(check_object){.space = PTX_SPACE_LOCAL});
    }
    return;
  }
  const request r = {check_launch_of(where), site, where, event};
  bool is_global = event->space == PTX_SPACE_GLOBAL;
  bool may_race = (is_global || event->space == PTX_SPACE_SHARED) && !r.launch->lost_order;
  check_object object = check_object_at(r.launch, site, event, event->lowest);
  bool is_plain = check_object_holds(&object, event->lowest, event->size) && !is_freed(&object) &&
                  check_object_holds(&object, event->highest, event->size) &&
                  (event->low_bits & (event->alignment - 1)) == 0;
  bool may_change = !is_plain || !is_global || site->writes || site->cache_may_change;
  if (leaves_traces(&r, &object)) check_note_traces(where, event, site, may_change);
  if (r.launch->is_trial && atomic_load_explicit(&r.launch->grid->gave_up, memory_order_relaxed)) {
    return;
  }
  if (is_plain) {
    check_contents(where, event, site, &object);
    if (may_race && may_change) check_races(where, event, site);
    return;
  }
  vm_site valid = check_each_lane(&r);
  if (may_race && valid.warps != 0) check_races(&valid, event, site);
}
