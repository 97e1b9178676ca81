// What each thread knows of the others' progress, and how it passes that on.
//
// A barrier of a whole block or warp only raises a time, its floor. All else passes vector clocks
// along. A clock has a key for each thread, for each warp and for the whole of each block, and more
// for the asynchronous operations that each block issues.
#ifndef VM_OBSERVE_CHECK_VIEW_H
#define VM_OBSERVE_CHECK_VIEW_H

#include "vm/observe/check/state.h"

enum {
  CHECK_WARP_KEYS = VM_MAX_BLOCK_THREADS,
  CHECK_BLOCK_KEY = CHECK_WARP_KEYS + CHECK_WARPS,
  CHECK_WARPGROUP_KEYS,
  CHECK_MBARRIER_KEYS = 1 << 19,
  CHECK_KEYS = 1 << 20, // For each block.
};

// Advances the block's time, and gives the new one.
uint32_t check_tick(check_block *block);

void check_view_join(check_launch *launch, check_view *view, const check_view *other);
void check_view_assign(check_launch *launch, check_view *view, const check_view *other);
void check_view_clear(check_launch *launch, check_view *view);

// In all of these, `lanes` are of the block's warp `w`.
void check_teach(check_block *block, uint32_t w, uint32_t lanes, const check_view *news);
void check_teach_site(const vm_site *where, const check_view *news);

// Each adds to `into`: what the lanes know beyond their block's view; all that they know, but for
// their own latest accesses; and those too.
void check_gather(check_block *block, uint32_t w, uint32_t lanes, check_view *into);
void check_recall(check_block *block, uint32_t w, uint32_t lanes, check_view *into);
void check_snapshot(check_block *block, uint32_t w, uint32_t lanes, check_view *into);

// Adds to `into` what the lanes' fences, and those that they know of, have published to `scope`.
void check_published(check_block *block, uint32_t w, uint32_t lanes, check_scope scope,
                     check_clock **into);

// For each lane of the warp, the time before which one of `lanes` knows its accesses: `now` for
// those lanes themselves.
void check_latest_meetings(const check_warp *warp, uint32_t lanes, uint32_t now,
                           uint32_t times[CHECK_LANES]);

// What `thread` has for a key at one level of its view.
uint32_t check_time_known(const check_block *block, uint32_t thread, int level, uint64_t key);

// Whether that level covers what thread `other` of block `number` did at `time`.
bool check_covers(const check_block *block, uint32_t thread, int level, uint64_t number,
                  uint32_t other, uint32_t time);

void check_forget_views(check_block *block, check_warp *warp);

#endif
