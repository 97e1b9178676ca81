// Compiles or links, loads, and finds the kernel.
#include "tools/run/build.h"

#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/mem.h"
#include "ptx/place.h"
#include "tools/whole_program.h"

static ptxvm_status link_files(const run_plan *plan, const ptxvm_compile_options *options,
                               ptxvm_image *image) {
  size_t count = 1 + plan->linked_count;
  ptxvm_link_input *inputs = mem_calloc(count, sizeof *inputs);
  if (!inputs) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < count; i++) inputs[i].path = run_plan_file(plan, i);
  ptxvm_status status = ptxvm_image_link(inputs, count, options, image);
  mem_free(inputs);
  return status;
}

static ptxvm_status load_whole_program(const char *path, ptxvm_compile_options options,
                                       ptxvm_context context, run_build *build) {
  const ptxvm_context_info *info = NULL;
  TRY(ptxvm_context_get_info(context, &info));
  if (!options.arch) options.arch = info->device->arch;
  size_t size = 0;
  TRY(whole_program_compile(path, &options, info->device->is_vm ? "ptx" : "fatbin",
                            &build->from_nvcc, &size));
  build->from_nvcc_size = size;
  char *name = info->device->is_vm ? mem_format(PTX_NAME_WITHIN, path) : mem_strdup(path);
  options.file_name = name;
  ptxvm_status status =
      ptxvm_module_load(context, build->from_nvcc, size, &options, &build->module);
  mem_free(name);
  return status;
}

static ptxvm_status load_file(const char *path, const ptxvm_compile_options *options,
                              ptxvm_context context, run_build *build) {
  ptxvm_status status = ptxvm_module_load_file(context, path, options, &build->module);
  if (!whole_program_needs_nvcc(path, status)) return status;
  uint64_t start_ns = clock_now_ns();
  status = load_whole_program(path, *options, context, build);
  build->compile_seconds = clock_seconds_since(start_ns);
  return status;
}

static ptxvm_status load_module(const run_plan *plan, const ptxvm_compile_options *options,
                                ptxvm_context context, run_build *build) {
  const ptxvm_context_info *info = NULL;
  TRY(ptxvm_context_get_info(context, &info));
  struct stat file;
  build->can_be_repeated = stat(plan->request.path, &file) == 0 && S_ISREG(file.st_mode);
  build->options = *options;
  options = &build->options;
  build->options.line_info |= info->device->is_vm; // So that a fault names its source line.
  if (plan->linked_count == 0) return load_file(plan->request.path, options, context, build);
  build->options.arch = info->device->arch;
  build->options.output = info->device->is_vm ? PTXVM_OUTPUT_PTX : PTXVM_OUTPUT_CUBIN;
  uint64_t start_ns = clock_now_ns();
  ptxvm_image image;
  TRY(link_files(plan, options, &image));
  build->compile_seconds = clock_seconds_since(start_ns);
  ptxvm_status status = ptxvm_module_load_image(context, image, &build->module);
  ptxvm_image_release(image);
  return status;
}

static bool is_error_in_name(ptxvm_status status) {
  return status == PTXVM_ERROR_COMPILE && strcmp(ptxvm_last_error()->file, "__nv_name_map") == 0;
}

// A template is instantiated by its name. If NVRTC cannot make sense of that, the source may have
// instantiated it all the same, and otherwise the look-up will list the kernels that there are.
static ptxvm_status load_for_name(const run_plan *plan, ptxvm_context context, run_build *build) {
  const run_request *request = &plan->request;
  if (request->kernel && strchr(request->kernel, '<') && strchr(request->kernel, '\0')[-1] != ')') {
    ptxvm_compile_options options = request->compile;
    options.names = &request->kernel;
    options.name_count = 1;
    ptxvm_status status = load_module(plan, &options, context, build);
    if (!is_error_in_name(status)) return status;
    const char *message = ptxvm_last_error()->message;
    const char *reason = strstr(message, "error: ");
    cli_note("cannot instantiate %s: %s", request->kernel,
             reason ? reason + strlen("error: ") : message);
  }
  return load_module(plan, &request->compile, context, build);
}

static ptxvm_status choose_only_kernel(const run_plan *plan, const ptxvm_module_info *info,
                                       run_build *build) {
  if (info->kernel_count == 1)
    return ptxvm_module_get_function(build->module, info->kernel_symbols[0], &build->function);
  strbuf names = {0};
  for (size_t i = 0; i < info->kernel_count; i++) {
    ptxvm_function function;
    const ptxvm_function_info *kernel = NULL;
    bool found =
        ptxvm_module_get_function(build->module, info->kernel_symbols[i], &function) == PTXVM_OK &&
        ptxvm_function_get_info(function, &kernel) == PTXVM_OK;
    strbuf_printf(&names, "\n  %s", found ? kernel->signature : info->kernel_symbols[i]);
  }
  error_record(PTXVM_ERROR_INVALID_ARGUMENT,
               "%s has %zu kernels, templates aside: name one with --kernel%s", plan->request.path,
               info->kernel_count, strbuf_text(&names));
  strbuf_free(&names);
  return PTXVM_ERROR_INVALID_ARGUMENT;
}

ptxvm_status run_build_kernel(const run_plan *plan, ptxvm_context context, run_build *build) {
  *build = (run_build){0};
  TRY(load_for_name(plan, context, build));
  const ptxvm_module_info *info = NULL;
  TRY(ptxvm_module_get_info(build->module, &info));
  if (!plan->is_quiet) compile_print_warnings(info->log);
  if (info->kernel_count == 0)
    return error_set(PTXVM_ERROR_NOT_FOUND,
                     "%s has no kernel; a template becomes one when it is named with all its "
                     "arguments, as in --kernel 'scale<float, 4>'",
                     plan->request.path);
  uint64_t start_ns = clock_now_ns();
  TRY(plan->request.kernel
          ? ptxvm_module_get_function(build->module, plan->request.kernel, &build->function)
          : choose_only_kernel(plan, info, build));
  build->compile_seconds += info->compile_seconds;
  build->load_seconds = info->load_seconds + clock_seconds_since(start_ns);
  build->from_cache = info->from_cache;
  return PTXVM_OK;
}

ptxvm_status run_build_cubin(const run_plan *plan, const ptxvm_device_info *device,
                             const run_build *build, ptxvm_image *image) {
  ptxvm_compile_options options = build->options;
  options.arch = device->arch;
  options.output = PTXVM_OUTPUT_CUBIN;
  const ptxvm_link_input made = {.data = build->from_nvcc, .size = build->from_nvcc_size};
  if (made.data) return ptxvm_image_link(&made, 1, &options, image);
  if (plan->linked_count > 0) return link_files(plan, &options, image);
  return ptxvm_image_compile_file(plan->request.path, &options, image);
}
