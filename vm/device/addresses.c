// Reserves address space in large pieces, since a process may have only 65,530 mappings.
#include "vm/device/addresses.h"

#include <sys/mman.h>

#include "base/hash.h"
#include "base/mem.h"
#include "vm/device/memory.h"

enum { RESERVE_BYTES = 128 << 20, MOST_RETIRED = 16384 };
#define MOST_RETIRED_BYTES (UINT64_C(1) << 43)

struct vm_reserve {
  uint64_t start;
  uint64_t size;
  uint64_t vacant; // The bytes from `start` that are yet to be cut.
  size_t users;    // Its ranges, and one more while it is open.
  bool retires;
  struct vm_reserve *prev, *next;
};

static void *map_nothing(uint64_t address, uint64_t size) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address != 0 ? MAP_FIXED : 0);
  return mmap(vm_host_pointer(address), size, PROT_NONE, flags, -1, 0);
}

static void destroy(vm_reserve *reserve) {
  munmap(vm_host_pointer(reserve->start), reserve->size);
  mem_free(reserve);
}

static void drop_oldest(vm_addresses *addresses) {
  vm_reserve *oldest = addresses->retired;
  if (oldest == NULL) return;
  DL_DELETE(addresses->retired, oldest);
  addresses->retired_bytes -= oldest->size;
  addresses->retired_count--;
  destroy(oldest);
}

static vm_reserve *create(vm_addresses *addresses, uint64_t size) {
  vm_reserve *reserve = mem_alloc(sizeof *reserve);
  if (reserve == NULL) return NULL;
  void *pages = NULL;
  while ((pages = map_nothing(0, size)) == MAP_FAILED && addresses->retired != NULL) {
    drop_oldest(addresses);
  }
  *reserve = (vm_reserve){.start = (uintptr_t)pages, .size = size, .vacant = size};
  if (pages != MAP_FAILED) return reserve;
  mem_free(reserve);
  return NULL;
}

static void leave(vm_addresses *addresses, vm_reserve *reserve) {
  if (reserve == NULL || --reserve->users > 0) return;
  if (!reserve->retires) {
    destroy(reserve);
    return;
  }
  (void)map_nothing(reserve->start, reserve->size);
  DL_APPEND(addresses->retired, reserve);
  addresses->retired_bytes += reserve->size;
  addresses->retired_count++;
  while (addresses->retired_bytes > MOST_RETIRED_BYTES || addresses->retired_count > MOST_RETIRED) {
    drop_oldest(addresses);
  }
}

bool vm_addresses_take(vm_addresses *addresses, vm_range *range, bool alone) {
  vm_reserve *reserve = addresses->open;
  if (alone || range->size > RESERVE_BYTES / 4) {
    reserve = create(addresses, range->size);
  } else if (reserve == NULL || reserve->vacant < range->size) {
    leave(addresses, reserve);
    reserve = addresses->open = create(addresses, RESERVE_BYTES);
    if (reserve != NULL) reserve->users = 1;
  }
  if (reserve == NULL) return false;
  reserve->users++;
  reserve->vacant -= range->size;
  range->address = reserve->start + reserve->vacant;
  range->reserve = reserve;
  return true;
}

void vm_addresses_give(vm_addresses *addresses, const vm_range *range, bool retire) {
  vm_reserve *reserve = range->reserve;
  reserve->retires |= retire;
  if (!retire && range->address == reserve->start + reserve->vacant) reserve->vacant += range->size;
  leave(addresses, reserve);
}

void vm_addresses_free(vm_addresses *addresses) {
  leave(addresses, addresses->open);
  while (addresses->retired != NULL) drop_oldest(addresses);
  *addresses = (vm_addresses){0};
}
