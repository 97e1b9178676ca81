// Runs launches under the tracker until one stores a NaN, and tells the story of that.
#include <pthread.h>

#include "base/error.h"
#include "base/json.h"
#include "base/mem.h"
#include "vm/observe/debug/expression/expression.h"
#include "vm/observe/debug/origin/nan.h"

// ---- Telling ----

typedef struct teller {
  const timeline *timeline;
  debug_symbols *symbols;
  strbuf *text;
  strbuf *json;
} teller;

static void tell_number(const teller *to, const char *key, ptx_type type, uint64_t bits) {
  ptxvm_dtype dtype = debug_dtype_of(type);
  uint64_t element = bits;
  strbuf number = {0};
  nan_class_of(nan_dtype_of(type), bits, ptx_type_size(type), &element);
  debug_append_number(&number, dtype, element);
  strbuf_puts(to->text, strbuf_text(&number));
  json_put_text(to->json, key, strbuf_text(&number));
  strbuf_free(&number);
}

// Starts the event's JSON object too.
static void tell_where(const teller *to, const char *key, const char *verb, const nan_event *e) {
  const debug_place *place = &e->user->place;
  strbuf value = {0};
  debug_append_number(&value, e->dtype, e->bits);
  strbuf_printf(to->text, "%s %s at ", strbuf_text(&value), verb);
  debug_append_place(to->text, place);
  strbuf_puts(to->text, " in ");
  timeline_append_thread(to->text, to->timeline, e->who);
  strbuf_puts(to->text, "\n    ");
  debug_append_statement(to->text, to->symbols, &e->user->code, place);
  strbuf_putc(to->text, '\n');
  json_open(to->json, key, '{');
  json_put_text(to->json, "value", strbuf_text(&value));
  flow_put_site(to->json, to->timeline, e->who, e->flow, e->user);
  strbuf_free(&value);
}

static void tell_operands(const teller *to, const nan_event *e) {
  const flow *f = e->flow;
  uint32_t count =
      f->kind == FLOW_ATOMIC ? 2 : (uint32_t)min_u64(f->source_count, NAN_MOST_OPERANDS);
  if (f->kind == FLOW_MATRIX) count = 0;
  strbuf_printf(to->text, "    %s", f->code.instruction->modifiers->text);
  if (f->kind == FLOW_LOAD)
    strbuf_puts(to->text, flow_is_parameter(e->address)
                              ? " read it from an argument"
                              : " read it from memory, where it was already");
  json_open(to->json, "operands", '[');
  for (uint32_t i = 0; i < count; i++) {
    strbuf_puts(to->text, i > 0 ? ", " : count > 1 ? " with operands " : " with operand ");
    tell_number(to, NULL, f->sources[f->kind == FLOW_ATOMIC ? 0 : i]->type, e->operands[i]);
  }
  json_close(to->json, ']');
  const ptx_operand *inputs[NAN_MOST_OPERANDS];
  count = nan_line_inputs(f, inputs);
  json_open(to->json, "inputs", '[');
  for (uint32_t i = 0; i < count; i++) {
    strbuf_puts(to->text, i > 0 ? ", " : ", computed from ");
    tell_number(to, NULL, inputs[i]->type, e->inputs[i]);
  }
  json_close(to->json, ']');
  json_close(to->json, '}');
  strbuf_putc(to->text, '\n');
}

void nan_describe(const timeline *t, debug_symbols *symbols, const nan_event *store,
                  const nan_note *note, vm_answer *answer) {
  const teller to = {t, symbols, &answer->text, &answer->json};
  const char *kernel = debug_plain_name(symbols, vm_kernel_function(t->kernel)->name);
  strbuf_printf(to.text, "the first %s comes from kernel ",
                note->kind == NAN_NAN ? "NaN" : "computed infinity");
  text_append_printable(to.text, kernel);
  strbuf_puts(to.text, ":\n  ");
  json_open(to.json, NULL, '{');
  json_put_text(to.json, "kernel", kernel);
  tell_where(&to, "origin", "arose", &note->birth);
  tell_operands(&to, &note->birth);
  if (note->cause.flow) {
    strbuf_puts(to.text, "  its operand ");
    tell_where(&to, "cause", "arose", &note->cause);
    tell_operands(&to, &note->cause);
  } else {
    json_put_null(to.json, "cause");
  }
  strbuf_puts(to.text, "  ");
  tell_where(&to, "store", "was stored to global memory", store);
  json_close(to.json, '}');
  json_close(to.json, '}');
  if (!debug_has_lines(store->flow->code.module))
    strbuf_puts(to.text, "  (compile with -lineinfo to see source lines)\n");
}

// ---- Launching ----

typedef struct finder {
  vm_inquiry inquiry;
  vm_nan_handler *found;
  void *user;
  pthread_mutex_t lock; // Guards `has_found`.
  bool has_found;
} finder;

typedef struct hunt {
  timeline timeline;
  nan_tracker *tracker;
  bool has_failed;
} hunt;

static bool on_step(void *user, const vm_step_event *event) {
  hunt *h = user;
  h->has_failed = !nan_tracker_step(h->tracker, event);
  if (nan_tracker_has_found(h->tracker)) h->timeline.stepper.alarm = TIMELINE_NEVER;
  return !h->has_failed;
}

static void on_leave(void *user, const timeline_block *block) {
  nan_tracker_leave(((hunt *)user)->tracker, block);
}

static void deliver(finder *f, const nan_tracker *tracker) {
  vm_answer answer = {0};
  uint64_t moment = 0;
  timeline_thread who;
  pthread_mutex_lock(&f->lock);
  error_hold();
  if (!f->has_found && (f->has_found = nan_tracker_answer(tracker, &answer, &moment, &who)))
    f->found(f->user, &answer);
  error_unhold();
  pthread_mutex_unlock(&f->lock);
  vm_answer_free(&answer);
}

static ptxvm_status launch(vm_inquiry *inquiry, vm_kernel *kernel, const vm_launch *how,
                           const vm_checker *checker, vm_fault *fault) {
  (void)checker;
  finder *f = (finder *)inquiry;
  pthread_mutex_lock(&f->lock);
  bool has_found = f->has_found;
  pthread_mutex_unlock(&f->lock);
  if (has_found) return vm_kernel_launch(kernel, how, fault);
  hunt h = {.tracker = NULL};
  debug_symbols symbols = {0};
  ptxvm_status status = timeline_open(&h.timeline, kernel, how, VM_LOWER_WHOLE, false);
  if (status == PTXVM_OK && !(h.tracker = nan_tracker_create(&h.timeline, &symbols)))
    status = PTXVM_ERROR_OUT_OF_MEMORY;
  if (status == PTXVM_OK) {
    h.timeline.stepper.alarm = 0;
    status =
        timeline_run(&h.timeline, 0, &(timeline_listener){&h, on_step, .leave = on_leave}, fault);
    deliver(f, h.tracker);
  }
  nan_tracker_destroy(h.tracker);
  timeline_close(&h.timeline);
  debug_symbols_free(&symbols);
  return h.has_failed ? error_no_memory() : status;
}

static void destroy(vm_inquiry *inquiry) { mem_free(inquiry); }

ptxvm_status vm_nan_finder_create(vm_nan_handler *found, void *user, vm_inquiry **inquiry) {
  finder made = {{launch, destroy}, found, user, PTHREAD_MUTEX_INITIALIZER, false};
  *inquiry = mem_dup(&made, sizeof made);
  return *inquiry ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}
