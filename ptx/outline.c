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

// Where the comment, line marker or string that starts at `at` ends; `at` if none does.
static const char *skip_non_code(const char *at, const char *end) {
  if (*at == '#') return after(at, end, "\n");
  if (*at == '"') return after(at + 1, end, "\"");
  bool opens_comment = at + 1 < end && at[0] == '/' && (at[1] == '/' || at[1] == '*');
  return opens_comment ? after(at + 2, end, at[1] == '/' ? "\n" : "*/") : at;
}

static const char *skip_space(const char *at, const char *end) {
  while (at < end && *at != '"') {
    bool is_blank =
        (unsigned char)*at <= ' ' || (unsigned char)*at >= 0x80; // a byte order mark too
    const char *next = is_blank ? at + 1 : skip_non_code(at, end);
    if (next == at) break;
    at = next;
  }
  return at;
}

bool ptx_span_next(ptx_span *text, ptx_span *token) {
  const char *end = ptx_span_end(*text);
  const char *start = skip_space(text->start, end);
  if (start == end) return false;
  const char *at = *start == '"' ? skip_non_code(start, end) : start + 1;
  // Directives may be run together, as in ".extern.func".
  if (is_word_character(*start))
    while (at < end && is_word_character(*at) && (*at != '.' || *start != '.')) at++;
  *token = ptx_span_between(start, at);
  *text = ptx_span_between(at, end);
  return true;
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
  static const bool matters[256] = {
      ['{'] = true, ['}'] = true, ['/'] = true, ['"'] = true, ['#'] = true};
  const char *at = text->start;
  const char *end = ptx_span_end(*text);
  for (size_t depth = 1; depth > 0 && at < end;) {
    while (at + 1 < end && !matters[(unsigned char)*at]) at++;
    depth += (size_t)((*at == '{') - (*at == '}'));
    const char *next = skip_non_code(at, end);
    at = next > at ? next : at + 1;
  }
  *text = ptx_span_between(at, end);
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
    item->head = ptx_span_between(item->head.start, token.start);
    if (*token.start == ';' && !in_pragma) return;
    if (*token.start == ';') in_pragma = false;
    in_pragma |= item->kind != PTX_ITEM_OTHER && ptx_span_is(token, ".pragma");
    item->has_body = *token.start == '{' && item->kind != PTX_ITEM_VARIABLE;
    if (*token.start == '{') take_body(text); // or an initialiser
  } while (!item->has_body && ptx_span_next(text, &token));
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
  item->text = ptx_span_between(first.start, text->start);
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
