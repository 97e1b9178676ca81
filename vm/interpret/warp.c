// Operations in which the lanes of a warp work together. Usually all the members run the op at
// once. Otherwise each waits where it is, until the rest have reached an op of the same form.
#include <string.h>

#include "vm/interpret/address.h"
#include "vm/interpret/events.h"
#include "vm/interpret/paths.h"
#include "vm/interpret/registers.h"

typedef struct vm_warp_context {
  vm_bundle *bundle;
  const vm_op *op;
  uint32_t warp;
  vm_extent extent;
  // Accesses are held back for the observer until a lane makes its next, so that it sees requests.
  uint32_t held_lanes;
  vm_access_event held;
  uint64_t addresses[VM_BUNDLE_LANES];
} context;

static void report_held(context *c) {
  if (c->held_lanes == 0) return;
  const vm_mask mask = vm_warp_mask(c->warp, c->held_lanes);
  vm_report_accesses(c->bundle, c->op, &mask, c->addresses, c->held);
  c->held_lanes = 0;
}

void *vm_warp_access(const vm_warp *warp, unsigned lane, uint64_t address, uint32_t size,
                     uint32_t alignment, bool write) {
  context *c = warp->context;
  vm_request request = {address, size, alignment, write ? VM_ACCESS_STORE : VM_ACCESS_LOAD,
                        PTX_SPACE_GENERIC};
  if (c->bundle->observers != NULL) {
    if ((c->held_lanes >> lane & 1) != 0 || (c->held_lanes != 0 && c->held.size != size))
      report_held(c);
    c->held = (vm_access_event){.kind = request.kind, .size = size, .alignment = alignment};
    c->held_lanes |= 1U << lane;
    c->addresses[c->warp * VM_WARP_LANES + lane] = address;
  }
  return vm_reach(c->bundle, c->op, c->warp * VM_WARP_LANES + lane, &request, &c->extent);
}

vm_window vm_warp_window(const vm_warp *warp, uint64_t address, bool write) {
  context *c = warp->context;
  vm_extent extent;
  if (c->bundle->observers != NULL ||
      !vm_find_extent(c->bundle, address, PTX_SPACE_GENERIC, &extent) ||
      extent.space == PTX_SPACE_LOCAL || (write && !extent.is_writable)) {
    return (vm_window){0};
  }
  return (vm_window){extent.start, extent.size, extent.host};
}

void vm_run_warp_handler(vm_bundle *bundle, const vm_op *op, uint32_t warp, vm_warp *operands) {
  if (bundle->observers != NULL) {
    const vm_mask members = vm_warp_mask(warp, operands->members);
    vm_send_sync(bundle, op, &members,
                 &(vm_sync_event){.kind = VM_SYNC_WARP,
                                  .member_mask = operands->member_mask,
                                  .sources = operands->sources},
                 NULL);
  }
  if (op->warp == NULL) return;
  context c;
  c.bundle = bundle;
  c.op = op;
  c.warp = warp;
  c.extent = (vm_extent){0};
  c.held_lanes = 0;
  operands->detail = op->detail;
  operands->instruction = op->instruction;
  operands->context = &c;
  op->warp(operands);
  operands->context = NULL;
  report_held(&c);
}

static void *lanes_of(void *row, const vm_op *op, uint32_t result, uint32_t warp) {
  return (char *)row + (size_t)warp * VM_WARP_LANES * vm_lane_bytes(op->results[result]);
}

// Leaves the members' results in the rows `to`, and those of other lanes as they were.
static void run_members(vm_bundle *bundle, const vm_op *op, uint32_t warp, vm_warp *operands,
                        void *const *to) {
  uint64_t results[VM_WARP_RESULTS][VM_WARP_LANES];
  bool is_whole = operands->members == UINT32_MAX;
  for (uint32_t i = 0; i < op->result_count; i++) {
    operands->results[i] = is_whole ? lanes_of(to[i], op, i, warp) : results[i];
  }
  vm_run_warp_handler(bundle, op, warp, operands);
  const vm_mask members = {{operands->members}, 1};
  for (uint32_t i = 0; i < op->result_count && !is_whole; i++) {
    bundle->rows->blend[vm_is_wide(op->results[i])](lanes_of(to[i], op, i, warp), results[i],
                                                    &members);
    operands->results[i] = NULL;
  }
}

// A result goes straight to its register, unless that is a source too. Then it goes to scratch.
static void *row_for(const vm_bundle *bundle, const vm_op *op, uint32_t result) {
  const vm_ref ref = op->results[result];
  if ((op->rereads >> result & 1) != 0) return bundle->worker->scratch[result];
  return vm_open(bundle, vm_register_at(bundle, ref), ref, vm_must_keep(bundle, op));
}

static uint32_t lanes_equal_to(const uint32_t *row, uint32_t value) {
  uint32_t lanes = 0;
  for (size_t l = 0; l < VM_WARP_LANES; l++)
    lanes |= -(uint32_t)(row[l] == value) & vm_lane_bits[l];
  return lanes;
}

// The sets of lanes that work together. Each warp's first is in the first mask, and so on.
typedef struct groups {
  uint32_t count;
  vm_mask masks[VM_WARP_LANES];
} groups;

// False unless each active lane is in its own member mask, with all the other members active and
// agreed.
static bool find_groups(const vm_bundle *bundle, const uint32_t *masks, uint32_t step,
                        groups *found) {
  found->count = 0;
  VM_FOR_EACH_BIT(w, bundle->active.warps) {
    const uint32_t *row = masks + (w * VM_WARP_LANES & step);
    // A warp that is like the one before needs no second look.
    const bool agree = step == 0 || (w != 0 && (bundle->active.warps >> (w - 1) & 1) != 0 &&
                                     bundle->active.lanes[w] == bundle->active.lanes[w - 1] &&
                                     memcmp(row, row - VM_WARP_LANES, sizeof vm_lane_bits) == 0);
    for (uint32_t rest = bundle->active.lanes[w], index = 0; rest != 0; index++) {
      const uint32_t mask = row[__builtin_ctz(rest)];
      const uint32_t members = mask & bundle->live.lanes[w];
      if ((members & ~rest) != 0 || (members & rest & -rest) == 0 ||
          (!agree && (members & ~lanes_equal_to(row, mask)) != 0))
        return false;
      if (index == found->count) found->masks[found->count++] = (vm_mask){0};
      found->masks[index].lanes[w] = members;
      found->masks[index].warps |= 1U << w;
      rest &= ~members;
    }
  }
  return true;
}

// The usual case: one member mask names the running lanes of every warp.
static bool members_are_the_active(const vm_bundle *bundle, const vm_op *op) {
  const vm_register *mask = vm_register_at(bundle, op->sources[0]);
  if (mask->shape != VM_UNIFORM) return false;
  if ((uint32_t)mask->form.base == UINT32_MAX) return !bundle->is_ragged;
  VM_FOR_EACH_BIT(w, bundle->active.warps) {
    if ((mask->form.base & bundle->live.lanes[w]) != bundle->active.lanes[w]) return false;
  }
  return true;
}

// `members` are the active lanes, or if `is_part` some of them.
VM_INLINE void run_together(vm_bundle *bundle, const vm_op *op, const vm_mask *members,
                            bool is_part) {
  vm_rows rows;
  for (uint32_t i = 1; i < op->source_count; i++)
    rows.sources[i - 1] = vm_read(bundle, op->sources[i], &rows.steps[i - 1]);
  rows.warps = members->warps;
  rows.lanes = members->lanes;
  rows.detail = op->detail;
  rows.results[1] = NULL;
  const bool keep = is_part || vm_must_keep(bundle, op);
  const bool blends = is_part || (keep && bundle->is_ragged);
  void *to[VM_LANE_RESULTS];
  for (uint32_t i = 0; i < op->result_count; i++) {
    to[i] = vm_open(bundle, vm_register_at(bundle, op->results[i]), op->results[i], keep);
    rows.results[i] = blends ? bundle->worker->scratch[i] : to[i];
  }
  op->warps(&rows);
  for (uint32_t i = 0; blends && i < op->result_count; i++)
    bundle->rows->blend[vm_is_wide(op->results[i])](to[i], rows.results[i], members);
}

static const vm_op *run_by_warp(vm_bundle *bundle, const vm_op *op, const uint32_t *masks,
                                uint32_t mask_step) {
  const char *rows[VM_WARP_SOURCES + 1];
  size_t pitches[VM_WARP_SOURCES + 1];
  const uint32_t count = op->source_count;
  uint32_t alike = 0;
  for (uint32_t i = 1, step = 0; i < count; i++) {
    rows[i] = vm_read(bundle, op->sources[i], &step);
    pitches[i] = (VM_WARP_LANES & step) * vm_lane_bytes(op->sources[i]);
    alike |= (uint32_t)(step == 0) << (i - 1);
  }
  void *to[VM_WARP_RESULTS] = {0};
  for (uint32_t i = 0; i < op->result_count; i++) to[i] = row_for(bundle, op, i);
  VM_FOR_EACH_BIT(w, bundle->active.warps) {
    const uint32_t first = w * VM_WARP_LANES;
    vm_warp operands;
    operands.alike = alike;
    for (uint32_t i = 1; i < count; i++) operands.sources[i - 1] = rows[i] + w * pitches[i];
    for (uint32_t rest = bundle->active.lanes[w]; rest != 0; rest &= ~operands.members) {
      operands.member_mask = masks[(first & mask_step) + __builtin_ctz(rest)];
      operands.members = operands.member_mask & rest;
      run_members(bundle, op, w, &operands, to);
      if (bundle->worker->stopped) return NULL;
    }
  }
  for (uint32_t i = 0; i < op->result_count; i++) {
    if (to[i] == bundle->worker->scratch[i]) vm_write_row(bundle, op, i, to[i]);
  }
  return op + 1;
}

static __attribute__((noinline)) const vm_op *run_groups(vm_bundle *bundle, const vm_op *op) {
  uint32_t step = 0;
  const uint32_t *masks = vm_read(bundle, op->sources[0], &step);
  groups all;
  if (!find_groups(bundle, masks, step, &all)) {
    bundle->is_unsettled = true;
    return vm_park_active(bundle, op, VM_MEETING_WARP);
  }
  if (op->warp == NULL && bundle->observers == NULL) return op + 1;
  if (op->warps == NULL || bundle->observers != NULL) return run_by_warp(bundle, op, masks, step);
  // What a shuffle gives a lane does not depend on its fellows.
  if (all.count == 1 || op->instruction->opcode == PTX_OP_SHFL) {
    run_together(bundle, op, &bundle->active, false);
  } else {
    for (uint32_t i = 0; i < all.count; i++) run_together(bundle, op, &all.masks[i], true);
  }
  return op + 1;
}

const vm_op *vm_step_warp(vm_bundle *bundle, const vm_op *op) {
  if (op->warps == NULL || bundle->observers != NULL || !members_are_the_active(bundle, op))
    return run_groups(bundle, op);
  run_together(bundle, op, &bundle->active, false);
  return op + 1;
}

// The lanes of one warp that wait, each with where it stands and its member mask.
typedef struct meeting {
  uint32_t warp;
  uint32_t lanes;
  const vm_op *ops[VM_WARP_LANES];
  vm_frame *frames[VM_WARP_LANES];
  uint32_t masks[VM_WARP_LANES];
} meeting;

static void gather(const vm_bundle *bundle, uint32_t warp, meeting *m) {
  m->warp = warp;
  m->lanes = 0;
  for (const vm_path *path = bundle->paths; path < bundle->paths + bundle->path_count; path++) {
    if (path->state != VM_MEETING_WARP) continue;
    m->lanes |= path->mask.lanes[warp];
    VM_FOR_EACH_BIT(l, path->mask.lanes[warp]) {
      m->ops[l] = path->op;
      m->frames[l] = path->frame;
      m->masks[l] =
          (uint32_t)vm_get_in(bundle, path->frame, path->op->sources[0], warp * VM_WARP_LANES + l);
    }
  }
}

static bool is_same_form(const vm_op *a, const vm_op *b) {
  return a->warp == b->warp && a->detail == b->detail && a->source_count == b->source_count &&
         a->instruction->type == b->instruction->type;
}

static void run_meeting(vm_bundle *bundle, const meeting *m, uint32_t members) {
  uint32_t leader = (uint32_t)__builtin_ctz(members);
  uint32_t first = m->warp * VM_WARP_LANES;
  const vm_op *op = m->ops[leader];
  // One form may be written with or without its last result.
  VM_FOR_EACH_BIT(l, members) {
    if (m->ops[l]->result_count > op->result_count) op = m->ops[leader = l];
  }
  uint64_t sources[VM_WARP_SOURCES][VM_WARP_LANES];
  vm_warp operands = {.members = members, .member_mask = m->masks[leader]};
  for (uint32_t i = 1; i < op->source_count; i++) {
    bundle->rows->splat[true](sources[i - 1], 0);
    operands.sources[i - 1] = sources[i - 1];
    VM_FOR_EACH_BIT(l, members) {
      uint64_t value = vm_get_in(bundle, m->frames[l], m->ops[l]->sources[i], first + l);
      vm_put_lane(sources[i - 1], op->sources[i], l, value);
    }
  }
  bundle->frame = m->frames[leader];
  void *to[VM_WARP_RESULTS];
  for (uint32_t i = 0; i < VM_WARP_RESULTS; i++) to[i] = bundle->worker->scratch[i];
  run_members(bundle, op, m->warp, &operands, to);
  VM_FOR_EACH_BIT(l, members) {
    for (uint32_t i = 0; i < m->ops[l]->result_count; i++) {
      const void *row = bundle->worker->scratch[i];
      uint64_t value = vm_is_wide(op->results[i]) ? ((const uint64_t *)row)[first + l]
                                                  : ((const uint32_t *)row)[first + l];
      vm_put_in(bundle, m->frames[l], m->ops[l]->results[i], first + l, value);
    }
  }
}

static void report_mismatch(vm_bundle *bundle, const meeting *m, uint32_t lanes) {
  uint32_t leader = (uint32_t)__builtin_ctz(lanes);
  const vm_mask mask = vm_warp_mask(m->warp, lanes);
  bundle->frame = m->frames[leader];
  vm_report_sync(bundle, m->ops[leader], &mask,
                 (vm_sync_event){.kind = VM_SYNC_WARP_MISMATCH, .member_mask = m->masks[leader]});
}

// Returns the lanes that went ahead.
static uint32_t settle_warp(vm_bundle *bundle, uint32_t warp, bool forces) {
  meeting m;
  gather(bundle, warp, &m);
  uint32_t done = 0;
  for (uint32_t rest = m.lanes; rest != 0 && !bundle->worker->stopped;) {
    uint32_t leader = (uint32_t)__builtin_ctz(rest);
    uint32_t mask = m.masks[leader];
    uint32_t group = 0;
    VM_FOR_EACH_BIT(l, rest) {
      if (m.masks[l] == mask && is_same_form(m.ops[l], m.ops[leader])) group |= 1U << l;
    }
    rest &= ~group;
    bool is_complete = (mask & bundle->live.lanes[warp] & ~group) == 0;
    if (!is_complete && !forces) continue;
    if (!is_complete || (group & ~mask) != 0) {
      report_mismatch(bundle, &m, is_complete ? group & ~mask : group);
    }
    run_meeting(bundle, &m, group);
    done |= group;
  }
  return done;
}

static bool settle(vm_bundle *bundle, bool forces) {
  uint32_t warps = 0;
  for (const vm_path *path = bundle->paths; path < bundle->paths + bundle->path_count; path++) {
    if (path->state == VM_MEETING_WARP) warps |= path->mask.warps;
  }
  vm_mask done = {0};
  VM_FOR_EACH_BIT(w, warps) {
    const vm_mask lanes = vm_warp_mask(w, settle_warp(bundle, w, forces));
    vm_mask_add(&done, &lanes);
  }
  if (done.warps != 0) vm_wake(bundle, &done, VM_MEETING_WARP, VM_READY);
  return done.warps != 0;
}

void vm_settle_warps(vm_bundle *bundle) { settle(bundle, false); }

bool vm_force_warps(vm_bundle *bundle) { return settle(bundle, true); }
