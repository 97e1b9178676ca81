// The command line. Each command describes itself in one struct, which drives parsing, --help, the
// man page and shell completion. Every command also takes --device, --trace and --help.
#ifndef TOOLS_CLI_H
#define TOOLS_CLI_H

#include <ptxvm/driver.h>

#include "base/strbuf.h"

enum { CLI_OK = 0, CLI_FAILURE = 1, CLI_USAGE = 2 }; // The exit codes.

typedef struct cli_option {
  const char *name;  // Without the dashes. NULL ends a list.
  char letter;       // The short form, or 0.
  const char *value; // What it takes, such as "FILE", or NULL for a flag.
  const char *help;
  bool value_is_optional; // Then only --name=VALUE gives one.
} cli_option;

typedef struct cli_setting {
  const cli_option *option;
  const char *value; // "" where none was given.
} cli_setting;

typedef struct cli_args {
  const struct cli_command *command;
  char **operands; // Ended by NULL.
  size_t operand_count;
  cli_setting *settings; // In the order given.
  size_t setting_count;
  bool starts_after_dashes; // "--" came before the first operand.
} cli_args;

#define CLI_ANY_NUMBER SIZE_MAX

typedef struct cli_command {
  const char *name;
  const char *synopsis;    // What follows the name, such as "IN.npy OUT.npy [--axes LIST]".
  const char *summary;     // One line.
  const char *description; // Paragraphs, already wrapped; indented lines are examples. May be NULL.
  const cli_option *options; // May be NULL.
  size_t min_operands;
  size_t max_operands;
  bool options_end_at_operand;      // What follows the first operand belongs to another program.
  bool dash_operands;               // "-a*b" is an operand. Negative numbers always are.
  int (*run)(const cli_args *args); // Returns the exit code.
} cli_command;

extern const cli_option cli_common_options[];

// Parses the command's own arguments (argv[0] is its name) and runs it.
int cli_run(const cli_command *command, int argc, char **argv);

// Only parses them, and returns an exit code. Free `args` in either case.
int cli_parse(const cli_command *command, int argc, char **argv, cli_args *args);
void cli_args_free(cli_args *args);

// An option's last value, or NULL if it was not given.
const char *cli_value(const cli_args *args, const char *name);
bool cli_flag(const cli_args *args, const char *name);

// A repeated option's values in turn, then NULL. Start with `*cursor` at 0.
const char *cli_next_value(const cli_args *args, const char *name, size_t *cursor);

// Read an option's value, if it was given, into `*value`. False after printing a usage error.
bool cli_number(const cli_args *args, const char *name, uint64_t low, uint64_t high,
                uint64_t *value);
bool cli_bytes(const cli_args *args, const char *name, uint64_t low, uint64_t high,
               uint64_t *bytes);
bool cli_extent(const cli_args *args, const char *name, ptxvm_dim3 *extent);
bool cli_real(const cli_args *args, const char *name, double *value);

// Prints the text and a newline on stdout, and frees it.
ptxvm_status cli_print_line(strbuf *text);

// These print "ptxvm: ..." on stderr, with control codes escaped.
void cli_note(const char *format, ...) PRINTF_LIKE(1, 2);
int cli_fail(const char *format, ...) PRINTF_LIKE(1, 2); // Returns CLI_FAILURE.
int cli_usage_error(const cli_args *args, const char *format, ...) PRINTF_LIKE(2, 3); // CLI_USAGE.

// The exit code for `status`. After a failure it first prints ptxvm_last_error, with its log.
int cli_report(ptxvm_status status);

#endif
