// Translates an expression, or failing that hands it to the compiler as it stands.
#include <stdio.h>

#include "base/error.h"
#include "base/log.h"
#include "runtime/kernels/expression/parser.h"

enum { LONGEST_INLINED_CODE = 4000 };

const char *expression_element_type(ptxvm_dtype dtype) {
  return dtype == PTXVM_DTYPE_BOOL ? "boolean" : ptxvm_dtype_name(dtype);
}

bool expression_uses_complex(const expression_scope *scope) {
  for (size_t i = 0; i < scope->count; i++)
    if (type_is_complex(scope->names[i].dtype)) return true;
  return false;
}

void expression_write_prelude(strbuf *source, bool uses_complex) {
  strbuf_puts(source, uses_complex ? "#include \"complex.cuh\"\n" : "#include \"functions.cuh\"\n");
}

static void write_function(strbuf *source, const char *function, const parser *state) {
  const char *comma = "";
  // A kernel holds several copies of what is inlined, and a long expression is slow to compile.
  strbuf_printf(source, "__device__ %s auto %s(",
                state->code.length > LONGEST_INLINED_CODE ? "__noinline__" : "inline", function);
  for (size_t i = 0; i < state->scope->count; i++) {
    if (!state->scope->names[i].used) continue;
    strbuf_printf(source, "%sptxvm::Value<ptxvm::%s> ptxvm_%zu", comma,
                  expression_element_type(state->scope->names[i].dtype), i);
    comma = ", ";
  }
  strbuf_printf(source, ") {\n  return %s;\n}\n", strbuf_text(&state->code));
}

static void warn_of_mixed_signs(const parser *state) {
  strbuf excerpt = {0};
  token_append_excerpt(&excerpt, state->text, state->mixed_signs);
  log_message(PTXVM_LOG_WARNING,
              "by C's rule the signed operand becomes unsigned at character %td, so a negative "
              "value counts as a large one; cast both to int64_t or double to keep its sign%s",
              state->mixed_signs - state->text + 1, strbuf_text(&excerpt));
  strbuf_free(&excerpt);
}

// Whatever the compiler finds before the place where the parser stopped, the parser would have
// mended, so that is not the mistake.
static ptxvm_status try_verbatim(parser *state, value *result) {
  char problem[PROBLEM_BYTES];
  const char *place;
  *result = (value){0};
  ptxvm_status status = probe_type(state->scope, state->text, &result->type, problem, &place);
  if (status != PTXVM_ERROR_COMPILE) return status;
  if (state->problem[0]) return token_fail(state->text, state->stop, state->problem);
  if (!place || place >= state->stop)
    return token_fail(state->text, place ? place : state->text, problem);
  const token unexpected = token_at(state->stop);
  snprintf(problem, sizeof problem, "'%.*s' is not expected", (int)unexpected.length,
           unexpected.at);
  return token_fail(state->text, state->stop, problem);
}

ptxvm_status expression_translate(const char *text, const expression_scope *scope, size_t number,
                                  bool warns, strbuf *source, ptxvm_dtype *dtype) {
  char function[32];
  snprintf(function, sizeof function, "expression%zu", number);
  parser state = {.text = text, .scope = scope};
  value result;
  ptxvm_status status = parse_whole(&state, &result);
  if (status == PTXVM_OK) {
    write_function(source, function, &state);
    if (warns && state.mixed_signs) warn_of_mixed_signs(&state);
  } else if (status == PTXVM_ERROR_COMPILE) {
    status = try_verbatim(&state, &result);
    probe_write_verbatim(source, scope, function, text);
  }
  strbuf_free(&state.code);
  ptxvm_dtype arrays = PTXVM_DTYPE_NONE;
  // An array that only another output's expression uses has no say.
  for (const expression_name *name = scope->names; name < scope->names + scope->count; name++)
    if (name->kind == NAME_ARRAY && (!name->used || expression_mentions(text, name->text)))
      arrays = type_promote(arrays, name->dtype);
  if (status == PTXVM_OK) *dtype = value_natural_type(&result, arrays);
  return status;
}
