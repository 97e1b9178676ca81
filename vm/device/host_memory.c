#include "vm/device/host_memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mem.h"
#include "vm/device/pin.h"

// malloc keeps at least this much between two blocks.
enum { MARGIN_BYTES = 8, MOST_MAPS_BYTES = 1 << 28 };

typedef struct range {
  uint64_t start, end;
  bool read_only;
} range;

// Cuts from `rest` its part before the map's next region, and gives that.
static range cut_before_region(vm_memory *map, range *rest, uint64_t margin) {
  range part = *rest;
  vm_region region;
  const bool is_found =
      vm_memory_find(map, rest->start, &region) || vm_memory_next(map, rest->start, &region);
  if (!is_found || region.kind != VM_REGION_REGISTERED) margin = 0;
  part.end = is_found ? min_u64(rest->end, region.address - margin) : rest->end;
  rest->start = is_found ? region.address + vm_region_reach(&region) + margin : rest->end;
  return part;
}

static ptxvm_status lend_range(vm_memory *memory, range whole, uint64_t margin) {
  vm_memory *host = vm_memory_host(memory);
  while (whole.start < whole.end) {
    for (range own = cut_before_region(memory, &whole, margin); own.start < own.end;) {
      const range part = cut_before_region(host, &own, 0);
      if (part.start >= part.end) continue;
      TRY(vm_memory_register(host, &(vm_region){.address = part.start,
                                                .size = part.end - part.start,
                                                .read_only = part.read_only,
                                                .name = "host memory"}));
    }
  }
  return PTXVM_OK;
}

// Each line is "START-END rwxp ... NAME". Reading the kernel's [vvar] may raise a signal.
static ptxvm_status lend_mappings(vm_memory *memory, char *maps, uint64_t margin) {
  range joined = {0};
  for (char *rest = NULL, *line = strtok_r(maps, "\n", &rest); line != NULL;
       line = strtok_r(NULL, "\n", &rest)) {
    range next = {.start = strtoull(line, &line, 16)};
    next.end = strtoull(line + 1, &line, 16);
    next.read_only = line[2] != 'w';
    if (line[1] != 'r' || strstr(line, " [v") != NULL) continue;
    if (next.start == joined.end && next.read_only == joined.read_only) {
      joined.end = next.end;
    } else {
      TRY(lend_range(memory, joined, margin));
      joined = next;
    }
  }
  return lend_range(memory, joined, margin);
}

ptxvm_status vm_host_memory_lend(vm_memory *memory, bool keeps_bounds) {
  if (vm_memory_host(memory) == NULL) return PTXVM_OK;
  char *maps = NULL;
  TRY(file_read("/proc/self/maps", MOST_MAPS_BYTES, &maps, NULL));
  const ptxvm_status status = lend_mappings(memory, maps, keeps_bounds ? MARGIN_BYTES : 0);
  mem_free(maps);
  return status;
}

void vm_host_memory_take_back(vm_memory *memory) {
  vm_memory *host = vm_memory_host(memory);
  for (vm_region region; host != NULL && vm_memory_next(host, 0, &region);)
    vm_memory_release(host, region.address);
}
