// Writes LLVM's assembly language. Text needs no LLVM to make, and its syntax changes less between
// releases than the functions that build it. Addresses are plain 64-bit integers here.
#ifndef VM_NATIVE_EMIT_WRITER_H
#define VM_NATIVE_EMIT_WRITER_H

#include "base/strbuf.h"
#include "vm/native/host.h"

typedef struct ll_type {
  uint8_t bits; // 0 for a literal that takes the type of what it meets.
  bool is_float;
  uint16_t lanes; // 0 for a scalar.
} ll_type;

// A value, or a variable that holds one. A literal is a scalar.
typedef struct ll {
  ll_type type;
  bool is_literal;
  uint64_t number; // Its name, or a literal's bits: those of a double, if it is an untyped float.
} ll;

typedef uint32_t ll_label;

typedef struct ll_writer {
  strbuf globals;
  strbuf functions; // Those that have been ended.
  strbuf variables; // The start of the function.
  strbuf body;
  uint32_t names;
  ll nan; // Once ll_gpu_nan has made it.
  vm_vectors vectors;
  bool failed; // A formula was malformed.
} ll_writer;

static inline ll_type ll_integers(unsigned bits, unsigned lanes) {
  return (ll_type){(uint8_t)bits, false, (uint16_t)lanes};
}
static inline ll ll_literal(unsigned bits, uint64_t value) {
  return (ll){ll_integers(bits, 0), true, value};
}
static inline ll ll_number(uint64_t value) { return ll_literal(0, value); }

// These two write one line. In `format`, $v is a value after its type, $n one without, $t a type,
// $m a type as intrinsics name it, $l a label, $u an unsigned and $s a string.
void ll_line(ll_writer *w, const char *format, ...);
ll ll_define(ll_writer *w, ll_type type, const char *format, ...);

// Adds to the globals, unless they already have a text that starts with the same line.
void ll_declare(ll_writer *w, const char *format, ...);

// Calls an intrinsic. `name` is a format, and takes the arguments after it. A result of 0 bits is
// none.
ll ll_call(ll_writer *w, ll_type result, const ll *arguments, unsigned count, const char *name,
           ...);

// ---- Conversions ----

ll ll_cast(ll_writer *w, ll value, ll_type type); // The same bits.
ll ll_resize(ll_writer *w, ll value, unsigned bits, bool is_signed);
// Gives a literal its type, zero-extends, reinterprets and repeats across lanes, as is needed.
ll ll_coerce(ll_writer *w, ll value, ll_type type);

// ---- Vectors ----

// Lane i of the result is lane picks[i] of `a` and then `b`; any at all where that is negative.
ll ll_shuffle(ll_writer *w, ll a, ll b, const int *picks, unsigned count);
// Lanes first, first + step, and so on.
ll ll_slice(ll_writer *w, ll vector, unsigned first, unsigned step, unsigned count);
ll ll_concatenate(ll_writer *w, const ll *vectors, unsigned count); // A power of two of them.
ll ll_extract(ll_writer *w, ll vector, ll lane);
ll ll_ramp(ll_writer *w, ll_type type, int64_t step, unsigned period); // step * (lane % period)

// ---- Memory ----

ll ll_pointer(ll_writer *w, ll address, int64_t offset); // For `ptr $n`.
ll ll_load(ll_writer *w, ll_type type, ll address, int64_t offset);
void ll_store(ll_writer *w, ll value, ll address, int64_t offset);

// LLVM turns variables into registers, so nothing here writes a phi.
ll ll_variable(ll_writer *w, ll_type type);
ll ll_get(ll_writer *w, ll variable);
void ll_set(ll_writer *w, ll variable, ll value);

// 0x7FFFFFFF, hidden from LLVM, which would take any other NaN to be as good.
ll ll_gpu_nan(ll_writer *w);

// ---- Control ----

static inline ll_label ll_new_label(ll_writer *w) { return ++w->names; }
void ll_place(ll_writer *w, ll_label label);
void ll_jump(ll_writer *w, ll_label label);
void ll_branch(ll_writer *w, ll condition, ll_label if_true, ll_label if_false);

// Goes on if the condition holds, and otherwise to the label that it returns.
typedef enum ll_odds { LL_EVEN, LL_LIKELY, LL_RARE } ll_odds;
ll_label ll_if(ll_writer *w, ll condition, ll_odds odds);
// Ends the first arm and starts the second. Returns the label of their end.
ll_label ll_else(ll_writer *w, ll_label otherwise);
void ll_end(ll_writer *w, ll_label end);

// ---- Functions beside the kernel's ----

// On x86-64 the attribute makes the callee save whatever it uses but its arguments, which must all
// have 64 bits, or LLVM takes the rest of their registers for saved. Elsewhere it is ignored.
#define LL_PRESERVES "\"no_caller_saved_registers\""
#define LL_PRESERVING "noinline nounwind " LL_PRESERVES " #1"

// One that has been set aside.
typedef struct ll_function {
  strbuf variables;
  strbuf body;
  ll nan;
} ll_function;

// Between these, what is written goes to `void @fNAME`, which preserves every register.
void ll_begin_function(ll_writer *w, ll_function *outer, ll *arguments, unsigned count);
void ll_end_function(ll_writer *w, const ll_function *outer, unsigned name, const ll *arguments,
                     unsigned count);

// The metadata that branches name.
extern const char ll_epilogue[];

#endif
