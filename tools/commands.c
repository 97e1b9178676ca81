// The list of commands. NAME is defined in its own file, as `const cli_command NAME_command`.
#include "tools/commands.h"

#include <string.h>

// clang-format off
#define COMMANDS(COMMAND) \
  /* Arrays. */ \
  COMMAND(demo) \
  COMMAND(bench) \
  COMMAND(transpose) \
  COMMAND(map) \
  COMMAND(reduce) \
  /* Kernels and programs. */ \
  COMMAND(compile) \
  COMMAND(run) \
  COMMAND(exec) \
  COMMAND(debug) \
  COMMAND(tune) \
  /* Files. */ \
  COMMAND(inspect) \
  COMMAND(diff) \
  /* The machine in hand. */ \
  COMMAND(devices) \
  COMMAND(cache) \
  /* The command itself. */ \
  COMMAND(completion) \
  COMMAND(help)
// clang-format on

#define DECLARE(name) extern const cli_command name##_command;
#define ADDRESS(name) &name##_command,

COMMANDS(DECLARE)

const cli_command *const all_commands[] = {COMMANDS(ADDRESS) NULL};

const cli_command *find_command(const char *name) {
  for (const cli_command *const *command = all_commands; *command; command++)
    if (strcmp((*command)->name, name) == 0) return *command;
  cli_note("there is no command '%s'; 'ptxvm help' lists them", name);
  return NULL;
}
