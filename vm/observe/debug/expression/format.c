// Prints values as gdb does.
#include <inttypes.h>
#include <math.h>

#include "vm/observe/debug/expression/build.h"

enum { MOST_ELEMENTS = 256, LONGEST_STRING = 200 };

typedef struct printer {
  strbuf *out;
  debug_context *context;
  debug_lanes lane;
  char letter;
  unsigned elements; // That have been printed.
} printer;

void debug_append_number(strbuf *out, ptxvm_dtype dtype, uint64_t bits) {
  if (dtype_kind_of(dtype) == DTYPE_KIND_FLOAT && isnan(dtype_load(dtype, &bits)))
    strbuf_puts(out, "nan"); // Its sign means nothing.
  else
    dtype_append(out, dtype, &bits);
}

static void append_in_base(const printer *p, const debug_type *type, uint64_t bits) {
  if (type->size < sizeof bits) bits &= (UINT64_C(1) << 8 * type->size) - 1;
  if (p->letter == 'x') {
    strbuf_printf(p->out, "0x%" PRIx64, bits);
  } else if (p->letter == 't') {
    for (int bit = bits ? 63 - __builtin_clzll(bits) : 0; bit >= 0; bit--)
      strbuf_putc(p->out, bits >> bit & 1 ? '1' : '0');
  } else {
    dtype_kind kind = p->letter == 'd' ? DTYPE_KIND_SIGNED : DTYPE_KIND_UNSIGNED;
    ptxvm_dtype as_float = p->letter == 'f' ? dtype_with(DTYPE_KIND_FLOAT, type->size) : 0;
    debug_append_number(p->out, as_float ? as_float : dtype_with(kind, type->size), bits);
  }
}

static void append_character(strbuf *out, unsigned char c) {
  if (c == '"' || c == '\\') strbuf_putc(out, '\\');
  if (c >= ' ' && c <= '~')
    strbuf_putc(out, (char)c);
  else
    strbuf_printf(out, c == '\n' ? "\\n" : "\\%03o", c);
}

static void append_pointer(const printer *p, const debug_type *type, uint64_t address) {
  strbuf_printf(p->out, "0x%" PRIx64, address);
  if (address - VM_SHARED_WINDOW < 2 * VM_WINDOW_BYTES)
    strbuf_puts(p->out, address < VM_LOCAL_WINDOW ? " <shared>" : " <local>");
  unsigned char c = 0;
  if (type->target->dtype != PTXVM_DTYPE_I8 || !p->lane.probe ||
      !vm_probe_read(p->lane.probe, p->lane.first, address, &c, 1))
    return;
  strbuf_puts(p->out, " \"");
  for (unsigned i = 1; c != 0 && i <= LONGEST_STRING; i++) {
    append_character(p->out, c);
    if (!vm_probe_read(p->lane.probe, p->lane.first, address + i, &c, 1)) break;
  }
  strbuf_puts(p->out, c ? "\"..." : "\"");
}

static ptxvm_status append_scalar(const printer *p, debug_value value) {
  const debug_type *type = value.type;
  uint64_t bits = 0;
  if (!(value = debug_scalar(p->context, value)).type) return error_current_status();
  TRY(debug_evaluate(value.node, &p->lane, &bits));
  if (debug_is_float(type)) {
    double real;
    memcpy(&real, &bits, sizeof real);
    dtype_store(type->dtype, &bits, real);
  }
  const debug_member *name = type->kind == DEBUG_ENUM ? type->members : NULL;
  while (name && name->offset != bits) name = name->next;
  if (p->letter && !(p->letter == 'f' && debug_is_float(type)))
    append_in_base(p, type, bits);
  else if (type->kind == DEBUG_POINTER)
    append_pointer(p, type, bits);
  else if (name)
    strbuf_puts(p->out, name->name);
  else if (type->dtype == PTXVM_DTYPE_BOOL)
    strbuf_puts(p->out, bits ? "true" : "false");
  else
    debug_append_number(p->out, type->dtype, bits);
  if (!p->letter && type->dtype == PTXVM_DTYPE_I8 && !name && bits >= ' ' && bits <= '~')
    strbuf_printf(p->out, " '%c'", (char)bits);
  return PTXVM_OK;
}

static ptxvm_status append_any(printer *p, debug_value value, unsigned depth);

static ptxvm_status append_array(printer *p, debug_value value, unsigned depth) {
  const debug_type *element = value.type->target;
  if (value.type->count == 0) return append_scalar(p, debug_scalar(p->context, value));
  strbuf_putc(p->out, '{');
  uint64_t i = 0;
  for (; i < value.type->count && p->elements < MOST_ELEMENTS; i++) {
    if (i > 0) strbuf_puts(p->out, ", ");
    TRY(append_any(p, debug_stored_at(p->context, element, value, i * element->size), depth));
  }
  strbuf_puts(p->out, i < value.type->count ? "...}" : "}");
  return PTXVM_OK;
}

static ptxvm_status append_struct(printer *p, debug_value value, unsigned depth) {
  strbuf_putc(p->out, '{');
  const debug_member *member = value.type->members;
  for (; member && p->elements < 2 * MOST_ELEMENTS; member = member->next) {
    if (member != value.type->members) strbuf_puts(p->out, ", ");
    if (member->name) strbuf_printf(p->out, "%s = ", member->name);
    TRY(append_any(p, debug_member_at(p->context, value, member), depth));
  }
  strbuf_puts(p->out, member ? "...}" : "}");
  return PTXVM_OK;
}

static ptxvm_status append_any(printer *p, debug_value value, unsigned depth) {
  enum { DEEPEST = 12 };
  if (!value.type) return error_current_status();
  bool is_compound = value.type->kind == DEBUG_STRUCT || value.type->kind == DEBUG_ARRAY;
  p->elements += !is_compound || value.type->size == 0 || depth == DEEPEST;
  if (value.kind == DEBUG_MISSING || depth == DEEPEST) {
    strbuf_puts(p->out, value.kind == DEBUG_MISSING ? "<optimized out>" : "{...}");
    return PTXVM_OK;
  }
  if (!is_compound) return append_scalar(p, value);
  return (value.type->kind == DEBUG_ARRAY ? append_array : append_struct)(p, value, depth + 1);
}

ptxvm_status debug_append_value(strbuf *out, debug_context *context, debug_value value,
                                const vm_probe *probe, uint32_t lane, char letter) {
  TRY(append_any(&(printer){out, context, {probe, lane, 1, NULL}, letter, 0}, value, 0));
  return strbuf_status(out);
}
