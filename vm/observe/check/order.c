// Barriers and fences.
#include "vm/observe/check/order.h"

#include "base/mem.h"

check_scope check_scope_of(const ptx_instruction *instruction, check_scope otherwise) {
  switch (instruction->modifiers->scope) {
  case PTX_SCOPE_NONE: return otherwise;
  case PTX_SCOPE_CTA: return CHECK_BLOCK;
  case PTX_SCOPE_CLUSTER: return CHECK_CLUSTER;
  default: return CHECK_DEVICE;
  }
}

// Lanes that execute a fence together learn nothing of each other, so each run of lanes that know
// the same is taken by itself.
static uint32_t take_alike(const check_warp *warp, uint32_t *lanes) {
  uint32_t first = check_take_bit(lanes);
  uint32_t alike = 1U << first;
  CHECK_EACH_BIT(lane, *lanes) {
    if ((warp->views && memcmp(&warp->views[lane], &warp->views[first], sizeof(check_view)) != 0) ||
        (warp->met && memcmp(warp->met[lane], warp->met[first], sizeof *warp->met) != 0)) {
      break;
    }
    alike |= 1U << lane;
  }
  *lanes &= ~alike;
  return alike;
}

static void publish(check_block *block, check_warp *warp, uint32_t lanes, check_scope widest,
                    bool is_sc, check_clock *known) {
  if (warp->fences == NULL) {
    warp->fences = check_needed(block->launch, mem_calloc(CHECK_LANES, sizeof *warp->fences));
    if (warp->fences == NULL) return;
  }
  block->has_views = true;
  uint32_t scopes = (2U << widest) - 1;
  CHECK_EACH_BIT(lane, lanes) {
    check_fences *fences = &warp->fences[lane];
    CHECK_EACH_BIT(scope, scopes) {
      check_clock_assign(&block->launch->clocks, &fences->others[scope], known);
      fences->own[scope] = block->now;
    }
    if (is_sc) fences->are_sc |= scopes;
  }
}

static void fence_lanes(check_block *block, uint32_t w, uint32_t lanes,
                        const ptx_instruction *instruction) {
  check_launch *launch = block->launch;
  ptx_order order = instruction->modifiers->order;
  check_scope scope = check_scope_of(instruction, CHECK_DEVICE);
  check_view all = {0};
  check_view news = {0};
  check_recall(block, w, lanes, &all);
  for (int each = 0; order != PTX_ORDER_RELEASE && each <= (int)scope; each++) {
    check_clock_join(&launch->clocks, &news.clocks[CHECK_KNOWN], all.clocks[CHECK_SEEN + each]);
  }
  check_teach(block, w, lanes, &news);
  check_view_join(launch, &all, &news);
  if (order != PTX_ORDER_ACQUIRE) {
    bool is_sc = order == PTX_ORDER_SC || instruction->opcode == PTX_OP_MEMBAR;
    publish(block, &block->warps[w], lanes, scope, is_sc, all.clocks[CHECK_KNOWN]);
  }
  check_view_clear(launch, &all);
  check_view_clear(launch, &news);
}

static void fence_proxy(check_block *block, uint32_t w, uint32_t lanes) {
  check_view all = {0};
  check_snapshot(block, w, lanes, &all);
  check_teach(block, w, lanes, &(check_view){.clocks[CHECK_PROXIED] = all.clocks[CHECK_KNOWN]});
  check_view_clear(block->launch, &all);
  block->launch->has_proxy_fence = true;
}

static void fence(const vm_site *where) {
  check_block *block = where->block_state;
  const ptx_modifiers *modifiers = where->instruction->modifiers;
  if (modifiers->async.proxy == PTX_PROXY_ASYNC) {
    CHECK_EACH_BIT(w, where->warps) { fence_proxy(block, where->first_warp + w, where->lanes[w]); }
  }
  // Neither those nor fence.mbarrier_init order ordinary accesses.
  if ((modifiers->flags & PTX_FLAG_PROXY) != 0 || strstr(modifiers->text, "mbarrier_init")) return;
  block->launch->has_system_fence |= modifiers->scope == PTX_SCOPE_SYS;
  check_tick(block);
  CHECK_EACH_BIT(w, where->warps) {
    for (uint32_t lanes = where->lanes[w]; lanes != 0;) {
      uint32_t alike = take_alike(&block->warps[where->first_warp + w], &lanes);
      fence_lanes(block, where->first_warp + w, alike, where->instruction);
    }
  }
}

static void meet_in_warp(check_block *block, uint32_t w, uint32_t lanes) {
  check_warp *warp = &block->warps[w];
  uint32_t now = check_tick(block);
  if (block->has_views) {
    check_view all = {0};
    check_gather(block, w, lanes, &all);
    check_teach(block, w, lanes, &all);
    check_view_clear(block->launch, &all);
  }
  if ((warp->live & ~lanes) == 0) {
    warp->floor = now;
    return;
  }
  if (warp->met == NULL) {
    warp->met = check_needed(block->launch, mem_calloc(CHECK_LANES, sizeof *warp->met));
  }
  uint32_t times[CHECK_LANES];
  check_latest_meetings(warp, lanes, now, times);
  CHECK_EACH_BIT(lane, warp->met != NULL ? lanes : 0) {
    memcpy(warp->met[lane], times, sizeof times);
  }
}

static void meet_in_block(check_block *block) {
  block->floor = check_tick(block);
  for (uint32_t w = 0; block->has_views && w < block->warp_count; w++) {
    check_gather(block, w, check_lanes_of_warp(block->launch, w), &block->view);
    check_forget_views(block, &block->warps[w]);
  }
  block->has_views = false;
}

static void arrive(const vm_site *where, check_barrier *barrier) {
  CHECK_EACH_BIT(w, where->warps) {
    if (where->instruction->opcode == PTX_OP_BAR_ARRIVE) {
      check_snapshot(where->block_state, where->first_warp + w, where->lanes[w],
                     &barrier->passed_on);
    } else {
      barrier->waiting[where->first_warp + w] |= where->lanes[w];
    }
  }
}

static bool open_barrier(check_block *block, check_barrier *barrier) {
  uint32_t absent = 0;
  for (uint32_t w = 0; w < block->warp_count; w++) {
    absent |= block->warps[w].live & ~barrier->waiting[w];
  }
  if (absent == 0) meet_in_block(block);
  for (uint32_t w = 0; absent != 0 && w < block->warp_count; w++) {
    check_snapshot(block, w, barrier->waiting[w], &barrier->passed_on);
  }
  for (uint32_t w = 0; absent != 0 && w < block->warp_count; w++) {
    check_teach(block, w, barrier->waiting[w], &barrier->passed_on);
  }
  check_view_clear(block->launch, &barrier->passed_on);
  memset(barrier->waiting, 0, block->warp_count * sizeof *barrier->waiting);
  return absent == 0;
}

void check_order_arrive(check_block *block, uint32_t w, uint32_t lanes, bool releases,
                        check_scope distance, check_view *into) {
  if (releases) {
    check_snapshot(block, w, lanes, into);
    return;
  }
  check_view all = {0};
  check_snapshot(block, w, lanes, &all);
  check_clock_join(&block->launch->clocks, &into->clocks[CHECK_LOOSE], all.clocks[CHECK_KNOWN]);
  check_clock_join(&block->launch->clocks, &into->clocks[CHECK_LOOSE], all.clocks[CHECK_LOOSE]);
  check_published(block, w, lanes, distance, &into->clocks[CHECK_KNOWN]);
  check_view_clear(block->launch, &all);
}

static void arrive_in_cluster(const vm_site *where, bool releases) {
  check_block *block = where->block_state;
  CHECK_EACH_BIT(w, where->warps) {
    check_order_arrive(block, where->first_warp + w, where->lanes[w], releases, CHECK_CLUSTER,
                       &block->cluster->arriving);
  }
}

static void leave(const vm_site *where) {
  check_block *block = where->block_state;
  // Threads that have exited count as having arrived at the cluster's barrier.
  if (block->launch->is_clustered) arrive_in_cluster(where, true);
  CHECK_EACH_BIT(w, where->warps) { block->warps[where->first_warp + w].live &= ~where->lanes[w]; }
}

bool check_order_sync(const vm_site *where, const vm_sync_event *event) {
  check_block *block = where->block_state;
  check_cluster *cluster = block->cluster;
  check_barrier *barrier = &block->barriers[event->id % CHECK_BARRIERS];
  switch (event->kind) {
  case VM_SYNC_BARRIER_ARRIVE:
    block->used_barriers |= 1U << event->id % CHECK_BARRIERS;
    arrive(where, barrier);
    break;
  case VM_SYNC_BARRIER_COMPLETE: return open_barrier(block, barrier);
  case VM_SYNC_CLUSTER_ARRIVE:
    arrive_in_cluster(where, where->instruction->modifiers->order != PTX_ORDER_RELAXED);
    break;
  case VM_SYNC_CLUSTER_COMPLETE:
    check_view_assign(block->launch, &cluster->arrived, &cluster->arriving);
    break;
  case VM_SYNC_CLUSTER_WAIT: check_teach_site(where, &cluster->arrived); break;
  case VM_SYNC_WARP: // Shuffles, votes and matrix operations order no memory.
    CHECK_EACH_BIT(w, where->instruction->opcode == PTX_OP_BAR_WARP_SYNC ? where->warps : 0) {
      meet_in_warp(block, where->first_warp + w, where->lanes[w]);
    }
    break;
  case VM_SYNC_FENCE: fence(where); break;
  case VM_SYNC_EXIT: leave(where); break;
  default: break;
  }
  return false;
}

bool check_is_ordered(const check_block *block, uint32_t thread, uint64_t number, uint32_t other,
                      uint32_t time) {
  const check_warp *warp = &block->warps[thread / CHECK_LANES];
  if (number == block->number) {
    if (other == thread || time < block->floor) return true;
    if (other / CHECK_LANES == thread / CHECK_LANES &&
        (time < warp->floor ||
         (warp->met != NULL && time < warp->met[thread % CHECK_LANES][other % CHECK_LANES]))) {
      return true;
    }
  }
  return check_covers(block, thread, CHECK_KNOWN, number, other, time);
}

static void forget_fences(check_launch *launch, check_warp *warp) {
  for (uint32_t lane = 0; lane < CHECK_LANES; lane++) {
    for (int scope = 0; scope < CHECK_SCOPES; scope++) {
      check_clock_assign(&launch->clocks, &warp->fences[lane].others[scope], NULL);
    }
  }
  mem_free(warp->fences);
}

void check_order_end_block(check_block *block) {
  check_launch *launch = block->launch;
  for (check_warp *warp = block->warps; warp < block->warps + block->warp_count; warp++) {
    check_forget_views(block, warp);
    if (warp->fences != NULL) forget_fences(launch, warp);
    if (warp->met != NULL) mem_free(warp->met);
  }
  CHECK_EACH_BIT(id, block->used_barriers) {
    check_view_clear(launch, &block->barriers[id].passed_on);
    block->barriers[id] = (check_barrier){0};
  }
  check_view_clear(launch, &block->view);
  check_view_clear(launch, &block->led.arriving);
  check_view_clear(launch, &block->led.arrived);
}
