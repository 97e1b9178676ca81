// The commands that set, change and list breakpoints and watchpoints.
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/text.h"
#include "tools/debug/console.h"

// With no location, a breakpoint is at the line in hand.
static ptxvm_status find_here(console *c, char **place) {
  json_t *answer = debuggee_ask(c->debuggee, "frame", -1, -1, "");
  if (!answer) return refuse("a breakpoint needs LINE, FILE:LINE, ptx:LINE or a function");
  *place = mem_format("%s:%d", answer_text(answer, "file"), answer_number(answer, "line"));
  json_decref(answer);
  return *place ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

// Cuts `text` at the word "if", and gives what follows; or NULL.
static char *cut_condition(char *text) {
  for (char *at = text; (at = strstr(at, "if")); at++) {
    if ((at > text && !strchr(" \t", at[-1])) || !strchr(" \t(", at[2])) continue;
    char *end = at;
    while (end > text && strchr(" \t", end[-1])) end--;
    *end = '\0';
    return at + 2 + strspn(at + 2, " \t");
  }
  return NULL;
}

static ptxvm_status add(console *c, const command *self, point *wanted) {
  if (wanted->condition && !*wanted->condition) return refuse("\"if\" needs a condition");
  if (wanted->is_watch && (wanted->condition || !*wanted->what))
    return refuse("watch takes an expression in shared or global memory, and no condition");
  debuggee_hold(c->debuggee);
  const point *p = points_add(c->debuggee, wanted);
  if (!p) return error_current_status();
  if (strcmp(self->name, "advance") == 0) return debuggee_resume(c->debuggee, "go", -1, "continue");
  strbuf_printf(&c->out, "%s %d",
                p->is_watch       ? "Watchpoint"
                : p->is_temporary ? "Temporary breakpoint"
                                  : "Breakpoint",
                p->id);
  strbuf_puts(&c->out, p->is_watch ? ": " : p->where ? " at " : " (");
  text_append_printable(&c->out, p->where ? p->where : p->what);
  strbuf_puts(&c->out,
              p->is_watch || p->where ? "\n" : ") is pending until a kernel has that place.\n");
  return PTXVM_OK;
}

ptxvm_status console_break(console *c, const command *self, const char *text) {
  bool advances = strcmp(self->name, "advance") == 0;
  if (advances && !debuggee_is_stopped(c->debuggee)) return refuse("the program is not being run");
  if (strncmp(text, "-l ", 3) == 0 || strncmp(text, "-location ", 10) == 0)
    text = strchr(text, ' ') + 1;
  char *copy = mem_strdup(text);
  char *here = NULL;
  if (!copy) return PTXVM_ERROR_OUT_OF_MEMORY;
  point wanted = {.is_watch = strcmp(self->name, "watch") == 0,
                  .is_temporary = advances || strcmp(self->name, "tbreak") == 0,
                  .what = copy,
                  .condition = cut_condition(copy)};
  ptxvm_status status = *copy || wanted.is_watch ? PTXVM_OK : find_here(c, &here);
  if (here) wanted.what = here;
  if (status == PTXVM_OK) status = add(c, self, &wanted);
  mem_free(here);
  mem_free(copy);
  return status;
}

// Takes a number from the start of `*text`.
static ptxvm_status read_point(const console *c, const char **text, point **p) {
  char *end = NULL;
  long id = strtol(*text, &end, 10);
  if (end == *text || !strchr(" \t", *end)) return refuse("a breakpoint's number is needed");
  *text = end + strspn(end, " \t");
  *p = id <= INT_MAX ? points_find(c->debuggee, (int)id) : NULL;
  return *p ? PTXVM_OK : refuse("there is no breakpoint number %ld", id);
}

static ptxvm_status change(console *c, const command *self, point *p) {
  if (strcmp(self->name, "delete") == 0) {
    points_delete(c->debuggee, p);
    return PTXVM_OK;
  }
  p->is_disabled = strcmp(self->name, "disable") == 0;
  return points_update(c->debuggee, p);
}

// delete, disable and enable, of those that are named or else of all.
ptxvm_status console_change_points(console *c, const command *self, const char *text) {
  for (point *p = *text ? NULL : c->debuggee->points, *next; p; p = next) {
    next = p->next;
    TRY(change(c, self, p));
  }
  while (*text) {
    point *p = NULL;
    TRY(read_point(c, &text, &p));
    TRY(change(c, self, p));
  }
  return PTXVM_OK;
}

// condition and ignore.
ptxvm_status console_condition(console *c, const command *self, const char *text) {
  point *p = NULL;
  TRY(read_point(c, &text, &p));
  if (strcmp(self->name, "ignore") == 0) {
    if (!text_to_u64(text, &p->ignored)) return refuse("ignore needs a count");
    strbuf_printf(&c->out, "Will ignore the next %" PRIu64 " hits of breakpoint %d.\n", p->ignored,
                  p->id);
    return PTXVM_OK;
  }
  if (p->is_watch) return refuse("a watchpoint takes no condition");
  char *old = p->condition;
  p->condition = *text ? mem_strdup(text) : NULL;
  ptxvm_status status = points_update(c->debuggee, p);
  mem_free(status == PTXVM_OK ? old : p->condition);
  if (status != PTXVM_OK) p->condition = old;
  return status;
}

ptxvm_status console_list_points(console *c, const command *self, const char *text) {
  (void)self, (void)text;
  strbuf_puts(&c->out, c->debuggee->points ? "Num  Type        Enb  Hits  What\n"
                                           : "No breakpoints or watchpoints.\n");
  for (const point *p = c->debuggee->points; p; p = p->next) {
    strbuf_printf(&c->out, "%-4d %-11s %-4c %-5" PRIu64 " ", p->id,
                  p->is_watch ? "watchpoint" : "breakpoint", p->is_disabled ? 'n' : 'y', p->hits);
    text_append_printable(&c->out, p->where ? p->where : p->what);
    if (p->condition) strbuf_puts(&c->out, " if ");
    if (p->condition) text_append_printable(&c->out, p->condition);
    strbuf_puts(&c->out, p->where ? "\n" : " (pending)\n");
  }
  return PTXVM_OK;
}
