// Reads requests, sends their answers, and describes each stop.
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/json.h"
#include "vm/observe/debug/session/session.h"

static const struct verb {
  const char *name;
  request_handler *handle;
  bool needs_stop;
} verbs[] = {
    {"break", handle_break, false},
    {"watch", handle_watch, true},
    {"rewatch", handle_rewatch, false},
    {"delete", handle_delete, false},
    {"go", handle_go, false},
    {"block", handle_block, true},
    {"thread", handle_thread, true},
    {"frame", handle_frame, true},
    {"backtrace", handle_backtrace, true},
    {"warps", handle_warps, true},
    {"print", handle_print, true},
    {"parts", handle_parts, true},
    {"locals", handle_locals, true},
    {"arguments", handle_locals, true},
    {"registers", handle_registers, true},
    {"indices", handle_indices, true},
    {"lanes", handle_lanes, true},
    {"type", handle_type, true},
    {"list", handle_list, false},
    {"disassemble", handle_disassemble, true},
};

static void detach(session *s) {
  s->is_detached = true;
  s->motion = (motion){MOTION_CONTINUE};
}

// `fields` has an open object, which this closes.
static void send_answer(session *s, strbuf *fields, const char *key, const char *text) {
  json_put_text(fields, key, text);
  json_close(fields, '}');
  (void)fflush(stdout);
  if (!debug_channel_send(&s->channel,
                          fields->failed ? "{\"error\": \"out of host memory\"}" : fields->data))
    detach(s);
}

static ptxvm_status dispatch(session *s, char *line, request *r) {
  r->verb = strsep(&line, " ");
  if (!line) return refuse("the request is not understood");
  r->number = (int)strtol(line, &line, 10);
  r->frame = (int)strtol(line, &line, 10);
  r->text = line + strspn(line, " \t");
  for (const struct verb *verb = verbs; verb < verbs + COUNT_OF(verbs); verb++) {
    if (strcmp(verb->name, r->verb) != 0) continue;
    if (verb->needs_stop && !s->now) return refuse("the kernel has not started");
    TRY(verb->handle(s, r));
    return strbuf_status(&r->out);
  }
  return refuse("the request is not understood");
}

void session_serve(session *s) {
  for (bool resumes = false; !resumes && !s->is_detached;) {
    char *line = debug_channel_receive(&s->channel);
    if (!line) detach(s);
    if (!line || strcmp(line, DEBUG_INTERRUPT) == 0) continue;
    request r = {0};
    json_open(&r.fields, NULL, '{');
    bool is_done = dispatch(s, line, &r) == PTXVM_OK;
    resumes = is_done && r.resumes;
    if (!resumes)
      send_answer(s, &r.fields, is_done ? "text" : "error",
                  is_done ? strbuf_text(&r.out) : ptxvm_last_error()->message);
    strbuf_free(&r.fields);
    strbuf_free(&r.out);
    arena_free(&s->scratch);
  }
}

void session_greet(session *s) {
  const timeline *t = &s->timeline;
  const char *name = debug_plain_name(s->symbols, vm_kernel_function(t->kernel)->name);
  strbuf fields = {0};
  strbuf text = {0};
  json_open(&fields, NULL, '{');
  json_put_text(&fields, "kernel", name);
  text_append_printable(&text, name);
  strbuf_puts(&text, "<<<");
  debug_append_index(&text, t->launch.grid);
  strbuf_puts(&text, ", ");
  debug_append_index(&text, t->launch.block);
  strbuf_puts(&text, ">>>");
  send_answer(s, &fields, "text", strbuf_text(&text));
  strbuf_free(&fields);
  strbuf_free(&text);
}

// Steps differ in cost a thousandfold, so their number between two looks follows the clock.
bool session_is_interrupted(session *s) {
  enum { POLL_NS = 5000000, FEWEST_STEPS = 256 };
  uint64_t moment = s->timeline.stepper.moment;
  if (moment < s->next_poll && moment + s->poll_interval >= s->next_poll) return false;
  uint64_t now_ns = clock_now_ns();
  bool is_soon = now_ns - s->poll_ns < POLL_NS;
  s->poll_interval = max_u64(is_soon ? 2 * s->poll_interval : s->poll_interval / 2, FEWEST_STEPS);
  s->poll_interval = min_u64(s->poll_interval, POLL_NS);
  s->poll_ns = now_ns;
  s->next_poll = moment + s->poll_interval;
  if (s->is_detached || !debug_channel_is_ready(&s->channel)) return false;
  if (!debug_channel_receive(&s->channel)) detach(s);
  return !s->is_detached;
}

// ---- Stops ----

// A finding may blame a thread that has since gone.
static void move_focus(session *s, frame *f) {
  vm_thread_status status;
  s->focus = s->stop.who;
  if (!timeline_find_block(&s->timeline, s->focus.block) ||
      !frame_innermost(s, s->focus.thread, f, &status)) {
    s->focus = s->stop.who = timeline_pick(&s->timeline, s->now, s->now->reached, s->focus);
    frame_innermost(s, s->focus.thread, f, &status);
  }
  bool is_by_instruction = s->stop.level > DEBUG_MOST_PLACES;
  s->frame = is_by_instruction ? 0 : frame_of_user(s, s->focus.thread);
  while (f->number < s->frame) frame_outward(s, f);
  s->listed = (location){0};
}

// Like gdb, a step within one function shows only its line.
static void describe(session *s, const frame *f, bool has_moved, strbuf *out) {
  const stop *here = &s->stop;
  const motion *from = &s->motion;
  if (here->note[0]) strbuf_printf(out, "%s\n", here->note);
  if (has_moved || here->reason != STOP_STEP) {
    strbuf_puts(out, "[Focus on ");
    timeline_append_thread(out, &s->timeline, s->focus);
    strbuf_puts(out, "]\n");
  }
  if (here->reason == STOP_BREAKPOINT) strbuf_printf(out, "Breakpoint %d, ", here->point);
  if (has_moved || here->reason != STOP_STEP || from->depth != f->probe.depth ||
      from->place.symbol != frame_place(f)->symbol)
    frame_append_title(out, s, f);
  frame_append_line(out, s, f);
}

static void state_stop(session *s) {
  static const char *const reasons[] = {[STOP_STEP] = "step",
                                        [STOP_FOCUS] = "goto",
                                        [STOP_BREAKPOINT] = "breakpoint",
                                        [STOP_WATCHPOINT] = "data breakpoint",
                                        [STOP_BRKPT] = "breakpoint",
                                        [STOP_FINDING] = "exception",
                                        [STOP_FAULT] = "exception",
                                        [STOP_INTERRUPT] = "pause",
                                        [STOP_START] = "entry"};
  timeline_thread old = s->focus;
  frame f;
  strbuf fields = {0};
  strbuf text = {0};
  move_focus(s, &f);
  describe(s, &f, old.block != s->focus.block || old.thread != s->focus.thread, &text);
  json_open(&fields, NULL, '{');
  json_put_text(&fields, "reason", reasons[s->stop.reason]);
  json_put_flag(&fields, "is_reverse", s->motion.is_reverse);
  json_put_i64(&fields, "point", s->stop.point);
  json_put_u64(&fields, "warp", s->focus.thread / 32);
  json_put_text(&fields, "description", s->stop.note);
  send_answer(s, &fields, "text", strbuf_text(&text));
  strbuf_free(&fields);
  strbuf_free(&text);
}

bool session_pause(session *s, const vm_step_event *event) {
  uint64_t start_ns = clock_now_ns();
  s->now = event;
  do {
    s->must_restate = false;
    state_stop(s);
    session_serve(s);
  } while (s->must_restate);
  s->now = NULL;
  vm_excuse_pause(event, clock_now_ns() - start_ns);
  motion_set_alarm(s, TIMELINE_NEVER);
  return !s->must_rewind;
}
