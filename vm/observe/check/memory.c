// Keeps the tables of allocations in step with the machine.
#include "vm/observe/check/memory.h"

#include <stdlib.h>

#include "base/mem.h"
#include "vm/device/pin.h"
#include "vm/observe/check/bitmap.h"
#include "vm/observe/check/findings.h"
#include "vm/observe/check/guard.h"
#include "vm/observe/check/marks.h"
#include "vm/observe/check/shadow.h"
#include "vm/observe/check/site.h"

// Frees a block once no launch can point to it, apart from `own` launches of the caller's.
static void dispose(vm_checker *checker, void *block, uint32_t own) {
  if (checker->running <= own) {
    mem_free(block);
  } else if (block != NULL && mem_reserve(&checker->disposed, &checker->disposed_capacity,
                                          checker->disposed_count + 1, sizeof block) == PTXVM_OK) {
    checker->disposed[checker->disposed_count++] = block;
  }
}

void check_free_disposed(vm_checker *checker) {
  while (checker->disposed_count > 0) mem_free(checker->disposed[--checker->disposed_count]);
}

static void count_all_as_written(vm_checker *checker, check_allocation *allocation, uint32_t own) {
  dispose(checker, atomic_exchange(&allocation->written, NULL), own);
}

// The pages of a large bitmap cost nothing until they are touched.
static uint64_t *new_bitmap(const check_allocation *allocation) {
  return mem_calloc(allocation->reach / 64 + 1, sizeof(uint64_t));
}

// The host writes to the other kinds unseen, so a mark of "unwritten" there could go stale.
uint64_t *check_make_bitmap(check_allocation *allocation) {
  bool is_devices = allocation->kind == VM_REGION_DEVICE || allocation->kind == VM_REGION_VARIABLE;
  if (allocation->written != NULL || !is_devices || allocation->is_hosts_too ||
      allocation->is_freed)
    return allocation->written;
  uint64_t *bits = new_bitmap(allocation);
  if (bits != NULL) bitmap_fill(bits, 0, allocation->size, true);
  allocation->written = bits;
  return bits;
}

// It takes the place of the freed allocations that it overlaps.
static void add(vm_checker *checker, check_table *table, const check_allocation *model,
                bool starts_unwritten) {
  checker->version++;
  for (check_allocation *old; (old = check_table_take(table, model->address, model->size));) {
    count_all_as_written(checker, old, model->is_heap_block);
    dispose(checker, old, model->is_heap_block);
  }
  check_allocation *added = check_allocated(checker, mem_dup(model, sizeof *model));
  if (added == NULL) return;
  if (starts_unwritten) added->written = check_allocated(checker, new_bitmap(added));
  check_table_add(table, added);
}

static void add_region(vm_checker *checker, const vm_region *region, bool is_new) {
  bool is_programs = region->kind <= VM_REGION_REGISTERED && region->name == NULL;
  bool can_leak = region->kind == VM_REGION_DEVICE || region->kind == VM_REGION_MANAGED;
  pthread_mutex_lock(&checker->lock);
  check_allocation model = {.address = region->address,
                            .size = region->size,
                            .reach = vm_region_reach(region),
                            .bytes = (uint8_t *)region->bytes,
                            .number = is_programs ? ++checker->region_count : 0,
                            .kind = region->kind,
                            .name = region->name ? check_keep_string(checker, region->name) : NULL,
                            .is_registered = vm_region_is_registered(region),
                            .is_hosts_too = vm_region_is_hosts_too(region),
                            .holds_unknown_blocks = !is_new && region->kind == VM_REGION_HEAP,
                            .must_be_freed = is_new && can_leak};
  add(checker, &checker->regions, &model, is_new && region->kind == VM_REGION_DEVICE);
  checker->live_bytes += region->size;
  if ((model.is_hosts_too || model.is_registered) && checker->observer.guards_host)
    checker->has_guardable = true;
  pthread_mutex_unlock(&checker->lock);
}

static void on_allocate(void *user, const vm_region *region) { add_region(user, region, true); }

void vm_checker_adopt(vm_checker *checker, const vm_region *region) {
  add_region(checker, region, false);
}

void vm_checker_note_leak(vm_checker *checker, uint64_t address) {
  pthread_mutex_lock(&checker->lock);
  check_allocation *allocation = check_table_near(&checker->regions, address, 0);
  if (allocation != NULL) allocation->was_abandoned = true;
  pthread_mutex_unlock(&checker->lock);
}

void vm_checker_note_freed(vm_checker *checker, uint64_t address) {
  pthread_mutex_lock(&checker->lock);
  check_allocation *allocation = check_table_near(&checker->regions, address, 0);
  if (allocation != NULL && !allocation->was_abandoned) allocation->must_be_freed = false;
  pthread_mutex_unlock(&checker->lock);
}

static void on_release(void *user, const vm_region *region) {
  vm_checker *checker = user;
  if (vm_region_is_hosts_too(region) || vm_region_is_registered(region))
    check_guard_forget(checker, region->address, region->size);
  pthread_mutex_lock(&checker->lock);
  check_allocation *allocation = check_table_near(&checker->regions, region->address, 0);
  if (allocation != NULL) {
    allocation->is_freed = true;
    checker->live_bytes -= allocation->size;
    count_all_as_written(checker, allocation, 0);
  }
  pthread_mutex_unlock(&checker->lock);
}

static check_allocation *holder_of(const vm_checker *checker, uint64_t address) {
  check_allocation *holder = check_table_below(&checker->heap_blocks, address);
  if (!check_allocation_holds(holder, address))
    holder = check_table_below(&checker->regions, address);
  return check_allocation_holds(holder, address) ? holder : NULL;
}

static void write_range(vm_checker *checker, check_allocation *to, uint64_t address,
                        uint64_t size) {
  if (to == NULL || to->written == NULL) return;
  uint64_t offset = address - to->address;
  if (offset == 0 && size >= to->size) {
    count_all_as_written(checker, to, 0);
  } else {
    bitmap_fill_atomically(to->written, offset, min_u64(offset + size, to->size), true);
  }
}

static void on_host_write(void *user, uint64_t address, uint64_t size) {
  vm_checker *checker = user;
  pthread_mutex_lock(&checker->lock);
  write_range(checker, holder_of(checker, address), address, size);
  pthread_mutex_unlock(&checker->lock);
}

static void copy_states(vm_checker *checker, check_allocation *to, uint64_t target,
                        const check_allocation *from, uint64_t source, uint64_t size) {
  uint64_t end = source + min_u64(size, min_u64(from->size - source, to->size - target));
  for (bool is_written = true; source < end; is_written = !is_written) {
    uint64_t length = bitmap_find(from->written, source, end, !is_written) - source;
    uint64_t *bits = is_written ? to->written : check_make_bitmap(to);
    if (bits != NULL) bitmap_fill_atomically(bits, target, target + length, is_written);
    if (bits != NULL && !is_written) {
      check_copy_marks(&checker->marks, to->address + target, from->address + source, length);
    }
    source += length;
    target += length;
  }
}

static void on_host_copy(void *user, uint64_t to, uint64_t from, uint64_t size) {
  vm_checker *checker = user;
  pthread_mutex_lock(&checker->lock);
  check_allocation *target = holder_of(checker, to);
  const check_allocation *source = holder_of(checker, from);
  if (target == NULL || source == NULL || source->written == NULL) {
    write_range(checker, target, to, size);
  } else {
    copy_states(checker, target, to - target->address, source, from - source->address, size);
  }
  pthread_mutex_unlock(&checker->lock);
}

static void report_input(vm_checker *checker, const char *call, check_allocation *from,
                         uint64_t address) {
  const char *task = check_keep_string(checker, call);
  const check_caller caller = {.place = (uintptr_t)task,
                               .site = {"read", "", .source_file = "", .task = task}};
  const ptxvm_finding model = {.kind = PTXVM_FINDING_UNINITIALIZED_READ,
                               .message =
                                   "a library's call computes with memory that nothing wrote"};
  check_report_callers(checker, model, &caller, NULL, from, address);
}

void check_library_input(vm_checker *checker, const char *call, uint64_t address, uint64_t size) {
  pthread_mutex_lock(&checker->lock);
  check_allocation *from = holder_of(checker, address);
  if (from != NULL && from->written != NULL) {
    const uint64_t end = min_u64(address - from->address + size, from->size);
    const uint64_t offset = bitmap_find(from->written, address - from->address, end, false);
    if (offset < end) report_input(checker, call, from, from->address + offset);
  }
  pthread_mutex_unlock(&checker->lock);
}

static void note_malloc(check_launch *launch, check_stamp stamp, uint64_t address, uint64_t size) {
  vm_checker *checker = launch->checker;
  pthread_mutex_lock(&checker->lock);
  const check_allocation *heap = check_table_below(&checker->regions, address);
  check_allocation block = {.address = address,
                            .size = size,
                            .reach = size,
                            .bytes = heap ? heap->bytes + (address - heap->address) : NULL,
                            .number = ++checker->heap_block_count,
                            .kind = VM_REGION_HEAP,
                            .must_be_freed = true,
                            .is_heap_block = true,
                            .caller = check_caller_at(launch, stamp)};
  block.caller.site.action = "malloc";
  if (check_allocation_holds(heap, address)) add(checker, &checker->heap_blocks, &block, true);
  check_copy_marks(&checker->marks, address, 0, size);
  pthread_mutex_unlock(&checker->lock);
  check_shadow_forget(launch, &launch->shadow, address, size);
}

static void note_free(check_launch *launch, check_stamp stamp, uint64_t address) {
  vm_checker *checker = launch->checker;
  pthread_mutex_lock(&checker->lock);
  check_allocation *block = check_table_near(&checker->heap_blocks, address, 0);
  bool is_block = block != NULL && block->address == address;
  bool is_valid = is_block && !atomic_exchange(&block->is_freed, true);
  if (is_valid) count_all_as_written(checker, block, 1);
  if (block == NULL) block = check_table_near(&checker->regions, address, 0);
  pthread_mutex_unlock(&checker->lock);
  if (is_valid || (block != NULL && block->holds_unknown_blocks)) return;
  check_stamp_site(launch, stamp)->action = "free";
  check_object object = check_object_of(block);
  check_incident incident = {PTXVM_FINDING_INVALID_FREE, stamp, 0, &object, address, 0};
  check_report(launch, &incident, "free of %s",
               is_block ? "a block that was already freed" : "what malloc did not return");
}

static void on_heap(const vm_site *where, uint64_t address, uint64_t size, bool is_free) {
  const check_site *site = where->block_state != NULL ? check_site_of(where, true) : NULL;
  if (site == NULL) return;
  check_stamp stamp = check_stamp_now(where->block_state, site, check_first_thread(where));
  if (is_free) note_free(check_launch_of(where), stamp, address);
  if (!is_free) note_malloc(check_launch_of(where), stamp, address, size);
}

void check_observe_memory(vm_observer *observer) {
  observer->allocate = on_allocate;
  observer->release = on_release;
  observer->host_write = on_host_write;
  observer->host_copy = on_host_copy;
  observer->heap = on_heap;
}

static int by_number(const void *a, const void *b) {
  uint64_t first = (*(check_allocation *const *)a)->number;
  uint64_t second = (*(check_allocation *const *)b)->number;
  return (first > second) - (first < second);
}

// In order of allocation, since the order of addresses differs from run to run.
static void report_leaks(vm_checker *checker, const check_table *table) {
  check_allocation **leaks =
      check_allocated(checker, mem_calloc(table->count, sizeof(check_allocation *)));
  if (leaks == NULL) return;
  size_t count = 0;
  for (check_allocation *each = check_table_below(table, UINT64_MAX); each != NULL;
       each = check_table_below(table, each->address - 1)) {
    if (each->must_be_freed && (each->was_abandoned || !each->is_freed)) leaks[count++] = each;
  }
  qsort(leaks, count, sizeof(check_allocation *), by_number);
  for (size_t i = 0; i < count; i++) check_report_leak(checker, leaks[i]);
  mem_free(leaks);
}

void check_report_leaks(vm_checker *checker) {
  report_leaks(checker, &checker->regions);
  report_leaks(checker, &checker->heap_blocks);
}

static void free_tree(check_allocation *node) {
  if (node == NULL) return;
  free_tree(node->sides[0]);
  free_tree(node->sides[1]);
  mem_free(node->written);
  mem_free(node);
}

void check_free_allocations(vm_checker *checker) {
  free_tree(checker->regions.root);
  free_tree(checker->heap_blocks.root);
  check_free_disposed(checker);
  mem_free(checker->disposed);
}
