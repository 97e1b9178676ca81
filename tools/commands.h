// The list of commands.
#ifndef TOOLS_COMMANDS_H
#define TOOLS_COMMANDS_H

#include "tools/cli.h"

// In the order of the help, and ended by NULL.
extern const cli_command *const all_commands[];

// NULL, after printing an error, if there is none of that name.
const cli_command *find_command(const char *name);

#endif
