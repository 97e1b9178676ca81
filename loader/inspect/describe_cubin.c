// Describes a cubin.
#include <string.h>

#include "base/error.h"
#include "loader/image/cubin.h"
#include "loader/inspect/describe.h"

enum { FIRST_TO_MARK_SPILLS = 129 }; // The oldest toolkit that is known to.

// A damaged section can claim any size.
static int64_t figure(uint64_t bytes) { return (int64_t)min_u64(bytes, INT64_MAX); }

static void copy_resources(const cubin_function *from, ptxvm_artifact_function *to) {
  // A device function's registers and shared memory are counted in its callers'.
  if (from->is_kernel || from->registers > 0) to->registers = from->registers;
  if (from->stack_bytes != CUBIN_STACK_UNKNOWN) to->stack_bytes = from->stack_bytes;
  to->shared_bytes = figure(from->shared_bytes);
  to->reserved_shared_bytes = figure(from->reserved_shared_bytes);
  to->local_bytes = figure(from->local_bytes);
  to->constant_bytes = figure(from->constant_bytes);
  to->pooled_constant_bytes = figure(from->other_constant_bytes);
  to->code_bytes = figure(from->code_bytes);
  to->barriers = from->barriers;
  to->max_registers = from->max_registers;
  memcpy(to->max_threads, from->max_threads, sizeof to->max_threads);
  memcpy(to->required_threads, from->required_threads, sizeof to->required_threads);
  memcpy(to->cluster_blocks, from->cluster, sizeof to->cluster_blocks);
}

// `classes` is NULL if the instructions cannot be told apart.
static ptxvm_status describe_function(describing *job, const cubin *module,
                                      const sass_classes *classes, const cubin_function *from) {
  ptxvm_artifact_function *function = NULL;
  TRY(describe_add_function(job, from->name, from->is_kernel, &function));
  if (!function) return PTXVM_OK;
  copy_resources(from, function);
  if (module->toolkit >= FIRST_TO_MARK_SPILLS || from->spill_bytes > 0 || from->stack_bytes == 0)
    function->spill_bytes = figure(from->spill_bytes);
  if (classes && from->code) {
    instruction_mix mix = sass_count(classes, from->code, from->code_bytes);
    TRY(describe_set_mix(job, function, &mix));
  }
  if (!from->is_kernel) return PTXVM_OK;
  ptxvm_artifact_param *params = describe_add_params(job, function, from->param_count);
  if (!params) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < from->param_count; i++)
    params[i] =
        (ptxvm_artifact_param){.offset = from->params[i].offset, .size = from->params[i].size};
  return module->relocatable ? PTXVM_OK : describe_occupancy(job, function);
}

static ptxvm_status describe_origin(describing *job, const cubin *module) {
  ptxvm_artifact_image *image = &job->result->image;
  // Without its note of options, only the fatbin knows that a cubin was built for a family.
  if (module->arch.sm != job->result->arch.sm || module->arch.suffix)
    job->result->arch = module->arch;
  image->relocatable = module->relocatable;
  if (module->toolkit)
    TRY(describe_format(job, &image->toolkit, "%u.%u", module->toolkit / 10, module->toolkit % 10));
  if (module->tool && module->tool_version)
    TRY(describe_format(job, &image->compiler, "%s, %s", module->tool, module->tool_version));
  size_t length = module->tool_options ? strlen(module->tool_options) : 0;
  while (length > 0 && module->tool_options[length - 1] == ' ') length--;
  if (length == 0) return PTXVM_OK;
  return describe_format(job, &image->compiler_options, "%.*s", (int)length, module->tool_options);
}

static ptxvm_status describe_module(describing *job, const cubin *module) {
  TRY(describe_origin(job, module));
  job->result->image.global_bytes = figure(module->global_bytes);
  job->result->image.constant_bytes = figure(module->constant_bytes);
  TRY(describe_reserve(job, module->function_count, module->variable_count));
  sass_classes classes;
  bool classified = sass_classes_init(&classes, module->arch);
  for (size_t i = 0; i < module->function_count; i++)
    TRY(describe_function(job, module, classified ? &classes : NULL, &module->functions[i]));
  for (size_t i = 0; i < module->variable_count; i++) {
    const cubin_variable *variable = &module->variables[i];
    TRY(describe_add_variable(job, variable->name,
                              variable->space == CUBIN_CONSTANT ? "constant" : "global",
                              variable->size));
  }
  return PTXVM_OK;
}

ptxvm_status describe_cubin(describing *job) {
  const image_buffer *content = &job->tools->content;
  cubin module;
  image_fault fault;
  if (!cubin_read(content->bytes, content->size, &module, &fault))
    return fault.kind == IMAGE_FAULT_NO_MEMORY ? error_no_memory()
                                               : describe_problem(job, fault.offset, fault.reason);
  ptxvm_status status = describe_module(job, &module);
  cubin_free(&module);
  return status;
}
