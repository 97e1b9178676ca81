// Keeps what has been released at each address.
#include "vm/observe/check/flags.h"

#include "vm/observe/check/runs.h"
#include "vm/observe/check/view.h"

// For each scope, what was released to it. The narrow ones hold for the latest block or cluster to
// release here.
typedef struct flag {
  check_clock *released[CHECK_SCOPES];
  uint64_t blocks[CHECK_SCOPES];
  uint32_t thread; // The latest to release, of blocks[CHECK_BLOCK].
} flag;

typedef struct visit {
  check_block *block;
  const check_site *site;
  check_shadow *shadow;
  uint32_t thread;
} visit;

static void clear(check_launch *launch, check_clock *clocks[CHECK_SCOPES]) {
  for (int scope = 0; scope < CHECK_SCOPES; scope++) {
    check_clock_assign(&launch->clocks, &clocks[scope], NULL);
  }
}

static void find_released(const visit *v, check_clock *released[CHECK_SCOPES]) {
  uint32_t w = v->thread / CHECK_LANES;
  uint32_t lane = 1U << v->thread % CHECK_LANES;
  check_view all = {0};
  if (v->site->releases) check_snapshot(v->block, w, lane, &all);
  for (int scope = 0; scope <= (int)v->site->scope; scope++) {
    check_clock_assign(&v->block->launch->clocks, &released[scope], all.clocks[CHECK_KNOWN]);
    if (!v->site->releases) check_published(v->block, w, lane, scope, &released[scope]);
  }
  check_view_clear(v->block->launch, &all);
}

static void write_flag(const visit *v, uint64_t address, check_clock *released[CHECK_SCOPES]) {
  check_launch *launch = v->block->launch;
  flag *at = released[CHECK_BLOCK] == NULL
                 ? check_map_find(&v->shadow->flags, address)
                 : check_needed(launch, check_map_open(&v->shadow->flags, address, sizeof *at));
  if (at == NULL) return;
  bool is_own = at->blocks[CHECK_BLOCK] == v->block->number && at->thread == v->thread;
  if (!v->site->is_atomic && !is_own) clear(launch, at->released);
  for (int scope = 0; scope < CHECK_SCOPES && released[scope] != NULL; scope++) {
    if (scope == CHECK_CLUSTER && !launch->is_clustered) continue;
    if ((int)check_distance(v->block, at->blocks[scope]) > scope) {
      check_clock_assign(&launch->clocks, &at->released[scope], NULL);
    }
    check_clock_join(&launch->clocks, &at->released[scope], released[scope]);
    at->blocks[scope] = v->block->number;
    at->thread = v->thread;
  }
}

// Adds to `news`. A flag carries no more than order, so a proxy fence is taken on trust.
static void read_flag(const visit *v, uint64_t address, check_view *news) {
  check_launch *launch = v->block->launch;
  const flag *at = check_map_find(&v->shadow->flags, address);
  for (int scope = 0; at != NULL && scope <= (int)v->site->scope; scope++) {
    if ((int)check_distance(v->block, at->blocks[scope]) > scope) continue;
    int level = v->site->acquires ? CHECK_KNOWN : CHECK_SEEN + scope;
    check_clock_join(&launch->clocks, &news->clocks[level], at->released[scope]);
    if (launch->has_proxy_fence) {
      check_clock_join(&launch->clocks, &news->clocks[CHECK_PROXIED], at->released[scope]);
    }
  }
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

// A vector is an access to each of its elements.
static bool visit_lane(const visit *v, uint64_t address, uint32_t size) {
  check_launch *launch = v->block->launch;
  check_clock *released[CHECK_SCOPES] = {0};
  check_view news = {0};
  if (v->site->writes) find_released(v, released);
  bool reaches_device = released[CHECK_DEVICE] != NULL;
  for (uint64_t at = address; at < address + size; at += v->site->element_bytes) {
    if (v->site->observes) read_flag(v, at, &news);
    if (v->site->writes) write_flag(v, at, released);
  }
  check_teach(v->block, v->thread / CHECK_LANES, 1U << v->thread % CHECK_LANES, &news);
  check_view_clear(launch, &news);
  clear(launch, released);
  return reaches_device;
}

bool check_flags_access(const vm_site *where, const vm_access_event *event, const check_site *site,
                        check_shadow *shadow) {
  check_block *block = where->block_state;
  bool reaches_device = false;
  block->launch->has_system_fence |= site->releases && site->is_system_scope;
  CHECK_EACH_BIT(w, where->warps) {
    const check_warp *warp = &block->warps[where->first_warp + w];
    uint32_t first = (where->first_warp + w) * CHECK_LANES;
    if (!site->writes) {
      note_poll(block, check_address_of(where, event, first + __builtin_ctz(where->lanes[w])));
    }
    bool may_release = site->releases || warp->views != NULL || warp->fences != NULL ||
                       block->view.clocks[CHECK_FENCED] != NULL;
    CHECK_EACH_BIT(lane, may_release || shadow->flags.count != 0 ? where->lanes[w] : 0) {
      const visit v = {block, site, shadow, first + lane};
      reaches_device |= visit_lane(&v, check_address_of(where, event, v.thread), event->size);
    }
  }
  return reaches_device;
}

void check_flags_free(check_launch *launch, check_shadow *shadow) {
  if (shadow->flags.count == 0) return;
  for (size_t i = 0; i < shadow->flags.capacity; i++) {
    flag *each = shadow->flags.slots[i].value;
    if (each != NULL) clear(launch, each->released);
  }
  check_map_free_values(&shadow->flags);
}
