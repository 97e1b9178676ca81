// From the command line to ptxvm_compile_options.
#include "tools/compile_flags.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum { MOST_REGISTERS = 255, HIGHEST_LEVEL = 3 };

const char **cli_all_values(const cli_args *args, const char *name, arena *pool, size_t *count) {
  const char **values = (const char **)arena_array(pool, args->setting_count + 1, sizeof *values);
  *count = 0;
  for (size_t cursor = 0; values && (values[*count] = cli_next_value(args, name, &cursor));)
    ++*count;
  return values;
}

int compile_flags_read(const cli_args *args, arena *pool, ptxvm_compile_options *options) {
  uint64_t registers = 0;
  uint64_t level = 0;
  if (!cli_number(args, "max-registers", 1, MOST_REGISTERS, &registers) ||
      !cli_number(args, "optimize", 0, HIGHEST_LEVEL, &level))
    return CLI_USAGE;
  *options = (ptxvm_compile_options){
      .size = sizeof *options,
      .max_registers = (unsigned)registers,
      .line_info = cli_flag(args, "line-info"),
      .debug = cli_flag(args, "debug"),
      .fast_math = cli_flag(args, "fast-math"),
      .lto = cli_flag(args, "lto"),
      .no_cache = cli_flag(args, "no-cache"),
  };
  if (cli_value(args, "optimize"))
    options->optimization = (ptxvm_optimization)(PTXVM_OPTIMIZATION_O0 + level);
  options->defines = cli_all_values(args, "define", pool, &options->define_count);
  options->include_dirs = cli_all_values(args, "include-dir", pool, &options->include_dir_count);
  options->flags = cli_all_values(args, "nvrtc", pool, &options->flag_count);
  bool complete = options->defines && options->include_dirs && options->flags;
  return cli_report(complete ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY);
}

static bool is_statistic(const char *line) {
  static const char *const STARTS[] = {"ptxas info", "ptxas         .", "info    :", "    0 bytes"};
  for (size_t i = 0; i < COUNT_OF(STARTS); i++)
    if (strncmp(line, STARTS[i], strlen(STARTS[i])) == 0) return true;
  return false;
}

void compile_print_warnings(const char *log) {
  if (!strcasestr(log, "warning")) return;
  strbuf kept = {0};
  for (const char *line = log; *line;) {
    size_t length = strcspn(line, "\n");
    if (!is_statistic(line)) strbuf_printf(&kept, "%.*s\n", (int)length, line);
    line += length + (line[length] == '\n');
  }
  strbuf safe = {0};
  text_append_printable_lines(&safe, strbuf_text(&kept));
  fputs(strbuf_text(&safe), stderr);
  strbuf_free(&safe);
  strbuf_free(&kept);
}
