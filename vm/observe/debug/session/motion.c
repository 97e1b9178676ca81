// Going forwards, and deciding where to stop. All threads go on as their schedule has it, and a
// step follows the focus alone.
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "vm/observe/debug/session/session.h"

static size_t first_finding_after(const session *s, uint64_t moment) {
  size_t index = 0;
  while (index < s->finding_count && s->findings[index].moment <= moment) index++;
  return index;
}

void motion_set_alarm(session *s, uint64_t also) {
  motion_kind kind = s->motion.kind;
  size_t next = first_finding_after(s, s->timeline.stepper.moment);
  uint64_t alarm = min_u64(also, s->next_poll);
  if (kind == MOTION_SEEK) alarm = min_u64(alarm, s->stop.moment);
  if (next < s->finding_count) alarm = min_u64(alarm, s->findings[next].moment);
  bool is_stepping = kind != MOTION_CONTINUE && kind != MOTION_SEEK && !s->must_rewind;
  s->timeline.stepper.alarm = is_stepping || watchpoints_are_due(s) ? 0 : alarm;
}

static bool find_findings(session *s, uint64_t moment, stop *hit) {
  size_t first = first_finding_after(s, moment - 1);
  if (first == s->finding_count || s->findings[first].moment != moment) return false;
  *hit = (stop){STOP_FINDING, .who = s->findings[first].who};
  for (size_t i = first; i < s->finding_count && s->findings[i].moment == moment; i++) {
    size_t length = strlen(hit->note);
    snprintf(hit->note + length, sizeof hit->note - length, "%s%s", length ? "\n" : "",
             s->findings[i].text);
  }
  return true;
}

bool motion_find_cause(session *s, const vm_step_event *event, stop *hit) {
  const motion *m = &s->motion;
  uint64_t moment = s->timeline.stepper.moment;
  bool is_for_all = m->kind == MOTION_CONTINUE || m->kind == MOTION_START;
  if (s->is_detached ||
      !(watchpoints_test(s, m->is_reverse, hit) || find_findings(s, moment, hit) ||
        breakpoints_test(s, event, is_for_all ? NULL : &m->who, hit)))
    return false;
  if (hit->moment == 0) hit->moment = moment;
  return true;
}

bool motion_is_past_prologue(const vm_step_event *event) {
  const vm_probe *at = &event->at;
  return event->side == VM_BEFORE &&
         at->instruction >=
             at->function->instructions + debug_prologue_end(at->module, at->function);
}

bool motion_may_stop(session *s, const vm_step_event *event, debug_place *place, uint32_t *level) {
  const motion *m = &s->motion;
  const vm_probe *at = &event->at;
  bool enters = m->kind == MOTION_STEP || m->kind == MOTION_STEP_INSTRUCTION;
  if (event->side != VM_BEFORE || (at->depth > m->depth && !enters)) return false;
  *level = UINT32_MAX - 1;
  *place = m->place;
  if (m->kind == MOTION_STEP_INSTRUCTION || m->kind == MOTION_NEXT_INSTRUCTION) return true;
  if (!motion_is_past_prologue(event)) return false;
  debug_place places[DEBUG_MOST_PLACES];
  debug_code code = debug_code_of(at);
  *level = debug_places_of(s->symbols, &code, places) - 1;
  if (at->depth == m->depth && *level >= m->level) {
    bool is_same_call = places[m->level].symbol == m->place.symbol;
    bool is_same_line = is_same_call && debug_same_line(&places[m->level], &m->place);
    uint32_t deepest = m->level + (enters && is_same_line) - (!is_same_call && m->level > 0);
    if (!m->is_reverse || !enters) *level = (uint32_t)min_u64(*level, deepest);
  }
  while (*level > 0 && places[*level].is_library) --*level;
  *place = places[*level];
  return !place->is_library || (place->line != 0 && m->place.is_library && at->depth == m->depth);
}

static void note_result(motion *m, const vm_step_event *event) {
  const ptx_instruction *store = event->at.instruction;
  if (!m->result || event->at.depth != m->depth || store->opcode != PTX_OP_ST ||
      store->operands[0].base != PTX_OPERAND_VARIABLE ||
      store->operands[0].variable->role != PTX_ROLE_RESULT)
    return;
  const ptx_operand *source = &store->operands[1];
  m->result_bits = source->bits;
  m->has_result = source->kind == PTX_OPERAND_REGISTER || source->kind == PTX_OPERAND_IMMEDIATE;
  if (source->kind == PTX_OPERAND_REGISTER)
    vm_probe_register(&event->at, source->index, m->who.thread - event->at.first_thread, 1,
                      &m->result_bits);
}

static bool has_arrived(session *s, const vm_step_event *event, stop *hit) {
  motion *m = &s->motion;
  debug_place place;
  uint32_t level = 0;
  if (m->kind == MOTION_FINISH && event->side == VM_BEFORE) note_result(m, event);
  if (!motion_may_stop(s, event, &place, &level)) return false;
  bool has_left = event->at.depth < m->depth || (event->at.depth == m->depth && level < m->level);
  bool has_moved =
      event->at.depth != m->depth || level != m->level || !debug_same_line(&place, &m->place);
  if (!(m->kind == MOTION_FINISH ? has_left : has_moved)) return false;
  *hit = (stop){STOP_STEP, .who = m->who, .level = level + 1};
  if (!m->has_result) return true;
  strbuf text = {0};
  debug_append_number(&text, m->result->dtype, m->result_bits);
  snprintf(hit->note, sizeof hit->note, "Value returned is %s", strbuf_text(&text));
  strbuf_free(&text);
  return true;
}

static bool has_exited(session *s, const vm_step_event *event, timeline_thread who) {
  const timeline_block *block = timeline_find_block(&s->timeline, who.block);
  vm_probe probe;
  return !block ||
         vm_probe_thread(event, block->block, who.thread, &probe).state == VM_THREAD_EXITED;
}

static bool ends_motion(session *s, const vm_step_event *event, stop *hit) {
  motion *m = &s->motion;
  const timeline *t = &s->timeline;
  if (m->kind == MOTION_CONTINUE) return false;
  if (m->kind != MOTION_START && timeline_is_running(t, event, m->who))
    return has_arrived(s, event, hit);
  if (!motion_is_past_prologue(event) || (m->kind != MOTION_START && !has_exited(s, event, m->who)))
    return false;
  *hit = (stop){m->kind == MOTION_START ? STOP_START : STOP_STEP,
                .who = timeline_pick(t, event, event->reached, s->focus)};
  if (m->kind != MOTION_START) snprintf(hit->note, sizeof hit->note, "The thread has exited.");
  return true;
}

static bool on_step(void *user, const vm_step_event *event) {
  session *s = user;
  uint64_t moment = s->timeline.stepper.moment;
  bool is_seeking = s->motion.kind == MOTION_SEEK;
  if (is_seeking) watchpoints_forget_writes(s);
  bool stops = is_seeking
                   ? moment >= s->stop.moment
                   : motion_find_cause(s, event, &s->stop) || ends_motion(s, event, &s->stop);
  if (!stops && session_is_interrupted(s)) {
    s->stop = (stop){STOP_INTERRUPT, .note = "Interrupted.",
                     .who = timeline_pick(&s->timeline, event, event->reached, s->focus)};
    stops = true;
  }
  if (stops) s->stop.moment = moment;
  if (stops) return session_pause(s, event);
  motion_set_alarm(s, TIMELINE_NEVER);
  return true;
}

static void on_fault(void *user, const vm_step_event *event, const vm_fault *fault) {
  session *s = user;
  if (s->is_detached) return;
  const char *where = strstr(fault->message, " in kernel '");
  char remark[STOP_NOTE_BYTES / 4] = "";
  if (s->motion.kind == MOTION_SEEK && s->stop.reason == STOP_FOCUS)
    snprintf(remark, sizeof remark, "%.1000s\n", s->stop.note);
  s->stop = (stop){STOP_FAULT, s->timeline.stepper.moment + 1,
                   timeline_pick(&s->timeline, event, event->lanes, s->focus), .point = 0};
  snprintf(s->stop.note, sizeof s->stop.note, "%sFault: %.*s", remark,
           where ? (int)(where - fault->message) : VM_FAULT_MESSAGE_BYTES, fault->message);
  session_pause(s, event);
}

ptxvm_status motion_run(session *s, vm_fault *fault) {
  const timeline_listener listener = {s, on_step, on_fault, .write = watchpoints_note_write};
  for (uint64_t from = 0;; from = s->stop.moment) {
    watchpoints_forget_writes(s);
    s->timeline.stepper.alarm = 0;
    ptxvm_status status = timeline_run(&s->timeline, from, &listener, fault);
    if (!s->must_rewind) return status;
    TRY(reverse_plan(s));
    s->must_rewind = false;
  }
}

// ---- Requests ----

static ptxvm_status start_from(session *s, request *r, motion_kind kind, bool is_reverse) {
  frame f;
  TRY(frame_of_request(s, r, &f));
  const debug_scope *function = frame_place(&f)->scope;
  while (function && function->parent) function = function->parent;
  if (kind == MOTION_FINISH && f.level == 0 && f.probe.depth == 0)
    return refuse("\"finish\" is not meaningful in the outermost frame");
  bool gives_number =
      kind == MOTION_FINISH && f.level == 0 && function && function->result->kind == DEBUG_NUMBER;
  s->focus.thread = f.probe.first_thread + f.lane;
  s->motion = (motion){kind,
                       is_reverse,
                       s->stop.moment,
                       timeline_find_block(&s->timeline, s->focus.block)->began,
                       s->focus,
                       f.probe.serial,
                       f.probe.depth,
                       f.level,
                       *frame_place(&f),
                       gives_number ? function->result : NULL,
                       0,
                       false};
  return PTXVM_OK;
}

// Stops again at the same moment, with another view of it.
static void stay(session *s, stop_reason reason, timeline_thread who, uint32_t level) {
  s->stop = (stop){reason, s->stop.moment, who, .level = level};
  s->must_restate = true;
}

ptxvm_status handle_go(session *s, request *r) {
  static const char *const names[] = {[MOTION_CONTINUE] = "continue",
                                      [MOTION_START] = "start",
                                      [MOTION_NEXT] = "next",
                                      [MOTION_STEP] = "step",
                                      [MOTION_FINISH] = "finish",
                                      [MOTION_NEXT_INSTRUCTION] = "nexti",
                                      [MOTION_STEP_INSTRUCTION] = "stepi"};
  bool is_reverse = strncmp(r->text, "reverse-", strlen("reverse-")) == 0;
  motion_kind kind = 0;
  while (kind < COUNT_OF(names) &&
         strcmp(names[kind], r->text + (is_reverse ? strlen("reverse-") : 0)) != 0)
    kind++;
  if (kind == COUNT_OF(names) || (!s->now && (is_reverse || kind > MOTION_START)))
    return refuse("the kernel has not started");
  s->motion = (motion){.kind = kind};
  if (s->now) TRY(start_from(s, r, kind, is_reverse));
  s->must_rewind = is_reverse;
  r->resumes = true;
  if (kind != MOTION_STEP || is_reverse || s->frame != 0) return PTXVM_OK;
  frame f;
  TRY(frame_of_request(s, r, &f));
  debug_code code = debug_code_of(&f.probe);
  if (f.level + 1 < debug_places_of(s->symbols, &code, f.places) &&
      !f.places[f.level + 1].is_library)
    stay(s, STOP_STEP, s->focus, f.level + 2);
  return PTXVM_OK;
}

// "5", "5,2" or "(5,2,0)". A lone number past the first axis counts through them all.
static ptxvm_status read_index(const request *r, const uint32_t shape[3], uint64_t *number) {
  uint64_t parts[3] = {0, 0, 0};
  unsigned count = 0;
  const char *at = r->text + strspn(r->text, "([ ");
  for (char *end; count < 3 && *at >= '0' && *at <= '9'; at = end + strspn(end, ", "))
    parts[count++] = strtoull(at, &end, 10);
  if (count == 0 || at[strspn(at, ")] ")])
    return refuse("'%s' is not an index: write %s X[,Y[,Z]]", r->text, r->verb);
  uint64_t width = count == 1 ? (uint64_t)shape[0] * shape[1] * shape[2] : shape[0];
  if (parts[0] >= width || parts[1] >= shape[1] || parts[2] >= shape[2])
    return refuse("there is no %s %s: they go up to (%u,%u,%u)", r->verb, r->text, shape[0] - 1,
                  shape[1] - 1, shape[2] - 1);
  *number = parts[0] + shape[0] * (parts[1] + shape[1] * parts[2]);
  return PTXVM_OK;
}

// Blocks, and groups of eight warps, take turns. So a thread may be over or not yet begun, and then
// time moves to when it is where the focus is now.
static ptxvm_status move_to(session *s, request *r, timeline_thread who) {
  const timeline_block *block = timeline_find_block(&s->timeline, who.block);
  vm_probe probe;
  vm_thread_state state =
      block ? vm_probe_thread(s->now, block->block, who.thread, &probe).state : VM_THREAD_EXITED;
  r->frame = 0;
  TRY(start_from(s, r, MOTION_TRAVEL, false));
  s->motion.who = who;
  s->must_rewind = state == VM_THREAD_EXITED || state == VM_THREAD_UNSTARTED;
  r->resumes = true;
  if (!s->must_rewind) stay(s, STOP_FOCUS, who, state == VM_THREAD_RUNNING ? s->stop.level : 0);
  return PTXVM_OK;
}

ptxvm_status handle_block(session *s, request *r) {
  timeline_thread who = s->focus;
  if (*r->text) TRY(read_index(r, s->timeline.launch.grid, &who.block));
  return move_to(s, r, who);
}

ptxvm_status handle_thread(session *s, request *r) {
  uint64_t thread = s->focus.thread;
  if (*r->text) TRY(read_index(r, s->timeline.launch.block, &thread));
  return move_to(s, r, (timeline_thread){s->focus.block, (uint32_t)thread});
}
