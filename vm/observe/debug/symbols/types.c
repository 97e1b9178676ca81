// Built-in and derived types, and their names.
#include "vm/observe/debug/symbols/types.h"

#include <inttypes.h>

const debug_type debug_void = {.kind = DEBUG_VOID, .name = "void"};

#define NUMBER(type, text, bytes)                                                                  \
  [PTXVM_DTYPE_##type] = {DEBUG_NUMBER, PTXVM_DTYPE_##type, text, bytes, 0, NULL, NULL}

static const debug_type numbers[] = {
    NUMBER(BOOL, "bool", 1),          NUMBER(I8, "char", 1),
    NUMBER(U8, "unsigned char", 1),   NUMBER(I16, "short", 2),
    NUMBER(U16, "unsigned short", 2), NUMBER(I32, "int", 4),
    NUMBER(U32, "unsigned int", 4),   NUMBER(I64, "long", 8),
    NUMBER(U64, "unsigned long", 8),  NUMBER(F16, "__half", 2),
    NUMBER(BF16, "__nv_bfloat16", 2), NUMBER(F32, "float", 4),
    NUMBER(F64, "double", 8),
};

static const struct {
  const char *name;
  ptxvm_dtype dtype;
} synonyms[] = {
    {"signed char", PTXVM_DTYPE_I8},
    {"int8_t", PTXVM_DTYPE_I8},
    {"uchar", PTXVM_DTYPE_U8},
    {"uint8_t", PTXVM_DTYPE_U8},
    {"int16_t", PTXVM_DTYPE_I16},
    {"ushort", PTXVM_DTYPE_U16},
    {"uint16_t", PTXVM_DTYPE_U16},
    {"int32_t", PTXVM_DTYPE_I32},
    {"unsigned", PTXVM_DTYPE_U32},
    {"uint", PTXVM_DTYPE_U32},
    {"uint32_t", PTXVM_DTYPE_U32},
    {"long long", PTXVM_DTYPE_I64},
    {"long long int", PTXVM_DTYPE_I64},
    {"longlong", PTXVM_DTYPE_I64},
    {"int64_t", PTXVM_DTYPE_I64},
    {"unsigned long long", PTXVM_DTYPE_U64},
    {"unsigned long long int", PTXVM_DTYPE_U64},
    {"ulong", PTXVM_DTYPE_U64},
    {"ulonglong", PTXVM_DTYPE_U64},
    {"uint64_t", PTXVM_DTYPE_U64},
    {"size_t", PTXVM_DTYPE_U64},
    {"half", PTXVM_DTYPE_F16},
    {"nv_bfloat16", PTXVM_DTYPE_BF16},
};

const debug_type *debug_number(ptxvm_dtype dtype) {
  return (size_t)dtype < COUNT_OF(numbers) && numbers[dtype].name ? &numbers[dtype] : &debug_void;
}

ptxvm_dtype debug_dtype_of(ptx_type type) {
  size_t size = min_u64(ptx_type_size(type), sizeof(uint64_t));
  switch (type) {
  case PTX_TYPE_PRED: return PTXVM_DTYPE_BOOL;
  case PTX_TYPE_F16:
  case PTX_TYPE_F16X2: return PTXVM_DTYPE_F16;
  case PTX_TYPE_BF16:
  case PTX_TYPE_BF16X2: return PTXVM_DTYPE_BF16;
  case PTX_TYPE_TF32:
  case PTX_TYPE_F32X2:
  case PTX_TYPE_F32: return PTXVM_DTYPE_F32;
  case PTX_TYPE_F64: return PTXVM_DTYPE_F64;
  default: break;
  }
  bool is_signed = ptx_type_kind_of(type) == PTX_KIND_SIGNED;
  return dtype_with(is_signed ? DTYPE_KIND_SIGNED : DTYPE_KIND_UNSIGNED, size);
}

static bool spells(const char *name, size_t length, const char *word) {
  return word && strlen(word) == length && memcmp(name, word, length) == 0;
}

static const debug_type *number_named(const char *name, size_t length) {
  for (size_t i = 0; i < COUNT_OF(numbers); i++)
    if (spells(name, length, numbers[i].name)) return &numbers[i];
  for (size_t i = 0; i < COUNT_OF(synonyms); i++)
    if (spells(name, length, synonyms[i].name)) return &numbers[synonyms[i].dtype];
  return NULL;
}

static const debug_type *vector_of(arena *pool, const char *name, const debug_type *element,
                                   unsigned count) {
  static const char *const names[] = {"x", "y", "z", "w"};
  debug_type *type = arena_alloc(pool, sizeof *type);
  debug_member *members = arena_array(pool, count, sizeof *members);
  if (!type || !members || !(name = arena_strdup(pool, name))) return NULL;
  for (unsigned i = 0; i < count; i++)
    members[i] = (debug_member){names[i], element, i * element->size,
                                .next = i + 1 < count ? &members[i + 1] : NULL};
  *type =
      (debug_type){DEBUG_STRUCT, .name = name, .size = count * element->size, .members = members};
  return type;
}

const debug_type *debug_builtin_type(arena *pool, const char *name) {
  size_t length = strlen(name);
  if (strcmp(name, "void") == 0) return &debug_void;
  const debug_type *type = number_named(name, length);
  if (type || length == 0 || name[length - 1] < '1' || name[length - 1] > '4') return type;
  type = number_named(name, length - 1);
  return type ? vector_of(pool, name, type, (unsigned)(name[length - 1] - '0')) : NULL;
}

const debug_type *debug_pointer_to(arena *pool, const debug_type *target) {
  debug_type type = {DEBUG_POINTER, PTXVM_DTYPE_U64, .size = sizeof(uint64_t), .target = target};
  return target ? arena_dup(pool, &type, sizeof type) : NULL;
}

const debug_type *debug_array_of(arena *pool, const debug_type *target, uint64_t count) {
  if (!target) return NULL;
  debug_type type = {DEBUG_ARRAY, .size = count * target->size, .count = count, .target = target};
  return arena_dup(pool, &type, sizeof type);
}

enum { MOST_DERIVATIONS = 16 };

// Each derivation wraps the declarator so far, from the outermost in.
void debug_append_type(strbuf *out, const debug_type *type) {
  strbuf declarator = {0};
  for (unsigned i = 0; !type->name && i < MOST_DERIVATIONS; i++, type = type->target) {
    strbuf inner = declarator;
    const char *text = strbuf_text(&inner);
    declarator = (strbuf){0};
    if (type->kind == DEBUG_ARRAY) {
      bool binds_less = *text == '*' || *text == '&';
      strbuf_printf(&declarator, "%s%s%s[%.0" PRIu64 "]", binds_less ? "(" : "", text,
                    binds_less ? ")" : "", type->count);
    } else {
      strbuf_printf(&declarator, "%c%s", type->kind == DEBUG_POINTER ? '*' : '&', text);
    }
    strbuf_free(&inner);
  }
  strbuf_printf(out, "%s%s%s", type->name ? type->name : "...", declarator.length ? " " : "",
                strbuf_text(&declarator));
  strbuf_free(&declarator);
}
