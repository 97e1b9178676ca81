// Finds and parses the PTX in an image, and answers through the JIT's options.
#include "vm/libcuda/code/code.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "loader/image/cubin.h"
#include "loader/image/find_ptx.h"
#include "ptx/place.h"
#include "vm/libcuda/device.h"
#include "vm/libcuda/tell.h"

static CUresult read_option(CUjit_option option, void **value, vmd_jit *jit) {
  const unsigned number = (unsigned)(uintptr_t)*value;
  switch (option) {
  case CU_JIT_INFO_LOG_BUFFER: jit->info.text = *value; break;
  case CU_JIT_ERROR_LOG_BUFFER: jit->error.text = *value; break;
  case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES:
    jit->info = (struct vmd_log){jit->info.text, number, value};
    break;
  case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES:
    jit->error = (struct vmd_log){jit->error.text, number, value};
    break;
  case CU_JIT_WALL_TIME: jit->wall_time = value; break;
  case CU_JIT_THREADS_PER_BLOCK: jit->block_threads = value; break;
  case CU_JIT_MAX_REGISTERS: jit->max_registers = number; break;
  case CU_JIT_LOG_VERBOSE: jit->verbose = number != 0; break;
  case CU_JIT_CACHE_MODE:
    if (number > CU_JIT_CACHE_OPTION_CA) return CUDA_ERROR_INVALID_VALUE;
    break;
  default:
    if ((unsigned)option >= CU_JIT_NUM_OPTIONS) return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult vmd_jit_read(unsigned count, const CUjit_option *options, void **values, vmd_jit *jit) {
  *jit = (vmd_jit){.start_ns = clock_now_ns()};
  if (count > 0 && (options == NULL || values == NULL)) return CUDA_ERROR_INVALID_VALUE;
  for (unsigned i = 0; i < count; i++) CHECK(read_option(options[i], &values[i], jit));
  return CUDA_SUCCESS;
}

static void write_log(const struct vmd_log *log, const char *text) {
  if (log->text == NULL || log->capacity == 0) return;
  (void)snprintf(log->text, log->capacity, "%s", text);
  *log->length = vm_host_pointer(strlen(log->text));
}

CUresult vmd_jit_report(const vmd_jit *jit, CUresult result, const vmd_code *code) {
  char info[128] = "";
  if (jit->verbose && code != NULL)
    (void)snprintf(info, sizeof info, "ptxvm info: checked %u functions of PTX for sm_%u",
                   code->ptx->function_count, code->ptx->target.sm);
  write_log(&jit->info, info);
  write_log(&jit->error, result == CUDA_SUCCESS ? "" : vmd_message());
  if (jit->block_threads != NULL) *jit->block_threads = vm_host_pointer(VM_MAX_BLOCK_THREADS);
  if (jit->wall_time != NULL) {
    float milliseconds = (float)(clock_seconds_since(jit->start_ns) * 1e3);
    memcpy(jit->wall_time, &milliseconds, sizeof milliseconds);
  }
  return result;
}

static CUresult from_image_fault(const image_fault *fault) {
  bool no_memory = fault->kind == IMAGE_FAULT_NO_MEMORY;
  return vmd_fail(no_memory ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_INVALID_IMAGE,
                  "the image cannot be read at offset %llu: %s", (unsigned long long)fault->offset,
                  fault->reason);
}

CUresult vmd_image_text(const void *image, size_t size, image_buffer *expanded, const char **text,
                        size_t *length) {
  image_format format = image_recognise(image, size);
  *text = image;
  *length = size;
  if (format == IMAGE_PTX) return CUDA_SUCCESS;
  if (format != IMAGE_FATBIN && format != IMAGE_CUBIN)
    return vmd_fail(CUDA_ERROR_INVALID_IMAGE,
                    "the image is not a fatbin, a cubin or PTX, which starts with .version");
  image_fault fault;
  if (!image_find_ptx(image, size, vm_model_now()->sm, expanded, &fault))
    return from_image_fault(&fault);
  if (expanded->size == 0)
    return vmd_fail(CUDA_ERROR_NO_BINARY_FOR_GPU, "%s; " IMAGE_PTX_REMEDY, fault.reason);
  *text = (const char *)expanded->bytes;
  *length = expanded->size;
  return CUDA_SUCCESS;
}

// Unless the machine is to be one GPU exactly, PTX for a later one loads, and a kernel is refused
// only for an instruction that the machine lacks. `misfit` is the GPU's result.
static CUresult check_target(const ptx_module *ptx, CUresult misfit) {
  if (ptx->address_size != 64)
    return vmd_fail(CUDA_ERROR_INVALID_PTX, "%s needs '.address_size 64'", ptx->name);
  const image_arch arch = {ptx->target.sm, ptx->target.suffix};
  const unsigned sm = vm_model_now()->sm;
  if (image_ptx_runs_on(arch, sm)) return CUDA_SUCCESS;
  if (vm_model_is_named())
    return vmd_fail(misfit, "%s is for %s, and the built-in machine is sm_%u", ptx->name,
                    image_arch_format(arch).text, sm);
  vmd_explain(
      "warning: running PTX for %s on the built-in machine, though a GPU of its sm_%u would not",
      image_arch_format(arch).text, sm);
  vmd_tell_remark(vmd_message());
  return CUDA_SUCCESS;
}

static bool is_known_kernel(const ptx_function *function) {
  for (uint32_t i = 0; i < function->instruction_count; i++)
    if (function->instructions[i].modifiers->is_unknown) return false;
  return function->kind == PTX_FUNCTION_KERNEL;
}

// A library's module may have thousands of kernels. An instruction of a later PTX in some of them
// refuses only those.
static ptx_module *parse_text(const char *text, size_t length, const char *name, ptx_error *error) {
  ptx_module *module = ptx_parse_known(text, length, name, error);
  if (module == NULL || module->version <= PTX_KNOWN_VERSION) return module;
  for (uint32_t i = 0; i < module->function_count; i++)
    if (is_known_kernel(module->functions[i])) return module;
  ptx_module_free(module);
  return ptx_parse(text, length, name, error);
}

static CUresult parse(const void *image, size_t size, const char *name, vmd_code *code) {
  image_buffer expanded = {0};
  const char *text = NULL;
  size_t length = 0;
  CUresult result = vmd_image_text(image, size, &expanded, &text, &length);
  if (result == CUDA_SUCCESS) {
    ptx_error error;
    char within[PATH_MAX];
    if (name != NULL && text != image) {
      (void)snprintf(within, sizeof within, PTX_NAME_WITHIN, name);
      name = within;
    }
    code->ptx = parse_text(text, length, name, &error);
    const CUresult misfit = text == image ? CUDA_ERROR_INVALID_PTX : CUDA_ERROR_NO_BINARY_FOR_GPU;
    result = code->ptx != NULL ? check_target(code->ptx, misfit)
                               : vmd_from_ptx_error(&error, CUDA_ERROR_INVALID_PTX);
    // NVIDIA's driver knows PTX by this word.
    if (result == CUDA_ERROR_INVALID_PTX && memmem(text, length, ".version", 8) == NULL)
      result = CUDA_ERROR_INVALID_IMAGE;
  }
  if (result == CUDA_SUCCESS) {
    code->text_size = strnlen(text, length);
    code->text = mem_strndup(text, code->text_size);
    if (code->text == NULL) result = CUDA_ERROR_OUT_OF_MEMORY;
  }
  image_buffer_free(&expanded);
  return result;
}

// A cubin for this GPU knows the registers that the machine otherwise estimates.
static void read_cubin(const void *image, size_t size, vmd_code *code) {
  cubin binary = {0};
  image_fault fault;
  if (image_recognise(image, size) == IMAGE_CUBIN && cubin_read(image, size, &binary, &fault) &&
      binary.arch.sm == vm_model_now()->sm)
    code->registers = mem_calloc(code->ptx->function_count, sizeof *code->registers);
  for (size_t i = 0; i < binary.function_count; i++) {
    const cubin_function *each = &binary.functions[i];
    const ptx_function *function = ptx_find_function(code->ptx, each->name);
    code->has_kernels_without_ptx |= function == NULL && each->is_kernel;
    if (function != NULL && code->registers != NULL)
      code->registers[function->index] = each->registers;
  }
  cubin_free(&binary);
}

CUresult vmd_code_lacks_kernel(const vmd_code *code, const char *name) {
  if (!code->has_kernels_without_ptx) return CUDA_ERROR_NOT_FOUND;
  vmd_explain("a part of the cubin has no PTX, and the rest has no kernel '%s'; " IMAGE_PTX_REMEDY,
              name);
  vmd_tell_remark(vmd_message());
  return CUDA_ERROR_NOT_FOUND;
}

static void destroy_code(void *object) {
  const vmd_code *code = object;
  ptx_module_free(code->ptx);
  mem_free(code->text);
  mem_free(code->registers);
}

CUresult vmd_code_new(const void *image, size_t size, const char *name, vmd_code **made) {
  static const vmd_class class = {.size = sizeof(vmd_code), .destroy = destroy_code};
  vmd_code *code = vmd_new(&class, NULL);
  if (code == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  vmd_unlock();
  CUresult result = parse(image, size, name, code);
  if (result == CUDA_SUCCESS) read_cubin(image, size, code);
  vmd_lock();
  if (result == CUDA_SUCCESS) {
    *made = code;
  } else {
    vmd_release(code);
  }
  return result;
}

CUresult vmd_read_image_file(const char *path, char **data, size_t *size) {
  if (path == NULL || path[0] == '\0') return CUDA_ERROR_INVALID_VALUE;
  return vmd_from_status(file_read(path, PTX_MAX_TEXT_BYTES, data, size),
                         CUDA_ERROR_FILE_NOT_FOUND);
}
