// `ptxvm help`, and each command's --help.
#include "tools/help.h"

#include <string.h>

#include "tools/commands.h"

void help_print_overview(FILE *out) {
  fputs("usage: ptxvm COMMAND [ARGS]\n\n"
        "Runs, inspects and checks CUDA kernels, on a GPU or on the built-in PTX machine.\n\n",
        out);
  for (const cli_command *const *command = all_commands; *command; command++)
    fprintf(out, "  %-11s %s\n", (*command)->name, (*command)->summary);
  fputs("\nEvery command takes --device auto|gpu[:N]|vm, --trace and --help.\n"
        "The exit code is 0, 1 for a failure, or 2 for wrong usage.\n",
        out);
}

void help_spell_option(const cli_option *option, char text[HELP_OPTION_BYTES]) {
  const char short_form[] = {'-', option->letter, ',', ' ', '\0'};
  const char *before = option->value_is_optional ? "[=" : option->value ? " " : "";
  snprintf(text, HELP_OPTION_BYTES, "%s--%s%s%s%s", option->letter ? short_form : "", option->name,
           before, option->value ? option->value : "", option->value_is_optional ? "]" : "");
}

static void print_options(const cli_option *option) {
  for (; option && option->name; option++) {
    char spelling[HELP_OPTION_BYTES];
    help_spell_option(option, spelling);
    printf("  %-24s %s\n", spelling, option->help);
  }
}

void help_print_command(const cli_command *command) {
  printf("usage: ptxvm %s %s\n\n", command->name, command->synopsis);
  const char *text = command->description ? command->description : command->summary;
  printf("%s%s\noptions:\n", text, text[strlen(text) - 1] == '\n' ? "" : "\n");
  print_options(command->options);
  print_options(cli_common_options);
}

static int run_help(const cli_args *args) {
  if (cli_flag(args, "man")) {
    help_print_man_page();
    return CLI_OK;
  }
  if (args->operand_count == 0) {
    help_print_overview(stdout);
    return CLI_OK;
  }
  const cli_command *command = find_command(args->operands[0]);
  if (!command) return CLI_USAGE;
  help_print_command(command);
  return CLI_OK;
}

static const cli_option options[] = {
    {"man", 0, NULL, "print the manual page, in roff", false},
    {0},
};

const cli_command help_command = {
    .name = "help",
    .synopsis = "[COMMAND]",
    .summary = "list the commands, or describe one",
    .options = options,
    .max_operands = 1,
    .run = run_help,
};
