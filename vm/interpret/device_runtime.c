// Hands each thread's call of the device runtime to whoever launched the kernel.
#include <string.h>

#include "vm/interpret/address.h"
#include "vm/interpret/events.h"
#include "vm/interpret/format.h"
#include "vm/interpret/registers.h"

// It goes by words or bytes, since a thread's local memory lies in pieces. What it reads is not
// reported, since a struct has padding that nobody has written.
static bool transfer(const vm_runtime_request *request, uint64_t address, void *bytes, size_t size,
                     bool writes) {
  vm_reader *thread = request->caller;
  const uint32_t step = (address | size) % 4 == 0 ? 4 : 1;
  vm_request piece = {address, step, step, writes ? VM_ACCESS_STORE : VM_ACCESS_LOAD,
                      PTX_SPACE_GENERIC};
  for (char *at = bytes; at < (char *)bytes + size; at += step, piece.address += step) {
    if (writes)
      vm_report_lane_access(thread->bundle, thread->op, thread->lane, piece.address,
                            (vm_access_event){.kind = piece.kind, .size = step, .alignment = step});
    char *memory = vm_reach(thread->bundle, thread->op, thread->lane, &piece, &thread->extent);
    if (memory == NULL) return false;
    memcpy(writes ? memory : at, writes ? at : memory, step);
  }
  return true;
}

const vm_op *vm_step_runtime(vm_bundle *bundle, const vm_op *op) {
  const vm_launch *launch = bundle->worker->grid->launch;
  const uint32_t *index = bundle->block->index;
  if (launch->runtime == NULL) return vm_step_unsupported(bundle, op);
  vm_reader thread = {.bundle = bundle, .op = op};
  vm_runtime_request request = {
      .call = (vm_runtime_call)op->detail,
      .block = index[0] + launch->grid[0] * (index[1] + (uint64_t)launch->grid[1] * index[2]),
      .attempt = bundle->worker->grid->serial,
      .transfer = transfer,
      .caller = &thread};
  VM_FOR_EACH_LANE(lane, &bundle->active) {
    thread.lane = lane;
    request.thread = bundle->first_warp * VM_WARP_LANES + lane;
    for (uint32_t i = 0; i < min_u64(op->source_count, VM_RUNTIME_ARGUMENTS); i++)
      request.arguments[i] = vm_get(bundle, op->sources[i], lane);
    uint64_t result = launch->runtime(launch->runtime_user, &request);
    if (bundle->worker->stopped) return NULL;
    if (op->result_count > 0) vm_put(bundle, op->results[0], lane, result);
  }
  return op + 1;
}
