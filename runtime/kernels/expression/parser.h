// The translation of one expression. It copies the text in order, and wraps parts of it in the
// conversions and helpers that give NumPy's answers where C++ would give none.
#ifndef RUNTIME_KERNELS_EXPRESSION_PARSER_H
#define RUNTIME_KERNELS_EXPRESSION_PARSER_H

#include "runtime/kernels/expression/tokens.h"
#include "runtime/kernels/expression/types.h"

enum { MOST_ARGUMENTS = 8, PROBLEM_BYTES = 300 };

typedef struct parser {
  const char *text;
  const expression_scope *scope;
  token next;
  int depth;
  strbuf code;
  const char *mixed_signs; // The first operator that makes a signed operand unsigned, or NULL.

  // Where it stopped, and why. Without a problem, the text may be C++ that it does not know.
  const char *stop;
  char problem[PROBLEM_BYTES];
} parser;

// All that return a status give PTXVM_ERROR_COMPILE, with no error recorded, when they stop.

ptxvm_status parse_whole(parser *state, value *result);

ptxvm_status parser_stop(parser *state, const char *at, const char *format, ...) PRINTF_LIKE(3, 4);

// Puts text into the translation, at an offset.
void parser_insert(parser *state, size_t offset, const char *text);

// Wraps the part, whose text ends at `end`, in a conversion.
void parser_convert(parser *state, const value *part, size_t end, ptxvm_dtype type);

// The operands' text ends the translation. A binary operator's have a space between them, a choice
// is written "a?b: c", and a call's are in brackets with commas between.
ptxvm_status apply_unary(parser *state, token sign, value *operand);
ptxvm_status apply_cast(parser *state, const char *at, ptxvm_dtype type, value *operand);
ptxvm_status apply_binary(parser *state, token sign, value *left, const value *right);
void apply_choice(parser *state, value *condition, const value *yes, const value *no);
ptxvm_status apply_call(parser *state, token name, const value *arguments, size_t count,
                        value *result);

// The C type of some C++, in which the names that are used have their own types. After a compile
// error, `problem` holds the compiler's message and `*place` its place in `code`, or NULL.
ptxvm_status probe_type(const expression_scope *scope, const char *code, ptxvm_dtype *type,
                        char problem[PROBLEM_BYTES], const char **place);

// The same for a part that the parser does not know, which starts at `at`.
ptxvm_status probe_part(parser *state, const char *at, const char *code, ptxvm_dtype *type);

// Appends a function whose parameters have the user's names, and whose body is `code` as it stands.
void probe_write_verbatim(strbuf *source, const expression_scope *scope, const char *function,
                          const char *code);

#endif
