// Makes and frees the state of launches and blocks, and hands each event to the part that checks
// it. A launch or block whose state could not be made goes unchecked.
#include "vm/observe/check/launch.h"

#include "base/hash.h"
#include "vm/observe/check/access.h"
#include "vm/observe/check/async.h"
#include "vm/observe/check/bitmap.h"
#include "vm/observe/check/convergence.h"
#include "vm/observe/check/flags.h"
#include "vm/observe/check/mbarrier.h"
#include "vm/observe/check/order.h"
#include "vm/observe/check/race.h"
#include "vm/observe/check/registers.h"
#include "vm/observe/check/shadow.h"
#include "vm/observe/check/site.h"
#include "vm/observe/check/undo.h"
#include "vm/observe/check/values.h"

enum { LEAST_TIME_BITS = 2, MOST_TIME_BITS = 32 };

static uint64_t volume(const uint32_t shape[3]) { return (uint64_t)shape[0] * shape[1] * shape[2]; }

static void lay_out_stamps(check_launch *launch) {
  int block_bits = 64 - __builtin_clzll(volume(launch->event.launch->grid));
  int time_bits = 63 - CHECK_TIME_SHIFT - block_bits;
  if (time_bits > MOST_TIME_BITS) time_bits = MOST_TIME_BITS;
  if (time_bits < LEAST_TIME_BITS) time_bits = LEAST_TIME_BITS;
  launch->block_shift = CHECK_TIME_SHIFT + (uint32_t)time_bits;
  launch->last_time = (uint32_t)bitmap_mask(0, (uint64_t)time_bits);
}

static check_launch *add_thread(check_grid *grid) {
  check_launch *launch = mem_calloc(1, sizeof *launch);
  if (launch == NULL) return NULL;
  launch->checker = grid->checker;
  launch->grid = grid;
  launch->event = grid->event;
  launch->traits = grid->traits;
  launch->is_trial = grid->is_trial;
  launch->block_threads = (uint32_t)volume(grid->event.launch->block);
  launch->is_clustered = volume(grid->event.cluster) > 1;
  lay_out_stamps(launch);
  pthread_mutex_lock(&grid->checker->lock);
  LL_PREPEND(grid->threads, launch);
  pthread_mutex_unlock(&grid->checker->lock);
  return launch;
}

static check_launch *share_of_thread(check_grid *grid) {
  static _Thread_local struct {
    uint64_t serial;
    check_launch *launch;
  } own;
  if (!grid->is_trial) return grid->threads != NULL ? grid->threads : add_thread(grid);
  if (own.serial != grid->serial) own.launch = add_thread(grid);
  own.serial = grid->serial;
  return own.launch;
}

void check_free_threads(check_grid *grid) {
  while (grid->threads != NULL) {
    check_launch *launch = grid->threads;
    grid->threads = launch->next;
    pthread_mutex_lock(&grid->checker->lock);
    check_undo_recycle(launch);
    pthread_mutex_unlock(&grid->checker->lock);
    while (launch->spare_blocks != NULL) {
      check_block *block = launch->spare_blocks;
      launch->spare_blocks = block->next_spare;
      check_registers_free(block);
      check_shadow_free(&block->shadow);
      mem_free(block->backlog);
      mem_free(block);
    }
    check_flags_free(launch, &launch->shadow);
    check_shadow_free(&launch->shadow);
    check_footprint_free(&launch->footprint);
    check_footprint_free(&launch->recent);
    arena_free(&launch->clocks.nodes);
    arena_free(&launch->pool);
    mem_free(launch->by_number);
    mem_free(launch->sites);
    mem_free(launch);
  }
}

static check_block *take_block(check_launch *launch) {
  size_t words = launch->event.shared_bytes / 64 + VM_SHARED_RESERVED_BYTES / 64 + 1;
  check_block *block = launch->spare_blocks;
  if (block == NULL) return mem_calloc(1, sizeof *block + words * sizeof(uint64_t));
  launch->spare_blocks = block->next_spare;
  memset(block->warps, 0, block->warp_count * sizeof *block->warps);
  memset(block->written, 0, words * sizeof(uint64_t));
  memset(block, 0, offsetof(check_block, next_spare));
  return block;
}

static void *begin_block(const vm_block_event *event) {
  check_grid *grid = event->launch_state;
  if (grid == NULL) return NULL;
  check_launch *launch = share_of_thread(grid);
  check_block *block = launch != NULL && !launch->is_abandoned ? take_block(launch) : NULL;
  if (check_allocated(grid->checker, block) == NULL) {
    if (launch != NULL) launch->is_abandoned = true;
    grid->is_partial = true;
    return NULL;
  }
  if (event->cluster_rank == 0) launch->newest_cluster = &block->led;
  launch->resident_blocks++;
  block->launch = launch;
  block->cluster = launch->newest_cluster;
  block->cluster->blocks[event->cluster_rank] = block;
  block->rank = event->cluster_rank;
  block->number = event->number;
  block->base = event->number << launch->block_shift;
  block->now = 1;
  block->warp_count = (uint32_t)ceil_div(launch->block_threads, CHECK_LANES);
  for (uint32_t w = 0; w < block->warp_count; w++) {
    block->warps[w].live = check_lanes_of_warp(launch, w);
  }
  bitmap_fill(block->written, 0, VM_SHARED_RESERVED_BYTES, true);
  if (!check_registers_begin_block(block)) {
    check_needed(launch, NULL);
    launch->is_abandoned = true;
  }
  return block;
}

// A trial's shadow finds the races among the blocks that a thread held together. For the rest, it
// is enough to notice that their footprints meet.
static void end_residence(check_launch *launch) {
  if (check_footprint_merge(&launch->footprint, &launch->recent)) launch->grid->gave_up = true;
  check_flags_free(launch, &launch->shadow);
  check_shadow_reset(&launch->shadow);
}

static void end_block(void *grid, void *state) {
  (void)grid;
  check_block *block = state;
  if (block == NULL) return;
  check_launch *launch = block->launch;
  check_mbarrier_flush(block->cluster);
  check_note_stuck(block);
  check_mbarriers_end_block(block);
  check_async_end_block(block);
  check_order_end_block(block);
  check_flags_free(launch, &block->shadow);
  check_shadow_clear(&block->shadow);
  block->backlog_count = 0;
  if (block->marks.count != 0) check_map_free_values(&block->marks);
  LL_PREPEND2(launch->spare_blocks, block, next_spare);
  if (--launch->resident_blocks == 0 && launch->is_trial) end_residence(launch);
}

// The block, or NULL if it goes unchecked.
static inline check_block *enter(const vm_site *where) {
  check_block *block = where->block_state;
  return block != NULL && !block->launch->is_abandoned ? block : NULL;
}

static inline void flush(check_block *block) {
  if (UNLIKELY(block->cluster->batch.mbarrier != NULL)) check_mbarrier_flush(block->cluster);
}

static void on_access(const vm_site *where, const vm_access_event *event) {
  check_block *block = enter(where);
  if (block == NULL || where->warps == 0 || event->size == 0) return;
  flush(block);
  check_site *site = check_site_of(where, event->kind != VM_ACCESS_LOAD);
  if (site != NULL) check_note_progress(where, site);
  check_accesses(where, event, site);
}

static void on_sync(const vm_site *where, const vm_sync_event *event) {
  check_block *block = enter(where);
  if (block == NULL) return;
  if (check_is_mbarrier_event(event)) {
    check_mbarrier_sync(where, event);
    return;
  }
  flush(block);
  check_convergence(where, event);
  if (check_order_sync(where, event)) check_races_restart(block);
}

static void on_async(const vm_site *where, const vm_async_event *event) {
  check_block *block = enter(where);
  if (block == NULL) return;
  flush(block);
  check_async(where, event);
}

static void on_follow(const vm_site *where, const vm_follow_event *event) {
  if (enter(where) != NULL) check_values_follow(where, event);
}

void check_observe_blocks(vm_observer *observer) {
  observer->survive_faults = true;
  observer->takes_forms = true;
  observer->lowering = VM_LOWER_FOLLOWED;
  observer->block_begin = begin_block;
  observer->block_end = end_block;
  observer->follow = on_follow;
  observer->access = on_access;
  observer->sync = on_sync;
  observer->async = on_async;
}
