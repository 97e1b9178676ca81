// Checks compile options, and reads the raw flags that the cache must understand.
#include "loader/jit/settings.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/options.h"

enum { MOST_REGISTERS = 255 };

static bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

static ptxvm_status check_strings(const char *const *items, size_t count, const char *field) {
  for (size_t i = 0; i < count; i++)
    if (!items || !items[i] || !items[i][0])
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "compile option %s[%zu] is NULL or empty",
                       field, i);
  return PTXVM_OK;
}

static ptxvm_status check_headers(const ptxvm_header *headers, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!headers || !headers[i].name || !headers[i].name[0] || !headers[i].text)
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                       "compile option headers[%zu] needs a name and a text", i);
    for (size_t earlier = 0; earlier < i; earlier++)
      if (strcmp(headers[earlier].name, headers[i].name) == 0)
        return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "two headers in memory are called %s",
                         headers[i].name);
  }
  return PTXVM_OK;
}

// An image says what it is and what it is for, so a raw flag must not change either.
static ptxvm_status check_flags(const char *const *flags, size_t count) {
  static const char *const RESERVED[] = {"-arch", "--gpu-architecture", "-dlto",
                                         "--dlink-time-opt"};
  TRY(check_strings(flags, count, "flags"));
  for (size_t i = 0; i < count; i++)
    for (size_t r = 0; r < COUNT_OF(RESERVED); r++)
      if (starts_with(flags[i], RESERVED[r]))
        return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                         "%s cannot be a raw flag: use the arch or lto option", flags[i]);
  return PTXVM_OK;
}

static ptxvm_status check_values(const ptxvm_compile_options *options) {
  if ((unsigned)options->output > PTXVM_OUTPUT_LTO_IR)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%d is not a ptxvm_output",
                     (int)options->output);
  if ((unsigned)options->optimization > PTXVM_OPTIMIZATION_O3)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%d is not a ptxvm_optimization",
                     (int)options->optimization);
  if (options->max_registers > MOST_REGISTERS)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "a limit of %u registers is more than the %d that a thread can have",
                     options->max_registers, MOST_REGISTERS);
  TRY(check_strings(options->defines, options->define_count, "defines"));
  TRY(check_strings(options->include_dirs, options->include_dir_count, "include_dirs"));
  TRY(check_strings(options->names, options->name_count, "names"));
  TRY(check_flags(options->flags, options->flag_count));
  return check_headers(options->headers, options->header_count);
}

static ptxvm_status settle_target(jit_settings *settings) {
  ptxvm_compile_options *options = &settings->options;
  const char *name = options->arch && options->arch[0] ? options->arch : "sm_90";
  image_arch arch;
  if (!image_arch_parse(name, &arch))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "'%s' is not an architecture such as sm_86 or sm_90a", name);
  settings->arch = image_arch_format(arch);
  if (options->output == PTXVM_OUTPUT_DEFAULT)
    options->output = starts_with(name, "compute_") ? PTXVM_OUTPUT_PTX : PTXVM_OUTPUT_CUBIN;
  return PTXVM_OK;
}

ptxvm_status jit_settings_read(const ptxvm_compile_options *given, jit_settings *settings) {
  ptxvm_compile_options *options = &settings->options;
  TRY(OPTIONS_READ(options, given, ptxvm_compile_options, no_cache));
  TRY(check_values(options));
  if (!options->file_name || !options->file_name[0]) options->file_name = "kernel.cu";
  return settle_target(settings);
}

void jit_settings_digest(const jit_settings *settings, jit_digest *digest) {
  const ptxvm_compile_options *o = &settings->options;
  const uint32_t numbers[] = {o->output, o->optimization, o->max_registers, o->line_info,
                              o->debug,  o->fast_math,    o->relocatable,   o->lto};
  jit_digest_add(digest, numbers, sizeof numbers);
  jit_digest_add_text(digest, settings->arch.text);
  jit_digest_add_text(digest, o->file_name);
  jit_digest_add_texts(digest, o->defines, o->define_count);
  jit_digest_add_texts(digest, o->include_dirs, o->include_dir_count);
  jit_digest_add_texts(digest, o->names, o->name_count);
  jit_digest_add_texts(digest, o->flags, o->flag_count);
  // Line information holds absolute paths, and a raw flag may ask for it.
  char folder[PATH_MAX];
  if ((o->line_info || o->debug || o->flag_count > 0) && getcwd(folder, sizeof folder))
    jit_digest_add_text(digest, folder);
}

// If flags[*at] is this option, gives its value: from "-Ix", "-I x", "-I=x" or the next flag.
static const char *flag_value(const ptxvm_compile_options *options, size_t *at,
                              const char *short_name, const char *long_name) {
  const char *flag = options->flags[*at];
  const char *name = starts_with(flag, long_name) ? long_name : short_name;
  if (!starts_with(flag, name)) return NULL;
  const char *value = flag + strlen(name);
  if (!value[0] && *at + 1 < options->flag_count) value = options->flags[++*at];
  return value + strspn(value, "= ");
}

static bool uses_other_files(const char *flag) {
  return flag[0] == '-' && (strstr(flag, "-pch") || strstr(flag, "-options-file") ||
                            strstr(flag, "-optf") || strstr(flag, "-time"));
}

static void read_flag(const ptxvm_compile_options *options, size_t *at, jit_preprocessing *result) {
  const struct {
    const char *short_name, *long_name;
    jit_list *values;
  } kinds[] = {
      {"-I", "--include-path", &result->include_dirs},
      {"-include", "--pre-include", &result->pre_includes},
      {"-D", "--define-macro", &result->defines},
  };
  for (size_t k = 0; k < COUNT_OF(kinds); k++) {
    const char *value = flag_value(options, at, kinds[k].short_name, kinds[k].long_name);
    if (!value) continue;
    jit_list_add(kinds[k].values, value);
    return;
  }
  result->uses_other_files |= uses_other_files(options->flags[*at]);
}

ptxvm_status jit_preprocessing_read(const jit_settings *settings, jit_preprocessing *result) {
  const ptxvm_compile_options *options = &settings->options;
  *result = (jit_preprocessing){0};
  jit_list_add_all(&result->include_dirs, options->include_dirs, options->include_dir_count);
  jit_list_add_all(&result->defines, options->defines, options->define_count);
  for (size_t i = 0; i < options->flag_count; i++) read_flag(options, &i, result);
  TRY(jit_list_status(&result->include_dirs));
  TRY(jit_list_status(&result->pre_includes));
  return jit_list_status(&result->defines);
}

void jit_preprocessing_free(jit_preprocessing *preprocessing) {
  jit_list_free(&preprocessing->include_dirs);
  jit_list_free(&preprocessing->pre_includes);
  jit_list_free(&preprocessing->defines);
}
