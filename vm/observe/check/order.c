// Tracks what each thread knows of the others' progress.
#include "vm/observe/check/order.h"

#include "base/hash.h"
#include "vm/observe/check/runs.h"

// A clock has a key for each thread, for each warp and for the whole of each block.
enum { WARP_KEYS = VM_MAX_BLOCK_THREADS, BLOCK_KEY = WARP_KEYS + CHECK_WARPS, KEYS = 2048 };

// A flag, lock, counter or mbarrier.
typedef struct check_channel {
  uint64_t address;
  check_view for_all;   // At an mbarrier: from the phases that are complete.
  check_view for_block; // At an mbarrier: from all arrivals.
  uint64_t block;
  UT_hash_handle hh;
} check_channel;

static const check_view empty_view;

static void join_view(check_block *block, check_view *view, const check_view *other) {
  check_clock_pool *pool = &block->launch->clocks;
  const check_view before = *view;
  for (int level = 0; level < CHECK_LEVELS; level++) {
    if (level > 0 && before.clocks[level] == before.clocks[level - 1] &&
        other->clocks[level] == other->clocks[level - 1]) {
      check_clock_assign(pool, &view->clocks[level], view->clocks[level - 1]);
    } else {
      check_clock_join(pool, &view->clocks[level], other->clocks[level]);
    }
  }
}

static void assign_view(check_launch *launch, check_view *view, const check_view *other) {
  for (int level = 0; level < CHECK_LEVELS; level++) {
    check_clock_assign(&launch->clocks, &view->clocks[level], other->clocks[level]);
  }
}

static void clear_view(check_launch *launch, check_view *view) {
  assign_view(launch, view, &empty_view);
}

// The view in which `level` and all before it hold `clock`. It takes no reference.
static check_view view_down_to(check_clock *clock, int level) {
  check_view view = {0};
  for (int i = 0; i <= level; i++) view.clocks[i] = clock;
  return view;
}

static uint32_t tick(check_block *block) {
  check_launch *launch = block->launch;
  if (block->now < launch->last_time) return ++block->now;
  launch->checker->status = PTXVM_ERROR_LIMIT;
  launch->lost_order = true;
  return block->now;
}

static void *keep_order(check_block *block, void *allocated) {
  if (allocated == NULL) block->launch->lost_order = true;
  return check_allocated(block->launch->checker, allocated);
}

// Lanes tend to know the same, so one join serves a run of them.
static void teach(check_block *block, check_warp *warp, uint32_t lanes, const check_view *news) {
  if (news->clocks[CHECK_KNOWN] == NULL || lanes == 0) return;
  if (warp->views == NULL) {
    warp->views = keep_order(block, mem_calloc(CHECK_LANES, sizeof *warp->views));
    if (warp->views == NULL) return;
  }
  block->has_views = true;
  while (lanes != 0) {
    check_view *first = &warp->views[check_take_bit(&lanes)];
    uint32_t alike = 0;
    while (lanes != 0 && memcmp(&warp->views[__builtin_ctz(lanes)], first, sizeof *first) == 0) {
      alike |= 1U << check_take_bit(&lanes);
    }
    join_view(block, first, news);
    while (alike != 0) assign_view(block->launch, &warp->views[check_take_bit(&alike)], first);
  }
}

static void gather(check_block *block, const check_warp *warp, uint32_t lanes, check_view *into) {
  const check_view *previous = &empty_view;
  while (warp->views != NULL && lanes != 0) {
    const check_view *view = &warp->views[check_take_bit(&lanes)];
    if (memcmp(view, previous, sizeof *view) != 0) join_view(block, into, view);
    previous = view;
  }
}

// For each lane of the warp, the time before which one of `lanes` knows its accesses.
static void latest_meetings(const check_warp *warp, uint32_t lanes, uint32_t now,
                            uint32_t times[CHECK_LANES]) {
  for (uint32_t other = 0; other < CHECK_LANES; other++) times[other] = (lanes >> other & 1) * now;
  while (warp->met != NULL && lanes != 0) {
    const uint32_t *row = warp->met[check_take_bit(&lanes)];
    for (uint32_t other = 0; other < CHECK_LANES; other++) {
      if (row[other] > times[other]) times[other] = row[other];
    }
  }
}

// Adds to `into` all that some lanes of warp `w` have done and know.
static void snapshot(check_block *block, uint32_t w, uint32_t lanes, check_view *into) {
  if (lanes == 0) return;
  const check_warp *warp = &block->warps[w];
  check_clock_pool *pool = &block->launch->clocks;
  uint64_t keys = block->number * KEYS;
  uint32_t now = tick(block);
  uint32_t warp_time = (warp->live & ~lanes) == 0 ? now : warp->floor;
  uint32_t times[CHECK_LANES];
  latest_meetings(warp, lanes, now, times);

  check_clock *own = NULL;
  check_clock_raise(pool, &own, keys + BLOCK_KEY, block->floor);
  if (warp_time > block->floor) check_clock_raise(pool, &own, keys + WARP_KEYS + w, warp_time);
  for (uint32_t lane = 0; lane < CHECK_LANES; lane++) {
    if (times[lane] <= warp_time || times[lane] <= block->floor) continue;
    check_clock_raise(pool, &own, keys + (uint64_t)w * CHECK_LANES + lane, times[lane]);
  }
  join_view(block, into, &block->view);
  gather(block, warp, lanes, into);
  check_clock_join(pool, &into->clocks[CHECK_KNOWN], own);
  check_clock_assign(pool, &own, NULL);
}

static void snapshot_site(const vm_site *where, check_view *into) {
  for (uint32_t warps = where->warps; warps != 0;) {
    uint32_t w = check_take_bit(&warps);
    snapshot(where->block_state, where->first_warp + w, where->lanes[w], into);
  }
}

static void teach_site(const vm_site *where, const check_view *news) {
  check_block *block = where->block_state;
  for (uint32_t warps = where->warps; warps != 0;) {
    uint32_t w = check_take_bit(&warps);
    teach(block, &block->warps[where->first_warp + w], where->lanes[w], news);
  }
}

// As on the GPU, a fence covers all the lanes of a warp that execute it together.
static void fence(const vm_site *where) {
  check_block *block = where->block_state;
  bool is_narrow = where->instruction->modifiers->scope == PTX_SCOPE_CTA;
  for (uint32_t warps = where->warps; warps != 0;) {
    uint32_t w = check_take_bit(&warps);
    check_view all = {0};
    snapshot(block, where->first_warp + w, where->lanes[w], &all);
    check_view fenced = view_down_to(all.clocks[CHECK_KNOWN],
                                     is_narrow ? CHECK_FENCED_FOR_BLOCK : CHECK_FENCED_FOR_ALL);
    teach(block, &block->warps[where->first_warp + w], where->lanes[w], &fenced);
    clear_view(block->launch, &all);
  }
}

static void meet_in_warp(check_block *block, check_warp *warp, uint32_t lanes) {
  uint32_t now = tick(block);
  if (block->has_views) {
    check_view all = {0};
    gather(block, warp, lanes, &all);
    teach(block, warp, lanes, &all);
    clear_view(block->launch, &all);
  }
  if ((warp->live & ~lanes) == 0) {
    warp->floor = now;
    return;
  }
  if (warp->met == NULL) warp->met = keep_order(block, mem_calloc(CHECK_LANES, sizeof *warp->met));
  uint32_t times[CHECK_LANES];
  latest_meetings(warp, lanes, now, times);
  while (warp->met != NULL && lanes != 0) {
    memcpy(warp->met[check_take_bit(&lanes)], times, sizeof times);
  }
}

static void forget_views(check_block *block, check_warp *warp) {
  if (warp->views == NULL) return;
  for (uint32_t lane = 0; lane < CHECK_LANES; lane++) {
    clear_view(block->launch, &warp->views[lane]);
  }
  mem_free(warp->views);
  warp->views = NULL;
}

static void meet_in_block(check_block *block) {
  block->floor = tick(block);
  for (uint32_t w = 0; block->has_views && w < block->warp_count; w++) {
    gather(block, &block->warps[w], UINT32_MAX, &block->view);
    forget_views(block, &block->warps[w]);
  }
  block->has_views = false;
}

static void arrive(const vm_site *where, check_barrier *barrier) {
  if (where->instruction->opcode == PTX_OP_BAR_ARRIVE) {
    snapshot_site(where, &barrier->passed_on);
    return;
  }
  for (uint32_t warps = where->warps; warps != 0;) {
    uint32_t w = check_take_bit(&warps);
    barrier->waiting[where->first_warp + w] |= where->lanes[w];
  }
}

static bool open_barrier(check_block *block, check_barrier *barrier) {
  uint32_t absent = 0;
  for (uint32_t w = 0; w < block->warp_count; w++) {
    absent |= block->warps[w].live & ~barrier->waiting[w];
  }
  if (absent == 0) meet_in_block(block);
  for (uint32_t w = 0; absent != 0 && w < block->warp_count; w++) {
    snapshot(block, w, barrier->waiting[w], &barrier->passed_on);
  }
  for (uint32_t w = 0; absent != 0 && w < block->warp_count; w++) {
    teach(block, &block->warps[w], barrier->waiting[w], &barrier->passed_on);
  }
  if (barrier->passed_on.clocks[CHECK_KNOWN] != NULL)
    clear_view(block->launch, &barrier->passed_on);
  memset(barrier->waiting, 0, sizeof barrier->waiting);
  return absent == 0;
}

static check_channel *find_channel(const check_shadow *shadow, uint64_t address) {
  check_channel *channel = NULL;
  HASH_FIND(hh, shadow->channels, &address, sizeof address, channel);
  return channel;
}

static check_channel *open_channel(check_block *block, check_shadow *shadow, uint64_t address) {
  check_channel *channel = find_channel(shadow, address);
  if (channel != NULL) return channel;
  channel = keep_order(block, mem_calloc(1, sizeof *channel));
  if (channel == NULL) return NULL;
  channel->address = address;
  HASH_ADD(hh, shadow->channels, address, sizeof address, channel);
  if (HASH_ADDED(channel)) return channel;
  mem_free(channel);
  return keep_order(block, NULL);
}

static void use_mbarrier(const vm_site *where, const vm_sync_event *event) {
  check_block *owner = event->shared_block_state;
  check_channel *channel = owner != NULL ? open_channel(owner, &owner->shadow, event->id) : NULL;
  if (channel == NULL) return;
  if (event->kind == VM_SYNC_MBARRIER_ARRIVE) {
    snapshot_site(where, &channel->for_block);
  } else if (event->kind == VM_SYNC_MBARRIER_COMPLETE) {
    assign_view(owner->launch, &channel->for_all, &channel->for_block);
  } else {
    teach_site(where, &channel->for_all);
  }
}

static void leave(const vm_site *where) {
  check_block *block = where->block_state;
  // Threads that have exited count as having arrived at the cluster's barrier.
  if (block->launch->is_clustered) snapshot_site(where, &block->leader->cluster_arriving);
  for (uint32_t warps = where->warps; warps != 0;) {
    uint32_t w = check_take_bit(&warps);
    block->warps[where->first_warp + w].live &= ~where->lanes[w];
  }
}

bool check_order_sync(const vm_site *where, const vm_sync_event *event) {
  check_block *block = where->block_state;
  check_block *leader = block->leader;
  check_barrier *barrier = &block->barriers[event->id % CHECK_BARRIERS];
  switch (event->kind) {
  case VM_SYNC_BARRIER_ARRIVE: arrive(where, barrier); break;
  case VM_SYNC_BARRIER_COMPLETE: return open_barrier(block, barrier);
  case VM_SYNC_CLUSTER_ARRIVE: snapshot_site(where, &leader->cluster_arriving); break;
  case VM_SYNC_CLUSTER_COMPLETE:
    assign_view(block->launch, &leader->cluster_arrived, &leader->cluster_arriving);
    break;
  case VM_SYNC_CLUSTER_WAIT: teach_site(where, &leader->cluster_arrived); break;
  case VM_SYNC_WARP:
    for (uint32_t warps = where->warps; warps != 0;) {
      uint32_t w = check_take_bit(&warps);
      meet_in_warp(block, &block->warps[where->first_warp + w], where->lanes[w]);
    }
    break;
  case VM_SYNC_FENCE: fence(where); break;
  case VM_SYNC_MBARRIER_ARRIVE:
  case VM_SYNC_MBARRIER_COMPLETE:
  case VM_SYNC_MBARRIER_PASS: use_mbarrier(where, event); break;
  case VM_SYNC_EXIT: leave(where); break;
  case VM_SYNC_MBARRIER_INIT:
  case VM_SYNC_MBARRIER_EXPECT:
  case VM_SYNC_WARP_MISMATCH: break;
  }
  return false;
}

static void acquire(check_block *block, uint32_t thread, const check_channel *channel) {
  if (channel == NULL) return;
  check_warp *warp = &block->warps[thread / CHECK_LANES];
  uint32_t lane = 1U << thread % CHECK_LANES;
  teach(block, warp, lane, &channel->for_all);
  if (channel->block == block->number) teach(block, warp, lane, &channel->for_block);
}

static void release(check_block *block, const check_view *view, check_shadow *shadow,
                    uint64_t address) {
  check_clock *for_block = view->clocks[CHECK_FENCED_FOR_BLOCK];
  check_clock *for_all = view->clocks[CHECK_FENCED_FOR_ALL];
  check_channel *channel = for_block != NULL ? open_channel(block, shadow, address) : NULL;
  if (channel == NULL) return;
  check_view published = view_down_to(for_all, CHECK_FENCED_FOR_ALL);
  join_view(block, &channel->for_all, &published);
  if (for_block == for_all) return;
  if (channel->block != block->number) clear_view(block->launch, &channel->for_block);
  channel->block = block->number;
  published = view_down_to(for_block, CHECK_FENCED_FOR_BLOCK);
  join_view(block, &channel->for_block, &published);
}

bool check_was_polled(const check_block *block, uint64_t address) {
  for (uint32_t i = 0; i < min_u64(block->poll_count, CHECK_POLLED_ADDRESSES); i++) {
    if (block->polled[i] == address) return true;
  }
  return false;
}

static void note_poll(check_block *block, uint64_t address) {
  if (check_was_polled(block, address)) return;
  block->polled[block->poll_count++ % CHECK_POLLED_ADDRESSES] = address;
}

void check_order_access(const vm_site *where, const vm_access_event *event, const check_site *site,
                        check_shadow *shadow) {
  check_block *block = where->block_state;
  if (site->releases) fence(where);
  for (uint32_t warps = where->warps; warps != 0;) {
    uint32_t w = check_take_bit(&warps);
    const check_warp *warp = &block->warps[where->first_warp + w];
    uint32_t first = (where->first_warp + w) * CHECK_LANES;
    if (!site->writes) {
      note_poll(block, check_address_of(where, event, first + __builtin_ctz(where->lanes[w])));
    }
    bool has_news = warp->views != NULL || block->view.clocks[CHECK_FENCED_FOR_BLOCK] != NULL;
    if (!has_news && shadow->channels == NULL) continue;
    for (uint32_t lanes = where->lanes[w]; lanes != 0;) {
      uint32_t lane = check_take_bit(&lanes);
      uint64_t address = check_address_of(where, event, first + lane);
      if (site->writes) release(block, &block->view, shadow, address);
      if (site->writes && warp->views) release(block, &warp->views[lane], shadow, address);
      if (site->acquires) acquire(block, first + lane, find_channel(shadow, address));
    }
  }
}

static bool covers(const check_clock *clock, uint64_t block, uint32_t thread, uint32_t time) {
  uint64_t keys = block * KEYS;
  return time < check_clock_time(clock, keys + BLOCK_KEY) ||
         time < check_clock_time(clock, keys + WARP_KEYS + thread / CHECK_LANES) ||
         time < check_clock_time(clock, keys + thread);
}

bool check_is_ordered(const check_block *block, uint32_t thread, check_stamp earlier) {
  const check_launch *launch = block->launch;
  const check_warp *warp = &block->warps[thread / CHECK_LANES];
  uint32_t lane = thread % CHECK_LANES;
  uint64_t other_block = check_stamp_block(launch, earlier);
  uint32_t other = check_stamp_thread(earlier);
  uint32_t time = check_stamp_time(launch, earlier);
  if (other_block == block->number) {
    if (other == thread || time < block->floor) return true;
    if (other / CHECK_LANES == thread / CHECK_LANES &&
        (time < warp->floor || (warp->met && time < warp->met[lane][other % CHECK_LANES]))) {
      return true;
    }
  }
  return launch->lost_order || launch->clocks.failed ||
         covers(block->view.clocks[CHECK_KNOWN], other_block, other, time) ||
         (warp->views && covers(warp->views[lane].clocks[CHECK_KNOWN], other_block, other, time));
}

void check_order_free_block(check_block *block) {
  for (uint32_t w = 0; w < block->warp_count; w++) {
    forget_views(block, &block->warps[w]);
    mem_free(block->warps[w].met);
  }
  if (block->launch->clocks.nodes.chunks == NULL) return; // The launch has made no clock.
  for (size_t i = 0; i < CHECK_BARRIERS; i++) {
    clear_view(block->launch, &block->barriers[i].passed_on);
  }
  clear_view(block->launch, &block->view);
  clear_view(block->launch, &block->cluster_arriving);
  clear_view(block->launch, &block->cluster_arrived);
}

void check_order_free_channels(check_launch *launch, check_shadow *shadow) {
  check_channel *channel = shadow->channels;
  HASH_CLEAR(hh, shadow->channels);
  while (channel != NULL) {
    check_channel *next = channel->hh.next;
    clear_view(launch, &channel->for_all);
    clear_view(launch, &channel->for_block);
    mem_free(channel);
    channel = next;
  }
}
