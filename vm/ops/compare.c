// Comparison and selection: set, setp, selp and slct.
#include <limits.h>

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

VM_INLINE bool accepts(vm_lane at, uint32_t outcome) { return (form_at(at).mode & outcome) != 0; }

// ---- Comparisons, into a predicate ----

// Any comparison of a and b, which have this type.
#define SET_BY_OUTCOME(type, first, second)                                                        \
  type a = first;                                                                                  \
  type b = second;                                                                                 \
  vm_set_u32(at, 0, accepts(at, a<b ? LESS : a> b ? GREATER : a == b ? EQUAL : UNORDERED))

VM_INLINE float f16_source(vm_lane at, unsigned source, unsigned shift) {
  uint32_t bits = vm_u32(at, source) >> shift;
  return f16_to_f32(float_flush(FORMAT_F16, bits, flag_mask(at, PTX_FLAG_FTZ)));
}

VM_VECTOR_HANDLER(any_u16, SET_BY_OUTCOME(uint32_t, vm_u32(at, 0) << 16, vm_u32(at, 1) << 16));
VM_VECTOR_HANDLER(any_s16, SET_BY_OUTCOME(int32_t, (int32_t)(vm_u32(at, 0) << 16),
                                          (int32_t)(vm_u32(at, 1) << 16)));
VM_VECTOR_HANDLER(any_f16, SET_BY_OUTCOME(float, f16_source(at, 0, 0), f16_source(at, 1, 0)));
VM_VECTOR_HANDLER(upper_f16, SET_BY_OUTCOME(float, f16_source(at, 0, 16), f16_source(at, 1, 16)));
VM_VECTOR_HANDLER(any_bf16,
                  SET_BY_OUTCOME(float, bf16_to_f32(vm_u32(at, 0)), bf16_to_f32(vm_u32(at, 1))));
VM_VECTOR_HANDLER(upper_bf16, SET_BY_OUTCOME(float, bf16_to_f32(vm_u32(at, 0) >> 16),
                                             bf16_to_f32(vm_u32(at, 1) >> 16)));
VM_VECTOR_HANDLER(any_f32, SET_BY_OUTCOME(float, flushed_source(at, 0), flushed_source(at, 1)));
VM_VECTOR_HANDLER(any_f64, SET_BY_OUTCOME(double, vm_f64(at, 0), vm_f64(at, 1)));

// These loops test one outcome. Each also serves the comparison that accepts all the others.
VM_INLINE void set_outcome(vm_lane at, uint32_t outcome, bool happened) {
  vm_set_u32(at, 0, (uint32_t)happened ^ (uint32_t)!accepts(at, outcome));
}

VM_VECTOR_HANDLER(equal_32, set_outcome(at, EQUAL, vm_u32(at, 0) == vm_u32(at, 1)));
VM_VECTOR_HANDLER(less_u32, set_outcome(at, LESS, vm_u32(at, 0) < vm_u32(at, 1)));
VM_VECTOR_HANDLER(greater_u32, set_outcome(at, GREATER, vm_u32(at, 0) > vm_u32(at, 1)));
VM_VECTOR_HANDLER(less_s32, set_outcome(at, LESS, vm_s32(at, 0) < vm_s32(at, 1)));
VM_VECTOR_HANDLER(greater_s32, set_outcome(at, GREATER, vm_s32(at, 0) > vm_s32(at, 1)));
VM_VECTOR_HANDLER(equal_64, set_outcome(at, EQUAL, vm_u64(at, 0) == vm_u64(at, 1)));
VM_VECTOR_HANDLER(less_u64, set_outcome(at, LESS, vm_u64(at, 0) < vm_u64(at, 1)));
VM_VECTOR_HANDLER(greater_u64, set_outcome(at, GREATER, vm_u64(at, 0) > vm_u64(at, 1)));
VM_VECTOR_HANDLER(less_s64, set_outcome(at, LESS, vm_s64(at, 0) < vm_s64(at, 1)));
VM_VECTOR_HANDLER(greater_s64, set_outcome(at, GREATER, vm_s64(at, 0) > vm_s64(at, 1)));
VM_VECTOR_HANDLER(equal_f32, set_outcome(at, EQUAL, vm_f32(at, 0) == vm_f32(at, 1)));
VM_VECTOR_HANDLER(less_f32, set_outcome(at, LESS, vm_f32(at, 0) < vm_f32(at, 1)));
VM_VECTOR_HANDLER(greater_f32, set_outcome(at, GREATER, vm_f32(at, 0) > vm_f32(at, 1)));
VM_VECTOR_HANDLER(at_most_f32, set_outcome(at, LESS, vm_f32(at, 0) <= vm_f32(at, 1)));
VM_VECTOR_HANDLER(at_least_f32, set_outcome(at, GREATER, vm_f32(at, 0) >= vm_f32(at, 1)));

static const vm_lane_handler *of_three(unsigned outcomes, const vm_lane_handler *equal,
                                       const vm_lane_handler *less,
                                       const vm_lane_handler *greater) {
  if (outcomes == EQUAL || outcomes == (LESS | GREATER)) return equal;
  return outcomes == LESS || outcomes == (GREATER | EQUAL) ? less : greater;
}

static const vm_lane_handler *comparison_f32(unsigned outcomes) {
  switch (outcomes & UNORDERED ? ~outcomes & (LESS | EQUAL | GREATER) : outcomes) {
  case EQUAL: return &equal_f32;
  case LESS: return &less_f32;
  case GREATER: return &greater_f32;
  case LESS | EQUAL: return &at_most_f32;
  case GREATER | EQUAL: return &at_least_f32;
  default: return &any_f32;
  }
}

// For a pair, this compares the lower halves.
static const vm_lane_handler *comparison_for(ops_form form) {
  switch (form.source_type) {
  case PTX_TYPE_B16:
  case PTX_TYPE_U16: return &any_u16;
  case PTX_TYPE_S16: return &any_s16;
  case PTX_TYPE_B32:
  case PTX_TYPE_U32: return of_three(form.mode, &equal_32, &less_u32, &greater_u32);
  case PTX_TYPE_S32: return of_three(form.mode, &equal_32, &less_s32, &greater_s32);
  case PTX_TYPE_B64:
  case PTX_TYPE_U64: return of_three(form.mode, &equal_64, &less_u64, &greater_u64);
  case PTX_TYPE_S64: return of_three(form.mode, &equal_64, &less_s64, &greater_s64);
  case PTX_TYPE_F16:
  case PTX_TYPE_F16X2: return &any_f16;
  case PTX_TYPE_BF16:
  case PTX_TYPE_BF16X2: return &any_bf16;
  case PTX_TYPE_F32: return form.flags & PTX_FLAG_FTZ ? &any_f32 : comparison_f32(form.mode);
  default: return &any_f64;
  }
}

// ---- The other forms: comparisons into spare rows, and a second step to the results ----

// The second step's sources.
enum { LOWER, UPPER, OTHER };

VM_INLINE bool compares_pairs(ops_form form) {
  return (form.source_type == PTX_TYPE_F16X2) | (form.source_type == PTX_TYPE_BF16X2);
}

VM_INLINE uint32_t combined(vm_lane at, uint32_t truth) {
  ptx_combine combine = form_at(at).combine;
  uint32_t other = vm_u32(at, OTHER);
  uint32_t either = truth | (other & mask_if(combine == PTX_COMBINE_OR));
  uint32_t both = either & (other | mask_if(combine != PTX_COMBINE_AND));
  return both ^ (other & mask_if(combine == PTX_COMBINE_XOR));
}

// Of p|q, q is from the upper halves, or for scalars from the opposite comparison.
VM_INLINE void set_two_predicates(vm_lane at) {
  vm_set_u32(at, 1, combined(at, vm_u32(at, UPPER) ^ !compares_pairs(form_at(at))));
  vm_set_u32(at, 0, combined(at, vm_u32(at, LOWER)));
}

// True is 1.0 in a float, and all ones in an integer. A scalar is a pair with equal halves.
VM_INLINE uint32_t truth_value(vm_lane at) {
  uint64_t type = UINT64_C(1) << form_at(at).type;
  uint32_t one = select_bits(mask_if(type & ANY_F16), 0x3C003C00, UINT32_MAX);
  one = select_bits(mask_if(type & ANY_BF16), 0x3F803F80, one);
  one = select_bits(mask_if(type & TYPE_BIT(F32)), 0x3F800000, one);
  return one & select_bits(0xFFFF, 0U - combined(at, vm_u32(at, LOWER)),
                           0U - combined(at, vm_u32(at, UPPER)));
}

VM_VECTOR_HANDLER(to_predicate, vm_set_u32(at, 0, combined(at, vm_u32(at, LOWER))));
VM_VECTOR_HANDLER(to_predicates, set_two_predicates(at));
VM_VECTOR_HANDLER(to_value, vm_set_u32(at, 0, truth_value(at)));

static void run_two_steps(const vm_rows *rows, bool fast) {
  ops_form form = {.detail = rows->detail};
  uint32_t truths[2][sizeof rows->warps * CHAR_BIT * VM_WARP_LANES];
  vm_rows step = *rows;
  step.results[0] = truths[LOWER];
  run_handler(comparison_for(form), &step, fast);
  step.results[0] = truths[UPPER];
  if (compares_pairs(form))
    run_handler(form.source_type == PTX_TYPE_F16X2 ? &upper_f16 : &upper_bf16, &step, fast);

  step.results[0] = rows->results[0];
  step.sources[LOWER] = truths[LOWER];
  step.sources[UPPER] = truths[compares_pairs(form) ? UPPER : LOWER];
  step.steps[LOWER] = step.steps[UPPER] = UINT32_MAX;
  if (form.combine == PTX_COMBINE_NONE) {
    step.sources[OTHER] = truths[LOWER]; // Read, but not used.
    step.steps[OTHER] = UINT32_MAX;
  }
  run_handler(form.opcode == PTX_OP_SET ? &to_value
              : form.has_pair           ? &to_predicates
                                        : &to_predicate,
              &step, fast);
}

COMPOUND_HANDLER(two_steps, run_two_steps);

bool ops_bind_compare(const ptx_instruction *instruction, vm_binding *binding) {
  ops_form form = ops_form_of(instruction);
  form.mode = OUTCOMES[instruction->modifiers->compare];
  form.has_pair = instruction->pair != NULL;
  binding->detail = form.detail;
  bool is_plain = form.opcode == PTX_OP_SETP && form.combine == PTX_COMBINE_NONE && !form.has_pair;
  return bind_lanes(binding, is_plain ? comparison_for(form) : &two_steps);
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
