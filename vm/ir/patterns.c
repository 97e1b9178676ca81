// How each op's results vary across a warp, given how its sources do. Wherever a result is LINEAR
// or INDEXED, its base is the op itself applied to the bases of its sources.
#include "base/macros.h"
#include "vm/ir/analysis.h"

// Wide strides and scales stay below this, so that no sum or product of them overflows.
enum { STEEPEST = 1 << 24 };

static const vm_pattern VARYING = {.kind = VM_PATTERN_VARYING};

static vm_pattern constant(uint64_t value, bool wide) {
  return (vm_pattern){VM_PATTERN_CONSTANT, ~(uint32_t)value, 0, 0, wide ? value : (uint32_t)value};
}

static vm_pattern uniform(uint32_t zeros) {
  return (vm_pattern){VM_PATTERN_UNIFORM, zeros, 0, 0, 0};
}

static vm_pattern linear(const vm_analysis *a, int64_t stride, uint32_t zeros) {
  if ((int32_t)stride == 0 && a->runs == 1) return uniform(zeros);
  return (vm_pattern){VM_PATTERN_LINEAR, zeros, (int32_t)stride, 0, 0};
}

bool vm_may_be_address(uint64_t constant) {
  uint64_t magnitude = min_u64(constant, -constant);
  return magnitude >> 40 != 0 && magnitude >> 48 == 0;
}

vm_pattern vm_pattern_of(const vm_analysis *a, vm_value value) {
  if (!vm_is_constant(value)) return a->patterns[vm_number_of(value)];
  uint64_t bits = a->ir->constants[vm_number_of(value)];
  return vm_may_be_address(bits) ? uniform(0) : constant(bits, true);
}

static bool covers(const vm_analysis *a, vm_pattern wider, vm_pattern p) {
  bool is_alike = p.scale == wider.scale || p.scale == 0;
  switch (wider.kind) {
  case VM_PATTERN_CONSTANT: return p.kind == VM_PATTERN_CONSTANT && p.value == wider.value;
  case VM_PATTERN_UNIFORM: return p.kind <= VM_PATTERN_UNIFORM;
  case VM_PATTERN_LINEAR:
    return p.kind <= VM_PATTERN_LINEAR && p.stride == wider.stride && is_alike;
  case VM_PATTERN_INDEXED:
    if (p.kind == VM_PATTERN_LINEAR) return a->runs == 1 && is_alike && p.stride % wider.scale == 0;
    return p.kind <= VM_PATTERN_INDEXED && is_alike;
  default: return wider.kind == VM_PATTERN_VARYING;
  }
}

vm_pattern vm_join_patterns(const vm_analysis *a, vm_pattern x, vm_pattern y) {
  if (x.kind == VM_PATTERN_UNKNOWN || y.kind == VM_PATTERN_UNKNOWN) return x.kind > y.kind ? x : y;
  bool are_uniform = x.kind <= VM_PATTERN_UNIFORM && y.kind <= VM_PATTERN_UNIFORM;
  vm_pattern joined = covers(a, x, y)   ? x
                      : covers(a, y, x) ? y
                      : are_uniform     ? uniform(0)
                                        : VARYING;
  joined.zeros = x.zeros & y.zeros;
  return joined;
}

// ---- Arithmetic ----

static uint32_t trailing_zeros(uint32_t zeros) { return zeros & ~(zeros + 1); }

static bool is_too_steep(int64_t slope) { return slope <= -STEEPEST || slope >= STEEPEST; }

static vm_pattern sum(const vm_analysis *a, vm_pattern x, vm_pattern y, bool wide) {
  if (y.scale != 0 && x.scale == 0) return sum(a, y, x, wide);
  if (x.scale != 0) {
    return y.kind <= VM_PATTERN_UNIFORM || (x.kind == VM_PATTERN_LINEAR && vm_is_flat(y)) ? x
                                                                                          : VARYING;
  }
  int64_t stride = (int64_t)x.stride + y.stride;
  uint32_t zeros = x.zeros & y.zeros;
  if ((x.zeros | y.zeros) != UINT32_MAX) zeros = trailing_zeros(zeros); // There may be carries.
  switch (x.kind > y.kind ? x.kind : y.kind) {
  case VM_PATTERN_CONSTANT: return constant(x.value + y.value, wide);
  case VM_PATTERN_UNIFORM: return uniform(zeros);
  case VM_PATTERN_LINEAR: return wide && is_too_steep(stride) ? VARYING : linear(a, stride, zeros);
  default: return VARYING;
  }
}

static vm_pattern product(const vm_analysis *a, vm_pattern x, vm_pattern y, bool wide) {
  if (x.kind < y.kind) return product(a, y, x, wide);
  if (x.kind == VM_PATTERN_CONSTANT) return constant(x.value * y.value, wide);
  uint32_t zeros = (trailing_zeros(x.zeros) + 1) * (trailing_zeros(y.zeros) + 1) - 1;
  if (y.kind == VM_PATTERN_CONSTANT && __builtin_popcountll(y.value) == 1)
    zeros = ~(~x.zeros * (uint32_t)y.value);
  if (x.kind == VM_PATTERN_UNIFORM) return uniform(zeros);
  if (vm_is_flat(x) && vm_is_flat(y)) return linear(a, 0, zeros);
  if (x.kind == VM_PATTERN_VARYING || y.kind != VM_PATTERN_CONSTANT || y.value == 0) return VARYING;
  int64_t factor = wide ? (int64_t)y.value : (int32_t)y.value;
  if (wide &&
      (is_too_steep(factor) || is_too_steep(x.stride * factor) || is_too_steep(x.scale * factor))) {
    return VARYING;
  }
  if (x.scale == 0) return linear(a, x.stride * factor, zeros);
  return (vm_pattern){x.kind, 0, (int32_t)(x.stride * factor), (int32_t)(x.scale * factor), 0};
}

// The bits in which a run's lanes differ, if the base has none of them and nothing carries; or 0.
static uint32_t lane_bits(const vm_analysis *a, vm_pattern p) {
  if (p.kind != VM_PATTERN_LINEAR || p.stride <= 0 || is_too_steep(p.stride) ||
      (p.stride & (p.stride - 1)) != 0)
    return 0;
  uint32_t bits = (a->run_lanes - 1) * (uint32_t)p.stride;
  return (p.zeros & bits) == bits ? bits : 0;
}

static vm_pattern widened(const vm_analysis *a, vm_pattern p, bool is_signed) {
  if (p.kind == VM_PATTERN_CONSTANT && is_signed) return constant((uint64_t)(int32_t)p.value, true);
  if (vm_is_flat(p) || lane_bits(a, p) != 0) return p;
  bool is_linear = p.kind == VM_PATTERN_LINEAR;
  if (is_linear && is_too_steep(p.stride)) return VARYING;
  return (vm_pattern){is_linear ? VM_PATTERN_LINEAR : VM_PATTERN_INDEXED, 0, p.stride, 1, 0};
}

static vm_pattern narrowed(const vm_analysis *a, vm_pattern p) {
  if (p.kind == VM_PATTERN_CONSTANT) return constant(p.value, false);
  if (p.kind == VM_PATTERN_LINEAR) return linear(a, p.stride, p.zeros);
  return p.kind == VM_PATTERN_UNIFORM ? p : VARYING;
}

// ---- Logic on 32 bits, which compilers use on thread indices ----

static vm_pattern like(const vm_analysis *a, vm_pattern x, vm_pattern y, int64_t stride,
                       uint32_t zeros) {
  return x.kind <= VM_PATTERN_UNIFORM && y.kind <= VM_PATTERN_UNIFORM ? uniform(zeros)
                                                                      : linear(a, stride, zeros);
}

static vm_pattern masked(const vm_analysis *a, vm_pattern x, vm_pattern y) {
  if (x.kind < y.kind) return masked(a, y, x);
  uint32_t lanes = lane_bits(a, x);
  if (!vm_is_flat(y) || (!vm_is_flat(x) && lanes == 0)) return VARYING;
  if ((y.zeros & lanes) == lanes) return like(a, x, y, 0, x.zeros | y.zeros);
  bool keeps_lanes = y.kind == VM_PATTERN_CONSTANT && (y.value & lanes) == lanes;
  return keeps_lanes ? linear(a, x.stride, x.zeros | y.zeros) : VARYING;
}

// or and xor.
static vm_pattern merged(const vm_analysis *a, vm_pattern x, vm_pattern y) {
  if (vm_is_flat(x) && !vm_is_flat(y)) return merged(a, y, x);
  uint32_t lanes = lane_bits(a, x);
  if (!vm_is_flat(y) || (!vm_is_flat(x) && lanes == 0) || (y.zeros & lanes) != lanes)
    return VARYING;
  return like(a, x, y, x.stride, x.zeros & y.zeros);
}

static vm_pattern shifted_right(const vm_analysis *a, vm_pattern x, uint32_t count,
                                bool is_signed) {
  uint32_t lanes = lane_bits(a, x);
  uint32_t zeros = is_signed ? (uint32_t)((int32_t)x.zeros >> count) : ~(~x.zeros >> count);
  if (!vm_is_flat(x) && lanes == 0) return VARYING;
  if (lanes >> count == 0) return like(a, x, x, 0, zeros);
  return x.stride >> count != 0 ? linear(a, x.stride >> count, zeros) : VARYING;
}

// A bound such as `tid < 32` that falls between runs, and not within one.
static vm_pattern compared(const vm_analysis *a, const vm_ir_op *op, vm_pattern x,
                           vm_pattern bound) {
  uint32_t lanes = vm_is_wide(op->sources[0]) ? 0 : lane_bits(a, x);
  ptx_compare how = op->variant;
  bool is_inclusive =
      how == PTX_CMP_LE || how == PTX_CMP_GT || how == PTX_CMP_LS || how == PTX_CMP_HI;
  if (lanes == 0 || bound.kind != VM_PATTERN_CONSTANT || how == PTX_CMP_EQ || how == PTX_CMP_NE)
    return VARYING;
  return ((bound.value + is_inclusive) & (lanes | (lanes - 1))) == 0 ? linear(a, 0, 0) : VARYING;
}

static vm_pattern of_logic(const vm_analysis *a, const vm_ir_op *op, const vm_pattern *s) {
  ptx_type type = op->instruction->type;
  if (op->instruction->opcode == PTX_OP_SELP && s[2].kind <= VM_PATTERN_UNIFORM) {
    vm_pattern either = vm_join_patterns(a, s[0], s[1]);
    return either.scale == 0 ? either : VARYING;
  }
  if (type != PTX_TYPE_B32 && type != PTX_TYPE_U32 && type != PTX_TYPE_S32) return VARYING;
  bool has_count = op->source_count > 1 && s[1].kind == VM_PATTERN_CONSTANT && s[1].value < 32;
  switch (op->instruction->opcode) {
  case PTX_OP_AND: return masked(a, s[0], s[1]);
  case PTX_OP_OR:
  case PTX_OP_XOR: return merged(a, s[0], s[1]);
  case PTX_OP_NEG: return product(a, s[0], constant(UINT32_MAX, false), false);
  case PTX_OP_NOT:
    return s[0].kind == VM_PATTERN_LINEAR ? linear(a, -(int64_t)s[0].stride, 0) : VARYING;
  case PTX_OP_SHR:
    return has_count ? shifted_right(a, s[0], (uint32_t)s[1].value, op->is_signed) : VARYING;
  case PTX_OP_BFE:
    if (!has_count || op->is_signed || s[2].kind != VM_PATTERN_CONSTANT || s[2].value >= 32)
      return VARYING;
    return masked(a, shifted_right(a, s[0], (uint32_t)s[1].value, false),
                  constant((UINT64_C(1) << s[2].value) - 1, false));
  default: return VARYING;
  }
}

// ---- Ops ----

// VARYING also where there is no rule.
static vm_pattern by_rule(const vm_analysis *a, const vm_ir_op *op, const vm_pattern *s) {
  bool wide = vm_is_wide(op->results[0]);
  vm_pattern addend = op->source_count == 3 ? s[2] : constant(0, wide);
  switch (op->kind) {
  case VM_OP_MOVE: return s[0];
  case VM_OP_RESIZE: return wide ? widened(a, s[0], op->is_signed) : narrowed(a, s[0]);
  case VM_OP_ADD: return sum(a, s[0], s[1], wide);
  case VM_OP_SUBTRACT:
    return sum(a, s[0], product(a, s[1], constant(UINT64_MAX, wide), wide), wide);
  case VM_OP_MULTIPLY: return sum(a, product(a, s[0], s[1], wide), addend, wide);
  case VM_OP_MULTIPLY_WIDE:
    return sum(a,
               product(a, widened(a, s[0], op->is_signed), widened(a, s[1], op->is_signed), true),
               addend, true);
  case VM_OP_SHIFT_LEFT:
    if (s[1].kind != VM_PATTERN_CONSTANT || s[1].value >= 32) return VARYING;
    return product(a, s[0], constant(UINT64_C(1) << s[1].value, wide), wide);
  case VM_OP_COMPARE: return compared(a, op, s[0], s[1]);
  case VM_OP_LANES: return op->result_count == 1 ? of_logic(a, op, s) : VARYING;
  default: return VARYING;
  }
}

static vm_pattern of_lanewise(const vm_analysis *a, const vm_ir_op *op) {
  vm_pattern sources[3] = {0};
  vm_pattern_kind widest = VM_PATTERN_UNIFORM;
  for (uint32_t i = 0; i < op->source_count; i++) {
    vm_pattern p = vm_pattern_of(a, op->sources[i]);
    if (p.kind == VM_PATTERN_UNKNOWN) return p;
    if (i < COUNT_OF(sources)) sources[i] = p;
    if (!vm_is_flat(p)) p = VARYING;
    if (p.kind > widest) widest = p.kind;
  }
  vm_pattern ruled = by_rule(a, op, sources);
  return ruled.kind != VM_PATTERN_VARYING ? ruled : (vm_pattern){.kind = widest};
}

static vm_pattern of_thread_index(const vm_analysis *a, uint64_t axis) {
  if (axis > 2 || a->shape[axis] == 1) return constant(0, true);
  if (!a->is_regular) return VARYING;
  uint32_t above = ~(UINT32_MAX >> __builtin_clz(a->shape[axis] - 1));
  return axis == 0 ? linear(a, 1, above | (a->run_lanes - 1)) : linear(a, 0, above);
}

static vm_pattern of_special(const vm_analysis *a, const vm_ir_op *op) {
  switch (op->variant) {
  case PTX_SPECIAL_TID: return of_thread_index(a, op->detail);
  case PTX_SPECIAL_NTID: return constant(op->detail < 3 ? a->shape[op->detail] : 0, true);
  case PTX_SPECIAL_LANEID: return linear(a, 1, ~(32 - a->run_lanes));
  case PTX_SPECIAL_LANEMASK_EQ:
  case PTX_SPECIAL_LANEMASK_LT:
  case PTX_SPECIAL_LANEMASK_LE:
  case PTX_SPECIAL_LANEMASK_GE:
  case PTX_SPECIAL_LANEMASK_GT: return VARYING;
  default: return uniform(0);
  }
}

static vm_pattern of_load(const vm_analysis *a, const vm_ir_op *op) {
  vm_pattern address = vm_pattern_of(a, op->sources[0]);
  bool may_be_local =
      op->space == PTX_SPACE_LOCAL ||
      (a->has_stack && (op->space == PTX_SPACE_GENERIC || op->space == PTX_SPACE_PARAM));
  if (address.kind == VM_PATTERN_UNKNOWN) return address;
  if (may_be_local || !vm_is_flat(address)) return VARYING;
  if (address.kind <= VM_PATTERN_UNIFORM) return uniform(0);
  return op->variant == VM_WEAK ? linear(a, 0, 0) : VARYING;
}

static vm_pattern of_warp(const vm_analysis *a, const vm_ir_op *op, uint32_t result) {
  if (vm_pattern_of(a, op->sources[0]).kind > VM_PATTERN_UNIFORM) return VARYING;
  if (op->instruction->opcode == PTX_OP_VOTE || op->instruction->opcode == PTX_OP_REDUX)
    return uniform(0);
  if (op->instruction->opcode != PTX_OP_SHFL || result != 0) return VARYING;
  vm_pattern bounds = vm_pattern_of(a, op->sources[3]);
  bool is_broadcast = op->instruction->modifiers->mode == PTX_MODE_IDX &&
                      bounds.kind == VM_PATTERN_CONSTANT && bounds.value == 31 &&
                      vm_pattern_of(a, op->sources[2]).kind <= VM_PATTERN_UNIFORM;
  return is_broadcast || vm_pattern_of(a, op->sources[1]).kind <= VM_PATTERN_UNIFORM ? uniform(0)
                                                                                     : VARYING;
}

// A warp's lanes make the same test at one time.
static vm_pattern of_mbarrier(const vm_analysis *a, const vm_ir_op *op) {
  if (op->variant < VM_MBARRIER_TEST_TOKEN) return VARYING;
  const vm_pattern address = vm_pattern_of(a, op->sources[0]);
  const vm_pattern phase = vm_pattern_of(a, op->sources[1]);
  return address.kind <= VM_PATTERN_UNIFORM && phase.kind <= VM_PATTERN_UNIFORM ? uniform(0)
                                                                                : VARYING;
}

static vm_pattern of_op(const vm_analysis *a, const vm_ir_op *op, uint32_t result) {
  if (vm_is_lanewise(op->kind)) return of_lanewise(a, op);
  bool wide = vm_is_wide(op->results[result]);
  switch (op->kind) {
  case VM_OP_SPECIAL: return of_special(a, op);
  case VM_OP_LOCAL_ADDRESS: return constant(op->detail, wide);
  case VM_OP_SHARED_ADDRESS: return a->has_clusters ? uniform(0) : constant(op->detail, wide);
  case VM_OP_PARAMETER:
  case VM_OP_ACTIVE_MASK: return uniform(0);
  case VM_OP_LOAD: return of_load(a, op);
  case VM_OP_WARP: return of_warp(a, op, result);
  case VM_OP_MBARRIER: return of_mbarrier(a, op);
  default: return VARYING;
  }
}

vm_pattern vm_pattern_of_result(const vm_analysis *a, const vm_ir_op *op, uint32_t result) {
  vm_pattern p = of_op(a, op, result);
  if (p.kind <= VM_PATTERN_UNIFORM) return p;
  if (vm_threads_of(a) == 1) return uniform(0);
  return vm_is_predicate(a->function, op->results[result]) ? VARYING : p;
}
