// Parsing for tests, and the comparison of two modules field by field.
#include "tests/ptx/parsing.h"

#include <string.h>

#include "base/mem.h"
#include "tests/ptx/print_module.h"
#include "tests/support/support.h"

// Criterion is slow to record a passing assertion, and these number millions.
#define SAME(field) require_same(a->field == b->field, #field)

static void require_same(bool same, const char *field) {
  if (!same) cr_assert_fail("%s differs", field);
}

ptx_module *parse_text(const char *text) {
  ptx_error error;
  ptx_module *module = ptx_parse(text, strlen(text), "test.ptx", &error);
  cr_assert(module, "%s", error.message);
  return module;
}

char *wrap_statements(const char *statements) {
  return mem_format(HEADER ".global .u32 table[8]; .shared .f32 tile[32];\n"
                           ".entry k(.param .u64 in) {\n"
                           ".reg .pred %%p<4>; .reg .b16 %%h<4>; .reg .u32 %%r<8>;\n"
                           ".reg .u64 %%rd<8>; .reg .f32 %%f<8>; .reg .f64 %%fd<4>;\n"
                           "%s\n}\n",
                    statements);
}

ptx_module *parse_statements(const char *statements) {
  char *text = wrap_statements(statements);
  ptx_module *module = parse_text(text);
  mem_free(text);
  return module;
}

ptx_error parse_error(const char *text) {
  ptx_error error;
  cr_assert_null(ptx_parse(text, strlen(text), "test.ptx", &error), "accepted: %.400s", text);
  return error;
}

const ptx_instruction *kernel_code(const ptx_module *module) {
  return ptx_find_function(module, "k")->instructions;
}

static void compare_variables(const ptx_variable *a, const ptx_variable *b) {
  if (!a->owner) cr_assert_str_eq(a->name, b->name);
  SAME(space);
  SAME(linkage);
  SAME(role);
  SAME(type);
  SAME(vector);
  SAME(is_managed);
  SAME(alignment);
  SAME(size);
  SAME(offset);
  SAME(pointee_space);
  SAME(initializer_size);
  SAME(relocation_count);
  cr_assert(a->initializer_size == 0 ||
            memcmp(a->initializer, b->initializer, a->initializer_size) == 0);
  for (uint32_t i = 0; i < a->relocation_count; i++) {
    SAME(relocations[i].offset);
    SAME(relocations[i].addend);
    SAME(relocations[i].shift);
    SAME(relocations[i].generic);
  }
}

static void compare_operands(const ptx_operand *a, const ptx_operand *b) {
  SAME(kind);
  SAME(type);
  SAME(base);
  SAME(negated);
  SAME(written);
  SAME(index);
  SAME(bits);
  if (a->kind == PTX_OPERAND_VARIABLE || a->base == PTX_OPERAND_VARIABLE)
    compare_variables(a->variable, b->variable);
  if (a->kind == PTX_OPERAND_FUNCTION) SAME(function->index);
  if (a->kind != PTX_OPERAND_VECTOR && a->kind != PTX_OPERAND_LIST) return;
  for (uint32_t i = 0; i < a->count; i++) compare_operands(&a->elements[i], &b->elements[i]);
}

static void compare_instructions(const ptx_instruction *a, const ptx_instruction *b) {
  cr_assert_str_eq(a->modifiers->text, b->modifiers->text);
  SAME(guard);
  SAME(guard_negated);
  SAME(operand_count);
  for (unsigned i = 0; i < a->operand_count; i++)
    compare_operands(&a->operands[i], &b->operands[i]);
  cr_assert(!a->pair == !b->pair);
  if (a->pair) compare_operands(a->pair, b->pair);
}

static void compare_functions(const ptx_function *a, const ptx_function *b) {
  cr_assert_str_eq(a->name, b->name);
  SAME(kind);
  SAME(linkage);
  SAME(is_defined);
  SAME(parameter_count);
  SAME(result_count);
  SAME(register_count);
  SAME(instruction_count);
  SAME(directives.maxntid[0]);
  SAME(directives.reqnctapercluster[0]);
  for (uint32_t i = 0; i < a->parameter_count; i++)
    compare_variables(a->parameters[i], b->parameters[i]);
  for (uint32_t i = 0; i < a->register_count; i++) SAME(registers[i].type);
  for (uint32_t i = 0; i < a->instruction_count; i++)
    compare_instructions(&a->instructions[i], &b->instructions[i]);
}

static void compare_locations(const ptx_module *left, uint32_t left_index, const ptx_module *right,
                              uint32_t right_index) {
  const ptx_location *a = &left->locations[left_index];
  const ptx_location *b = &right->locations[right_index];
  SAME(file);
  SAME(line);
  SAME(column);
  if (a->inlined_at || b->inlined_at) compare_locations(left, a->inlined_at, right, b->inlined_at);
}

void require_round_trip(const ptx_module *module) {
  char *text = ptx_print_module(module);
  const ptx_module *a = module;
  ptx_module *b = parse_text(text);
  SAME(version);
  SAME(target.sm);
  SAME(target.suffix);
  SAME(function_count);
  SAME(file_count);
  for (uint32_t i = 0; i < a->variable_count; i++)
    if (!a->variables[i]->owner)
      compare_variables(a->variables[i], ptx_find_variable(b, a->variables[i]->name));
  for (uint32_t i = 0; i < a->function_count; i++) {
    compare_functions(a->functions[i], b->functions[i]);
    for (uint32_t j = 0; j < a->functions[i]->instruction_count; j++)
      compare_locations(a, a->functions[i]->instructions[j].location, b,
                        b->functions[i]->instructions[j].location);
  }
  ptx_module_free(b);
  ptx_print_free(text);
}
