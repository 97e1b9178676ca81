// Reads a ptxvm_tune_kernel, and compiles and loads its variants.
#include "runtime/tune/target.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mem.h"
#include "base/options.h"
#include "loader/image/image.h"
#include "loader/jit/dependencies.h"
#include "loader/jit/source.h"

static ptxvm_status read_text(const char *source, const char *path, tune_target *target) {
  if (source) {
    target->size = strlen(source);
    target->text = mem_strdup(source);
    if (!target->text) return PTXVM_ERROR_OUT_OF_MEMORY;
  } else {
    TRY(file_read(path, JIT_MOST_INPUT_BYTES, &target->text, &target->size));
  }
  target->is_source = image_recognise(target->text, target->size) == IMAGE_UNKNOWN;
  return target->is_source ? jit_source_check_text(path, target->text, target->size) : PTXVM_OK;
}

// Paths stay out of the key, so that a program finds what the command stored for the same text.
static ptxvm_status add_text_to_key(tune_target *target, const jit_settings *settings) {
  if (!target->is_source) {
    jit_digest_add(&target->key, target->text, target->size);
    return PTXVM_OK;
  }
  const jit_tool *nvrtc = NULL;
  TRY(jit_tool_find(JIT_TOOL_NVRTC, target->device->arch, &nvrtc));
  jit_dependencies found;
  ptxvm_status status = jit_dependencies_find(target->text, settings, nvrtc, &found);
  jit_digest_add(&target->key, &found.contents, sizeof found.contents);
  jit_dependencies_free(&found);
  return status;
}

// The order of the defines does not matter.
static void add_defines_to_key(tune_target *target) {
  jit_digest sum = {0};
  for (size_t i = 0; i < target->compile.define_count; i++) {
    jit_digest one = {0};
    jit_digest_add_text(&one, target->compile.defines[i]);
    sum = (jit_digest){sum.low + one.low, sum.high + one.high};
  }
  jit_digest_add(&target->key, &sum, sizeof sum);
}

static void add_name_to_key(tune_target *target) {
  for (const char *at = target->name; *at; at++)
    if (*at != ' ') jit_digest_add(&target->key, at, 1);
}

ptxvm_status tune_target_read(ptxvm_context context, const ptxvm_tune_kernel *kernel,
                              tune_target *target) {
  *target = (tune_target){.context = context};
  ptxvm_tune_kernel given;
  TRY(OPTIONS_READ(&given, kernel, ptxvm_tune_kernel, label));
  jit_settings settings;
  TRY(jit_settings_read(given.compile, &settings));
  if (!given.name || !given.name[0] ||
      !(given.source || (given.compile && given.compile->file_name)))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "a kernel needs a name, and a source or a file");
  const ptxvm_context_info *info = NULL;
  TRY(ptxvm_context_get_info(context, &info));
  target->device = info->device;
  target->name = given.name;
  target->label = given.label ? given.label : "";
  target->compile = settings.options;
  target->compile.arch = info->device->arch;
  if (info->device->is_vm) target->compile.output = PTXVM_OUTPUT_PTX;
  TRY(read_text(given.source, settings.options.file_name, target));

  jit_digest_add_text(&target->key, info->device->name);
  jit_digest_add_text(&target->key, info->device->arch);
  jit_digest_add_text(&target->key, target->label);
  add_name_to_key(target);
  add_defines_to_key(target);
  return add_text_to_key(target, &settings);
}

void tune_target_free(tune_target *target) { mem_free(target->text); }

static bool is_template(const tune_target *target) { return strchr(target->name, '<') != NULL; }

ptxvm_status tune_target_compile(const tune_target *target, const ptxvm_tune_variant *variant,
                                 ptxvm_image *image) {
  *image = (ptxvm_image){0};
  if (!target->is_source) return PTXVM_OK;
  jit_list defines = {0};
  jit_list_add_all(&defines, target->compile.defines, target->compile.define_count);
  for (size_t i = 0; i < variant->define_count; i++) jit_list_add(&defines, variant->defines[i]);
  ptxvm_compile_options options = target->compile;
  options.defines = jit_list_items(&defines);
  options.define_count = defines.count;
  if (is_template(target)) {
    options.names = &target->name;
    options.name_count = 1;
  }
  ptxvm_status status = jit_list_status(&defines);
  if (status == PTXVM_OK) status = ptxvm_image_compile(target->text, &options, image);
  jit_list_free(&defines);
  return status;
}

ptxvm_status tune_target_load(const tune_target *target, ptxvm_image image, ptxvm_module *module,
                              ptxvm_function *function) {
  const char *name = target->name;
  if (target->is_source) {
    ptxvm_image_info info = {0};
    TRY(ptxvm_image_get_info(image, &info));
    if (is_template(target)) name = info.lowered_names[0];
    // An image of PTX has forgotten the limit on its registers.
    TRY(info.kind == PTXVM_OUTPUT_PTX && target->compile.max_registers
            ? ptxvm_module_load(target->context, info.code, info.code_size, &target->compile,
                                module)
            : ptxvm_module_load_image(target->context, image, module));
  } else {
    TRY(ptxvm_module_load(target->context, target->text, target->size, &target->compile, module));
  }
  ptxvm_status status = ptxvm_module_get_function(*module, name, function);
  if (status != PTXVM_OK) {
    error_hold();
    ptxvm_module_release(*module);
    error_unhold();
    *module = (ptxvm_module){0};
  }
  return status;
}
