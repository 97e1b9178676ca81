// The ptxvm command: picks the subcommand.
#include <stdio.h>
#include <string.h>

#include "tools/commands.h"
#include "tools/help.h"

// The common options may stand before the command's name too. Returns the name's index.
static int skip_common_options(int argc, char **argv) {
  int at = 1;
  while (at < argc &&
         (strncmp(argv[at], "--device", 8) == 0 || strncmp(argv[at], "--trace", 7) == 0))
    at += strcmp(argv[at], "--device") == 0 ? 2 : 1;
  return at;
}

static int dispatch(int argc, char **argv) {
  int at = skip_common_options(argc, argv);
  if (at >= argc) {
    help_print_overview(stderr);
    return CLI_USAGE;
  }
  char *name = argv[at];
  if (strcmp(name, "--version") == 0) {
    printf("ptxvm %s\n", ptxvm_version());
    return CLI_OK;
  }
  bool wants_help = strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0;
  const cli_command *command = find_command(wants_help ? "help" : name);
  if (!command) return CLI_USAGE;
  memmove(argv + 2, argv + 1, (size_t)(at - 1) * sizeof *argv);
  argv[1] = name;
  return cli_run(command, argc - 1, argv + 1);
}

int main(int argc, char **argv) {
  int code = dispatch(argc, argv);
  if (fflush(stdout) != 0 || ferror(stdout)) return cli_fail("cannot write to standard output");
  return code;
}
