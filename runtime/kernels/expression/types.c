// C's conversions, NumPy's promotions, and the rule that reconciles them.
#include "runtime/kernels/expression/types.h"

#include <float.h>
#include <math.h>

enum { LARGEST_F16 = 65504 };

// The bytes that a type of kind `kind` needs to hold every value of `type`.
static size_t bytes_to_hold(ptxvm_dtype type, dtype_kind kind) {
  return ptxvm_dtype_size(type) * (dtype_kind_of(type) == kind ? 1 : 2);
}

ptxvm_dtype type_promote(ptxvm_dtype a, ptxvm_dtype b) {
  a = dtype_real_part(a);
  b = dtype_real_part(b);
  if (!a || (a == PTXVM_DTYPE_BOOL && b) || a == b) return b;
  if (!b || b == PTXVM_DTYPE_BOOL) return a;
  const dtype_kind kind = type_is_float(a) || type_is_float(b)   ? DTYPE_KIND_FLOAT
                          : dtype_kind_of(a) == dtype_kind_of(b) ? dtype_kind_of(a)
                                                                 : DTYPE_KIND_SIGNED;
  const size_t size = max_u64(bytes_to_hold(a, kind), bytes_to_hold(b, kind));
  if (size == 2 && (a == PTXVM_DTYPE_BF16 || b == PTXVM_DTYPE_BF16)) return PTXVM_DTYPE_F32;
  return size > sizeof(double) ? PTXVM_DTYPE_F64 : dtype_with(kind, size);
}

ptxvm_dtype type_usual(ptxvm_dtype a, ptxvm_dtype b) {
  static const ptxvm_dtype ranks[] = {PTXVM_DTYPE_F64, PTXVM_DTYPE_F32, PTXVM_DTYPE_U64,
                                      PTXVM_DTYPE_I64, PTXVM_DTYPE_U32};
  for (size_t i = 0; i < COUNT_OF(ranks); i++)
    if (a == ranks[i] || b == ranks[i]) return ranks[i];
  return PTXVM_DTYPE_I32;
}

const char *type_spelling(ptxvm_dtype type) {
  static const char *const spellings[] = {
      [PTXVM_DTYPE_BOOL] = "bool",        [PTXVM_DTYPE_I8] = "ptxvm::i8",
      [PTXVM_DTYPE_U8] = "ptxvm::u8",     [PTXVM_DTYPE_I16] = "short",
      [PTXVM_DTYPE_U16] = "ptxvm::u16",   [PTXVM_DTYPE_I32] = "int",
      [PTXVM_DTYPE_U32] = "unsigned",     [PTXVM_DTYPE_I64] = "ptxvm::i64",
      [PTXVM_DTYPE_U64] = "ptxvm::u64",   [PTXVM_DTYPE_F16] = "float",
      [PTXVM_DTYPE_BF16] = "float",       [PTXVM_DTYPE_F32] = "float",
      [PTXVM_DTYPE_F64] = "double",       [PTXVM_DTYPE_C64] = "ptxvm::c64",
      [PTXVM_DTYPE_C128] = "ptxvm::c128",
  };
  return spellings[type];
}

value value_join(const value *a, const value *b, ptxvm_dtype type) {
  return (value){.start = a->start,
                 .type = type,
                 .floor = type_promote(a->floor, b->floor),
                 .has_cast = a->has_cast || b->has_cast,
                 .low = fmin(a->low, b->low),
                 .high = fmax(a->high, b->high)};
}

static bool holds_literals(ptxvm_dtype type, const value *part) {
  const int bits = 8 * (int)ptxvm_dtype_size(type);
  const double largest = type == PTXVM_DTYPE_F16 ? LARGEST_F16 : (double)FLT_MAX;
  if (type_is_float(type)) return part->low >= -largest && part->high <= largest;
  if (dtype_kind_of(type) == DTYPE_KIND_UNSIGNED)
    return part->low >= 0 && part->high < ldexp(1, bits);
  return part->low >= -ldexp(1, bits - 1) && part->high < ldexp(1, bits - 1);
}

ptxvm_dtype value_natural_type(const value *part, ptxvm_dtype arrays) {
  ptxvm_dtype least = part->has_cast ? part->floor : type_promote(arrays, part->floor);
  if (least == PTXVM_DTYPE_F16 && !holds_literals(least, part)) least = PTXVM_DTYPE_F32;
  const bool was_widened = type_is_float(part->type)
                               ? type_is_float(least)
                               : part->type == PTXVM_DTYPE_I32 && type_is_whole(least) &&
                                     least != PTXVM_DTYPE_BOOL && least != PTXVM_DTYPE_NONE;
  return was_widened && ptxvm_dtype_size(least) < ptxvm_dtype_size(part->type) &&
                 holds_literals(least, part)
             ? least
             : part->type;
}

static bool needs_doubles(const value *part) {
  if (type_is_complex(part->type)) return part->type == PTXVM_DTYPE_C128;
  if (!part->floor) return !holds_literals(PTXVM_DTYPE_F32, part);
  return type_promote(value_natural_type(part, PTXVM_DTYPE_NONE), PTXVM_DTYPE_F32) ==
         PTXVM_DTYPE_F64;
}

ptxvm_dtype value_complex_type(const value *a, const value *b) {
  return needs_doubles(a) || needs_doubles(b) ? PTXVM_DTYPE_C128 : PTXVM_DTYPE_C64;
}
