// Joins, copies and queries the threads' views.
#include "vm/observe/check/view.h"

#include "base/mem.h"

static const check_view empty_view;

uint32_t check_tick(check_block *block) {
  if (block->now < block->launch->last_time) return ++block->now;
  check_lose_order(block->launch, PTXVM_ERROR_LIMIT);
  return block->now;
}

// Neighbouring levels tend to be alike, so one join serves a run of them.
void check_view_join(check_launch *launch, check_view *view, const check_view *other) {
  const check_view before = *view;
  for (int level = 0; level < CHECK_LEVELS; level++) {
    if (other->clocks[level] == NULL) continue;
    if (level > 0 && before.clocks[level] == before.clocks[level - 1] &&
        other->clocks[level] == other->clocks[level - 1]) {
      check_clock_assign(&launch->clocks, &view->clocks[level], view->clocks[level - 1]);
    } else {
      check_clock_join(&launch->clocks, &view->clocks[level], other->clocks[level]);
    }
  }
}

void check_view_assign(check_launch *launch, check_view *view, const check_view *other) {
  for (int level = 0; level < CHECK_LEVELS; level++) {
    if (view->clocks[level] == other->clocks[level]) continue;
    check_clock_assign(&launch->clocks, &view->clocks[level], other->clocks[level]);
  }
}

void check_view_clear(check_launch *launch, check_view *view) {
  check_view_assign(launch, view, &empty_view);
}

static bool are_alike(const check_view *a, const check_view *b) {
  return memcmp(a, b, sizeof *a) == 0;
}

// So do neighbouring lanes.
void check_teach(check_block *block, uint32_t w, uint32_t lanes, const check_view *news) {
  check_warp *warp = &block->warps[w];
  if (lanes == 0 || are_alike(news, &empty_view)) return;
  if (warp->views == NULL) {
    warp->views = check_needed(block->launch, mem_calloc(CHECK_LANES, sizeof *warp->views));
    if (warp->views == NULL) return;
  }
  block->has_views = true;
  while (lanes != 0) {
    check_view *first = &warp->views[check_take_bit(&lanes)];
    uint32_t alike = 0;
    while (lanes != 0 && are_alike(&warp->views[__builtin_ctz(lanes)], first)) {
      alike |= 1U << check_take_bit(&lanes);
    }
    check_view_join(block->launch, first, news);
    CHECK_EACH_BIT(lane, alike) { check_view_assign(block->launch, &warp->views[lane], first); }
  }
}

void check_teach_site(const vm_site *where, const check_view *news) {
  CHECK_EACH_BIT(w, where->warps) {
    check_teach(where->block_state, where->first_warp + w, where->lanes[w], news);
  }
}

// Adds to `into` what the lanes' own fences have published to a scope.
static void add_fences(check_block *block, uint32_t w, uint32_t lanes, check_scope scope,
                       bool only_sc, check_clock **into) {
  const check_warp *warp = &block->warps[w];
  check_clock_pool *pool = &block->launch->clocks;
  uint64_t keys = block->number * CHECK_KEYS;
  while (warp->fences != NULL && lanes != 0) {
    const check_fences *first = &warp->fences[__builtin_ctz(lanes)];
    uint32_t alike = 0;
    while (lanes != 0 && memcmp(&warp->fences[__builtin_ctz(lanes)], first, sizeof *first) == 0) {
      alike |= 1U << check_take_bit(&lanes);
    }
    uint32_t time = first->own[scope];
    if (time == 0 || (only_sc && (first->are_sc >> scope & 1) == 0)) continue;
    check_clock_join(pool, into, first->others[scope]);
    if (alike == check_lanes_of_warp(block->launch, w)) {
      check_clock_raise(pool, into, keys + CHECK_WARP_KEYS + w, time);
      return;
    }
    CHECK_EACH_BIT(lane, alike) {
      check_clock_raise(pool, into, keys + (uint64_t)w * CHECK_LANES + lane, time);
    }
  }
}

// Any two fence.sc are ordered, so one serves a flag that another thread writes after it.
void check_gather(check_block *block, uint32_t w, uint32_t lanes, check_view *into) {
  const check_warp *warp = &block->warps[w];
  const check_view *previous = &empty_view;
  CHECK_EACH_BIT(lane, warp->views != NULL ? lanes : 0) {
    const check_view *view = &warp->views[lane];
    if (!are_alike(view, previous)) check_view_join(block->launch, into, view);
    previous = view;
  }
  for (int scope = 0; warp->fences != NULL && scope < CHECK_SCOPES; scope++) {
    add_fences(block, w, lanes, scope, true, &into->clocks[CHECK_FENCED + scope]);
  }
}

void check_published(check_block *block, uint32_t w, uint32_t lanes, check_scope scope,
                     check_clock **into) {
  const check_warp *warp = &block->warps[w];
  check_clock_pool *pool = &block->launch->clocks;
  check_clock_join(pool, into, block->view.clocks[CHECK_FENCED + scope]);
  CHECK_EACH_BIT(lane, warp->views != NULL ? lanes : 0) {
    check_clock_join(pool, into, warp->views[lane].clocks[CHECK_FENCED + scope]);
  }
  add_fences(block, w, lanes, scope, false, into);
}

void check_latest_meetings(const check_warp *warp, uint32_t lanes, uint32_t now,
                           uint32_t times[CHECK_LANES]) {
  for (uint32_t other = 0; other < CHECK_LANES; other++) times[other] = (lanes >> other & 1) * now;
  CHECK_EACH_BIT(lane, warp->met != NULL ? lanes : 0) {
    for (uint32_t other = 0; other < CHECK_LANES; other++) {
      if (warp->met[lane][other] > times[other]) times[other] = warp->met[lane][other];
    }
  }
}

// With `now` 0, the lanes' own accesses count only as far as a meeting has covered them.
static void add_knowledge(check_block *block, uint32_t w, uint32_t lanes, uint32_t now,
                          check_view *into) {
  if (lanes == 0) return;
  const check_warp *warp = &block->warps[w];
  check_clock_pool *pool = &block->launch->clocks;
  uint64_t keys = block->number * CHECK_KEYS;
  uint32_t warp_time = now != 0 && (warp->live & ~lanes) == 0 ? now : warp->floor;
  uint32_t times[CHECK_LANES];
  check_latest_meetings(warp, lanes, now, times);

  check_clock *own = NULL;
  check_clock_raise(pool, &own, keys + CHECK_BLOCK_KEY, block->floor);
  if (warp_time > block->floor)
    check_clock_raise(pool, &own, keys + CHECK_WARP_KEYS + w, warp_time);
  for (uint32_t lane = 0; lane < CHECK_LANES; lane++) {
    if (times[lane] <= warp_time || times[lane] <= block->floor) continue;
    check_clock_raise(pool, &own, keys + (uint64_t)w * CHECK_LANES + lane, times[lane]);
  }
  check_view_join(block->launch, into, &block->view);
  check_gather(block, w, lanes, into);
  check_clock_join(pool, &into->clocks[CHECK_KNOWN], own);
  check_clock_assign(pool, &own, NULL);
}

void check_recall(check_block *block, uint32_t w, uint32_t lanes, check_view *into) {
  add_knowledge(block, w, lanes, 0, into);
}

void check_snapshot(check_block *block, uint32_t w, uint32_t lanes, check_view *into) {
  if (lanes != 0) add_knowledge(block, w, lanes, check_tick(block), into);
}

uint32_t check_time_known(const check_block *block, uint32_t thread, int level, uint64_t key) {
  const check_view *views = block->warps[thread / CHECK_LANES].views;
  uint32_t own = views ? check_clock_time(views[thread % CHECK_LANES].clocks[level], key) : 0;
  return (uint32_t)max_u64(own, check_clock_time(block->view.clocks[level], key));
}

bool check_covers(const check_block *block, uint32_t thread, int level, uint64_t number,
                  uint32_t other, uint32_t time) {
  uint64_t keys = number * CHECK_KEYS;
  return time < check_time_known(block, thread, level, keys + CHECK_BLOCK_KEY) ||
         time <
             check_time_known(block, thread, level, keys + CHECK_WARP_KEYS + other / CHECK_LANES) ||
         time < check_time_known(block, thread, level, keys + other);
}

void check_forget_views(check_block *block, check_warp *warp) {
  if (warp->views == NULL) return;
  for (uint32_t lane = 0; lane < CHECK_LANES; lane++) {
    check_view_clear(block->launch, &warp->views[lane]);
  }
  mem_free(warp->views);
  warp->views = NULL;
}
