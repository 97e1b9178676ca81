// Checks a launch, sets up what its workers share, and runs it.
#include "vm/interpret/launch.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "vm/interpret/pool.h"
#include "vm/interpret/tier.h"
#include "vm/ir/linked.h"

enum {
  DEFAULT_STACK_BYTES = 1024,
  WORKSPACE_BYTES = 256,
  SHARED_GRANULE = 128, // In which a GPU hands out shared memory.
  BATCHES_PER_THREAD = 64,
  LARGEST_BATCH = 128,
};

// Frames here hold what PTX declares, and ptxas may have kept part of that in registers.
enum { STACK_ALLOWANCE = 2 };

static ptxvm_status measure(vm_grid *grid) {
  const vm_launch *launch = grid->launch;
  const uint32_t *cluster = launch->cluster;
  if (vm_volume(cluster) == 0)
    cluster = grid->image->entry->ir->function->directives.reqnctapercluster;
  grid->has_clusters = vm_volume(cluster) != 0;
  for (unsigned axis = 0; axis < 3; axis++) {
    grid->cluster[axis] = grid->has_clusters ? cluster[axis] : 1;
    grid->clusters[axis] = launch->grid[axis] / grid->cluster[axis];
    if (launch->grid[axis] % grid->cluster[axis] != 0) {
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the grid is not a whole number of clusters");
    }
  }
  uint64_t threads = vm_volume(launch->block);
  uint64_t shared = (uint64_t)grid->image->ir->needs.shared_bytes + launch->dynamic_shared_bytes;
  unsigned most_blocks = vm_model_now()->cluster_blocks;
  unsigned most_shared = vm_model_limits()->shared_per_block;
  grid->cluster_count = vm_volume(grid->clusters);
  if (grid->cluster_count == 0 || grid->cluster_count == UINT64_MAX || threads == 0 ||
      threads > VM_MAX_BLOCK_THREADS || vm_volume(grid->cluster) > most_blocks ||
      shared > most_shared) {
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "a launch needs a grid, 1 to %d threads and at most %u bytes of shared memory "
                     "in a block, and at most %u blocks in a cluster",
                     VM_MAX_BLOCK_THREADS, most_shared, most_blocks);
  }
  grid->cluster_blocks = (uint32_t)vm_volume(grid->cluster);
  grid->block_threads = (uint32_t)threads;
  grid->bundle_count = (uint32_t)ceil_div(threads, VM_BUNDLE_LANES);
  grid->shared_bytes = (uint32_t)round_up(VM_SHARED_RESERVED_BYTES + shared, SHARED_GRANULE);
  return PTXVM_OK;
}

static void number_threads(vm_grid *grid) {
  const uint32_t *block = grid->launch->block;
  uint32_t tid[3] = {0, 0, 0};
  memset(grid->geometry, 0, grid->bundle_count * sizeof *grid->geometry);
  for (uint32_t thread = 0; thread < grid->block_threads; thread++) {
    vm_geometry *geometry = &grid->geometry[thread / VM_BUNDLE_LANES];
    uint32_t lane = thread % VM_BUNDLE_LANES;
    for (unsigned axis = 0; axis < 3; axis++) {
      geometry->tids[axis][lane] = tid[axis];
      if (lane % VM_CHUNK_LANES == 0) geometry->chunk_tids[axis][lane / VM_CHUNK_LANES] = tid[axis];
    }
    geometry->threads.lanes[lane / VM_WARP_LANES] |= 1U << lane % VM_WARP_LANES;
    geometry->threads.warps |= 1U << lane / VM_WARP_LANES;
    for (unsigned axis = 0; axis < 3 && ++tid[axis] == block[axis]; axis++) tid[axis] = 0;
  }
  for (uint32_t i = 0; i < grid->bundle_count; i++) {
    grid->geometry[i].is_flat = block[0] == grid->block_threads;
    grid->geometry[i].is_chunked = grid->geometry[i].is_flat || block[0] % VM_CHUNK_LANES == 0;
  }
}

static void set_limits(vm_grid *grid) {
  const vm_launch *launch = grid->launch;
  uint64_t stack = launch->stack_bytes != 0 ? launch->stack_bytes : DEFAULT_STACK_BYTES;
  grid->stack_limit = min_u64(grid->image->ir->stack_bytes, VM_MAX_STACK_BYTES) +
                      STACK_ALLOWANCE * min_u64(stack, VM_MAX_STACK_BYTES);

  const double longest = 1e9;
  double seconds = launch->timeout_seconds;
  if (seconds > 0 && seconds < longest)
    grid->deadline_ns = clock_now_ns() + (uint64_t)(seconds * 1e9);
}

static void gather_observers(const vm_launch *launch, vm_observers *all) {
  *all = (vm_observers){.parallel = true, .takes_forms = true, .only_writes = true};
  for (; all->count < VM_MAX_OBSERVERS && launch->observers[all->count] != NULL; all->count++) {
    const vm_observer *observer = all->list[all->count] = launch->observers[all->count];
    all->lowering |= VM_LOWER_OBSERVED | observer->lowering;
    all->survive_faults |= observer->survive_faults;
    if (observer->stepper != NULL) all->stepper = observer->stepper;
    all->only_writes &= observer->only_writes;
    all->parallel &= observer->parallel;
    all->takes_forms &= observer->takes_forms;
  }
}

static void begin_observing(const vm_grid *grid, vm_kernel *kernel, vm_observers *all) {
  const vm_ir *ir = grid->image->ir;
  vm_launch_event event = {.kernel = kernel,
                           .launch = grid->launch,
                           .cluster = {grid->cluster[0], grid->cluster[1], grid->cluster[2]},
                           .shared = ir->shared,
                           .shared_count = ir->shared_count,
                           .dynamic_shared_offset = ir->dynamic_shared_offset,
                           .shared_bytes =
                               ir->dynamic_shared_offset + grid->launch->dynamic_shared_bytes};
  VM_FOR_EACH_OBSERVER(i, all, launch_begin) {
    all->launch_states[i] = all->list[i]->launch_begin(all->list[i]->user, &event);
  }
}

static ptxvm_status run(vm_grid *grid, vm_kernel *kernel) {
  vm_observers *observers = &grid->watching;
  bool is_serial = grid->cluster_count == 1 || !observers->parallel;
  uint64_t threads = is_serial ? 1 : min_u64(vm_pool_width(), grid->cluster_count);
  // A block that others may wait for must not sit in a batch behind them.
  uint64_t batch =
      grid->image->ir->may_wait ? 1 : grid->cluster_count / (threads * BATCHES_PER_THREAD);
  grid->batch = (uint32_t)min_u64(max_u64(batch, 1), LARGEST_BATCH);

  begin_observing(grid, kernel, observers);
  if (grid->launch->tier != NULL && observers->count == 0) grid->launch->tier->begin(grid);
  vm_pool_run(vm_work, grid, (uint32_t)threads - 1);
  if (grid->tier_state != NULL) grid->launch->tier->end(grid);
  bool faulted = atomic_load(&grid->stopped);
  VM_FOR_EACH_OBSERVER(i, observers, launch_end) {
    observers->list[i]->launch_end(observers->launch_states[i], faulted ? grid->fault : NULL);
  }
  return faulted ? error_set(PTXVM_ERROR_FAULT, "%s", grid->fault->message) : PTXVM_OK;
}

static ptxvm_status run_with_workspace(vm_grid *grid, vm_kernel *kernel) {
  if (!grid->launch->cooperative) return run(grid, kernel);
  const vm_program_options *where = &grid->program->options;
  vm_region region = {.size = WORKSPACE_BYTES, .kind = VM_REGION_INTERNAL, .device = where->device};
  TRY(vm_memory_allocate(where->memory, &region));
  vm_memory_note_write(where->memory, region.address, region.size);
  grid->workspace = region.address;
  ptxvm_status status = run(grid, kernel);
  vm_memory_release(where->memory, region.address);
  return status;
}

static ptxvm_status set_up_and_run(vm_grid *grid, vm_kernel *kernel) {
  static _Atomic uint64_t launches;
  TRY(vm_kernel_image(kernel, grid->watching.lowering, &grid->image));
  TRY(measure(grid));
  set_limits(grid);
  number_threads(grid);
  size_t parameter_bytes = vm_kernel_function(kernel)->parameter_bytes;
  if (parameter_bytes > 0) memcpy(grid->parameters, grid->launch->parameters, parameter_bytes);
  grid->id = grid->serial = atomic_fetch_add(&launches, 1) + 1;
  if (grid->watching.stepper != NULL) {
    const vm_resumption *start = &grid->watching.stepper->start;
    grid->next_cluster = start->cluster;
    if (start->grid_id != 0) grid->id = start->grid_id;
  }
  return run_with_workspace(grid, kernel);
}

ptxvm_status vm_kernel_launch(vm_kernel *kernel, const vm_launch *launch, vm_fault *fault) {
  fault->kind = VM_FAULT_NONE;
  TRY(vm_kernel_prepare(kernel, NULL));
  size_t size = sizeof(vm_grid) + vm_kernel_function(kernel)->parameter_bytes;
  vm_grid *grid = mem_aligned_alloc(_Alignof(vm_grid), size);
  if (grid == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  memset(&grid->launch, 0, sizeof *grid - offsetof(vm_grid, launch));
  grid->launch = launch;
  grid->program = kernel->program;
  gather_observers(launch, &grid->watching);
  grid->observers = grid->watching.count > 0 ? &grid->watching : NULL;
  grid->parameters = (char *)(grid + 1);
  grid->fault = fault;
  pthread_mutex_init(&grid->lock, NULL);
  ptxvm_status status = set_up_and_run(grid, kernel);
  pthread_mutex_destroy(&grid->lock);
  mem_aligned_free(grid);
  return status;
}
