// Comparison and selection: set, setp, selp and slct.
#include "vm/ops/float.h"

// Two values relate in one of four ways, and a comparison is the set of those that satisfy it.
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

static const uint8_t OUTCOMES[] = {
    [PTX_CMP_EQ] = EQUAL,
    [PTX_CMP_NE] = LESS | GREATER,
    [PTX_CMP_LT] = LESS,
    [PTX_CMP_LE] = LESS | EQUAL,
    [PTX_CMP_GT] = GREATER,
    [PTX_CMP_GE] = GREATER | EQUAL,
    [PTX_CMP_LO] = LESS,
    [PTX_CMP_LS] = LESS | EQUAL,
    [PTX_CMP_HI] = GREATER,
    [PTX_CMP_HS] = GREATER | EQUAL,
    [PTX_CMP_EQU] = UNORDERED | EQUAL,
    [PTX_CMP_NEU] = UNORDERED | LESS | GREATER,
    [PTX_CMP_LTU] = UNORDERED | LESS,
    [PTX_CMP_LEU] = UNORDERED | LESS | EQUAL,
    [PTX_CMP_GTU] = UNORDERED | GREATER,
    [PTX_CMP_GEU] = UNORDERED | GREATER | EQUAL,
    [PTX_CMP_NUM] = LESS | EQUAL | GREATER,
    [PTX_CMP_NAN] = UNORDERED,
};

#define OUTCOME(a, b) ((a) < (b) ? LESS : (a) > (b) ? GREATER : (a) == (b) ? EQUAL : UNORDERED)

VM_INLINE bool accepts(vm_lane at, uint32_t outcome) { return (form_at(at).mode & outcome) != 0; }

// ---- Every form, a lane at a time ----

static double float_operand(vm_lane at, unsigned source, unsigned element) {
  ptx_type type = form_at(at).source_type;
  if (type == PTX_TYPE_F64) return vm_f64(at, source);
  unsigned bits = float_element_bits(type);
  uint32_t raw = vm_u32(at, source) >> element * bits & (uint32_t)low_mask(bits);
  float_format format = float_format_of(type);
  return float_to_double(format, float_flush(format, raw, flag_mask(at, PTX_FLAG_FTZ)));
}

static bool holds(vm_lane at, unsigned element) {
  ptx_type type = form_at(at).source_type;
  if (type_is_float(type)) {
    double a = float_operand(at, 0, element);
    double b = float_operand(at, 1, element);
    return accepts(at, OUTCOME(a, b));
  }
  wide_int a = source_integer(at, 0, type);
  wide_int b = source_integer(at, 1, type);
  return accepts(at, OUTCOME(a, b));
}

static bool combined(vm_lane at, bool truth) {
  switch (form_at(at).combine) {
  case PTX_COMBINE_AND: return truth && vm_u32(at, 2);
  case PTX_COMBINE_OR: return truth || vm_u32(at, 2);
  case PTX_COMBINE_XOR: return truth != (vm_u32(at, 2) != 0);
  default: return truth;
  }
}

static bool compares_pairs(ops_form form) {
  return form.source_type == PTX_TYPE_F16X2 || form.source_type == PTX_TYPE_BF16X2;
}

// Of p|q, q is the comparison of the upper halves, or for scalars the opposite of p's.
static void set_two_predicates(vm_lane at) {
  bool first = holds(at, 0);
  bool second = compares_pairs(form_at(at)) ? holds(at, 1) : !first;
  vm_set_u32(at, 1, combined(at, second));
  vm_set_u32(at, 0, combined(at, first));
}

// True is 1.0 in a float, and all ones in an integer.
static uint32_t truth_value(vm_lane at) {
  ops_form form = form_at(at);
  uint32_t one = type_is_float(form.type) ? (uint32_t)float_one(float_format_of(form.type)) : ~0U;
  uint32_t first = combined(at, holds(at, 0)) ? one : 0;
  if (!compares_pairs(form)) return first;
  return (first & 0xFFFF) | (combined(at, holds(at, 1)) ? one << 16 : 0);
}

VM_SCALAR_HANDLER(setp_one, vm_set_u32(at, 0, combined(at, holds(at, 0))));
VM_SCALAR_HANDLER(setp_two, set_two_predicates(at));
VM_SCALAR_HANDLER(set, vm_set_u32(at, 0, truth_value(at)));

// ---- setp with one result, in vector loops ----

// Any comparison of a and b, which have this type.
#define SET_BY_OUTCOME(type, first, second)                                                        \
  type a = first;                                                                                  \
  type b = second;                                                                                 \
  vm_set_u32(at, 0, accepts(at, a<b ? LESS : a> b ? GREATER : a == b ? EQUAL : UNORDERED))

VM_VECTOR_HANDLER(any_u16, SET_BY_OUTCOME(uint32_t, vm_u32(at, 0) << 16, vm_u32(at, 1) << 16));
VM_VECTOR_HANDLER(any_s16, SET_BY_OUTCOME(int32_t, (int32_t)(vm_u32(at, 0) << 16),
                                          (int32_t)(vm_u32(at, 1) << 16)));
VM_VECTOR_HANDLER(any_u64, SET_BY_OUTCOME(uint64_t, vm_u64(at, 0), vm_u64(at, 1)));
VM_VECTOR_HANDLER(any_s64, SET_BY_OUTCOME(int64_t, vm_s64(at, 0), vm_s64(at, 1)));
VM_VECTOR_HANDLER(any_f16,
                  SET_BY_OUTCOME(float, f16_to_f32(vm_u32(at, 0)), f16_to_f32(vm_u32(at, 1))));
VM_VECTOR_HANDLER(any_bf16,
                  SET_BY_OUTCOME(float, bf16_to_f32(vm_u32(at, 0)), bf16_to_f32(vm_u32(at, 1))));
VM_VECTOR_HANDLER(any_f32, SET_BY_OUTCOME(float, flushed_source(at, 0), flushed_source(at, 1)));
VM_VECTOR_HANDLER(any_f64, SET_BY_OUTCOME(double, vm_f64(at, 0), vm_f64(at, 1)));

// For 32 bits, a loop tests one outcome. It also serves the comparison that accepts all the others.
VM_INLINE void set_outcome(vm_lane at, uint32_t outcome, bool happened) {
  vm_set_u32(at, 0, (uint32_t)happened ^ (uint32_t)!accepts(at, outcome));
}

VM_VECTOR_HANDLER(equal_32, set_outcome(at, EQUAL, vm_u32(at, 0) == vm_u32(at, 1)));
VM_VECTOR_HANDLER(less_u32, set_outcome(at, LESS, vm_u32(at, 0) < vm_u32(at, 1)));
VM_VECTOR_HANDLER(greater_u32, set_outcome(at, GREATER, vm_u32(at, 0) > vm_u32(at, 1)));
VM_VECTOR_HANDLER(less_s32, set_outcome(at, LESS, vm_s32(at, 0) < vm_s32(at, 1)));
VM_VECTOR_HANDLER(greater_s32, set_outcome(at, GREATER, vm_s32(at, 0) > vm_s32(at, 1)));
VM_VECTOR_HANDLER(equal_f32, set_outcome(at, EQUAL, vm_f32(at, 0) == vm_f32(at, 1)));
VM_VECTOR_HANDLER(less_f32, set_outcome(at, LESS, vm_f32(at, 0) < vm_f32(at, 1)));
VM_VECTOR_HANDLER(greater_f32, set_outcome(at, GREATER, vm_f32(at, 0) > vm_f32(at, 1)));
VM_VECTOR_HANDLER(at_most_f32, set_outcome(at, LESS, vm_f32(at, 0) <= vm_f32(at, 1)));
VM_VECTOR_HANDLER(at_least_f32, set_outcome(at, GREATER, vm_f32(at, 0) >= vm_f32(at, 1)));

static const vm_lane_handler *vector_setp_32(unsigned outcomes, bool is_signed) {
  if (outcomes == EQUAL || outcomes == (LESS | GREATER)) return &equal_32;
  if (outcomes == LESS || outcomes == (GREATER | EQUAL)) return is_signed ? &less_s32 : &less_u32;
  return is_signed ? &greater_s32 : &greater_u32;
}

static const vm_lane_handler *vector_setp_f32(unsigned outcomes) {
  switch (outcomes & UNORDERED ? ~outcomes & (LESS | EQUAL | GREATER) : outcomes) {
  case EQUAL: return &equal_f32;
  case LESS: return &less_f32;
  case GREATER: return &greater_f32;
  case LESS | EQUAL: return &at_most_f32;
  case GREATER | EQUAL: return &at_least_f32;
  default: return &any_f32;
  }
}

static const vm_lane_handler *single_setp(ops_form form) {
  if (form.combine != PTX_COMBINE_NONE) return &setp_one;
  if (form.flags & PTX_FLAG_FTZ) return form.type == PTX_TYPE_F32 ? &any_f32 : &setp_one;
  switch (form.type) {
  case PTX_TYPE_B16:
  case PTX_TYPE_U16: return &any_u16;
  case PTX_TYPE_S16: return &any_s16;
  case PTX_TYPE_B32:
  case PTX_TYPE_U32: return vector_setp_32(form.mode, false);
  case PTX_TYPE_S32: return vector_setp_32(form.mode, true);
  case PTX_TYPE_B64:
  case PTX_TYPE_U64: return &any_u64;
  case PTX_TYPE_S64: return &any_s64;
  case PTX_TYPE_F16: return &any_f16;
  case PTX_TYPE_BF16: return &any_bf16;
  case PTX_TYPE_F32: return vector_setp_f32(form.mode);
  case PTX_TYPE_F64: return &any_f64;
  default: return &setp_one;
  }
}

bool ops_bind_compare(const ptx_instruction *instruction, vm_binding *binding) {
  ops_form form = ops_form_of(instruction);
  form.mode = OUTCOMES[instruction->modifiers->compare];
  binding->detail = form.detail;
  if (form.opcode == PTX_OP_SET) return bind_lanes(binding, &set);
  return bind_lanes(binding, instruction->pair != NULL ? &setp_two : single_setp(form));
}

// ---- Selection ----

VM_INLINE uint64_t select_64(bool first, uint64_t a, uint64_t b) { return first ? a : b; }

static void select_by_sign(vm_lane at) {
  ops_form form = form_at(at);
  bool first = form.source_type == PTX_TYPE_F32 ? flushed_source(at, 2) >= 0 : vm_s32(at, 2) >= 0;
  unsigned bits = ptx_type_bits(form.type);
  set_result(at, bits, source_bits(at, first ? 0 : 1, bits));
}

VM_VECTOR_HANDLER(selp_32,
                  vm_set_u32(at, 0, select_bits(0U - vm_u32(at, 2), vm_u32(at, 0), vm_u32(at, 1))));
VM_VECTOR_HANDLER(selp_64,
                  vm_set_u64(at, 0, select_64(vm_u32(at, 2), vm_u64(at, 0), vm_u64(at, 1))));
VM_SCALAR_HANDLER(slct, select_by_sign(at));

bool ops_bind_select(const ptx_instruction *instruction, vm_binding *binding) {
  if (instruction->opcode == PTX_OP_SLCT) return bind_lanes(binding, &slct); // c >= 0 ? a : b
  return bind_lanes(binding, ptx_type_bits(instruction->type) == 64 ? &selp_64 : &selp_32);
}
