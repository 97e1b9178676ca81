// The modifiers that old PTX leaves unsaid.
#include "ptx/match.h"

static bool is_among(ptx_span word, const char *choices) {
  for (ptx_span rest = ptx_span_of(choices); rest.length > 0;)
    if (ptx_span_equal(ptx_span_split(&rest, '|'), word)) return true;
  return false;
}

static const char *implied_rounding(ptx_span name, bool is_single, const ptx_module *module) {
  bool is_oldest = module->version < 14;
  if (ptx_span_is(name, "mad"))
    return is_oldest || (is_single && (module->target.sm < 20 || module->version < 32)) ? ".rn"
                                                                                        : "";
  if (!is_oldest || !is_among(name, "div|rcp|sqrt|rsqrt|sin|cos|lg2|ex2")) return "";
  return is_single || ptx_span_is(name, "rsqrt") ? ".approx" : ".rn";
}

void ptx_implied_modifiers(const ptx_spelling *spelling, const ptx_module *module,
                           const char *implied[2]) {
  const ptx_modifiers *modifiers = &spelling->modifiers;
  const ptx_span name = spelling->words[0];
  // A comparison's last type is that of what it compares.
  ptx_type type = modifiers->types[is_among(name, "set|slct") ? 1 : 0];
  bool is_single = type == PTX_TYPE_F32;
  if (ptx_span_is(name, "cvt"))
    is_single = (is_single || modifiers->types[1] == PTX_TYPE_F32) && ptx_type_bits(type) < 64 &&
                ptx_type_bits(modifiers->types[1]) < 64;
  bool may_round = (is_single || type == PTX_TYPE_F64) &&
                   !ptx_has_modifier(spelling, ptx_span_of("approx|full|$round"));
  implied[0] = may_round ? implied_rounding(name, is_single, module) : "";
  // Single precision has no subnormals on sm_1x.
  bool flushes =
      is_single && module->target.sm < 20 && !(modifiers->flags & PTX_FLAG_FTZ) &&
      is_among(
          name,
          "add|sub|mul|mad|div|abs|neg|min|max|rcp|sqrt|rsqrt|sin|cos|lg2|ex2|set|setp|slct|cvt");
  implied[1] = flushes ? ".ftz" : "";
}
