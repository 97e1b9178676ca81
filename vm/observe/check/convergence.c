// Finds divergent barriers, and warp operations whose mask is wrong.
#include "vm/observe/check/convergence.h"

#include <inttypes.h>

#include "vm/observe/check/findings.h"
#include "vm/observe/check/site.h"
#include "vm/observe/check/taint.h"

void check_note_progress(const vm_site *where, check_site *access) {
  check_block *block = where->block_state;
  for (uint32_t warps = where->warps; warps != 0;) {
    uint32_t w = check_take_bit(&warps);
    check_warp *warp = &block->warps[where->first_warp + w];
    warp->last_access = access;
    warp->last_lanes = where->lanes[w];
  }
}

static void note_exit(const vm_site *where) {
  check_block *block = where->block_state;
  for (uint32_t warps = where->warps; warps != 0;) {
    uint32_t w = check_take_bit(&warps);
    check_warp *warp = &block->warps[where->first_warp + w];
    if ((warp->last_lanes & where->lanes[w]) == 0) continue;
    warp->final_access = warp->last_access;
    warp->final_lanes = warp->last_lanes & where->lanes[w];
  }
}

// One of `lanes` that went around `site` and exited, at its last access; or 0.
static check_stamp bypasser(check_block *block, uint32_t w, uint32_t lanes, check_site *site) {
  const check_warp *warp = &block->warps[w];
  lanes &= warp->final_lanes;
  if (lanes == 0 || !check_site_reaches(block->launch, site, warp->final_access)) return 0;
  return check_stamp_now(block, warp->final_access, w * CHECK_LANES + check_take_bit(&lanes));
}

static void report_barrier(check_launch *launch, check_stamp stamp, check_stamp other,
                           const char *message) {
  check_incident incident = {PTXVM_FINDING_BARRIER_DIVERGENCE, .stamp = stamp, .other = other};
  check_report(launch, &incident, "%s", message);
}

static bool is_aligned(const check_site *site) {
  return (site->instruction->modifiers->flags & PTX_FLAG_ALIGNED) != 0;
}

static void arrive(const vm_site *where, const vm_sync_event *event, check_site *site) {
  check_block *block = where->block_state;
  check_barrier *barrier = &block->barriers[event->id % CHECK_BARRIERS];
  check_stamp stamp = check_stamp_now(block, site, check_first_thread(where));
  if (barrier->first == 0) {
    barrier->first = stamp;
    barrier->expects_all = event->count == 0;
    return;
  }
  const check_site *first = check_stamp_site(block->launch, barrier->first);
  if (first != site && barrier->expects_all && (is_aligned(first) || is_aligned(site))) {
    report_barrier(block->launch, barrier->first, stamp,
                   "only part of the block reaches this barrier, and others wait at another");
  }
}

static void complete(check_block *block, check_barrier *barrier) {
  for (uint32_t w = 0; barrier->first != 0 && barrier->expects_all && w < block->warp_count; w++) {
    check_stamp other =
        bypasser(block, w, UINT32_MAX, check_stamp_site(block->launch, barrier->first));
    if (other != 0) {
      report_barrier(block->launch, barrier->first, other,
                     "only part of the block reaches this barrier, and others go on without it");
    }
    block->warps[w].last_lanes = 0;
    block->warps[w].final_lanes = 0;
  }
  barrier->first = 0;
}

// The lanes whose values a shuffle passes to `lanes`.
static uint32_t shuffled_lanes(ptx_mode mode, uint32_t lanes, const vm_sync_event *event) {
  uint32_t read = 0;
  CHECK_EACH_BIT(lane, lanes) {
    int from = check_shuffle_source(mode, lane, ((const uint32_t *)event->sources[1])[lane],
                                    ((const uint32_t *)event->sources[2])[lane]);
    if (from >= 0) read |= 1U << from;
  }
  return read;
}

static void report_mask(const vm_site *where, const vm_sync_event *event, check_site *site,
                        check_stamp other, const char *detail) {
  check_stamp stamp = check_stamp_now(where->block_state, site, check_first_thread(where));
  check_report(check_launch_of(where),
               &(check_incident){PTXVM_FINDING_WARP_MASK, .stamp = stamp, .other = other},
               "lanes 0x%08" PRIx32 " arrive with the mask 0x%08" PRIx32 ", %s",
               where->lanes[__builtin_ctz(where->warps)], event->member_mask, detail);
}

// Lanes past the end of the block never existed, so no mask can be wrong about them.
static uint32_t exited_lanes(const check_block *block, uint32_t w) {
  return check_lanes_of_warp(block->launch, w) & ~block->warps[w].live;
}

static void check_members(const vm_site *where, const vm_sync_event *event) {
  check_block *block = where->block_state;
  uint32_t w = (uint32_t)__builtin_ctz(where->warps);
  uint32_t absent = event->member_mask & exited_lanes(block, where->first_warp + w);
  block->warps[where->first_warp + w].last_lanes &= ~where->lanes[w];
  check_site *site = absent != 0 ? check_site_of(where, false) : NULL;
  if (site == NULL) return;
  check_stamp other = bypasser(block, where->first_warp + w, absent, site);
  if (other != 0) {
    report_mask(where, event, site, other, "whose other lanes go on without it");
  } else if (where->instruction->opcode == PTX_OP_SHFL && event->sources != NULL &&
             (shuffled_lanes(where->instruction->modifiers->mode, where->lanes[w], event) &
              absent)) {
    report_mask(where, event, site, 0, "and read from lanes of it that have exited");
  }
}

static void report_mismatch(const vm_site *where, const vm_sync_event *event, check_site *site) {
  bool are_members = (where->lanes[__builtin_ctz(where->warps)] & ~event->member_mask) == 0;
  report_mask(where, event, site, 0,
              are_members ? "whose other lanes wait elsewhere" : "which leaves some of them out");
}

void check_convergence(const vm_site *where, const vm_sync_event *event) {
  check_block *block = where->block_state;
  if (event->kind == VM_SYNC_EXIT) note_exit(where);
  if (event->kind == VM_SYNC_WARP) check_members(where, event);
  if (event->kind == VM_SYNC_BARRIER_COMPLETE) {
    complete(block, &block->barriers[event->id % CHECK_BARRIERS]);
  }
  if (event->kind != VM_SYNC_BARRIER_ARRIVE && event->kind != VM_SYNC_WARP_MISMATCH) return;
  check_site *site = check_site_of(where, false);
  if (site != NULL && event->kind == VM_SYNC_BARRIER_ARRIVE) arrive(where, event, site);
  if (site != NULL && event->kind == VM_SYNC_WARP_MISMATCH) report_mismatch(where, event, site);
}

void check_note_stuck(check_block *block) {
  check_stamp *stuck = block->launch->stuck;
  if (stuck[0] != 0) return;
  CHECK_EACH_BIT(id, block->used_barriers) {
    if (block->barriers[id].first == 0) continue;
    uint32_t waiting = 0;
    for (uint32_t w = 0; w < block->warp_count; w++) waiting |= block->barriers[id].waiting[w];
    if (waiting != 0) stuck[stuck[0] != 0] = block->barriers[id].first;
  }
}

void check_report_deadlock(check_launch *launch) {
  if (launch->stuck[0] == 0) return;
  report_barrier(launch, launch->stuck[0], launch->stuck[1],
                 "too few threads reach this barrier for it ever to open");
}
