// Logs the waits of each warp, so that an access's time of issue leads to its time of completion.
#include "vm/observe/check/async.h"

#include "base/mem.h"
#include "vm/observe/check/findings.h"
#include "vm/observe/check/order.h"
#include "vm/observe/check/site.h"

enum {
  KEPT_GROUPS = 64,
  WARPGROUP_WARPS = 4,
  RANK_KEYS = CHECK_MBARRIER_KEYS / CHECK_CLUSTER_BLOCKS
};

// A bulk operation's reads can be awaited before its writes. SIGNALLED ones have an mbarrier.
typedef enum queue { COPIES, BULK_READS, BULK_WRITES, MATRICES, SIGNALLED, QUEUES } queue;

// What `lanes` issued before `bound` was over at `time`. With a key, it is over for those whose
// clocks have that time there.
typedef struct ending {
  uint32_t bound;
  uint32_t time;
  uint32_t lanes;
  uint32_t key;
} ending;

typedef struct log {
  ending *items; // In order of time.
  size_t count;
  size_t capacity;
} log;

// The times of each lane's latest commits.
typedef struct groups {
  uint32_t counts[CHECK_LANES];
  uint32_t times[KEPT_GROUPS][CHECK_LANES];
} groups;

typedef struct check_queues {
  log logs[QUEUES];
  groups *groups[SIGNALLED];
} check_queues;

static check_queues *queues_of(check_block *block, uint32_t w) {
  check_warp *warp = &block->warps[w];
  if (warp->queues == NULL) {
    warp->queues = check_needed(block->launch, mem_calloc(1, sizeof *warp->queues));
  }
  return warp->queues;
}

static void append(check_block *block, uint32_t w, queue which, ending added) {
  check_queues *queues = queues_of(block, w);
  if (queues == NULL) return;
  log *to = &queues->logs[which];
  ending *last = to->count != 0 ? &to->items[to->count - 1] : NULL;
  if (last && last->bound == added.bound && last->time == added.time && last->key == added.key) {
    last->lanes |= added.lanes;
  } else if (mem_reserve(&to->items, &to->capacity, to->count + 1, sizeof added) == PTXVM_OK) {
    to->items[to->count++] = added;
  } else {
    check_needed(block->launch, NULL);
  }
}

static groups *groups_of(check_block *block, uint32_t w, vm_async_kind kind) {
  check_queues *queues = queues_of(block, w);
  if (queues == NULL) return NULL;
  queue which = kind == VM_ASYNC_BULK ? BULK_READS : COPIES;
  groups **place = &queues->groups[kind == VM_ASYNC_MATRIX ? MATRICES : which];
  if (*place == NULL) *place = check_needed(block->launch, mem_calloc(1, sizeof **place));
  return *place;
}

static void commit(check_block *block, uint32_t w, uint32_t lanes, vm_async_kind kind) {
  groups *of = groups_of(block, w, kind);
  CHECK_EACH_BIT(lane, of != NULL ? lanes : 0) {
    of->times[of->counts[lane]++ % KEPT_GROUPS][lane] = block->now;
  }
}

// Every thread of a warpgroup learns that the whole operation is over.
static void end_matrices(check_block *block, uint32_t w, uint32_t lanes, uint32_t bound) {
  check_view news = {0};
  check_clock_raise(&block->launch->clocks, &news.clocks[CHECK_KNOWN],
                    block->number * CHECK_KEYS + CHECK_WARPGROUP_KEYS + w / WARPGROUP_WARPS, bound);
  check_teach(block, w, lanes, &news);
  check_view_clear(block->launch, &news);
}

static uint32_t bound_of(const groups *of, uint32_t lane, uint32_t left) {
  uint32_t count = of->counts[lane];
  return count > left ? of->times[(count - left - 1) % KEPT_GROUPS][lane] : 0;
}

static void wait_for(check_block *block, uint32_t w, uint32_t lanes, const vm_async_event *event) {
  const groups *of = groups_of(block, w, event->kind);
  uint32_t left = (uint32_t)min_u64(event->groups_left, KEPT_GROUPS - 1);
  while (of != NULL && lanes != 0) {
    ending end = {.bound = bound_of(of, (uint32_t)__builtin_ctz(lanes), left), .time = block->now};
    while (lanes != 0 && bound_of(of, (uint32_t)__builtin_ctz(lanes), left) == end.bound) {
      end.lanes |= 1U << check_take_bit(&lanes);
    }
    if (end.bound == 0) continue;
    if (event->kind == VM_ASYNC_MATRIX) end_matrices(block, w, end.lanes, end.bound);
    if (event->kind == VM_ASYNC_COPY) append(block, w, COPIES, end);
    if (event->kind == VM_ASYNC_BULK) append(block, w, BULK_READS, end);
    if (event->kind == VM_ASYNC_BULK && !event->reads_only) append(block, w, BULK_WRITES, end);
  }
}

static uint32_t mbarrier_key(const check_block *owner, uint32_t offset) {
  return CHECK_MBARRIER_KEYS + owner->rank * RANK_KEYS + offset / sizeof(uint64_t) % RANK_KEYS;
}

// Each has a time of its own, which the map holds in place of a pointer.
static void issue(const vm_site *where, const vm_async_event *event) {
  check_block *block = where->block_state;
  if (event->mbarrier_block_state == NULL && event->kind != VM_ASYNC_ARRIVAL) return;
  uint32_t bound = check_tick(block) + (event->kind != VM_ASYNC_ARRIVAL);
  if (!check_map_put(&block->cluster->in_flight, event->id, vm_host_pointer(bound))) {
    check_needed(block->launch, NULL);
  }
  CHECK_EACH_BIT(w, event->kind != VM_ASYNC_ARRIVAL ? where->warps : 0) {
    uint32_t key = mbarrier_key(event->mbarrier_block_state, event->mbarrier);
    append(block, where->first_warp + w, SIGNALLED, (ending){bound, bound, where->lanes[w], key});
  }
}

void check_async_signal(const vm_site *where, const vm_sync_event *event, check_clock **phase) {
  check_block *block = where->block_state;
  uint32_t bound = (uint32_t)(uintptr_t)check_map_find(&block->cluster->in_flight, event->async_id);
  uint32_t key = mbarrier_key(event->shared_block_state, event->id);
  bool is_arrival = where->instruction->opcode == PTX_OP_CP_ASYNC_MBARRIER_ARRIVE;
  uint32_t time = is_arrival ? block->now : bound;
  check_clock_raise(&block->launch->clocks, phase, block->number * CHECK_KEYS + key, time);
  CHECK_EACH_BIT(w, is_arrival ? where->warps : 0) {
    append(block, where->first_warp + w, COPIES, (ending){bound, time, where->lanes[w], key});
  }
}

static void report_touch(const vm_site *where, const vm_async_event *event) {
  const check_site *site = check_site_of(where, false);
  if (site == NULL) return;
  check_stamp stamp = check_stamp_now(where->block_state, site, check_first_thread(where));
  check_report(check_launch_of(where), &(check_incident){PTXVM_FINDING_RACE, .stamp = stamp},
               "the accumulator %s of an asynchronous wgmma is touched before the wait for it; "
               "put wgmma.wait_group first",
               event->accumulator != NULL ? event->accumulator->name : "");
}

void check_async(const vm_site *where, const vm_async_event *event) {
  check_block *block = where->block_state;
  if (event->stage == VM_ASYNC_ISSUE) issue(where, event);
  if (event->stage == VM_ASYNC_TOUCH) report_touch(where, event);
  if (event->stage != VM_ASYNC_COMMIT && event->stage != VM_ASYNC_WAIT) return;
  check_tick(block);
  CHECK_EACH_BIT(w, where->warps) {
    if (event->stage == VM_ASYNC_COMMIT) {
      commit(block, where->first_warp + w, where->lanes[w], event->kind);
    } else {
      wait_for(block, where->first_warp + w, where->lanes[w], event);
    }
  }
}

// The first ending that is later than `time`.
static size_t search(const log *in, uint32_t time) {
  size_t low = 0;
  size_t high = in->count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (in->items[middle].time > time) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

typedef struct query {
  const check_block *block;
  uint32_t thread;
  bool loosely;
  uint64_t issuer;
  uint32_t other;
} query;

static bool knows(const query *q, uint32_t key, uint32_t time) {
  uint64_t whole = q->issuer * CHECK_KEYS + key;
  if (key != 0) {
    return time <= check_time_known(q->block, q->thread, CHECK_KNOWN, whole) ||
           (q->loosely && time <= check_time_known(q->block, q->thread, CHECK_LOOSE, whole));
  }
  return check_is_ordered(q->block, q->thread, q->issuer, q->other, time) ||
         (q->loosely && check_covers(q->block, q->thread, CHECK_LOOSE, q->issuer, q->other, time));
}

bool check_async_is_over(const check_block *block, uint32_t thread, check_stamp earlier,
                         bool loosely) {
  const check_launch *launch = block->launch;
  const check_site *site = check_stamp_site(launch, earlier);
  const query q = {block, thread, loosely, check_stamp_block(launch, earlier),
                   check_stamp_thread(earlier)};
  uint32_t time = check_stamp_time(launch, earlier);
  uint32_t w = q.other / CHECK_LANES;
  uint32_t lane = 1U << q.other % CHECK_LANES;
  if (site->instruction->opcode == PTX_OP_WGMMA_MMA_ASYNC) {
    return knows(&q, CHECK_WARPGROUP_KEYS + w / WARPGROUP_WARPS, time + 1);
  }
  // The waits of another cluster are gone with it, so they are taken on trust.
  const check_block *issuer = check_neighbour(block, q.issuer);
  if (issuer == NULL) return knows(&q, 0, time);
  const check_queues *queues = issuer->warps[w].queues;
  if (queues == NULL) return false;

  const log *in = &queues->logs[SIGNALLED];
  size_t i = search(in, time);
  bool is_copy = site->instruction->opcode == PTX_OP_CP_ASYNC;
  if (!is_copy && i < in->count && in->items[i].time == time + 1 && (in->items[i].lanes & lane)) {
    return knows(&q, in->items[i].key, time + 1);
  }
  queue bulk = site->writes ? BULK_WRITES : BULK_READS;
  in = &queues->logs[is_copy ? COPIES : bulk];
  for (i = search(in, time); i < in->count; i++) {
    const ending *end = &in->items[i];
    if (end->bound <= time || (end->lanes & lane) == 0) continue;
    if (knows(&q, end->key, end->time)) return true;
    if (end->key == 0) break; // Whoever knows of a later wait knows of this one.
  }
  return false;
}

const char *check_async_cure(const check_site *site) {
  if (site->instruction->opcode == PTX_OP_WGMMA_MMA_ASYNC) return "wgmma.wait_group";
  if (site->instruction->opcode == PTX_OP_CP_ASYNC) return "cp.async.wait_group";
  return site->instruction->modifiers->space == PTX_SPACE_GLOBAL ? "cp.async.bulk.wait_group"
                                                                 : "the wait on its mbarrier";
}

void check_async_end_block(check_block *block) {
  if (!block->launch->traits.has_async) return;
  for (uint32_t w = 0; w < block->warp_count; w++) {
    check_queues *queues = block->warps[w].queues;
    for (int i = 0; queues != NULL && i < QUEUES; i++) mem_free(queues->logs[i].items);
    for (int i = 0; queues != NULL && i < SIGNALLED; i++) mem_free(queues->groups[i]);
    mem_free(queues);
  }
  check_map_free(&block->led.in_flight);
}
