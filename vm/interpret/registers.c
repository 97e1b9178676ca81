// The slower ways of reading and writing registers.
#include "vm/interpret/registers.h"

void vm_fill(const vm_bundle *bundle, vm_register *reg, vm_ref ref, uint32_t warps) {
  if (reg->shape == VM_UNIFORM) {
    bundle->rows->splat[vm_is_wide(ref)](reg + 1, reg->form.base);
    reg->unfilled = 0;
    return;
  }
  bundle->rows->fill[vm_is_wide(ref)](vm_row_of(reg, ref), &reg->form, bundle->geometry,
                                      warps & reg->unfilled);
  reg->unfilled &= ~warps;
}

void vm_spread(const vm_bundle *bundle, vm_register *reg, vm_ref ref) {
  uint32_t warps = reg->shape == VM_UNIFORM ? VM_ALL_WARPS : reg->unfilled;
  bundle->rows->fill[vm_is_wide(ref)](vm_row_of(reg, ref), &reg->form, bundle->geometry,
                                      warps & bundle->live.warps);
}

void vm_blend_form(vm_bundle *bundle, vm_ref ref, const vm_form *form) {
  void *values = bundle->worker->scratch[VM_WARP_RESULTS - 1];
  bundle->rows->fill[vm_is_wide(ref)](values, form, bundle->geometry, bundle->active.warps);
  void *row = vm_open(bundle, vm_register_at(bundle, ref), ref, true);
  bundle->rows->blend[vm_is_wide(ref)](row, values, &bundle->active);
}

void vm_write_row(vm_bundle *bundle, const vm_op *op, uint32_t result, const void *values) {
  vm_ref ref = op->results[result];
  void *row = vm_open(bundle, vm_register_at(bundle, ref), ref, vm_must_keep(bundle, op));
  bundle->rows->blend[vm_is_wide(ref)](row, values, &bundle->active);
}

void vm_split_active(const vm_bundle *bundle, vm_ref predicate, vm_mask sides[2]) {
  const vm_register *reg = vm_register_at(bundle, predicate);
  if (reg->shape == VM_UNIFORM) {
    sides[reg->form.base & 1] = bundle->active;
    sides[~reg->form.base & 1] = (vm_mask){0};
    return;
  }
  uint32_t step = 0;
  bundle->rows->split(vm_read(bundle, predicate, &step), &bundle->active, sides);
}

uint64_t vm_take_alike(const vm_bundle *bundle, vm_ref ref, vm_mask *rest, vm_mask *alike) {
  uint64_t value = vm_get(bundle, ref, vm_first_lane(rest));
  *alike = *rest;
  if (vm_register_at(bundle, ref)->shape != VM_UNIFORM) {
    *alike = (vm_mask){0};
    VM_FOR_EACH_LANE(lane, rest) {
      if (vm_get(bundle, ref, lane) != value) continue;
      alike->lanes[lane / VM_WARP_LANES] |= 1U << lane % VM_WARP_LANES;
      alike->warps |= 1U << lane / VM_WARP_LANES;
    }
  }
  vm_mask_remove(rest, alike);
  return value;
}
