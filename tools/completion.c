// `ptxvm completion`: scripts that complete commands, options and devices, and otherwise files.
#include <stdio.h>
#include <string.h>

#include "tools/commands.h"

#define DEVICES "auto gpu vm"

static void print_command_names(void) {
  for (const cli_command *const *command = all_commands; *command; command++)
    printf(" %s", (*command)->name);
}

static void print_option_names(const cli_option *option) {
  for (; option && option->name; option++) printf(" --%s", option->name);
}

// Sets `choices`, from `command`, `previous` and `current`. Bash and zsh read this part alike.
static void print_choice_logic(void) {
  puts("  local choices=\n"
       "  if [[ $previous == --device ]]; then\n"
       "    choices='" DEVICES "'\n"
       "  elif [[ -z $command || $previous == help ]]; then");
  fputs("    choices='", stdout);
  print_command_names();
  puts("'\n  elif [[ $current == -* ]]; then\n    case $command in");
  for (const cli_command *const *command = all_commands; *command; command++) {
    printf("      %s) choices='", (*command)->name);
    print_option_names((*command)->options);
    print_option_names(cli_common_options);
    puts("' ;;");
  }
  puts("    esac\n  fi");
}

static void print_bash(void) {
  puts("_ptxvm() {\n"
       "  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=\n"
       "  ((COMP_CWORD > 1)) && command=${COMP_WORDS[1]}");
  print_choice_logic();
  puts("  mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$current\")\n"
       "}\n"
       "complete -o default -F _ptxvm ptxvm");
}

static void print_zsh(void) {
  puts("#compdef ptxvm\n"
       "  local current=${words[CURRENT]} previous=${words[CURRENT - 1]} command=\n"
       "  ((CURRENT > 2)) && command=${words[2]}");
  print_choice_logic();
  puts("  if [[ -n $choices ]]; then compadd -- ${=choices}; else _files; fi");
}

static void print_fish_description(const char *text) {
  fputs(" -d '", stdout);
  for (; *text; text++) printf("%s%c", strchr("'\\", *text) ? "\\" : "", *text);
  puts("'");
}

static void print_fish_options(const char *command, const cli_option *option) {
  for (; option && option->name; option++) {
    printf("complete -c ptxvm -l %s", option->name);
    if (command) printf(" -n '__fish_seen_subcommand_from %s'", command);
    if (option->letter) printf(" -s %c", option->letter);
    if (option->value && !option->value_is_optional) fputs(" -r", stdout);
    print_fish_description(option->help);
  }
}

static void print_fish(void) {
  print_fish_options(NULL, cli_common_options);
  puts("complete -c ptxvm -l device -x -a '" DEVICES "'");
  for (const cli_command *const *command = all_commands; *command; command++) {
    printf("complete -c ptxvm -f -n __fish_use_subcommand -a %s", (*command)->name);
    print_fish_description((*command)->summary);
    print_fish_options((*command)->name, (*command)->options);
  }
}

static int run_completion(const cli_args *args) {
  static const struct {
    const char *name;
    void (*print)(void);
  } shells[] = {{"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
  for (size_t i = 0; i < COUNT_OF(shells); i++) {
    if (strcmp(shells[i].name, args->operands[0]) != 0) continue;
    shells[i].print();
    return CLI_OK;
  }
  return cli_usage_error(args, "there is no completion for '%s'", args->operands[0]);
}

const cli_command completion_command = {
    .name = "completion",
    .synopsis = "bash|zsh|fish",
    .summary = "print a shell's completion script",
    .min_operands = 1,
    .max_operands = 1,
    .run = run_completion,
};
