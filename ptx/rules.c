// Conditions on modifiers that the table of forms cannot express, or only in many more rows.
#include "ptx/match.h"

static bool has(const ptx_spelling *spelling, const char *choices) {
  return ptx_has_modifier(spelling, ptx_span_of(choices));
}

static const char *check_access_width(ptx_opcode opcode, const ptx_spelling *spelling,
                                      const ptx_module *module) {
  const ptx_modifiers *modifiers = &spelling->modifiers;
  unsigned element_bits = ptx_type_bits(modifiers->types[0]);
  unsigned bits = element_bits * modifiers->vector;
  bool is_plain = opcode == PTX_OP_LD || opcode == PTX_OP_ST;
  if (bits <= 128)
    return is_plain && has(spelling, "$L2") ? "an L2 eviction priority is for 256-bit accesses only"
                                            : NULL;
  if (!is_plain || bits > 256 || element_bits > 64) return "its vector is wider than 128 bits";
  if (modifiers->space != PTX_SPACE_GLOBAL && modifiers->space != PTX_SPACE_GENERIC)
    return "256-bit accesses are for global memory only";
  if (module->target.sm < 100 || module->version < 88)
    return "256-bit accesses need .target sm_100 and .version 8.8, or newer";
  return NULL;
}

static const char *check_order_has_scope(const ptx_modifiers *modifiers) {
  bool is_strong = modifiers->order > PTX_ORDER_WEAK;
  return is_strong == (modifiers->scope != PTX_SCOPE_NONE)
             ? NULL
             : "a memory order and a scope must be given together";
}

static const char *check_multimem(ptx_opcode opcode, const ptx_spelling *spelling,
                                  const ptx_module *module) {
  const ptx_modifiers *modifiers = &spelling->modifiers;
  if (ptx_type_bits(modifiers->types[0]) * modifiers->vector < 32)
    return "it must access at least 32 bits";
  const char *broken = check_order_has_scope(modifiers);
  return broken ? broken : check_access_width(opcode, spelling, module);
}

static const char *check_wmma(const ptx_modifiers *modifiers, const ptx_module *module) {
  if (!(modifiers->flags & PTX_FLAG_ALIGNED) && module->version >= 63) return "it needs .aligned";
  if (modifiers->flags & PTX_FLAG_SATFINITE && modifiers->types[0] != PTX_TYPE_S32 &&
      module->version >= 65)
    return "PTX 6.5 removed .satfinite on floating-point matrices";
  return NULL;
}

static const char *check_wgmma(const ptx_modifiers *modifiers) {
  unsigned n = modifiers->shape.n;
  if (n == 0 || n > 256 || n % 8) return "N in its shape must be a multiple of 8, up to 256";
  if (modifiers->types[0] == PTX_TYPE_S32 && n > 32 && n % 16)
    return "N in an integer shape must be 8, 24 or a multiple of 16";
  return NULL;
}

static const char *check_tensor_core(const ptx_spelling *spelling) {
  if (has(spelling, "b8x16") != has(spelling, "$packed"))
    return "it needs both a destination and a source format";
  if (has(spelling, "ashift") && has(spelling, "collector::a::fill|collector::a::use"))
    return ".ashift cannot keep A in the collector";
  bool scale_fits = true;
  if (has(spelling, "kind::mxf8f6f4"))
    scale_fits = !has(spelling, "scale_vec::2X|scale_vec::4X|block16");
  if (has(spelling, "kind::mxf4"))
    scale_fits = !has(spelling, "scale_vec::1X|scale_vec::4X|block16");
  if (has(spelling, "kind::mxf4nvf4"))
    scale_fits = has(spelling, "scale_vec::2X|scale_vec::4X|block16|block32");
  return scale_fits ? NULL : "the size of its scale vector does not suit its kind";
}

const char *ptx_broken_rule(ptx_opcode opcode, const ptx_spelling *spelling,
                            const ptx_module *module) {
  const ptx_modifiers *modifiers = &spelling->modifiers;
  switch (opcode) {
  case PTX_OP_ATOM:
  case PTX_OP_RED:
    if (modifiers->flags & PTX_FLAG_CACHE_HINT && modifiers->space >= PTX_SPACE_SHARED)
      return ".L2::cache_hint is for global memory only";
    return check_access_width(opcode, spelling, module);
  case PTX_OP_LD:
  case PTX_OP_LDU:
  case PTX_OP_ST:
  case PTX_OP_ST_ASYNC:
  case PTX_OP_MOV:
  case PTX_OP_SULD:
  case PTX_OP_SUST: return check_access_width(opcode, spelling, module);
  case PTX_OP_MULTIMEM_LD_REDUCE:
  case PTX_OP_MULTIMEM_ST:
  case PTX_OP_MULTIMEM_RED: return check_multimem(opcode, spelling, module);
  case PTX_OP_MBARRIER_ARRIVE:
  case PTX_OP_MBARRIER_ARRIVE_DROP:
  case PTX_OP_MBARRIER_EXPECT_TX:
  case PTX_OP_MBARRIER_COMPLETE_TX:
  case PTX_OP_MBARRIER_TEST_WAIT:
  case PTX_OP_MBARRIER_TRY_WAIT: return check_order_has_scope(modifiers);
  case PTX_OP_SHFL:
  case PTX_OP_VOTE:
    if (modifiers->flags & PTX_FLAG_SYNC || module->target.sm < 70 || module->version < 64)
      return NULL;
    return "from sm_70 on it needs .sync and a member mask";
  case PTX_OP_WMMA_LOAD_A:
  case PTX_OP_WMMA_LOAD_B:
  case PTX_OP_WMMA_LOAD_C:
  case PTX_OP_WMMA_STORE_D:
  case PTX_OP_WMMA_MMA: return check_wmma(modifiers, module);
  case PTX_OP_WGMMA_MMA_ASYNC: return check_wgmma(modifiers);
  case PTX_OP_TCGEN05_CP:
  case PTX_OP_TCGEN05_MMA: return check_tensor_core(spelling);
  case PTX_OP_BAR_SYNC:
  case PTX_OP_BAR_ARRIVE:
  case PTX_OP_BAR_RED:
    return !modifiers->scope || ptx_span_is(spelling->words[1], "cta") ? NULL
                                                                       : ".cta must come first";
  default: return NULL;
  }
}
