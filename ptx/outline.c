// Splits PTX text into tokens and top-level statements, without checking it.
#include "ptx/outline.h"

#include <ctype.h>
#include <string.h>

static bool is_word_character(char c) {
  return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '%' || c == '.';
}

static const char *after(const char *at, const char *end, const char *closer) {
  const char *found = memmem(at, (size_t)(end - at), closer, strlen(closer));
  return found ? found + strlen(closer) : end;
}

static const char *skip_space(const char *at, const char *end) {
  while (at < end) {
    bool opens_comment = at + 1 < end && at[0] == '/' && (at[1] == '/' || at[1] == '*');
    if (opens_comment)
      at = after(at + 2, end, at[1] == '/' ? "\n" : "*/");
    else if ((unsigned char)*at <= ' ' || (unsigned char)*at >= 0x80) // a byte order mark too
      at++;
    else
      break;
  }
  return at;
}

bool ptx_span_next(ptx_span *text, ptx_span *token) {
  const char *at = skip_space(text->start, text->end);
  if (at == text->end) return false;
  token->start = at++;
  if (*token->start == '"')
    at = after(at, text->end, "\"");
  else if (*token->start == '.') // directives may be run together, as in ".extern.func"
    while (at < text->end && is_word_character(*at) && *at != '.') at++;
  else if (is_word_character(*token->start))
    while (at < text->end && is_word_character(*at)) at++;
  token->end = text->start = at;
  return true;
}

bool ptx_span_is(ptx_span span, const char *text) {
  size_t length = (size_t)(span.end - span.start);
  return strlen(text) == length && memcmp(span.start, text, length) == 0;
}

bool ptx_span_is_name(ptx_span token) {
  char first = *token.start;
  return is_word_character(first) && first != '.' && !isdigit((unsigned char)first);
}

static int nesting_change(ptx_span token) {
  return (strchr("({[<", *token.start) != NULL) - (strchr(")}]>", *token.start) != NULL);
}

// These directives have no semicolon, so they end where the next directive starts.
static void take_operands(ptx_span *text) {
  ptx_span token;
  for (ptx_span rest = *text; ptx_span_next(&rest, &token) && *token.start != '.';) *text = rest;
}

static void take_body(ptx_span *text) {
  ptx_span token;
  for (int depth = 1; depth > 0 && ptx_span_next(text, &token);)
    depth += (*token.start == '{') - (*token.start == '}');
}

static void classify(ptx_span token, ptx_item *item) {
  if (ptx_span_is(token, ".visible")) item->linkage = PTX_LINKAGE_VISIBLE;
  if (ptx_span_is(token, ".extern")) item->linkage = PTX_LINKAGE_EXTERN;
  if (ptx_span_is(token, ".weak")) item->linkage = PTX_LINKAGE_WEAK;
  if (ptx_span_is(token, ".common")) item->linkage = PTX_LINKAGE_COMMON;
  if (item->kind != PTX_ITEM_VARIABLE) return;
  if (ptx_span_is(token, ".shared")) item->is_shared = true;
  if (ptx_span_is(token, ".func")) item->kind = PTX_ITEM_FUNCTION;
  if (ptx_span_is(token, ".entry")) item->kind = PTX_ITEM_KERNEL;
  if (ptx_span_is(token, ".section")) item->kind = PTX_ITEM_SECTION;
  if (ptx_span_is(token, ".pragma") || ptx_span_is(token, ".alias")) item->kind = PTX_ITEM_OTHER;
}

static void take_statement(ptx_span *text, ptx_span token, ptx_item *item) {
  item->kind = PTX_ITEM_VARIABLE;
  bool in_pragma = false; // one may stand between a kernel's parameters and its body
  do {
    classify(token, item);
    item->head.end = token.start;
    if (*token.start == ';' && !in_pragma) return;
    if (*token.start == ';') in_pragma = false;
    in_pragma |= item->kind != PTX_ITEM_OTHER && ptx_span_is(token, ".pragma");
    item->has_body = *token.start == '{' && item->kind != PTX_ITEM_VARIABLE;
  } while (!item->has_body && ptx_span_next(text, &token));
  if (item->has_body) take_body(text);
}

bool ptx_outline_next(ptx_span *text, ptx_item *item) {
  ptx_span first;
  if (!ptx_span_next(text, &first)) return false;
  *item = (ptx_item){.text = first, .head = first};
  bool is_file = ptx_span_is(first, ".file");
  if (is_file || ptx_span_is(first, ".version") || ptx_span_is(first, ".target") ||
      ptx_span_is(first, ".address_size")) {
    item->kind = is_file ? PTX_ITEM_FILE : PTX_ITEM_HEADER;
    take_operands(text);
  } else {
    take_statement(text, first, item);
  }
  item->text.end = text->start;
  return true;
}

bool ptx_outline_next_name(ptx_span *head, ptx_span *name) {
  ptx_span token;
  bool found = false;
  for (int depth = 0; ptx_span_next(head, &token); depth += nesting_change(token)) {
    if (depth > 0) continue;
    if (found && *token.start == ',') break;
    if (!found && ptx_span_is_name(token)) {
      *name = token;
      found = true;
    }
  }
  return found;
}
