// One instruction: its guard, its mnemonic, and the choice of the form that its operands fit.
#include "ptx/parser.h"
#include <stdio.h>

enum { LONGEST_MNEMONIC = 256 };

typedef struct {
  const ptx_raw_operand *items[PTX_MAX_OPERANDS];
  unsigned count;
} operand_list;

static bool add_candidates(ptx_parser *parser, ptx_mnemonic *mnemonic,
                           const ptx_spelling *spelling) {
  ptx_candidate **last = &mnemonic->candidates;
  for (size_t i = 0; i < ptx_form_count; i++) {
    const ptx_form *form = &ptx_forms[i];
    ptx_lack lack;
    if (form->syntax[0] != spelling->text.start[0] ||
        !ptx_form_matches(form, spelling, parser->module, &lack))
      continue;
    ptx_candidate *candidate = ptx_borrow(parser, sizeof *candidate);
    if (!candidate) return false;
    candidate->lack = lack;
    ptx_read_signature(form, spelling, &candidate->signature);
    mnemonic->opcode = form->opcode;
    *last = candidate;
    last = &candidate->next;
  }
  return true;
}

static bool pass_unknown(ptx_parser *parser, ptx_mnemonic *mnemonic, ptx_span text) {
  const ptx_modifiers modifiers = {.text = ptx_keep_text(parser, text), .is_unknown = true};
  mnemonic->opcode = PTX_OP_TRAP;
  mnemonic->modifiers = ptx_keep_copy(parser, &modifiers, 1, sizeof modifiers);
  return modifiers.text && mnemonic->modifiers;
}

static bool match_mnemonic(ptx_parser *parser, ptx_mnemonic *mnemonic, ptx_span text,
                           const char *at) {
  ptx_spelling spelling;
  char whole[LONGEST_MNEMONIC + sizeof ".approx.ftz"];
  const char *implied[2] = {"", ""};
  bool is_read = ptx_read_spelling(text, &spelling);
  if (is_read) ptx_implied_modifiers(&spelling, parser->module, implied);
  if (*implied[0] || *implied[1]) {
    snprintf(whole, sizeof whole, "%.*s%s%s", (int)text.length, text.start, implied[0], implied[1]);
    is_read = ptx_read_spelling(ptx_span_of(whole), &spelling);
  }
  if (!is_read) return ptx_fail(parser, at, "no instruction has this many modifiers");
  if (!add_candidates(parser, mnemonic, &spelling)) return false;
  if (!mnemonic->candidates) {
    if (parser->passes_unknown && ptx_unknown_kind(parser) == PTX_ERROR_VERSION)
      return pass_unknown(parser, mnemonic, text);
    char reason[sizeof parser->error->reason];
    ptx_explain_mismatch(&spelling, reason, sizeof reason);
    return ptx_unknown(parser, at, "%s", reason);
  }
  const char *broken = ptx_broken_rule(mnemonic->opcode, &spelling, parser->module);
  if (broken) return ptx_fail(parser, at, "'%.*s' is not allowed: %s", PTX_SPAN_ARGS(text), broken);
  spelling.modifiers.text = ptx_keep_text(parser, text);
  mnemonic->modifiers = ptx_keep_copy(parser, &spelling.modifiers, 1, sizeof spelling.modifiers);
  return spelling.modifiers.text && mnemonic->modifiers;
}

const ptx_mnemonic *ptx_find_mnemonic(ptx_parser *parser, ptx_span text, const char *at) {
  ptx_mnemonic *mnemonic = NULL;
  HASH_FIND(hh, parser->mnemonics, text.start, text.length, mnemonic);
  if (mnemonic) return mnemonic;
  mnemonic = ptx_borrow(parser, sizeof *mnemonic);
  if (!mnemonic || !match_mnemonic(parser, mnemonic, text, at)) return NULL;
  HASH_ADD_KEYPTR(hh, parser->mnemonics, mnemonic->modifiers->text, text.length, mnemonic);
  return HASH_ADDED(mnemonic) || ptx_no_memory(parser) ? mnemonic : NULL;
}

// mnemonic := name {modifier}, where blanks may come before a modifier
static const ptx_mnemonic *parse_mnemonic(ptx_parser *parser, ptx_span opcode) {
  char joined[LONGEST_MNEMONIC];
  ptx_span text = opcode;
  for (; parser->token.kind == PTX_TOKEN_WORD; ptx_advance(parser)) {
    ptx_span word = parser->token.text;
    if (text.length + word.length > sizeof joined) {
      (void)ptx_fail(parser, opcode.start, "no instruction has so long a name");
      return NULL;
    }
    if (word.start != text.start + text.length) {
      text.start = memmove(joined, text.start, text.length);
      memcpy(joined + text.length, word.start, word.length);
    }
    text.length += word.length;
  }
  return ptx_find_mnemonic(parser, text, opcode.start);
}

// The rule for each of `count` operands: optional ones are there from the left.
static bool choose_rules(const ptx_signature *signature, unsigned count,
                         const ptx_operand_rule **rules) {
  if (count < signature->required || count > signature->count) return false;
  unsigned extra = count - signature->required;
  for (unsigned i = 0, used = 0; used < count; i++) {
    const ptx_operand_rule *rule = &signature->rules[i];
    if (rule->optional && extra == 0) continue;
    extra -= rule->optional;
    rules[used++] = rule;
  }
  return true;
}

// How many operands pass before one fails.
static unsigned count_passing(ptx_parser *parser, const ptx_operand_rule *const *rules,
                              const operand_list *operands) {
  unsigned passing = 0;
  while (passing < operands->count &&
         ptx_check_operand(parser, rules[passing], operands->items[passing]))
    passing++;
  return passing;
}

static bool report_lack(ptx_parser *parser, ptx_lack lack, const char *at) {
  const ptx_module *module = parser->module;
  ptx_span subject =
      lack.word.length ? lack.word : ptx_span_of(parser->instruction.modifiers->text);
  const char *dot = lack.word.length ? "." : "";
  if (ptx_target_meets(lack.needs, module->target)) {
    uint32_t version = ptx_version_needed(lack.needs);
    return ptx_fail(parser, at, "'%s%.*s' needs .version %u.%u or newer, but this module has %u.%u",
                    dot, PTX_SPAN_ARGS(subject), version / 10, version % 10, module->version / 10,
                    module->version % 10);
  }
  char targets[96];
  ptx_describe_target(lack.needs, targets, sizeof targets);
  return ptx_fail(parser, at, "'%s%.*s' needs .target %s, but this module has sm_%u%.1s", dot,
                  PTX_SPAN_ARGS(subject), targets, module->target.sm, &module->target.suffix);
}

static bool report_count(ptx_parser *parser, const ptx_mnemonic *mnemonic, unsigned count,
                         const char *at) {
  unsigned fewest = PTX_MAX_OPERANDS;
  unsigned most = 0;
  for (const ptx_candidate *candidate = mnemonic->candidates; candidate;
       candidate = candidate->next) {
    if (candidate->lack.needs.length > 0) continue;
    fewest = (unsigned)min_u64(fewest, candidate->signature.required);
    most = (unsigned)max_u64(most, candidate->signature.count);
  }
  const char *text = mnemonic->modifiers->text;
  if (fewest > most) return report_lack(parser, mnemonic->candidates->lack, at);
  if (fewest == most)
    return ptx_fail(parser, at, "'%s' takes %u operand%s, not %u", text, most, most == 1 ? "" : "s",
                    count);
  return ptx_fail(parser, at, "'%s' takes %u to %u operands, not %u", text, fewest, most, count);
}

// How well a form suits operands that no form accepts: by their shapes first.
static unsigned resemblance(ptx_parser *parser, const ptx_operand_rule *const *rules,
                            const operand_list *operands) {
  unsigned score = count_passing(parser, rules, operands) + 1;
  for (unsigned i = 0; i < operands->count; i++) {
    const ptx_operand *operand = &operands->items[i]->operand;
    if (rules[i]->count == (operand->kind == PTX_OPERAND_VECTOR ? operand->count : 0))
      score += PTX_MAX_OPERANDS;
  }
  return score;
}

static bool explain_operands(ptx_parser *parser, const ptx_mnemonic *mnemonic,
                             const operand_list *operands, const char *at) {
  const ptx_operand_rule *rules[PTX_MAX_OPERANDS];
  const ptx_candidate *best = NULL;
  unsigned best_score = 0;
  parser->probing = true;
  for (const ptx_candidate *candidate = mnemonic->candidates; candidate;
       candidate = candidate->next) {
    unsigned score = choose_rules(&candidate->signature, operands->count, rules)
                         ? resemblance(parser, rules, operands)
                         : 0;
    if (score > best_score) best = candidate;
    if (score > best_score) best_score = score;
  }
  parser->probing = false;
  if (!best || !choose_rules(&best->signature, operands->count, rules))
    return report_count(parser, mnemonic, operands->count, at);
  return count_passing(parser, rules, operands) == operands->count &&
         report_lack(parser, best->lack, at);
}

// Finds the form that the operands fit, and gives its rule for each.
static bool choose_form(ptx_parser *parser, const ptx_mnemonic *mnemonic,
                        const operand_list *operands, const ptx_operand_rule **rules) {
  const ptx_candidate *candidate = mnemonic->candidates;
  parser->probing = true;
  for (; candidate; candidate = candidate->next)
    if (candidate->lack.needs.length == 0 &&
        choose_rules(&candidate->signature, operands->count, rules) &&
        count_passing(parser, rules, operands) == operands->count)
      break;
  parser->probing = false;
  return candidate != NULL;
}

static bool build_operands(ptx_parser *parser, const ptx_operand_rule *const *rules,
                           const operand_list *list) {
  const ptx_raw_operand *pair = list->count > 0 ? list->items[0]->pair : NULL;
  ptx_operand *operands = ptx_keep(parser, list->count + (pair != NULL), sizeof *operands);
  if (!operands) return false;
  parser->instruction.operands = operands;
  parser->instruction.operand_count = (uint8_t)list->count;
  for (unsigned i = 0; i < list->count; i++)
    if (!ptx_build_operand(parser, rules[i], list->items[i], &operands[i])) return false;
  if (!pair) return true;
  parser->instruction.pair = &operands[list->count];
  return ptx_build_operand(parser, &(ptx_operand_rule){.type = PTX_TYPE_PRED, .written = true},
                           pair, &operands[list->count]);
}

// operands := [operand {',' operand}]
static bool read_operands(ptx_parser *parser, const ptx_mnemonic *mnemonic,
                          operand_list *operands) {
  operands->count = 0;
  int kind = parser->token.kind;
  // Without this, a `ret` that lacks its semicolon would take the next statement for an operand.
  bool takes_none =
      mnemonic->candidates->signature.count == 0 && parser->token.line != parser->instruction.line;
  if (kind == ';' || kind == '}' || takes_none) return true;
  do {
    if (operands->count == PTX_MAX_OPERANDS)
      return ptx_fail(parser, ptx_here(parser), "no instruction has this many operands");
    if (!(operands->items[operands->count++] = ptx_parse_operand(parser))) return false;
  } while (ptx_accept(parser, ','));
  bool on_same_line = parser->token.previous_end >= parser->token.line_start;
  return parser->token.kind == ';' || !on_same_line || ptx_expected(parser, "',' or ';'");
}

static bool parse_operands(ptx_parser *parser, const ptx_mnemonic *mnemonic, const char *at) {
  operand_list operands;
  const ptx_operand_rule *rules[PTX_MAX_OPERANDS];
  if (!read_operands(parser, mnemonic, &operands) || !ptx_expect(parser, ';')) return false;
  if (!choose_form(parser, mnemonic, &operands, rules))
    return explain_operands(parser, mnemonic, &operands, at);
  return build_operands(parser, rules, &operands);
}

static bool skip_operands(ptx_parser *parser) {
  while (parser->token.kind != ';' && parser->token.kind != PTX_TOKEN_END) ptx_advance(parser);
  return ptx_expect(parser, ';');
}

static void begin(ptx_parser *parser, const ptx_token *first) {
  parser->part_count = 0;
  parser->instruction =
      (ptx_instruction){.guard = PTX_NO_REGISTER,
                        .line = first->line,
                        .column = (uint32_t)(first->text.start - first->line_start) + 1,
                        .location = parser->location,
                        .follows_nounroll = parser->saw_nounroll};
  parser->saw_nounroll = false;
}

// After the opcode:  {modifier} operands ';'
static bool finish(ptx_parser *parser, ptx_span opcode) {
  const ptx_mnemonic *mnemonic = parse_mnemonic(parser, opcode);
  if (!mnemonic) return false;
  ptx_instruction *instruction = &parser->instruction;
  instruction->opcode = mnemonic->opcode;
  instruction->modifiers = mnemonic->modifiers;
  instruction->type = mnemonic->modifiers->types[0];
  bool parsed = mnemonic->modifiers->is_unknown   ? skip_operands(parser)
                : mnemonic->opcode == PTX_OP_CALL ? ptx_parse_call(parser)
                                                  : parse_operands(parser, mnemonic, opcode.start);
  return parsed && PTX_PUSH(parser, parser->instructions, *instruction);
}

bool ptx_parse_instruction(ptx_parser *parser, const ptx_token *opcode) {
  begin(parser, opcode);
  return finish(parser, opcode->text);
}

// guarded := '@' ['!'] predicate instruction
bool ptx_parse_guarded_instruction(ptx_parser *parser) {
  begin(parser, &parser->token);
  ptx_advance(parser);
  const ptx_raw_operand *raw = ptx_parse_operand(parser);
  if (!raw || !ptx_check_declared(parser, raw)) return false;
  if (raw->declared != PTX_TYPE_PRED || raw->minus || raw->pair || raw->displaced ||
      raw->has_selector)
    return ptx_fail(parser, raw->text.start,
                    "'%.*s' is not a .pred register, so it cannot guard an instruction",
                    PTX_SPAN_ARGS(raw->text));
  ptx_operand guard = {
      .kind = raw->operand.kind, .type = PTX_TYPE_PRED, .index = raw->operand.index};
  if (guard.kind == PTX_OPERAND_SPECIAL && !ptx_emit_helper(parser, "mov.pred", &guard, 1, &guard))
    return false;
  parser->instruction.guard = guard.index;
  parser->instruction.guard_negated = raw->operand.negated;
  ptx_span opcode = parser->token.text;
  return (ptx_accept(parser, PTX_TOKEN_NAME) ||
          ptx_expected(parser, "an instruction after the guard")) &&
         finish(parser, opcode);
}
