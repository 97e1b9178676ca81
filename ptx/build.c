// Turns operands that have passed their checks into the module's typed ptx_operand.
#include <stdio.h>

#include "ptx/parser.h"

static bool add_displacement(ptx_parser *parser, const ptx_raw_operand *raw, ptx_operand *operand) {
  char mnemonic[sizeof "add.u64"];
  snprintf(mnemonic, sizeof mnemonic, "add.u%u", ptx_type_bits(raw->declared) % 100);
  ptx_type type = ptx_type_named(ptx_span_of(mnemonic + strlen("add.")));
  ptx_operand terms[2] = {
      {.kind = PTX_OPERAND_REGISTER, .type = type, .index = operand->index},
      {.kind = PTX_OPERAND_IMMEDIATE, .type = type, .bits = (uint64_t)raw->displacement}};
  ptx_operand sum;
  if (!ptx_emit_helper(parser, mnemonic, terms, 2, &sum)) return false;
  operand->index = sum.index;
  return true;
}

static bool build_scalar(ptx_parser *parser, const ptx_operand_rule *rule,
                         const ptx_raw_operand *raw, ptx_operand *operand) {
  *operand = raw->operand;
  operand->type = rule->type;
  if (rule->written) operand->written = true;
  if (operand->kind == PTX_OPERAND_IMMEDIATE)
    operand->bits = ptx_constant_bits((ptx_constant){raw->constant, operand->bits}, rule->type);
  return !raw->displaced || operand->kind != PTX_OPERAND_REGISTER ||
         add_displacement(parser, raw, operand);
}

static bool build_value(ptx_parser *parser, const ptx_operand_rule *rule,
                        const ptx_raw_operand *raw, ptx_operand *operand) {
  if (raw->operand.kind != PTX_OPERAND_VECTOR) return build_scalar(parser, rule, raw, operand);
  if (rule->count == 0) return build_scalar(parser, rule, raw->elements, operand);
  ptx_operand *element = ptx_keep(parser, raw->operand.count, sizeof *element);
  if (!element) return false;
  *operand = (ptx_operand){.kind = PTX_OPERAND_VECTOR,
                           .type = rule->type,
                           .written = rule->written,
                           .count = raw->operand.count,
                           .elements = element};
  for (const ptx_raw_operand *part = raw->elements; part; part = part->next)
    if (!build_scalar(parser, rule, part, element++)) return false;
  return true;
}

static ptx_operand address_of(const ptx_raw_operand *base) {
  ptx_operand address = base->operand;
  address.kind = PTX_OPERAND_ADDRESS;
  address.base =
      base->operand.kind == PTX_OPERAND_IMMEDIATE ? PTX_OPERAND_NONE : base->operand.kind;
  address.type = base->declared;
  if (address.base == PTX_OPERAND_REGISTER) address.offset = base->displacement;
  return address;
}

static bool build_image(ptx_parser *parser, const ptx_operand_rule *rule,
                        const ptx_raw_operand *raw, ptx_operand *operand) {
  ptx_operand *element = ptx_keep(parser, raw->operand.count, sizeof *element);
  if (!element) return false;
  *operand =
      (ptx_operand){.kind = PTX_OPERAND_LIST, .count = raw->operand.count, .elements = element};
  for (const ptx_raw_operand *part = raw->elements; part; part = part->next) {
    bool is_coordinates = rule->count > 0 && !part->next;
    ptx_operand_rule part_rule = {.type = is_coordinates ? PTX_TYPE_B32 : PTX_TYPE_U64,
                                  .count = is_coordinates};
    if (!build_value(parser, &part_rule, part, element++)) return false;
  }
  return true;
}

bool ptx_build_operand(ptx_parser *parser, const ptx_operand_rule *rule, const ptx_raw_operand *raw,
                       ptx_operand *operand) {
  switch (rule->want) {
  case PTX_WANT_ADDRESS:
  case PTX_WANT_TENSOR_MEMORY:
    *operand = address_of(raw->is_element ? raw : raw->elements);
    return true;
  case PTX_WANT_IMAGE:
  case PTX_WANT_TENSOR: return build_image(parser, rule, raw, operand);
  case PTX_WANT_TARGETS: *operand = *raw->targets; return true;
  case PTX_WANT_LABEL: {
    ptx_jump jump = {operand, raw->name, raw->text.start};
    operand->kind = PTX_OPERAND_LABEL;
    return PTX_PUSH(parser, parser->jumps, jump);
  }
  default: return build_value(parser, rule, raw, operand);
  }
}
