// Formats values and types, and writes the instructions that move them about.
#include "vm/native/emit/writer.h"

#include <string.h>

enum { MOST_LANES = 2048 };

const char ll_epilogue[] = "!1 = !{!\"branch_weights\", i32 4000, i32 1}\n"
                           "!2 = !{!\"branch_weights\", i32 1, i32 4000}\n";

static void put_type(strbuf *out, ll_type type, bool for_intrinsic) {
  if (type.lanes != 0) {
    strbuf_putc(out, for_intrinsic ? 'v' : '<');
    strbuf_append_u64(out, type.lanes);
    if (!for_intrinsic) strbuf_puts(out, " x ");
  }
  if (type.is_float && !for_intrinsic) {
    strbuf_puts(out, type.bits == 16 ? "half" : type.bits == 32 ? "float" : "double");
  } else if (type.bits == 0) {
    strbuf_puts(out, "void");
  } else {
    strbuf_putc(out, type.is_float ? 'f' : 'i');
    strbuf_append_u64(out, type.bits);
  }
  if (type.lanes != 0 && !for_intrinsic) strbuf_putc(out, '>');
}

static void put_name(strbuf *out, ll value) {
  if (!value.is_literal) strbuf_puts(out, "%v");
  bool is_short = value.is_literal && value.type.bits < 64;
  strbuf_append_u64(out, is_short ? value.number & ((UINT64_C(1) << value.type.bits) - 1)
                                  : value.number);
}

static void put_value(strbuf *out, ll value) {
  put_type(out, value.type, false);
  strbuf_putc(out, ' ');
  put_name(out, value);
}

static void put_formatted(strbuf *out, const char *format, va_list arguments) {
  for (const char *mark; (mark = strchr(format, '$')) != NULL; format = mark + 2) {
    strbuf_append(out, format, (size_t)(mark - format));
    switch (mark[1]) {
    case 'v': put_value(out, va_arg(arguments, ll)); break;
    case 'n': put_name(out, va_arg(arguments, ll)); break;
    case 's': strbuf_puts(out, va_arg(arguments, const char *)); break;
    case 't':
    case 'm': put_type(out, va_arg(arguments, ll_type), mark[1] == 'm'); break;
    default:
      if (mark[1] == 'l') strbuf_puts(out, "label %b");
      strbuf_append_u64(out, va_arg(arguments, unsigned));
    }
  }
  strbuf_puts(out, format);
}

#define PUT_VARIADIC(out, format)                                                                  \
  do {                                                                                             \
    va_list rest;                                                                                  \
    va_start(rest, format);                                                                        \
    put_formatted((out), (format), rest);                                                          \
    va_end(rest);                                                                                  \
  } while (0)

static void put(strbuf *out, const char *format, ...) { PUT_VARIADIC(out, format); }

void ll_line(ll_writer *w, const char *format, ...) {
  PUT_VARIADIC(&w->body, format);
  strbuf_putc(&w->body, '\n');
}

static ll start_value(ll_writer *w, strbuf *out, ll_type type) {
  ll value = {type, false, ++w->names};
  put(out, "$n = ", value);
  return value;
}

ll ll_define(ll_writer *w, ll_type type, const char *format, ...) {
  ll value = start_value(w, &w->body, type);
  PUT_VARIADIC(&w->body, format);
  strbuf_putc(&w->body, '\n');
  return value;
}

void ll_declare(ll_writer *w, const char *format, ...) {
  strbuf text = {0};
  PUT_VARIADIC(&text, format);
  const char *line = strbuf_text(&text);
  if (memmem(strbuf_text(&w->globals), w->globals.length, line, strcspn(line, "\n")) == NULL) {
    put(&w->globals, "$s\n", line);
  }
  w->globals.failed |= text.failed;
  strbuf_free(&text);
}

ll ll_call(ll_writer *w, ll_type result, const ll *arguments, unsigned count, const char *name,
           ...) {
  strbuf head = {0};
  put(&head, "$t @llvm.", result);
  PUT_VARIADIC(&head, name);
  ll value = result.bits != 0 ? start_value(w, &w->body, result) : (ll){0};
  put(&w->body, "call $s", strbuf_text(&head));
  for (unsigned i = 0; i < count; i++) {
    put(&w->body, i == 0 ? "($v" : ", $v", arguments[i]);
    put(&head, i == 0 ? "($t" : ", $t", arguments[i].type);
  }
  strbuf_puts(&w->body, ")\n");
  ll_declare(w, "declare $s)", strbuf_text(&head));
  w->body.failed |= head.failed;
  strbuf_free(&head);
  return value;
}

// ---- Conversions ----

ll ll_cast(ll_writer *w, ll value, ll_type type) {
  if (memcmp(&value.type, &type, sizeof type) == 0) return value;
  return ll_define(w, type, "bitcast $v to $t", value, type);
}

ll ll_resize(ll_writer *w, ll value, unsigned bits, bool is_signed) {
  if (value.type.bits == 0) return ll_literal(bits, value.number);
  value = ll_cast(w, value, ll_integers(value.type.bits, value.type.lanes));
  if (value.type.bits == bits) return value;
  const char *how = value.type.bits > bits ? "trunc" : is_signed ? "sext" : "zext";
  ll_type type = ll_integers(bits, value.type.lanes);
  return ll_define(w, type, "$s $v to $t", how, value, type);
}

// An untyped float is held as a double.
static ll typed_literal(ll literal, unsigned bits) {
  if (!literal.type.is_float || bits == 64) return ll_literal(bits, literal.number);
  double wide = 0;
  memcpy(&wide, &literal.number, sizeof wide);
  float narrow = (float)wide;
  uint32_t pattern = 0;
  memcpy(&pattern, &narrow, sizeof pattern);
  return ll_literal(bits, pattern);
}

ll ll_coerce(ll_writer *w, ll value, ll_type type) {
  if (value.type.bits == 0) value = typed_literal(value, type.bits);
  if (value.type.bits != type.bits) value = ll_resize(w, value, type.bits, false);
  if (type.lanes != 0 && value.type.lanes == 0 && type.bits == 1) {
    value = ll_resize(w, value, type.lanes, true); // x86 would build it a bit at a time.
  } else if (type.lanes != 0 && value.type.lanes == 0) {
    ll_type one = {value.type.bits, value.type.is_float, 1};
    ll first = ll_define(w, one, "insertelement $t poison, $v, i32 0", one, value);
    ll_type all = {one.bits, one.is_float, type.lanes};
    value = ll_define(w, all, "shufflevector $v, $t poison, <$u x i32> zeroinitializer", first, one,
                      type.lanes);
  }
  return ll_cast(w, value, type);
}

// ---- Vectors ----

ll ll_shuffle(ll_writer *w, ll a, ll b, const int *picks, unsigned count) {
  ll result = start_value(w, &w->body, (ll_type){a.type.bits, a.type.is_float, (uint16_t)count});
  put(&w->body, "shufflevector $v, $v, <$u x i32> ", a, b, count);
  for (unsigned i = 0; i < count; i++) {
    strbuf_putc(&w->body, i == 0 ? '<' : ',');
    put(&w->body, picks[i] < 0 ? "i32 undef" : "i32 $u", picks[i]);
  }
  strbuf_puts(&w->body, ">\n");
  return result;
}

static ll pick_evenly(ll_writer *w, ll a, ll b, unsigned first, unsigned step, unsigned count) {
  int picks[MOST_LANES];
  for (unsigned i = 0; i < count; i++) picks[i] = (int)(first + i * step);
  return ll_shuffle(w, a, b, picks, count);
}

ll ll_slice(ll_writer *w, ll vector, unsigned first, unsigned step, unsigned count) {
  return count == vector.type.lanes && step == 1
             ? vector
             : pick_evenly(w, vector, vector, first, step, count);
}

ll ll_concatenate(ll_writer *w, const ll *vectors, unsigned count) {
  if (count == 1) return vectors[0];
  ll first = ll_concatenate(w, vectors, count / 2);
  ll second = ll_concatenate(w, vectors + count / 2, count / 2);
  return pick_evenly(w, first, second, 0, 1, 2U * first.type.lanes);
}

ll ll_extract(ll_writer *w, ll vector, ll lane) {
  return ll_define(w, (ll_type){vector.type.bits, vector.type.is_float, 0}, "extractelement $v, $v",
                   vector, lane);
}

ll ll_ramp(ll_writer *w, ll_type type, int64_t step, unsigned period) {
  ll result = start_value(w, &w->body, type);
  put(&w->body, "bitcast $t ", type);
  for (unsigned lane = 0; lane < type.lanes; lane++) {
    put(&w->body, lane == 0 ? "<$v" : ",$v",
        ll_literal(type.bits, (uint64_t)step * (lane % period)));
  }
  put(&w->body, "> to $t\n", type);
  return result;
}

// ---- Memory ----

ll ll_pointer(ll_writer *w, ll address, int64_t offset) {
  ll start = ll_define(w, address.type, "inttoptr $v to ptr", address);
  if (offset == 0) return start;
  return ll_define(w, address.type, "getelementptr i8, ptr $n, $v", start,
                   ll_literal(64, (uint64_t)offset));
}

ll ll_load(ll_writer *w, ll_type type, ll address, int64_t offset) {
  ll pointer = ll_pointer(w, address, offset);
  return ll_define(w, type, "load $t, ptr $n, align 1", type, pointer);
}

void ll_store(ll_writer *w, ll value, ll address, int64_t offset) {
  ll_line(w, "store $v, ptr $n, align 1", value, ll_pointer(w, address, offset));
}

ll ll_variable(ll_writer *w, ll_type type) {
  ll variable = start_value(w, &w->variables, type);
  put(&w->variables, "alloca $t\n", type);
  return variable;
}

ll ll_gpu_nan(ll_writer *w) {
  if (w->nan.type.bits == 0) {
    w->nan = start_value(w, &w->variables, ll_integers(32, 0));
    put(&w->variables, "call i32 asm \"\", \"=r,0\"(i32 2147483647)\n");
  }
  return w->nan;
}

ll ll_get(ll_writer *w, ll variable) {
  return ll_define(w, variable.type, "load $t, ptr $n", variable.type, variable);
}

void ll_set(ll_writer *w, ll variable, ll value) {
  if (value.is_literal && value.number == 0) {
    ll_line(w, "store $t zeroinitializer, ptr $n", variable.type, variable);
  } else {
    ll_line(w, "store $v, ptr $n", ll_coerce(w, value, variable.type), variable);
  }
}

// ---- Control ----

void ll_place(ll_writer *w, ll_label label) { ll_line(w, "b$u:", label); }
void ll_jump(ll_writer *w, ll_label label) { ll_line(w, "br $l", label); }

void ll_branch(ll_writer *w, ll condition, ll_label if_true, ll_label if_false) {
  ll_line(w, "br $v, $l, $l", condition, if_true, if_false);
}

ll_label ll_if(ll_writer *w, ll condition, ll_odds odds) {
  ll_label body = ll_new_label(w);
  ll_label otherwise = ll_new_label(w);
  ll_line(w, odds == LL_EVEN ? "br $v, $l, $l" : "br $v, $l, $l, !prof !$u", condition, body,
          otherwise, odds);
  ll_place(w, body);
  return otherwise;
}

ll_label ll_else(ll_writer *w, ll_label otherwise) {
  ll_label end = ll_new_label(w);
  ll_jump(w, end);
  ll_place(w, otherwise);
  return end;
}

void ll_end(ll_writer *w, ll_label end) {
  ll_jump(w, end);
  ll_place(w, end);
}

// ---- Functions ----

void ll_begin_function(ll_writer *w, ll_function *outer, ll *arguments, unsigned count) {
  *outer = (ll_function){w->variables, w->body, w->nan};
  w->variables = w->body = (strbuf){0};
  w->nan = (ll){0};
  for (unsigned i = 0; i < count; i++) arguments[i] = (ll){ll_integers(64, 0), false, ++w->names};
}

void ll_end_function(ll_writer *w, const ll_function *outer, unsigned name, const ll *arguments,
                     unsigned count) {
  put(&w->functions, "define internal void @f$u", name);
  for (unsigned i = 0; i < count; i++) put(&w->functions, i == 0 ? "($v" : ", $v", arguments[i]);
  put(&w->functions, ") " LL_PRESERVING " {\n$s$sret void\n}\n", strbuf_text(&w->variables),
      strbuf_text(&w->body));
  w->functions.failed |= w->variables.failed || w->body.failed;
  strbuf_free(&w->variables);
  strbuf_free(&w->body);
  w->variables = outer->variables;
  w->body = outer->body;
  w->nan = outer->nan;
}
