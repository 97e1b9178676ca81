// The adapter's life: launching, running and stopping.
#include "tools/debug/adapter.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"

static void send_output(adapter *a, const char *category, const char *text) {
  if (*text)
    wire_notify(&a->wire, "output",
                json_pack("{ss so}", "category", category, "output", wire_string(text)));
}

static void on_note(void *user, const char *text) { send_output(user, "console", text); }
static void on_output(void *user, const char *text) { send_output(user, "stdout", text); }

static void on_resolved(void *user, const point *p) {
  adapter *a = user;
  wire_notify(
      &a->wire, "breakpoint",
      json_pack("{ss so}", "reason", "changed", "breakpoint", adapter_describe_point(a, p)));
}

// ---- Launching ----

static ptxvm_status initialize(adapter *a, const json_t *arguments, json_t **body) {
  a->line_shift = json_is_false(json_object_get(arguments, "linesStartAt1"));
  static const char *const abilities[] = {"supportsConfigurationDoneRequest",
                                          "supportsConditionalBreakpoints",
                                          "supportsHitConditionalBreakpoints",
                                          "supportsFunctionBreakpoints",
                                          "supportsDataBreakpoints",
                                          "supportsEvaluateForHovers",
                                          "supportsStepBack",
                                          "supportsSteppingGranularity",
                                          "supportsTerminateRequest",
                                          "supportsRestartRequest"};
  *body = json_object();
  for (size_t i = 0; i < COUNT_OF(abilities); i++)
    json_object_set_new(*body, abilities[i], json_true());
  return PTXVM_OK;
}

// A number, a string, or a list of numbers with commas between.
static void append_setting(strbuf *out, const json_t *value) {
  for (size_t i = 0; i < json_array_size(value); i++) {
    if (i > 0) strbuf_putc(out, ',');
    if (!json_is_array(json_array_get(value, i))) append_setting(out, json_array_get(value, i));
  }
  if (json_is_integer(value))
    strbuf_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
  if (json_is_real(value)) strbuf_printf(out, "%#.17g", json_real_value(value));
  if (json_is_string(value)) strbuf_puts(out, json_string_value(value));
}

static void add_word(adapter *a, const char *lead, const json_t *value) {
  strbuf word = {0};
  strbuf_puts(&word, lead);
  append_setting(&word, value);
  a->words[a->word_count] = arena_strdup(&a->pool, strbuf_text(&word));
  a->word_count += a->words[a->word_count] != NULL;
  strbuf_free(&word);
}

static bool names_grid(const json_t *words) {
  for (size_t i = 0; i < json_array_size(words); i++) {
    const char *word = json_string_value(json_array_get(words, i));
    if (word && strncmp(word, "--grid", strlen("--grid")) == 0) return true;
  }
  return false;
}

// Makes the command line that the request stands for: any option may be a member of it.
static ptxvm_status make_words(adapter *a, const json_t *arguments) {
  const json_t *program = json_object_get(arguments, "program");
  const json_t *rest = json_object_get(arguments, "args");
  a->words = arena_array(&a->pool, json_object_size(arguments) + json_array_size(rest) + 3,
                         sizeof(char *));
  if (!a->words) return PTXVM_ERROR_OUT_OF_MEMORY;
  a->word_count = 0;
  add_word(a, "debug", NULL);
  for (const cli_option *option = a->args->command->options; option->name; option++) {
    const json_t *value = json_object_get(arguments, option->name);
    char lead[64];
    snprintf(lead, sizeof lead, "--%s%s", option->name, option->value ? "=" : "");
    if (option->value ? value != NULL : json_is_true(value)) add_word(a, lead, value);
  }
  if (program && !json_object_get(arguments, "grid") && !names_grid(rest)) add_word(a, "--", NULL);
  if (program) add_word(a, "", program);
  for (size_t i = 0; i < json_array_size(rest); i++) add_word(a, "", json_array_get(rest, i));
  return PTXVM_OK;
}

static ptxvm_status set_surroundings(const json_t *arguments) {
  const char *folder = answer_text(arguments, "cwd");
  if (*folder && chdir(folder) != 0) return error_from_errno(errno, "cannot change to %s", folder);
  json_t *variables = json_object_get(arguments, "env");
  for (void *each = json_object_iter(variables); each;
       each = json_object_iter_next(variables, each)) {
    const char *value = json_string_value(json_object_iter_value(each));
    if (value) setenv(json_object_iter_key(each), value, 1);
  }
  return PTXVM_OK;
}

static ptxvm_status start_if_ready(adapter *a) {
  if (!a->is_launched || !a->is_configured || a->debuggee.is_started) return PTXVM_OK;
  return debuggee_run(&a->debuggee, a->stops_at_entry);
}

static ptxvm_status launch(adapter *a, const json_t *arguments, json_t **body) {
  (void)body;
  if (a->is_launched) return refuse("something has been launched already");
  TRY(set_surroundings(arguments));
  const cli_args *args = a->args;
  if (args->operand_count == 0) {
    TRY(make_words(a, arguments));
    cli_args_free(&a->parsed);
    if (cli_parse(args->command, (int)a->word_count, a->words, &a->parsed) != CLI_OK ||
        a->parsed.operand_count == 0)
      return refuse("the launch request needs \"program\", and \"args\" that `ptxvm debug` takes");
    args = &a->parsed;
  }
  a->debuggee.process.args = args;
  a->stops_at_entry = json_is_true(json_object_get(arguments, "stopOnEntry"));
  if (!debuggee_hold(&a->debuggee))
    return refuse("%s cannot be launched; its output says why", args->operands[0]);
  a->is_launched = true;
  points_synchronise(&a->debuggee);
  return start_if_ready(a);
}

static ptxvm_status finish_configuring(adapter *a, const json_t *arguments, json_t **body) {
  (void)arguments, (void)body;
  a->is_configured = true;
  return start_if_ready(a);
}

static ptxvm_status restart(adapter *a, const json_t *arguments, json_t **body) {
  (void)arguments, (void)body;
  return debuggee_run(&a->debuggee, a->stops_at_entry);
}

static ptxvm_status end(adapter *a, const json_t *arguments, json_t **body) {
  (void)arguments, (void)body;
  debuggee_kill(&a->debuggee);
  return PTXVM_OK;
}

static ptxvm_status pause_launch(adapter *a, const json_t *arguments, json_t **body) {
  (void)arguments, (void)body;
  if (a->debuggee.is_running) debuggee_interrupt(&a->debuggee);
  return PTXVM_OK;
}

static ptxvm_status do_nothing(adapter *a, const json_t *arguments, json_t **body) {
  (void)a, (void)arguments, (void)body;
  return PTXVM_OK;
}

// ---- Requests and events ----

// A request has a handler, or else is a motion, which may go by instructions.
static const struct request_kind {
  const char *name;
  adapter_handler *handle;
  const char *motions[2];
} kinds[] = {
    {"initialize", initialize, {0}},
    {"launch", launch, {0}},
    {"configurationDone", finish_configuring, {0}},
    {"restart", restart, {0}},
    {"terminate", end, {0}},
    {"disconnect", end, {0}},
    {"pause", pause_launch, {0}},
    {"setBreakpoints", adapter_set_breakpoints, {0}},
    {"setFunctionBreakpoints", adapter_set_function_breakpoints, {0}},
    {"setDataBreakpoints", adapter_set_data_breakpoints, {0}},
    {"dataBreakpointInfo", adapter_describe_data, {0}},
    {"setExceptionBreakpoints", do_nothing, {0}},
    {"threads", adapter_threads, {0}},
    {"stackTrace", adapter_stack, {0}},
    {"scopes", adapter_scopes, {0}},
    {"variables", adapter_variables, {0}},
    {"evaluate", adapter_evaluate, {0}},
    {"continue", NULL, {"continue", "continue"}},
    {"next", NULL, {"next", "nexti"}},
    {"stepIn", NULL, {"step", "stepi"}},
    {"stepOut", NULL, {"finish", "finish"}},
    {"stepBack", NULL, {"reverse-next", "reverse-nexti"}},
    {"reverseContinue", NULL, {"reverse-continue", "reverse-continue"}},
};

static ptxvm_status carry_out(adapter *a, const char *name, const json_t *arguments,
                              json_t **body) {
  const struct request_kind *kind = kinds;
  while (kind < kinds + COUNT_OF(kinds) && strcmp(kind->name, name) != 0) kind++;
  if (kind == kinds + COUNT_OF(kinds)) return refuse("the request \"%s\" is not supported", name);
  if (kind->handle) return kind->handle(a, arguments, body);
  if (!debuggee_is_stopped(&a->debuggee)) return refuse("the program is not stopped");
  bool continues = strstr(kind->motions[0], "continue") != NULL;
  bool is_fine = strcmp(answer_text(arguments, "granularity"), "instruction") == 0;
  *body = json_pack("{sb}", "allThreadsContinued", 1);
  return debuggee_resume(&a->debuggee, "go",
                         continues ? -1 : answer_number(arguments, "threadId") - 1,
                         kind->motions[is_fine]);
}

// False when the client has gone.
static bool serve_request(adapter *a) {
  json_t *request = wire_receive(&a->wire);
  const char *name = answer_text(request, "command");
  bool goes_on = request && strcmp(name, "disconnect") != 0;
  if (request && strcmp(answer_text(request, "type"), "response") != 0) {
    json_t *body = NULL;
    bool is_done = carry_out(a, name, json_object_get(request, "arguments"), &body) == PTXVM_OK;
    if (!is_done) json_decref(body);
    wire_respond(&a->wire, request, is_done ? NULL : ptxvm_last_error()->message,
                 is_done ? body : json_object());
    if (strcmp(name, "initialize") == 0) wire_notify(&a->wire, "initialized", NULL);
    if (strcmp(name, "terminate") == 0) wire_notify(&a->wire, "terminated", NULL);
  }
  json_decref(request);
  return goes_on;
}

// A motion that is refused has been acknowledged already, so it ends as a stop in the same place.
static void tell_of_stop(adapter *a, const json_t *stop) {
  const char *description = stop ? answer_text(stop, "description") : ptxvm_last_error()->message;
  if (stop) a->warp = answer_number(stop, "warp");
  json_t *body = json_pack("{ss si sb}", "reason", stop ? answer_text(stop, "reason") : "step",
                           "threadId", a->warp + 1, "allThreadsStopped", 1);
  if (answer_number(stop, "point"))
    json_object_set_new(body, "hitBreakpointIds", json_pack("[i]", answer_number(stop, "point")));
  if (*description) {
    json_object_set_new(body, "text", wire_string(description));
    send_output(a, "console", description);
    send_output(a, "console", "\n");
  }
  json_array_clear(a->references);
  wire_notify(&a->wire, "stopped", body);
}

// False if there is a request to serve.
static bool serve_debuggee(adapter *a) {
  json_t *stop = NULL;
  debuggee_event event = debuggee_wait(&a->debuggee, STDIN_FILENO, &stop);
  if (event == DEBUGGEE_STOPPED || event == DEBUGGEE_REFUSED) tell_of_stop(a, stop);
  if (event == DEBUGGEE_EXITED) {
    wire_notify(&a->wire, "exited", json_pack("{si}", "exitCode", a->debuggee.exit_code));
    wire_notify(&a->wire, "terminated", NULL);
  }
  json_decref(stop);
  return event != DEBUGGEE_INPUT;
}

int adapter_serve(const cli_args *args) {
  adapter a = {.args = args, .references = json_array()};
  a.console.debuggee = &a.debuggee;
  ptxvm_status status =
      debuggee_open(&a.debuggee, NULL, (debuggee_listener){on_note, on_output, on_resolved, &a});
  while (status == PTXVM_OK && !a.console.quits) {
    if (a.debuggee.is_running && !wire_has_message(&a.wire) && serve_debuggee(&a)) continue;
    if (!serve_request(&a)) break;
  }
  if (a.console.quits) wire_notify(&a.wire, "terminated", NULL);
  debuggee_close(&a.debuggee);
  console_free(&a.console);
  cli_args_free(&a.parsed);
  json_decref(a.references);
  strbuf_free(&a.wire.received);
  arena_free(&a.pool);
  return cli_report(status);
}
