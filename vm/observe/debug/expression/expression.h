// C expressions over a thread's variables and registers. One is compiled for a place in the code,
// and then evaluated for any lanes that stand there. A failure leaves its reason as the last error.
#ifndef VM_OBSERVE_DEBUG_EXPRESSION_EXPRESSION_H
#define VM_OBSERVE_DEBUG_EXPRESSION_EXPRESSION_H

#include "vm/interpret/stepper.h"
#include "vm/observe/debug/symbols/symbols.h"

// Where names are looked up, and where what is compiled is kept.
typedef struct debug_context {
  debug_symbols *symbols;
  arena *pool;
  debug_code code;
  debug_place place;
  unsigned depth; // Of the expression being read.
} debug_context;

typedef struct debug_node debug_node;

typedef enum debug_value_kind {
  DEBUG_COMPUTED, // The node gives the value, or for a small struct its bits.
  DEBUG_STORED,   // The node gives its generic address.
  DEBUG_INDICES,  // threadIdx and its like: the node gives x.
  DEBUG_MISSING,  // The compiler has not kept it here.
} debug_value_kind;

// A NULL type means failure, and every function passes that on.
typedef struct debug_value {
  const debug_type *type;
  const debug_node *node;
  debug_value_kind kind;
} debug_value;

debug_value debug_compile(debug_context *context, const char *text);

// The same, as a number that is 0 or 1.
debug_value debug_compile_condition(debug_context *context, const char *text);

// The variables in scope, parameters first, each once: `visit` gets the names.
typedef void debug_name_visitor(void *user, const char *name, bool is_parameter);
void debug_list_variables(debug_context *context, debug_name_visitor *visit, void *user);

// Some lanes of a probe.
typedef struct debug_lanes {
  const vm_probe *probe; // NULL for a constant expression.
  uint32_t first;
  uint32_t count;
  const uint32_t *wanted; // Those whose failures count; NULL for all.
} debug_lanes;

// Gives `count` results: integers extended to 64 bits, and floats as the bits of doubles.
ptxvm_status debug_evaluate(const debug_node *node, const debug_lanes *lanes, uint64_t *results);

// A quick test of a condition: false means that it holds in none of the lanes.
bool debug_may_hold(const debug_node *condition, const debug_lanes *lanes);

// Whether a node has one value for every thread of a block, and so needs only one lane.
bool debug_is_uniform(const debug_node *node);

// Appends a lane's value. `letter` is 0, or x, t, d, u or f as in gdb's print/x.
ptxvm_status debug_append_value(strbuf *out, debug_context *context, debug_value value,
                                const vm_probe *probe, uint32_t lane, char letter);

// A number in its own type's bits.
void debug_append_number(strbuf *out, ptxvm_dtype dtype, uint64_t bits);

#endif
