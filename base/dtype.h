// Element types on the host: their names, and reading and writing single elements.
#ifndef BASE_DTYPE_H
#define BASE_DTYPE_H

#include <ptxvm/core.h>

#include "base/strbuf.h"

// The letters are NumPy's.
typedef enum dtype_kind {
  DTYPE_KIND_NONE = 0,
  DTYPE_KIND_BOOL = 'b',
  DTYPE_KIND_SIGNED = 'i',
  DTYPE_KIND_UNSIGNED = 'u',
  DTYPE_KIND_FLOAT = 'f',
  DTYPE_KIND_COMPLEX = 'c',
} dtype_kind;

dtype_kind dtype_kind_of(ptxvm_dtype dtype);

// The type of this kind and size (f16, not bf16), or PTXVM_DTYPE_NONE.
ptxvm_dtype dtype_with(dtype_kind kind, size_t size);

// The type of a complex number's parts; any other type itself.
ptxvm_dtype dtype_real_part(ptxvm_dtype dtype);

// The type named "f32", "float32" or, for signed integers, "s32" as in PTX; else PTXVM_DTYPE_NONE.
ptxvm_dtype dtype_from_name(const char *name);

// One element as a double; of a complex one, the real part. `element` need not be aligned.
double dtype_load(ptxvm_dtype dtype, const void *element);

// Appends one element, with the fewest digits that tell it from its neighbours.
void dtype_append(strbuf *out, ptxvm_dtype dtype, const void *element);

// Stores `value`, rounded to nearest for a float type; truncated and clamped for an integer type.
void dtype_store(ptxvm_dtype dtype, void *element, double value);

#endif
