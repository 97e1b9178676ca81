// The ways to make a module: from source, bytes, a file, a compiled image or a raw CUmodule.
#include "base/clock.h"
#include "base/file.h"
#include "base/options.h"
#include "base/watching.h"
#include "loader/image/image.h"
#include "loader/jit/libdevice.h"
#include "loader/jit/source.h"
#include "ptx/place.h"
#include "runtime/driver/module.h"

#define LARGEST_FILE_BYTES ((size_t)2 << 30)

// What is known of a module before the driver sees it.
typedef struct recipe {
  ptxvm_compile_options options;
  code_input input;
  const ptxvm_image_info *image; // If it was compiled here.
  const char *source;
  double compile_seconds;
} recipe;

static ptxvm_status start_recipe(recipe *plan, const ptxvm_compile_options *options) {
  *plan = (recipe){0};
  TRY(OPTIONS_READ(&plan->options, options, ptxvm_compile_options, no_cache));
  plan->input.options = &plan->options;
  plan->input.name = plan->options.file_name ? plan->options.file_name : "the module";
  return PTXVM_OK;
}

static ptxvm_status keep_lowered_names(rt_code *code, const ptxvm_image_info *image) {
  code->lowered = arena_array(&code->pool, image->name_count + 1, sizeof *code->lowered);
  if (!code->lowered) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < image->name_count; i++) {
    name_pair pair = {arena_strdup(&code->pool, image->names[i]),
                      arena_strdup(&code->pool, image->lowered_names[i])};
    if (!pair.name || !pair.symbol) return PTXVM_ERROR_OUT_OF_MEMORY;
    code->lowered[code->lowered_count++] = pair;
  }
  return PTXVM_OK;
}

static ptxvm_status fill_code(rt_code *code, const recipe *plan) {
  uint64_t start = clock_now_ns();
  TRY(code_load(code, &plan->input));
  code->info.load_seconds = clock_seconds_since(start);
  code->info.compile_seconds = plan->compile_seconds;
  code->info.from_cache = plan->image && plan->image->from_cache;
  if (plan->image) TRY(keep_lowered_names(code, plan->image));
  if (!plan->source) return PTXVM_OK;
  code->source = arena_strdup(&code->pool, plan->source);
  return code->source ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

static ptxvm_status load(ptxvm_context context, const recipe *plan, ptxvm_module *module) {
  api_call call;
  TRY(call_begin(&call, HANDLE_CONTEXT, context.bits));
  rt_code *code = code_create(call.context);
  return call_end(&call, code ? module_publish(code, fill_code(code, plan), module)
                              : PTXVM_ERROR_OUT_OF_MEMORY);
}

static ptxvm_status load_image(ptxvm_context context, recipe plan, ptxvm_image image,
                               ptxvm_module *module) {
  ptxvm_image_info info = {.size = sizeof info};
  TRY(ptxvm_image_get_info(image, &info));
  if (info.kind == PTXVM_OUTPUT_LTO_IR)
    return error_set(PTXVM_ERROR_UNSUPPORTED, "LTO IR must be linked before it can be loaded");
  plan.image = &info;
  plan.input.data = info.code;
  plan.input.size = info.code_size;
  plan.input.ptx = info.ptx;
  plan.input.log = info.log;
  return load(context, &plan, module);
}

static ptxvm_status device_of(ptxvm_context context, const ptxvm_device_info **device) {
  api_call call;
  TRY(call_check_thread());
  TRY(call_pin(&call, HANDLE_CONTEXT, context.bits));
  *device = call.context->info.device;
  return call_end(&call, PTXVM_OK);
}

// A GPU gets a cubin, since a driver that is older than NVRTC rejects its PTX.
static ptxvm_status compile_for(const ptxvm_device_info *device, const recipe *plan,
                                ptxvm_image *image) {
  ptxvm_compile_options options = plan->options;
  if (!options.arch) options.arch = device->arch;
  if (environment_asks_to_watch()) options.line_info = true; // For the report's source lines.
  if (options.output == PTXVM_OUTPUT_DEFAULT)
    options.output = device->is_vm ? PTXVM_OUTPUT_PTX : PTXVM_OUTPUT_CUBIN;
  if (plan->source) return ptxvm_image_compile(plan->source, &options, image);
  options.line_info |= device->is_vm; // So that a fault names the line that it had before the link.
  const ptxvm_link_input ptx = {
      .path = plan->input.name, .data = plan->input.data, .size = plan->input.size};
  return ptxvm_image_link(&ptx, 1, &options, image);
}

static ptxvm_status compile_and_load(ptxvm_context context, recipe *plan, ptxvm_module *module) {
  const ptxvm_device_info *device = NULL;
  TRY(device_of(context, &device));
  uint64_t start = clock_now_ns();
  ptxvm_image image = {0};
  TRY(compile_for(device, plan, &image));
  plan->compile_seconds = clock_seconds_since(start);
  // Lines in the driver's messages are the PTX's, not the source's.
  const char *file = plan->source && !plan->options.file_name ? "kernel.cu" : plan->input.name;
  const bool is_ptx = device->is_vm || plan->options.output == PTXVM_OUTPUT_PTX;
  char *name = is_ptx ? mem_format(PTX_NAME_WITHIN, file) : mem_strdup(file);
  plan->input.name = name;
  ptxvm_status status =
      name ? load_image(context, *plan, image, module) : PTXVM_ERROR_OUT_OF_MEMORY;
  ptxvm_image_release(image);
  mem_free(name);
  return status;
}

// PTX that calls libdevice is linked with it first.
static ptxvm_status load_given(ptxvm_context context, recipe *plan, ptxvm_module *module) {
  const code_input *input = &plan->input;
  const bool needs_link = image_recognise(input->data, input->size) == IMAGE_PTX &&
                          jit_libdevice_is_wanted(input->data, input->size);
  return needs_link ? compile_and_load(context, plan, module) : load(context, plan, module);
}

ptxvm_status ptxvm_module_compile(ptxvm_context context, const char *source,
                                  const ptxvm_compile_options *options, ptxvm_module *module) {
  REQUIRE_OUTPUT(module);
  REQUIRE_ARGUMENT(source);
  recipe plan;
  TRY(start_recipe(&plan, options));
  plan.source = source;
  return compile_and_load(context, &plan, module);
}

ptxvm_status ptxvm_module_load(ptxvm_context context, const void *data, size_t size,
                               const ptxvm_compile_options *options, ptxvm_module *module) {
  REQUIRE_OUTPUT(module);
  REQUIRE_ARGUMENT(data);
  recipe plan;
  TRY(start_recipe(&plan, options));
  plan.input.data = data;
  plan.input.size = size;
  return load_given(context, &plan, module);
}

// Whatever is not recognised is CUDA C++, unless its name says that it is damaged code.
static bool is_source(const char *path, const char *data, size_t size) {
  static const char *const compiled[] = {".ptx", ".cubin", ".fatbin"};
  const char *extension = strrchr(path, '.');
  for (size_t i = 0; extension && i < COUNT_OF(compiled); i++)
    if (strcmp(extension, compiled[i]) == 0) return false;
  return image_recognise(data, size) == IMAGE_UNKNOWN;
}

static ptxvm_status load_contents(ptxvm_context context, recipe *plan, ptxvm_module *module) {
  const code_input *input = &plan->input;
  if (!is_source(input->name, input->data, input->size)) return load_given(context, plan, module);
  TRY(jit_source_check_text(input->name, input->data, input->size));
  plan->source = input->data;
  return compile_and_load(context, plan, module);
}

ptxvm_status ptxvm_module_load_file(ptxvm_context context, const char *path,
                                    const ptxvm_compile_options *options, ptxvm_module *module) {
  REQUIRE_OUTPUT(module);
  REQUIRE_ARGUMENT(path);
  recipe plan;
  TRY(start_recipe(&plan, options));
  char *data = NULL;
  TRY(file_read(path, LARGEST_FILE_BYTES, &data, &plan.input.size));
  plan.input.data = data;
  plan.input.name = plan.options.file_name = path;
  ptxvm_status status = load_contents(context, &plan, module);
  mem_free(data);
  return status;
}

ptxvm_status ptxvm_module_load_image(ptxvm_context context, ptxvm_image image,
                                     ptxvm_module *module) {
  REQUIRE_OUTPUT(module);
  recipe plan;
  TRY(start_recipe(&plan, NULL));
  return load_image(context, plan, image, module);
}

ptxvm_status ptxvm_module_adopt(ptxvm_context context, void *raw, ptxvm_module *module) {
  REQUIRE_OUTPUT(module);
  REQUIRE_ARGUMENT(raw);
  api_call call;
  TRY(call_begin(&call, HANDLE_CONTEXT, context.bits));
  rt_code *code = code_create(call.context);
  return call_end(&call, code ? module_publish(code, code_adopt_module(code, raw), module)
                              : PTXVM_ERROR_OUT_OF_MEMORY);
}

// Only a template is named to the compiler. Any other kernel is there already, and a misspelt one
// then gets the list of kernels rather than a compile error.
static ptxvm_status compile_with_name(ptxvm_context context, recipe *plan, const char *name,
                                      ptxvm_module *module) {
  if (!strchr(name, '<') || name[strlen(name) - 1] == ')')
    return compile_and_load(context, plan, module);
  size_t count = plan->options.name_count;
  if (count) REQUIRE_ARGUMENT(plan->options.names);
  const char **names = mem_calloc(count + 1, sizeof *names);
  if (!names) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < count; i++) names[i] = plan->options.names[i];
  names[count] = name;
  plan->options.names = names;
  plan->options.name_count = count + 1;
  ptxvm_status status = compile_and_load(context, plan, module);
  mem_free((void *)names);
  return status;
}

ptxvm_status ptxvm_function_compile(ptxvm_context context, const char *source, const char *name,
                                    const ptxvm_compile_options *options,
                                    ptxvm_function *function) {
  REQUIRE_OUTPUT(function);
  REQUIRE_ARGUMENT(source);
  REQUIRE_ARGUMENT(name);
  recipe plan;
  TRY(start_recipe(&plan, options));
  plan.source = source;
  ptxvm_module module = {0};
  ptxvm_status status = compile_with_name(context, &plan, name, &module);
  if (status == PTXVM_OK) status = ptxvm_module_get_function(module, name, function);
  if (status == PTXVM_OK || !module.bits) return status;
  error_hold();
  ptxvm_module_release(module);
  error_unhold();
  return status;
}
