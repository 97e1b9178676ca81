// ptxvm compile: CUDA C++ or PTX to PTX or a cubin, with no GPU.
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "tools/compile_flags.h"
#include "tools/packing.h"

#define FATBIN PTXVM_OUTPUT_DEFAULT // Which is a cubin for each architecture.

static const struct {
  const char *name;
  ptxvm_output output;
} KINDS[] = {{"ptx", PTXVM_OUTPUT_PTX},
             {"cubin", PTXVM_OUTPUT_CUBIN},
             {"ltoir", PTXVM_OUTPUT_LTO_IR},
             {"fatbin", FATBIN}};

static bool is_stdout(const char *path) { return !path || strcmp(path, "-") == 0; }

static int choose_output(const cli_args *args, ptxvm_output *output) {
  const char *path = cli_value(args, "output");
  const char *dot = is_stdout(path) ? ".ptx" : strrchr(path, '.');
  const char *kind = cli_value(args, "emit");
  if (!kind && dot) kind = dot + 1;
  for (size_t i = 0; kind && i < COUNT_OF(KINDS); i++) {
    if (strcmp(kind, KINDS[i].name) != 0) continue;
    *output = KINDS[i].output;
    return CLI_OK;
  }
  if (cli_value(args, "emit"))
    return cli_usage_error(args, "--emit takes ptx, cubin, fatbin or ltoir, not '%s'", kind);
  return cli_usage_error(args, "name the output .ptx, .cubin, .fatbin or .ltoir, or give --emit");
}

static const char *input_at(const cli_args *args, const char *output_path) {
  if (is_stdout(output_path)) return NULL;
  for (char **path = args->operands; *path; path++)
    if (path_is_same_file(*path, output_path)) return *path;
  return NULL;
}

static ptxvm_status build(const cli_args *args, const ptxvm_compile_options *options, arena *pool,
                          ptxvm_image *image) {
  if (args->operand_count == 1) return ptxvm_image_compile_file(args->operands[0], options, image);
  ptxvm_link_input *inputs = arena_array(pool, args->operand_count, sizeof *inputs);
  if (!inputs) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < args->operand_count; i++) inputs[i].path = args->operands[i];
  return ptxvm_image_link(inputs, args->operand_count, options, image);
}

// For a cubin, the whole log: registers and spills are what people compile one to see.
static void print_log(const cli_args *args, const ptxvm_image_info *info) {
  if (cli_flag(args, "quiet") || info->kind != PTXVM_OUTPUT_CUBIN) {
    compile_print_warnings(info->log);
  } else {
    strbuf safe = {0};
    text_append_printable_lines(&safe, info->log);
    fputs(strbuf_text(&safe), stderr);
    strbuf_free(&safe);
  }
  for (size_t i = 0; i < info->name_count && !cli_flag(args, "quiet"); i++)
    cli_note("%s is %s", info->names[i], info->lowered_names[i]);
}

static ptxvm_status deliver(const cli_args *args, const void *code, size_t size) {
  const char *path = cli_value(args, "output");
  if (!is_stdout(path)) return file_write(path, code, size);
  fwrite(code, 1, size, stdout);
  return PTXVM_OK;
}

// Into `all`, or else to the output.
static ptxvm_status compile_one(const cli_args *args, const ptxvm_compile_options *options,
                                arena *pool, packing *all) {
  ptxvm_image image = {0};
  ptxvm_image_info info = {0};
  TRY(build(args, options, pool, &image));
  ptxvm_status status = ptxvm_image_get_info(image, &info);
  if (status == PTXVM_OK) print_log(args, &info);
  if (status == PTXVM_OK && all) packing_add(all, info.arch, info.code, info.code_size, info.ptx);
  if (status == PTXVM_OK && !all) status = deliver(args, info.code, info.code_size);
  ptxvm_image_release(image);
  return status;
}

static ptxvm_status compile_all(const cli_args *args, ptxvm_compile_options *options, arena *pool) {
  size_t count = 0;
  const char **arches = cli_all_values(args, "arch", pool, &count);
  if (!arches || !options->names) return PTXVM_ERROR_OUT_OF_MEMORY;
  if (options->output != FATBIN) {
    if (count > 1)
      cli_note("warning: only the last --arch counts, %s; a .fatbin holds several", options->arch);
    return compile_one(args, options, pool, NULL);
  }
  packing all = {0};
  ptxvm_status status = PTXVM_OK;
  for (size_t i = 0; status == PTXVM_OK && i < max_u64(count, 1); i++) {
    options->arch = arches[i];
    status = compile_one(args, options, pool, &all);
  }
  if (status == PTXVM_OK) status = packing_finish(&all);
  if (status == PTXVM_OK) status = deliver(args, all.fatbin.data, all.fatbin.length);
  packing_free(&all);
  return status;
}

static int compile_with(const cli_args *args, arena *pool) {
  ptxvm_compile_options options;
  int code = compile_flags_read(args, pool, &options);
  if (code == CLI_OK) code = choose_output(args, &options.output);
  if (code != CLI_OK) return code;
  const char *overwritten = input_at(args, cli_value(args, "output"));
  if (overwritten)
    return cli_usage_error(args, "the output would replace the input %s", overwritten);
  options.arch = cli_value(args, "arch");
  options.relocatable = cli_flag(args, "relocatable");
  options.names = cli_all_values(args, "kernel", pool, &options.name_count);
  ptxvm_status status = compile_all(args, &options, pool);
  if (status == PTXVM_ERROR_INVALID_ARGUMENT)
    return cli_usage_error(args, "%s", ptxvm_last_error()->message);
  return cli_report(status);
}

static int run_compile(const cli_args *args) {
  arena pool = {0};
  int code = compile_with(args, &pool);
  arena_free(&pool);
  return code;
}

const cli_command compile_command = {
    .name = "compile",
    .synopsis = "FILE... [--arch ARCH] [-o OUT]",
    .summary = "compile CUDA C++ or PTX to PTX or a cubin, with no GPU",
    .description =
        "The output's name says what to make: .ptx, .cubin, .fatbin or .ltoir. Several files\n"
        "(sources, PTX, relocatable cubins, fatbins, LTO IR) are linked into one.\n"
        "For a cubin it prints ptxas's registers and spills.\n"
        "\n"
        "  ptxvm compile k.cu --arch sm_90 -o k.ptx\n"
        "  ptxvm compile k.cu --kernel 'scale<float, 4>' -o k.cubin\n"
        "  ptxvm compile k.cu --arch sm_80 --arch sm_90 -o k.fatbin\n"
        "  ptxvm compile main.cu helpers.cu --lto -o all.cubin\n",
    .options =
        (const cli_option[]){
            {"output", 'o', "OUT", "where to write (default: PTX on standard output)", false},
            {"arch", 0, "ARCH",
             "the target, such as sm_86 or sm_90a (default sm_90); several for a fatbin", false},
            {"emit", 0, "KIND", "ptx, cubin, fatbin or ltoir, whatever OUT is called", false},
            {"kernel", 'k', "NAME", "instantiate this template kernel; repeatable", false},
            {"relocatable", 0, NULL, "leave external symbols for a later link", false},
            {"quiet", 'q', NULL, "print only warnings and errors", false},
            DEFINE_FLAG,
            COMPILE_FLAGS,
            {0},
        },
    .min_operands = 1,
    .max_operands = CLI_ANY_NUMBER,
    .run = run_compile,
};
