// A thread's stack of calls, with those that were inlined.
#include <stdlib.h>

#include "base/error.h"
#include "base/json.h"
#include "ptx/print.h"
#include "vm/observe/debug/session/session.h"

static void find_places(session *s, frame *f) {
  debug_code code = debug_code_of(&f->probe);
  f->level = debug_places_of(s->symbols, &code, f->places) - 1;
}

// The first instruction of an inlined call is also the start of the line that makes the call.
bool frame_innermost(session *s, uint32_t thread, frame *f, vm_thread_status *status) {
  const timeline_block *block = timeline_find_block(&s->timeline, s->focus.block);
  *status = vm_probe_thread(s->now, block->block, thread, &f->probe);
  if (status->state == VM_THREAD_EXITED) return false;
  f->lane = thread - f->probe.first_thread;
  f->number = 0;
  find_places(s, f);
  bool is_with_stop = s->stop.who.block == s->focus.block &&
                      (s->stop.who.thread == thread || status->state == VM_THREAD_RUNNING);
  if (is_with_stop && s->stop.level > 0) f->level = (uint32_t)min_u64(f->level, s->stop.level - 1);
  while (f->level > 0 && frame_place(f)->is_library) f->level--;
  return true;
}

bool frame_outward(session *s, frame *f) {
  if (f->level > 0) {
    f->level--;
  } else {
    if (!vm_probe_caller(&f->probe)) return false;
    find_places(s, f);
  }
  f->number++;
  return true;
}

uint32_t frame_of_user(session *s, uint32_t thread) {
  frame f;
  vm_thread_status status;
  for (bool more = frame_innermost(s, thread, &f, &status); more; more = frame_outward(s, &f))
    if (!frame_place(&f)->is_library) return f.number;
  return 0;
}

// For another warp, the focus's own lane or else the first that has not exited.
ptxvm_status frame_thread_of(session *s, const request *r, uint32_t *thread) {
  *thread = s->focus.thread;
  if (r->number < 0) return PTXVM_OK;
  const timeline_block *block = timeline_find_block(&s->timeline, s->focus.block);
  for (uint64_t i = 0; i <= 32; i++) {
    uint64_t each = 32 * (uint64_t)r->number + (i == 0 ? s->focus.thread % 32 : i - 1);
    vm_probe probe;
    *thread = (uint32_t)each;
    if (each < s->timeline.block_threads &&
        vm_probe_thread(s->now, block->block, *thread, &probe).state != VM_THREAD_EXITED)
      return PTXVM_OK;
  }
  return refuse("warp %d has exited, or there is none", r->number);
}

ptxvm_status frame_of_request(session *s, const request *r, frame *f) {
  uint32_t thread = 0;
  vm_thread_status status;
  TRY(frame_thread_of(s, r, &thread));
  if (!frame_innermost(s, thread, f, &status)) return refuse("the thread has exited");
  uint32_t number = thread == s->focus.thread ? s->frame : frame_of_user(s, thread);
  if (r->frame >= 0) number = (uint32_t)r->frame;
  while (f->number < number)
    if (!frame_outward(s, f)) return refuse("the outermost frame is number %u", f->number);
  return PTXVM_OK;
}

debug_context frame_context(session *s, const frame *f) {
  return (debug_context){s->symbols, &s->scratch, debug_code_of(&f->probe), *frame_place(f), 0};
}

typedef struct argument_list {
  strbuf *out;
  debug_context context;
  const frame *frame;
  unsigned count;
} argument_list;

static void append_argument(void *user, const char *name, bool is_parameter) {
  argument_list *list = user;
  if (!is_parameter) return;
  strbuf_puts(list->out, list->count++ ? ", " : "");
  text_append_printable(list->out, name);
  strbuf_putc(list->out, '=');
  debug_value value = debug_compile(&list->context, name);
  if (!value.type || !debug_is_scalar(value.type) ||
      debug_append_value(list->out, &list->context, value, &list->frame->probe, list->frame->lane,
                         0) != PTXVM_OK)
    strbuf_puts(list->out, "...");
}

void frame_append_title(strbuf *out, session *s, const frame *f) {
  const debug_place *place = frame_place(f);
  argument_list list = {out, frame_context(s, f), f, 0};
  text_append_printable(out, debug_plain_name(s->symbols, place->symbol));
  strbuf_puts(out, " (");
  if (place->scope) debug_list_variables(&list.context, append_argument, &list);
  strbuf_puts(out, place->line ? ") at " : ")");
  if (place->line) debug_append_place(out, place);
  strbuf_putc(out, '\n');
}

void frame_append_line(strbuf *out, session *s, const frame *f) {
  const debug_place *place = frame_place(f);
  debug_code code = debug_code_of(&f->probe);
  const char *line = debug_source_line(s->symbols, place->file, place->line);
  bool is_ptx = !debug_has_lines(code.module);
  if (line || is_ptx) {
    strbuf_printf(out, "%u\t%.*s", place->line, line ? (int)strspn(line, " \t") : 0,
                  line ? line : "");
    debug_append_statement(out, s->symbols, &code, place);
    strbuf_putc(out, '\n');
  }
  if (is_ptx || (line && s->stop.level <= DEBUG_MOST_PLACES)) return;
  strbuf_printf(out, "ptx:%u\t", code.instruction->line);
  debug_append_statement(out, s->symbols, &code, &(debug_place){.file = ""});
  strbuf_putc(out, '\n');
}

// Its text is a number, or with a sign a distance outwards.
ptxvm_status handle_frame(session *s, request *r) {
  char *end = NULL;
  long number = strtol(r->text, &end, 10);
  if (*end || labs(number) > INT32_MAX / 2) return refuse("'%s' is not a frame's number", r->text);
  if (!*r->text || strchr("+-", *r->text)) number += s->frame;
  if (number < 0) return refuse("the innermost frame is number 0");
  frame f;
  r->frame = (int)number;
  TRY(frame_of_request(s, r, &f));
  s->frame = f.number;
  s->listed = (location){0};
  json_put_text(&r->fields, "file",
                debug_has_lines(f.probe.module) ? frame_place(&f)->file : "ptx");
  json_put_u64(&r->fields, "line", frame_place(&f)->line);
  strbuf_printf(&r->out, "#%-2u ", f.number);
  frame_append_title(&r->out, s, &f);
  frame_append_line(&r->out, s, &f);
  return PTXVM_OK;
}

ptxvm_status handle_backtrace(session *s, request *r) {
  enum { MOST_FRAMES = 1000 };
  frame f;
  r->frame = 0;
  TRY(frame_of_request(s, r, &f));
  json_open(&r->fields, "frames", '[');
  do {
    const debug_place *place = frame_place(&f);
    strbuf_printf(&r->out, "#%-2u ", f.number);
    frame_append_title(&r->out, s, &f);
    json_open(&r->fields, NULL, '{');
    json_put_text(&r->fields, "name", debug_plain_name(s->symbols, place->symbol));
    json_put_text(&r->fields, "file", place->file);
    json_put_u64(&r->fields, "line", place->line);
    json_put_flag(&r->fields, "is_library", place->is_library);
    json_close(&r->fields, '}');
  } while (frame_outward(s, &f) && f.number < MOST_FRAMES);
  json_close(&r->fields, ']');
  if (f.number == MOST_FRAMES) strbuf_puts(&r->out, "(More frames follow.)\n");
  return PTXVM_OK;
}
