// A user's expression: its checks, its type, and its translation to the C++ that a kernel holds.
#ifndef RUNTIME_KERNELS_EXPRESSION_EXPRESSION_H
#define RUNTIME_KERNELS_EXPRESSION_EXPRESSION_H

#include <ptxvm/core.h>

#include "base/strbuf.h"

typedef enum name_kind {
  NAME_ARRAY,
  NAME_TYPED, // A scalar whose type counts, as an array's does.
  NAME_PLAIN, // A scalar that counts as a literal would.
  NAME_INDEX,
} name_kind;

typedef struct expression_name {
  const char *text;
  name_kind kind;
  ptxvm_dtype dtype;
  double value; // Of a plain scalar.
  bool used;
} expression_name;

typedef struct expression_scope {
  const expression_name *names;
  size_t count;
} expression_scope;

// Refuses what could reach beyond the function that the text is put in. It is quick.
ptxvm_status expression_check_text(const char *text);

bool expression_is_keyword(const char *name, size_t length);
bool expression_mentions(const char *text, const char *name);

// Appends the includes that a kernel's source needs, before any function.
void expression_write_prelude(strbuf *source, bool uses_complex);
bool expression_uses_complex(const expression_scope *scope);

// Appends `expression<number>`, a function of the names that are used, in their order, and gives
// the natural type of its result. With `warns`, what looks like a mistake goes to the log. It calls
// the compiler only for the functions and the syntax that it does not know.
ptxvm_status expression_translate(const char *text, const expression_scope *scope, size_t number,
                                  bool warns, strbuf *source, ptxvm_dtype *dtype);

// An element type's name in elements.cuh.
const char *expression_element_type(ptxvm_dtype dtype);

#endif
