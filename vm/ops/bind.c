// Sends each instruction to the family that gives it meaning.
#include "vm/ops/float_format.h"
#include "vm/ops/ops.h"

ops_form ops_form_of(const ptx_instruction *instruction) {
  const ptx_modifiers *modifiers = instruction->modifiers;
  return (ops_form){
      .opcode = (uint8_t)instruction->opcode,
      .type = instruction->type,
      .source_type = modifiers->types[modifiers->type_count > 0 ? modifiers->type_count - 1 : 0],
      .rounding = (uint8_t)modifiers->rounding,
      .mode = (uint8_t)modifiers->mode,
      .combine = (uint8_t)modifiers->combine,
      .flags = (uint16_t)modifiers->flags,
  };
}

const vm_lane_handler *ops_find(const ops_entry *entries, size_t count, ops_form form) {
  for (const ops_entry *entry = entries; entry < entries + count; entry++) {
    bool mode_fits = entry->mode == PTX_MODE_NONE || entry->mode == form.mode;
    if (entry->opcode == form.opcode && mode_fits && (entry->types >> form.type & 1))
      return entry->handler;
  }
  return NULL;
}

static ops_binder *arithmetic_family(ops_form form) {
  if (form.flags & PTX_FLAG_CC) return ops_bind_carry;
  if (!type_is_float(form.type)) return ops_bind_integer;
  if (form.type != form.source_type) return NULL; // Mixed precision came after sm_90.
  if (form.flags & (PTX_FLAG_APPROX | PTX_FLAG_FULL)) return ops_bind_approximate;
  return float_element_bits(form.type) == 16 ? ops_bind_half : ops_bind_float;
}

static ops_binder *family_of(const ptx_instruction *instruction) {
  switch (instruction->opcode) {
  case PTX_OP_ADDC:
  case PTX_OP_SUBC:
  case PTX_OP_MADC: return ops_bind_carry;
  case PTX_OP_ABS:
  case PTX_OP_NEG:
  case PTX_OP_MIN:
  case PTX_OP_MAX:
  case PTX_OP_COPYSIGN:
  case PTX_OP_TESTP: return type_is_float(instruction->type) ? ops_bind_sign : ops_bind_integer;
  case PTX_OP_BFE:
  case PTX_OP_BFI:
  case PTX_OP_BFIND:
  case PTX_OP_BMSK:
  case PTX_OP_BREV:
  case PTX_OP_CLZ:
  case PTX_OP_FNS:
  case PTX_OP_POPC:
  case PTX_OP_PRMT:
  case PTX_OP_SZEXT: return ops_bind_bit_field;
  case PTX_OP_SET:
  case PTX_OP_SETP: return ops_bind_compare;
  case PTX_OP_SELP:
  case PTX_OP_SLCT: return ops_bind_select;
  case PTX_OP_MOV:
  case PTX_OP_CVT_PACK: return ops_bind_pack;
  case PTX_OP_CVT: return ops_bind_convert;
  case PTX_OP_MMA:
  case PTX_OP_MMA_SP:
  case PTX_OP_WMMA_MMA: return ops_bind_matrix_multiply;
  default: break;
  }
  switch (ptx_instruction_class(instruction)) {
  case PTX_CLASS_INTEGER:
  case PTX_CLASS_HALF:
  case PTX_CLASS_FLOAT:
  case PTX_CLASS_DOUBLE:
  case PTX_CLASS_SPECIAL_FUNCTION: return arithmetic_family(ops_form_of(instruction));
  case PTX_CLASS_LOGIC: return ops_bind_logic;
  case PTX_CLASS_VIDEO: return ops_bind_video;
  case PTX_CLASS_WARP: return ops_bind_warp;
  case PTX_CLASS_MATRIX: return ops_bind_matrix_move;
  default: return NULL;
  }
}

bool vm_ops_bind(const ptx_instruction *instruction, vm_binding *binding) {
  ops_binder *family = family_of(instruction);
  binding->detail = ops_form_of(instruction).detail;
  return family != NULL && family(instruction, binding);
}
