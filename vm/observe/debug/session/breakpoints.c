// Breakpoints, their conditions, and __brkpt().
#include <stdio.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/json.h"
#include "vm/observe/debug/session/session.h"

typedef struct breakpoint_site {
  int id; // 0 for brkpt.
  uint32_t serial;
  uint32_t level; // As in a stop.
  const debug_node *condition;
  struct breakpoint_site *next;
} site;

static void arm(session *s, site *added) {
  LL_APPEND(s->sites[added->serial], added);
  s->timeline.armed[added->serial] = VM_BEFORE;
}

ptxvm_status breakpoints_open(session *s) {
  const timeline *t = &s->timeline;
  s->sites = arena_array(&s->pool, t->serial_count + 1, sizeof(site *));
  if (!s->sites) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (const vm_stepped_function *in = t->functions; in < t->functions + t->function_count; in++) {
    for (uint32_t i = 0; i < in->function->instruction_count; i++) {
      if (in->function->instructions[i].opcode != PTX_OP_BRKPT) continue;
      site *added = arena_dup(&s->pool, &(site){.serial = in->first_serial + i}, sizeof *added);
      if (!added) return PTXVM_ERROR_OUT_OF_MEMORY;
      arm(s, added);
    }
  }
  return PTXVM_OK;
}

typedef struct setting {
  session *session;
  int id;
  const location *where;
  const char *condition;
  site *found; // Not yet armed.
  unsigned count;
  unsigned refusals; // Places at which the condition means nothing.
  debug_place first;
} setting;

static ptxvm_status add_site(void *user, uint32_t serial, const debug_code *code,
                             const debug_place *place) {
  setting *b = user;
  session *s = b->session;
  site made = {b->id, serial, 0, NULL, b->found};
  debug_place places[DEBUG_MOST_PLACES];
  uint32_t count = debug_places_of(s->symbols, code, places);
  while (made.level < count && !(debug_same_line(&places[made.level++], place))) continue;
  if (b->where->is_ptx) made.level = UINT32_MAX;
  if (b->condition) {
    debug_context context = {s->symbols, &s->pool, *code, *place, 0};
    debug_value value = debug_compile_condition(&context, b->condition);
    b->refusals += !value.type;
    if (!value.type) return PTXVM_OK;
    made.condition = value.node;
  }
  if (b->count++ == 0) b->first = *place;
  if (b->where->is_ptx) b->first = (debug_place){.file = b->where->file, .line = b->where->line};
  return (b->found = arena_dup(&s->pool, &made, sizeof made)) ? PTXVM_OK
                                                              : PTXVM_ERROR_OUT_OF_MEMORY;
}

static void forget(session *s, int id) {
  for (uint32_t serial = 0; serial < s->timeline.serial_count; serial++) {
    for (site **link = &s->sites[serial]; *link;) {
      if ((*link)->id == id)
        *link = (*link)->next;
      else
        link = &(*link)->next;
    }
    if (!s->sites[serial]) s->timeline.armed[serial] = 0;
  }
}

static ptxvm_status find_sites(session *s, const char *text, setting *b, location *where) {
  TRY(location_parse(s, text, true, where));
  TRY(location_visit(s, where, add_site, b));
  if (b->count > 0) return PTXVM_OK;
  if (b->refusals > 0) return refuse("%s", ptxvm_last_error()->message);
  if (where->function)
    return error_set(PTXVM_ERROR_NOT_FOUND, "this kernel runs no function named %s",
                     where->function);
  return error_set(PTXVM_ERROR_NOT_FOUND, "this kernel runs no code at line %u of %s", where->line,
                   basename(where->file));
}

ptxvm_status handle_break(session *s, request *r) {
  const char *condition = strstr(r->text, " if ");
  size_t length = condition ? (size_t)(condition - r->text) : strlen(r->text);
  const char *text = arena_strndup(&s->scratch, r->text, length);
  if (!text) return PTXVM_ERROR_OUT_OF_MEMORY;
  location where;
  setting b = {s, r->number, &where, condition ? condition + strlen(" if ") : NULL, .found = NULL};
  ptxvm_status status = find_sites(s, text, &b, &where);
  if (status == PTXVM_ERROR_NOT_FOUND) json_put_flag(&r->fields, "elsewhere", true);
  TRY(status);
  forget(s, r->number);
  for (site *each; (each = b.found); arm(s, each)) b.found = each->next;
  json_put_text(&r->fields, "file", where.is_ptx ? "ptx" : b.first.file);
  json_put_u64(&r->fields, "line", b.first.line);
  if (where.is_ptx && debug_has_lines(vm_kernel_module(s->timeline.kernel))) b.first.file = "ptx";
  if (b.first.line)
    debug_append_place(&r->out, &b.first);
  else
    text_append_printable(&r->out, text);
  if (b.count > 1) strbuf_printf(&r->out, " (%u locations)", b.count);
  return PTXVM_OK;
}

ptxvm_status handle_delete(session *s, request *r) {
  if (r->number > 0) forget(s, r->number);
  watchpoints_delete(s, r->number);
  return PTXVM_OK;
}

// Leaves in `lanes` those for which the condition holds. After a failure it leaves them all.
static ptxvm_status filter(const debug_node *condition, const vm_probe *probe, uint32_t *lanes) {
  uint32_t first = 0;
  uint32_t end = VM_EVENT_WARPS;
  while (first < end && lanes[first] == 0) first++;
  while (end > first && lanes[end - 1] == 0) end--;
  if (first == end) return PTXVM_OK;
  uint64_t results[VM_PROBE_LANES];
  uint32_t count = 32 * (end - first);
  debug_lanes some = {probe, 32 * first, count, lanes};
  uint64_t any = 0;
  if (debug_may_hold(condition, &some)) {
    TRY(debug_evaluate(condition, &some, results));
    for (uint32_t i = 0; i < count; i++) any |= results[i];
  }
  for (uint32_t w = first; w < end; w++) {
    uint32_t holds = 0;
    for (uint32_t l = 0; l < 32 && any; l++) holds |= (uint32_t)results[32 * (w - first) + l] << l;
    lanes[w] &= holds;
  }
  return PTXVM_OK;
}

bool breakpoints_test(session *s, const vm_step_event *event, const timeline_thread *only,
                      stop *hit) {
  if (event->side != VM_BEFORE) return false;
  for (const site *each = s->sites[event->at.serial]; each; each = each->next) {
    if (only && !timeline_is_running(&s->timeline, event, *only)) return false;
    uint32_t lanes[VM_EVENT_WARPS];
    memcpy(lanes, each->id ? event->reached : event->lanes, sizeof lanes);
    bool has_failed = each->condition && filter(each->condition, &event->at, lanes) != PTXVM_OK;
    if (memcmp(lanes, (uint32_t[VM_EVENT_WARPS]){0}, sizeof lanes) == 0 ||
        (only && !vm_has_lane(lanes, only->thread - event->at.first_thread)))
      continue;
    *hit = (stop){each->id ? STOP_BREAKPOINT : STOP_BRKPT,
                  .who = timeline_pick(&s->timeline, event, lanes, s->focus), .point = each->id,
                  .level = each->level};
    if (!each->id) snprintf(hit->note, sizeof hit->note, "The kernel called __brkpt().");
    if (has_failed)
      snprintf(hit->note, sizeof hit->note, "The condition of breakpoint %d failed: %.1000s",
               each->id, ptxvm_last_error()->message);
    return true;
  }
  return false;
}
