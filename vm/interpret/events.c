// Builds the observers' events.
#include "vm/interpret/events.h"

#include <string.h>

#include "vm/device/windows.h"
#include "vm/interpret/registers.h"
#include "vm/ir/linked.h"

// It fills the caller's site, since copying one that was just written would stall.
static inline void locate(vm_site *site, const vm_bundle *bundle, const vm_op *op,
                          const vm_mask *mask) {
  const vm_code *code = bundle->frame->code;
  site->module = code->ir->module;
  site->function = code->ir->function;
  site->instruction = op->instruction;
  site->serial = code->ir->first_serial;
  if (op->instruction != NULL)
    site->serial += (uint32_t)(op->instruction - code->ir->function->instructions);
  site->first_warp = bundle->first_warp;
  site->warps = mask->warps;
  memcpy(site->lanes, mask->lanes, sizeof site->lanes);
}

// Gives the site the states of observer `i`, which it returns.
static inline const vm_observer *turn_to(vm_site *site, const vm_observers *all,
                                         const vm_block *block, uint32_t i) {
  site->launch_state = all->launch_states[i];
  site->block_state = block->states[i];
  return all->list[i];
}

// Calls a callback of each observer that has it, with a site and any other arguments.
#define TELL(bundle, site, callback, ...)                                                          \
  VM_FOR_EACH_OBSERVER(i, (bundle)->observers, callback)                                           \
  turn_to(site, (bundle)->observers, (bundle)->block, i)->callback(site, __VA_ARGS__)

const vm_op *vm_step_observe(vm_bundle *bundle, const vm_op *op) {
  bundle->worker->ticks += op->detail;
  vm_mask sides[2];
  const vm_mask *executing = &bundle->active;
  if (op->source_count > 0) {
    vm_split_active(bundle, op->sources[0], sides);
    executing = &sides[!op->variant];
  }
  vm_site site;
  locate(&site, bundle, op, executing);
  TELL(bundle, &site, instruction, bundle->active.lanes, (uint32_t)op->detail);
  return op + 1;
}

static uint64_t followed_value(const vm_follow_event *event, unsigned source, uint32_t lane) {
  const vm_op *op = event->op;
  return source < op->detail ? vm_get(event->bundle, op->sources[source], lane) : 0;
}

const vm_op *vm_step_follow(vm_bundle *bundle, const vm_op *op) {
  vm_mask sides[2];
  const vm_mask *executing = &bundle->active;
  if (op->source_count > op->detail) {
    vm_split_active(bundle, op->sources[op->detail], sides);
    executing = &sides[!op->instruction->guard_negated];
  }
  const vm_follow_event event = {bundle->active.lanes, bundle->frame->depth, followed_value, bundle,
                                 op};
  vm_site site;
  locate(&site, bundle, op, executing);
  TELL(bundle, &site, follow, &event);
  return op + 1;
}

void vm_send_sync(const vm_bundle *bundle, const vm_op *op, const vm_mask *mask,
                  vm_sync_event *event, const vm_block *owner) {
  vm_site site;
  locate(&site, bundle, op, mask);
  VM_FOR_EACH_OBSERVER(i, bundle->observers, sync) {
    if (owner != NULL) event->shared_block_state = owner->states[i];
    turn_to(&site, bundle->observers, bundle->block, i)->sync(&site, event);
  }
}

void vm_report_async(const vm_bundle *bundle, const vm_op *op, const vm_mask *mask,
                     vm_async_event event, const vm_block *owner) {
  if (bundle->observers == NULL) return;
  vm_site site;
  locate(&site, bundle, op, mask);
  VM_FOR_EACH_OBSERVER(i, bundle->observers, async) {
    if (owner != NULL) event.mbarrier_block_state = owner->states[i];
    turn_to(&site, bundle->observers, bundle->block, i)->async(&site, &event);
  }
}

void vm_report_block_sync(const vm_grid *grid, const vm_block *block, vm_sync_kind kind,
                          uint32_t id) {
  if (grid->observers == NULL) return;
  vm_site site = {0};
  VM_FOR_EACH_OBSERVER(i, grid->observers, sync) {
    turn_to(&site, grid->observers, block, i)
        ->sync(&site, &(vm_sync_event){.kind = kind, .id = id});
  }
}

void vm_report_scatter(const vm_bundle *bundle, const vm_op *op, uint32_t divergent_warps) {
  if (bundle->observers == NULL) return;
  vm_site site;
  locate(&site, bundle, op, &bundle->active);
  TELL(bundle, &site, scatter, divergent_warps);
}

void vm_report_heap(const vm_bundle *bundle, const vm_op *op, uint32_t lane, uint64_t address,
                    uint64_t size, bool is_free) {
  if (bundle->observers == NULL) return;
  const vm_mask mask = vm_lane_mask(lane);
  vm_site site;
  locate(&site, bundle, op, &mask);
  TELL(bundle, &site, heap, address, size, is_free);
}

// The generic addresses from `start` that the observer sees as one space, and as `origin` less.
typedef struct zone {
  uint64_t start;
  uint64_t size;
  uint64_t origin;
  const vm_block *owner; // Of shared memory.
} zone;

static zone zone_of(const vm_bundle *bundle, uint64_t address, vm_access_event *event) {
  const vm_grid *grid = bundle->worker->grid;
  const uint64_t parameters = VM_LOCAL_WINDOW + VM_PARAMETER_ORIGIN;
  uint64_t rank = (address - VM_SHARED_WINDOW) >> VM_RANK_SHIFT;
  if (rank < grid->cluster_blocks) {
    uint64_t start = VM_SHARED_WINDOW + (rank << VM_RANK_SHIFT);
    event->space = PTX_SPACE_SHARED;
    event->shared_memory = (const uint8_t *)bundle->block->cluster->blocks[rank].shared;
    return (zone){start, UINT64_C(1) << VM_RANK_SHIFT, start,
                  &bundle->block->cluster->blocks[rank]};
  }
  if (address - VM_SHARED_WINDOW < VM_WINDOW_BYTES) { // Far out of bounds.
    event->space = PTX_SPACE_SHARED;
    return (zone){address, 1, VM_SHARED_WINDOW, bundle->block};
  }
  if (address - parameters < VM_PARAMETER_ORIGIN) {
    event->space = PTX_SPACE_PARAM;
    return (zone){parameters, VM_PARAMETER_ORIGIN, parameters, NULL};
  }
  if (address - VM_LOCAL_WINDOW < VM_WINDOW_BYTES) {
    event->space = PTX_SPACE_LOCAL;
    return (zone){address < parameters ? VM_LOCAL_WINDOW : address,
                  address < parameters ? VM_PARAMETER_ORIGIN : 1, VM_LOCAL_WINDOW, NULL};
  }
  const uint64_t bank = grid->program->constants;
  const uint64_t bank_end = bank + grid->program->constant_bytes;
  event->space = address >= bank && address < bank_end ? PTX_SPACE_CONST : PTX_SPACE_GLOBAL;
  if (address < bank) return (zone){0, bank, 0, NULL};
  if (address < bank_end) return (zone){bank, bank_end - bank, 0, NULL};
  return address < VM_SHARED_WINDOW ? (zone){bank_end, VM_SHARED_WINDOW - bank_end, 0, NULL}
                                    : (zone){address, 1, 0, NULL};
}

// Takes the lanes in the zone from `rest`, and makes their addresses relative to it.
static vm_mask take_zone(vm_mask *rest, uint64_t *addresses, zone within, vm_access_event *event) {
  uint32_t first = vm_first_lane(rest);
  uint64_t expected = addresses[first] - (uint64_t)first * event->size;
  uint64_t gaps = 0;
  vm_mask taken = {0};
  event->lowest = UINT64_MAX;
  event->highest = 0;
  event->low_bits = 0;
  VM_FOR_EACH_BIT(w, rest->warps) {
    uint32_t lanes = 0;
    VM_FOR_EACH_BIT(l, rest->lanes[w]) {
      uint32_t lane = w * VM_WARP_LANES + l;
      if (addresses[lane] - within.start >= within.size) continue;
      gaps |= addresses[lane] - (uint64_t)lane * event->size - expected;
      addresses[lane] -= within.origin;
      event->lowest = min_u64(event->lowest, addresses[lane]);
      event->highest = max_u64(event->highest, addresses[lane]);
      event->low_bits |= (uint32_t)addresses[lane];
      lanes |= 1U << l;
    }
    taken.lanes[w] = lanes;
    taken.warps |= (uint32_t)(lanes != 0) << w;
  }
  event->contiguous = gaps == 0;
  vm_mask_remove(rest, &taken);
  return taken;
}

static void send_access(const vm_bundle *bundle, const vm_op *op, const vm_mask *mask,
                        vm_access_event *event, const vm_block *owner) {
  const vm_frame *frame = bundle->frame;
  event->locals = frame->code->ir->locals;
  event->local_count = frame->code->ir->local_count;
  event->frame_start = frame->local_start;
  event->frame_end = frame->local_end;
  vm_site site;
  locate(&site, bundle, op, mask);
  VM_FOR_EACH_OBSERVER(i, bundle->observers, access) {
    if (owner != NULL) event->shared_block_state = owner->states[i];
    turn_to(&site, bundle->observers, bundle->block, i)->access(&site, event);
  }
}

void vm_report_accesses(const vm_bundle *bundle, const vm_op *op, const vm_mask *mask,
                        uint64_t *addresses, vm_access_event event) {
  if (bundle->observers == NULL) return;
  event.addresses = addresses;
  for (vm_mask rest = *mask; rest.warps != 0;) {
    zone within = zone_of(bundle, addresses[vm_first_lane(&rest)], &event);
    const vm_mask taken = take_zone(&rest, addresses, within, &event);
    send_access(bundle, op, &taken, &event, within.owner);
  }
}

static bool steps_by(const vm_bundle *bundle, const vm_form *form, uint32_t size) {
  const uint32_t *block = bundle->worker->grid->launch->block;
  uint32_t pitch = size;
  for (unsigned axis = 0; axis < 3; pitch *= block[axis++]) {
    if (block[axis] > 1 && (uint32_t)form->slopes[axis] != pitch) return false;
  }
  return true;
}

static bool lies_in(const vm_access_event *event, zone within) {
  return event->lowest + within.origin - within.start < within.size &&
         event->highest + within.origin - within.start < within.size;
}

// The lowest address belongs to one corner of the box around the active threads.
static void give_form(const vm_bundle *bundle, const uint64_t slopes[3], vm_access_event *event) {
  event->addresses = NULL;
  event->form.base = event->lowest;
  for (unsigned axis = 0; axis < 3; axis++) {
    int32_t slope = axis > 0 && bundle->geometry->is_flat ? 0 : (int32_t)slopes[axis];
    uint32_t corner = bundle->low[axis] + (slope < 0 ? bundle->extent[axis] : 0);
    event->form.slopes[axis] = slope;
    event->form.base -= (uint64_t)((int64_t)slope * corner);
  }
}

// These two write the addresses to `seen`, less the zone's origin, and sum them up in the event.
// They give false if some are too far from the rest for that.
static bool survey_form(const vm_bundle *bundle, const vm_row_address *at, zone within,
                        uint64_t *seen, vm_access_event *event) {
  const vm_register *reg = vm_register_at(bundle, at->base);
  vm_span span;
  if (reg->shape == VM_VARYING || !vm_span_of(bundle, &reg->form, vm_is_wide(at->base), &span) ||
      span.width > INT32_MAX) {
    return false;
  }
  const uint64_t *slopes = reg->form.slopes;
  uint64_t least = span.least + at->offset;
  if (!vm_is_wide(at->base) && (least = (uint32_t)least) + span.width > UINT32_MAX) return false;
  event->lowest = at->window + least - within.origin;
  event->highest = event->lowest + span.width;
  event->low_bits = (uint32_t)(event->lowest | slopes[0] | slopes[1] | slopes[2]);
  event->contiguous = steps_by(bundle, &reg->form, event->size);
  if (bundle->observers->takes_forms && lies_in(event, within)) {
    give_form(bundle, slopes, event);
    return true;
  }
  const vm_form offsets = {reg->form.base - span.least, {slopes[0], slopes[1], slopes[2]}};
  bundle->rows->fill_from(seen, event->lowest, &offsets, bundle->geometry, bundle->active.warps);
  return true;
}

static bool survey_row(const vm_bundle *bundle, const vm_row_address *at, uint64_t origin,
                       uint64_t first, uint64_t *seen, vm_access_event *event) {
  const uint64_t half_reach = UINT64_C(1) << 31;
  bool wide = vm_is_wide(at->base);
  vm_survey survey = {.offset = at->offset,
                      .shift = at->window - origin,
                      .size = event->size,
                      .lowest = UINT32_MAX,
                      .is_contiguous = true};
  survey.origin =
      wide ? (first - origin - half_reach) & -(uint64_t)VM_LARGEST_ACCESS : survey.shift;
  uint32_t step = 0;
  const void *row = vm_read(bundle, at->base, &step);
  bool are_near = bundle->rows->survey[wide](seen, row, step, &bundle->active, &survey);
  event->contiguous = survey.is_contiguous;
  event->lowest = survey.origin + survey.lowest;
  event->highest = survey.origin + survey.highest;
  event->low_bits = survey.low_bits | (uint32_t)survey.origin;
  return are_near;
}

// Nearly always all the lanes are near the first and in its zone, and one pass finds that out.
void vm_report_row(const vm_bundle *bundle, const vm_op *op, const vm_row_address *at,
                   vm_access_event *event) {
  if (bundle->observers == NULL) return;
  bool only_writes = bundle->observers->only_writes;
  if (only_writes && event->kind == VM_ACCESS_LOAD) return;
  uint64_t first = vm_get(bundle, at->base, vm_first_lane(&bundle->active)) + at->offset;
  if (!vm_is_wide(at->base)) first = at->window + (uint32_t)first;
  if (only_writes && first - VM_LOCAL_WINDOW < VM_WINDOW_BYTES &&
      vm_register_at(bundle, at->base)->shape == VM_UNIFORM)
    return;
  zone within = zone_of(bundle, first, event);
  uint64_t *seen = bundle->worker->scratch[0];
  event->addresses = seen;
  bool are_near = survey_form(bundle, at, within, seen, event) ||
                  survey_row(bundle, at, within.origin, first, seen, event);
  if (are_near && lies_in(event, within)) {
    send_access(bundle, op, &bundle->active, event, within.owner);
    return;
  }
  VM_FOR_EACH_LANE(lane, &bundle->active) { seen[lane] += within.origin; }
  vm_report_accesses(bundle, op, &bundle->active, seen, *event);
}

void vm_report_row_access(const vm_bundle *bundle, const vm_op *op, vm_ref addresses,
                          vm_access_kind kind, uint32_t size) {
  if (bundle->observers == NULL) return;
  vm_report_row(bundle, op, &(vm_row_address){.base = addresses},
                &(vm_access_event){.kind = kind, .size = size, .alignment = size});
}

void vm_report_lane_access(const vm_bundle *bundle, const vm_op *op, uint32_t lane,
                           uint64_t address, vm_access_event event) {
  if (bundle->observers == NULL) return;
  uint64_t addresses[VM_BUNDLE_LANES] = {0};
  addresses[lane] = address;
  const vm_mask mask = vm_lane_mask(lane);
  vm_report_accesses(bundle, op, &mask, addresses, event);
}
