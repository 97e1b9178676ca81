// Makes instructions from the table of forms, and near misses of them.
#include "tests/ptx/generate.h"

#include <stdio.h>
#include <stdlib.h>

#include "tests/support/support.h"

typedef struct {
  ptx_span items[PTX_MAX_WORDS];
  size_t count;
} word_list;

static size_t pick(uint64_t *seed, size_t count) { return random_next(seed) % count; }

// Each register is named after its type.
void generate_prologue(strbuf *text, const ptx_module *module) {
  strbuf_printf(text, ".version %u.%u\n.target sm_%u%.1s\n.address_size 64\n", module->version / 10,
                module->version % 10, module->target.sm, &module->target.suffix);
  strbuf_puts(text, ".func callee() { ret; }\n.visible .entry kernel() {\n");
  for (unsigned type = PTX_TYPE_PRED; type <= PTX_TYPE_F64; type++)
    strbuf_printf(text, ".reg .%s %%%s; ", ptx_type_name(type), ptx_type_name(type));
  strbuf_puts(text, "\nlabel: targets: .branchtargets label;\n");
}

static ptx_span pick_choice(ptx_slot slot, uint64_t *seed) {
  ptx_span chosen = {0};
  size_t seen = 0;
  for (ptx_choices choices = {.rest = slot.choices}; ptx_next_choice(&choices);)
    if (pick(seed, ++seen) == 0) chosen = choices.word;
  return chosen;
}

static word_list pick_modifiers(const ptx_form *form, uint64_t *seed) {
  word_list words = {0};
  ptx_span slots;
  ptx_form_name(form, &slots);
  for (ptx_slot slot; ptx_next_slot(&slots, &slot);)
    if (!slot.optional || pick(seed, 2)) words.items[words.count++] = pick_choice(slot, seed);
  return words;
}

static const ptx_form *pick_sibling(const ptx_form *form, uint64_t *seed) {
  const ptx_form *chosen = form;
  size_t seen = 0;
  for (size_t i = 0; i < ptx_form_count; i++)
    if (ptx_forms[i].opcode == form->opcode && pick(seed, ++seen) == 0) chosen = &ptx_forms[i];
  return chosen;
}

// Drops a modifier, or puts one of a related form beside it or in its place.
static void change_modifier(const ptx_form *form, word_list *words, uint64_t *seed) {
  word_list others = pick_modifiers(pick_sibling(form, seed), seed);
  size_t at = words->count ? pick(seed, words->count) : 0;
  size_t action = pick(seed, 4);
  if (action == 0 || others.count == 0) {
    words->items[at].length = 0;
    return;
  }
  ptx_span other = others.items[pick(seed, others.count)];
  for (size_t i = 0; i < words->count; i++)
    if (ptx_span_equal(words->items[i], other)) return;
  words->items[action == 1 ? words->count++ : at] = other;
}

static void append_mnemonic(strbuf *text, const ptx_form *form, const word_list *words,
                            uint64_t *seed) {
  ptx_span slots;
  ptx_span name = ptx_form_name(form, &slots);
  strbuf_append(text, name.start, name.length);
  for (size_t i = 0; i < words->count; i++) {
    ptx_span word = words->items[i];
    if (word.length > 0) strbuf_putc(text, '.');
    for (size_t at = 0; at < word.length; at++) {
      if (word.start[at] != '*')
        strbuf_putc(text, word.start[at]);
      else
        strbuf_printf(text, "%zu", word.start[0] == 'm' ? 8 * (1 + pick(seed, 32)) : pick(seed, 4));
    }
  }
}

static void append_scalar(strbuf *text, const ptx_operand_rule *rule) {
  if (rule->constant_only && rule->values.length > 0)
    strbuf_printf(text, "%ld", strtol(rule->values.start, NULL, 10));
  else if (rule->constant_only)
    strbuf_puts(text, "1");
  else if (rule->type <= PTX_TYPE_F64)
    strbuf_printf(text, "%%%s", ptx_type_name(rule->type));
  else
    strbuf_printf(text, "%%b%u", ptx_type_size(rule->type) * 8);
}

static void append_value(strbuf *text, const ptx_operand_rule *rule) {
  if (rule->count == 0) append_scalar(text, rule);
  for (unsigned i = 0; i < rule->count; i++) {
    strbuf_puts(text, i == 0 ? "{" : ", ");
    append_scalar(text, rule);
  }
  if (rule->count > 0) strbuf_putc(text, '}');
}

static void append_operand(strbuf *text, const ptx_operand_rule *rule, uint64_t *seed) {
  static const char *const fixed[] = {[PTX_WANT_SINK] = "_",
                                      [PTX_WANT_ADDRESS] = "[%u64+16]",
                                      [PTX_WANT_TENSOR_MEMORY] = "[%b32]",
                                      [PTX_WANT_LABEL] = "label",
                                      [PTX_WANT_TARGETS] = "targets",
                                      [PTX_WANT_CALL] = "callee"};
  if (rule->want == PTX_WANT_VALUE) {
    append_value(text, rule);
    if (rule->needs_pair || (rule->takes_pair && pick(seed, 2))) strbuf_puts(text, "|%pred");
  } else if (fixed[rule->want]) {
    strbuf_puts(text, fixed[rule->want]);
  } else {
    strbuf_puts(text, rule->count > 0 ? "[%u64, " : "[%u64");
    if (rule->count > 0)
      append_value(text, &(ptx_operand_rule){.type = PTX_TYPE_B32, .count = rule->count});
    strbuf_putc(text, ']');
  }
}

// Gives an operand another type or length, or makes it something else altogether.
static void append_changed_operand(strbuf *text, ptx_operand_rule rule, uint64_t *seed) {
  static const char *const strangers[] = {
      "1", "1", "0", "32", "1.0", "0f3F800000", "_", "[%u64]", "!%pred", "%laneid", "%undeclared"};
  size_t action = pick(seed, 5);
  if (action < 2 || rule.want != PTX_WANT_VALUE) {
    strbuf_puts(text, strangers[pick(seed, COUNT_OF(strangers))]);
    return;
  }
  rule.constant_only = false;
  if (action == 2)
    rule.count = rule.count ? rule.count * 2 : 1 + (unsigned)pick(seed, 2);
  else
    rule.type = (ptx_type)random_between(seed, PTX_TYPE_PRED, PTX_TYPE_F64);
  append_operand(text, &rule, seed);
}

// A scalar video instruction has a fourth operand just when it has a second operation.
static bool wants_optional(const ptx_form *form, const ptx_spelling *spelling, uint64_t *seed) {
  return form->opcode >= PTX_OP_VADD && form->opcode <= PTX_OP_VSET
             ? spelling->modifiers.combine != PTX_COMBINE_NONE
             : pick(seed, 2);
}

static void append_operands(strbuf *text, const ptx_form *form, const ptx_spelling *spelling,
                            bool with_miss, uint64_t *seed) {
  ptx_signature signature;
  ptx_read_signature(form, spelling, &signature);
  size_t changed = with_miss ? pick(seed, signature.count + 1) : SIZE_MAX;
  bool with_optional = wants_optional(form, spelling, seed);
  const char *separator = " ";
  for (size_t i = 0; i < signature.count; i++) {
    if ((signature.rules[i].optional && !with_optional) || (i == changed && pick(seed, 8) == 0))
      continue;
    strbuf_puts(text, separator);
    separator = ", ";
    if (i == changed)
      append_changed_operand(text, signature.rules[i], seed);
    else
      append_operand(text, &signature.rules[i], seed);
  }
  if (changed == signature.count) strbuf_printf(text, "%s%%b32", separator);
}

static bool is_legal(const ptx_form *form, const ptx_spelling *spelling, const ptx_module *module) {
  ptx_lack lack;
  return ptx_form_matches(form, spelling, module, &lack) && lack.needs.length == 0 &&
         !ptx_broken_rule(form->opcode, spelling, module);
}

// Operands can be worked out only while the changed mnemonic has as many types and a shape.
static bool keeps_outline(const ptx_modifiers *a, const ptx_modifiers *b) {
  return a->type_count == b->type_count && !a->shape.m == !b->shape.m &&
         !a->matrix_count == !b->matrix_count;
}

bool generate_instruction(const ptx_form *form, const ptx_module *module, miss_kind miss,
                          uint64_t *seed, instruction_text *out) {
  strbuf mnemonic = {0};
  strbuf line = {0};
  word_list words = pick_modifiers(form, seed);
  append_mnemonic(&mnemonic, form, &words, seed);
  ptx_spelling spelling;
  bool usable = ptx_read_spelling(ptx_span_of(strbuf_text(&mnemonic)), &spelling) &&
                is_legal(form, &spelling, module);
  if (usable && miss == MISS_MODIFIER) {
    ptx_modifiers before = spelling.modifiers;
    change_modifier(form, &words, seed);
    strbuf_clear(&mnemonic);
    append_mnemonic(&mnemonic, form, &words, seed);
    usable = ptx_read_spelling(ptx_span_of(strbuf_text(&mnemonic)), &spelling) &&
             keeps_outline(&before, &spelling.modifiers);
  }
  if (usable) {
    append_operands(&line, form, &spelling, miss == MISS_OPERAND, seed);
    usable = snprintf(out->text, sizeof out->text, "%s%s;", mnemonic.data, strbuf_text(&line)) <
             (int)sizeof out->text;
  }
  strbuf_free(&mnemonic);
  strbuf_free(&line);
  return usable;
}
