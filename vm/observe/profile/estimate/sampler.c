// Begins and ends a block's samples, and records its path.
#include "vm/observe/profile/estimate/sampler.h"

#include "base/mem.h"
#include "vm/observe/profile/estimate/h100.h"

enum {
  MOST_PATH_LENGTH = 1 << 17,
  MOST_PATH_STEPS = 1 << 17,
  L1_WAVES = 4,
  L1_USES_OF_A_WAVE = 1 << 16,
};

void sampler_begin_block(block_sampler *sampler, uint64_t block) {
  const launch_shape *shape = &sampler->launch->shape;
  const uint64_t slots = (uint64_t)H100_MULTIPROCESSORS * shape->resident;
  const uint64_t wave = block / slots;
  const bool is_watched = block % H100_MULTIPROCESSORS == 0 && wave < L1_WAVES;
  const size_t room =
      is_watched ? L1_USES_OF_A_WAVE / shape->together / ceil_div(shape->warps, VM_EVENT_WARPS) : 0;
  for (int i = 0; i < WARP_GROUPS; i++) sampler->groups[i] = (struct warp_group){.l1_room = room};
  sampler->slot = block % slots;
  sampler->wave = min_u64(wave, LAST_WAVE);
  sampler->path.block = block;
  sampler->path.count = sampler->path.length = sampler->work = 0;
  sampler->is_path_full = false;
}

void sampler_end_block(block_sampler *sampler) {
  uint64_t length = 0;
  for (int i = 0; i < WARP_GROUPS; i++) length = max_u64(length, sampler->groups[i].length);
  samples_add_lines(sampler->launch, &sampler->l1, &sampler->l2);
  samples_add_block(sampler->launch, &sampler->path, length, sampler->work);
}

void sampler_end_launch(const block_sampler *sampler) {
  launch_samples *launch = sampler->launch;
  for (int i = 0; i < ATOMIC_QUEUES; i++) launch->atomic_queues[i] += sampler->atomic_queues[i];
  launch->ran_out_of_memory |= sampler->ran_out_of_memory;
}

void sampler_free(block_sampler *sampler) {
  mem_free(sampler->l1.items);
  mem_free(sampler->l2.items);
  mem_free(sampler->path.steps);
}

static inline void add_step(block_sampler *sampler, path_step step) {
  block_path *path = &sampler->path;
  if (UNLIKELY(path->count == path->capacity) &&
      mem_reserve(&path->steps, &path->capacity, path->count + 1, sizeof step) != PTXVM_OK) {
    sampler->ran_out_of_memory = sampler->is_path_full = true;
    return;
  }
  path->steps[path->count++] = step;
  sampler->is_path_full = path->count >= MOST_PATH_STEPS || path->length >= MOST_PATH_LENGTH;
}

void sampler_run(block_sampler *sampler, const vm_site *site, uint32_t warps, uint32_t count) {
  const uint64_t length = sampler->groups[site->first_warp / VM_EVENT_WARPS].length += count;
  sampler->work += (uint64_t)count * (unsigned)__builtin_popcount(warps);
  if (sampler->is_path_full) return;
  sampler->path.length = max_u64(sampler->path.length, length);
  add_step(sampler, (path_step){site->serial, count, warps << site->first_warp,
                                site->warps << site->first_warp, STEP_RUN});
}

// An mbarrier's events come lane by lane, and share a step.
static void add_meeting(block_sampler *sampler, const vm_site *site, step_kind kind, uint32_t id) {
  if (sampler->is_path_full || sampler->path.count == 0) return;
  path_step *last = &sampler->path.steps[sampler->path.count - 1];
  const uint32_t warps = site->warps << site->first_warp;
  if (last->kind == kind && last->id == id)
    last->warps |= warps;
  else
    add_step(sampler, (path_step){.kind = kind, .id = id, .warps = warps});
}

void sampler_sync(block_sampler *sampler, const vm_site *site, const vm_sync_event *event) {
  step_kind kind;
  switch (event->kind) {
  case VM_SYNC_BARRIER_ARRIVE:
    kind = site->instruction->opcode == PTX_OP_BAR_ARRIVE ? STEP_BARRIER_ARRIVE : STEP_BARRIER_WAIT;
    break;
  case VM_SYNC_BARRIER_COMPLETE: kind = STEP_BARRIER_OPEN; break;
  case VM_SYNC_MBARRIER_ARRIVE:
    if (event->async_id) return;
    kind = STEP_MBARRIER_ARRIVE;
    break;
  case VM_SYNC_MBARRIER_COMPLETE: kind = STEP_MBARRIER_OPEN; break;
  case VM_SYNC_MBARRIER_PASS: kind = STEP_MBARRIER_PASS; break;
  default: return;
  }
  add_meeting(sampler, site, kind, event->id);
}

void sampler_async(block_sampler *sampler, const vm_site *site, const vm_async_event *event) {
  if (event->stage == VM_ASYNC_ISSUE && event->mbarrier_block_state)
    add_meeting(sampler, site, STEP_MBARRIER_COPY, event->mbarrier);
}
