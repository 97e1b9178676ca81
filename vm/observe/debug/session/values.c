// Requests that show values.
#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "vm/observe/debug/expression/build.h"
#include "vm/observe/debug/session/session.h"

// Takes gdb's "/x" from the start of the request's text.
static ptxvm_status read_format(request *r, char *letter) {
  *letter = 0;
  if (r->text[0] == '/') {
    *letter = r->text[1];
    if (!*letter || !strchr("xtduf", *letter) || (r->text[2] && r->text[2] != ' '))
      return refuse("the formats are /x, /t, /d, /u and /f");
    r->text += 2 + strspn(r->text + 2, " ");
  }
  return *r->text ? PTXVM_OK : refuse("%s needs an expression", r->verb);
}

static bool has_parts(debug_value value) {
  const debug_type *type = value.type;
  if (!type || value.kind == DEBUG_MISSING) return false;
  return type->kind == DEBUG_POINTER ? type->target->size > 0 : !debug_is_scalar(type);
}

// Leaves the value's text in `text`, or after a failure the reason.
static ptxvm_status put_value(session *s, const frame *f, const char *expression, char letter,
                              strbuf *fields, strbuf *text) {
  debug_context context = frame_context(s, f);
  debug_value value = debug_compile(&context, expression);
  ptxvm_status status = value.type
                            ? debug_append_value(text, &context, value, &f->probe, f->lane, letter)
                            : error_current_status();
  if (status != PTXVM_OK) {
    strbuf_clear(text);
    strbuf_printf(text, "<%s>", ptxvm_last_error()->message);
  }
  strbuf type = {0};
  if (value.type) debug_append_type(&type, value.type);
  json_put_text(fields, "value", strbuf_text(text));
  json_put_text(fields, "type", strbuf_text(&type));
  json_put_flag(fields, "has_parts", status == PTXVM_OK && has_parts(value));
  strbuf_free(&type);
  return status;
}

ptxvm_status handle_print(session *s, request *r) {
  frame f;
  char letter = 0;
  TRY(read_format(r, &letter));
  TRY(frame_of_request(s, r, &f));
  return put_value(s, &f, r->text, letter, &r->fields, &r->out);
}

ptxvm_status handle_type(session *s, request *r) {
  frame f;
  TRY(frame_of_request(s, r, &f));
  debug_context context = frame_context(s, &f);
  const debug_type *type = debug_compile_type(&context, r->text);
  if (!type && !(type = debug_compile(&context, r->text).type)) return error_current_status();
  strbuf_puts(&r->out, "type = ");
  debug_append_type(&r->out, type);
  for (const debug_member *m = type->members; m && type->kind == DEBUG_STRUCT; m = m->next) {
    strbuf_puts(&r->out, m == type->members ? " {\n    " : "    ");
    debug_append_type(&r->out, m->type);
    strbuf_printf(&r->out, " %s;\n%s", m->name ? m->name : "", m->next ? "" : "}");
  }
  strbuf_putc(&r->out, '\n');
  return PTXVM_OK;
}

// ---- Lists of values ----

typedef struct value_list {
  session *session;
  request *request;
  frame frame;
} value_list;

static ptxvm_status open_list(session *s, request *r, value_list *list) {
  *list = (value_list){.session = s, .request = r};
  TRY(frame_of_request(s, r, &list->frame));
  json_open(&r->fields, "values", '[');
  return PTXVM_OK;
}

static ptxvm_status close_list(const value_list *list) {
  json_close(&list->request->fields, ']');
  if (list->request->out.length == 0)
    strbuf_printf(&list->request->out, "No %s.\n", list->request->verb);
  return PTXVM_OK;
}

static void add_value(value_list *list, const char *name, const char *expression) {
  request *r = list->request;
  strbuf text = {0};
  json_open(&r->fields, NULL, '{');
  json_put_text(&r->fields, "name", name);
  json_put_text(&r->fields, "expression", expression);
  (void)put_value(list->session, &list->frame, expression, 0, &r->fields, &text);
  json_close(&r->fields, '}');
  strbuf_printf(&r->out, "%s = %s\n", name, strbuf_text(&text));
  strbuf_free(&text);
}

static void add_variable(void *user, const char *name, bool is_parameter) {
  value_list *list = user;
  if (is_parameter == (strcmp(list->request->verb, "arguments") == 0)) add_value(list, name, name);
}

ptxvm_status handle_locals(session *s, request *r) {
  value_list list;
  TRY(open_list(s, r, &list));
  debug_context context = frame_context(s, &list.frame);
  debug_list_variables(&context, add_variable, &list);
  return close_list(&list);
}

ptxvm_status handle_registers(session *s, request *r) {
  enum { MOST_REGISTERS = 4096 };
  value_list list;
  TRY(open_list(s, r, &list));
  const ptx_function *function = list.frame.probe.function;
  for (uint32_t i = 0; i < function->register_count && i < MOST_REGISTERS; i++)
    if (!strchr(function->registers[i].name, '.'))
      add_value(&list, function->registers[i].name, function->registers[i].name);
  return close_list(&list);
}

ptxvm_status handle_indices(session *s, request *r) {
  static const char *const names[] = {"threadIdx", "blockIdx", "blockDim", "gridDim"};
  value_list list;
  TRY(open_list(s, r, &list));
  for (size_t i = 0; i < COUNT_OF(names); i++) add_value(&list, names[i], names[i]);
  return close_list(&list);
}

static void add_members(value_list *list, const debug_type *type, unsigned depth) {
  for (const debug_member *member = type->members; member; member = member->next) {
    if (!member->name) {
      if (member->type != type && depth < DEBUG_DEEPEST) add_members(list, member->type, depth + 1);
      continue;
    }
    strbuf expression = {0};
    strbuf_printf(&expression, "(%s).%s", list->request->text, member->name);
    add_value(list, member->name, strbuf_text(&expression));
    strbuf_free(&expression);
  }
}

// A pointer to numbers nearly always points to many, so some are shown.
ptxvm_status handle_parts(session *s, request *r) {
  enum { POINTED_TO = 32, MOST_ELEMENTS = 1024 };
  value_list list;
  TRY(open_list(s, r, &list));
  debug_context context = frame_context(s, &list.frame);
  const debug_type *type = debug_compile(&context, r->text).type;
  if (type && type->kind == DEBUG_POINTER && type->target->kind == DEBUG_STRUCT)
    type = type->target;
  if (type && type->kind == DEBUG_STRUCT) add_members(&list, type, 0);
  bool has_elements = type && (type->kind == DEBUG_POINTER || type->kind == DEBUG_ARRAY);
  for (uint64_t i = 0;
       has_elements && i < (type->count ? type->count : POINTED_TO) && i < MOST_ELEMENTS; i++) {
    strbuf expression = {0};
    strbuf_printf(&expression, "(%s)[%" PRIu64 "]", r->text, i);
    if (!expression.failed) add_value(&list, strrchr(expression.data, '['), expression.data);
    strbuf_free(&expression);
  }
  return close_list(&list);
}

// ---- Across a warp ----

// A lane that has gone another way shows its own value, if it is still in the same call.
static void append_lane(session *s, const request *r, const frame *focus, uint32_t thread,
                        char letter, strbuf *out) {
  frame f;
  vm_thread_status status;
  bool is_there = frame_innermost(s, thread, &f, &status);
  if (!is_there) {
    strbuf_puts(out, "<exited>");
    return;
  }
  while (is_there && (f.probe.depth > focus->probe.depth ||
                      (f.probe.depth == focus->probe.depth && f.level > focus->level)))
    is_there = frame_outward(s, &f);
  strbuf fields = {0};
  (void)put_value(s, &f, r->text, letter, &fields, out);
  strbuf_free(&fields);
  bool is_with_focus = debug_same_line(frame_place(&f), frame_place(focus));
  if (!is_with_focus &&
      (frame_place(&f)->symbol != frame_place(focus)->symbol || strbuf_text(out)[0] == '<')) {
    strbuf_clear(out);
    strbuf_puts(out, "<inactive>");
  } else if (!is_with_focus) {
    strbuf_printf(out, " (line %u)", frame_place(&f)->line);
  }
}

ptxvm_status handle_lanes(session *s, request *r) {
  enum { SCREEN = 100, LABEL = sizeof " *[31] " };
  frame f;
  char letter = 0;
  TRY(read_format(r, &letter));
  TRY(frame_of_request(s, r, &f));
  debug_context context = frame_context(s, &f);
  if (!debug_compile(&context, r->text).type) return error_current_status();
  uint32_t own = f.probe.first_thread + f.lane;
  uint32_t first = own - own % 32;
  uint32_t count = (uint32_t)min_u64(32, s->timeline.block_threads - first);
  strbuf texts[32] = {{0}};
  size_t width = 0;
  for (uint32_t l = 0; l < count; l++) {
    append_lane(s, r, &f, first + l, letter, &texts[l]);
    width = max_u64(width, texts[l].length);
  }
  uint32_t columns = 8;
  while (columns > 1 && columns * (width + LABEL) > SCREEN) columns /= 2;
  for (uint32_t l = 0; l < count; l++) {
    bool ends_row = (l + 1) % columns == 0 || l + 1 == count;
    strbuf_printf(&r->out, "%c%s[%u] %-*s%c", first + l == own ? '*' : ' ', l < 10 ? " " : "", l,
                  ends_row ? 0 : (int)width, strbuf_text(&texts[l]), ends_row ? '\n' : ' ');
    strbuf_free(&texts[l]);
  }
  return PTXVM_OK;
}
