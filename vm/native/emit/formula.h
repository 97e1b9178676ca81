// Formulas: LLVM's instructions as nested calls, such as "x=umin(b,31);sshr(a,x)". The same formula
// serves scalars and vectors, so a uniform value stays in a scalar register.
//
// - a, b, c and so on are the arguments. Any other letter can be set, with "x=...;".
// - Operands are brought to one type: the widest, and a vector if any is. Integers are extended
//   with zeros, and pass for floats of their size and back.
// - 31, -1 and 0xFF take the type of what they meet, as does the float 3p-2, which is 3 * 2^-2.
// - In a name, # is s or u by the signedness that the caller gives.
// formula.c lists the functions, and idioms.c and special_unit.c those that are made of them.
#ifndef VM_NATIVE_EMIT_FORMULA_H
#define VM_NATIVE_EMIT_FORMULA_H

#include "vm/native/emit/writer.h"

enum { LL_MOST_ARGUMENTS = 6 };

ll ll_evaluate(ll_writer *w, const char *formula, bool is_signed, const ll *arguments,
               unsigned count);

#define LL(w, formula, ...)                                                                        \
  ll_evaluate((w), (formula), false, (ll[]){__VA_ARGS__}, COUNT_OF(((ll[]){__VA_ARGS__})))

// A function that is a formula of its arguments, or is written in C.
typedef struct ll_idiom {
  const char *name;
  const char *formula;
  ll (*emit)(ll_writer *w, const ll *arguments);
} ll_idiom;

const ll_idiom *ll_find_idiom(const char *name);
extern const ll_idiom ll_unit_idioms[];
extern const size_t ll_unit_idiom_count;

static inline bool has_avx512(const ll_writer *w) { return w->vectors >= VM_VECTORS_AVX512; }

// The lanes of `lanes`, a vector of 32 words, that those of `index` name; and the word that each
// lane of `index` finds at base + index * unit, where `mask` holds.
ll ll_permute(ll_writer *w, ll lanes, ll index);
ll ll_gather(ll_writer *w, ll_type element, ll base, ll index, unsigned unit, ll mask);

#endif
