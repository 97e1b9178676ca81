#include "tools/whole_program.h"

#include <regex.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mem.h"
#include "loader/jit/settings.h"
#include "tools/nvcc.h"

// Either counts only where no "//" stands before it on its line.
bool whole_program_needs_nvcc(const char *path, ptxvm_status status) {
  static const char PATTERN[] = "^([^/]|/[^/])*(\\<main[[:space:]]*\\(|<<<)";
  if (status != PTXVM_ERROR_COMPILE) return false;
  char *text = NULL;
  regex_t pattern;
  if (regcomp(&pattern, PATTERN, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) != 0) return false;
  error_hold();
  const bool is_found = file_read(path, JIT_MOST_INPUT_BYTES, &text, NULL) == PTXVM_OK &&
                        regexec(&pattern, text, 0, NULL, 0) == 0;
  error_unhold();
  mem_free(text);
  regfree(&pattern);
  return is_found;
}

// Most of NVRTC's flags are nvcc's too.
static void add_flags(jit_list *flags, const ptxvm_compile_options *options, const char *kind) {
  jit_list_printf(flags, "-%s", kind);
  jit_list_printf(flags, "-arch=%s", options->arch);
  for (size_t i = 0; i < options->define_count; i++)
    jit_list_printf(flags, "-D%s", options->defines[i]);
  for (size_t i = 0; i < options->include_dir_count; i++)
    jit_list_printf(flags, "-I%s", options->include_dirs[i]);
  for (size_t i = 0; i < options->flag_count; i++) jit_list_add(flags, options->flags[i]);
  if (options->max_registers) jit_list_printf(flags, "-maxrregcount=%u", options->max_registers);
  if (options->optimization && !options->debug)
    jit_list_printf(flags, "-Xptxas=-O%d", (int)options->optimization - PTXVM_OPTIMIZATION_O0);
  if (options->fast_math) jit_list_add(flags, "-use_fast_math");
  jit_list_add(flags, options->debug ? "-G" : "-lineinfo");
}

ptxvm_status whole_program_compile(const char *path, const ptxvm_compile_options *options,
                                   const char *kind, char **code, size_t *size) {
  jit_list flags = {0};
  add_flags(&flags, options, kind);
  // Taking a template's address instantiates it.
  char *use = options->name_count
                  ? mem_format("void *ptxvm_kernel = (void *)%s;\n", options->names[0])
                  : NULL;
  char output[PATH_MAX];
  int descriptor = -1;
  ptxvm_status status = nvcc_build(path, use, &flags, output, &descriptor);
  if (status == PTXVM_OK) status = file_read(output, JIT_MOST_INPUT_BYTES, code, size);
  if (descriptor >= 0) close(descriptor);
  mem_free(use);
  jit_list_free(&flags);
  return status;
}
