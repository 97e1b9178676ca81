// The commands, which follow gdb's. An editor's console has them too.
#ifndef TOOLS_DEBUG_CONSOLE_H
#define TOOLS_DEBUG_CONSOLE_H

#include "tools/debug/debuggee.h"

enum { CONSOLE_MOST_DISPLAYS = 32 };

// Set `debuggee`, and zero the rest.
typedef struct console {
  debuggee *debuggee;
  strbuf out;
  unsigned value_count;
  char *displays[CONSOLE_MOST_DISPLAYS]; // NULL where one was taken away.
  const char *motion;                    // That is under way, and how many more times it is due.
  uint64_t repeats;
  bool is_repeatable; // The last command, by an empty line.
  bool quits;
} console;

void console_free(console *c);

// Whether the line starts with the whole name of a command, or a usual short form.
bool console_is_command(const char *line);

// Appends what it says to `out`. It may leave the debuggee running.
ptxvm_status console_execute(console *c, const char *line);

// Appends what is shown at a stop, and goes on again if the command had a count.
void console_report_stop(console *c, const json_t *stop);

const char *console_command_name(size_t index);

// ---- Between its files ----

typedef struct command command;
typedef ptxvm_status command_function(console *c, const command *self, const char *text);

struct command {
  const char *name;
  const char *short_forms; // Each between spaces.
  command_function *run;
  const char *verb;
  const char *usage;
  const char *help;
};

#define refuse(...) error_set(PTXVM_ERROR_INVALID_ARGUMENT, __VA_ARGS__)

command_function console_break, console_change_points, console_condition, console_list_points;

#endif
