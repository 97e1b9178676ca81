// Compares a task's footprint with those before it, and then keeps it.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "vm/observe/check/bitmap.h"
#include "vm/observe/check/findings.h"
#include "vm/observe/check/history.h"

enum {
  MOST_ALIKE_LAYERS = 64,
  MOST_SAVED_PAGES = 1024,
  LEAST_SWEPT_LAYERS = 1024,
  TEXT_BYTES = 512
};

// A page's list hangs from a holder, since the map cannot drop a key.
typedef struct holder {
  check_layer *first;
} holder;

check_layer *check_history_layers(const check_history *history, uint64_t page) {
  const holder *found = check_map_find(&history->pages, page);
  return found != NULL ? found->first : NULL;
}

static void drop(check_history *history, check_layer **link) {
  check_layer *layer = *link;
  *link = layer->next_here;
  history->layer_count--;
  check_task_release(layer->task);
  mem_free(layer->values);
  mem_free(layer);
}

static void keep(vm_task *task, holder *page, check_layer *layer) {
  layer->task = task;
  layer->next_here = page->first;
  page->first = layer;
  task->users++;
  task->history->layer_count++;
}

static bool are_ordered(const vm_task *a, const vm_task *b) {
  return a == b || check_knows_task(a->clock, b) || check_knows_task(b->clock, a);
}

static bool is_plain_write(const check_layer *layer) {
  return (layer->use & (CHECK_WRITES | CHECK_READS | CHECK_SIGNAL)) == CHECK_WRITES;
}

// The page's bytes, or NULL if it has been freed. The checker is locked, which holds off a free.
static const uint8_t *bytes_of(const vm_checker *checker, const check_layer *layer) {
  uint64_t start = layer->page * CHECK_PAGE_BYTES;
  const check_allocation *region =
      check_table_below(&checker->regions, start + CHECK_PAGE_BYTES - 1);
  bool is_live = region != NULL && !region->is_freed && start < region->address + region->size;
  return is_live ? region->bytes + (int64_t)(start - region->address) : NULL;
}

// Other tasks and the host may be using the rest of the page.
__attribute__((no_sanitize("thread", "address"))) static void save(const vm_checker *checker,
                                                                   check_layer *layer) {
  const volatile uint64_t *words = (const void *)bytes_of(checker, layer);
  if (words == NULL || (layer->values = mem_alloc(CHECK_PAGE_BYTES)) == NULL) return;
  for (size_t i = 0; i < CHECK_PAGE_BYTES / sizeof *words; i++) {
    uint64_t word = words[i];
    memcpy(layer->values + i * sizeof word, &word, sizeof word);
  }
}

// Unsaved writes are all ordered before the latest writer, so one test serves for them.
void check_history_prepare(vm_task *task) {
  check_history *history = task->history;
  if (history->latest_writer == NULL || are_ordered(task, history->latest_writer)) return;
  pthread_mutex_lock(&history->checker->lock);
  for (size_t i = 0; history->unsaved.count <= MOST_SAVED_PAGES && i < history->unsaved.capacity;
       i++) {
    const holder *page = history->unsaved.slots[i].value;
    for (check_layer *layer = page ? page->first : NULL; layer != NULL; layer = layer->next_here) {
      if (is_plain_write(layer) && layer->values == NULL &&
          !check_knows_task(history->host_clock, layer->task)) {
        save(history->checker, layer);
      }
    }
  }
  pthread_mutex_unlock(&history->checker->lock);
  check_map_clear(&history->unsaved);
}

// The first byte that both wrote and that now differs from what the older left, or -1.
static int first_change(const vm_checker *checker, const check_layer *layer,
                        const check_layer *old) {
  const uint8_t *now = bytes_of(checker, layer);
  for (unsigned line = 0; line < CHECK_PAGE_LINES; line++) {
    uint64_t both = check_layer_bytes(layer, line) & check_layer_bytes(old, line);
    for (; both != 0; both &= both - 1) {
      int at = (int)line * CHECK_LINE_BYTES + __builtin_ctzll(both);
      if (now == NULL || now[at] != old->values[at]) return at;
    }
  }
  return -1;
}

check_caller check_describe_layer(const check_layer *layer, unsigned line) {
  const vm_task *task = layer->task;
  vm_checker *checker = task->history->checker;
  const check_caller *site =
      !layer->is_whole ? check_map_find(&task->callers, layer->sites[line]) : NULL;
  const char *action = (layer->use & CHECK_WRITES) != 0 ? "write" : "read";
  check_caller caller = {.place = (uintptr_t)task->what << 1 | ((layer->use & CHECK_WRITES) != 0),
                         .site = {task->frees ? "free" : action, "", .source_file = ""}};
  if (site != NULL) caller = *site;
  char stream[32];
  char text[TEXT_BYTES];
  snprintf(stream, sizeof stream, "stream %" PRId64, task->stream);
  snprintf(text, sizeof text, "%s in %s", task->kernel != NULL ? task->kernel : task->what,
           task->stream == 0  ? "a graph"
           : task->stream < 0 ? "the default stream"
                              : stream);
  caller.site.task = check_keep_string(checker, text);
  return caller;
}

// The task that was asked for later comes first, whichever ran first.
static void report(vm_checker *checker, const check_layer *a, const check_layer *b, int offset) {
  bool is_later = a->task->serial > b->task->serial;
  const check_layer *sides[2] = {is_later ? a : b, is_later ? b : a};
  const check_caller later = check_describe_layer(sides[0], (unsigned)offset / CHECK_LINE_BYTES);
  const check_caller earlier = check_describe_layer(sides[1], (unsigned)offset / CHECK_LINE_BYTES);
  bool in_graph = a->task->stream == 0 && b->task->stream == 0;
  char message[TEXT_BYTES];
  snprintf(message, sizeof message, "%s by %s after %s by %s in %s, with nothing to order them; %s",
           later.site.action, sides[0]->task->what, earlier.site.action, sides[1]->task->what,
           in_graph ? "another branch of a graph or another stream" : "another stream",
           in_graph ? "add a dependency"
                    : "record an event after one, and wait for it before the other");
  uint64_t address = a->page * CHECK_PAGE_BYTES + (uint64_t)offset;
  check_report_callers(checker, (ptxvm_finding){.kind = PTXVM_FINDING_RACE, .message = message},
                       &later, &earlier, check_table_near(&checker->regions, address, 0), address);
}

// A copy or a fill may set the flag that a kernel polls.
static bool sets_flag(const check_layer *write, const check_layer *read) {
  return write->task->is_small_write && is_plain_write(write) &&
         (read->use & (CHECK_WRITES | CHECK_STRONG)) == CHECK_STRONG;
}

static void hear_signals(vm_task *task, const check_layer *layer) {
  if ((layer->use & (CHECK_READS | CHECK_STRONG)) != (CHECK_READS | CHECK_STRONG)) return;
  for (const check_layer *old = check_history_layers(task->history, layer->page); old;
       old = old->next_here) {
    bool is_signal = (old->use & CHECK_SIGNAL) != 0;
    if (old->task != task && (is_signal || sets_flag(old, layer)) &&
        check_layers_meet(layer, old) >= 0) {
      check_learn_task(&task->clock, old->task, !is_signal || (old->use & CHECK_STRONG) != 0);
    }
  }
}

static void compare(vm_checker *checker, const check_layer *layer, const check_layer *old) {
  if ((old->use & CHECK_SIGNAL) != 0 || !check_uses_conflict(layer->use, old->use)) return;
  int offset = check_layers_meet(layer, old);
  if (offset < 0 || sets_flag(layer, old)) return;
  pthread_mutex_lock(&checker->lock);
  if (is_plain_write(layer) && old->values != NULL && !layer->task->frees && !old->task->frees) {
    offset = first_change(checker, layer, old);
  }
  if (offset >= 0) report(checker, layer, old, offset);
  pthread_mutex_unlock(&checker->lock);
}

// Takes from an older layer the bytes for which a later one now stands. Returns whether it is
// empty.
static bool supersede(check_layer *old, const check_layer *layer) {
  if (layer->use != CHECK_WRITES && layer->use != (old->use & ~CHECK_SIGNAL) &&
      !((old->use & CHECK_SIGNAL) != 0 && (layer->use & CHECK_WRITES) != 0)) {
    return false;
  }
  for (uint64_t lines = old->lines & layer->lines; lines != 0; lines &= lines - 1) {
    unsigned line = (unsigned)__builtin_ctzll(lines);
    uint64_t left = check_layer_bytes(old, line) & ~check_layer_bytes(layer, line);
    if (!old->is_whole) old->bytes[line] = left;
    if (left == 0) old->lines &= ~(UINT64_C(1) << line);
  }
  return old->lines == 0;
}

static void add_layer(vm_task *task, check_layer *layer) {
  check_history *history = task->history;
  holder *page = check_map_open(&history->pages, layer->page, sizeof *page);
  if (check_allocated(history->checker, page) == NULL) {
    mem_free(layer);
    return;
  }
  layer->task = task;
  size_t alike = 0;
  for (check_layer **link = &page->first; *link != NULL;) {
    check_layer *old = *link;
    if (!are_ordered(task, old->task)) compare(history->checker, layer, old);
    // Of the many branches that may read the same bytes, the latest stand for the rest.
    bool is_surplus = old->use == layer->use && ++alike > MOST_ALIKE_LAYERS;
    if (old->task != task && (is_surplus || check_knows_task(task->clock, old->task)) &&
        supersede(old, layer)) {
      drop(history, link);
    } else {
      link = &old->next_here;
    }
  }
  keep(task, page, layer);
  if (is_plain_write(layer) && history->unsaved.count <= MOST_SAVED_PAGES) {
    (void)check_map_put(&history->unsaved, layer->page, page);
  }
}

static int by_place(const void *a, const void *b) {
  const check_layer *first = *(check_layer *const *)a;
  const check_layer *second = *(check_layer *const *)b;
  uint64_t keys[2] = {first->page << 8 | first->use, second->page << 8 | second->use};
  return (keys[0] > keys[1]) - (keys[0] < keys[1]);
}

static bool has_unordered(const vm_task *task, const check_layer *layer) {
  const check_layer *old = check_history_layers(task->history, layer->page);
  while (old != NULL && are_ordered(task, old->task)) old = old->next_here;
  return old != NULL;
}

// The layers that may make findings are sorted, since a trial lists them in any order.
void check_history_add(vm_task *task) {
  check_history *history = task->history;
  check_layer *layers = check_footprint_take(&task->footprint);
  check_layer **contested = NULL;
  size_t count = 0;
  size_t capacity = 0;
  for (const check_layer *layer = layers; layer != NULL; layer = layer->next)
    hear_signals(task, layer);
  for (check_layer *next = NULL; layers != NULL; layers = next) {
    next = layers->next;
    if (has_unordered(task, layers) &&
        mem_reserve(&contested, &capacity, count + 1, sizeof(check_layer *)) == PTXVM_OK) {
      contested[count++] = layers;
    } else {
      add_layer(task, layers);
    }
  }
  if (count > 0) qsort(contested, count, sizeof(check_layer *), by_place);
  for (size_t i = 0; i < count; i++) add_layer(task, contested[i]);
  mem_free(contested);
  check_task_release(history->latest_writer);
  history->latest_writer = task;
  task->users++;
}

void check_history_add_signal(vm_task *task, uint64_t address, uint32_t size, unsigned releases) {
  check_history *history = task->history;
  holder *page = check_map_open(&history->pages, address / CHECK_PAGE_BYTES, sizeof *page);
  if (check_allocated(history->checker, page) == NULL) return;
  check_layer *layer = page->first;
  while (layer != NULL && (layer->task != task || layer->use != (CHECK_SIGNAL | releases))) {
    layer = layer->next_here;
  }
  if (layer == NULL) {
    if ((layer = check_allocated(history->checker, mem_calloc(1, sizeof *layer))) == NULL) return;
    layer->page = address / CHECK_PAGE_BYTES;
    layer->use = (uint8_t)(CHECK_SIGNAL | releases);
    keep(task, page, layer);
  }
  check_layer_add(layer, address / CHECK_LINE_BYTES % CHECK_PAGE_LINES,
                  bitmap_mask(address % CHECK_LINE_BYTES, size), 0);
}

// What the host knew when the oldest unfinished task was made, every later task knows.
void check_history_sweep(check_history *history, bool all) {
  if (!all && history->layer_count < 2 * history->swept_count + LEAST_SWEPT_LAYERS) return;
  const check_clock *known =
      history->unfinished ? history->unfinished->host_clock : history->host_clock;
  for (size_t i = 0; i < history->pages.capacity; i++) {
    holder *page = history->pages.slots[i].value;
    for (check_layer **link = page != NULL ? &page->first : NULL; link != NULL && *link != NULL;) {
      if (all || check_knows_task(known, (*link)->task)) {
        drop(history, link);
      } else {
        link = &(*link)->next_here;
      }
    }
  }
  history->swept_count = history->layer_count;
  if (history->layer_count != 0) return;
  check_map_free_values(&history->pages);
  check_map_free(&history->unsaved);
  check_task_release(history->latest_writer);
  history->latest_writer = NULL;
}
