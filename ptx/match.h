// Matches a mnemonic such as "ld.global.v2.f32" with the table of forms, and works out from the
// form what its operands must be. Nothing here allocates or keeps state.
#ifndef PTX_MATCH_H
#define PTX_MATCH_H

#include "ptx/forms.h"

enum { PTX_MAX_WORDS = 24, PTX_MAX_OPERANDS = 12 };

// Modifiers of one group keep their written order; all others may come in any.
typedef enum { PTX_GROUP_ANY, PTX_GROUP_TYPE, PTX_GROUP_SPACE, PTX_GROUP_LAYOUT } ptx_word_group;

typedef struct {
  ptx_span text;
  ptx_span words[PTX_MAX_WORDS]; // split at the dots; the first is the root, such as "ld"
  ptx_word_group groups[PTX_MAX_WORDS];
  unsigned word_count;
  ptx_modifiers modifiers; // all but their text
} ptx_spelling;

// False if the mnemonic has too many words to be legal.
bool ptx_read_spelling(ptx_span text, ptx_spelling *spelling);

// What ptxas adds to a spelling for this version and target: a rounding and ".ftz", or "" for each.
void ptx_implied_modifiers(const ptx_spelling *spelling, const ptx_module *module,
                           const char *implied[2]);

ptx_type ptx_type_named(ptx_span name);
ptx_space ptx_space_named(ptx_span name);

// What a form or one of its modifiers needs, where the module does not have it.
typedef struct {
  ptx_span needs; // empty if nothing is lacking
  ptx_span word;  // empty if it is the form itself
} ptx_lack;

// Whether a spelling is of this form, whatever the target. If so, sets *lack.
bool ptx_form_matches(const ptx_form *form, const ptx_spelling *spelling, const ptx_module *module,
                      ptx_lack *lack);

// Says why a spelling matches no form.
void ptx_explain_mismatch(const ptx_spelling *spelling, char *reason, size_t size);

// Why modifiers that match a form are illegal all the same, or NULL.
const char *ptx_broken_rule(ptx_opcode opcode, const ptx_spelling *spelling,
                            const ptx_module *module);

// Whether the spelling has one of the modifiers that `choices` lists as a slot would.
bool ptx_has_modifier(const ptx_spelling *spelling, ptx_span choices);

typedef enum {
  PTX_WANT_VALUE,
  PTX_WANT_SINK,
  PTX_WANT_ADDRESS,
  PTX_WANT_TENSOR_MEMORY,
  PTX_WANT_IMAGE,
  PTX_WANT_TENSOR,
  PTX_WANT_LABEL,
  PTX_WANT_TARGETS,
  PTX_WANT_CALL,
} ptx_want;

// One operand of a form, for one spelling. The flags are the marks that forms.h lists.
typedef struct {
  ptx_want want;
  ptx_type type;
  ptx_space space;
  unsigned count;  // of a vector's elements or of coordinates; 0 for a scalar
  ptx_span values; // that a constant may have; empty for any
  bool written, wider, register_only, constant_only, takes_symbol, takes_special, takes_sink;
  bool takes_pair, needs_pair, takes_selector, takes_minus, optional;
  bool padded; // the vector may be longer than `count`
} ptx_operand_rule;

typedef struct {
  ptx_operand_rule rules[PTX_MAX_OPERANDS];
  unsigned count;
  unsigned required;
} ptx_signature;

void ptx_read_signature(const ptx_form *form, const ptx_spelling *spelling,
                        ptx_signature *signature);

// Whether `value` is in a rule's list of values.
bool ptx_value_allowed(ptx_span values, int64_t value);

#endif
