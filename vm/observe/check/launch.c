// Makes and frees the state of launches and blocks, and hands each event to the part that checks
// it. A launch or block whose state could not be made goes unchecked.
#include "vm/observe/check/launch.h"

#include "base/mem.h"
#include "vm/observe/check/access.h"
#include "vm/observe/check/bitmap.h"
#include "vm/observe/check/convergence.h"
#include "vm/observe/check/findings.h"
#include "vm/observe/check/order.h"
#include "vm/observe/check/race.h"
#include "vm/observe/check/shadow.h"
#include "vm/observe/check/site.h"

enum { LEAST_TIME_BITS = 2, MOST_TIME_BITS = 32 };

static uint64_t volume(const uint32_t shape[3]) { return (uint64_t)shape[0] * shape[1] * shape[2]; }

static void lay_out_stamps(check_launch *launch) {
  int block_bits = 64 - __builtin_clzll(volume(launch->event.launch->grid));
  int time_bits = 64 - CHECK_TIME_SHIFT - block_bits;
  if (time_bits > MOST_TIME_BITS) time_bits = MOST_TIME_BITS;
  if (time_bits < LEAST_TIME_BITS) time_bits = LEAST_TIME_BITS;
  launch->block_shift = CHECK_TIME_SHIFT + (uint32_t)time_bits;
  launch->last_time = (uint32_t)bitmap_mask(0, (uint64_t)time_bits);
}

static void *begin_launch(void *user, const vm_launch_event *event) {
  vm_checker *checker = user;
  pthread_mutex_lock(&checker->lock);
  check_launch *launch = check_allocated(checker, mem_calloc(1, sizeof *launch));
  pthread_mutex_unlock(&checker->lock);
  if (launch == NULL) return NULL;
  launch->checker = checker;
  launch->event = *event;
  launch->block_threads = (uint32_t)volume(event->launch->block);
  launch->is_clustered = volume(event->cluster) > 1;
  lay_out_stamps(launch);
  return launch;
}

static void end_launch(void *state, const vm_fault *fault) {
  check_launch *launch = state;
  if (launch == NULL) return;
  pthread_mutex_lock(&launch->checker->lock);
  if (fault != NULL && fault->kind == VM_FAULT_DEADLOCK) check_report_deadlock(launch);
  launch->checker->has_faulted |= fault != NULL;
  if (launch->clocks.failed) launch->checker->status = PTXVM_ERROR_OUT_OF_MEMORY;
  pthread_mutex_unlock(&launch->checker->lock);
  check_order_free_channels(launch, &launch->shadow);
  check_shadow_free(&launch->shadow);
  arena_free(&launch->clocks.nodes);
  arena_free(&launch->pool);
  mem_free(launch->by_serial);
  mem_free(launch->sites);
  mem_free(launch);
}

static void *begin_block(const vm_block_event *event) {
  check_launch *launch = event->launch_state;
  if (launch == NULL) return NULL;
  size_t words = launch->event.shared_bytes / 64 + VM_SHARED_RESERVED_BYTES / 64 + 1;
  check_block *block = mem_calloc(1, sizeof *block + words * sizeof(uint64_t));
  if (block == NULL) {
    pthread_mutex_lock(&launch->checker->lock);
    launch->checker->status = PTXVM_ERROR_OUT_OF_MEMORY;
    pthread_mutex_unlock(&launch->checker->lock);
    launch->is_abandoned = true;
    return NULL;
  }
  if (event->cluster_rank == 0) launch->newest_leader = block;
  block->launch = launch;
  block->leader = launch->newest_leader;
  block->number = event->number;
  block->base = event->number << launch->block_shift;
  block->now = 1;
  block->warp_count = (uint32_t)ceil_div(launch->block_threads, CHECK_LANES);
  for (uint32_t w = 0; w < block->warp_count; w++) {
    block->warps[w].live = check_lanes_of_warp(launch, w);
  }
  bitmap_fill(block->written, 0, VM_SHARED_RESERVED_BYTES, true);
  return block;
}

static void end_block(void *launch, void *state) {
  check_block *block = state;
  if (block == NULL) return;
  check_note_stuck(block);
  check_order_free_block(block);
  check_order_free_channels(launch, &block->shadow);
  check_shadow_free(&block->shadow);
  mem_free(block->backlog);
  mem_free(block);
}

// The checker, locked; or NULL if the launch goes unchecked.
static vm_checker *enter(const vm_site *where) {
  const check_launch *launch = where->launch_state;
  if (launch == NULL || launch->is_abandoned) return NULL;
  pthread_mutex_lock(&launch->checker->lock);
  return launch->checker;
}

static void on_access(const vm_site *where, const vm_access_event *event) {
  vm_checker *checker = enter(where);
  if (checker == NULL) return;
  check_site *site = check_site_of(where, event->kind != VM_ACCESS_LOAD);
  if (site != NULL && where->warps != 0 && event->size != 0) {
    check_note_progress(where, site);
    check_accesses(where, event, site);
  }
  pthread_mutex_unlock(&checker->lock);
}

static void on_sync(const vm_site *where, const vm_sync_event *event) {
  vm_checker *checker = enter(where);
  if (checker == NULL) return;
  check_convergence(where, event);
  if (check_order_sync(where, event)) check_races_restart(where->block_state);
  pthread_mutex_unlock(&checker->lock);
}

static void note_malloc(check_launch *launch, check_stamp stamp, uint64_t address, uint64_t size) {
  vm_checker *checker = launch->checker;
  check_allocation block = {.address = address,
                            .size = size,
                            .number = ++checker->heap_block_count,
                            .kind = VM_REGION_HEAP,
                            .must_be_freed = true,
                            .is_heap_block = true,
                            .caller = check_caller_at(launch, stamp)};
  block.caller.site.action = "malloc";
  checker->version++;
  check_allocated(checker, check_table_add(&checker->heap_blocks, &block, true));
  check_shadow_forget(launch, &launch->shadow, address, size);
}

static void note_free(check_launch *launch, check_stamp stamp, uint64_t address) {
  vm_checker *checker = launch->checker;
  check_allocation *block = check_table_near(&checker->heap_blocks, address, 0);
  bool is_block = block != NULL && block->address == address;
  if (is_block && !block->is_freed) {
    check_allocation_retire(block);
    return;
  }
  if (block == NULL) block = check_table_near(&checker->regions, address, 0);
  if (block != NULL && block->holds_unknown_blocks) return;
  check_stamp_site(launch, stamp)->action = "free";
  ptxvm_finding *finding =
      check_report(launch, PTXVM_FINDING_INVALID_FREE, PTX_SPACE_GLOBAL, stamp, 0);
  if (finding == NULL) return;
  check_object object = check_object_of(block);
  check_set_object(checker, launch, finding, &object, address);
  check_set_message(checker, finding, "free of %s",
                    is_block ? "a block that was already freed" : "what malloc did not return");
}

static void on_heap(const vm_site *where, uint64_t address, uint64_t size, bool is_free) {
  vm_checker *checker = enter(where);
  if (checker == NULL) return;
  const check_site *site = check_site_of(where, true);
  if (site != NULL) {
    check_stamp stamp = check_stamp_now(where->block_state, site, check_first_thread(where));
    if (is_free) note_free(where->launch_state, stamp, address);
    if (!is_free) note_malloc(where->launch_state, stamp, address, size);
  }
  pthread_mutex_unlock(&checker->lock);
}

void check_observe_launches(vm_observer *observer) {
  observer->survive_faults = true;
  observer->takes_forms = true;
  observer->launch_begin = begin_launch;
  observer->launch_end = end_launch;
  observer->block_begin = begin_block;
  observer->block_end = end_block;
  observer->access = on_access;
  observer->sync = on_sync;
  observer->heap = on_heap;
}
