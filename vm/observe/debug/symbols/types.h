// The types of source variables. Qualifiers are dropped, and a typedef is the type that it names.
#ifndef VM_OBSERVE_DEBUG_SYMBOLS_TYPES_H
#define VM_OBSERVE_DEBUG_SYMBOLS_TYPES_H

#include "base/arena.h"
#include "base/dtype.h"
#include "ptx/isa.h"

typedef enum debug_type_kind {
  DEBUG_VOID,
  DEBUG_NUMBER, // Halves too, though CUDA declares them as structs.
  DEBUG_ENUM,
  DEBUG_POINTER,
  DEBUG_REFERENCE,
  DEBUG_ARRAY,
  DEBUG_STRUCT, // Or a union.
} debug_type_kind;

typedef struct debug_type debug_type;

typedef struct debug_member {
  const char *name; // NULL for a base class or an anonymous union.
  const debug_type *type;
  uint64_t offset;   // For an enumerator, its value.
  uint8_t bit_count; // Of a bit field, or 0.
  uint8_t bit_shift;
  struct debug_member *next;
} debug_member;

struct debug_type {
  debug_type_kind kind;
  ptxvm_dtype dtype; // Of what is not void, an array or a struct.
  const char *name;  // NULL for a pointer, a reference or an array.
  uint64_t size;
  uint64_t count; // Of an array; 0 if it is not stated.
  const debug_type *target;
  debug_member *members;
};

extern const debug_type debug_void;

static inline bool debug_is_scalar(const debug_type *type) {
  return type->dtype != PTXVM_DTYPE_NONE;
}

static inline bool debug_is_float(const debug_type *type) {
  return dtype_kind_of(type->dtype) == DTYPE_KIND_FLOAT;
}

static inline bool debug_is_signed(const debug_type *type) {
  return dtype_kind_of(type->dtype) == DTYPE_KIND_SIGNED;
}

const debug_type *debug_number(ptxvm_dtype dtype);

// The element type that holds a PTX type. A packed float gives that of one half.
ptxvm_dtype debug_dtype_of(ptx_type type);

// A type that needs no declaration, such as "unsigned long", "uint8_t", "half" or "float4". NULL if
// there is none, or memory ran out.
const debug_type *debug_builtin_type(arena *pool, const char *name);

// NULL if `target` is, or if memory ran out.
const debug_type *debug_pointer_to(arena *pool, const debug_type *target);
const debug_type *debug_array_of(arena *pool, const debug_type *target, uint64_t count);

// As C spells it: "float [4][8]".
void debug_append_type(strbuf *out, const debug_type *type);

#endif
