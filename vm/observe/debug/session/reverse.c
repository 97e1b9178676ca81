// Finds an earlier stop by running up to the present again, and noting the last place that would
// do.
#include <stdio.h>

#include "base/error.h"
#include "vm/observe/debug/session/session.h"

typedef struct search {
  session *session;
  uint64_t from;  // Where this run starts,
  uint64_t limit; // and its last moment.
  stop best;
  stop first; // For a travel, where the thread began.
  bool is_over;

  // The line that the motion's thread is on.
  debug_place place;
  uint32_t depth;
  uint32_t level;
} search;

static bool was_interrupted(search *h, const vm_step_event *event) {
  session *s = h->session;
  if (!session_is_interrupted(s)) return false;
  h->best =
      (stop){STOP_INTERRUPT, s->timeline.stepper.moment,
             timeline_pick(&s->timeline, event, event->reached, s->focus), .note = "Interrupted."};
  return h->is_over = true;
}

// Notes where each of the thread's lines begins; for reverse-finish, the last step of a caller.
static void note_line(search *h, const vm_step_event *event, uint64_t moment) {
  const motion *m = &h->session->motion;
  debug_place place;
  uint32_t level = 0;
  uint32_t depth = event->at.depth;
  if (!timeline_is_running(&h->session->timeline, event, m->who) ||
      !motion_may_stop(h->session, event, &place, &level))
    return;
  bool is_new = level == UINT32_MAX - 1 || depth != h->depth || level != h->level ||
                !debug_same_line(&place, &h->place);
  if (m->kind == MOTION_FINISH) is_new = depth < m->depth || level < m->level;
  h->place = place;
  h->depth = depth;
  h->level = level;
  if (is_new && moment < m->origin) h->best = (stop){STOP_STEP, moment, m->who, .level = level + 1};
}

static bool search_step(void *user, const vm_step_event *event) {
  search *h = user;
  session *s = h->session;
  const motion *m = &s->motion;
  uint64_t moment = s->timeline.stepper.moment;
  stop cause;
  if (m->kind != MOTION_CONTINUE && moment >= h->from) note_line(h, event, moment);
  if (motion_find_cause(s, event, &cause) && cause.moment < m->origin &&
      cause.moment >= h->best.moment)
    h->best = cause;
  if (moment >= h->limit || was_interrupted(h, event)) return false;
  motion_set_alarm(s, m->kind == MOTION_CONTINUE ? h->limit : max_u64(h->from, moment + 1));
  return true;
}

static void search_write(void *user, const vm_site *site, const vm_access_event *event) {
  watchpoints_note_write(((search *)user)->session, site, event);
}

static ptxvm_status run(search *h, const timeline_listener *listener) {
  timeline *t = &h->session->timeline;
  vm_fault fault;
  watchpoints_forget_writes(h->session);
  t->stepper.alarm = 0;
  ptxvm_status status = timeline_run(t, h->from, listener, &fault);
  return status == PTXVM_ERROR_FAULT ? PTXVM_OK : status;
}

static bool note_start(void *user, const vm_step_event *event) {
  search *h = user;
  h->best = (stop){STOP_START, h->session->timeline.stepper.moment,
                   timeline_pick(&h->session->timeline, event, event->reached, h->session->focus),
                   .note = "No more reverse-execution history: this is the start of the launch."};
  return !motion_is_past_prologue(event);
}

// Tries one stretch between checkpoints after another, the latest first.
static ptxvm_status search_for_cause(search *h) {
  session *s = h->session;
  bool has_causes = s->watchpoints || s->finding_count ||
                    memchr(s->timeline.armed, VM_BEFORE, s->timeline.serial_count);
  for (h->limit = has_causes ? s->motion.origin : 0; h->limit > 0 && !h->best.reason;) {
    h->from = h->limit;
    uint64_t earlier = timeline_checkpoint_before(&s->timeline, h->limit);
    TRY(run(h, &(timeline_listener){h, search_step, .write = search_write}));
    h->limit = earlier;
  }
  h->from = 0;
  return h->best.reason ? PTXVM_OK : run(h, &(timeline_listener){h, .step = note_start});
}

static ptxvm_status search_for_line(search *h) {
  session *s = h->session;
  const motion *m = &s->motion;
  h->from = m->block_began + 1;
  h->limit = m->origin;
  TRY(run(h, &(timeline_listener){h, search_step, .write = search_write}));
  if (h->is_over || (h->best.reason && h->place.symbol && h->best.moment >= h->from))
    return PTXVM_OK;
  h->best = (stop){STOP_STEP, m->origin, m->who, .level = s->stop.level,
                   .note = "No more reverse-execution history: this is the start of the thread."};
  return PTXVM_OK;
}

// ---- Travelling to another thread ----

static bool travel_step(void *user, const vm_step_event *event) {
  search *h = user;
  session *s = h->session;
  const motion *m = &s->motion;
  const vm_probe *at = &event->at;
  if (h->is_over || was_interrupted(h, event)) return false;
  bool is_there = timeline_find_block(&s->timeline, m->who.block) != NULL;
  if (is_there && event->side == VM_BEFORE && timeline_is_running(&s->timeline, event, m->who)) {
    stop *noted = at->serial == m->serial ? &h->best : &h->first;
    if (noted == &h->best || (!noted->reason && motion_is_past_prologue(event)))
      *noted = (stop){STOP_FOCUS, s->timeline.stepper.moment, m->who,
                      .level = noted == &h->best ? s->stop.level : 0};
  }
  s->timeline.stepper.alarm = is_there ? 0 : s->next_poll;
  return !h->best.reason;
}

static void travel_enter(void *user, const timeline_block *block) {
  search *h = user;
  if (block->number == h->session->motion.who.block) h->session->timeline.stepper.alarm = 0;
}

static void travel_leave(void *user, const timeline_block *block) {
  search *h = user;
  h->is_over |= block->number == h->session->motion.who.block;
}

static ptxvm_status search_for_thread(search *h) {
  session *s = h->session;
  h->from = timeline_before_block(&s->timeline, s->motion.who.block);
  TRY(run(h, &(timeline_listener){h, travel_step, .enter = travel_enter, .leave = travel_leave}));
  if (h->best.reason) return PTXVM_OK;
  const char *note = "That thread never comes to this place, so here is its start.";
  h->best = h->first;
  if (!h->first.reason) {
    h->best = (stop){STOP_FOCUS, s->motion.origin, s->focus, .level = s->stop.level};
    note = "The launch ends before that thread starts.";
  }
  snprintf(h->best.note, sizeof h->best.note, "%s", note);
  return PTXVM_OK;
}

ptxvm_status reverse_plan(session *s) {
  search h = {.session = s, .depth = UINT32_MAX};
  motion_kind kind = s->motion.kind;
  TRY(kind == MOTION_TRAVEL     ? search_for_thread(&h)
      : kind == MOTION_CONTINUE ? search_for_cause(&h)
                                : search_for_line(&h));
  s->stop = h.best;
  s->motion.kind = s->is_detached ? MOTION_CONTINUE : MOTION_SEEK;
  return PTXVM_OK;
}
