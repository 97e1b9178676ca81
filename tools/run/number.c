// Numbers are checked, never wrapped or truncated: 300 is not a u8, and 1.5 is not an int.
#include "tools/run/number.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/text.h"

// As a demangler or a source spells them. A digit may follow, as in float4.
static const struct {
  const char *name;
  ptxvm_dtype dtype;
} CXX_TYPES[] = {
    {"float", PTXVM_DTYPE_F32},     {"double", PTXVM_DTYPE_F64},
    {"__half", PTXVM_DTYPE_F16},    {"__nv_bfloat16", PTXVM_DTYPE_BF16},
    {"short", PTXVM_DTYPE_I16},     {"unsigned short", PTXVM_DTYPE_U16},
    {"int", PTXVM_DTYPE_I32},       {"unsigned int", PTXVM_DTYPE_U32},
    {"long long", PTXVM_DTYPE_I64}, {"unsigned long long", PTXVM_DTYPE_U64},
    {"long", PTXVM_DTYPE_I64},      {"unsigned long", PTXVM_DTYPE_U64},
    {"uint", PTXVM_DTYPE_U32},      {"unsigned", PTXVM_DTYPE_U32},
    {"half", PTXVM_DTYPE_F16},      {"int32_t", PTXVM_DTYPE_I32},
    {"uint32_t", PTXVM_DTYPE_U32},  {"int64_t", PTXVM_DTYPE_I64},
    {"uint64_t", PTXVM_DTYPE_U64},  {"dim3", PTXVM_DTYPE_U32},
};

static const char *skip_qualifiers(const char *type) {
  static const char *const QUALIFIERS[] = {" ", "const", "volatile"};
  for (size_t i = 0; i < COUNT_OF(QUALIFIERS); i++)
    if (text_starts_with(type, QUALIFIERS[i])) return skip_qualifiers(type + strlen(QUALIFIERS[i]));
  return type;
}

ptxvm_dtype run_dtype_of_cxx(const char *type, size_t length) {
  const char *end = type + length;
  type = skip_qualifiers(type);
  for (size_t i = 0; i < COUNT_OF(CXX_TYPES); i++) {
    if (!text_starts_with(type, CXX_TYPES[i].name)) continue;
    const char *rest = type + strlen(CXX_TYPES[i].name);
    rest += *rest >= '1' && *rest <= '4';
    if (skip_qualifiers(rest) == end) return CXX_TYPES[i].dtype;
  }
  return PTXVM_DTYPE_NONE;
}

static bool is_float(ptxvm_dtype dtype) { return dtype_kind_of(dtype) == DTYPE_KIND_FLOAT; }

static ptxvm_status store_float(const char *text, ptxvm_dtype dtype, void *element) {
  char *end = NULL;
  errno = 0;
  // Going through a double would round twice.
  double value = dtype == PTXVM_DTYPE_F32 ? (double)strtof(text, &end) : strtod(text, &end);
  bool has_suffix = end > text && (*end == 'f' || *end == 'F');
  if (end == text || end[has_suffix])
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "it is not a number");
  dtype_store(dtype, element, value);
  if (isinf(dtype_load(dtype, element)) && (errno == ERANGE || !isinf(value)))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "it is too large for %s",
                     ptxvm_dtype_name(dtype));
  return PTXVM_OK;
}

// Also "true", "false", and such as "1e6" where that is whole.
static bool read_magnitude(const char *text, uint64_t *magnitude) {
  if (text_to_u64(text, magnitude)) return true;
  *magnitude = strcmp(text, "true") == 0;
  if (*magnitude || strcmp(text, "false") == 0) return true;
  char *end = NULL;
  double value = strtod(text, &end);
  if (!isdigit((unsigned char)text[0]) || *end || !strpbrk(text, "eE") || value != floor(value) ||
      value > 0x1p53)
    return false;
  *magnitude = (uint64_t)value;
  return true;
}

// With `either_sign`, any value that the signed or the unsigned type of that size holds.
static ptxvm_status store_integer(const char *text, ptxvm_dtype dtype, bool either_sign,
                                  void *element) {
  bool negative = text[0] == '-';
  uint64_t magnitude = 0;
  if (!read_magnitude(text + (negative || text[0] == '+'), &magnitude))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "it is not a whole number of at most 64 bits");
  size_t size = ptxvm_dtype_size(dtype);
  bool is_signed = dtype_kind_of(dtype) == DTYPE_KIND_SIGNED;
  uint64_t all_ones = dtype == PTXVM_DTYPE_BOOL ? 1 : UINT64_MAX >> (64 - 8 * size);
  uint64_t most_positive = is_signed && !either_sign ? all_ones / 2 : all_ones;
  uint64_t most_negative = is_signed ? all_ones / 2 + 1 : 0;
  if (magnitude > (negative ? most_negative : most_positive))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "it does not fit %s", ptxvm_dtype_name(dtype));
  uint64_t bits = negative ? -magnitude : magnitude;
  memcpy(element, &bits, size);
  return PTXVM_OK;
}

// The type that a number has when it names none.
static ptxvm_dtype natural_dtype(const char *text, const ptxvm_param *param) {
  // PTX's .b32 holds either kind, so there the number's own form decides.
  if (text_starts_with(param->type, ".b") && param->kind == PTXVM_PARAM_UNKNOWN)
    return dtype_with(strchr(text, '.') ? DTYPE_KIND_FLOAT : DTYPE_KIND_SIGNED, param->size);
  if (strcmp(param->type, "bool") == 0) return PTXVM_DTYPE_BOOL;
  switch (param->kind) {
  case PTXVM_PARAM_SIGNED:
  case PTXVM_PARAM_INTEGER: return dtype_with(DTYPE_KIND_SIGNED, param->size);
  case PTXVM_PARAM_UNSIGNED: return dtype_with(DTYPE_KIND_UNSIGNED, param->size);
  case PTXVM_PARAM_FLOAT: return dtype_with(DTYPE_KIND_FLOAT, param->size);
  case PTXVM_PARAM_BYTES: return run_dtype_of_cxx(param->type, strlen(param->type));
  default: return PTXVM_DTYPE_NONE;
  }
}

// The members so far, each at its natural alignment.
typedef struct packing {
  const ptxvm_param *param;
  char *bytes;
  size_t size;
  size_t alignment;
  size_t count;
  ptxvm_dtype dtype; // Of the last, and of the next unless it names another.
  bool is_typed;
} packing;

static ptxvm_status pack_member(packing *p, char *member) {
  char *colon = strchr(member, ':');
  if (colon) {
    *colon = '\0';
    p->dtype = dtype_from_name(member);
    p->is_typed = true;
    if (p->dtype == PTXVM_DTYPE_NONE || dtype_kind_of(p->dtype) == DTYPE_KIND_COMPLEX)
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "'%s' is not a type such as i32 or f32",
                       member);
    member = colon + 1;
  }
  if (p->dtype == PTXVM_DTYPE_NONE)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "the kernel does not tell its type, so name one, as in f32:1.5 or i32:7,8");
  size_t size = ptxvm_dtype_size(p->dtype);
  size_t offset = round_up(p->size, size);
  p->size = offset + size;
  p->alignment = max_u64(p->alignment, size);
  p->count++;
  if (p->size > p->param->size) return PTXVM_OK; // It is refused once its whole size is known.
  if (is_float(p->dtype)) return store_float(member, p->dtype, p->bytes + offset);
  bool either_sign = !p->is_typed && p->param->type[0] == '.';
  return store_integer(member, p->dtype, either_sign, p->bytes + offset);
}

static ptxvm_status check_kind(const packing *p) {
  ptxvm_param_kind kind = p->param->kind;
  if (kind == PTXVM_PARAM_UNKNOWN || kind == PTXVM_PARAM_BYTES) return PTXVM_OK;
  if (p->count > 1) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "it takes one number");
  if (is_float(p->dtype) == (kind == PTXVM_PARAM_FLOAT)) return PTXVM_OK;
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "it cannot take %s", ptxvm_dtype_name(p->dtype));
}

static ptxvm_status bind_pointer(const char *text, ptxvm_arg *arg) {
  *arg = ptxvm_arg_pointer(NULL);
  if (strcmp(text, "0") == 0 || strcmp(text, "null") == 0) return PTXVM_OK;
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                   "it takes a buffer (in=, inout=, out=, zeros= or random=) or null");
}

ptxvm_status run_number_pack(const char *text, const ptxvm_param *param, arena *pool,
                             void **bytes) {
  packing p = {.param = param, .bytes = arena_alloc(pool, param->size), .alignment = 1};
  p.dtype = natural_dtype(text, param);
  char *rest = arena_strdup(pool, text);
  if (!rest || !p.bytes) return PTXVM_ERROR_OUT_OF_MEMORY;
  while (rest) TRY(pack_member(&p, strsep(&rest, ",")));
  TRY(check_kind(&p));
  if (round_up(p.size, p.alignment) != param->size)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "it takes %u bytes, not %zu", param->size,
                     p.size);
  *bytes = p.bytes;
  return PTXVM_OK;
}

ptxvm_status run_number_bind(const char *text, const ptxvm_param *param, arena *pool,
                             ptxvm_arg *arg) {
  if (param->kind == PTXVM_PARAM_POINTER ||
      (strcmp(text, "null") == 0 && param->size == sizeof(void *) &&
       param->kind != PTXVM_PARAM_FLOAT))
    return bind_pointer(text, arg);
  void *bytes = NULL;
  TRY(run_number_pack(text, param, pool, &bytes));
  *arg = ptxvm_arg_bytes(bytes, param->size);
  return PTXVM_OK;
}
