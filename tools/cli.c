// Parses a command's arguments with getopt_long, and prints its errors.
#include "tools/cli.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/mem.h"
#include "base/settings.h"
#include "base/text.h"
#include "tools/help.h"

enum { MOST_OPTIONS = 64, FIRST_LONG_CODE = 256 };
enum { TELLING_RUN = 4 }; // Fewer letters in common are chance.

const cli_option cli_common_options[] = {
    {"device", 0, "DEVICE", "auto (the default), gpu[:N], or vm for the built-in machine", false},
    {"trace", 0, "FILE.json", "print each call, or write a timeline that Perfetto opens", true},
    {"help", 'h', NULL, "show this help", false},
    {0},
};

static void print_safely(const char *prefix, const char *text) {
  strbuf line = {0};
  text_append_printable_lines(&line, text);
  bool ends_line = line.length && line.data[line.length - 1] == '\n';
  fflush(stdout);
  fprintf(stderr, "%s%s%s", prefix, strbuf_text(&line), ends_line ? "" : "\n");
  strbuf_free(&line);
}

PRINTF_LIKE(1, 0) static void print_message(const char *format, va_list args) {
  strbuf message = {0};
  strbuf_vprintf(&message, format, args);
  print_safely("ptxvm: ", message.failed ? "out of host memory" : strbuf_text(&message));
  strbuf_free(&message);
}

ptxvm_status cli_print_line(strbuf *text) {
  ptxvm_status status = strbuf_status(text);
  if (status == PTXVM_OK) puts(strbuf_text(text));
  strbuf_free(text);
  return status;
}

void cli_note(const char *format, ...) {
  va_list args;
  va_start(args, format);
  print_message(format, args);
  va_end(args);
}

int cli_fail(const char *format, ...) {
  va_list args;
  va_start(args, format);
  print_message(format, args);
  va_end(args);
  return CLI_FAILURE;
}

int cli_usage_error(const cli_args *args, const char *format, ...) {
  va_list values;
  va_start(values, format);
  print_message(format, values);
  va_end(values);
  const cli_command *command = args->command;
  fprintf(stderr, "usage: ptxvm %s %s\nTry 'ptxvm %s --help'.\n", command->name, command->synopsis,
          command->name);
  return CLI_USAGE;
}

int cli_report(ptxvm_status status) {
  if (status == PTXVM_OK) return CLI_OK;
  const ptxvm_error *error = ptxvm_last_error();
  const char *message = error->message[0] ? error->message : ptxvm_status_name(status);
  // A compile error's message is a line of its log.
  if (strlen(error->log) <= strlen(message) || !strstr(error->log, message))
    cli_note("%s", message);
  if (!strstr(error->message, error->log)) print_safely("", error->log);
  return CLI_FAILURE;
}

const char *cli_next_value(const cli_args *args, const char *name, size_t *cursor) {
  while (*cursor < args->setting_count) {
    const cli_setting *setting = &args->settings[(*cursor)++];
    if (strcmp(setting->option->name, name) == 0) return setting->value;
  }
  return NULL;
}

const char *cli_value(const cli_args *args, const char *name) {
  const char *last = NULL;
  size_t cursor = 0;
  for (const char *value; (value = cli_next_value(args, name, &cursor));) last = value;
  return last;
}

bool cli_flag(const cli_args *args, const char *name) { return cli_value(args, name) != NULL; }

bool cli_number(const cli_args *args, const char *name, uint64_t low, uint64_t high,
                uint64_t *value) {
  const char *text = cli_value(args, name);
  if (!text || (text_to_u64(text, value) && *value >= low && *value <= high)) return true;
  cli_usage_error(args, "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", name,
                  low, high, text);
  return false;
}

bool cli_bytes(const cli_args *args, const char *name, uint64_t low, uint64_t high,
               uint64_t *bytes) {
  const char *text = cli_value(args, name);
  if (!text || (text_to_bytes(text, bytes) && *bytes >= low && *bytes <= high)) return true;
  cli_usage_error(args,
                  "--%s takes %" PRIu64 " to %" PRIu64 " bytes, written like 4096 or 48K, not '%s'",
                  name, low, high, text);
  return false;
}

// extent = number [separator number [separator number]], where a separator is "," or "x"
bool cli_extent(const cli_args *args, const char *name, ptxvm_dim3 *extent) {
  const char *text = cli_value(args, name);
  if (!text) return true;
  *extent = (ptxvm_dim3){1, 1, 1};
  uint32_t *const parts[] = {&extent->x, &extent->y, &extent->z};
  const char *at = text;
  for (size_t i = 0; i < COUNT_OF(parts) && isdigit((unsigned char)*at); i++) {
    char *end = NULL;
    uint64_t value = strtoull(at, &end, 10);
    if (value == 0 || value > UINT32_MAX) break;
    *parts[i] = (uint32_t)value;
    if (!*end) return true;
    at = *end == ',' || *end == 'x' ? end + 1 + strspn(end + 1, " ") : "";
  }
  cli_usage_error(args, "--%s takes X, X,Y or X,Y,Z, each from 1 to %u, not '%s'", name, UINT32_MAX,
                  text);
  return false;
}

bool cli_real(const cli_args *args, const char *name, double *value) {
  const char *text = cli_value(args, name);
  if (!text || (text_to_real(text, value) && !isnan(*value))) return true;
  cli_usage_error(args, "--%s takes a number, not '%s'", name, text);
  return false;
}

// A command's options in the forms that getopt_long wants.
typedef struct option_tables {
  const cli_option *options[MOST_OPTIONS];
  struct option long_forms[MOST_OPTIONS + 1];
  char letters[2 * MOST_OPTIONS + 3];
  size_t count;
} option_tables;

static void add_options(option_tables *tables, const cli_option *list) {
  for (; list && list->name && tables->count < MOST_OPTIONS; list++, tables->count++) {
    int takes = list->value_is_optional ? optional_argument
                : list->value           ? required_argument
                                        : no_argument;
    int code = list->letter ? list->letter : FIRST_LONG_CODE + (int)tables->count;
    tables->options[tables->count] = list;
    tables->long_forms[tables->count] = (struct option){list->name, takes, NULL, code};
    if (!list->letter) continue;
    char *end = strchr(tables->letters, '\0');
    end[0] = list->letter;
    end[1] = takes == required_argument ? ':' : '\0';
  }
}

static const cli_option *option_with_code(const option_tables *tables, int code) {
  for (size_t i = 0; i < tables->count; i++)
    if (tables->long_forms[i].val == code) return tables->options[i];
  return NULL;
}

// The length of the longest run of characters that the two have in common.
static size_t longest_shared_run(const char *word, size_t word_length, const char *name) {
  size_t longest = 0;
  for (size_t start = 0; start < word_length; start++)
    while (start + longest < word_length && memmem(name, strlen(name), word + start, longest + 1))
      longest++;
  return longest;
}

// Suggests an option that is spelt alike, as ours are to nvcc's -arch and -lineinfo.
static int refuse_option(const cli_args *args, const option_tables *tables, const char *word) {
  const char *bare = word + strspn(word, "-");
  const char *nearest = NULL;
  size_t best = TELLING_RUN - 1;
  for (size_t i = 0; i < tables->count; i++) {
    const char *name = tables->options[i]->name;
    size_t run = longest_shared_run(bare, strcspn(bare, "="), name);
    if (run <= best) continue;
    best = run;
    nearest = name;
  }
  const char *command = args->command->name;
  if (!nearest) return cli_usage_error(args, "%s has no option %s", command, word);
  return cli_usage_error(args, "%s has no option %s; the nearest is --%s", command, word, nearest);
}

static bool is_operand(const cli_command *command, const option_tables *tables, const char *word) {
  if (word[0] != '-' || word[1] == '\0') return true;
  if (isdigit((unsigned char)word[1]) || word[1] == '.') return true;
  if (strcasecmp(word, "-inf") == 0 || strcasecmp(word, "-nan") == 0) return true;
  return command->dash_operands && word[1] != '-' &&
         (word[2] || !option_with_code(tables, word[1]));
}

static int parse(cli_args *args, int argc, char **argv) {
  const cli_command *command = args->command;
  option_tables tables = {.letters = "+:"};
  optind = 1;
  add_options(&tables, command->options);
  add_options(&tables, cli_common_options);
  for (bool only_operands = false; optind < argc;) {
    const char *word = argv[optind];
    if (only_operands || is_operand(command, &tables, word)) {
      args->operands[args->operand_count++] = argv[optind++];
      only_operands |= command->options_end_at_operand;
    } else if (strcmp(word, "--") == 0) {
      only_operands = true;
      args->starts_after_dashes = args->operand_count == 0;
      optind++;
    } else {
      int code = getopt_long(argc, argv, tables.letters, tables.long_forms, NULL);
      const cli_option *option = option_with_code(&tables, code);
      if (code == ':') return cli_usage_error(args, "%s needs a value", word);
      if (!option) return refuse_option(args, &tables, word);
      args->settings[args->setting_count++] = (cli_setting){option, optarg ? optarg : ""};
    }
  }
  return CLI_OK;
}

static bool is_device_name(const char *name) {
  uint64_t index;
  const char *rest = strncmp(name, "gpu", 3) == 0  ? name + 3
                     : strncmp(name, "vm", 2) == 0 ? name + 2
                                                   : NULL;
  if (!rest) return strcmp(name, "auto") == 0;
  return rest[0] == '\0' || (rest[0] == ':' && text_to_u64(rest + 1, &index));
}

// The library reads these from the environment, and so do the programs that a command starts.
static int apply_common_options(const cli_args *args) {
  const char *device = cli_value(args, "device");
  const char *trace = cli_value(args, "trace");
  if (device && !is_device_name(device))
    return cli_usage_error(args, "--device takes auto, gpu, gpu:N or vm, not '%s'", device);
  double seconds = 0;
  if (setting_seconds("PTXVM_TIMEOUT", &seconds) != PTXVM_OK)
    return cli_usage_error(args, "%s", ptxvm_last_error()->message);
  if (device) setenv("PTXVM_DEVICE", device, 1);
  if (trace) setenv("PTXVM_TRACE", trace[0] ? trace : "1", 1);
  return CLI_OK;
}

static int run_parsed(const cli_args *args) {
  const cli_command *command = args->command;
  if (cli_flag(args, "help")) {
    help_print_command(command);
    return CLI_OK;
  }
  if (args->operand_count < command->min_operands)
    return cli_usage_error(args, "%s needs more arguments", command->name);
  if (args->operand_count > command->max_operands)
    return cli_usage_error(args, "unexpected argument '%s'", args->operands[command->max_operands]);
  int code = apply_common_options(args);
  return code == CLI_OK ? command->run(args) : code;
}

int cli_parse(const cli_command *command, int argc, char **argv, cli_args *args) {
  size_t letters = 0; // In "-abc", each letter is a setting.
  for (int i = 0; i < argc; i++) letters += strlen(argv[i]);
  *args = (cli_args){
      .command = command,
      .operands = mem_calloc((size_t)argc, sizeof(char *)),
      .settings = mem_calloc(letters, sizeof(cli_setting)),
  };
  return args->operands && args->settings ? parse(args, argc, argv)
                                          : cli_report(PTXVM_ERROR_OUT_OF_MEMORY);
}

void cli_args_free(cli_args *args) {
  mem_free(args->operands);
  mem_free(args->settings);
}

int cli_run(const cli_command *command, int argc, char **argv) {
  cli_args args;
  int code = cli_parse(command, argc, argv, &args);
  if (code == CLI_OK) code = run_parsed(&args);
  cli_args_free(&args);
  return code;
}
