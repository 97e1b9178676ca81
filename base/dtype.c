// The table of element types, and conversions to and from double.
#include "base/dtype.h"

#include <math.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"

typedef struct dtype_facts {
  const char *name;
  const char *numpy_name;
  dtype_kind kind;
  int size;
  int fraction_bits; // Of the 16-bit float types.
} dtype_facts;

static const dtype_facts types[] = {
    [PTXVM_DTYPE_NONE] = {"none", "none", DTYPE_KIND_NONE, 0, 0},
    [PTXVM_DTYPE_BOOL] = {"bool", "bool", DTYPE_KIND_BOOL, 1, 0},
    [PTXVM_DTYPE_I8] = {"i8", "int8", DTYPE_KIND_SIGNED, 1, 0},
    [PTXVM_DTYPE_U8] = {"u8", "uint8", DTYPE_KIND_UNSIGNED, 1, 0},
    [PTXVM_DTYPE_I16] = {"i16", "int16", DTYPE_KIND_SIGNED, 2, 0},
    [PTXVM_DTYPE_U16] = {"u16", "uint16", DTYPE_KIND_UNSIGNED, 2, 0},
    [PTXVM_DTYPE_I32] = {"i32", "int32", DTYPE_KIND_SIGNED, 4, 0},
    [PTXVM_DTYPE_U32] = {"u32", "uint32", DTYPE_KIND_UNSIGNED, 4, 0},
    [PTXVM_DTYPE_I64] = {"i64", "int64", DTYPE_KIND_SIGNED, 8, 0},
    [PTXVM_DTYPE_U64] = {"u64", "uint64", DTYPE_KIND_UNSIGNED, 8, 0},
    [PTXVM_DTYPE_F16] = {"f16", "float16", DTYPE_KIND_FLOAT, 2, 10},
    [PTXVM_DTYPE_BF16] = {"bf16", "bfloat16", DTYPE_KIND_FLOAT, 2, 7},
    [PTXVM_DTYPE_F32] = {"f32", "float32", DTYPE_KIND_FLOAT, 4, 0},
    [PTXVM_DTYPE_F64] = {"f64", "float64", DTYPE_KIND_FLOAT, 8, 0},
    [PTXVM_DTYPE_C64] = {"c64", "complex64", DTYPE_KIND_COMPLEX, 8, 0},
    [PTXVM_DTYPE_C128] = {"c128", "complex128", DTYPE_KIND_COMPLEX, 16, 0},
};

static const dtype_facts *facts_of(ptxvm_dtype dtype) {
  return &types[(size_t)dtype < COUNT_OF(types) ? dtype : PTXVM_DTYPE_NONE];
}

size_t ptxvm_dtype_size(ptxvm_dtype dtype) { return (size_t)facts_of(dtype)->size; }

const char *ptxvm_dtype_name(ptxvm_dtype dtype) { return facts_of(dtype)->name; }

dtype_kind dtype_kind_of(ptxvm_dtype dtype) { return facts_of(dtype)->kind; }

ptxvm_dtype dtype_with(dtype_kind kind, size_t size) {
  for (size_t i = 0; i < COUNT_OF(types); i++)
    if (types[i].kind == kind && (size_t)types[i].size == size) return (ptxvm_dtype)i;
  return PTXVM_DTYPE_NONE;
}

ptxvm_dtype dtype_real_part(ptxvm_dtype dtype) {
  if (dtype_kind_of(dtype) != DTYPE_KIND_COMPLEX) return dtype;
  return dtype_with(DTYPE_KIND_FLOAT, ptxvm_dtype_size(dtype) / 2);
}

ptxvm_dtype dtype_from_name(const char *name) {
  for (size_t i = 0; i < COUNT_OF(types); i++) {
    const dtype_facts *type = &types[i];
    bool as_in_ptx =
        type->kind == DTYPE_KIND_SIGNED && name[0] == 's' && strcmp(name + 1, type->name + 1) == 0;
    if (as_in_ptx || strcmp(name, type->name) == 0 || strcmp(name, type->numpy_name) == 0)
      return (ptxvm_dtype)i;
  }
  return PTXVM_DTYPE_NONE;
}

// The exponent of the smallest normal number of a 16-bit float type.
static int lowest_exponent(int fraction_bits) { return 2 - (1 << (14 - fraction_bits)); }

static int infinity_bits(int fraction_bits) { return 0x7FFF >> fraction_bits << fraction_bits; }

static double widen_float16(uint16_t bits, int fraction_bits) {
  int magnitude = bits & 0x7FFF;
  int steps = magnitude >> fraction_bits ? (magnitude >> fraction_bits) - 1 : 0;
  double value = magnitude > infinity_bits(fraction_bits) ? (double)NAN : (double)INFINITY;
  if (magnitude < infinity_bits(fraction_bits))
    value = ldexp(magnitude - (steps << fraction_bits),
                  lowest_exponent(fraction_bits) + steps - fraction_bits);
  return bits >> 15 ? -value : value;
}

static uint16_t narrow_float16(double value, int fraction_bits) {
  if (isnan(value)) return 0x7FFF;
  int lowest = lowest_exponent(fraction_bits);
  int magnitude = infinity_bits(fraction_bits);
  int exponent = ilogb(value) > lowest ? ilogb(value) : lowest;
  // A fraction that rounds up to 2 carries into the exponent, and from the largest to infinity.
  if (exponent <= 1 - lowest)
    magnitude = ((exponent - lowest) << fraction_bits) +
                (int)nearbyint(ldexp(fabs(value), fraction_bits - exponent));
  return (uint16_t)((signbit(value) ? 0x8000 : 0) | magnitude);
}

typedef union element_bits {
  uint64_t integer;
  uint16_t half;
  float single;
  double pair[2];
} element_bits;

double dtype_load(ptxvm_dtype dtype, const void *element) {
  const dtype_facts *type = facts_of(dtype);
  element_bits bits = {0};
  memcpy(&bits, element, (size_t)type->size);
  int unused = 64 - 8 * type->size;
  if (type->kind == DTYPE_KIND_BOOL) return bits.integer != 0;
  if (type->kind == DTYPE_KIND_UNSIGNED) return (double)bits.integer;
  if (type->kind == DTYPE_KIND_SIGNED) return (double)((int64_t)(bits.integer << unused) >> unused);
  if (type->fraction_bits) return widen_float16(bits.half, type->fraction_bits);
  return dtype == PTXVM_DTYPE_F32 || dtype == PTXVM_DTYPE_C64 ? (double)bits.single : bits.pair[0];
}

static uint64_t clamped_integer(const dtype_facts *type, double value) {
  bool is_signed = type->kind == DTYPE_KIND_SIGNED;
  uint64_t largest = UINT64_MAX >> (64 - 8 * type->size + is_signed);
  if (value >= (double)largest) return largest;
  if (value >= 0) return (uint64_t)value;
  if (!is_signed || isnan(value)) return 0;
  return value <= -(double)largest - 1 ? ~largest : (uint64_t)(int64_t)value;
}

void dtype_store(ptxvm_dtype dtype, void *element, double value) {
  const dtype_facts *type = facts_of(dtype);
  element_bits bits = {.pair = {0, 0}};
  if (type->kind == DTYPE_KIND_BOOL)
    bits.integer = value != 0;
  else if (type->kind == DTYPE_KIND_SIGNED || type->kind == DTYPE_KIND_UNSIGNED)
    bits.integer = clamped_integer(type, value);
  else if (type->fraction_bits)
    bits.half = narrow_float16(value, type->fraction_bits);
  else if (dtype == PTXVM_DTYPE_F32 || dtype == PTXVM_DTYPE_C64)
    bits.single = (float)value;
  else
    bits.pair[0] = value;
  memcpy(element, &bits, (size_t)type->size);
}

static void append_float(strbuf *out, ptxvm_dtype dtype, const void *element) {
  enum { FEWEST_DIGITS = 3, MOST_DIGITS = 17, LARGEST_PLAIN = 1000000 };
  double value = dtype_load(dtype, element);
  if (value == floor(value) && fabs(value) < LARGEST_PLAIN) {
    strbuf_printf(out, "%.0f", value);
    return;
  }
  size_t start = out->length;
  for (int digits = FEWEST_DIGITS; digits <= MOST_DIGITS && !out->failed; digits++) {
    out->length = start;
    strbuf_printf(out, "%.*g", digits, value);
    double read = 0;
    double stored;
    (void)text_to_real(strbuf_text(out) + start, &read);
    dtype_store(dtype, &stored, read);
    if (dtype_load(dtype, &stored) == value) break;
  }
}

void dtype_append(strbuf *out, ptxvm_dtype dtype, const void *element) {
  size_t size = ptxvm_dtype_size(dtype);
  unsigned long long wide = 0;
  if (size == sizeof wide) memcpy(&wide, element, size);
  if (dtype == PTXVM_DTYPE_I64) {
    strbuf_printf(out, "%lld", (long long)wide);
  } else if (dtype == PTXVM_DTYPE_U64) {
    strbuf_printf(out, "%llu", wide);
  } else if (dtype_kind_of(dtype) == DTYPE_KIND_FLOAT) {
    append_float(out, dtype, element);
  } else if (dtype_kind_of(dtype) == DTYPE_KIND_COMPLEX) {
    ptxvm_dtype part = dtype_real_part(dtype);
    const char *imaginary = (const char *)element + size / 2;
    append_float(out, part, element);
    if (!signbit(dtype_load(part, imaginary))) strbuf_putc(out, '+');
    append_float(out, part, imaginary);
    strbuf_putc(out, 'i');
  } else {
    strbuf_printf(out, "%.0f", dtype_load(dtype, element));
  }
}
