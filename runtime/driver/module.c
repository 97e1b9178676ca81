// Module handles: their functions and globals, and reloading.
#include "runtime/driver/module.h"

#include "base/strbuf.h"
#include "runtime/driver/buffer.h"
#include "runtime/driver/variables.h"

typedef struct rt_module {
  resource base;
  pthread_mutex_t lock; // Guards what follows, and the code's arena.
  _Atomic(rt_code *) code;
  rt_code *retired; // Replaced by a reload, while a launch may still have been reading it.
  rt_function *functions;
} rt_module;

static ptxvm_status destroy_function(resource *object) {
  rt_function *function = (rt_function *)object;
  mem_free(function->name);
  resource_drop((resource *)function->adopted);
  return PTXVM_OK;
}

static const resource_type function_type = {
    .kind = HANDLE_FUNCTION, .size = sizeof(rt_function), .destroy = destroy_function};

static void drop_retired(rt_code *retired) {
  while (retired) {
    rt_code *next = retired->next_retired;
    resource_drop(&retired->base);
    retired = next;
  }
}

static void kill_functions(resource *object) {
  rt_module *module = (rt_module *)object;
  rt_function *function = module->functions;
  HASH_CLEAR(hh, module->functions);
  while (function) {
    rt_function *next = function->hh.next;
    resource_kill(&function->base);
    function = next;
  }
}

static ptxvm_status destroy_module(resource *object) {
  rt_module *module = (rt_module *)object;
  drop_retired(module->retired);
  pthread_mutex_destroy(&module->lock);
  return module->code ? resource_drop_checked(&module->code->base) : PTXVM_OK;
}

static const resource_type module_type = {.kind = HANDLE_MODULE,
                                          .size = sizeof(rt_module),
                                          .on_release = kill_functions,
                                          .destroy = destroy_module};

ptxvm_status module_publish(rt_code *code, ptxvm_status status, ptxvm_module *handle) {
  if (status == PTXVM_OK) status = code_index(code);
  rt_module *module = status == PTXVM_OK ? resource_create(code->base.context, &module_type) : NULL;
  if (!module) {
    resource_drop(&code->base);
    return status == PTXVM_OK ? PTXVM_ERROR_OUT_OF_MEMORY : status;
  }
  pthread_mutex_init(&module->lock, NULL);
  module->code = code;
  return resource_publish(&module->base, PTXVM_OK, &handle->bits);
}

ptxvm_status ptxvm_module_release(ptxvm_module module) {
  return resource_release(HANDLE_MODULE, module.bits);
}

ptxvm_status ptxvm_module_get_info(ptxvm_module module, const ptxvm_module_info **info) {
  REQUIRE_OUTPUT(info);
  rt_module *found = resource_pin(HANDLE_MODULE, module.bits);
  if (!found) return PTXVM_ERROR_INVALID_HANDLE;
  *info = &found->code->info;
  resource_unpin(&found->base);
  return PTXVM_OK;
}

static ptxvm_status add_function(rt_module *module, const char *name, ptxvm_function *handle) {
  rt_kernel *kernel = NULL;
  TRY(code_find_kernel(module->code, name, &kernel));
  if (!kernel->info.module.bits) kernel->info.module.bits = module->base.handle;
  rt_function *function = resource_create(module->base.context, &function_type);
  if (!function) return PTXVM_ERROR_OUT_OF_MEMORY;
  function->kernel = kernel;
  function->name = mem_strdup(name);
  uint64_t bits = 0;
  TRY(resource_publish(&function->base, function->name ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY,
                       &bits));
  HASH_ADD_KEYPTR(hh, module->functions, function->name, strlen(name), function);
  if (!HASH_ADDED(function)) {
    resource_kill(&function->base);
    return PTXVM_ERROR_OUT_OF_MEMORY;
  }
  handle->bits = bits;
  return PTXVM_OK;
}

ptxvm_status ptxvm_module_get_function(ptxvm_module module, const char *name,
                                       ptxvm_function *function) {
  REQUIRE_OUTPUT(function);
  REQUIRE_ARGUMENT(name);
  api_call call;
  TRY(call_begin(&call, HANDLE_MODULE, module.bits));
  rt_module *owner = call.subject;
  rt_function *known = NULL;
  pthread_mutex_lock(&owner->lock);
  HASH_FIND_STR(owner->functions, name, known);
  if (known) function->bits = known->base.handle;
  ptxvm_status status = known ? PTXVM_OK : add_function(owner, name, function);
  pthread_mutex_unlock(&owner->lock);
  return call_end(&call, status);
}

static ptxvm_status adopt_function(rt_context *context, CUfunction raw, ptxvm_function *handle) {
  rt_function *function = resource_create(context, &function_type);
  if (!function) return PTXVM_ERROR_OUT_OF_MEMORY;
  function->adopted = code_create(context);
  rt_kernel *kernel = NULL;
  ptxvm_status status = function->adopted ? code_adopt_kernel(function->adopted, raw, &kernel)
                                          : PTXVM_ERROR_OUT_OF_MEMORY;
  function->kernel = kernel;
  return resource_publish(&function->base, status, &handle->bits);
}

ptxvm_status ptxvm_function_adopt(ptxvm_context context, void *raw, ptxvm_function *function) {
  REQUIRE_OUTPUT(function);
  REQUIRE_ARGUMENT(raw);
  api_call call;
  TRY(call_begin(&call, HANDLE_CONTEXT, context.bits));
  return call_end(&call, adopt_function(call.context, raw, function));
}

// A variable's symbol is its name, except in a namespace: "ns::total" is "_ZN2ns5totalE".
static char *variable_symbol(const char *name) {
  if (!strstr(name, "::")) return mem_strdup(name);
  strbuf symbol = {0};
  strbuf_puts(&symbol, "_ZN");
  while (*name) {
    int length = (int)strcspn(name, ":");
    strbuf_printf(&symbol, "%d%.*s", length, length, name);
    name += length + strspn(name + length, ":");
  }
  strbuf_putc(&symbol, 'E');
  return strbuf_take(&symbol);
}

static ptxvm_status wrap_global(rt_code *code, const char *name, ptxvm_buffer *handle) {
  rt_context *context = code->base.context;
  char *symbol = variable_symbol(code_lower(code, name));
  if (!symbol) return PTXVM_ERROR_OUT_OF_MEMORY;
  CUdeviceptr address = 0;
  size_t size = 0;
  CUresult result = drv_cuModuleGetGlobal(context->driver, &address, &size, code->info.raw, symbol);
  mem_free(symbol);
  if (result == CUDA_ERROR_NOT_FOUND)
    return error_set(PTXVM_ERROR_NOT_FOUND, "the module has no global variable '%s'", name);
  TRY(context_check(context, "cuModuleGetGlobal", result));
  return buffer_wrap_variable(&code->base, address, size, handle);
}

ptxvm_status ptxvm_module_get_global(ptxvm_module module, const char *name, ptxvm_buffer *buffer) {
  REQUIRE_OUTPUT(buffer);
  REQUIRE_ARGUMENT(name);
  api_call call;
  TRY(call_begin(&call, HANDLE_MODULE, module.bits));
  rt_module *owner = call.subject;
  call_share(&call, &call.context->reload_gate);
  pthread_mutex_lock(&owner->lock);
  ptxvm_status status = wrap_global(owner->code, name, buffer);
  pthread_mutex_unlock(&owner->lock);
  return call_end(&call, status);
}

// The symbol is tried first, then the name, since a changed parameter list changes the symbol.
static ptxvm_status find_successors(rt_module *module, rt_code *code) {
  for (rt_function *function = module->functions; function; function = function->hh.next) {
    const rt_kernel *old = function->kernel;
    ptxvm_status status = code_find_kernel(code, old->info.symbol, &function->successor);
    if (status == PTXVM_ERROR_NOT_FOUND)
      status = code_find_kernel(code, function->name, &function->successor);
    TRY(status);
  }
  return PTXVM_OK;
}

// Returns the code that no launch can be reading any more.
static rt_code *switch_code(rt_module *module, rt_code *code) {
  for (size_t i = 0; i < code->signatures.count; i++)
    if (code->kernels[i]) code->kernels[i]->info.module.bits = module->base.handle;
  resource_retain(&code->base);
  module->code->next_retired = module->retired;
  module->retired = module->code;
  module->code = code;
  bool in_use = false;
  for (rt_function *function = module->functions; function; function = function->hh.next) {
    function->kernel = function->successor;
    in_use |= handle_is_pinned(resource_table(HANDLE_FUNCTION), function->base.handle);
  }
  rt_code *unused = in_use ? NULL : module->retired;
  if (unused) module->retired = NULL;
  return unused;
}

// The two locks are taken in order of address, so that two reloads cannot deadlock.
static ptxvm_status reload(rt_module *module, rt_module *replacement, bool keeps_globals) {
  if (module == replacement)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "a module cannot replace itself");
  pthread_mutex_lock(module < replacement ? &module->lock : &replacement->lock);
  pthread_mutex_lock(module < replacement ? &replacement->lock : &module->lock);
  ptxvm_status status = find_successors(module, replacement->code);
  if (status == PTXVM_OK && keeps_globals)
    status = variables_carry(module->code, replacement->code);
  rt_code *unused = status == PTXVM_OK ? switch_code(module, replacement->code) : NULL;
  pthread_mutex_unlock(&replacement->lock);
  pthread_mutex_unlock(&module->lock);
  drop_retired(unused);
  return status == PTXVM_OK ? PTXVM_OK : error_prefix("the module keeps its old code");
}

static ptxvm_status replace_code(ptxvm_module module, ptxvm_module replacement,
                                 bool keeps_globals) {
  api_call call;
  TRY(call_begin(&call, HANDLE_MODULE, module.bits));
  if (keeps_globals) call_own(&call, &call.context->reload_gate);
  void *donor = NULL;
  ptxvm_status status = call_add(&call, HANDLE_MODULE, replacement.bits, "the replacement", &donor);
  if (status == PTXVM_OK) status = reload(call.subject, donor, keeps_globals);
  TRY(call_end(&call, status));
  return ptxvm_module_release(replacement);
}

ptxvm_status ptxvm_module_reload(ptxvm_module module, ptxvm_module replacement) {
  return replace_code(module, replacement, false);
}

ptxvm_status ptxvm_module_reload_keeping_globals(ptxvm_module module, ptxvm_module replacement) {
  return replace_code(module, replacement, true);
}
