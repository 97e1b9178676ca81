// ptxvm debug: gdb's commands for kernels on the built-in machine, forwards and backwards.
//
// process starts the child, debuggee talks to its launches and points keeps the breakpoints;
// console has the commands, and adapter serves an editor. The debugger itself is in
// vm/observe/debug.
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"
#include "tools/debug/adapter.h"
#include "tools/debug/console.h"
#include "tools/debug/editor.h"
#include "tools/run/command.h"

static void show(const char *text) {
  strbuf safe = {0};
  text_append_printable_lines(&safe, text);
  fputs(strbuf_text(&safe), stdout);
  fflush(stdout);
  strbuf_free(&safe);
}

static void show_note(void *user, const char *text) {
  (void)user;
  show(text);
}

static void show_resolved(void *user, const point *p) {
  (void)user;
  if (p->is_watch) return;
  printf("Breakpoint %d is at ", p->id);
  show(p->where);
  show("\n");
}

static void flush(console *c, ptxvm_status status) {
  show(strbuf_text(&c->out));
  strbuf_clear(&c->out);
  if (status != PTXVM_OK) cli_note("%s", ptxvm_last_error()->message);
}

static void report_exit(console *c) {
  const debuggee *d = c->debuggee;
  for (const point *p = d->points; p; p = p->next)
    if (!p->where && !p->is_disabled)
      strbuf_printf(&c->out, "No kernel that ran had %s, so %spoint %d was never set.\n", p->what,
                    p->is_watch ? "watch" : "break", p->id);
  if (d->exit_code == 0) strbuf_puts(&c->out, "[The program exited normally]\n");
  if (d->exit_code != 0)
    strbuf_printf(&c->out, "[The program exited with code %d]\n", d->exit_code);
}

static void wait_for_rest(console *c) {
  while (c->debuggee->is_running) {
    json_t *stop = NULL;
    debuggee_event event = debuggee_wait(c->debuggee, -1, &stop);
    if (event == DEBUGGEE_STOPPED) console_report_stop(c, stop);
    if (event == DEBUGGEE_EXITED) report_exit(c);
    flush(c, event == DEBUGGEE_REFUSED ? error_current_status() : PTXVM_OK);
    json_decref(stop);
  }
}

// At a terminal, an empty line repeats a step or a listing.
static int converse(debuggee *d) {
  console c = {.debuggee = d};
  bool is_terminal = editor_open(console_command_name);
  char *last = NULL;
  if (is_terminal) printf("Type \"help\" for the commands, and \"run\" or \"start\" to begin.\n");
  for (char *line; !c.quits && (line = editor_read("(ptxvm) "));) {
    bool repeats = is_terminal && !*line && c.is_repeatable && last;
    free(repeats ? line : last);
    if (!repeats) last = line;
    flush(&c, console_execute(&c, last));
    wait_for_rest(&c);
  }
  if (is_terminal && !c.quits) puts("quit");
  free(last);
  console_free(&c);
  return d->exit_code;
}

static int run_debug(const cli_args *args) {
  const char *device = cli_value(args, "device");
  if (device && strncmp(device, "gpu", 3) == 0)
    return cli_fail("the debugger needs the built-in machine; on a GPU, use cuda-gdb");
  if (cli_flag(args, "dap")) return adapter_serve(args);
  if (args->operand_count == 0)
    return cli_usage_error(args, "debug needs a kernel's file, or -- PROGRAM");
  debuggee d;
  int code = cli_report(
      debuggee_open(&d, args, (debuggee_listener){show_note, NULL, show_resolved, NULL}));
  if (code == CLI_OK) code = debuggee_hold(&d) ? converse(&d) : d.exit_code;
  debuggee_close(&d);
  return code;
}

const cli_command debug_command = {
    .name = "debug",
    .synopsis = "FILE --grid X[,Y,Z] --block X[,Y,Z] ARG... | -- PROGRAM [ARGS...]",
    .summary = "step through a kernel on the built-in machine, forwards and backwards",
    .description =
        "It takes what `run` takes, or after -- what `exec` does. Commands come from the terminal "
        "or\n"
        "from standard input, and follow gdb's: break, watch, run, continue, next, step, finish,\n"
        "reverse-next, reverse-continue, print, lanes, block, thread, info warps. \"help\" lists "
        "all.\n"
        "A source is compiled for debugging; build a PROGRAM with nvcc -G.\n"
        "\n"
        "  ptxvm debug softmax.cu --grid 4 --block 128 in=x.npy out=y.npy:f32:4x128\n"
        "  ptxvm debug --check -- ./train --steps 1\n",
    .options = (const cli_option[]){DEBUG_FLAGS, RUN_FLAGS, {0}},
    .max_operands = CLI_ANY_NUMBER,
    .run = run_debug,
};
