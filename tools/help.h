// Help text, made from the commands' own descriptions.
#ifndef TOOLS_HELP_H
#define TOOLS_HELP_H

#include <stdio.h>

#include "tools/cli.h"

enum { HELP_OPTION_BYTES = 96 };

void help_print_overview(FILE *out);
void help_print_command(const cli_command *command);
void help_print_man_page(void);

// An option as it is typed, such as "-o, --output FILE".
void help_spell_option(const cli_option *option, char text[HELP_OPTION_BYTES]);

#endif
