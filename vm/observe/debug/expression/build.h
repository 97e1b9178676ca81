// Typed operations on values, from which the parser builds an expression.
#ifndef VM_OBSERVE_DEBUG_EXPRESSION_BUILD_H
#define VM_OBSERVE_DEBUG_EXPRESSION_BUILD_H

#include "base/error.h"
#include "vm/observe/debug/expression/expression.h"

typedef enum debug_op {
  DEBUG_CONSTANT, // `number`
  DEBUG_REGISTER, // The bits of register `number`.
  DEBUG_SPECIAL,  // Component `number` of `special`.
  DEBUG_ADDRESS,  // Of `variable`.
  DEBUG_LOAD,     // The bits of `number` bytes at a.
  DEBUG_DECODE,   // The value that the bits a have as `dtype`.
  DEBUG_CONVERT,  // a, from the type `source`.
  DEBUG_CHOOSE,   // a ? b : c
  DEBUG_IS_NAN,
  DEBUG_IS_INFINITE,
  DEBUG_MAGNITUDE,
  DEBUG_NEGATE,
  // These work on two of type `source`.
  DEBUG_MULTIPLY,
  DEBUG_DIVIDE,
  DEBUG_ADD,
  DEBUG_SUBTRACT,
  DEBUG_LESS,
  DEBUG_AT_MOST,
  DEBUG_GREATER,
  DEBUG_AT_LEAST,
  DEBUG_EQUAL,
  DEBUG_UNEQUAL,
  // And these on integers only.
  DEBUG_REMAINDER,
  DEBUG_SHIFT_LEFT,
  DEBUG_SHIFT_RIGHT,
  DEBUG_AND,
  DEBUG_XOR,
  DEBUG_OR,
} debug_op;

struct debug_node {
  debug_op op;
  ptxvm_dtype dtype; // Of its result.
  ptxvm_dtype source;
  ptx_special special;
  uint64_t number;
  const ptx_variable *variable;
  const debug_node *a, *b, *c;
  unsigned height;
  bool varies; // Between threads.
};

// Of an expression, which bounds the stack that it takes.
enum { DEBUG_DEEPEST = 64 };

#define debug_refuse(...)                                                                          \
  (error_record(PTXVM_ERROR_INVALID_ARGUMENT, __VA_ARGS__), (debug_value){0})

// "WHAT, and this is of type T".
debug_value debug_refuse_type(const char *what, const debug_type *type);

debug_value debug_make(debug_context *c, const debug_type *type, debug_node node);
debug_value debug_integer(debug_context *c, ptxvm_dtype dtype, uint64_t number);
debug_value debug_real(debug_context *c, ptxvm_dtype dtype, double number);

// The object of a type that has these bits, or that is at this address plus `offset`.
debug_value debug_from_bits(debug_context *c, const debug_type *type, debug_value bits);
debug_value debug_stored_at(debug_context *c, const debug_type *type, debug_value address,
                            uint64_t offset);

// A computed scalar: it loads what is stored, and an array becomes a pointer.
debug_value debug_scalar(debug_context *c, debug_value value);
debug_value debug_truth(debug_context *c, debug_value value);
debug_value debug_cast(debug_context *c, debug_value value, const debug_type *type);

debug_value debug_unary(debug_context *c, debug_op op, debug_value value);
debug_value debug_binary(debug_context *c, debug_op op, debug_value left, debug_value right);
debug_value debug_choose(debug_context *c, debug_value test, debug_value yes, debug_value no);

debug_value debug_dereference(debug_context *c, debug_value pointer);
debug_value debug_address_of(debug_context *c, debug_value value);
debug_value debug_member_at(debug_context *c, debug_value value, const debug_member *member);

// Whether a struct, a base or an anonymous member of it has the name; and that member.
bool debug_has_member(const debug_type *type, const char *name);
debug_value debug_member_named(debug_context *c, debug_value value, const char *name);

// The value of an integer expression that needs no thread.
bool debug_constant(debug_context *c, debug_value value, uint64_t *number);

// ---- names.c ----

// A variable, an enumerator, a macro or a register. A type that is not known is NULL, with no
// error.
debug_value debug_look_up(debug_context *c, const char *name);
const debug_type *debug_type_named(debug_context *c, const char *name);

// ---- source_names.c: what the DWARF leaves out, read from the source's text ----

// The text that a macro, a constant, an alias or a template's parameter stands for; or NULL.
const char *debug_definition_of(debug_context *c, const char *name);

// The type of a variable as its declaration gives it, or else an array of words of its size.
const debug_type *debug_declared_type(debug_context *c, const ptx_variable *variable);

// ---- parse.c ----

// NULL, with no error, if the text is not the name of a type.
const debug_type *debug_compile_type(debug_context *c, const char *text);

#endif
