// The types of an expression's parts.
//
// A part is computed in C's type, which is often wider than NumPy's users expect back: small
// integers become int, 16-bit floats become float, and anything beside 0.5 becomes double. So a
// part also carries what flowed into it, from which that widening is undone at the end.
#ifndef RUNTIME_KERNELS_EXPRESSION_TYPES_H
#define RUNTIME_KERNELS_EXPRESSION_TYPES_H

#include "base/dtype.h"

typedef struct value {
  size_t start;      // Of its text, in the translation.
  ptxvm_dtype type;  // C's.
  ptxvm_dtype floor; // The promotion of the arrays, casts and typed scalars in it; or none.
  bool has_cast;
  bool is_constant; // Then `low` and `high` are both its value.
  double low, high; // The range of the literals and plain scalars in it.
} value;

static inline bool type_is_float(ptxvm_dtype type) {
  return dtype_kind_of(type) == DTYPE_KIND_FLOAT;
}
static inline bool type_is_complex(ptxvm_dtype type) {
  return dtype_kind_of(type) == DTYPE_KIND_COMPLEX;
}
static inline bool type_is_whole(ptxvm_dtype type) {
  return !type_is_float(type) && !type_is_complex(type);
}

// NumPy's promotion, of the types' real parts. Either may be none.
ptxvm_dtype type_promote(ptxvm_dtype a, ptxvm_dtype b);

// C's usual arithmetic conversions, of real types.
ptxvm_dtype type_usual(ptxvm_dtype a, ptxvm_dtype b);

// Its name in C++. A 16-bit float is a float.
const char *type_spelling(ptxvm_dtype type);

// A part of type `type` into which both of these flow.
value value_join(const value *a, const value *b, ptxvm_dtype type);

// The part's C type with C's widening undone, as far as `arrays` and the part itself allow.
ptxvm_dtype value_natural_type(const value *part, ptxvm_dtype arrays);

// The complex type for an operation on two parts, of which one at least is complex.
ptxvm_dtype value_complex_type(const value *a, const value *b);

#endif
