// Finds kernels in loaded code by name, and reads what the driver knows of them.
#include "runtime/driver/code.h"

#include "base/mem.h"
#include "base/strbuf.h"
#include "loader/image/demangle.h"

enum { NAMES_IN_MESSAGE = 24 };

// Adopted code waits too: the record of launches points into its arena.
static bool may_be_running(resource *object) {
  const rt_code *code = (rt_code *)object;
  return code->owns_raw ? code->info.raw != NULL : code->kernels != NULL;
}

static ptxvm_status withdraw_code(resource *object) {
  const rt_code *code = (rt_code *)object;
  ptxvm_status waited = resource_wait(object);
  if (code->owns_raw) TRY(CU(object->context, cuModuleUnload, code->info.raw));
  return waited;
}

static ptxvm_status destroy_code(resource *object) {
  rt_code *code = (rt_code *)object;
  fault_forget_owner(object->context, code);
  mem_free(code->signatures.items);
  mem_free(code->image);
  arena_free(&code->pool);
  return PTXVM_OK;
}

static const resource_type code_type = {.size = sizeof(rt_code),
                                        .is_on_device = may_be_running,
                                        .withdraw = withdraw_code,
                                        .destroy = destroy_code};

rt_code *code_create(rt_context *context) {
  rt_code *code = resource_create(context, &code_type);
  if (code) code->info = (ptxvm_module_info){.context = context_handle(context), .log = ""};
  return code;
}

ptxvm_status code_index(rt_code *code) {
  size_t count = code->signatures.count;
  const char **symbols = arena_array(&code->pool, count + 1, sizeof(char *));
  if (!symbols) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < count; i++) symbols[i] = code->signatures.items[i].symbol;
  code->info.kernel_symbols = symbols;
  code->info.kernel_count = count;
  code->kernels = arena_array(&code->pool, count + 1, sizeof(rt_kernel *));
  return code->kernels ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

// The driver marks the end of the parameters with an error.
static ptxvm_status count_params(rt_context *context, CUfunction raw, size_t *count) {
  size_t offset = 0;
  size_t size = 0;
  for (*count = 0;; ++*count) {
    CUresult result = drv_cuFuncGetParamInfo(context->driver, raw, *count, &offset, &size);
    if (result == CUDA_ERROR_INVALID_VALUE) return PTXVM_OK;
    TRY(context_check(context, "cuFuncGetParamInfo", result));
  }
}

static ptxvm_status ask_for_signature(rt_code *code, CUfunction raw) {
  rt_context *context = code->base.context;
  const char *symbol = NULL;
  size_t count = 0;
  TRY(CU(context, cuFuncGetName, &symbol, raw));
  TRY(count_params(context, raw, &count));
  signature *kernel = signature_add(&code->signatures, &code->pool, symbol, strlen(symbol), count);
  if (!kernel) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < count; i++) {
    size_t offset = 0;
    size_t size = 0;
    TRY(CU(context, cuFuncGetParamInfo, raw, i, &offset, &size));
    kernel->params[i] = (ptxvm_param){.offset = (uint32_t)offset, .size = (uint32_t)size};
  }
  return PTXVM_OK;
}

static ptxvm_status require_introspection(const rt_code *code) {
  const driver_table *driver = code->base.context->driver;
  if (driver->cuFuncGetParamInfo_raw && driver->cuModuleEnumerateFunctions_raw) return PTXVM_OK;
  return error_set(PTXVM_ERROR_UNSUPPORTED,
                   "adopting code needs a CUDA 12.4 driver, which can list a kernel's parameters");
}

ptxvm_status code_adopt_module(rt_code *code, CUmodule raw) {
  rt_context *context = code->base.context;
  TRY(require_introspection(code));
  code->info.raw = raw;
  unsigned count = 0;
  TRY(CU(context, cuModuleGetFunctionCount, &count, raw));
  CUfunction *functions = arena_array(&code->pool, count + 1, sizeof(CUfunction));
  if (!functions) return PTXVM_ERROR_OUT_OF_MEMORY;
  if (count) TRY(CU(context, cuModuleEnumerateFunctions, functions, count, raw));
  for (unsigned i = 0; i < count; i++) TRY(ask_for_signature(code, functions[i]));
  return PTXVM_OK;
}

static ptxvm_status read_attribute(const rt_kernel *kernel, CUfunction_attribute attribute,
                                   uint32_t *value) {
  int read = 0;
  TRY(CU(kernel->code->base.context, cuFuncGetAttribute, &read, attribute, kernel->info.raw));
  *value = (uint32_t)read;
  return PTXVM_OK;
}

static ptxvm_status bind_kernel(rt_code *code, size_t index, CUfunction raw) {
  signature *declared = &code->signatures.items[index];
  rt_kernel *kernel = arena_alloc(&code->pool, sizeof *kernel);
  if (!kernel) return PTXVM_ERROR_OUT_OF_MEMORY;
  ptxvm_function_info *info = &kernel->info;
  *info = (ptxvm_function_info){.context = code->info.context, .raw = raw};
  kernel->code = code;
  kernel->params = declared->params;
  TRY(signature_describe(declared, code->source, &code->pool, info));
  TRY(read_attribute(kernel, CU_FUNC_ATTRIBUTE_NUM_REGS, &info->registers));
  TRY(read_attribute(kernel, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &info->shared_bytes));
  TRY(read_attribute(kernel, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &info->local_bytes));
  TRY(read_attribute(kernel, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, &info->constant_bytes));
  TRY(read_attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                     &info->max_threads_per_block));
  code->kernels[index] = kernel;
  return PTXVM_OK;
}

ptxvm_status code_adopt_kernel(rt_code *code, CUfunction raw, rt_kernel **kernel) {
  TRY(require_introspection(code));
  TRY(ask_for_signature(code, raw));
  TRY(code_index(code));
  TRY(bind_kernel(code, 0, raw));
  *kernel = code->kernels[0];
  return PTXVM_OK;
}

const char *code_lower(const rt_code *code, const char *name) {
  for (size_t i = 0; i < code->lowered_count; i++)
    if (strcmp(code->lowered[i].name, name) == 0) return code->lowered[i].symbol;
  return name;
}

// Lists the kernels that fit `name` at least as well as `least`.
static void append_kernels(strbuf *text, const rt_code *code, const char *name,
                           image_name_match least) {
  size_t listed = 0;
  for (size_t i = 0; i < code->signatures.count; i++) {
    const char *symbol = code->signatures.items[i].symbol;
    if (least && image_match_name(name, symbol) < least) continue;
    if (++listed > NAMES_IN_MESSAGE) continue;
    char *readable = image_demangle(symbol);
    const char *shown = readable ? readable : symbol;
    if (strncmp(shown, "void ", strlen("void ")) == 0) shown += strlen("void ");
    strbuf_printf(text, "%s%s", listed > 1 ? "; " : "", shown);
    text->failed |= !readable;
    mem_free(readable);
  }
  if (listed > NAMES_IN_MESSAGE) strbuf_printf(text, "; and %zu more", listed - NAMES_IN_MESSAGE);
}

static ptxvm_status refuse_name(const rt_code *code, const char *name, image_name_match best) {
  strbuf text = {0};
  if (best)
    strbuf_printf(&text, "the name '%s' fits several kernels: ", name);
  else
    strbuf_printf(&text, "there is no kernel '%s'; the module has%s", name,
                  code->signatures.count ? ": " : " none");
  append_kernels(&text, code, name, best);
  if (!best && strchr(name, '<'))
    strbuf_puts(&text, " (a template must be instantiated, as the compile options' `names` do)");
  ptxvm_status status = strbuf_status(&text);
  if (status == PTXVM_OK)
    status = error_set(best ? PTXVM_ERROR_INVALID_ARGUMENT : PTXVM_ERROR_NOT_FOUND, "%s",
                       strbuf_text(&text));
  strbuf_free(&text);
  return status;
}

static ptxvm_status find_index(const rt_code *code, const char *name, size_t *index) {
  const signature_list *list = &code->signatures;
  const char *symbol = code_lower(code, name);
  for (*index = 0; *index < list->count; ++*index)
    if (strcmp(list->items[*index].symbol, symbol) == 0) return PTXVM_OK;
  image_name_match best = IMAGE_NAME_DIFFERS;
  size_t ties = 0;
  for (size_t i = 0; i < list->count; i++) {
    image_name_match match = image_match_name(name, list->items[i].symbol);
    if (match > best) *index = i;
    ties = match > best ? 1 : ties + (match == best);
    if (match > best) best = match;
  }
  return best && ties == 1 ? PTXVM_OK : refuse_name(code, name, best);
}

ptxvm_status code_find_kernel(rt_code *code, const char *name, rt_kernel **kernel) {
  size_t index = 0;
  TRY(find_index(code, name, &index));
  if (!code->kernels[index]) {
    CUfunction raw = NULL;
    TRY(CU(code->base.context, cuModuleGetFunction, &raw, code->info.raw,
           code->signatures.items[index].symbol));
    TRY(bind_kernel(code, index, raw));
  }
  *kernel = code->kernels[index];
  return PTXVM_OK;
}

// Other code may share the function and have raised the limit further, so it is read first.
static ptxvm_status raise_shared_limit(rt_kernel *kernel, uint32_t bytes) {
  const CUfunction_attribute attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  uint32_t limit = 0;
  TRY(read_attribute(kernel, attribute, &limit));
  if (limit < bytes)
    TRY(CU(kernel->code->base.context, cuFuncSetAttribute, kernel->info.raw, attribute,
           (int)bytes));
  kernel->dynamic_shared_limit = (unsigned)max_u64(limit, bytes);
  return PTXVM_OK;
}

ptxvm_status kernel_allow_shared(rt_kernel *kernel, size_t bytes) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  if (bytes <= kernel->dynamic_shared_limit) return PTXVM_OK;
  const ptxvm_device_info *device = kernel->code->base.context->info.device;
  if (bytes > device->max_shared_bytes_per_block - kernel->info.shared_bytes)
    return error_set(PTXVM_ERROR_LIMIT,
                     "%s: %zu bytes of dynamic and %u of static shared memory exceed the %u that a "
                     "block may have on %s",
                     kernel->info.name, bytes, kernel->info.shared_bytes,
                     device->max_shared_bytes_per_block, device->id);
  pthread_mutex_lock(&lock);
  ptxvm_status status = raise_shared_limit(kernel, (uint32_t)bytes);
  pthread_mutex_unlock(&lock);
  return status;
}
