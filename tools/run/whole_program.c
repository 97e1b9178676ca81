#include "tools/run/whole_program.h"

#include <regex.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mem.h"
#include "loader/jit/settings.h"
#include "ptx/place.h"
#include "tools/nvcc.h"

// Either counts only where no "//" stands before it on its line.
bool run_is_whole_program(const char *path) {
  static const char PATTERN[] = "^([^/]|/[^/])*(\\<main[[:space:]]*\\(|<<<)";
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
static void add_flags(jit_list *flags, const ptxvm_compile_options *options,
                      const ptxvm_device_info *device) {
  jit_list_add(flags, device->is_vm ? "-ptx" : "-fatbin");
  jit_list_printf(flags, "-arch=%s", options->arch ? options->arch : device->arch);
  for (size_t i = 0; i < options->define_count; i++)
    jit_list_printf(flags, "-D%s", options->defines[i]);
  for (size_t i = 0; i < options->include_dir_count; i++)
    jit_list_printf(flags, "-I%s", options->include_dirs[i]);
  for (size_t i = 0; i < options->flag_count; i++) jit_list_add(flags, options->flags[i]);
  if (options->max_registers) jit_list_printf(flags, "-maxrregcount=%u", options->max_registers);
  if (options->fast_math) jit_list_add(flags, "-use_fast_math");
  jit_list_add(flags, options->debug ? "-G" : "-lineinfo");
}

ptxvm_status run_load_whole_program(ptxvm_context context, const char *path,
                                    const ptxvm_compile_options *options, ptxvm_module *module) {
  const ptxvm_context_info *info = NULL;
  TRY(ptxvm_context_get_info(context, &info));
  jit_list flags = {0};
  add_flags(&flags, options, info->device);
  // Taking a template's address instantiates it.
  char *use = options->name_count
                  ? mem_format("void *ptxvm_kernel = (void *)%s;\n", options->names[0])
                  : NULL;
  char output[PATH_MAX];
  int descriptor = -1;
  char *code = NULL;
  size_t size = 0;
  ptxvm_status status = nvcc_build(path, use, &flags, output, &descriptor);
  if (status == PTXVM_OK) status = file_read(output, JIT_MOST_INPUT_BYTES, &code, &size);
  ptxvm_compile_options loading = *options;
  char *name = mem_format(PTX_NAME_WITHIN, path);
  loading.file_name = name;
  if (status == PTXVM_OK) status = ptxvm_module_load(context, code, size, &loading, module);
  if (descriptor >= 0) close(descriptor);
  mem_free(name);
  mem_free(code);
  mem_free(use);
  jit_list_free(&flags);
  return status;
}
