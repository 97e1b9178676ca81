// Finds and runs commands. Most are requests to the launch, which words their answers.
#include "tools/debug/console.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/text.h"

void console_free(console *c) {
  for (size_t i = 0; i < CONSOLE_MOST_DISPLAYS; i++) mem_free(c->displays[i]);
  strbuf_free(&c->out);
}

static ptxvm_status check_stopped(const console *c) {
  if (debuggee_is_stopped(c->debuggee)) return PTXVM_OK;
  return refuse(c->debuggee->is_running ? "the program is running"
                                        : "the program is not being run; use \"run\" or \"start\"");
}

static ptxvm_status append_answer(console *c, const char *lead, const char *verb,
                                  const char *text) {
  json_t *answer = debuggee_ask(c->debuggee, verb, -1, -1, text);
  if (!answer) return error_current_status();
  strbuf_puts(&c->out, lead);
  text_append_printable_lines(&c->out, answer_text(answer, "text"));
  if (c->out.length > 0 && c->out.data[c->out.length - 1] != '\n') strbuf_putc(&c->out, '\n');
  json_decref(answer);
  return PTXVM_OK;
}

static ptxvm_status ask(console *c, const command *self, const char *text) {
  TRY(check_stopped(c));
  return append_answer(c, "", self->verb, text);
}

static ptxvm_status print(console *c, const command *self, const char *text) {
  char lead[32];
  TRY(check_stopped(c));
  snprintf(lead, sizeof lead, "$%u = ", c->value_count + 1);
  TRY(append_answer(c, lead, self->verb, text));
  c->value_count++;
  return PTXVM_OK;
}

static ptxvm_status list(console *c, const command *self, const char *text) {
  debuggee_hold(c->debuggee);
  c->is_repeatable = !*text;
  if (c->debuggee->channel.fd < 0)
    return refuse("a program's source is known once a kernel has started; use \"start\"");
  return append_answer(c, "", self->verb, text);
}

// `verb` has the sign of the distance.
static ptxvm_status move_frame(console *c, const command *self, const char *text) {
  char distance[32];
  TRY(check_stopped(c));
  snprintf(distance, sizeof distance, "%s%.20s", self->verb, *text ? text : "1");
  return append_answer(c, "", "frame", distance);
}

static ptxvm_status run(console *c, const command *self, const char *text) {
  if (*text) return refuse("%s takes no arguments: they are those of `ptxvm debug`", self->name);
  return debuggee_run(c->debuggee, strcmp(self->name, "start") == 0);
}

static ptxvm_status go(console *c, const command *self, const char *text) {
  uint64_t count = 1;
  if (*text && (!text_to_u64(text, &count) || count == 0))
    return refuse("%s takes only a count", self->name);
  TRY(check_stopped(c));
  c->motion = self->name;
  c->repeats = count - 1;
  c->is_repeatable = true;
  return debuggee_resume(c->debuggee, "go", -1, self->name);
}

static ptxvm_status focus(console *c, const command *self, const char *text) {
  TRY(check_stopped(c));
  return debuggee_resume(c->debuggee, self->verb, -1, text);
}

static ptxvm_status focus_warp(console *c, const command *self, const char *text) {
  uint64_t warp = 0;
  char thread[32];
  if (!text_to_u64(text, &warp) || warp > 31) return refuse("warp needs a number from 0 to 31");
  snprintf(thread, sizeof thread, "%" PRIu64, 32 * warp);
  return focus(c, self, thread);
}

static ptxvm_status show_display(console *c, size_t index) {
  const char *expression = c->displays[index];
  char *lead = mem_format("%zu: %s = ", index + 1, expression);
  ptxvm_status status =
      lead ? append_answer(c, lead, "print", expression) : PTXVM_ERROR_OUT_OF_MEMORY;
  mem_free(lead);
  return status;
}

static ptxvm_status display(console *c, const command *self, const char *text) {
  (void)self;
  size_t index = 0;
  while (index < CONSOLE_MOST_DISPLAYS && c->displays[index]) index++;
  if (!*text || index == CONSOLE_MOST_DISPLAYS)
    return refuse("display needs an expression, and shows up to %d", CONSOLE_MOST_DISPLAYS);
  if (!(c->displays[index] = mem_strdup(text))) return PTXVM_ERROR_OUT_OF_MEMORY;
  return debuggee_is_stopped(c->debuggee) ? show_display(c, index) : PTXVM_OK;
}

static ptxvm_status undisplay(console *c, const command *self, const char *text) {
  (void)self;
  uint64_t number = 0;
  if (*text && (!text_to_u64(text, &number) || number - 1 >= CONSOLE_MOST_DISPLAYS ||
                !c->displays[number - 1]))
    return refuse("there is no display number %s", text);
  for (size_t i = 0; i < CONSOLE_MOST_DISPLAYS; i++) {
    if (number != 0 && i != number - 1) continue;
    mem_free(c->displays[i]);
    c->displays[i] = NULL;
  }
  return PTXVM_OK;
}

static ptxvm_status show_launch(console *c, const command *self, const char *text) {
  (void)self, (void)text;
  TRY(check_stopped(c));
  strbuf_printf(&c->out, "%s\n", c->debuggee->launch);
  return PTXVM_OK;
}

static ptxvm_status end(console *c, const command *self, const char *text) {
  (void)text;
  c->quits = strcmp(self->name, "quit") == 0;
  debuggee_kill(c->debuggee);
  return PTXVM_OK;
}

static command_function help, info;

static const command topics[] = {
    {"warps", " threads ", ask, "warps", "",
     "where each warp of the block stands, and what it waits for"},
    {"locals", "", ask, "locals", "", "the frame's variables"},
    {"args", "", ask, "arguments", "", "the frame's parameters"},
    {"registers", " r ", ask, "registers", "", "the frame's PTX registers"},
    {"breakpoints", " b watchpoints ", console_list_points, "", "",
     "the breakpoints and watchpoints"},
    {"kernel", "", show_launch, "", "", "the launch in hand"},
    {0},
};

static const command commands[] = {
    {"break", " b br ", console_break, "", "PLACE [if EXPRESSION]",
     "stop at LINE, FILE:LINE, ptx:LINE, a kernel or a function"},
    {"tbreak", " tb ", console_break, "", "PLACE [if EXPRESSION]", "the same, once"},
    {"watch", " wa ", console_break, "", "EXPRESSION",
     "stop when that shared or global memory changes"},
    {"delete", " d ", console_change_points, "", "[NUMBER...]", "take breakpoints away"},
    {"disable", " dis ", console_change_points, "", "[NUMBER...]", "turn them off"},
    {"enable", "", console_change_points, "", "[NUMBER...]", "turn them on"},
    {"condition", "", console_condition, "", "NUMBER [EXPRESSION]",
     "change a breakpoint's condition"},
    {"ignore", "", console_condition, "", "NUMBER COUNT", "pass its next hits"},
    {"run", " r ", run, "", "", "start from the beginning"},
    {"start", "", run, "", "", "the same, and stop in the first kernel"},
    {"continue", " c cont ", go, "", "[COUNT]", "go on to the next breakpoint"},
    {"next", " n ", go, "", "[COUNT]", "take the thread to its next line"},
    {"step", " s ", go, "", "[COUNT]", "the same, into calls"},
    {"finish", " fin ", go, "", "", "run until the function returns"},
    {"advance", " until u ", console_break, "", "PLACE", "run to a place"},
    {"nexti", " ni ", go, "", "[COUNT]", "go one PTX instruction"},
    {"stepi", " si ", go, "", "[COUNT]", "the same, into calls"},
    {"reverse-continue", " rc ", go, "", "[COUNT]", "go back to the last breakpoint or watchpoint"},
    {"reverse-next", " rn ", go, "", "[COUNT]", "go back a line"},
    {"reverse-step", " rs ", go, "", "[COUNT]", "the same, into calls"},
    {"reverse-finish", "", go, "", "", "go back to the call of the function"},
    {"reverse-nexti", " rni ", go, "", "[COUNT]", "go back one PTX instruction"},
    {"reverse-stepi", " rsi ", go, "", "[COUNT]", "the same, into calls"},
    {"block", "", focus, "block", "[X[,Y,Z]]", "move the focus to a block"},
    {"thread", " t ", focus, "thread", "[X[,Y,Z]]", "move the focus to a thread of the block"},
    {"warp", "", focus_warp, "thread", "NUMBER", "move the focus to a warp's first thread"},
    {"print", " p ", print, "print", "[/x] EXPRESSION",
     "show a value; a[0]@8 gives eight elements"},
    {"lanes", "", ask, "lanes", "[/x] EXPRESSION", "show it across the warp"},
    {"display", "", display, "", "EXPRESSION", "show it at every stop"},
    {"undisplay", "", undisplay, "", "[NUMBER]", "show it no longer"},
    {"ptype", " whatis ", ask, "type", "EXPRESSION", "show its type"},
    {"list", " l ", list, "list", "[PLACE[,LINE]]", "show the source"},
    {"disassemble", " disas ", ask, "disassemble", "", "show the PTX"},
    {"backtrace", " bt where ", ask, "backtrace", "", "show the thread's calls"},
    {"frame", " f ", ask, "frame", "[NUMBER]", "choose one of them"},
    {"up", "", move_frame, "+", "[COUNT]", "choose its caller"},
    {"down", "", move_frame, "-", "[COUNT]", "choose what it called"},
    {"info", " i ", info, "", "TOPIC", "show one of those below"},
    {"kill", " k ", end, "", "", "end the program"},
    {"help", " h ", help, "", "[COMMAND]", "show this"},
    {"quit", " q exit ", end, "", "", "leave the debugger"},
    {0},
};

const char *console_command_name(size_t index) { return commands[index].name; }

static size_t word_length(const char *line) { return strcspn(line, " \t/"); }

static bool is_named(const command *each, const char *word, size_t length) {
  if (strlen(each->name) == length && strncmp(each->name, word, length) == 0) return true;
  for (const char *at = each->short_forms; length > 0 && (at = strchr(at, ' ')); at++)
    if (strncmp(at + 1, word, length) == 0 && at[1 + length] == ' ') return true;
  return false;
}

// By its name, a short form, or a start that no other has.
static ptxvm_status find(const command *table, const char *line, const command **found) {
  size_t length = word_length(line);
  unsigned count = 0;
  for (const command *each = table; each->name; each++) {
    bool is_exact = is_named(each, line, length);
    if (!is_exact && strncmp(each->name, line, length) != 0) continue;
    *found = each;
    if (is_exact) return PTXVM_OK;
    count++;
  }
  if (count == 1) return PTXVM_OK;
  return refuse("%s command \"%s%.*s\"; try \"help\"", count ? "ambiguous" : "unknown",
                table == topics ? "info " : "", (int)min_u64(length, 80), line);
}

static ptxvm_status run_from(console *c, const command *table, const char *line) {
  const command *found = NULL;
  TRY(find(table, line, &found));
  line += word_length(line);
  return found->run(c, found, line + strspn(line, " \t"));
}

static ptxvm_status info(console *c, const command *self, const char *text) {
  (void)self;
  if (strncmp(text, "cuda ", 5) == 0) text += 5;
  return run_from(c, topics, text);
}

static void append_help(console *c, const char *lead, const command *each) {
  enum { USAGE_WIDTH = 31 };
  int width = USAGE_WIDTH - (int)(strlen(lead) + strlen(each->name));
  strbuf_printf(&c->out, "  %s%s %-*s %s\n", lead, each->name, width, each->usage, each->help);
}

static ptxvm_status help(console *c, const command *self, const char *text) {
  (void)self;
  const command *only = NULL;
  if (*text) TRY(find(commands, text, &only));
  for (const command *each = commands; each->name; each++) {
    if (only && each != only) continue;
    append_help(c, "", each);
    for (const command *topic = topics; each->run == info && topic->name; topic++)
      append_help(c, "info ", topic);
  }
  return PTXVM_OK;
}

bool console_is_command(const char *line) {
  for (const command *each = commands; each->name; each++)
    if (is_named(each, line, word_length(line))) return true;
  return false;
}

ptxvm_status console_execute(console *c, const char *line) {
  line += strspn(line, " \t");
  size_t length = strlen(line);
  while (length > 0 && strchr(" \t", line[length - 1])) length--;
  c->is_repeatable = false;
  c->repeats = 0;
  if (length == 0 || *line == '#') return PTXVM_OK;
  char *trimmed = mem_strndup(line, length);
  ptxvm_status status = trimmed ? run_from(c, commands, trimmed) : PTXVM_ERROR_OUT_OF_MEMORY;
  mem_free(trimmed);
  return status;
}

void console_report_stop(console *c, const json_t *stop) {
  const char *expected = c->motion && strstr(c->motion, "continue") ? "breakpoint" : "step";
  bool goes_on = c->repeats > 0 && strstr(answer_text(stop, "reason"), expected) &&
                 !strstr(answer_text(stop, "description"), "No more");
  text_append_printable_lines(&c->out, answer_text(stop, "text"));
  for (size_t i = 0; i < CONSOLE_MOST_DISPLAYS; i++)
    if (c->displays[i]) (void)show_display(c, i); // Its variables may be out of scope.
  c->repeats = goes_on ? c->repeats - 1 : 0;
  if (goes_on) debuggee_resume(c->debuggee, "go", -1, c->motion);
}
