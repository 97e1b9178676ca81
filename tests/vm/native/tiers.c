// See tiers.h.
#include "tests/vm/native/tiers.h"

#include <stdlib.h>
#include <string.h>

#include "base/mem.h"
#include "vm/native/native.h"

static void refuse_remark(const char *text) { cr_assert_fail("%s", text); }

static void run_twice(const char *ptx, vm_launch launch, const struct vm_tier *second,
                      const void *bytes, size_t size, outcome both[2]) {
  machine m;
  REQUIRE_OK(machine_open(&m, ptx, NULL));
  vm_region region = {.size = size, .kind = VM_REGION_MANAGED};
  REQUIRE_OK(vm_memory_allocate(m.memory, &region));
  memcpy(m.out, &region.address, sizeof region.address);
  launch.remark = refuse_remark;
  for (int i = 0; i < 2; i++) {
    setenv("PTXVM_VM_TIER", i == 0 ? "interpret" : "native", 1);
    launch.tier = i == 0 ? NULL : second;
    memcpy(vm_host_pointer(region.address), bytes, size);
    both[i].status = machine_launch(&m, launch);
    both[i].fault = m.fault;
    both[i].bytes = mem_dup(vm_host_pointer(region.address), size);
  }
  machine_close(&m);
}

void run_on_both(const char *ptx, vm_launch launch, const void *bytes, size_t size,
                 outcome both[2]) {
  run_twice(ptx, launch, NULL, bytes, size, both);
}

void run_hastily_on_both(const char *ptx, vm_launch launch, const void *bytes, size_t size,
                         outcome both[2]) {
  run_twice(ptx, launch, &vm_native_hasty_tier, bytes, size, both);
}

void free_outcomes(outcome both[2]) {
  mem_free(both[0].bytes);
  mem_free(both[1].bytes);
}

size_t first_difference(const outcome both[2], size_t size) {
  size_t at = 0;
  while (at < size && both[0].bytes[at] == both[1].bytes[at]) at++;
  return at;
}
