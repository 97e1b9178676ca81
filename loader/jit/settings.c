// Checks compile options, and reads the raw flags that the cache must understand.
#include "loader/jit/settings.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/options.h"
#include "loader/jit/raw_flags.h"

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
  TRY(check_strings(options->flags, options->flag_count, "flags"));
  TRY(jit_flags_check(options));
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
  settings->is_for_link = false;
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
