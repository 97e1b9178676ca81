// The table of breakpoints and watchpoints, and what each launch has been told of it.
#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "tools/debug/debuggee.h"

static void replace(char **text, char *with) {
  mem_free(*text);
  *text = with;
}

static void free_point(debuggee *d, point *p) {
  LL_DELETE(d->points, p);
  char *const texts[] = {p->what, p->condition, p->where, p->span, p->owner};
  for (size_t i = 0; i < COUNT_OF(texts); i++) mem_free(texts[i]);
  mem_free(p);
}

point *points_find(const debuggee *d, int id) {
  point *p = d->points;
  while (p && (p->id != id || p->is_deleted)) p = p->next;
  return p;
}

// A line with no file stays in the file where it was first found.
static void take_place(point *p, const json_t *answer) {
  uint64_t line = 0;
  const char *file = answer_text(answer, "file");
  char *pinned = text_to_u64(p->what, &line) && *file ? mem_format("%s:%s", file, p->what) : NULL;
  if (pinned) replace(&p->what, pinned);
  if (json_object_get(answer, "span")) replace(&p->span, mem_strdup(answer_text(answer, "span")));
  replace(&p->where, mem_strdup(p->is_watch ? p->what : answer_text(answer, "text")));
  p->line = (uint32_t)answer_number(answer, "line");
}

static ptxvm_status tell(debuggee *d, point *p) {
  bool is_gone = p->is_disabled || p->is_deleted;
  const char *verb = is_gone ? "delete" : p->span ? "rewatch" : p->is_watch ? "watch" : "break";
  char *text = p->condition ? mem_format("%s if %s", p->what, p->condition)
                            : mem_strdup(p->span ? p->span : p->what);
  json_t *answer = text ? debuggee_ask(d, verb, p->id, -1, text) : NULL;
  mem_free(text);
  if (!answer) return error_current_status();
  p->is_known = true;
  if (!is_gone && !p->span) take_place(p, answer);
  json_decref(answer);
  return PTXVM_OK;
}

static bool can_tell(const debuggee *d, const point *p) {
  bool needs_thread = p->is_watch && !p->span && !p->is_disabled && !p->is_deleted;
  return d->channel.fd >= 0 && !d->is_running && (!needs_thread || d->has_stopped);
}

ptxvm_status points_update(debuggee *d, point *p) {
  p->is_known = false;
  if (d->is_running && d->channel.fd >= 0 && !d->is_stale) {
    d->is_stale = true;
    debug_channel_send(&d->channel, DEBUG_INTERRUPT);
  }
  ptxvm_status status = can_tell(d, p) ? tell(d, p) : PTXVM_OK;
  bool may_come_later = status == PTXVM_ERROR_NOT_FOUND && process_is_program(d->process.args);
  p->is_known |= may_come_later;
  return may_come_later ? PTXVM_OK : status;
}

point *points_add(debuggee *d, const point *wanted) {
  point *p = mem_dup(wanted, sizeof *p);
  if (!p) return NULL;
  p->id = d->last_id + 1;
  p->what = mem_strdup(wanted->what);
  p->condition = wanted->condition ? mem_strdup(wanted->condition) : NULL;
  p->owner = wanted->owner ? mem_strdup(wanted->owner) : NULL;
  LL_APPEND(d->points, p);
  if (p->what && points_update(d, p) == PTXVM_OK) return d->last_id++, p;
  free_point(d, p);
  return NULL;
}

void points_delete(debuggee *d, point *p) {
  p->is_deleted = true;
  points_update(d, p);
  if (p->is_known || d->channel.fd < 0) free_point(d, p);
}

static void note_refusal(const debuggee *d, const point *p) {
  char *text = mem_format("%s %d, %s: %s\n", p->is_watch ? "Watchpoint" : "Breakpoint", p->id,
                          p->what, ptxvm_last_error()->message);
  if (text) d->listener.note(d->listener.user, text);
  mem_free(text);
}

// In a program, a name that one kernel lacks may be another's.
bool points_synchronise(debuggee *d) {
  bool are_sound = true;
  for (point *p = d->points, *next; p; p = next) {
    next = p->next;
    if (p->is_known || !can_tell(d, p)) continue;
    bool was_pending = !p->where;
    ptxvm_status status = tell(d, p);
    bool may_come_later = process_is_program(d->process.args) &&
                          (status == PTXVM_ERROR_NOT_FOUND || (p->is_watch && !p->span));
    p->is_known = true;
    if (status == PTXVM_OK && was_pending && p->where) d->listener.resolved(d->listener.user, p);
    if (status != PTXVM_OK && !may_come_later) {
      note_refusal(d, p);
      p->is_disabled = true;
      are_sound &= p->is_watch;
    }
    if (p->is_deleted) free_point(d, p);
  }
  return are_sound;
}

void points_forget_launch(debuggee *d, bool forgets_memory) {
  d->has_stopped = d->is_stale = false;
  for (point *p = d->points, *next; p; p = next) {
    next = p->next;
    p->is_known = false;
    if (forgets_memory) replace(&p->span, NULL);
    if (p->is_deleted) free_point(d, p);
  }
}
