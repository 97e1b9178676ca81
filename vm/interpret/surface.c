// Loads, stores and reductions on surfaces.
#include <inttypes.h>
#include <string.h>

#include "vm/interpret/address.h"
#include "vm/interpret/events.h"
#include "vm/interpret/image.h"

static uint64_t combined(ptx_combine combine, bool is_less, uint64_t old, uint64_t value) {
  switch (combine) {
  case PTX_COMBINE_ADD: return old + value;
  case PTX_COMBINE_AND: return old & value;
  case PTX_COMBINE_OR: return old | value;
  default: return is_less == (combine == PTX_COMBINE_MIN) ? value : old;
  }
}

// sured.p takes its signedness from the surface.
static void reduce(const ptx_instruction *instruction, const vm_texture *surface, char *memory,
                   uint64_t value) {
  const bool is_wide = ptx_type_size(instruction->type) == sizeof(uint64_t);
  const bool is_signed = instruction->modifiers->image.formatted
                             ? surface->format.kind == VM_CHANNEL_SIGNED
                             : ptx_type_kind_of(instruction->type) == PTX_KIND_SIGNED;
  const uint64_t flip = (uint64_t)is_signed << (is_wide ? 63 : 31);
  for (bool is_done = false; !is_done;) {
    const uint64_t old = is_wide ? __atomic_load_n((uint64_t *)memory, __ATOMIC_RELAXED)
                                 : __atomic_load_n((uint32_t *)memory, __ATOMIC_RELAXED);
    const uint64_t new =
        combined(instruction->modifiers->combine, (value ^ flip) < (old ^ flip), old, value);
    is_done = is_wide
                  ? __sync_bool_compare_and_swap((uint64_t *)memory, old, new)
                  : __sync_bool_compare_and_swap((uint32_t *)memory, (uint32_t)old, (uint32_t) new);
  }
}

// `memory` is NULL for a load from outside.
static void load(vm_bundle *bundle, const vm_op *op, uint32_t lane, const char *memory) {
  const size_t size = ptx_type_size(op->instruction->type);
  for (uint32_t i = 0; i < op->result_count; i++) {
    uint64_t value = 0;
    if (memory != NULL) memcpy(&value, memory + i * size, size);
    vm_put_lane(bundle->worker->scratch[i], op->results[i], lane, value);
  }
}

static void store(const vm_bundle *bundle, const vm_op *op, const vm_texture *surface,
                  uint32_t lane, char *memory) {
  const ptx_modifiers *modifiers = op->instruction->modifiers;
  const size_t size = ptx_type_size(op->instruction->type);
  const vm_ref *values = op->sources + op->source_count - modifiers->vector;
  uint32_t channels[4] = {0};
  for (uint32_t i = 0; i < modifiers->vector; i++) {
    const uint64_t value = vm_get(bundle, values[i], lane);
    if (op->instruction->opcode == PTX_OP_SURED) {
      reduce(op->instruction, surface, memory, value);
    } else if (modifiers->image.formatted) {
      channels[i] = (uint32_t)value;
    } else {
      memcpy(memory + i * size, &value, size);
    }
  }
  if (op->instruction->opcode == PTX_OP_SUST && modifiers->image.formatted)
    vm_texel_encode(surface->format, channels, memory);
}

// Gives the lanes that reach memory, and their addresses. One that is misaligned, or that traps,
// gets an address that faults in the same way, since that is what an observer understands.
static vm_mask locate(vm_bundle *bundle, const vm_op *op, const vm_texture *surface,
                      const vm_mask *lanes, uint32_t size, uint64_t *addresses) {
  const ptx_image_modifiers *how = &op->instruction->modifiers->image;
  const bool survives = bundle->observers != NULL && bundle->observers->survive_faults;
  vm_operand_rows rows;
  vm_texture_operands operands = {0};
  vm_mask reaching = {0};
  vm_find_operand_rows(bundle, op, &rows);
  VM_FOR_EACH_LANE(lane, lanes) {
    vm_read_operands(&rows, lane, &operands);
    const int64_t x = (int64_t)(int32_t)operands.at[0] * (how->formatted ? size : 1);
    uint64_t offset = (uint64_t)x & (size - 1);
    if (offset == 0 && !vm_surface_locate(surface, how, x, &operands, size, &offset)) {
      if (how->outside != PTX_OUTSIDE_TRAP) continue;
      if (!survives) {
        const int32_t *extent = surface->levels[0].size;
        vm_raise(bundle, op, lane, VM_FAULT_ILLEGAL_ADDRESS,
                 "illegal address: byte %" PRId64 " of row %d, slice %d is outside a surface of %d "
                 "bytes by %d by %d",
                 x, (int32_t)operands.at[1], (int32_t)(operands.at[2] + operands.layer),
                 extent[0] * surface->format.bytes, extent[1], extent[2]);
        return (vm_mask){0};
      }
      offset = round_up(surface->bytes, VM_LARGEST_ACCESS);
    }
    addresses[lane] = surface->address + offset;
    reaching.lanes[lane / VM_WARP_LANES] |= 1U << lane % VM_WARP_LANES;
    reaching.warps |= 1U << lane / VM_WARP_LANES;
  }
  return reaching;
}

static void access_lanes(vm_bundle *bundle, const vm_op *op, const vm_texture *surface,
                         const vm_mask *lanes) {
  const ptx_instruction *instruction = op->instruction;
  const bool encodes =
      instruction->opcode == PTX_OP_SUST && instruction->modifiers->image.formatted;
  const uint32_t size = encodes ? surface->format.bytes
                                : ptx_type_size(instruction->type) * instruction->modifiers->vector;
  vm_request request = {.size = size, .alignment = size, .space = PTX_SPACE_GLOBAL};
  request.kind = instruction->opcode == PTX_OP_SULD   ? VM_ACCESS_LOAD
                 : instruction->opcode == PTX_OP_SUST ? VM_ACCESS_STORE
                                                      : VM_ACCESS_ATOMIC;
  VM_FOR_EACH_LANE(lane, lanes) { load(bundle, op, lane, NULL); }
  if (surface->shape == VM_SHAPE_NONE) return;
  uint64_t addresses[VM_BUNDLE_LANES];
  const vm_mask reaching = locate(bundle, op, surface, lanes, size, addresses);
  if (bundle->observers != NULL) {
    uint64_t spoilt[VM_BUNDLE_LANES];
    memcpy(spoilt, addresses, sizeof spoilt);
    vm_report_accesses(bundle, op, &reaching, spoilt,
                       (vm_access_event){.kind = request.kind, .size = size, .alignment = size});
  }
  vm_extent extent = {0};
  VM_FOR_EACH_LANE(lane, &reaching) {
    request.address = addresses[lane];
    char *memory = vm_reach(bundle, op, lane, &request, &extent);
    if (memory == NULL) return;
    if (request.kind == VM_ACCESS_LOAD) {
      load(bundle, op, lane, memory);
    } else {
      store(bundle, op, surface, lane, memory);
    }
  }
}

const vm_op *vm_step_surface(vm_bundle *bundle, const vm_op *op) {
  return vm_step_image(bundle, op, access_lanes);
}
