// Turns the lanes of an access into lines of memory.
#include "vm/observe/check/traces.h"

#include "vm/interpret/pool.h"
#include "vm/observe/check/bitmap.h"
#include "vm/observe/check/history.h"
#include "vm/observe/check/objects.h"
#include "vm/observe/check/runs.h"
#include "vm/observe/check/undo.h"

// The bytes of one line are gathered, until an access falls in another.
typedef struct tracer {
  check_launch *launch;
  check_footprint *footprint;
  const check_site *site;
  bool saves;
  uint64_t line;
  uint64_t bytes;
} tracer;

static inline void flush(const tracer *t) {
  if (t->bytes == 0) return;
  uint64_t fresh =
      check_footprint_add_line(t->footprint, t->line, t->bytes, t->site->use, t->site->number);
  if (t->saves && fresh != 0) check_undo_save(t->launch, t->line * CHECK_LINE_BYTES, fresh);
}

static inline void add(tracer *t, uint64_t address, uint64_t size) {
  while (size > 0) {
    uint64_t count = min_u64(size, CHECK_LINE_BYTES - address % CHECK_LINE_BYTES);
    if (address / CHECK_LINE_BYTES != t->line) {
      flush(t);
      t->line = address / CHECK_LINE_BYTES;
      t->bytes = 0;
    }
    t->bytes |= bitmap_mask(address % CHECK_LINE_BYTES, count);
    address += count;
    size -= count;
  }
}

static inline void add_run(tracer *t, const check_run *run, uint32_t offset, uint32_t size) {
  if (run->stride == size || run->stride == 0) {
    add(t, run->address + offset, run->stride != 0 ? (uint64_t)size * run->count : size);
    return;
  }
  for (uint32_t i = 0; i < run->count; i++) add(t, check_run_address(run, i) + offset, size);
}

static bool reaches_host(const check_site *site) {
  return site->cache != NULL && (site->cache->is_hosts_too || site->cache->is_registered);
}

// To read one address over and over is to wait.
static void note_poll(const check_launch *launch, const vm_access_event *event, check_site *site) {
  enum { WAITING_POLLS = 1000 };
  if (!launch->traits.may_poll || (site->writes && !site->is_system_scope)) return;
  site->polls = event->lowest == site->polled ? site->polls + 1 : 0;
  site->polled = event->lowest;
  vm_task_hear_host(launch->grid->task, site->polls >= WAITING_POLLS);
}

void check_note_traces(const vm_site *where, const vm_access_event *event, check_site *site,
                       bool may_change) {
  check_launch *launch = check_launch_of(where);
  if (!launch->is_trial && launch->grid->task == NULL) return;
  bool is_compared = launch->is_trial && may_change && !site->is_atomic;
  tracer t = {.launch = launch,
              .footprint = is_compared ? &launch->recent : &launch->footprint,
              .site = site,
              .saves = launch->is_trial && site->writes};
  site->reaches_global = true;
  check_runs runs;
  check_find_runs(where, event, &runs);
  for (uint32_t offset = 0, size; (size = check_used_stretch(site, event->size, &offset)) != 0;
       offset += size) {
    for (uint32_t i = 0; i < runs.count; i++) add_run(&t, &runs.items[i], offset, size);
  }
  flush(&t);
  if (t.saves) check_undo_seal(launch);
  if (site->observes && reaches_host(site)) note_poll(launch, event, site);
}

void check_note_signals(const vm_site *where, const vm_access_event *event, const check_site *site,
                        bool releases) {
  check_launch *launch = check_launch_of(where);
  bool is_for_host = reaches_host(site) && (site->is_system_scope || launch->has_system_fence);
  if (launch->grid->task == NULL || !(releases || is_for_host)) return;
  check_runs runs;
  check_find_runs(where, event, &runs);
  for (const check_run *run = runs.items; run < runs.items + runs.count; run++) {
    for (uint32_t i = 0; i < (run->stride != 0 ? run->count : 1); i++) {
      check_task_signal(launch->grid->task, check_run_address(run, i), event->size,
                        (releases ? CHECK_STRONG : 0) |
                            (releases && launch->has_system_fence ? CHECK_SYSTEM : 0),
                        is_for_host);
    }
  }
}

// Footprints are merged in pairs, on as many threads as there are pairs.
typedef struct merger {
  pthread_mutex_t lock;
  check_launch *untaken;
  check_footprint *waiting; // For another to be merged with.
  atomic_bool conflicts;
} merger;

// Two footprints to merge; or false, having left `*own` for a thread that is still at work.
static bool take_pair(merger *m, check_footprint **own, check_footprint **other) {
  pthread_mutex_lock(&m->lock);
  *other = NULL;
  while (*other == NULL && (m->untaken != NULL || m->waiting != NULL)) {
    check_footprint *next = m->untaken != NULL ? &m->untaken->footprint : m->waiting;
    if (m->untaken == NULL) m->waiting = NULL;
    if (m->untaken != NULL) m->untaken = m->untaken->next;
    *(*own == NULL ? own : other) = next;
  }
  if (*other == NULL) m->waiting = *own;
  pthread_mutex_unlock(&m->lock);
  return *other != NULL;
}

static void merge_pairs(void *user) {
  merger *m = user;
  check_footprint *own = NULL;
  for (check_footprint *other = NULL; take_pair(m, &own, &other); check_footprint_free(other)) {
    if (check_footprint_merge(own, other)) m->conflicts = true;
  }
}

bool check_merge_threads(check_grid *grid) {
  enum { FEW_PAGES = 256 };
  merger m = {.lock = PTHREAD_MUTEX_INITIALIZER, .untaken = grid->threads};
  uint32_t count = 0;
  if (grid->threads == NULL) return false;
  for (const check_launch *launch = grid->threads; launch != NULL; launch = launch->next) {
    if (grid->traits.has_global_atomics && check_footprint_mixes(&launch->footprint)) return true;
    count += launch->footprint.pages.count > FEW_PAGES;
  }
  vm_pool_run(merge_pairs, &m, count >= 4 ? count / 2 - 1 : 0);
  const check_footprint all = *m.waiting;
  *m.waiting = grid->threads->footprint;
  grid->threads->footprint = all;
  return m.conflicts;
}
