// The pages of a shadow: their logs of runs, and their cells.
#include "vm/observe/check/shadow.h"

#include "base/hash.h"
#include "vm/observe/check/bitmap.h"

enum {
  PAGE_SHIFT = 12,
  PAGE_BYTES = 1 << PAGE_SHIFT,
  LINE_BYTES = PAGE_BYTES / 64,
  SHORTEST_LOG = 16,
  LONGEST_LOG = 256,
  SHORT_RUNS = 16, // So many runs of under half a line mean that cells are quicker.
  WIDEST_CELL_SHIFT = 4,
};

// Each is an array of stamps, one for each cell. The LATEST planes follow their FIRST.
typedef enum plane { WRITE, FIRST_STRONG, LATEST_STRONG, FIRST_READ, LATEST_READ, PLANES } plane;

// The thread of `stamp` has the first 2^lane_shift bytes, the next thread the next, and so on.
typedef struct run {
  check_stamp stamp;
  uint16_t offset;
  uint16_t bytes;
  uint8_t lane_shift;
  uint8_t plane;
} run;

typedef struct check_page {
  struct check_page *next;
  bool has_cells;
  uint8_t cell_shift;
  uint16_t run_count;
  uint16_t run_capacity;
  uint16_t short_run_count;
  check_stamp *planes[PLANES]; // NULL until needed.
  uint64_t read_lines;         // Of the log.
  uint64_t written_lines;
  uint64_t crowded_lines; // Two blocks have read them, so a third reader tells nothing new.
  run *runs;
  run first_runs[SHORTEST_LOG];
} check_page;

// Tells at a glance the stamps that are certainly ordered before a thread's access.
typedef struct horizon {
  check_stamp block_mask;
  check_stamp base;
  check_stamp span; // Of the block's stamps from before its floor.
} horizon;

// No barrier alone orders a write before a read through the async proxy.
static horizon horizon_of(const check_launch *launch, const check_access *access) {
  bool has_floor = access != NULL && !(access->site->uses_async_proxy && !access->site->writes);
  return (horizon){.block_mask = UINT64_MAX << launch->block_shift,
                   .base = has_floor ? access->block->base : 0,
                   .span = has_floor ? (uint64_t)access->block->floor << CHECK_TIME_SHIFT : 0};
}

static inline bool is_behind(horizon limit, check_stamp earlier, check_stamp mine) {
  check_stamp apart = (earlier ^ mine) | (earlier & CHECK_ASYNC_STAMP);
  return earlier == 0 || earlier - limit.base < limit.span ||
         (apart & (limit.block_mask | (VM_MAX_BLOCK_THREADS - 1))) == 0;
}

static check_page *add_page(check_shadow *shadow, uint64_t number) {
  check_page *page = shadow->spare;
  if (page != NULL) {
    shadow->spare = page->next;
  } else if ((page = mem_alloc(sizeof *page)) != NULL) {
    memset(page, 0, offsetof(check_page, first_runs));
    page->runs = page->first_runs;
    page->run_capacity = SHORTEST_LOG;
  } else {
    return NULL;
  }
  LL_PREPEND(shadow->pages, page);
  return check_map_put(&shadow->by_number, number, page) ? page : NULL;
}

static inline check_page *page_at(check_shadow *shadow, uint64_t address) {
  check_page *page = check_map_find(&shadow->by_number, address / PAGE_BYTES);
  return page != NULL ? page : add_page(shadow, address / PAGE_BYTES);
}

static void clear_page(check_page *page) {
  for (int i = 0; page->has_cells && i < PLANES; i++) {
    mem_free(page->planes[i]);
    page->planes[i] = NULL;
  }
  page->has_cells = false;
  page->run_count = 0;
  page->read_lines = 0;
  page->written_lines = 0;
  page->crowded_lines = 0;
  page->short_run_count = 0;
}

static bool split_cells(check_page *page, uint8_t shift) {
  for (int i = 0; i < PLANES; i++) {
    if (page->planes[i] == NULL) continue;
    check_stamp *cells = mem_realloc(page->planes[i], (PAGE_BYTES >> shift) * sizeof *cells);
    if (cells == NULL) return false;
    for (size_t k = PAGE_BYTES >> shift; k-- > 0;)
      cells[k] = cells[k >> (page->cell_shift - shift)];
    page->planes[i] = cells;
  }
  page->cell_shift = shift;
  return true;
}

static bool add_plane(check_page *page, int which) {
  page->planes[which] = mem_calloc(PAGE_BYTES >> page->cell_shift, sizeof(check_stamp));
  return page->planes[which] != NULL;
}

// Makes the cells small enough for a run, and gives them the plane that it needs.
static inline bool fit_cells(check_page *page, run added) {
  uint8_t shift = (uint8_t)__builtin_ctz(added.offset | added.bytes | 1U << added.lane_shift);
  if (shift < page->cell_shift && !split_cells(page, shift)) return false;
  return page->planes[added.plane] != NULL || add_plane(page, added.plane);
}

// Keeps the first and the latest of the accesses that are not ordered, but holds on to one from
// another block, since no barrier will ever order that.
static inline bool keep(check_page *page, int first, size_t cell, horizon limit, check_stamp mine) {
  check_stamp oldest = page->planes[first][cell];
  if (is_behind(limit, oldest, mine)) {
    page->planes[first][cell] = mine;
    return true;
  }
  if (page->planes[first + 1] == NULL && !add_plane(page, first + 1)) return false;
  check_stamp *latest = &page->planes[first + 1][cell];
  if (((oldest ^ mine) & limit.block_mask) != 0 || *latest == 0 ||
      ((*latest ^ mine) & limit.block_mask) == 0) {
    *latest = mine;
  }
  return true;
}

static inline check_stamp stamp_at(run added, size_t cell, uint8_t cell_shift) {
  return added.stamp + (((cell << cell_shift) - added.offset) >> added.lane_shift);
}

static inline bool remember(check_page *page, run added, horizon limit) {
  uint8_t shift = page->cell_shift;
  size_t end = (size_t)(added.offset + added.bytes) >> shift;
  for (size_t cell = added.offset >> shift; cell < end; cell++) {
    check_stamp mine = stamp_at(added, cell, shift);
    if (added.plane == WRITE) {
      page->planes[WRITE][cell] = mine;
    } else if (!keep(page, added.plane, cell, limit, mine)) {
      return false;
    }
  }
  return true;
}

static void erase(check_page *page, int from_plane, int to_plane, run range) {
  for (int i = from_plane; i <= to_plane; i++) {
    if (page->planes[i] == NULL) continue;
    memset(&page->planes[i][range.offset >> page->cell_shift], 0,
           (range.bytes >> page->cell_shift) * sizeof(check_stamp));
  }
}

// The logged runs do not clash with each other, so they need no checks.
static bool make_cells(const check_launch *launch, check_page *page) {
  page->has_cells = true;
  page->cell_shift = WIDEST_CELL_SHIFT;
  for (uint32_t i = 0; i < page->run_count; i++) {
    run logged = page->runs[i];
    if (!fit_cells(page, logged) || !remember(page, logged, horizon_of(launch, NULL))) return false;
  }
  return true;
}

static bool may_clash(run earlier, run added, horizon limit) {
  if (earlier.offset >= added.offset + added.bytes) return false;
  if (added.offset >= earlier.offset + earlier.bytes) return false;
  if (earlier.plane == FIRST_READ && added.plane == FIRST_READ) return false;
  if (earlier.stamp - limit.base < limit.span) return false;
  size_t first = max_u64(earlier.offset, added.offset);
  return earlier.lane_shift != added.lane_shift ||
         !is_behind(limit, stamp_at(earlier, first, 0), stamp_at(added, first, 0));
}

static bool grow_log(check_page *page) {
  if (page->run_capacity == LONGEST_LOG) return false;
  run *runs = mem_alloc(sizeof *runs * page->run_capacity * 2);
  if (runs == NULL) return false;
  memcpy(runs, page->runs, page->run_count * sizeof *runs);
  if (page->runs != page->first_runs) mem_free(page->runs);
  page->runs = runs;
  page->run_capacity *= 2;
  return true;
}

// Notes the whole lines of a read that another block has read too.
static void note_crowding(check_page *page, run added, horizon limit) {
  uint64_t first = ceil_div(added.offset, LINE_BYTES);
  uint64_t end = (uint64_t)(added.offset + added.bytes) / LINE_BYTES;
  for (uint32_t i = 0; first < end && i < page->run_count; i++) {
    const run *earlier = &page->runs[i];
    if (earlier->offset <= added.offset && earlier->plane == FIRST_READ &&
        earlier->offset + earlier->bytes >= added.offset + added.bytes &&
        ((earlier->stamp ^ added.stamp) & limit.block_mask) != 0) {
      page->crowded_lines |= bitmap_mask(first, end - first);
      return;
    }
  }
}

static inline bool log_run(check_page *page, run added, horizon limit) {
  if (added.plane == FIRST_STRONG) return false;
  uint64_t first = added.offset / LINE_BYTES;
  uint64_t lines = bitmap_mask(first, (added.offset + added.bytes - 1U) / LINE_BYTES - first + 1);
  bool writes = added.plane == WRITE;
  if ((lines & (page->written_lines | (writes ? page->read_lines : 0))) != 0) {
    for (uint32_t i = 0; i < page->run_count; i++) {
      if (may_clash(page->runs[i], added, limit)) return false;
    }
  }
  if (!writes && (lines & ~page->crowded_lines) == 0) return true;
  if (added.bytes < LINE_BYTES / 2 && ++page->short_run_count > SHORT_RUNS) return false;
  if (page->run_count == page->run_capacity && !grow_log(page)) return false;
  if (!writes && (lines & ~page->read_lines) == 0) note_crowding(page, added, limit);
  *(writes ? &page->written_lines : &page->read_lines) |= lines;
  page->runs[page->run_count++] = added;
  return true;
}

static inline void find_clashes(const check_access *access, const check_page *page, int which,
                                run added, horizon limit, uint64_t page_address) {
  const check_stamp *cells = page->planes[which];
  if (cells == NULL) return;
  uint8_t shift = page->cell_shift;
  size_t end = (size_t)(added.offset + added.bytes) >> shift;
  for (size_t cell = added.offset >> shift; cell < end; cell++) {
    check_stamp mine = stamp_at(added, cell, shift);
    if (is_behind(limit, cells[cell], mine)) continue;
    access->clash(access, check_stamp_thread(mine), page_address + (cell << shift), cells[cell]);
  }
}

// Strong writes of one size and of device scope cannot race, and there may be very many.
static inline bool skips_strong_writes(const check_access *access) {
  const check_site *site = access->site;
  const check_launch *launch = access->block->launch;
  return site->is_strong && !launch->traits.strong_may_race &&
         !check_is_volatile_data(launch, site);
}

static inline bool record_run(const check_access *access, run added, uint64_t page_address) {
  const check_launch *launch = access->block->launch;
  horizon limit = horizon_of(launch, access);
  check_page *page = page_at(access->shadow, page_address);
  if (page == NULL) return false;
  if (!page->has_cells) {
    if (log_run(page, added, limit)) return true;
    if (!make_cells(launch, page)) return false;
  }
  if (!fit_cells(page, added)) return false;

  find_clashes(access, page, WRITE, added, limit, page_address);
  if (page->planes[FIRST_STRONG] != NULL && !skips_strong_writes(access)) {
    find_clashes(access, page, FIRST_STRONG, added, limit, page_address);
    find_clashes(access, page, LATEST_STRONG, added, limit, page_address);
  }
  if (added.plane == FIRST_READ) return remember(page, added, limit);

  find_clashes(access, page, FIRST_READ, added, limit, page_address);
  find_clashes(access, page, LATEST_READ, added, limit, page_address);
  if (added.plane == WRITE) {
    erase(page, FIRST_STRONG, LATEST_READ, added);
  } else if (access->site->observes) {
    // An atomic that looks at the value has seen the atomics before it, and stands for them.
    erase(page, FIRST_STRONG, LATEST_STRONG, added);
  }
  return remember(page, added, limit);
}

static void record_bytes(const check_access *access, uint32_t thread, uint64_t address,
                         uint64_t size, uint8_t lane_shift) {
  const check_site *site = access->site;
  plane written = site->is_strong ? FIRST_STRONG : WRITE;
  run added = {.stamp = access->stamp + thread,
               .lane_shift = lane_shift,
               .plane = (uint8_t)(site->writes ? written : FIRST_READ)};
  while (size > 0) {
    added.offset = address % PAGE_BYTES;
    added.bytes = (uint16_t)min_u64(size, PAGE_BYTES - added.offset);
    if (!record_run(access, added, address - added.offset)) {
      check_lose_order(access->block->launch, PTXVM_ERROR_OUT_OF_MEMORY);
      check_shadow_clear(access->shadow);
      return;
    }
    if (lane_shift < PAGE_SHIFT) added.stamp += added.bytes >> lane_shift;
    address += added.bytes;
    size -= added.bytes;
  }
}

void check_shadow_record(const check_access *access, uint32_t thread, uint32_t count,
                         uint64_t address) {
  uint64_t size = access->size;
  if (size < PAGE_BYTES && ((size | address) & (size - 1)) == 0) {
    record_bytes(access, thread, address, size * count, (uint8_t)__builtin_ctzll(size));
    return;
  }
  for (uint32_t i = 0; i < count; i++) {
    record_bytes(access, thread + i, address + i * size, size, PAGE_SHIFT);
  }
}

void check_shadow_forget(check_launch *launch, check_shadow *shadow, uint64_t address,
                         uint64_t size) {
  uint64_t end = round_up(address + size, 1U << WIDEST_CELL_SHIFT);
  while (address < end) {
    run range = {.offset = address % PAGE_BYTES};
    range.bytes = (uint16_t)min_u64(end - address, PAGE_BYTES - range.offset);
    check_page *page = check_needed(launch, page_at(shadow, address));
    if (page == NULL) return;
    if (!page->has_cells && page->run_count > 0 && !make_cells(launch, page)) clear_page(page);
    erase(page, WRITE, LATEST_READ, range);
    address += range.bytes;
  }
}

void check_shadow_clear(check_shadow *shadow) {
  for (check_page *page = shadow->pages; page != NULL; page = page->next) clear_page(page);
}

void check_shadow_reset(check_shadow *shadow) {
  check_map_clear(&shadow->by_number);
  while (shadow->pages != NULL) {
    check_page *page = shadow->pages;
    shadow->pages = page->next;
    clear_page(page);
    LL_PREPEND(shadow->spare, page);
  }
}

void check_shadow_free(check_shadow *shadow) {
  check_shadow_reset(shadow);
  while (shadow->spare != NULL) {
    check_page *page = shadow->spare;
    shadow->spare = page->next;
    if (page->runs != page->first_runs) mem_free(page->runs);
    mem_free(page);
  }
  check_map_free(&shadow->by_number);
}
