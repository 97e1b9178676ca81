// Compiles and loads generated source, and keeps a table from its text to its kernels.
#include "runtime/kernels/modules.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/watching.h"

typedef struct known_module {
  UT_hash_handle hh;
  ptxvm_function functions[LAUNCH_MOST_KERNELS];
  char source[];
} known_module;

void modules_forget(module_table *table) {
  known_module *module = table->known;
  HASH_CLEAR(hh, table->known);
  while (module) {
    known_module *next = module->hh.next;
    mem_free(module);
    module = next;
  }
}

bool modules_recall(module_table *table, kernel_plan *plan) {
  known_module *module;
  pthread_mutex_lock(&table->lock);
  HASH_FIND(hh, table->known, plan->source.data, plan->source.length, module);
  pthread_mutex_unlock(&table->lock);
  if (module) memcpy(plan->launch.functions, module->functions, sizeof module->functions);
  return module != NULL;
}

// Threads that compiled the same source at once each add an entry, and either serves.
static ptxvm_status remember(module_table *table, const kernel_plan *plan) {
  known_module *module = mem_calloc(1, sizeof *module + plan->source.length);
  if (!module) return PTXVM_ERROR_OUT_OF_MEMORY;
  memcpy(module->functions, plan->launch.functions, sizeof module->functions);
  memcpy(module->source, plan->source.data, plan->source.length);
  pthread_mutex_lock(&table->lock);
  HASH_ADD_KEYPTR(hh, table->known, module->source, plan->source.length, module);
  bool added = HASH_ADDED(module);
  pthread_mutex_unlock(&table->lock);
  if (added) return PTXVM_OK;
  mem_free(module);
  return PTXVM_ERROR_OUT_OF_MEMORY;
}

ptxvm_status modules_compile(const ptxvm_device_info *device, const kernel_plan *plan,
                             ptxvm_image *image) {
  static const char *const flags[] = {
      "--fmad=false", // What is fused depends on the loop around it, and every loop must agree.
      "--device-as-default-execution-space", // For generic lambdas.
  };
  const ptxvm_compile_options options = {
      .file_name = plan->family->file_name,
      .arch = device->arch,
      .output = device->is_vm ? PTXVM_OUTPUT_PTX : PTXVM_OUTPUT_CUBIN,
      .headers = plan->family->headers,
      .header_count = plan->family->header_count,
      .flags = flags,
      .flag_count = COUNT_OF(flags),
      .line_info = environment_asks_to_watch(),
  };
  return ptxvm_image_compile(plan->source.data, &options, image);
}

ptxvm_status modules_load(module_table *table, kernel_plan *plan, ptxvm_image image) {
  if (modules_recall(table, plan)) return PTXVM_OK;
  ptxvm_module module;
  TRY(ptxvm_module_load_image(table->context, image, &module));
  for (int i = 0; i < LAUNCH_MOST_KERNELS && plan->family->kernels[i]; i++)
    TRY(ptxvm_module_get_function(module, plan->family->kernels[i], &plan->launch.functions[i]));
  return remember(table, plan);
}

ptxvm_status modules_find(module_table *table, kernel_plan *plan) {
  if (modules_recall(table, plan)) return PTXVM_OK;
  ptxvm_image image;
  TRY(modules_compile(table->device, plan, &image));
  ptxvm_status status = modules_load(table, plan, image);
  ptxvm_image_release(image);
  return status;
}
