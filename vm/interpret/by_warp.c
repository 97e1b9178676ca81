// See by_warp.h.
#include "vm/interpret/by_warp.h"

#include "vm/interpret/registers.h"

vm_warp_step *vm_warp_step_for(const vm_ir_op *op) {
  switch (op->kind) {
  case VM_OP_COPY: return vm_warp_copy;
  case VM_OP_COPY_ARRIVAL: return vm_warp_copy_arrival;
  case VM_OP_COMMIT: return vm_warp_commit;
  case VM_OP_WAIT: return op->variant == VM_ASYNC_COPY ? vm_warp_wait_for_copies : NULL;
  case VM_OP_BULK_COPY: return vm_warp_bulk_copy;
  case VM_OP_TENSOR_COPY: return vm_warp_tensor_copy;
  case VM_OP_MBARRIER: return vm_warp_mbarrier;
  case VM_OP_TEXTURE: return op->instruction->opcode == PTX_OP_TEX ? vm_warp_texture : NULL;
  default: return NULL;
  }
}

const vm_op *vm_step_by_warp(vm_bundle *bundle, const vm_op *op, vm_warp_step *step) {
  const char *rows[VM_WARP_SOURCES];
  size_t pitches[VM_WARP_SOURCES];
  const uint32_t count = op->source_count;
  uint32_t alike = 0;
  for (uint32_t i = 0, varies = 0; i < count; i++) {
    rows[i] = vm_read(bundle, op->sources[i], &varies);
    pitches[i] = (VM_WARP_LANES & varies) * vm_lane_bytes(op->sources[i]);
    alike |= (uint32_t)(varies == 0) << i;
  }
  VM_FOR_EACH_BIT(w, bundle->active.warps) {
    vm_warp operands;
    operands.alike = alike;
    operands.members = bundle->active.lanes[w];
    for (uint32_t i = 0; i < count; i++) operands.sources[i] = rows[i] + w * pitches[i];
    for (uint32_t i = 0; i < op->result_count; i++) {
      operands.results[i] = (char *)bundle->worker->scratch[i] +
                            (size_t)w * VM_WARP_LANES * vm_lane_bytes(op->results[i]);
    }
    if (!step(bundle, op, w, &operands)) return op;
    if (bundle->worker->stopped) return NULL;
  }
  for (uint32_t i = 0; i < op->result_count; i++)
    vm_write_row(bundle, op, i, bundle->worker->scratch[i]);
  return op + 1;
}

uint64_t vm_compare_lanes(const vm_op *op, const vm_warp *operands, uint32_t source) {
  const uint64_t first =
      vm_source_lane(op, operands, source, (uint32_t)__builtin_ctz(operands->members));
  uint64_t bits = 0;
  if (operands->members != UINT32_MAX) {
    VM_FOR_EACH_BIT(l, operands->members) {
      bits |= vm_source_lane(op, operands, source, l) ^ first;
    }
    return bits;
  }
  const bool is_wide = vm_is_wide(op->sources[source]);
  const uint64_t *words = operands->sources[source];
  const uint64_t word = is_wide ? first : first | first << 32;
  for (size_t i = 0; i < VM_WARP_LANES / 2; i++) bits |= words[i] ^ word;
  if (!is_wide) return (uint32_t)(bits | bits >> 32);
  for (size_t i = VM_WARP_LANES / 2; i < VM_WARP_LANES; i++) bits |= words[i] ^ word;
  return bits;
}
