// Fills a form's slots with a mnemonic's modifiers, and explains it when no form can be filled.
#include "ptx/match.h"

#include <limits.h>
#include <stdio.h>

typedef struct {
  const ptx_spelling *spelling;
  uint32_t unused; // a bit for each word that fills no slot yet
  ptx_span slots;  // those still to fill
} filling;

static bool word_fits(ptx_span pattern, ptx_span word) {
  if (word.length < pattern.length) return false;
  size_t at = 0;
  for (size_t i = 0; i < pattern.length; i++) {
    if (at == word.length) return false;
    if (pattern.start[i] != '*') {
      if (pattern.start[i] != word.start[at++]) return false;
      continue;
    }
    size_t first = at;
    while (at < word.length && word.start[at] >= '0' && word.start[at] <= '9') at++;
    if (at == first) return false;
  }
  return at == word.length;
}

// False if the mnemonic does not start with the form's name.
static bool start_filling(const ptx_form *form, const ptx_spelling *spelling, filling *fill) {
  ptx_span text = spelling->text;
  const char *syntax = form->syntax;
  unsigned name_words = 1;
  size_t at = 0;
  for (; syntax[at] != ' ' && syntax[at] != '\0'; at++) {
    if (at == text.length || text.start[at] != syntax[at]) return false;
    name_words += syntax[at] == '.';
  }
  if (at < text.length && text.start[at] != '.') return false;
  fill->spelling = spelling;
  fill->unused = (UINT32_C(1) << spelling->word_count) - (UINT32_C(1) << name_words);
  ptx_form_name(form, &fill->slots);
  return true;
}

// The unused words that may fill a slot now: of each ordered group, only the first.
static uint32_t eligible_words(const filling *fill) {
  uint32_t eligible = 0;
  unsigned groups_seen = 0;
  for (uint32_t rest = fill->unused; rest; rest &= rest - 1) {
    int word = __builtin_ctz(rest);
    ptx_word_group group = fill->spelling->groups[word];
    if (group == PTX_GROUP_ANY || !(groups_seen & 1U << group)) eligible |= UINT32_C(1) << word;
    groups_seen |= 1U << group;
  }
  return eligible;
}

// Finds one of the words in the mask `among` that is a choice of the slot. Returns it, or -1.
static int find_choice(const ptx_spelling *spelling, uint32_t among, ptx_choices *choices) {
  while (among && ptx_next_choice(choices))
    for (uint32_t rest = among; rest; rest &= rest - 1)
      if (word_fits(choices->word, spelling->words[__builtin_ctz(rest)]))
        return __builtin_ctz(rest);
  return -1;
}

static bool fill_slot(filling *fill, ptx_slot slot, ptx_choices *chosen) {
  *chosen = (ptx_choices){.rest = slot.choices};
  int word = find_choice(fill->spelling, eligible_words(fill), chosen);
  if (word >= 0) fill->unused &= ~(UINT32_C(1) << word);
  return word >= 0;
}

bool ptx_has_modifier(const ptx_spelling *spelling, ptx_span choices) {
  uint32_t modifiers = (UINT32_C(1) << spelling->word_count) - 2;
  return find_choice(spelling, modifiers, &(ptx_choices){.rest = choices}) >= 0;
}

static void note_lack(ptx_span needs, ptx_span word, const ptx_module *module, ptx_lack *lack) {
  if (needs.length == 0 || lack->needs.length > 0) return;
  if (!ptx_target_meets(needs, module->target) || module->version < ptx_version_needed(needs))
    *lack = (ptx_lack){needs, word};
}

bool ptx_form_matches(const ptx_form *form, const ptx_spelling *spelling, const ptx_module *module,
                      ptx_lack *lack) {
  filling fill;
  if (!start_filling(form, spelling, &fill)) return false;
  *lack = (ptx_lack){0};
  for (ptx_slot slot; ptx_next_slot(&fill.slots, &slot);) {
    ptx_choices chosen;
    if (fill_slot(&fill, slot, &chosen))
      note_lack(chosen.needs, chosen.word, module, lack);
    else if (!slot.optional)
      return false;
  }
  if (fill.unused) return false;
  note_lack(ptx_span_of(form->needs), (ptx_span){0}, module, lack);
  return true;
}

// How far a mnemonic is from one form.
typedef struct {
  unsigned distance;
  uint32_t unused;
  ptx_slot missing; // the first slot that stayed empty
} near_miss;

// Types weigh most, since people seldom mean another type than the one that they wrote.
static near_miss measure_miss(filling fill) {
  near_miss miss = {0};
  for (ptx_slot slot; ptx_next_slot(&fill.slots, &slot);) {
    ptx_choices chosen;
    if (fill_slot(&fill, slot, &chosen) || slot.optional) continue;
    if (!miss.missing.choices.length) miss.missing = slot;
    miss.distance += 2;
  }
  miss.unused = fill.unused;
  for (uint32_t rest = fill.unused; rest; rest &= rest - 1)
    miss.distance += fill.spelling->groups[__builtin_ctz(rest)] == PTX_GROUP_TYPE ? 8 : 3;
  return miss;
}

// The words that some slot of the form could take.
static uint32_t known_words(filling fill) {
  uint32_t unknown = fill.unused;
  for (ptx_slot slot; ptx_next_slot(&fill.slots, &slot);)
    for (uint32_t rest = unknown; rest; rest &= rest - 1)
      if (find_choice(fill.spelling, rest & -rest, &(ptx_choices){.rest = slot.choices}) >= 0)
        unknown &= ~(rest & -rest);
  return ~unknown;
}

static void list_choices(ptx_slot slot, char *buffer, size_t size) {
  size_t used = 0;
  buffer[0] = '\0';
  for (ptx_choices choices = {.rest = slot.choices}; used < size && ptx_next_choice(&choices);) {
    bool is_last = choices.rest.length + choices.rest_of_set.length == 0;
    const char *joint = is_last ? " or " : ", ";
    used += (size_t)snprintf(buffer + used, size - used, "%s.%.*s", used ? joint : "",
                             PTX_SPAN_ARGS(choices.word));
  }
}

// Whether one letter put in, left out or changed, or two swapped, would make the words equal.
static bool is_slip_of(ptx_span a, ptx_span b) {
  while (a.length && b.length && a.start[0] == b.start[0]) {
    a = (ptx_span){a.start + 1, a.length - 1};
    b = (ptx_span){b.start + 1, b.length - 1};
  }
  while (a.length && b.length && a.start[a.length - 1] == b.start[b.length - 1]) {
    a.length--;
    b.length--;
  }
  if (a.length == 2 && b.length == 2) return a.start[0] == b.start[1] && a.start[1] == b.start[0];
  return a.length <= 1 && b.length <= 1;
}

static void explain_unknown(const ptx_spelling *spelling, char *reason, size_t size) {
  ptx_span root = spelling->words[0];
  ptx_span guess = {0};
  for (size_t i = 0; i < ptx_form_count; i++) {
    ptx_span slots;
    ptx_span name = ptx_form_name(&ptx_forms[i], &slots);
    name = ptx_span_split(&name, '.');
    if (ptx_span_equal(name, root)) {
      snprintf(reason, size, "unknown instruction '%.*s'", PTX_SPAN_ARGS(spelling->text));
      return;
    }
    if (!guess.length && is_slip_of(root, name)) guess = name;
  }
  if (guess.length)
    snprintf(reason, size, "unknown instruction '%.*s'; did you mean '%.*s'?", PTX_SPAN_ARGS(root),
             PTX_SPAN_ARGS(guess));
  else
    snprintf(reason, size, "unknown instruction '%.*s'", PTX_SPAN_ARGS(root));
}

static void explain_miss(const ptx_spelling *spelling, near_miss miss, char *reason, size_t size) {
  char choices[160];
  list_choices(miss.missing, choices, sizeof choices);
  if (!miss.unused) {
    snprintf(reason, size, "'%.*s' needs %s", PTX_SPAN_ARGS(spelling->text), choices);
    return;
  }
  ptx_span word = spelling->words[__builtin_ctz(miss.unused)];
  snprintf(reason, size, "'.%.*s' does not go with the rest of '%.*s'%s%s", PTX_SPAN_ARGS(word),
           PTX_SPAN_ARGS(spelling->text), choices[0] ? ", which needs " : "", choices);
}

void ptx_explain_mismatch(const ptx_spelling *spelling, char *reason, size_t size) {
  near_miss best = {.distance = UINT_MAX};
  uint32_t known = 0;
  for (size_t i = 0; i < ptx_form_count; i++) {
    filling fill;
    if (!start_filling(&ptx_forms[i], spelling, &fill)) continue;
    known |= known_words(fill);
    near_miss miss = measure_miss(fill);
    if (miss.distance < best.distance) best = miss;
  }
  if (best.distance == UINT_MAX) {
    explain_unknown(spelling, reason, size);
  } else if (~known) {
    int word = __builtin_ctz(~known);
    snprintf(reason, size, "'%.*s' does not take the %s '.%.*s'", PTX_SPAN_ARGS(spelling->words[0]),
             spelling->groups[word] == PTX_GROUP_TYPE ? "type" : "modifier",
             PTX_SPAN_ARGS(spelling->words[word]));
  } else {
    explain_miss(spelling, best, reason, size);
  }
}
