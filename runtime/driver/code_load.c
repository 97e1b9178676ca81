// Checks PTX, a cubin or a fatbin, and gives the driver only what has passed.
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "base/text.h"
#include "loader/image/cubin.h"
#include "loader/image/find_ptx.h"
#include "loader/jit/quoted_paths.h"
#include "loader/jit/release.h"
#include "ptx/module.h"
#include "ptx/place.h"
#include "runtime/driver/code.h"
#include "runtime/trace/trace.h"

enum { DRIVER_LOG_BYTES = 16384, MOST_JIT_OPTIONS = 12 };

typedef struct jit_options {
  CUjit_option keys[MOST_JIT_OPTIONS];
  void *values[MOST_JIT_OPTIONS];
  unsigned count;
  char info_log[DRIVER_LOG_BYTES];
  char error_log[DRIVER_LOG_BYTES];
} jit_options;

static unsigned sm_of(const rt_code *code) {
  const ptxvm_device_info *device = code->base.context->info.device;
  return (unsigned)(device->compute_major * 10 + device->compute_minor);
}

static bool runs_ptx_only(const rt_code *code) { return code->base.context->info.device->is_vm; }

static ptxvm_status keep_log(rt_code *code, const char *compiler_log, const char *driver_log) {
  char *joined = mem_format("%s%s", compiler_log ? compiler_log : "", driver_log);
  code->info.log = joined ? arena_strdup(&code->pool, joined) : NULL;
  mem_free(joined);
  return code->info.log ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

static void add_option(jit_options *jit, CUjit_option key, uintptr_t value) {
  jit->keys[jit->count] = key;
  jit->values[jit->count++] = (void *)value;
}

static void choose_jit_options(jit_options *jit, const ptxvm_compile_options *options) {
  add_option(jit, CU_JIT_INFO_LOG_BUFFER, (uintptr_t)jit->info_log);
  add_option(jit, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, DRIVER_LOG_BYTES - 1);
  add_option(jit, CU_JIT_ERROR_LOG_BUFFER, (uintptr_t)jit->error_log);
  add_option(jit, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, DRIVER_LOG_BYTES - 1);
  add_option(jit, CU_JIT_LOG_VERBOSE, 1);
  if (options->max_registers) add_option(jit, CU_JIT_MAX_REGISTERS, options->max_registers);
  if (options->optimization)
    add_option(jit, CU_JIT_OPTIMIZATION_LEVEL, options->optimization - PTXVM_OPTIMIZATION_O0);
  if (options->line_info) add_option(jit, CU_JIT_GENERATE_LINE_INFO, 1);
  if (options->debug) add_option(jit, CU_JIT_GENERATE_DEBUG_INFO, 1);
}

static ptxvm_status compile_in_driver(rt_code *code, const char *text, const code_input *input) {
  jit_options *jit = mem_calloc(1, sizeof *jit);
  if (!jit) return PTXVM_ERROR_OUT_OF_MEMORY;
  choose_jit_options(jit, input->options);
  CUmodule raw = NULL;
  ptxvm_status status =
      CU(code->base.context, cuModuleLoadDataEx, &raw, text, jit->count, jit->keys, jit->values);
  code->info.raw = raw;
  if (status == PTXVM_OK) {
    status = keep_log(code, input->log, jit->info_log);
  } else {
    error_prefix("%s", input->name);
    error_attach_log(jit->error_log);
  }
  mem_free(jit);
  return status;
}

// The machine's own entry point also takes the name, for its diagnostics and faults.
static ptxvm_status load_in_machine(rt_code *code, const char *text, const code_input *input) {
  rt_context *context = code->base.context;
  CUmodule raw = NULL;
  trace_call traced;
  trace_begin(&traced, "cuModuleLoadData");
  CUresult result = context->driver->extras->module_load(&raw, text, strlen(text), input->name);
  char warning[256];
  (void)snprintf(warning, sizeof warning, "%s", context->driver->extras->last_message());
  ptxvm_status status = context_check(context, "cuModuleLoadData", result);
  trace_end(&traced, driver_result_name(context->driver, result), "module=[%p], image=\"%s\"",
            (void *)raw, input->name);
  code->info.raw = raw;
  const vm_extras *extras = context->driver->extras;
  if (raw && extras->size > offsetof(vm_extras, limit_registers))
    extras->limit_registers(raw, input->options->max_registers);
  return status == PTXVM_OK ? keep_log(code, input->log, warning) : status;
}

// The driver gives at best a line. The project's parser gives the column and a caret too.
static void explain_bad_ptx(const char *text, const char *name) {
  ptx_error *found = mem_alloc(sizeof *found);
  ptx_module *parsed = found ? ptx_parse(text, strlen(text), name, found) : NULL;
  char *log = found ? mem_strdup(ptxvm_last_error()->log) : NULL;
  if (log && !parsed && found->kind == PTX_ERROR_INVALID) {
    const char *call = ptxvm_last_error()->driver_call;
    error_record(PTXVM_ERROR_COMPILE, "%s", found->message);
    error_attach_driver(call, CUDA_ERROR_INVALID_PTX);
    error_attach_position(name, found->line, found->column);
    error_attach_log(log);
  }
  ptx_module_free(parsed);
  mem_free(log);
  mem_free(found);
}

// ptxas rejects a byte order mark, and any byte past ASCII even in a comment.
static void make_ascii(char *text) {
  for (; *text; text++)
    if ((unsigned char)*text >= 0x80) *text = '?';
}

// The driver would stop at a NUL, and load a part of the module or none of it.
static ptxvm_status check_no_inner_nul(const char *data, size_t size, const char *name) {
  size_t length = strnlen(data, size);
  for (size_t at = length; at < size; at++)
    if (data[at] && !isspace((unsigned char)data[at]))
      return error_set(PTXVM_ERROR_BAD_FORMAT, "%s: offset 0x%zx: a NUL byte within the PTX", name,
                       length);
  return PTXVM_OK;
}

static ptxvm_status load_ptx(rt_code *code, const char *data, size_t size,
                             const code_input *input) {
  size_t mark = text_bom_length(data, size);
  char *text = mem_strndup(data + mark, size - mark);
  if (!text) return PTXVM_ERROR_OUT_OF_MEMORY;
  if (!strchr(text, '\n')) text_mend_line_ends(text);
  if (!runs_ptx_only(code)) make_ascii(text);
  ptxvm_status status = jit_mend_quoted_paths(&text);
  if (status == PTXVM_OK)
    status = runs_ptx_only(code) ? load_in_machine(code, text, input)
                                 : compile_in_driver(code, text, input);
  if (status == PTXVM_OK) status = signature_scan_ptx(text, &code->pool, &code->signatures);
  if (status == PTXVM_ERROR_COMPILE) {
    explain_bad_ptx(text, input->name);
    status = error_current_status();
  }
  code->image = text;
  code->image_size = strlen(text);
  return status;
}

// PTX from a cubin or a fatbin, whose lines are not the file's.
static ptxvm_status load_inner_ptx(rt_code *code, const image_buffer *ptx,
                                   const code_input *outer) {
  code_input input = *outer;
  char *name = mem_format(PTX_NAME_WITHIN, outer->name);
  input.name = name;
  ptxvm_status status =
      name ? load_ptx(code, (char *)ptx->bytes, ptx->size, &input) : PTXVM_ERROR_OUT_OF_MEMORY;
  mem_free(name);
  return status;
}

static int compare_symbols(const void *a, const void *b) {
  return strcmp(((const signature *)a)->symbol, ((const signature *)b)->symbol);
}

static const signature *find_signature(const signature_list *sorted, const char *symbol) {
  if (sorted->count == 0) return NULL;
  return bsearch(&(signature){.symbol = symbol}, sorted->items, sorted->count, sizeof(signature),
                 compare_symbols);
}

// The cubin says which kernels exist and where their parameters lie; its PTX adds the types.
static ptxvm_status list_kernels(rt_code *code, const cubin *binary, const signature_list *typed) {
  for (size_t i = 0; i < binary->function_count; i++) {
    const cubin_function *function = &binary->functions[i];
    if (!function->is_kernel) continue;
    signature *kernel = signature_add(&code->signatures, &code->pool, function->name,
                                      strlen(function->name), function->param_count);
    if (!kernel) return PTXVM_ERROR_OUT_OF_MEMORY;
    const signature *twin = find_signature(typed, function->name);
    for (size_t p = 0; p < kernel->param_count; p++) {
      if (twin && twin->param_count == kernel->param_count) kernel->params[p] = twin->params[p];
      kernel->params[p].offset = function->params[p].offset;
      kernel->params[p].size = function->params[p].size;
    }
  }
  return PTXVM_OK;
}

static ptxvm_status check_cubin_fits(const rt_code *code, const cubin *binary, const char *name) {
  const ptxvm_device_info *device = code->base.context->info.device;
  if (!image_cubin_runs_on(binary->arch, sm_of(code)))
    return error_set(PTXVM_ERROR_UNSUPPORTED,
                     "%s is a cubin for %s, which %s (%s) cannot run: compile for %s, or to PTX",
                     name, image_arch_format(binary->arch).text, device->id, device->arch,
                     device->arch);
  int driver = device->driver_version;
  if (!jit_release_suits_driver((int)binary->toolkit / 10 * 100, driver))
    return error_set(
        PTXVM_ERROR_UNSUPPORTED,
        "%s was compiled by CUDA %u.%u, and the driver, which is for CUDA %d.%d, cannot "
        "load that: %s",
        name, binary->toolkit / 10, binary->toolkit % 10, driver / 1000, driver % 1000 / 10,
        jit_release_remedy(binary->arch, driver));
  return PTXVM_OK;
}

static ptxvm_status load_checked_cubin(rt_code *code, const cubin *binary, const void *bytes,
                                       size_t size, const char *ptx, const code_input *input) {
  TRY(check_cubin_fits(code, binary, input->name));
  signature_list typed = {0};
  ptxvm_status status = ptx ? signature_scan_ptx(ptx, &code->pool, &typed) : PTXVM_OK;
  if (typed.count) qsort(typed.items, typed.count, sizeof(signature), compare_symbols);
  if (status == PTXVM_OK) status = list_kernels(code, binary, &typed);
  mem_free(typed.items);
  TRY(status);
  if (binary->variable_count) {
    code->image = mem_dup(bytes, size);
    code->image_size = size;
    if (!code->image) return PTXVM_ERROR_OUT_OF_MEMORY;
  }
  CUmodule raw = NULL;
  if (CU(code->base.context, cuModuleLoadDataEx, &raw, bytes, 0, NULL, NULL))
    return error_prefix(binary->relocatable ? "%s, which is relocatable and must be linked first"
                                            : "%s",
                        input->name);
  code->info.raw = raw;
  return keep_log(code, input->log, "");
}

// The driver reads the ELF structures in place, so they must be aligned.
static ptxvm_status load_cubin(rt_code *code, const void *data, size_t size, const char *ptx,
                               const code_input *input) {
  void *aligned = NULL;
  if ((uintptr_t)data % 8) {
    data = aligned = mem_dup(data, size);
    if (!aligned) return PTXVM_ERROR_OUT_OF_MEMORY;
  }
  cubin binary;
  image_fault fault;
  ptxvm_status status = cubin_read(data, size, &binary, &fault)
                            ? load_checked_cubin(code, &binary, data, size, ptx, input)
                            : image_fault_raise(&fault, input->name);
  cubin_free(&binary);
  mem_free(aligned);
  return status;
}

static ptxvm_status expand(const image_source *source, const fatbin_entry *entry,
                           image_buffer *buffer, const char *name) {
  image_fault fault;
  if (!entry || fatbin_expand(source, entry, FATBIN_EXPANSION_LIMIT, buffer, &fault))
    return PTXVM_OK;
  return image_fault_raise(&fault, name);
}

// The entry is chosen and expanded here, since the driver would trust a compressed one blindly.
static ptxvm_status load_best_entry(rt_code *code, const image_source *source, const fatbin *bin,
                                    const code_input *input) {
  char why[512];
  const fatbin_entry *text = fatbin_pick(bin, sm_of(code), FATBIN_PICK_PTX, why, sizeof why);
  const fatbin_entry *best = fatbin_pick(bin, sm_of(code), FATBIN_PICK_ANY, why, sizeof why);
  if (!best)
    return error_set(PTXVM_ERROR_UNSUPPORTED, "%s has no code for %s: %s", input->name,
                     code->base.context->device->id, why);
  const fatbin_entry *machine_code = best->format == IMAGE_CUBIN ? best : NULL;
  image_buffer ptx = {0};
  image_buffer binary = {0};
  ptxvm_status status = expand(source, machine_code ? text : best, &ptx, input->name);
  if (status == PTXVM_OK) status = expand(source, machine_code, &binary, input->name);
  if (status == PTXVM_OK)
    status = machine_code ? load_cubin(code, binary.bytes, binary.size, (char *)ptx.bytes, input)
                          : load_inner_ptx(code, &ptx, input);
  image_buffer_free(&ptx);
  image_buffer_free(&binary);
  return status;
}

static ptxvm_status load_fatbin(rt_code *code, const code_input *input) {
  image_source source = image_source_of_memory(input->data, input->size);
  fatbin bin;
  image_fault fault;
  ptxvm_status status = fatbin_read(&source, 0, input->size, &bin, &fault)
                            ? load_best_entry(code, &source, &bin, input)
                            : image_fault_raise(&fault, input->name);
  fatbin_free(&bin);
  return status;
}

static ptxvm_status load_ptx_within(rt_code *code, const code_input *input) {
  if (input->ptx) return load_ptx(code, input->ptx, strlen(input->ptx), input);
  image_buffer ptx = {0};
  image_fault fault;
  ptxvm_status status;
  if (!image_find_ptx(input->data, input->size, sm_of(code), &ptx, &fault))
    status = image_fault_raise(&fault, input->name);
  else if (ptx.size == 0)
    status = error_set(PTXVM_ERROR_UNSUPPORTED, "%s has no code for %s: %s; " IMAGE_PTX_REMEDY,
                       input->name, code->base.context->device->id, fault.reason);
  else
    status = load_inner_ptx(code, &ptx, input);
  image_buffer_free(&ptx);
  return status;
}

ptxvm_status code_load(rt_code *code, const code_input *input) {
  code->owns_raw = true;
  switch (image_recognise(input->data, input->size)) {
  case IMAGE_PTX:
    TRY(check_no_inner_nul(input->data, input->size, input->name));
    return load_ptx(code, input->data, input->size, input);
  case IMAGE_FATBIN:
    return runs_ptx_only(code) ? load_ptx_within(code, input) : load_fatbin(code, input);
  case IMAGE_CUBIN:
    if (runs_ptx_only(code)) return load_ptx_within(code, input);
    return load_cubin(code, input->data, input->size, input->ptx, input);
  case IMAGE_LTOIR:
    return error_set(PTXVM_ERROR_UNSUPPORTED, "%s is LTO IR, which must be linked first",
                     input->name);
  case IMAGE_HOST_ELF:
  case IMAGE_ARCHIVE:
    return error_set(PTXVM_ERROR_BAD_FORMAT,
                     "%s is host code; 'ptxvm inspect --extract' takes the GPU code out of it",
                     input->name);
  default:
    return error_set(PTXVM_ERROR_BAD_FORMAT, "%s is %s", input->name,
                     input->size ? "not PTX (which starts with .version), a cubin or a fatbin"
                                 : "empty");
  }
}
