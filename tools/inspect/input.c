// Decides whether a file is to be compiled, and how.
#include "tools/inspect/input.h"

#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"
#include "tools/packing.h"
#include "tools/whole_program.h"

enum { MOST_SOURCE_BYTES = 8 << 20 };

static bool has_extension(const char *path, const char *const *extensions) {
  const char *dot = strrchr(path, '.');
  for (; dot && *extensions; extensions++)
    if (strcasecmp(dot + 1, *extensions) == 0) return true;
  return false;
}

static const char *compiler_option_given(const cli_args *args) {
  static const cli_option compilers[] = {SOURCE_OPTIONS};
  for (size_t i = 0; i < COUNT_OF(compilers); i++)
    if (cli_flag(args, compilers[i].name)) return compilers[i].name;
  return NULL;
}

static ptxvm_status keep_target(void *target, const ptxvm_artifact_image *image) {
  if (image->arch) strbuf_puts(target, image->arch);
  return strbuf_status(target);
}

static ptxvm_status compile_by_nvcc(ptxvm_compile_options options, inspect_input *input) {
  char *code = NULL;
  size_t size = 0;
  if (!options.arch) options.arch = "sm_90";
  TRY(whole_program_compile(input->path, &options,
                            options.output == PTXVM_OUTPUT_PTX ? "ptx" : "cubin", &code, &size));
  strbuf_append(&input->made, code, size);
  mem_free(code);
  return strbuf_status(&input->made);
}

static ptxvm_status compile_for_one(const ptxvm_compile_options *options, inspect_input *input) {
  strbuf_clear(&input->made);
  strbuf_clear(&input->made_ptx);
  ptxvm_image image = {0};
  ptxvm_image_info info = {0};
  ptxvm_status status = ptxvm_image_compile_file(input->path, options, &image);
  if (!input->artifact.bits && whole_program_needs_nvcc(input->path, status))
    return compile_by_nvcc(*options, input);
  TRY(status);
  if (ptxvm_image_get_info(image, &info) == PTXVM_OK) {
    compile_print_warnings(info.log);
    strbuf_append(&input->made, info.code, info.code_size);
    if (info.ptx) strbuf_puts(&input->made_ptx, info.ptx);
  }
  ptxvm_image_release(image);
  input->ptx = input->made_ptx.length > 0 ? input->made_ptx.data : NULL;
  TRY(strbuf_status(&input->made_ptx));
  return strbuf_status(&input->made);
}

// The fatbin that `compile` would make.
static ptxvm_status compile_for_several(const cli_args *args, ptxvm_compile_options options,
                                        inspect_input *input) {
  packing all = {0};
  ptxvm_status status = PTXVM_OK;
  size_t cursor = 0;
  while (status == PTXVM_OK && (options.arch = cli_next_value(args, "arch", &cursor))) {
    status = compile_for_one(&options, input);
    if (status == PTXVM_OK)
      packing_add(&all, options.arch, input->made.data, input->made.length, input->ptx);
  }
  if (status == PTXVM_OK) status = packing_finish(&all);
  strbuf_free(&input->made);
  input->made = all.fatbin;
  input->ptx = NULL;
  all.fatbin = (strbuf){0};
  packing_free(&all);
  return status;
}

static bool has_several_arches(const cli_args *args) {
  size_t cursor = 0;
  size_t count = 0;
  while (cli_next_value(args, "arch", &cursor)) count++;
  return count > 1;
}

// PTX that is open already is assembled for its own target, unless another is named.
static ptxvm_status compile(const cli_args *args, const inspect_request *request,
                            ptxvm_compile_options options, inspect_input *input) {
  strbuf target = {0};
  const char *kernel = request->query.kernel;
  if (!input->artifact.bits && kernel && strchr(kernel, '<') && strchr(kernel, '>')) {
    options.names = &kernel;
    options.name_count = 1;
  }
  ptxvm_status status = PTXVM_OK;
  if (!options.arch && input->artifact.bits) {
    status = ptxvm_artifact_visit(input->artifact, NULL, keep_target, &target);
    options.arch = target.data;
  }
  if (status == PTXVM_OK)
    status = has_several_arches(args) && options.output == PTXVM_OUTPUT_CUBIN
                 ? compile_for_several(args, options, input)
                 : compile_for_one(&options, input);
  strbuf_free(&target);
  return status;
}

static ptxvm_status open_compiled(const inspect_request *request, inspect_input *input) {
  if (input->artifact.bits) ptxvm_artifact_release(input->artifact);
  input->artifact = (ptxvm_artifact){0};
  TRY(ptxvm_artifact_open_memory(input->made.data, input->made.length, &request->options,
                                 &input->artifact));
  return ptxvm_artifact_get_info(input->artifact, &input->info);
}

static int compile_and_open(const cli_args *args, const inspect_request *request, bool is_optional,
                            inspect_input *input) {
  arena pool = {0};
  ptxvm_compile_options options;
  int code = compile_flags_read(args, &pool, &options);
  if (code == CLI_OK) {
    options.arch = cli_flag(args, "arch") ? cli_value(args, "arch") : request->query.gpu;
    options.output = cli_flag(args, "cfg") ? PTXVM_OUTPUT_PTX : PTXVM_OUTPUT_CUBIN;
    options.line_info |= !options.debug && (cli_flag(args, "sass") || cli_flag(args, "html"));
    ptxvm_status status = compile(args, request, options, input);
    if (status != PTXVM_OK && is_optional)
      cli_note("%s: no machine code: %s", input->path, ptxvm_last_error()->message);
    else if (status == PTXVM_ERROR_INVALID_ARGUMENT)
      code = cli_usage_error(args, "%s", ptxvm_last_error()->message);
    else
      code = cli_report(status == PTXVM_OK ? open_compiled(request, input) : status);
  }
  arena_free(&pool);
  return code;
}

int inspect_input_open(const cli_args *args, const inspect_request *request, const char *path,
                       inspect_input *input) {
  *input = (inspect_input){.path = path};
  ptxvm_status status = ptxvm_artifact_open(path, &request->options, &input->artifact);
  if (status == PTXVM_OK) status = ptxvm_artifact_get_info(input->artifact, &input->info);
  if (status != PTXVM_OK) return cli_report(status);
  if (strcmp(input->info->format, "unknown") == 0 &&
      has_extension(path, (const char *[]){"cu", "cuh", NULL})) {
    ptxvm_artifact_release(input->artifact);
    input->artifact = (ptxvm_artifact){0};
    return compile_and_open(args, request, false, input);
  }
  const char *option = compiler_option_given(args);
  if (strcmp(input->info->format, "ptx") == 0 && (option || cli_flag(args, "html")))
    return compile_and_open(args, request, !option, input);
  // In a comparison, the options may be meant for the other file.
  if (option && args->operand_count == 1)
    return cli_usage_error(args, "--%s is for a .cu or PTX file, and %s is neither", option, path);
  return CLI_OK;
}

void inspect_input_close(inspect_input *input) {
  if (input->artifact.bits) ptxvm_artifact_release(input->artifact);
  strbuf_free(&input->made);
  strbuf_free(&input->made_ptx);
  *input = (inspect_input){0};
}

char *inspect_input_read_source(const char *path) {
  static const char *const extensions[] = {"cu",  "cuh", "c",   "cc",  "cpp", "cxx", "h", "hh",
                                           "hpp", "hxx", "inc", "inl", "py",  "jl",  NULL};
  struct stat info;
  char *text = NULL;
  size_t size = 0;
  if (!has_extension(path, extensions) || stat(path, &info) != 0 || !S_ISREG(info.st_mode) ||
      file_read(path, MOST_SOURCE_BYTES, &text, &size) != PTXVM_OK)
    return NULL;
  size_t mark = text_bom_length(text, size);
  memmove(text, text + mark, size - mark + 1);
  text_mend_line_ends(text);
  return text;
}
