// Adds what C++ knows to a kernel's parameters: types from its mangled symbol, and names (and for
// an extern "C" kernel, types) from its definition in the source, where that is plain to see.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/strbuf.h"
#include "loader/image/demangle.h"
#include "runtime/driver/signature.h"

typedef struct span {
  const char *start, *end;
} span;

static size_t length_of(span text) { return (size_t)(text.end - text.start); }

static bool is_word_character(char c) { return isalnum((unsigned char)c) || c == '_'; }

static bool span_is(span text, const char *word) {
  return length_of(text) == strlen(word) && memcmp(text.start, word, length_of(text)) == 0;
}

static span trim(span text) {
  while (text.start < text.end && isspace((unsigned char)*text.start)) text.start++;
  while (text.start < text.end && isspace((unsigned char)text.end[-1])) text.end--;
  return text;
}

static int nesting_step(char c) {
  return (c == '(' || c == '<' || c == '[') - (c == ')' || c == '>' || c == ']');
}

// Takes the text up to the next comma that is in no brackets off the front of `list`.
static span take_item(span *list) {
  span item = {list->start, list->start};
  for (int depth = 0; item.end < list->end && (depth || *item.end != ','); item.end++)
    depth += nesting_step(*item.end);
  list->start = item.end < list->end ? item.end + 1 : item.end;
  return trim(item);
}

static size_t count_items(span list) {
  size_t count = 0;
  for (list = trim(list); list.start < list.end; count++) take_item(&list);
  return count;
}

static span last_word(span text) {
  span word = {text.end, text.end};
  while (word.start > text.start && is_word_character(word.start[-1])) word.start--;
  return word;
}

// What one word of a type says about it, or UNKNOWN.
static ptxvm_param_kind kind_of_word(span word) {
  static const char *const unsigned_words[] = {"unsigned", "bool",     "size_t",   "uint8_t",
                                               "uint16_t", "uint32_t", "uint64_t", "uintptr_t"};
  static const char *const signed_words[] = {"signed",  "char",     "short",   "int",
                                             "long",    "int8_t",   "int16_t", "int32_t",
                                             "int64_t", "ptrdiff_t"};
  for (size_t i = 0; i < COUNT_OF(unsigned_words); i++)
    if (span_is(word, unsigned_words[i])) return PTXVM_PARAM_UNSIGNED;
  for (size_t i = 0; i < COUNT_OF(signed_words); i++)
    if (span_is(word, signed_words[i])) return PTXVM_PARAM_SIGNED;
  return span_is(word, "float") || span_is(word, "double") ? PTXVM_PARAM_FLOAT
                                                           : PTXVM_PARAM_UNKNOWN;
}

static ptxvm_param_kind kind_of_type(span type) {
  ptxvm_param_kind kind = PTXVM_PARAM_UNKNOWN;
  int angle_depth = 0;
  for (const char *at = type.start; at < type.end; at++) {
    angle_depth += (*at == '<') - (*at == '>');
    if (angle_depth) continue;
    if (*at == '*' || *at == '&' || *at == '[') return PTXVM_PARAM_POINTER;
    bool ends_word = at + 1 == type.end || !is_word_character(at[1]);
    if (ends_word && kind != PTXVM_PARAM_UNSIGNED) {
      ptxvm_param_kind word = kind_of_word(last_word((span){type.start, at + 1}));
      if (word != PTXVM_PARAM_UNKNOWN) kind = word;
    }
  }
  return kind;
}

// The compiled code has the last word, since a macro can make the source say anything.
static bool agrees_with_code(ptxvm_param_kind kind, const ptxvm_param *param) {
  if (kind == PTXVM_PARAM_UNKNOWN || (kind == PTXVM_PARAM_POINTER && param->size != 8))
    return false;
  return param->kind == PTXVM_PARAM_UNKNOWN ||
         (param->kind == PTXVM_PARAM_INTEGER && kind != PTXVM_PARAM_FLOAT);
}

static ptxvm_status apply_type(ptxvm_param *param, span type, arena *pool) {
  ptxvm_param_kind kind = kind_of_type(type);
  if (agrees_with_code(kind, param)) param->kind = kind;
  param->type = arena_strndup(pool, type.start, length_of(type));
  return param->type ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

// Splits "void ns::scale<float, 4>(float*, int)". A name that is not mangled has no list.
static void split_demangled(const char *text, span *name, span *list) {
  const char *end = text + strlen(text);
  *name = (span){text, end};
  *list = (span){end, end};
  if (end == text || end[-1] != ')') return;
  const char *open = end - 1;
  for (int depth = 1; depth && open > text;) {
    open--;
    depth += (*open == ')') - (*open == '(');
  }
  *list = (span){open + 1, end - 1};
  *name =
      (span){strncmp(text, "void ", strlen("void ")) == 0 ? text + strlen("void ") : text, open};
}

// "scale", of "ns::scale<float, 4>".
static span bare_name(span name) {
  const char *arguments = memchr(name.start, '<', length_of(name));
  return last_word((span){name.start, arguments ? arguments : name.end});
}

// The parameter list of the definition that follows __global__ at `at`, if it has this name.
static span definition_at(const char *at, span name) {
  const char *body = at + strcspn(at, "{;");
  span head = trim((span){at, body});
  if (*body != '{' || head.end == head.start || head.end[-1] != ')') return (span){0};
  const char *open = head.end - 1;
  for (int depth = 1; depth && open > head.start;) {
    open--;
    depth += (*open == ')') - (*open == '(');
  }
  span found = last_word(trim((span){head.start, open}));
  if (length_of(found) != length_of(name) || memcmp(found.start, name.start, length_of(name)) != 0)
    return (span){0};
  return (span){open + 1, head.end - 1};
}

// Gives up where there are overloads, or comments or directives among the parameters.
static span find_definition(const char *source, span name) {
  span list = {0};
  for (const char *at = strstr(source, "__global__"); at; at = strstr(at + 1, "__global__")) {
    span candidate = definition_at(at, name);
    if (candidate.start && list.start && candidate.start != list.start) return (span){0};
    if (candidate.start) list = candidate;
  }
  for (const char *at = list.start; at != list.end; at++)
    if (strchr("/#=.", *at)) return (span){0};
  return list;
}

static ptxvm_status apply_declaration(ptxvm_param *param, span declaration, bool with_type,
                                      arena *pool) {
  span name = last_word(declaration);
  span type = trim((span){declaration.start, name.start});
  if (!length_of(name) || !length_of(type) || span_is(type, "const") || kind_of_word(name) ||
      span_is(name, "__restrict__") || type.end[-1] == ':')
    return PTXVM_OK;
  param->name = arena_strndup(pool, name.start, length_of(name));
  if (!param->name) return PTXVM_ERROR_OUT_OF_MEMORY;
  return with_type ? apply_type(param, type, pool) : PTXVM_OK;
}

static ptxvm_status refine(signature *kernel, span name, span types, const char *source,
                           arena *pool) {
  bool has_types = count_items(types) == kernel->param_count;
  span declarations = source ? find_definition(source, bare_name(name)) : (span){0};
  bool has_declarations = declarations.start && count_items(declarations) == kernel->param_count;
  for (size_t i = 0; i < kernel->param_count; i++) {
    ptxvm_param *param = &kernel->params[i];
    if (has_types) TRY(apply_type(param, take_item(&types), pool));
    if (has_declarations) TRY(apply_declaration(param, take_item(&declarations), !has_types, pool));
    if (param->type) continue;
    char size[32];
    (void)snprintf(size, sizeof size, "%u bytes", param->size);
    param->type = arena_strdup(pool, size);
    if (!param->type) return PTXVM_ERROR_OUT_OF_MEMORY;
  }
  return PTXVM_OK;
}

static const char *write_signature(const signature *kernel, const char *name, arena *pool) {
  strbuf text = {0};
  strbuf_printf(&text, "%s(", name);
  for (size_t i = 0; i < kernel->param_count; i++) {
    const ptxvm_param *param = &kernel->params[i];
    bool hugs = param->type[strlen(param->type) - 1] == '*' && strstr(param->type, " *");
    strbuf_printf(&text, "%s%s%s%s", i ? ", " : "", param->type, param->name && !hugs ? " " : "",
                  param->name ? param->name : "");
  }
  strbuf_putc(&text, ')');
  const char *kept = text.failed ? NULL : arena_strdup(pool, strbuf_text(&text));
  strbuf_free(&text);
  return kept;
}

ptxvm_status signature_describe(signature *kernel, const char *source, arena *pool,
                                ptxvm_function_info *info) {
  char *demangled = image_demangle(kernel->symbol);
  if (!demangled) return PTXVM_ERROR_OUT_OF_MEMORY;
  span name;
  span types;
  split_demangled(demangled, &name, &types);
  ptxvm_status status = refine(kernel, name, types, source, pool);
  info->name = arena_strndup(pool, name.start, length_of(name));
  mem_free(demangled);
  TRY(status);
  const ptxvm_param **params = arena_array(pool, kernel->param_count + 1, sizeof(ptxvm_param *));
  if (!info->name || !params) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < kernel->param_count; i++) params[i] = &kernel->params[i];
  info->symbol = kernel->symbol;
  info->params = params;
  info->param_count = kernel->param_count;
  info->signature = write_signature(kernel, info->name, pool);
  return info->signature ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}
