// The device heap: next fit over a byte for each granule. That table lies outside the heap, so a
// kernel that overruns a block cannot mislead the allocator.
#include "vm/device/heap.h"

#include <pthread.h>
#include <string.h>

#include "base/mem.h"

enum { GRANULE_BYTES = 32 };
enum { FREE, FIRST, FOLLOWING };

struct vm_heap {
  pthread_mutex_t lock;
  vm_memory *memory;
  vm_region region;
  uint8_t *granules; // NULL until the first malloc.
  size_t granule_count;
  size_t cursor;
};

ptxvm_status vm_heap_create(const vm_program_options *where, uint64_t size, vm_heap **heap) {
  *heap = mem_calloc(1, sizeof **heap);
  if (*heap == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  pthread_mutex_init(&(*heap)->lock, NULL);
  (*heap)->memory = where->memory;
  (*heap)->granule_count = size / GRANULE_BYTES;
  (*heap)->region = (vm_region){
      .size = size, .kind = VM_REGION_HEAP, .device = where->device, .owner = where->owner};
  return PTXVM_OK;
}

void vm_heap_destroy(vm_heap *heap) {
  if (heap == NULL) return;
  if (heap->granules != NULL) vm_memory_release(heap->memory, heap->region.address);
  pthread_mutex_destroy(&heap->lock);
  mem_free(heap->granules);
  mem_free(heap);
}

bool vm_heap_was_used(vm_heap *heap) {
  pthread_mutex_lock(&heap->lock);
  bool used = heap->granules != NULL;
  pthread_mutex_unlock(&heap->lock);
  return used;
}

static bool take_region(vm_heap *heap) {
  if (heap->granules != NULL) return true;
  if (vm_memory_allocate(heap->memory, &heap->region) != PTXVM_OK) return false;
  heap->granules = mem_calloc(heap->granule_count + 1, 1); // The extra one ends the last block.
  if (heap->granules == NULL) vm_memory_release(heap->memory, heap->region.address);
  return heap->granules != NULL;
}

static uint64_t allocate_from(vm_heap *heap, size_t first, size_t count, uint64_t alignment) {
  for (;;) {
    const uint8_t *vacant = memchr(heap->granules + first, FREE, heap->granule_count + 1 - first);
    uint64_t offset = (uint64_t)(vacant - heap->granules) * GRANULE_BYTES;
    uint64_t address = round_up(heap->region.address + offset, alignment);
    first = (address - heap->region.address) / GRANULE_BYTES;
    if (first + count > heap->granule_count) return 0;

    size_t length = 0;
    while (length < count && heap->granules[first + length] == FREE) length++;
    if (length == count) {
      memset(heap->granules + first, FOLLOWING, count);
      heap->granules[first] = FIRST;
      heap->cursor = first + count;
      return address;
    }
    first += length;
  }
}

uint64_t vm_heap_allocate(vm_heap *heap, uint64_t size, uint64_t alignment) {
  if (size > heap->region.size || alignment > heap->region.size) return 0;
  alignment = max_u64(alignment, GRANULE_BYTES);
  size_t count = size / GRANULE_BYTES + 1; // Never flush against the next block.
  uint64_t address = 0;
  pthread_mutex_lock(&heap->lock);
  if (take_region(heap)) {
    address = allocate_from(heap, heap->cursor, count, alignment);
    if (address == 0) address = allocate_from(heap, 0, count, alignment);
  }
  pthread_mutex_unlock(&heap->lock);
  return address;
}

bool vm_heap_release(vm_heap *heap, uint64_t address) {
  pthread_mutex_lock(&heap->lock);
  uint64_t offset = address - heap->region.address;
  uint64_t index = offset / GRANULE_BYTES;
  bool is_block = heap->granules != NULL && offset % GRANULE_BYTES == 0 &&
                  index < heap->granule_count && heap->granules[index] == FIRST;
  if (is_block) {
    heap->granules[index] = FREE;
    while (heap->granules[++index] == FOLLOWING) heap->granules[index] = FREE;
  }
  pthread_mutex_unlock(&heap->lock);
  return is_block;
}

struct vm_heap_state {
  size_t cursor;
  uint8_t granules[];
};

ptxvm_status vm_heap_save(vm_heap *heap, vm_heap_state **state) {
  pthread_mutex_lock(&heap->lock);
  bool is_used = heap->granules != NULL;
  *state = is_used ? mem_alloc(sizeof **state + heap->granule_count) : NULL;
  if (*state != NULL) {
    (*state)->cursor = heap->cursor;
    memcpy((*state)->granules, heap->granules, heap->granule_count);
  }
  pthread_mutex_unlock(&heap->lock);
  return is_used && *state == NULL ? PTXVM_ERROR_OUT_OF_MEMORY : PTXVM_OK;
}

void vm_heap_restore(vm_heap *heap, const vm_heap_state *state) {
  pthread_mutex_lock(&heap->lock);
  heap->cursor = state != NULL ? state->cursor : 0;
  if (state != NULL) memcpy(heap->granules, state->granules, heap->granule_count);
  if (state == NULL && heap->granules != NULL) memset(heap->granules, FREE, heap->granule_count);
  pthread_mutex_unlock(&heap->lock);
}
