// Prints instructions and their operands.
#include <inttypes.h>
#include <stdio.h>

#include "ptx/print.h"
#include "ptx/printer.h"

#define SPECIAL_ROW(enumerator, name, type, components, ...) {name, components},
static const struct {
  const char *name;
  bool has_components;
} specials[] = {PTX_SPECIALS(SPECIAL_ROW)};

const ptx_variable *ptx_parameter_in_register(const ptx_function *function, uint32_t index) {
  // They take the first registers, four at most each.
  uint32_t count = function->result_count + function->parameter_count;
  for (uint32_t i = 0; index / 4 < count && i < count; i++) {
    const ptx_variable *parameter = i < function->result_count
                                        ? function->results[i]
                                        : function->parameters[i - function->result_count];
    if (parameter->space == PTX_SPACE_REG && index - parameter->first_register < parameter->vector)
      return parameter;
  }
  return NULL;
}

void ptx_print_variable_name(ptx_printer *printer, const ptx_variable *variable) {
  const ptx_function *owner = variable->owner;
  if (!printer->prefix || !owner || variable->role != PTX_ROLE_PLAIN) {
    strbuf_puts(&printer->text, variable->name);
    return;
  }
  uint32_t low = 0;
  for (uint32_t high = owner->variable_count; low + 1 < high;) {
    uint32_t middle = low + (high - low) / 2;
    *(owner->variables[middle]->index <= variable->index ? &low : &high) = middle;
  }
  strbuf_printf(&printer->text, "%sv%u", printer->prefix, low);
}

void ptx_print_register_name(ptx_printer *printer, uint32_t index) {
  if (printer->prefix && !ptx_parameter_in_register(printer->function, index))
    strbuf_printf(&printer->text, "%sr%u", printer->prefix, index);
  else
    strbuf_puts(&printer->text, printer->function->registers[index].name);
}

static void print_label(ptx_printer *printer, uint32_t instruction) {
  if (printer->prefix) {
    strbuf_printf(&printer->text, "%sL%u", printer->prefix, instruction);
    return;
  }
  const ptx_label *labels = printer->function->labels;
  uint32_t low = 0;
  for (uint32_t high = printer->function->label_count; low < high;) {
    uint32_t middle = low + (high - low) / 2;
    if (labels[middle].instruction < instruction)
      low = middle + 1;
    else
      high = middle;
  }
  strbuf_puts(&printer->text, labels[low].name);
}

// An integer may stand for a float's bits in a vector, and has the float's width then.
static void print_immediate(strbuf *text, const ptx_operand *operand) {
  if (operand->type == PTX_TYPE_F32)
    strbuf_printf(text, "0f%08" PRIX32, (uint32_t)operand->bits);
  else if (operand->type == PTX_TYPE_F64)
    strbuf_printf(text, "0d%016" PRIX64, operand->bits);
  else
    strbuf_printf(text, "%" PRId64, operand->offset);
}

static void print_special(strbuf *text, const ptx_operand *operand) {
  for (const char *name = specials[operand->index].name; *name; name++) {
    if (*name == '#')
      strbuf_printf(text, "%u", operand->component);
    else
      strbuf_putc(text, *name);
  }
  if (specials[operand->index].has_components)
    strbuf_printf(text, ".%c", "xyzw"[operand->component]);
}

static void print_address(ptx_printer *printer, const ptx_operand *address) {
  strbuf_putc(&printer->text, '[');
  if (address->base == PTX_OPERAND_REGISTER) ptx_print_register_name(printer, address->index);
  if (address->base == PTX_OPERAND_VARIABLE) ptx_print_variable_name(printer, address->variable);
  if (address->offset || !address->base)
    strbuf_printf(&printer->text, "%s%" PRId64, address->base ? "+" : "", address->offset);
  strbuf_putc(&printer->text, ']');
}

static void print_list(ptx_printer *printer, const ptx_operand *list, const char brackets[2]) {
  strbuf_putc(&printer->text, brackets[0]);
  for (uint32_t i = 0; i < list->count; i++) {
    if (i > 0) strbuf_puts(&printer->text, ", ");
    ptx_print_operand(printer, &list->elements[i]);
  }
  strbuf_putc(&printer->text, brackets[1]);
}

void ptx_print_operand(ptx_printer *printer, const ptx_operand *operand) {
  strbuf *text = &printer->text;
  if (operand->negated) strbuf_putc(text, operand->type == PTX_TYPE_PRED ? '!' : '-');
  switch (operand->kind) {
  case PTX_OPERAND_REGISTER:
    ptx_print_register_name(printer, operand->index);
    if (operand->selector.letter)
      strbuf_printf(text, ".%c%0*x", operand->selector.letter, operand->selector.digits,
                    operand->selector.value);
    break;
  case PTX_OPERAND_VARIABLE:
    ptx_print_variable_name(printer, operand->variable);
    if (operand->offset) strbuf_printf(text, "+%" PRId64, operand->offset);
    break;
  case PTX_OPERAND_IMMEDIATE: print_immediate(text, operand); break;
  case PTX_OPERAND_SPECIAL: print_special(text, operand); break;
  case PTX_OPERAND_FUNCTION: strbuf_puts(text, operand->function->name); break;
  case PTX_OPERAND_LABEL: print_label(printer, operand->index); break;
  case PTX_OPERAND_ADDRESS: print_address(printer, operand); break;
  case PTX_OPERAND_VECTOR: print_list(printer, operand, "{}"); break;
  case PTX_OPERAND_LIST: print_list(printer, operand, "[]"); break;
  default: strbuf_putc(text, '_');
  }
}

// In a whole module, the list or prototype is declared just before the instruction.
static void print_targets(ptx_printer *printer, const ptx_instruction *instruction,
                          const ptx_operand *targets) {
  if (printer->prefix && targets->kind != PTX_OPERAND_VARIABLE)
    strbuf_printf(&printer->text, "%sT%td", printer->prefix,
                  instruction - printer->function->instructions);
  else
    ptx_print_operand(printer, targets);
}

static void print_call(ptx_printer *printer, const ptx_instruction *call) {
  strbuf_putc(&printer->text, ' ');
  if (call->operands[0].count > 0) {
    print_list(printer, &call->operands[0], "()");
    strbuf_puts(&printer->text, ", ");
  }
  ptx_print_operand(printer, &call->operands[1]);
  strbuf_puts(&printer->text, ", ");
  print_list(printer, &call->operands[2], "()");
  if (call->operand_count < 4) return;
  strbuf_puts(&printer->text, ", ");
  print_targets(printer, call, &call->operands[3]);
}

static void print_operands(ptx_printer *printer, const ptx_instruction *instruction) {
  bool takes_symbols = ptx_instruction_class(instruction) == PTX_CLASS_MOVE;
  for (unsigned i = 0; i < instruction->operand_count; i++) {
    const ptx_operand *operand = &instruction->operands[i];
    strbuf_puts(&printer->text, i > 0 ? ", " : " ");
    if (instruction->opcode == PTX_OP_BRX_IDX && i == 1)
      print_targets(printer, instruction, operand);
    else
      ptx_print_operand(printer, operand);
    // Other instructions take a variable's address only as a sum.
    if (operand->kind == PTX_OPERAND_VARIABLE && !operand->offset && !takes_symbols)
      strbuf_puts(&printer->text, "+0");
    if (i == 0 && instruction->pair) {
      strbuf_putc(&printer->text, '|');
      ptx_print_operand(printer, instruction->pair);
    }
  }
}

void ptx_print_instruction(ptx_printer *printer, const ptx_instruction *instruction) {
  if (instruction->guard != PTX_NO_REGISTER) {
    strbuf_puts(&printer->text, instruction->guard_negated ? "@!" : "@");
    ptx_print_register_name(printer, instruction->guard);
    strbuf_putc(&printer->text, ' ');
  }
  strbuf_puts(&printer->text, instruction->modifiers->text);
  if (instruction->opcode == PTX_OP_CALL)
    print_call(printer, instruction);
  else
    print_operands(printer, instruction);
  strbuf_putc(&printer->text, ';');
}

void ptx_format_instruction(const ptx_function *function, const ptx_instruction *instruction,
                            char *buffer, size_t size) {
  ptx_printer printer = {.function = function};
  ptx_print_instruction(&printer, instruction);
  snprintf(buffer, size, "%s",
           printer.text.failed ? instruction->modifiers->text : strbuf_text(&printer.text));
  strbuf_free(&printer.text);
}
