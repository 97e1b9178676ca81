// Watchpoints. A write is seen before it is made, and the next step tells whether it changed
// anything.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/json.h"
#include "vm/observe/debug/expression/build.h"
#include "vm/observe/debug/session/session.h"

enum { MOST_WATCHED_BYTES = 1 << 24 };

typedef struct watchpoint {
  int id;
  timeline_span span;
  ptxvm_dtype dtype; // Of its elements.
  const char *expression;
  char *old;
  // While a write is under way.
  const char *bytes;
  timeline_thread writer;
  uint64_t moment;
  bool is_late; // It is asynchronous.
  struct watchpoint *next;
} watchpoint;

static ptxvm_status add(session *s, watchpoint made) {
  made.old = arena_alloc(&s->pool, made.span.size);
  made.expression = arena_strdup(&s->pool, made.expression);
  watchpoint *kept = made.old && made.expression ? arena_dup(&s->pool, &made, sizeof made) : NULL;
  if (!kept) return PTXVM_ERROR_OUT_OF_MEMORY;
  watchpoints_delete(s, made.id);
  LL_APPEND(s->watchpoints, kept);
  return PTXVM_OK;
}

// The type that all of a value is made of; or else bytes.
static ptxvm_dtype element_of(const debug_type *type, unsigned depth) {
  while (type->kind == DEBUG_ARRAY) type = type->target;
  if (debug_is_scalar(type)) return type->dtype;
  if (!type->members || depth > DEBUG_DEEPEST) return PTXVM_DTYPE_U8;
  ptxvm_dtype first = element_of(type->members->type, depth + 1);
  for (const debug_member *member = type->members->next; member; member = member->next)
    if (member->type != type->members->type)
      return type->size % 4 ? PTXVM_DTYPE_U8 : PTXVM_DTYPE_U32;
  return first;
}

ptxvm_status handle_watch(session *s, request *r) {
  frame f;
  int id = r->number;
  r->number = -1;
  TRY(frame_of_request(s, r, &f));
  debug_context context = frame_context(s, &f);
  debug_value value = debug_compile(&context, r->text);
  if (!value.type) return error_current_status();
  uint64_t size = value.type->size;
  uint64_t address = VM_LOCAL_WINDOW;
  if (value.kind == DEBUG_STORED)
    TRY(debug_evaluate(value.node, &(debug_lanes){&f.probe, f.lane, 1, NULL}, &address));
  watchpoint made = {id, .dtype = element_of(value.type, 0), .expression = r->text};
  if (!timeline_span_at(&s->timeline, s->focus.block, address, size, &made.span))
    return refuse("%s is not in shared or global memory; for a thread's own variable, use "
                  "'break LINE if CONDITION'",
                  r->text);
  if (size == 0 || size > MOST_WATCHED_BYTES)
    return refuse("a watchpoint covers 1 to %d bytes; choose elements, as in a[0]@8",
                  MOST_WATCHED_BYTES);
  char *bytes = arena_alloc(&s->scratch, size);
  if (!bytes) return PTXVM_ERROR_OUT_OF_MEMORY;
  if (!vm_probe_read(&f.probe, f.lane, address, bytes, size))
    return refuse("cannot read memory at address 0x%" PRIx64, address);
  if (made.span.block == TIMELINE_NEVER) {
    strbuf_printf(&r->out, "%" PRIu64 " %" PRIu64 " %d %s", address, size, made.dtype, r->text);
    json_put_text(&r->fields, "span", strbuf_text(&r->out));
    strbuf_clear(&r->out);
  }
  return add(s, made);
}

ptxvm_status handle_rewatch(session *s, request *r) {
  char *rest = NULL;
  watchpoint made = {r->number, .span = {strtoull(r->text, &rest, 10), 0, TIMELINE_NEVER}};
  made.span.size = strtoull(rest, &rest, 10);
  made.dtype = (ptxvm_dtype)strtol(rest, &rest, 10);
  made.expression = rest + strspn(rest, " ");
  vm_region region;
  if (!vm_memory_find(vm_kernel_memory(s->timeline.kernel), made.span.address, &region) ||
      made.span.size > region.address + region.size - made.span.address)
    return refuse("its memory has been freed");
  return add(s, made);
}

void watchpoints_delete(session *s, int id) {
  watchpoint *found = NULL;
  LL_SEARCH_SCALAR(s->watchpoints, found, id, id);
  if (found) LL_DELETE(s->watchpoints, found);
}

void watchpoints_note_write(void *user, const vm_site *site, const vm_access_event *event) {
  session *s = user;
  for (watchpoint *w = s->watchpoints; w; w = w->next) {
    if (!timeline_writer(&s->timeline, site, event, &w->span, &w->writer)) continue;
    if (!w->bytes) {
      w->bytes = w->span.block == TIMELINE_NEVER
                     ? vm_memory_bytes(vm_kernel_memory(s->timeline.kernel), w->span.address)
                     : (const char *)event->shared_memory + w->span.address;
      memcpy(w->old, w->bytes, w->span.size);
    }
    w->moment = s->timeline.stepper.moment;
    w->is_late = event->async_id != 0;
    s->timeline.stepper.alarm = 0;
  }
}

void watchpoints_forget_writes(session *s) {
  for (watchpoint *w = s->watchpoints; w; w = w->next) w->bytes = NULL;
}

bool watchpoints_are_due(const session *s) {
  for (const watchpoint *w = s->watchpoints; w; w = w->next)
    if (w->bytes) return true;
  return false;
}

static void append_element(strbuf *out, const char *label, ptxvm_dtype dtype, const char *bytes) {
  uint64_t bits = 0;
  memcpy(&bits, bytes, ptxvm_dtype_size(dtype));
  strbuf_printf(out, "\n%s value = ", label);
  debug_append_number(out, dtype, bits);
}

// As in gdb, "old" and "new" follow the direction of travel.
static void describe(const watchpoint *w, bool is_reverse, stop *hit) {
  size_t size = ptxvm_dtype_size(w->dtype);
  size_t offset = 0;
  size_t count = 0;
  for (size_t at = 0; at < w->span.size; at += size)
    if (memcmp(w->old + at, w->bytes + at, size) != 0 && count++ == 0) offset = at;
  strbuf text = {0};
  strbuf_printf(&text, "Watchpoint %d: ", w->id);
  text_append_printable(&text, w->expression);
  if (w->span.size > size) strbuf_printf(&text, ", element %zu", offset / size);
  if (count > 1) strbuf_printf(&text, " and %zu more", count - 1);
  append_element(&text, "Old", w->dtype, (is_reverse ? w->bytes : w->old) + offset);
  append_element(&text, "New", w->dtype, (is_reverse ? w->old : w->bytes) + offset);
  snprintf(hit->note, sizeof hit->note, "%s", strbuf_text(&text));
  strbuf_free(&text);
}

bool watchpoints_test(session *s, bool is_reverse, stop *hit) {
  bool is_hit = false;
  for (watchpoint *w = s->watchpoints; w; w = w->next) {
    if (!w->bytes) continue;
    bool is_there = timeline_find_block(&s->timeline, w->writer.block) != NULL;
    bool has_changed = is_there && memcmp(w->old, w->bytes, w->span.size) != 0;
    if (has_changed && !is_hit) {
      *hit = (stop){STOP_WATCHPOINT, is_reverse ? w->moment : 0, w->writer, .point = w->id};
      describe(w, is_reverse, hit);
      is_hit = true;
    }
    if (has_changed || !is_there || !w->is_late) w->bytes = NULL;
  }
  return is_hit;
}
