#include "vm/libcuda/memory/lending.h"

#include "base/watching.h"
#include "vm/device/host_memory.h"
#include "vm/libcuda/device.h"

static size_t borrowers;

ptxvm_status vmd_borrow_host_memory(void) {
  borrowers++;
  return vm_host_memory_lend(vmd.memory, environment_asks_to_check());
}

void vmd_return_host_memory(void) {
  if (--borrowers == 0) vm_host_memory_take_back(vmd.memory);
}
