#include "ptx/own_lines.h"

#include "ptx/outline.h"

typedef struct {
  const char *copied; // the text before this has been appended
  uint32_t line;      // of `copied`
  strbuf *out;
} marker;

static void copy_up_to(marker *m, const char *end) {
  for (const char *at = m->copied; at < end; at++) m->line += *at == '\n';
  strbuf_append(m->out, m->copied, (size_t)(end - m->copied));
  m->copied = end;
}

// Takes a label's colon off `rest`. Two together belong to a modifier, as in ld.shared::cta.
static bool take_colon(ptx_span *rest) {
  ptx_span after = *rest;
  ptx_span token;
  if (!ptx_span_next(&after, &token) || *token.start != ':' ||
      (after.length > 0 && *after.start == ':'))
    return false;
  *rest = after;
  return true;
}

static void mark_body(marker *m, ptx_span rest) {
  for (ptx_span token; ptx_span_next(&rest, &token);) {
    if (*token.start == '{' || *token.start == '}' || take_colon(&rest)) continue;
    if (*token.start != '.') {
      copy_up_to(m, token.start);
      strbuf_printf(m->out, ".loc 1 %u 0\n\t", m->line);
    }
    while (*token.start != ';' && ptx_span_next(&rest, &token)) continue;
  }
}

static void append_file(strbuf *out, const char *name) {
  strbuf_puts(out, "\n.file 1 \"");
  for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
    if (*at < ' ' || *at > '~' || *at == '"' || *at == '\\')
      strbuf_printf(out, "\\%03o", *at);
    else
      strbuf_putc(out, (char)*at);
  }
  strbuf_puts(out, "\"\n");
}

void ptx_add_own_lines(ptx_span text, const char *name, strbuf *out) {
  ptx_error error;
  ptx_module *module = ptx_parse(text.start, text.length, name, &error);
  const bool lacks_lines = module && module->file_count == 0 && module->location_count <= 1;
  out->failed |= !module && error.kind == PTX_ERROR_MEMORY;
  ptx_module_free(module);
  if (!lacks_lines) return;
  marker m = {text.start, 1, out};
  ptx_span rest = text;
  for (ptx_item item; ptx_outline_next(&rest, &item);)
    if (item.has_body && item.kind != PTX_ITEM_SECTION)
      mark_body(&m, ptx_span_between(ptx_span_end(item.head), ptx_span_end(item.text)));
  copy_up_to(&m, ptx_span_end(text));
  append_file(out, name);
}
