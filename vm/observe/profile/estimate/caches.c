// Both caches keep 128-byte lines of four sectors, in sets that drop the least recently used.
#include "vm/observe/profile/estimate/caches.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/mem.h"
#include "vm/observe/profile/estimate/h100.h"
#include "vm/observe/profile/traffic.h"

enum {
  WAYS = 16,
  FILL_STEPS = 2, // A line that was asked for so few accesses ago is still on its way.
  LOW_HALF = 0x3,
  HIGH_HALF = 0xC,
};

// The copies from which `run --repeat` puts buffers back lie so many lines further on.
#define SAVED_LINES (UINT64_C(1) << 58)

typedef struct cached_line {
  uint64_t line;
  uint64_t used;    // 0 where the way is empty.
  uint64_t arrival; // The step at which what it last missed is there.
  uint32_t written_bytes;
  uint8_t valid, dirty; // A bit for each sector.
} cached_line;

typedef struct cache {
  cached_line *lines;
  size_t sets;
  uint64_t clock;
  memory_traffic traffic;
} cache;

static ptxvm_status open_cache(cache *model, uint64_t bytes) {
  *model = (cache){.sets = max_u64((bytes / LINE_BYTES + WAYS / 2) / WAYS, 1)};
  model->lines = mem_calloc(model->sets * WAYS, sizeof *model->lines);
  return model->lines ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

static unsigned count_sectors(unsigned sectors) { return (unsigned)__builtin_popcount(sectors); }

static unsigned whole_halves(unsigned sectors) {
  return (sectors & LOW_HALF ? LOW_HALF : 0) | (sectors & HIGH_HALF ? HIGH_HALF : 0);
}

static double transfer_bytes(unsigned sectors) {
  return sectors ? fmax(count_sectors(sectors) * SECTOR_BYTES, H100_MEMORY_LEAST_BYTES) : 0;
}

// A sector that is only partly written has to be read first.
static void write_back(cache *model, const cached_line *old) {
  if (!old->dirty) return;
  const unsigned unread = old->dirty & ~(unsigned)old->valid;
  model->traffic.written += transfer_bytes(old->dirty);
  if (unread && old->written_bytes < count_sectors(old->dirty) * SECTOR_BYTES)
    model->traffic.read += transfer_bytes(whole_halves(unread));
}

static cached_line *touch(cache *model, uint64_t line) {
  cached_line *set = &model->lines[(line_hash(line) >> 32) % model->sets * WAYS];
  cached_line *found = set;
  for (cached_line *way = set; way < set + WAYS && !(found->used && found->line == line); way++)
    if (way->used < found->used || way->line == line) found = way;
  if (!found->used || found->line != line) {
    write_back(model, found);
    *found = (cached_line){.line = line};
  }
  found->used = ++model->clock;
  return found;
}

// ---- L1 ----

// How many accesses its warp has made, counting through the waves.
static uint64_t step_of(access_time time) {
  return ((uint64_t)time.wave * (LAST_TURN + 1) + time.turn) * ACCESSES_IN_A_TURN + time.in_turn;
}

// Returns whether the warp waits for the L2 cache. Stores are written through.
static bool use_l1(cache *model, const line_use *use, cache_outcome *outcome) {
  unsigned missing = use->action == LINE_STORE ? 0 : use->sectors;
  bool is_on_its_way = false;
  if (use->action == LINE_LOAD || use->action == LINE_STORE) {
    cached_line *held = touch(model, use->line);
    missing &= ~(unsigned)held->valid;
    held->valid |= use->sectors;
    if (missing) held->arrival = step_of(use->time) + FILL_STEPS;
    is_on_its_way = step_of(use->time) < held->arrival;
  }
  outcome->sectors += count_sectors(use->sectors);
  outcome->packets += use->action == LINE_LOAD && !missing ? 0 : use->packets;
  outcome->fetched_lines += missing != 0;
  outcome->fetched_sectors += count_sectors(missing);
  return missing || is_on_its_way;
}

static void replay_l1(cache *model, const line_uses *uses, cache_outcome *outcomes) {
  const line_use *end = uses->items + uses->count;
  for (const line_use *use = uses->items; use < end;) {
    const line_use *first = use;
    cache_outcome *outcome = &outcomes[first->serial];
    bool is_slow = false;
    for (; use < end && use->time.order == first->time.order; use++)
      is_slow |= use_l1(model, use, outcome);
    outcome->requests++;
    outcome->slow_requests += is_slow;
  }
}

// ---- L2 ----

// Returns whether it read from memory.
static bool use_l2(cache *model, const line_use *use) {
  cached_line *held = touch(model, use->line);
  const unsigned missing = use->sectors & ~(unsigned)(held->valid | held->dirty);
  const bool reads = missing && use->action != LINE_STORE;
  if (reads) {
    model->traffic.read -= transfer_bytes(held->valid); // A line's halves are read as one.
    held->valid |= (uint8_t)whole_halves(missing);
    model->traffic.read += transfer_bytes(held->valid);
  }
  if (use->action >= LINE_STORE) {
    held->dirty |= use->sectors;
    held->written_bytes = (uint32_t)min_u64(held->written_bytes + use->bytes, LINE_BYTES);
  }
  return reads;
}

static int compare_u64(uint64_t a, uint64_t b) { return (a > b) - (a < b); }

static uint64_t rest_of(const line_use *use) {
  return (uint64_t)use->serial << 32 | (unsigned)(use->action << 16 | use->sectors << 8) |
         use->bytes;
}

static int by_line(const void *left, const void *right) {
  const line_use *a = left;
  const line_use *b = right;
  return a->line != b->line ? compare_u64(a->line, b->line) : compare_u64(rest_of(a), rest_of(b));
}

static int by_time(const void *left, const void *right) {
  const line_use *a = left;
  const line_use *b = right;
  return a->time.order != b->time.order ? compare_u64(a->time.order, b->time.order) : by_line(a, b);
}

static void sort(line_uses *uses, int (*order)(const void *, const void *)) {
  if (uses->count > 1) qsort(uses->items, uses->count, sizeof *uses->items, order);
}

static void put_buffers_back(cache *model, line_uses *uses) {
  sort(uses, by_line);
  uint64_t copied = LOCAL_LINES;
  for (const line_use *use = uses->items; use < uses->items + uses->count; use++) {
    if (use->action < LINE_STORE || use->line == copied || use->line >= LOCAL_LINES) continue;
    copied = use->line;
    line_use whole = {.line = copied + SAVED_LINES, .sectors = 0xF, .bytes = LINE_BYTES};
    use_l2(model, &whole);
    whole.line = copied;
    whole.action = LINE_STORE;
    use_l2(model, &whole);
  }
}

// The launch that is timed finds the cache as an earlier one, and the copies since, have left it.
static void replay_l2(cache *model, line_uses *uses, double weight, cache_outcome *outcomes) {
  sort(uses, by_time);
  for (size_t i = 0; i < uses->count; i++) use_l2(model, &uses->items[i]);
  put_buffers_back(model, uses);
  sort(uses, by_time);
  model->traffic = (memory_traffic){0};
  for (size_t i = 0; i < uses->count; i++)
    if (use_l2(model, &uses->items[i])) outcomes[uses->items[i].serial].memory_reads += weight;
}

ptxvm_status caches_replay(launch_samples *samples, cache_outcome *outcomes,
                           memory_traffic *memory) {
  cache model;
  TRY(open_cache(&model, samples->shape.l1_bytes));
  sort(&samples->l1, by_time);
  if (samples->l1.count) replay_l1(&model, &samples->l1, outcomes);
  mem_free(model.lines);

  const double weight = ldexp(1, (int)samples->rarity);
  TRY(open_cache(&model, (uint64_t)H100_L2_BYTES >> samples->rarity));
  if (samples->l2.count) replay_l2(&model, &samples->l2, weight, outcomes);
  mem_free(model.lines);
  *memory = (memory_traffic){model.traffic.read * weight, model.traffic.written * weight};
  return PTXVM_OK;
}
