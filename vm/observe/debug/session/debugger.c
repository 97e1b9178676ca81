// Takes each launch through the debugger.
#include <pthread.h>
#include <stdio.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/text.h"
#include "vm/observe/debug/inquiry.h"
#include "vm/observe/debug/origin/nan.h"
#include "vm/observe/debug/session/session.h"

typedef struct debugger {
  vm_inquiry inquiry;
  pthread_mutex_t lock; // Held for a whole launch.
  char *socket_path;
  bool finds_nan; // Until it has.
  debug_symbols symbols;
} debugger;

// The checker cannot be taken back in time, so it sees a run of its own, ahead of the user.
typedef struct survey {
  session *session;
  const vm_checker *checker;
  size_t known;
  nan_tracker *nans;
  uint64_t before; // The last moment before an instruction.
  bool has_failed;
} survey;

static void add_finding(survey *v, uint64_t moment, timeline_thread who, const char *text) {
  session *s = v->session;
  text = arena_strdup(&s->pool, text);
  if (!text || mem_reserve(&s->findings, &s->finding_capacity, s->finding_count + 1,
                           sizeof *s->findings) != PTXVM_OK) {
    v->has_failed = true;
    return;
  }
  size_t at = s->finding_count++;
  for (; at > 0 && s->findings[at - 1].moment > moment; at--) s->findings[at] = s->findings[at - 1];
  s->findings[at] = (finding){moment, who, text};
}

static void append_site(strbuf *out, const char *lead, const ptxvm_finding_site *site) {
  strbuf_printf(out, "\n  %s%s by block ", lead, site->action);
  debug_append_index(out, site->block);
  strbuf_puts(out, ", thread ");
  debug_append_index(out, site->thread);
  strbuf_puts(out, " at ");
  bool has_source = site->source_line != 0;
  debug_append_place(out, &(debug_place){.file = has_source ? site->source_file : "ptx",
                                         .line = has_source ? site->source_line : site->ptx_line});
}

static void note_findings(survey *v) {
  const vm_launch *launch = &v->session->timeline.launch;
  for (; v->checker && v->known < vm_checker_count(v->checker); v->known++) {
    const ptxvm_finding *found = vm_checker_findings(v->checker)[v->known];
    if (!found->site) continue;
    strbuf text = {0};
    strbuf_puts(&text, "Finding: ");
    text_append_printable(&text, found->message);
    append_site(&text, "", found->site);
    if (found->other) append_site(&text, "and ", found->other);
    timeline_thread who = {timeline_join(found->site->block, launch->grid),
                           (uint32_t)timeline_join(found->site->thread, launch->block)};
    add_finding(v, v->before, who, strbuf_text(&text));
    strbuf_free(&text);
  }
}

static bool survey_step(void *user, const vm_step_event *event) {
  survey *v = user;
  note_findings(v);
  if (event->side == VM_BEFORE) v->before = v->session->timeline.stepper.moment;
  if (v->nans) v->has_failed |= !nan_tracker_step(v->nans, event);
  if (!session_is_interrupted(v->session)) return !v->has_failed;
  add_finding(v, v->session->timeline.stepper.moment,
              timeline_pick(&v->session->timeline, event, event->reached, v->session->focus),
              "The search for findings was interrupted here.");
  return false;
}

static void survey_leave(void *user, const timeline_block *block) {
  survey *v = user;
  if (v->nans) nan_tracker_leave(v->nans, block);
}

static void note_nan(debugger *d, survey *v) {
  vm_answer answer = {0};
  uint64_t moment = 0;
  timeline_thread who;
  if (!nan_tracker_answer(v->nans, &answer, &moment, &who)) return;
  if (answer.text.length > 0) answer.text.data[answer.text.length - 1] = '\0';
  add_finding(v, moment, who, strbuf_text(&answer.text));
  vm_answer_free(&answer);
  d->finds_nan = false;
}

static ptxvm_status run_survey(debugger *d, session *s, const vm_checker *checker) {
  survey v = {s, checker, checker ? vm_checker_count(checker) : 0, NULL, 1, false};
  if (d->finds_nan && !(v.nans = nan_tracker_create(&s->timeline, s->symbols)))
    return PTXVM_ERROR_OUT_OF_MEMORY;
  vm_fault fault;
  s->timeline.stepper.alarm = 0;
  timeline_listener listener = {&v, survey_step, .leave = survey_leave, .is_silent = true};
  ptxvm_status status = timeline_run(&s->timeline, 0, &listener, &fault);
  note_findings(&v);
  if (v.nans) note_nan(d, &v);
  nan_tracker_destroy(v.nans);
  if (v.has_failed) return error_no_memory();
  return status == PTXVM_ERROR_FAULT ? PTXVM_OK : status;
}

// Someone who steps over a printf wants to see it then.
static void print_at_once(void *user, bool is_error, const char *text, size_t length) {
  (void)user;
  FILE *stream = is_error ? stderr : stdout;
  (void)fwrite(text, 1, length, stream);
  (void)fflush(stream);
}

static ptxvm_status run_session(debugger *d, session *s, const vm_launch *launch,
                                const vm_checker *checker, vm_fault *fault) {
  s->timeline.stepper.passes_brkpt = true;
  TRY(breakpoints_open(s));
  session_greet(s);
  session_serve(s);
  if (launch->observers[0] || d->finds_nan) TRY(run_survey(d, s, checker));
  return motion_run(s, fault);
}

static ptxvm_status debug_launch(vm_inquiry *inquiry, vm_kernel *kernel, const vm_launch *launch,
                                 const vm_checker *checker, vm_fault *fault) {
  debugger *d = (debugger *)inquiry;
  pthread_mutex_lock(&d->lock);
  session s = {.symbols = &d->symbols, .channel.fd = debug_socket_open(d->socket_path, false)};
  ptxvm_status status = s.channel.fd < 0 ? error_current_status() : PTXVM_OK;
  vm_launch printing = *launch;
  printing.print = print_at_once;
  if (status == PTXVM_OK)
    status = timeline_open(&s.timeline, kernel, &printing, VM_LOWER_WHOLE, true);
  if (status == PTXVM_OK) status = run_session(d, &s, launch, checker, fault);
  timeline_close(&s.timeline);
  debug_channel_close(&s.channel);
  mem_free(s.findings);
  arena_free(&s.scratch);
  arena_free(&s.pool);
  pthread_mutex_unlock(&d->lock);
  return status;
}

static void destroy(vm_inquiry *inquiry) {
  debugger *d = (debugger *)inquiry;
  debug_symbols_free(&d->symbols);
  mem_free(d->socket_path);
  mem_free(d);
}

ptxvm_status vm_debugger_create(const char *socket_path, bool finds_nan, vm_inquiry **inquiry) {
  debugger made = {{debug_launch, destroy},
                   PTHREAD_MUTEX_INITIALIZER,
                   mem_strdup(socket_path),
                   finds_nan,
                   {{0}, NULL, NULL, NULL}};
  *inquiry = made.socket_path ? mem_dup(&made, sizeof made) : NULL;
  if (*inquiry) return PTXVM_OK;
  mem_free(made.socket_path);
  return PTXVM_ERROR_OUT_OF_MEMORY;
}
