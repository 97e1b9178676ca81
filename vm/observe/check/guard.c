// Protects pages, and judges the host's faults on them.
#include "vm/observe/check/guard.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/mem.h"
#include "vm/observe/check/findings.h"

// Stepping over an access that does not race takes microseconds, so a page that is much used opens.
enum { MOST_STEPS = 50000, TEXT_BYTES = 512 };

static uint64_t page_bytes(void) { return (uint64_t)sysconf(_SC_PAGESIZE); }

static void protect(uint64_t start, uint64_t end, int access) {
  if (start < end) mprotect(vm_host_pointer(start), end - start, access);
}

// Gives a range the strictest protection of the guards on it.
static void apply(const check_history *history, uint64_t start, uint64_t end) {
  for (int allows_reads = 1; allows_reads >= 0; allows_reads--) {
    for (const check_guard *guard = history->guards; guard < history->guards + history->guard_count;
         guard++) {
      if (guard->allows_reads != allows_reads || (guard->is_direct && history->running > 0))
        continue;
      protect(max_u64(start, guard->start), min_u64(end, guard->end),
              allows_reads ? PROT_READ : PROT_NONE);
    }
  }
}

void check_guard_begin_task(check_history *history) {
  history->running++;
  for (size_t i = 0; history->running == 1 && i < history->guard_count; i++) {
    const check_guard *guard = &history->guards[i];
    if (guard->is_direct) protect(guard->start, guard->end, PROT_READ | PROT_WRITE);
  }
}

void check_guard_end_task(check_history *history) {
  history->running--;
  for (size_t i = 0; history->running == 0 && i < history->guard_count; i++) {
    if (history->guards[i].is_direct)
      apply(history, history->guards[i].start, history->guards[i].end);
  }
}

static check_guard take_out(check_history *history, size_t index) {
  check_guard gone = history->guards[index];
  history->guards[index] = history->guards[--history->guard_count];
  check_task_release(gone.task);
  return gone;
}

static void add(vm_task *task, uint64_t start, uint64_t end, bool allows_reads, bool is_direct) {
  check_history *history = task->history;
  const check_guard added = {task, start / page_bytes() * page_bytes(), round_up(end, page_bytes()),
                             allows_reads, is_direct};
  for (size_t i = history->guard_count; i-- > 0;) {
    const check_guard *old = &history->guards[i];
    if (old->start >= added.start && old->end <= added.end && old->allows_reads >= allows_reads &&
        (old->task == task || check_knows_task(task->clock, old->task))) {
      take_out(history, i);
    }
  }
  if (mem_reserve(&history->guards, &history->guard_capacity, history->guard_count + 1,
                  sizeof added) != PTXVM_OK) {
    check_allocated(history->checker, NULL);
    return;
  }
  task->users++;
  history->guards[history->guard_count++] = added;
  history->steps_left = MOST_STEPS;
  apply(history, added.start, added.end);
}

// Memory that is mapped twice can be guarded, and so can the pages that registered memory has to
// itself. The checker is locked.
static check_allocation *guardable(const vm_checker *checker, uint64_t address) {
  check_allocation *region = check_table_near(&checker->regions, address, 0);
  if (region == NULL || region->is_freed) return NULL;
  uint64_t page = address / page_bytes() * page_bytes();
  bool owns_page = page >= region->address && page + page_bytes() <= region->address + region->size;
  bool is_twice = region->is_hosts_too && region->bytes != vm_host_pointer(region->address);
  return is_twice || (region->is_registered && owns_page) ? region : NULL;
}

// The pages of one region that a task only read, and those that it wrote.
typedef struct extent {
  uint64_t starts[2];
  uint64_t ends[2];
  bool is_direct;
} extent;

void check_guard_footprint(vm_task *task) {
  vm_checker *checker = task->history->checker;
  if (!checker->has_guardable || task->frees) return;
  check_map extents = {0};
  pthread_mutex_lock(&checker->lock);
  for (const check_layer *layer = task->footprint.layers; layer != NULL; layer = layer->next) {
    uint64_t start = layer->page * CHECK_PAGE_BYTES;
    const check_allocation *region = guardable(checker, start);
    extent *used = region != NULL ? check_map_open(&extents, region->address, sizeof *used) : NULL;
    if (used == NULL) continue;
    used->is_direct = region->is_registered;
    bool writes = (layer->use & CHECK_WRITES) != 0;
    used->starts[writes] = used->ends[writes] != 0 ? min_u64(used->starts[writes], start) : start;
    used->ends[writes] = max_u64(used->ends[writes], start + CHECK_PAGE_BYTES);
  }
  pthread_mutex_unlock(&checker->lock);
  for (size_t i = 0; i < extents.capacity; i++) {
    const extent *used = extents.slots[i].value;
    for (int writes = 0; used != NULL && writes < 2; writes++) {
      if (used->ends[writes] != 0)
        add(task, used->starts[writes], used->ends[writes], !writes, used->is_direct);
    }
  }
  check_map_free_values(&extents);
}

void check_guard_signal(vm_task *task, uint64_t address) {
  vm_checker *checker = task->history->checker;
  pthread_mutex_lock(&checker->lock);
  const check_allocation *region = guardable(checker, address);
  pthread_mutex_unlock(&checker->lock);
  if (region != NULL) add(task, address, address + 1, false, region->is_registered);
}

void check_guard_lift(check_history *history, bool all) {
  uint64_t start = UINT64_MAX;
  uint64_t end = 0;
  for (size_t i = history->guard_count; i-- > 0;) {
    if (!all && !check_knows_task(history->host_clock, history->guards[i].task)) continue;
    check_guard gone = take_out(history, i);
    protect(gone.start, gone.end, PROT_READ | PROT_WRITE);
    start = min_u64(start, gone.start);
    end = max_u64(end, gone.end);
  }
  apply(history, start, end);
  if (!all) return;
  mem_free(history->guards);
  history->guards = NULL;
  history->guard_capacity = 0;
}

void check_guard_forget(vm_checker *checker, uint64_t address, uint64_t size) {
  check_history *history = checker->history;
  pthread_mutex_lock(&history->lock);
  for (size_t i = history->guard_count; i-- > 0;) {
    if (history->guards[i].start - address >= size) continue;
    check_guard gone = take_out(history, i);
    protect(gone.start, gone.end, PROT_READ | PROT_WRITE);
  }
  pthread_mutex_unlock(&history->lock);
}

// The first byte of the layer that the access has, or 0.
static uint64_t first_shared(const check_layer *layer, const vm_host_access *access) {
  uint64_t start = layer->page * CHECK_PAGE_BYTES;
  uint64_t end = min_u64(access->address + access->size, start + CHECK_PAGE_BYTES);
  for (uint64_t at = max_u64(access->address, start); at < end; at++) {
    uint64_t bytes = check_layer_bytes(layer, at / CHECK_LINE_BYTES % CHECK_PAGE_LINES);
    if ((bytes >> at % CHECK_LINE_BYTES & 1) != 0) return at;
  }
  return 0;
}

static check_caller host_caller(vm_checker *checker, const vm_host_access *access) {
  const char *task = check_keep_string(checker, access->place);
  return (check_caller){
      .place = (uintptr_t)task,
      .site = {access->writes ? "write" : "read", "", .source_file = "", .task = task}};
}

static void report(vm_checker *checker, const vm_host_access *access, const check_layer *layer,
                   uint64_t address) {
  pthread_mutex_lock(&checker->lock);
  check_allocation *region = check_table_near(&checker->regions, address, 0);
  const check_caller host = host_caller(checker, access);
  const check_caller other =
      check_describe_layer(layer, address / CHECK_LINE_BYTES % CHECK_PAGE_LINES);
  char message[TEXT_BYTES];
  snprintf(message, sizeof message,
           "%s by the host after %s by %s in %s memory, before it has waited; synchronize the "
           "stream or the device first",
           host.site.action, other.site.action, layer->task->what,
           region != NULL && (region->kind == VM_REGION_PINNED || region->is_registered)
               ? "pinned"
               : "managed");
  check_report_callers(checker, (ptxvm_finding){.kind = PTXVM_FINDING_RACE, .message = message},
                       &host, &other, region, address);
  pthread_mutex_unlock(&checker->lock);
}

// Returns whether the page is worth watching further.
static bool judge_page(check_history *history, const vm_host_access *access, uint64_t page) {
  bool has_flag = false;
  bool has_data = false;
  bool has_raced = false;
  for (const check_layer *layer = check_history_layers(history, page); layer;
       layer = layer->next_here) {
    if (check_knows_task(history->host_clock, layer->task)) continue;
    bool is_strong = (layer->use & CHECK_SYSTEM) != 0 ||
                     ((layer->use & CHECK_STRONG) != 0 && layer->task->has_system_fence);
    has_flag |= (layer->use & CHECK_SIGNAL) != 0;
    if (is_strong || (layer->use & CHECK_SIGNAL) != 0) continue;
    has_data = true;
    uint64_t address =
        access->writes || (layer->use & CHECK_WRITES) ? first_shared(layer, access) : 0;
    if (address != 0) report(history->checker, access, layer, address);
    has_raced |= address != 0;
  }
  if (has_data && history->steps_left > 0) history->steps_left--;
  return !has_raced && (has_flag || (has_data && history->steps_left > 0));
}

vm_host_verdict vm_checker_host_fault(vm_checker *checker, const vm_host_access *access) {
  check_history *history = checker->history;
  uint64_t start = access->address / page_bytes() * page_bytes();
  pthread_mutex_lock(&history->lock);
  pthread_mutex_lock(&checker->lock);
  bool is_ours = guardable(checker, start) != NULL;
  pthread_mutex_unlock(&checker->lock);
  bool is_watched = false;
  for (uint64_t at = start; is_ours && at < start + page_bytes(); at += CHECK_PAGE_BYTES) {
    is_watched |= judge_page(history, access, at / CHECK_PAGE_BYTES);
  }
  if (is_ours) protect(start, start + page_bytes(), PROT_READ | PROT_WRITE);
  pthread_mutex_unlock(&history->lock);
  if (!is_ours) return VM_HOST_UNGUARDED;
  return is_watched ? VM_HOST_STEP : VM_HOST_GO_ON;
}

void vm_checker_host_stepped(vm_checker *checker, const vm_host_access *access, bool closes) {
  check_history *history = checker->history;
  uint64_t start = access->address / page_bytes() * page_bytes();
  pthread_mutex_lock(&history->lock);
  for (const check_layer *layer = check_history_layers(history, access->address / CHECK_PAGE_BYTES);
       layer != NULL; layer = layer->next_here) {
    if ((layer->use & CHECK_SIGNAL) == 0 || first_shared(layer, access) == 0) continue;
    check_learn_task(&history->host_clock, layer->task, (layer->use & CHECK_SYSTEM) != 0);
  }
  check_guard_lift(history, false);
  if (closes) apply(history, start, start + page_bytes());
  pthread_mutex_unlock(&history->lock);
}

void vm_checker_note_dereference(vm_checker *checker, const vm_host_access *access) {
  pthread_mutex_lock(&checker->lock);
  const check_caller host = host_caller(checker, access);
  const ptxvm_finding model = {.kind = PTXVM_FINDING_HOST_ACCESS,
                               .message = "the host dereferences a pointer to device memory; copy "
                                          "it with cudaMemcpy, or use managed memory"};
  check_report_callers(checker, model, &host, NULL,
                       check_table_near(&checker->regions, access->address, 0), access->address);
  pthread_mutex_unlock(&checker->lock);
}
