// The checker's life, and what the host does to memory: allocating, writing, copying and leaking.
#include <stdlib.h>

#include "base/error.h"
#include "base/mem.h"
#include "vm/observe/check/findings.h"
#include "vm/observe/check/launch.h"

static void add_region(vm_checker *checker, const vm_region *region, bool is_new) {
  bool is_programs = region->kind <= VM_REGION_REGISTERED && region->name == NULL;
  bool can_leak = region->kind == VM_REGION_DEVICE || region->kind == VM_REGION_MANAGED;
  pthread_mutex_lock(&checker->lock);
  check_allocation model = {.address = region->address,
                            .size = region->size,
                            .bytes = (const uint8_t *)region->bytes,
                            .number = is_programs ? ++checker->region_count : 0,
                            .kind = region->kind,
                            .holds_unknown_blocks = !is_new && region->kind == VM_REGION_HEAP,
                            .must_be_freed = is_new && can_leak};
  checker->version++;
  check_allocation *added =
      check_allocated(checker, check_table_add(&checker->regions, &model,
                                               is_new && region->kind == VM_REGION_DEVICE));
  if (added != NULL && region->name != NULL) {
    added->name = check_allocated(checker, mem_strdup(region->name));
  }
  pthread_mutex_unlock(&checker->lock);
}

static void on_allocate(void *user, const vm_region *region) { add_region(user, region, true); }

void vm_checker_adopt(vm_checker *checker, const vm_region *region) {
  add_region(checker, region, false);
}

static int by_number(const void *a, const void *b) {
  uint64_t first = (*(check_allocation *const *)a)->number;
  uint64_t second = (*(check_allocation *const *)b)->number;
  return (first > second) - (first < second);
}

// In order of allocation, since the order of addresses differs from run to run.
static void report_leaks(vm_checker *checker, const check_table *table) {
  if (table->count == 0) return;
  check_allocation **sorted =
      check_allocated(checker, mem_dup(table->items, table->count * sizeof(check_allocation *)));
  if (sorted == NULL) return;
  qsort(sorted, table->count, sizeof(check_allocation *), by_number);
  for (size_t i = 0; i < table->count; i++) {
    const check_allocation *each = sorted[i];
    if (each->must_be_freed && (each->was_abandoned || !each->is_freed))
      check_report_leak(checker, sorted[i]);
  }
  mem_free(sorted);
}

void vm_checker_note_leak(vm_checker *checker, uint64_t address) {
  pthread_mutex_lock(&checker->lock);
  check_allocation *allocation = check_table_near(&checker->regions, address, 0);
  if (allocation != NULL) allocation->was_abandoned = true;
  pthread_mutex_unlock(&checker->lock);
}

static void on_release(void *user, const vm_region *region) {
  vm_checker *checker = user;
  pthread_mutex_lock(&checker->lock);
  check_allocation *allocation = check_table_near(&checker->regions, region->address, 0);
  if (allocation != NULL) check_allocation_retire(allocation);
  pthread_mutex_unlock(&checker->lock);
}

static check_allocation *holder_of(const vm_checker *checker, uint64_t address) {
  check_allocation *block = check_table_below(&checker->heap_blocks, address);
  if (check_allocation_holds(block, address)) return block;
  return check_table_below(&checker->regions, address);
}

static void on_host_write(void *user, uint64_t address, uint64_t size) {
  vm_checker *checker = user;
  pthread_mutex_lock(&checker->lock);
  check_allocation_write(holder_of(checker, address), address, size);
  pthread_mutex_unlock(&checker->lock);
}

static void on_host_copy(void *user, uint64_t to, uint64_t from, uint64_t size) {
  vm_checker *checker = user;
  pthread_mutex_lock(&checker->lock);
  check_allocation_copy(holder_of(checker, to), to, holder_of(checker, from), from, size);
  pthread_mutex_unlock(&checker->lock);
}

ptxvm_status vm_checker_create(vm_checker **checker) {
  *checker = mem_calloc(1, sizeof **checker);
  if (*checker == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  pthread_mutex_init(&(*checker)->lock, NULL);
  (*checker)->observer = (vm_observer){.user = *checker,
                                       .allocate = on_allocate,
                                       .release = on_release,
                                       .host_write = on_host_write,
                                       .host_copy = on_host_copy};
  check_observe_launches(&(*checker)->observer);
  return PTXVM_OK;
}

void vm_checker_destroy(vm_checker *checker) {
  if (checker == NULL) return;
  check_free_findings(checker);
  check_table_free(&checker->regions);
  check_table_free(&checker->heap_blocks);
  pthread_mutex_destroy(&checker->lock);
  mem_free(checker);
}

const vm_observer *vm_checker_observer(vm_checker *checker) { return &checker->observer; }

ptxvm_status vm_checker_finish(vm_checker *checker) {
  pthread_mutex_lock(&checker->lock);
  if (!checker->has_faulted) { // After a fault, nothing can be freed.
    report_leaks(checker, &checker->regions);
    report_leaks(checker, &checker->heap_blocks);
  }
  pthread_mutex_unlock(&checker->lock);
  return checker->status == PTXVM_ERROR_OUT_OF_MEMORY ? error_no_memory() : PTXVM_OK;
}

size_t vm_checker_count(const vm_checker *checker) { return checker->finding_count; }

const ptxvm_finding *const *vm_checker_findings(const vm_checker *checker) {
  return (const ptxvm_finding *const *)checker->findings;
}
