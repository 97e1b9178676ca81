// Reads the kernels' parameter lists from PTX.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "runtime/driver/signature.h"

typedef struct token {
  const char *text;
  size_t length; // 0 at the end.
} token;

signature *signature_add(signature_list *list, arena *pool, const char *symbol, size_t length,
                         size_t param_count) {
  if (mem_reserve((void *)&list->items, &list->capacity, list->count + 1, sizeof *list->items))
    return NULL;
  signature kernel = {.symbol = arena_strndup(pool, symbol, length),
                      .params = arena_array(pool, param_count + 1, sizeof(ptxvm_param)),
                      .param_count = param_count};
  if (!kernel.symbol || !kernel.params) return NULL;
  list->items[list->count] = kernel;
  return &list->items[list->count++];
}

// The end of the comment or string that starts at `at`, or `at` if none does.
static const char *skip_non_code(const char *at) {
  if (at[0] == '/' && at[1] == '/') return at + strcspn(at, "\n");
  if (at[0] == '/' && at[1] == '*') {
    const char *end = strstr(at + 2, "*/");
    return end ? end + 2 : at + strlen(at);
  }
  if (at[0] != '"') return at;
  at += 1 + strcspn(at + 1, "\"\n");
  return *at ? at + 1 : at;
}

static bool continues_word(char c) { return isalnum((unsigned char)c) || c == '_' || c == '$'; }

// A word, which may start with '.' or '%', or else one character.
static token next_token(const char **cursor) {
  const char *at = *cursor;
  for (const char *before = NULL; before != at;) {
    before = at;
    at = skip_non_code(at + strspn(at, " \t\r\n\f\v"));
  }
  const char *end = *at ? at + 1 : at;
  if (continues_word(*at) || *at == '.' || *at == '%')
    while (continues_word(*end)) end++;
  *cursor = end;
  return (token){at, (size_t)(end - at)};
}

static bool token_is(token word, const char *text) {
  return word.length == strlen(text) && memcmp(word.text, text, word.length) == 0;
}

static uint32_t next_number(const char **cursor) {
  return (uint32_t)strtoul(next_token(cursor).text, NULL, 0);
}

// ".u32" gives 4. Words that are not types give 0.
static uint32_t size_of_type(token word) {
  if (token_is(word, ".texref") || token_is(word, ".surfref") || token_is(word, ".samplerref"))
    return 8;
  if (token_is(word, ".f16x2")) return 4;
  if (word.length < 3 || word.text[0] != '.' || !strchr("busf", word.text[1])) return 0;
  return (uint32_t)strtoul(word.text + 2, NULL, 10) / 8;
}

// Compilers also write .b32 and .b64 for floats, so those say nothing of the kind.
static ptxvm_param_kind kind_of_type(token type) {
  if (type.text[1] == 'f') return PTXVM_PARAM_FLOAT;
  return type.text[1] == 'b' ? PTXVM_PARAM_UNKNOWN : PTXVM_PARAM_INTEGER;
}

typedef struct declaration {
  token type, name;
  uint32_t alignment, vector, elements;
  bool is_pointer, is_array;
} declaration;

//   .param [.align N] [.vN] TYPE [.ptr [SPACE] [.align N]] NAME [ '[' N ']' ]
// Returns whether a comma follows.
static bool read_declaration(const char **cursor, declaration *param) {
  *param = (declaration){.type = {".b8", 3}, .name = {"", 0}, .vector = 1, .elements = 1};
  for (;;) {
    token word = next_token(cursor);
    if (!word.length || strchr(",){", *word.text)) return *word.text == ',';
    if (token_is(word, ".align")) {
      uint32_t alignment = next_number(cursor);
      if (!param->is_pointer) param->alignment = alignment;
    } else if (token_is(word, "[")) {
      param->is_array = true;
      param->elements *= next_number(cursor);
    } else if (token_is(word, ".v2") || token_is(word, ".v4")) {
      param->vector = (uint32_t)(word.text[2] - '0');
    } else if (token_is(word, ".ptr")) {
      param->is_pointer = true;
    } else if (size_of_type(word)) {
      param->type = word;
    } else if (*word.text != '.' && *word.text != ']') {
      param->name = word;
    }
  }
}

// Compilers call them KERNEL_param_N, which tells a reader nothing.
static bool is_generated_name(token name) {
  return name.length == 0 || memmem(name.text, name.length, "_param_", strlen("_param_"));
}

static ptxvm_status describe_param(const declaration *declared, uint32_t end_of_previous,
                                   arena *pool, ptxvm_param *param) {
  uint32_t natural = size_of_type(declared->type) * declared->vector;
  param->size = natural * declared->elements;
  param->offset =
      (uint32_t)round_up(end_of_previous, max_u64(max_u64(natural, declared->alignment), 1));
  if (declared->is_array || declared->vector > 1) {
    param->kind = PTXVM_PARAM_BYTES;
  } else {
    param->kind = declared->is_pointer ? PTXVM_PARAM_POINTER : kind_of_type(declared->type);
    param->type = arena_strndup(pool, declared->type.text, declared->type.length);
    if (!param->type) return PTXVM_ERROR_OUT_OF_MEMORY;
  }
  if (is_generated_name(declared->name)) return PTXVM_OK;
  param->name = arena_strndup(pool, declared->name.text, declared->name.length);
  return param->name ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

static size_t count_params(const char **cursor) {
  const char *at = *cursor;
  if (!token_is(next_token(&at), "(")) return 0;
  *cursor = at;
  if (token_is(next_token(&at), ")")) return 0;
  size_t count = 1;
  declaration ignored;
  for (at = *cursor; read_declaration(&at, &ignored);) count++;
  return count;
}

static bool has_body(const char *at) {
  token word = next_token(&at);
  for (; word.length && *word.text != '{' && *word.text != ';'; word = next_token(&at))
    if (token_is(word, ".pragma") || token_is(word, ".entry")) return token_is(word, ".pragma");
  return *word.text == '{';
}

//   .entry NAME [ '(' declaration, ... ')' ] directives ( '{' | ';' )
static ptxvm_status read_entry(const char **cursor, arena *pool, signature_list *list) {
  token name = next_token(cursor);
  size_t count = count_params(cursor);
  signature *kernel = signature_add(list, pool, name.text, name.length, count);
  if (!kernel) return PTXVM_ERROR_OUT_OF_MEMORY;
  uint32_t end = 0;
  for (size_t i = 0; i < count; i++) {
    declaration declared;
    read_declaration(cursor, &declared);
    TRY(describe_param(&declared, end, pool, &kernel->params[i]));
    end = kernel->params[i].offset + kernel->params[i].size;
  }
  if (!has_body(*cursor)) list->count--;
  return PTXVM_OK;
}

ptxvm_status signature_scan_ptx(const char *text, arena *pool, signature_list *list) {
  static const char keyword[] = ".entry";
  const size_t length = sizeof keyword - 1;
  for (const char *at = text; *at;) {
    if (*at == '/' || *at == '"') {
      const char *after = skip_non_code(at);
      at = after == at ? at + 1 : after;
    } else if (at[0] == '.' && at[1] == 'e' && strncmp(at, keyword, length) == 0 &&
               !continues_word(at[length])) {
      at += length;
      TRY(read_entry(&at, pool, list));
    } else {
      at++;
    }
  }
  return PTXVM_OK;
}
