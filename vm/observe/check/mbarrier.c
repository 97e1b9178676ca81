// Gathers what the arrivals of each phase release, for those who then pass.
#include "vm/observe/check/mbarrier.h"

#include <inttypes.h>

#include "vm/observe/check/async.h"
#include "vm/observe/check/findings.h"
#include "vm/observe/check/order.h"
#include "vm/observe/check/site.h"

// Each view is for arrivals from the owner's own block, and then from the rest of its cluster.
typedef struct check_mbarrier {
  check_block *owner;
  check_view arriving[CHECK_DEVICE];
  check_view arrived[CHECK_DEVICE];
  check_stamp counted; // The latest to change the count of bytes.
  int32_t pending_bytes;
  uint32_t pending_arrivals;
} check_mbarrier;

static void pass(const check_batch *batch, uint32_t w) {
  const ptx_instruction *instruction = batch->instruction;
  for (int distance = CHECK_BLOCK; distance <= CHECK_CLUSTER; distance++) {
    const check_view *left = &batch->mbarrier->arrived[distance];
    if (instruction->modifiers->order != PTX_ORDER_RELAXED &&
        (int)check_scope_of(instruction, CHECK_BLOCK) >= distance) {
      check_teach(batch->block, w, batch->lanes[w], left);
      continue;
    }
    check_view news = {.clocks[CHECK_LOOSE] = left->clocks[CHECK_KNOWN]};
    news.clocks[CHECK_SEEN + distance] = left->clocks[CHECK_KNOWN];
    check_teach(batch->block, w, batch->lanes[w], &news);
    news = (check_view){.clocks[CHECK_PROXIED] = left->clocks[CHECK_PROXIED],
                        .clocks[CHECK_LOOSE] = left->clocks[CHECK_LOOSE]};
    check_teach(batch->block, w, batch->lanes[w], &news);
  }
}

static void arrive(const check_batch *batch, uint32_t w) {
  check_scope distance = batch->block == batch->mbarrier->owner ? CHECK_BLOCK : CHECK_CLUSTER;
  bool releases = batch->instruction->modifiers->order != PTX_ORDER_RELAXED &&
                  check_scope_of(batch->instruction, CHECK_BLOCK) >= distance;
  check_order_arrive(batch->block, w, batch->lanes[w], releases, distance,
                     &batch->mbarrier->arriving[distance]);
}

void check_mbarrier_flush(check_cluster *cluster) {
  check_batch *batch = &cluster->batch;
  if (batch->mbarrier == NULL) return;
  CHECK_EACH_BIT(w, batch->warps) {
    (batch->kind == VM_SYNC_MBARRIER_PASS ? pass : arrive)(batch, w);
    batch->lanes[w] = 0;
  }
  batch->warps = 0;
  batch->mbarrier = NULL;
}

static void add_to_batch(const vm_site *where, vm_sync_kind kind, check_mbarrier *mbarrier) {
  check_block *block = where->block_state;
  check_batch *batch = &block->cluster->batch;
  if (batch->mbarrier != mbarrier || batch->block != block || batch->kind != kind ||
      batch->instruction != where->instruction) {
    check_mbarrier_flush(block->cluster);
    batch->mbarrier = mbarrier;
    batch->block = block;
    batch->kind = kind;
    batch->instruction = where->instruction;
  }
  batch->warps |= where->warps << where->first_warp;
  CHECK_EACH_BIT(w, where->warps) { batch->lanes[where->first_warp + w] |= where->lanes[w]; }
}

static void note_count(const vm_site *where, const vm_sync_event *event, check_mbarrier *mbarrier) {
  if (event->pending_bytes != mbarrier->pending_bytes) {
    const check_site *site = check_site_of(where, true);
    if (site != NULL) {
      mbarrier->counted = check_stamp_now(where->block_state, site, check_first_thread(where));
    }
  }
  mbarrier->pending_bytes = event->pending_bytes;
  mbarrier->pending_arrivals = event->pending_arrivals;
}

void check_mbarrier_sync(const vm_site *where, const vm_sync_event *event) {
  check_block *owner = event->shared_block_state;
  check_launch *launch = owner->launch;
  check_mbarrier *mbarrier =
      check_needed(launch, check_map_open(&owner->mbarriers, event->id, sizeof *mbarrier));
  if (mbarrier == NULL) return;
  mbarrier->owner = owner;
  if (event->kind != VM_SYNC_MBARRIER_PASS) note_count(where, event, mbarrier);
  if (event->kind == VM_SYNC_MBARRIER_COMPLETE) {
    check_mbarrier_flush(owner->cluster);
    for (int distance = CHECK_BLOCK; distance <= CHECK_CLUSTER; distance++) {
      check_view_assign(launch, &mbarrier->arrived[distance], &mbarrier->arriving[distance]);
    }
  } else if (event->kind == VM_SYNC_MBARRIER_ARRIVE && event->async_id != 0) {
    check_async_signal(where, event, &mbarrier->arriving[CHECK_BLOCK].clocks[CHECK_KNOWN]);
  } else if (event->kind == VM_SYNC_MBARRIER_ARRIVE || event->kind == VM_SYNC_MBARRIER_PASS) {
    add_to_batch(where, event->kind, mbarrier);
  }
}

static void report(check_launch *launch, check_stamp stamp, int32_t bytes) {
  check_report(launch, &(check_incident){PTXVM_FINDING_MBARRIER_BYTES, .stamp = stamp},
               "wrong byte count on an mbarrier: expect_tx names %" PRId32
               " bytes %s than its copies bring",
               bytes < 0 ? -bytes : bytes, bytes < 0 ? "fewer" : "more");
}

// Bytes that are expected and never come do harm only if somebody waits for them.
void check_mbarriers_end_block(check_block *block) {
  check_launch *launch = block->launch;
  if (block->mbarriers.count == 0) return;
  uint32_t live = 0;
  for (uint32_t w = 0; w < block->warp_count; w++) live |= block->warps[w].live;
  for (size_t i = 0; i < block->mbarriers.capacity; i++) {
    check_mbarrier *each = block->mbarriers.slots[i].value;
    if (each == NULL) continue;
    if (each->counted != 0 && each->pending_bytes < 0 && live == 0) {
      report(launch, each->counted, each->pending_bytes);
    } else if (each->pending_bytes != 0 && live != 0 && launch->starved.stamp == 0 &&
               (each->pending_bytes < 0 || each->pending_arrivals == 0)) {
      launch->starved.stamp = each->counted;
      launch->starved.bytes = each->pending_bytes;
    }
    for (int distance = CHECK_BLOCK; distance <= CHECK_CLUSTER; distance++) {
      check_view_clear(launch, &each->arriving[distance]);
      check_view_clear(launch, &each->arrived[distance]);
    }
  }
  check_map_free_values(&block->mbarriers);
}

bool check_report_starved(check_launch *launch) {
  if (launch->starved.stamp != 0) report(launch, launch->starved.stamp, launch->starved.bytes);
  return launch->starved.stamp != 0;
}
