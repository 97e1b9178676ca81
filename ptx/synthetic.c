// PTX lets a few operands do arithmetic: `reg+4` as a value, `array[reg]`, and a special register
// as a guard. They become instructions of their own, so that no user of a module has to know.
#include "ptx/parser.h"

bool ptx_emit_helper(ptx_parser *parser, const char *mnemonic, const ptx_operand *sources,
                     uint8_t source_count, ptx_operand *result) {
  const ptx_mnemonic *found = ptx_find_mnemonic(parser, ptx_span_of(mnemonic), ptx_here(parser));
  ptx_operand *operands = ptx_keep(parser, source_count + 1U, sizeof *operands);
  if (!found || !operands) return false;
  memcpy(operands + 1, sources, source_count * sizeof *sources);
  *result = (ptx_operand){.kind = PTX_OPERAND_REGISTER,
                          .type = found->candidates->signature.rules[0].type};
  if (!ptx_add_register(parser, "%temporary", result->type, &result->index)) return false;
  operands[0] = *result;
  operands[0].written = true;
  ptx_instruction helper = {.opcode = found->opcode,
                            .type = found->modifiers->types[0],
                            .operand_count = source_count + 1,
                            .guard = PTX_NO_REGISTER,
                            .line = parser->instruction.line,
                            .column = parser->instruction.column,
                            .location = parser->location,
                            .modifiers = found->modifiers,
                            .operands = operands};
  return PTX_PUSH(parser, parser->instructions, helper);
}

bool ptx_emit_element_address(ptx_parser *parser, const ptx_raw_operand *index,
                              ptx_raw_operand *array) {
  const ptx_variable *variable = array->operand.variable;
  uint64_t stride = (uint64_t)ptx_type_size(variable->type) * variable->vector;
  if (index->operand.kind == PTX_OPERAND_IMMEDIATE && ptx_is_integer(index->constant)) {
    array->operand.offset = (int64_t)(index->operand.bits * stride);
    return true;
  }
  bool is_wide = ptx_types_agree(PTX_TYPE_S64, index->declared, false);
  if (index->operand.kind != PTX_OPERAND_REGISTER || index->operand.negated ||
      !(is_wide || ptx_types_agree(PTX_TYPE_S32, index->declared, false)))
    return ptx_fail(
        parser, index->text.start,
        "an index must be an integer constant, or an integer register of 32 or 64 bits");
  ptx_operand start = array->operand;
  start.type = PTX_TYPE_S64;
  start.offset = (int64_t)((uint64_t)index->displacement * stride);
  ptx_type type = is_wide ? PTX_TYPE_S64 : PTX_TYPE_S32;
  ptx_operand terms[3] = {
      {.kind = PTX_OPERAND_REGISTER, .type = type, .index = index->operand.index},
      {.kind = PTX_OPERAND_IMMEDIATE, .type = type, .bits = stride}};
  array->declared = PTX_TYPE_S64;
  return ptx_emit_helper(parser, "mov.s64", &start, 1, &terms[2]) &&
         ptx_emit_helper(parser, is_wide ? "mad.lo.s64" : "mad.wide.s32", terms, 3,
                         &array->operand);
}
