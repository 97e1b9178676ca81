// Reads the kernels' parameter lists from PTX.
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/strbuf.h"
#include "ptx/outline.h"
#include "runtime/driver/signature.h"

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

static uint32_t next_number(ptx_span *rest) {
  ptx_span word;
  return ptx_span_next(rest, &word) ? (uint32_t)strtoul(word.start, NULL, 0) : 0;
}

// ".u32" gives 4. Words that are not types give 0.
static uint32_t size_of_type(ptx_span word) {
  if (ptx_span_is(word, ".texref") || ptx_span_is(word, ".surfref") ||
      ptx_span_is(word, ".samplerref"))
    return 8;
  if (ptx_span_is(word, ".f16x2")) return 4;
  if (word.length < 3 || word.start[0] != '.' || !strchr("busf", word.start[1])) return 0;
  return (uint32_t)strtoul(word.start + 2, NULL, 10) / 8;
}

// Compilers also write .b32 and .b64 for floats, so those say nothing of the kind.
static ptxvm_param_kind kind_of_type(ptx_span type) {
  if (type.start[1] == 'f') return PTXVM_PARAM_FLOAT;
  return type.start[1] == 'b' ? PTXVM_PARAM_UNKNOWN : PTXVM_PARAM_INTEGER;
}

typedef struct declaration {
  ptx_span type, name;
  uint32_t alignment, vector, elements;
  bool is_pointer, is_array;
} declaration;

//   .param [.align N] [.vN] TYPE [.ptr [SPACE] [.align N]] NAME [ '[' N ']' ]
// False at the end of the list.
static bool read_declaration(ptx_span *rest, declaration *param) {
  *param = (declaration){.type = {".b8", 3}, .name = {"", 0}, .vector = 1, .elements = 1};
  for (ptx_span word; ptx_span_next(rest, &word) && *word.start != ',';) {
    if (*word.start == ')') {
      rest->length = 0;
    } else if (ptx_span_is(word, ".align")) {
      uint32_t alignment = next_number(rest);
      if (!param->is_pointer) param->alignment = alignment;
    } else if (ptx_span_is(word, "[")) {
      param->is_array = true;
      param->elements *= next_number(rest);
    } else if (ptx_span_is(word, ".v2") || ptx_span_is(word, ".v4")) {
      param->vector = (uint32_t)(word.start[2] - '0');
    } else if (ptx_span_is(word, ".ptr")) {
      param->is_pointer = true;
    } else if (size_of_type(word)) {
      param->type = word;
    } else if (*word.start != '.' && *word.start != ']') {
      param->name = word;
    }
  }
  return param->name.length > 0;
}

// Compilers call them KERNEL_param_N, which tells a reader nothing.
static bool is_generated_name(ptx_span name) { return ptx_span_has(name, "_param_"); }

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
    param->type = arena_strndup(pool, declared->type.start, declared->type.length);
    if (!param->type) return PTXVM_ERROR_OUT_OF_MEMORY;
  }
  if (is_generated_name(declared->name)) return PTXVM_OK;
  param->name = arena_strndup(pool, declared->name.start, declared->name.length);
  return param->name ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

//   .entry NAME [ '(' declaration, ... ')' ] directives
static ptxvm_status read_entry(ptx_span head, arena *pool, signature_list *list) {
  ptx_span name;
  ptx_span word;
  while (ptx_span_next(&head, &word) && !ptx_span_is(word, ".entry")) continue;
  if (!ptx_span_next(&head, &name)) return PTXVM_OK;
  size_t count = 0;
  declaration declared;
  if (ptx_span_next(&head, &word) && *word.start == '(')
    for (ptx_span rest = head; read_declaration(&rest, &declared);) count++;
  signature *kernel = signature_add(list, pool, name.start, name.length, count);
  if (!kernel) return PTXVM_ERROR_OUT_OF_MEMORY;
  uint32_t end = 0;
  for (size_t i = 0; i < count; i++) {
    read_declaration(&head, &declared);
    TRY(describe_param(&declared, end, pool, &kernel->params[i]));
    end = kernel->params[i].offset + kernel->params[i].size;
  }
  return PTXVM_OK;
}

// Appends "pattern name, pattern name," for ".param pattern name, name;", from after ".param".
static void append_declarators(ptx_span *rest, strbuf *out) {
  ptx_span pattern = {rest->start, 0};
  bool has_name = false;
  for (ptx_span word; ptx_span_next(rest, &word) && *word.start != ';';) {
    has_name |= ptx_span_is_name(word);
    if (!has_name) pattern = ptx_span_between(pattern.start, ptx_span_end(word));
    strbuf_printf(out, "%.*s ", (int)word.length, word.start);
    if (*word.start == ',') strbuf_printf(out, "%.*s ", (int)pattern.length, pattern.start);
  }
  strbuf_putc(out, ',');
}

// Before PTX 1.4 the parameters stand in the body. They are rewritten as a later head's.
static ptxvm_status read_old_entry(ptx_span text, arena *pool, signature_list *list) {
  strbuf head = {0};
  for (ptx_span word; ptx_span_next(&text, &word);) {
    if (ptx_span_is(word, ".entry") && ptx_span_next(&text, &word))
      strbuf_printf(&head, ".entry %.*s(", (int)word.length, word.start);
    else if (ptx_span_is(word, ".param"))
      append_declarators(&text, &head);
  }
  ptxvm_status status = strbuf_status(&head);
  if (status == PTXVM_OK) status = read_entry(ptx_span_of(strbuf_text(&head)), pool, list);
  strbuf_free(&head);
  return status;
}

static bool is_before_1_4(ptx_span header) {
  ptx_span word;
  return ptx_span_next(&header, &word) && ptx_span_is(word, ".version") &&
         ptx_span_next(&header, &word) && word.length == 3 && memcmp(word.start, "1.4", 3) < 0;
}

ptxvm_status signature_scan_ptx(const char *text, arena *pool, signature_list *list) {
  ptx_span rest = ptx_span_of(text);
  bool is_old = false;
  for (ptx_item item; ptx_outline_next(&rest, &item);) {
    is_old |= item.kind == PTX_ITEM_HEADER && is_before_1_4(item.text);
    if (item.kind != PTX_ITEM_KERNEL || !item.has_body) continue;
    TRY(is_old && !ptx_span_has(item.head, "(") ? read_old_entry(item.text, pool, list)
                                                : read_entry(item.head, pool, list));
  }
  return PTXVM_OK;
}
