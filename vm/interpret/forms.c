// Steps that do index arithmetic on linear forms, without touching a lane, where they can.
#include "vm/interpret/paths.h"
#include "vm/interpret/registers.h"

static inline const vm_register *source(const vm_bundle *bundle, const vm_op *op, unsigned index) {
  return vm_register_at(bundle, op->sources[index]);
}

static inline vm_form sum(vm_form a, vm_form b) {
  return (vm_form){
      a.base + b.base,
      {a.slopes[0] + b.slopes[0], a.slopes[1] + b.slopes[1], a.slopes[2] + b.slopes[2]}};
}

static inline vm_form scaled(vm_form a, uint64_t factor) {
  return (vm_form){a.base * factor,
                   {a.slopes[0] * factor, a.slopes[1] * factor, a.slopes[2] * factor}};
}

static inline const vm_op *give(vm_bundle *bundle, const vm_op *op, vm_form form) {
  vm_write_form(bundle, op, 0, form);
  return op + 1;
}

// The 64-bit form of a 32-bit one. False if its values wrap among the active lanes.
VM_INLINE bool widen(const vm_bundle *bundle, const vm_register *reg, bool is_signed,
                     vm_form *wide) {
  const uint32_t bias = is_signed ? UINT32_C(1) << 31 : 0;
  *wide = (vm_form){.base = (uint64_t)((uint32_t)reg->form.base ^ bias) - bias};
  if (reg->shape != VM_LINEAR) return reg->shape == VM_UNIFORM;

  for (unsigned axis = 0; axis < 3; axis++) {
    wide->slopes[axis] = (uint64_t)(int32_t)reg->form.slopes[axis];
  }
  vm_span span;
  if (!vm_span_of(bundle, wide, true, &span)) return false;
  uint64_t biased = (uint32_t)span.least ^ bias;
  wide->base += biased - bias - span.least;
  return biased + span.width <= UINT32_MAX;
}

const vm_op *vm_step_move(vm_bundle *bundle, const vm_op *op) {
  const vm_register *a = source(bundle, op, 0);
  return a->shape == VM_VARYING ? vm_step_unary(bundle, op) : give(bundle, op, a->form);
}

const vm_op *vm_step_resize(vm_bundle *bundle, const vm_op *op) {
  if (!vm_is_wide(op->results[0])) return vm_step_move(bundle, op);
  vm_form form;
  if (!widen(bundle, source(bundle, op, 0), op->is_signed, &form)) return vm_step_lanes(bundle, op);
  return give(bundle, op, form);
}

const vm_op *vm_step_add(vm_bundle *bundle, const vm_op *op) {
  const vm_register *a = source(bundle, op, 0);
  const vm_register *b = source(bundle, op, 1);
  if (a->shape == VM_VARYING || b->shape == VM_VARYING) return vm_step_binary(bundle, op);
  return give(bundle, op, sum(a->form, b->form));
}

const vm_op *vm_step_subtract(vm_bundle *bundle, const vm_op *op) {
  const vm_register *a = source(bundle, op, 0);
  const vm_register *b = source(bundle, op, 1);
  if (a->shape == VM_VARYING || b->shape == VM_VARYING) return vm_step_binary(bundle, op);
  return give(bundle, op, sum(a->form, scaled(b->form, UINT64_MAX)));
}

const vm_op *vm_step_shift_left(vm_bundle *bundle, const vm_op *op) {
  const vm_register *a = source(bundle, op, 0);
  const vm_register *b = source(bundle, op, 1);
  if (a->shape == VM_VARYING || b->shape != VM_UNIFORM) return vm_step_binary(bundle, op);
  uint32_t count = (uint32_t)b->form.base;
  return give(bundle, op, scaled(a->form, count < 64 ? UINT64_C(1) << count : 0));
}

// A product is linear if one factor is uniform and nothing varies.
static inline bool has_linear_product(const vm_bundle *bundle, const vm_op *op) {
  vm_shape a = source(bundle, op, 0)->shape;
  vm_shape b = source(bundle, op, 1)->shape;
  return a != VM_VARYING && b != VM_VARYING && (a == VM_UNIFORM || b == VM_UNIFORM) &&
         (op->source_count == 2 || source(bundle, op, 2)->shape != VM_VARYING);
}

VM_INLINE const vm_op *give_product(vm_bundle *bundle, const vm_op *op, vm_form a, vm_form b) {
  vm_form form = source(bundle, op, 1)->shape == VM_UNIFORM ? scaled(a, b.base) : scaled(b, a.base);
  return give(bundle, op, op->source_count == 2 ? form : sum(form, source(bundle, op, 2)->form));
}

const vm_op *vm_step_multiply(vm_bundle *bundle, const vm_op *op) {
  if (!has_linear_product(bundle, op)) return vm_step_lanes(bundle, op);
  return give_product(bundle, op, source(bundle, op, 0)->form, source(bundle, op, 1)->form);
}

const vm_op *vm_step_multiply_wide(vm_bundle *bundle, const vm_op *op) {
  vm_form a;
  vm_form b;
  if (!has_linear_product(bundle, op) || !widen(bundle, source(bundle, op, 0), op->is_signed, &a) ||
      !widen(bundle, source(bundle, op, 1), op->is_signed, &b)) {
    return vm_step_lanes(bundle, op);
  }
  return give_product(bundle, op, a, b);
}

// The least and greatest value among the active lanes, biased so that they compare as unsigned.
VM_INLINE bool bound(const vm_bundle *bundle, const vm_op *op, unsigned index, uint64_t range[2]) {
  const vm_register *reg = source(bundle, op, index);
  bool wide = vm_is_wide(op->sources[index]);
  uint64_t greatest = wide ? UINT64_MAX : UINT32_MAX;
  vm_span span = {reg->form.base & greatest, 0};
  if (reg->shape == VM_VARYING) return false;
  if (reg->shape == VM_LINEAR && !vm_span_of(bundle, &reg->form, wide, &span)) return false;
  range[0] = span.least ^ (op->is_signed ? greatest / 2 + 1 : 0);
  range[1] = range[0] + span.width;
  return span.width <= greatest - range[0];
}

enum { LESS = 1, EQUAL = 2, GREATER = 4 };

// The lanes of a warp that come before lane `end` of the bundle.
static inline uint32_t lanes_before(uint32_t warp, uint32_t end) {
  uint32_t first = warp * VM_WARP_LANES;
  return end <= first ? 0 : (uint32_t)((UINT64_C(1) << min_u64(end - first, VM_WARP_LANES)) - 1);
}

// Takes a branch such as `if (tid < n)`, whose sides are equal in lane `pivot`, without a row.
static const vm_op *branch_at(vm_bundle *bundle, const vm_op *branch, uint32_t pivot,
                              unsigned outcomes) {
  vm_mask sides[2] = {0};
  VM_FOR_EACH_BIT(w, bundle->active.warps) {
    uint32_t less = lanes_before(w, pivot);
    uint32_t greater = ~lanes_before(w, pivot + 1);
    uint32_t holds = (outcomes & LESS ? less : 0) | (outcomes & GREATER ? greater : 0) |
                     (outcomes & EQUAL ? ~(less | greater) : 0);
    sides[0].lanes[w] = bundle->active.lanes[w] & ~holds;
    sides[1].lanes[w] = bundle->active.lanes[w] & holds;
    sides[0].warps |= (uint32_t)(sides[0].lanes[w] != 0) << w;
    sides[1].warps |= (uint32_t)(sides[1].lanes[w] != 0) << w;
  }
  return vm_branch(bundle, branch, sides);
}

// A comparison is uniform if the ranges of its sides allow only outcomes that it treats alike.
const vm_op *vm_step_compare(vm_bundle *bundle, const vm_op *op) {
  static const uint8_t accepted[PTX_CMP_NAN + 1] = {
      [PTX_CMP_EQ] = EQUAL,          [PTX_CMP_NE] = LESS | GREATER,  [PTX_CMP_LT] = LESS,
      [PTX_CMP_LE] = LESS | EQUAL,   [PTX_CMP_GE] = GREATER | EQUAL, [PTX_CMP_GT] = GREATER,
      [PTX_CMP_LO] = LESS,           [PTX_CMP_LS] = LESS | EQUAL,    [PTX_CMP_HI] = GREATER,
      [PTX_CMP_HS] = GREATER | EQUAL};
  uint64_t a[2];
  uint64_t b[2];
  if (!bound(bundle, op, 0, a) || !bound(bundle, op, 1, b)) return vm_step_binary(bundle, op);
  unsigned possible = (a[0] < b[1] ? LESS : 0) | (a[1] > b[0] ? GREATER : 0) |
                      (a[0] <= b[1] && b[0] <= a[1] ? EQUAL : 0);
  unsigned holds = possible & accepted[op->variant];
  if (holds == 0 || holds == possible) return give(bundle, op, (vm_form){.base = holds != 0});
  if (op->feeds_branch && bundle->geometry->is_flat && b[0] == b[1] &&
      source(bundle, op, 0)->form.slopes[0] == 1) {
    uint32_t pivot = vm_first_lane(&bundle->active) + (uint32_t)(b[0] - a[0]);
    return branch_at(bundle, op + 1, pivot, holds);
  }
  return vm_step_binary(bundle, op);
}

// ---- Instructions that are linear over a short enough range ----

static inline bool is_linear_and_uniform(const vm_bundle *bundle, const vm_op *op,
                                         unsigned linear) {
  return source(bundle, op, linear)->shape == VM_LINEAR &&
         source(bundle, op, !linear)->shape == VM_UNIFORM;
}

static inline vm_form moved(vm_form form, uint64_t distance) {
  form.base += distance;
  return form;
}

// and, or and xor, where the other side is all zeros or all ones in the bits that vary.
static const vm_op *step_bitwise(vm_bundle *bundle, const vm_op *op) {
  const unsigned linear = source(bundle, op, 0)->shape == VM_UNIFORM;
  uint64_t range[2];
  if (!is_linear_and_uniform(bundle, op, linear) || !bound(bundle, op, linear, range))
    return vm_step_binary(bundle, op);
  const vm_form form = source(bundle, op, linear)->form;
  const uint64_t bits = source(bundle, op, !linear)->form.base;
  const uint64_t slopes = form.slopes[0] | form.slopes[1] | form.slopes[2];
  const uint64_t varying =
      UINT64_MAX >> __builtin_clzll((range[0] ^ range[1]) | 1) & (slopes | -slopes);
  const bool has_ones = (bits & varying) != 0;
  const ptx_opcode opcode = op->instruction->opcode;
  if (has_ones && ((~bits & varying) != 0 || opcode == PTX_OP_XOR))
    return vm_step_binary(bundle, op);
  const uint64_t first = opcode == PTX_OP_AND  ? range[0] & bits
                         : opcode == PTX_OP_OR ? range[0] | bits
                                               : range[0] ^ bits;
  const bool is_linear = has_ones == (opcode == PTX_OP_AND);
  return give(bundle, op, is_linear ? moved(form, first - range[0]) : (vm_form){.base = first});
}

// div, rem and shr, where nothing is negative and every lane has the same quotient.
static const vm_op *step_quotient(vm_bundle *bundle, const vm_op *op) {
  uint64_t range[2];
  if (!is_linear_and_uniform(bundle, op, 0) || !bound(bundle, op, 0, range))
    return vm_step_binary(bundle, op);
  const unsigned width = 8 * (unsigned)vm_lane_bytes(op->sources[0]);
  const uint64_t top = UINT64_C(1) << (width - 1);
  const uint64_t bias = op->is_signed ? top : 0;
  const ptx_opcode opcode = op->instruction->opcode;
  uint64_t divisor = vm_get(bundle, op->sources[1], 0);
  if (opcode == PTX_OP_SHR) divisor = divisor < width ? UINT64_C(1) << divisor : 0;
  if (range[0] < bias || divisor >= top || range[1] - range[0] >= divisor)
    return vm_step_binary(bundle, op);
  const uint64_t quotient = (range[0] - bias) / divisor;
  if (range[1] - bias - quotient * divisor >= divisor) return vm_step_binary(bundle, op);
  return give(bundle, op,
              opcode == PTX_OP_REM ? moved(source(bundle, op, 0)->form, -quotient * divisor)
                                   : (vm_form){.base = quotient});
}

// Compilers extend an index by shifting it up by 32 and down again, by as much or less.
static const vm_op *step_long_shift(vm_bundle *bundle, const vm_op *op) {
  if (!is_linear_and_uniform(bundle, op, 0)) return vm_step_binary(bundle, op);
  const vm_form a = source(bundle, op, 0)->form;
  const uint32_t count = (uint32_t)source(bundle, op, 1)->form.base;
  const vm_register upper = {
      {a.base >> 32, {a.slopes[0] >> 32, a.slopes[1] >> 32, a.slopes[2] >> 32}}, VM_LINEAR, 0};
  vm_form wide;
  if (count > 32 || (uint32_t)(a.base | a.slopes[0] | a.slopes[1] | a.slopes[2]) != 0 ||
      !widen(bundle, &upper, op->is_signed, &wide))
    return step_quotient(bundle, op);
  return give(bundle, op, scaled(wide, UINT64_C(1) << (32 - count)));
}

// min and max, where one side is the lesser in every lane.
static const vm_op *step_extreme(vm_bundle *bundle, const vm_op *op) {
  uint64_t a[2];
  uint64_t b[2];
  if (!bound(bundle, op, 0, a) || !bound(bundle, op, 1, b) || (a[1] > b[0] && b[1] > a[0]))
    return vm_step_binary(bundle, op);
  const bool takes_second = (a[1] > b[0]) == (op->instruction->opcode == PTX_OP_MIN);
  return give(bundle, op, source(bundle, op, takes_second)->form);
}

// selp, where every lane chooses alike.
static const vm_op *step_choice(vm_bundle *bundle, const vm_op *op) {
  const vm_register *predicate = source(bundle, op, 2);
  const vm_register *chosen = source(bundle, op, ~predicate->form.base & 1);
  if (predicate->shape != VM_UNIFORM || chosen->shape == VM_VARYING)
    return vm_step_ternary(bundle, op);
  return give(bundle, op, chosen->form);
}

static vm_step *step_for_integers(const ptx_instruction *instruction) {
  const unsigned bits = ptx_type_bits(instruction->type);
  if ((bits != 32 && bits != 64) || ptx_type_kind_of(instruction->type) == PTX_KIND_FLOAT ||
      instruction->type == PTX_TYPE_U16X2 || instruction->type == PTX_TYPE_S16X2 ||
      instruction->modifiers->flags != 0)
    return NULL;
  switch (instruction->opcode) {
  case PTX_OP_AND:
  case PTX_OP_OR:
  case PTX_OP_XOR: return step_bitwise;
  case PTX_OP_DIV:
  case PTX_OP_REM: return step_quotient;
  case PTX_OP_SHR: return bits == 64 ? step_long_shift : step_quotient;
  case PTX_OP_MIN:
  case PTX_OP_MAX: return step_extreme;
  case PTX_OP_SELP: return step_choice;
  default: return NULL;
  }
}

vm_step *vm_lanes_step_for(const vm_op *op) {
  vm_step *step = op->kind == VM_OP_LANES ? step_for_integers(op->instruction) : NULL;
  if (step != NULL) return step;
  if (op->source_count == 2) return vm_step_binary;
  return op->source_count == 3 ? vm_step_ternary : vm_step_lanes;
}
