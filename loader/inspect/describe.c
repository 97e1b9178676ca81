// Expands an image, fills in what its fatbin says of it, and builds the lists of its description.
#include "loader/inspect/describe.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/options.h"
#include "loader/image/occupancy.h"

enum { MAX_TEXT_BYTES = 4096 }; // Of a source file's name, of options, or of a problem.

ptxvm_status inspect_query_read(const ptxvm_artifact_query *given, inspect_query *query) {
  ptxvm_artifact_query read;
  TRY(OPTIONS_READ(&read, given, ptxvm_artifact_query, dynamic_shared_bytes));
  image_arch gpu = {0};
  if (read.gpu && !image_arch_parse(read.gpu, &gpu))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "'%s' is not an architecture; write it like sm_86", read.gpu);
  if (read.gpu && read.block_threads > 0 && !sm_limits_find(gpu.sm))
    return error_set(PTXVM_ERROR_UNSUPPORTED,
                     "the limits of sm_%u are not known, so neither is occupancy on it", gpu.sm);
  *query = (inspect_query){read.kernel, gpu.sm, read.block_threads, read.dynamic_shared_bytes};
  return PTXVM_OK;
}

void describer_free(describer *tools) {
  fatbin_expander_free(&tools->expander);
  image_buffer_free(&tools->content);
  name_cache_free(&tools->names);
  ptx_digest_free(&tools->digest);
}

ptxvm_status describe_format(describing *job, const char **text, const char *format, ...) {
  char formatted[MAX_TEXT_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(formatted, sizeof formatted, format, arguments);
  va_end(arguments);
  *text = arena_strdup(&job->result->pool, formatted);
  return *text ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

static ptxvm_status set_problem(describing *job, uint64_t file_offset, const char *place,
                                const char *reason) {
  ptxvm_artifact_problem *problem = arena_alloc(&job->result->pool, sizeof *problem);
  if (!problem) return PTXVM_ERROR_OUT_OF_MEMORY;
  problem->offset = file_offset;
  job->result->image.problem = problem;
  return describe_format(job, &problem->reason, "%s%s", place, reason);
}

ptxvm_status describe_problem(describing *job, uint64_t offset, const char *reason) {
  const fatbin_entry *entry = job->entry;
  if (entry->compression == FATBIN_PLAIN && entry->payload_offset == 0)
    return set_problem(job, offset, "", reason);
  char place[64];
  snprintf(place, sizeof place, "at 0x%" PRIx64 " of the image: ", offset);
  return set_problem(job, entry->payload_offset + (entry->compression == FATBIN_PLAIN ? offset : 0),
                     place, reason);
}

ptxvm_status describe_reserve(describing *job, size_t function_count, size_t variable_count) {
  description *result = job->result;
  result->image.kernels = job->kernels = arena_array(&result->pool, function_count, sizeof(void *));
  result->image.functions = job->functions =
      arena_array(&result->pool, function_count, sizeof(void *));
  result->image.variables = job->variables =
      arena_array(&result->pool, variable_count, sizeof(void *));
  return job->kernels && job->functions && job->variables ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

static ptxvm_status copy_names(describing *job, const char *symbol, const char *demangled,
                               const char **symbol_copy, const char **demangled_copy) {
  *symbol_copy = arena_strdup(&job->result->pool, symbol);
  *demangled_copy =
      demangled == symbol ? *symbol_copy : arena_strdup(&job->result->pool, demangled);
  return *symbol_copy && *demangled_copy ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

static const ptxvm_artifact_function unknown_function = {
    .registers = PTXVM_UNKNOWN,
    .shared_bytes = PTXVM_UNKNOWN,
    .reserved_shared_bytes = PTXVM_UNKNOWN,
    .stack_bytes = PTXVM_UNKNOWN,
    .local_bytes = PTXVM_UNKNOWN,
    .constant_bytes = PTXVM_UNKNOWN,
    .pooled_constant_bytes = PTXVM_UNKNOWN,
    .code_bytes = PTXVM_UNKNOWN,
    .barriers = PTXVM_UNKNOWN,
    .instruction_count = PTXVM_UNKNOWN,
    .spill_bytes = PTXVM_UNKNOWN,
};

ptxvm_status describe_add_function(describing *job, const char *symbol, bool is_kernel,
                                   ptxvm_artifact_function **function) {
  ptxvm_artifact_image *image = &job->result->image;
  *function = NULL;
  image->total_kernel_count += is_kernel;
  const char *demangled = name_cache_demangle(&job->tools->names, symbol);
  if (!demangled) return PTXVM_ERROR_OUT_OF_MEMORY;
  if (!name_fits_pattern(job->query->kernel, symbol, demangled)) return PTXVM_OK;
  *function = arena_dup(&job->result->pool, &unknown_function, sizeof unknown_function);
  if (!*function) return PTXVM_ERROR_OUT_OF_MEMORY;
  if (is_kernel)
    job->kernels[image->kernel_count++] = *function;
  else
    job->functions[image->function_count++] = *function;
  return copy_names(job, symbol, demangled, &(*function)->name, &(*function)->demangled);
}

ptxvm_status describe_add_variable(describing *job, const char *symbol, const char *space,
                                   uint64_t size) {
  const char *demangled = name_cache_demangle(&job->tools->names, symbol);
  ptxvm_artifact_variable *variable = arena_alloc(&job->result->pool, sizeof *variable);
  if (!demangled || !variable) return PTXVM_ERROR_OUT_OF_MEMORY;
  *variable = (ptxvm_artifact_variable){.space = space, .size = size};
  job->variables[job->result->image.variable_count++] = variable;
  return copy_names(job, symbol, demangled, &variable->name, &variable->demangled);
}

ptxvm_artifact_param *describe_add_params(describing *job, ptxvm_artifact_function *function,
                                          size_t count) {
  ptxvm_artifact_param *params = arena_array(&job->result->pool, count, sizeof *params);
  const ptxvm_artifact_param **list = arena_array(&job->result->pool, count, sizeof(void *));
  if (!params || !list) return NULL;
  for (size_t i = 0; i < count; i++) list[i] = &params[i];
  function->params = list;
  function->param_count = count;
  return params;
}

ptxvm_status describe_set_mix(describing *job, ptxvm_artifact_function *function,
                              const instruction_mix *mix) {
  size_t class_count = 0;
  for (size_t kind = 0; kind < PTX_CLASS_COUNT; kind++) class_count += mix->counts[kind] > 0;
  ptxvm_artifact_instructions *classes =
      arena_array(&job->result->pool, class_count, sizeof *classes);
  const ptxvm_artifact_instructions **list =
      arena_array(&job->result->pool, class_count, sizeof(void *));
  if (!classes || !list) return PTXVM_ERROR_OUT_OF_MEMORY;
  function->instruction_mix = list;
  function->instruction_count = 0;
  for (size_t kind = 0; kind < PTX_CLASS_COUNT; kind++) {
    if (mix->counts[kind] == 0) continue;
    *classes = (ptxvm_artifact_instructions){ptx_class_name((ptx_class)kind), mix->counts[kind]};
    list[function->instruction_mix_count++] = classes++;
    function->instruction_count += (int64_t)mix->counts[kind];
  }
  return PTXVM_OK;
}

// Reads a string from the entry's header, without its trailing spaces. An empty one stays NULL.
static ptxvm_status read_header_text(describing *job, const artifact *file, uint64_t offset,
                                     uint64_t size, const char **text) {
  char read[MAX_TEXT_BYTES];
  size_t length = min_u64(size, sizeof read - 1);
  image_fault fault;
  if (!image_source_read(&file->source, offset, length, read, &fault))
    return image_fault_raise(&fault, file->name);
  length = strnlen(read, length);
  while (length > 0 && read[length - 1] == ' ') length--;
  return length > 0 ? describe_format(job, text, "%.*s", (int)length, read) : PTXVM_OK;
}

static ptxvm_status describe_content(describing *job, const artifact *file) {
  const fatbin_entry *entry = job->entry;
  if (entry->opaque || (entry->format != IMAGE_CUBIN && entry->format != IMAGE_PTX))
    return PTXVM_OK;
  image_fault fault;
  if (fatbin_expand_with(&job->tools->expander, &file->source, entry, file->max_image_bytes,
                         &job->tools->content, &fault))
    return entry->format == IMAGE_CUBIN ? describe_cubin(job) : describe_ptx(job);
  if (fault.kind == IMAGE_FAULT_DAMAGED || fault.kind == IMAGE_FAULT_LIMIT)
    return set_problem(job, fault.offset, "", fault.reason);
  return image_fault_raise(&fault, file->name);
}

ptxvm_status describe_image(describer *tools, const artifact *file, size_t index,
                            const inspect_query *query, description *result) {
  static const char *const compressions[] = {
      [FATBIN_PLAIN] = "none", [FATBIN_LZ4] = "lz4", [FATBIN_ZSTD] = "zstd"};
  const fatbin_entry *entry = &file->found.entries[index];
  size_t module = catalog_module_of(&file->found, index);
  describing job = {.tools = tools,
                    .query = query,
                    .entry = entry,
                    .module = &file->found.modules[module],
                    .result = result};
  *result = (description){.arch = entry->arch};
  result->image = (ptxvm_artifact_image){
      .index = index,
      .module = module,
      .kind = image_format_name(entry->format),
      .member = job.module->member,
      .compression = compressions[entry->compression],
      .offset = entry->payload_offset,
      .stored_bytes = entry->stored_size,
      .expanded_bytes = entry->expanded_size,
      .relocatable = job.module->relocatable || entry->format == IMAGE_LTOIR,
      .global_bytes = PTXVM_UNKNOWN,
      .constant_bytes = PTXVM_UNKNOWN,
  };
  TRY(read_header_text(&job, file, entry->name_offset, entry->name_size, &result->image.source));
  TRY(read_header_text(&job, file, entry->options_offset, entry->options_size,
                       &result->image.compiler_options));
  TRY(describe_content(&job, file));
  if (result->arch.sm == 0) return PTXVM_OK;
  return describe_format(&job, &result->image.arch, "%s", image_arch_format(result->arch).text);
}
