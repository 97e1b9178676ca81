// The runtime layer's allocations, sorted by address, so that an inner pointer finds its buffer.
#include <pthread.h>

#include "base/mem.h"
#include "base/shutdown.h"
#include "runtime/implicit/state.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static allocation *items;
static size_t count, capacity;

static void forget_all(void) {
  mem_free(items);
  items = NULL;
  count = capacity = 0;
}

// How many allocations start at or before `address`.
static size_t count_up_to(uintptr_t address) {
  size_t low = 0;
  for (size_t high = count; low < high;) {
    size_t middle = low + (high - low) / 2;
    if (items[middle].start <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

ptxvm_status allocations_add(const allocation *added) {
  static shutdown_hook hook = {.run = forget_all, .stage = SHUTDOWN_CLIENTS};
  shutdown_add(&hook);
  pthread_mutex_lock(&lock);
  ptxvm_status status = mem_reserve((void *)&items, &capacity, count + 1, sizeof *items);
  if (status == PTXVM_OK) {
    size_t place = count_up_to(added->start);
    memmove(&items[place + 1], &items[place], (count++ - place) * sizeof *items);
    items[place] = *added;
  }
  pthread_mutex_unlock(&lock);
  return status;
}

bool allocations_find(const void *pointer, allocation *found) {
  pthread_mutex_lock(&lock);
  size_t after = count_up_to((uintptr_t)pointer);
  bool inside = after && (uintptr_t)pointer - items[after - 1].start < items[after - 1].size;
  if (inside) *found = items[after - 1];
  pthread_mutex_unlock(&lock);
  return inside;
}

bool allocations_take(const void *start, allocation *taken) {
  pthread_mutex_lock(&lock);
  size_t after = count_up_to((uintptr_t)start);
  bool known = after && items[after - 1].start == (uintptr_t)start;
  if (known) {
    *taken = items[after - 1];
    memmove(&items[after - 1], &items[after], (count-- - after) * sizeof *items);
  }
  pthread_mutex_unlock(&lock);
  return known;
}

void allocations_forget(ptxvm_context context) {
  pthread_mutex_lock(&lock);
  size_t kept = 0;
  for (size_t i = 0; i < count; i++)
    if (items[i].context.bits != context.bits) items[kept++] = items[i];
  count = kept;
  pthread_mutex_unlock(&lock);
}
