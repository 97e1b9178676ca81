// The memory of a resident cluster, which serves one of the grid's clusters after another, and the
// turns that its bundles take.
#include <string.h>

#include "base/clock.h"
#include "base/mem.h"
#include "vm/interpret/async.h"
#include "vm/interpret/paths.h"
#include "vm/interpret/tier.h"

// Nothing outside a cluster can complete its mbarriers, but a wait may have a limit of its own. So
// after a first while the cluster's clocks race ahead and its sleeps are cut short. Only a wait
// that outlasts that too is a deadlock.
#define PATIENT_NS UINT64_C(2000000000)
#define HURRIED_NS UINT64_C(500000000)
#define MOST_SKIPPED_NS (UINT64_C(86400) * 1000000000)

// Each hurried turn skips this share of the wait so far, which is how late a limit may be noticed.
enum { SKIPPED_SHARE = 256 };

// More than this between two turns was spent stopped, as by Ctrl-Z or a debugger, and not waiting.
enum { LONGEST_TURN_NS = 50000000 };

static vm_bundle *create_bundle(vm_worker *worker, vm_block *block, uint32_t index) {
  const vm_grid *grid = worker->grid;
  vm_bundle *bundle = mem_alloc(sizeof *bundle);
  if (bundle == NULL) return NULL;
  memset(bundle, 0, offsetof(vm_bundle, paths));
  bundle->bases[VM_REF_CONSTANT] = grid->image->constants;
  bundle->rows = vm_fast_target_usable() ? &vm_fast_rows : &vm_portable_rows;
  bundle->geometry = &grid->geometry[index];
  bundle->observers = grid->observers;
  bundle->worker = worker;
  bundle->block = block;
  bundle->first_warp = index * VM_BUNDLE_WARPS;
  // The odd line keeps a thread's pieces from all falling in one cache set.
  uint32_t warps = (uint32_t)__builtin_popcount(bundle->geometry->threads.warps);
  bundle->local_pitch = warps * VM_WARP_LANES * VM_LOCAL_PIECE + VM_CACHE_LINE;
  return bundle;
}

static uint32_t shared_slack(const vm_grid *grid) {
  return grid->tier_state != NULL ? grid->launch->tier->shared_slack : 0;
}

static bool create_block(vm_worker *worker, vm_block *block) {
  const vm_grid *grid = worker->grid;
  const vm_ir_function *kernel = grid->image->entry->ir;
  char *room = mem_aligned_alloc(VM_CACHE_LINE, grid->shared_bytes + 2 * shared_slack(grid));
  if (room == NULL) return false;
  block->shared = room + shared_slack(grid);
  memset(block->shared, 0, grid->shared_bytes);
  for (uint32_t i = 0; i < grid->bundle_count; i++) {
    vm_bundle *bundle = block->bundles[i] = create_bundle(worker, block, i);
    if (bundle == NULL) return false;
    bundle->root = vm_take_frame(worker, grid->image->entry);
    if (bundle->root == NULL ||
        !vm_reserve_local(bundle, kernel->local_bytes + kernel->inlined_local_bytes))
      return false;
  }
  return true;
}

vm_cluster *vm_cluster_create(vm_worker *worker) {
  const vm_grid *grid = worker->grid;
  vm_cluster *cluster = mem_calloc(1, sizeof *cluster + grid->cluster_blocks * sizeof(vm_block));
  bool is_whole = cluster != NULL;
  for (uint32_t rank = 0; is_whole && rank < grid->cluster_blocks; rank++) {
    cluster->blocks[rank].cluster = cluster;
    cluster->blocks[rank].rank = rank;
    is_whole = create_block(worker, &cluster->blocks[rank]);
  }
  if (is_whole) return cluster;
  if (cluster != NULL) vm_cluster_destroy(grid, cluster);
  vm_raise_out_of_memory(worker);
  return NULL;
}

void vm_cluster_destroy(const vm_grid *grid, vm_cluster *cluster) {
  for (vm_block *block = cluster->blocks; block < cluster->blocks + grid->cluster_blocks; block++) {
    for (uint32_t i = 0; i < grid->bundle_count && block->bundles[i] != NULL; i++) {
      vm_free_async(block->bundles[i]);
      mem_free(block->bundles[i]->local);
      mem_free(block->bundles[i]);
    }
    if (block->shared != NULL) mem_aligned_free(block->shared - shared_slack(grid));
    mem_aligned_free(block->tier_state);
  }
  mem_free(cluster);
}

static void start_bundle(vm_bundle *bundle) {
  vm_frame *root = bundle->root;
  root->local_end = root->code->ir->local_bytes;
  bundle->live = bundle->geometry->threads;
  bundle->tier = NULL;
  bundle->cluster_arrivals = (vm_mask){0};
  bundle->pace = (vm_pace){.fuel = VM_FUEL};
  bundle->paths[0] = (vm_path){bundle->live, VM_READY, root->code->ops + 1, root, 0};
  bundle->path_count = 1;
  bundle->block->live_warps |= bundle->live.warps << bundle->first_warp;
}

// Splits a number into indices within `shape`, x fastest.
static void unravel(uint64_t number, const uint32_t shape[3], uint32_t index[3]) {
  uint64_t row = number < shape[0] ? 0 : number / max_u64(shape[0], 1);
  uint64_t plane = row < shape[1] ? 0 : row / max_u64(shape[1], 1);
  index[0] = (uint32_t)(number - row * shape[0]);
  index[1] = (uint32_t)(row - plane * shape[1]);
  index[2] = (uint32_t)plane;
}

static void report_start(const vm_grid *grid, vm_block *block) {
  const uint32_t *size = grid->launch->grid;
  const uint32_t *index = block->index;
  vm_block_event event = {.index = {index[0], index[1], index[2]},
                          .number = index[0] + size[0] * (index[1] + (uint64_t)size[1] * index[2]),
                          .block = block,
                          .cluster_rank = block->rank};
  if (grid->watching.stepper != NULL) vm_scrub_block(grid, block);
  VM_FOR_EACH_OBSERVER(i, grid->observers, block_begin) {
    event.launch_state = grid->observers->launch_states[i];
    block->states[i] = grid->observers->list[i]->block_begin(&event);
  }
}

void vm_cluster_start(vm_worker *worker, vm_cluster *cluster, uint64_t number) {
  const vm_grid *grid = worker->grid;
  unravel(number, grid->clusters, cluster->index);
  cluster->stall = (vm_stall){0};
  cluster->ahead_ns = 0;
  for (vm_block *block = cluster->blocks; block < cluster->blocks + grid->cluster_blocks; block++) {
    unravel(block->rank, grid->cluster, block->index);
    for (unsigned axis = 0; axis < 3; axis++)
      block->index[axis] += cluster->index[axis] * grid->cluster[axis];
    VM_FOR_EACH_BIT(id, block->busy_barriers) { block->barriers[id] = (vm_barrier){0}; }
    block->busy_barriers = 0;
    if (grid->image->ir->uses_reserved_shared) memset(block->shared, 0, VM_SHARED_RESERVED_BYTES);
    for (uint32_t i = 0; i < grid->bundle_count; i++) start_bundle(block->bundles[i]);
    if (grid->tier_state != NULL) grid->launch->tier->start_block(worker->grid, block);
    if (grid->observers != NULL) report_start(grid, block);
  }
}

bool vm_cluster_move_on(vm_worker *worker, vm_cluster *cluster) {
  const vm_grid *grid = worker->grid;
  vm_block *block = cluster->blocks;
  if (!worker->goes_straight_on || cluster->issued != 0 || grid->image->ir->uses_reserved_shared)
    return false;
  for (uint32_t i = 0; i < grid->bundle_count; i++) {
    if (block->bundles[i]->async != NULL) return false;
    block->bundles[i]->pace = (vm_pace){.fuel = VM_FUEL};
  }
  uint32_t index[3];
  unravel(worker->unstarted++, grid->clusters, index);
  for (unsigned axis = 0; axis < 3; axis++) block->index[axis] = cluster->index[axis] = index[axis];
  worker->goes_straight_on = worker->unstarted < worker->unclaimed;
  return true;
}

void vm_cluster_end(const vm_grid *grid, vm_cluster *cluster) {
  vm_forget_async(grid, cluster);
  if (grid->observers == NULL) return;
  for (uint32_t rank = 0; rank < grid->cluster_blocks; rank++) {
    VM_FOR_EACH_OBSERVER(i, grid->observers, block_end) {
      grid->observers->list[i]->block_end(grid->observers->launch_states[i],
                                          cluster->blocks[rank].states[i]);
    }
  }
}

// Applies `act` to each bundle with live threads, and says whether it was true of any.
static bool for_live_bundles(const vm_grid *grid, vm_cluster *cluster, bool (*act)(vm_bundle *)) {
  bool any = false;
  for (vm_block *block = cluster->blocks; block < cluster->blocks + grid->cluster_blocks; block++) {
    for (uint32_t i = 0; i < grid->bundle_count; i++) {
      if (block->bundles[i]->live.warps != 0 && act(block->bundles[i])) any = true;
    }
  }
  return any;
}

static bool has_finished(const vm_grid *grid, const vm_cluster *cluster) {
  for (uint32_t rank = 0; rank < grid->cluster_blocks; rank++) {
    if (cluster->blocks[rank].live_warps != 0) return false;
  }
  return true;
}

static void watch_for_stall(vm_worker *worker, vm_cluster *cluster) {
  vm_stall *stall = &cluster->stall;
  if (worker->has_advanced ||
      (worker->yields & ~(uint32_t)(VM_POLLS_MBARRIER | VM_SLEEPING)) != 0) {
    *stall = (vm_stall){0};
    return;
  }
  uint64_t now = clock_now_ns();
  if (stall->last_turn_ns != 0) stall->ns += min_u64(now - stall->last_turn_ns, LONGEST_TURN_NS);
  stall->last_turn_ns = now;
  if (stall->ns <= PATIENT_NS) return;
  if (stall->skipped_ns < MOST_SKIPPED_NS) {
    uint64_t step = (PATIENT_NS + stall->skipped_ns) / SKIPPED_SHARE;
    stall->skipped_ns += step;
    cluster->ahead_ns += step;
  } else if (stall->ns > PATIENT_NS + HURRIED_NS) {
    vm_raise_deadlock(worker, cluster);
  }
}

bool vm_cluster_run(vm_worker *worker, vm_cluster *cluster) {
  const vm_grid *grid = worker->grid;
  worker->yields = 0;
  worker->has_advanced = false;
  while (!worker->stopped) {
    bool has_run = for_live_bundles(grid, cluster, vm_bundle_run);
    bool is_over = has_finished(grid, cluster);
    bool is_idle = worker->yields != 0 && !worker->has_advanced && !worker->stopped;
    if (is_over || is_idle) vm_complete_copies(grid, cluster);
    if (is_over) return true;
    if (worker->yields != 0) break;
    bool survives = grid->observers != NULL && grid->observers->survive_faults;
    if (has_run || (survives && for_live_bundles(grid, cluster, vm_force_warps))) continue;
    vm_raise_deadlock(worker, cluster);
  }
  if (!worker->stopped) watch_for_stall(worker, cluster);
  return false;
}
