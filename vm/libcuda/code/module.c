// Loading modules, and finding their functions and variables.
#include "vm/libcuda/code/module.h"

#include <string.h>

#include "loader/image/image.h"
#include "vm/libcuda/streams/task.h"

static void destroy_function(void *object) { vmd_release(((vmd_function *)object)->module); }

const vmd_class vmd_function_class = {.name = "function",
                                      .size = sizeof(vmd_function),
                                      .not_found = CUDA_ERROR_INVALID_HANDLE,
                                      .destroy = destroy_function};

// The table holds a reference to each function, and each of them one to the module.
static void retire_module(void *object) {
  vmd_module *module = object;
  vmd_function *function = module->functions;
  HASH_CLEAR(hh, module->functions);
  while (function != NULL) {
    vmd_function *next = function->hh.next;
    function->inherited = NULL;
    vmd_retire(function);
    vmd_release(function);
    function = next;
  }
  if (module->library != NULL) vmd_library_forget(module);
}

static void destroy_module(void *object) {
  const vmd_module *module = object;
  vm_program_free(module->program);
  vmd_release(module->managed_from);
  vmd_release(module->code);
}

const vmd_class vmd_module_class = {.name = "module",
                                    .size = sizeof(vmd_module),
                                    .not_found = CUDA_ERROR_INVALID_HANDLE,
                                    .retire = retire_module,
                                    .destroy = destroy_module};

CUresult vmd_module_new(vmd_context *context, CUdevice device, vmd_code *code,
                        unsigned max_registers, vmd_module *managed_from, vmd_module **made) {
  if (context != NULL) CHECK(vmd_context_status(context));
  vmd_module *module = vmd_new_published(&vmd_module_class, context);
  if (module == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  module->code = vmd_retain(code);
  module->max_registers = max_registers;
  vmd_assign(&module->managed_from, managed_from);
  const vm_program_options where = {vmd.memory, (uint32_t)device, module,
                                    managed_from != NULL ? managed_from->program : NULL};
  CUresult result =
      vmd_from_status(vm_program_load(&where, code->ptx, &module->program), CUDA_ERROR_INVALID_PTX);
  if (result == CUDA_SUCCESS) {
    *made = module;
  } else {
    vmd_retire(module);
  }
  return result;
}

CUresult vmd_module_load(CUmodule *handle, const void *image, size_t size, const char *name,
                         const vmd_jit *jit) {
  if (handle == NULL || image == NULL) return CUDA_ERROR_INVALID_VALUE;
  vmd_context *context = vmd_retain(vmd_current());
  vmd_code *code = NULL;
  vmd_module *module = NULL;
  CUresult result = vmd_code_new(image, size, name, &code);
  if (result == CUDA_SUCCESS)
    result = vmd_module_new(context, context->device, code, jit->max_registers, NULL, &module);
  if (result == CUDA_SUCCESS) *handle = vmd_handle(module);
  vmd_jit_report(jit, result, code);
  vmd_release(code);
  vmd_release(context);
  return result;
}

CUresult vm_cuModuleLoadDataEx(CUmodule *handle, const void *image, unsigned option_count,
                               CUjit_option *options, void **values) {
  vmd_jit jit;
  size_t size = 0;
  if (image == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_jit_read(option_count, options, values, &jit));
  (void)image_from_pointer(image, &image, &size);
  return vmd_module_load(handle, image, size, NULL, &jit);
}

CUresult vm_cuModuleLoadData(CUmodule *handle, const void *image) {
  return vm_cuModuleLoadDataEx(handle, image, 0, NULL, NULL);
}

CUresult vm_cuModuleLoadFatBinary(CUmodule *handle, const void *image) {
  return vm_cuModuleLoadData(handle, image);
}

CUresult vm_cuModuleLoad(CUmodule *handle, const char *path) {
  char *image = NULL;
  size_t size = 0;
  CHECK(vmd_read_image_file(path, &image, &size));
  CUresult result = vmd_module_load(handle, image, size, path, &(vmd_jit){0});
  mem_free(image);
  return result;
}

// Graphs keep the module's code and variables for as long as they need them.
CUresult vm_cuModuleUnload(CUmodule handle) {
  vmd_module *module = NULL;
  CHECK(vmd_find(&vmd_module_class, handle, &module));
  if (module->library != NULL)
    return vmd_fail(CUDA_ERROR_NOT_PERMITTED, "a library's module goes with its library");
  vmd_retain(module);
  CUresult result = vmd_context_wait(module->object.context);
  if (result == CUDA_SUCCESS) vmd_retire(module);
  vmd_release(module);
  return result;
}

CUresult vm_cuModuleGetLoadingMode(CUmoduleLoadingMode *mode) {
  if (mode == NULL) return CUDA_ERROR_INVALID_VALUE;
  *mode = CU_MODULE_LAZY_LOADING;
  return CUDA_SUCCESS;
}

static CUresult add_function(vmd_module *module, vm_kernel *kernel, vmd_function **made) {
  vmd_context *context = module->object.context;
  vmd_function *function = vmd_new_published(&vmd_function_class, context);
  if (function == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  function->module = vmd_retain(module);
  function->kernel = kernel;
  function->ptx = vm_kernel_function(kernel);
  const char *name = function->ptx->name;
  if (module->library != NULL && context != NULL)
    function->inherited = vmd_library_settings(module->library, name, context->device);
  HASH_ADD_KEYPTR(hh, module->functions, name, (unsigned)strlen(name), function);
  if (!HASH_ADDED(function)) {
    vmd_retire(function);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  *made = vmd_retain(function);
  return CUDA_SUCCESS;
}

CUresult vmd_module_function(vmd_module *module, const char *name, vmd_function **function) {
  if (name == NULL || name[0] == '\0') return CUDA_ERROR_INVALID_VALUE;
  HASH_FIND(hh, module->functions, name, (unsigned)strlen(name), *function);
  if (*function != NULL) return CUDA_SUCCESS;
  vm_kernel *kernel = vm_program_find_kernel(module->program, name);
  return kernel != NULL ? add_function(module, kernel, function)
                        : vmd_code_lacks_kernel(module->code, name);
}

CUresult vm_cuModuleGetFunction(CUfunction *handle, CUmodule in, const char *name) {
  vmd_module *module = NULL;
  vmd_function *function = NULL;
  if (handle == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_find(&vmd_module_class, in, &module));
  CHECK(vmd_module_function(module, name, &function));
  *handle = vmd_handle(function);
  return CUDA_SUCCESS;
}

CUresult vm_cuModuleGetFunctionCount(unsigned *count, CUmodule in) {
  vmd_module *module = NULL;
  if (count == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_find(&vmd_module_class, in, &module));
  *count = (unsigned)vm_program_kernel_count(module->program);
  return CUDA_SUCCESS;
}

CUresult vm_cuModuleEnumerateFunctions(CUfunction *handles, unsigned capacity, CUmodule in) {
  vmd_module *module = NULL;
  if (handles == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_find(&vmd_module_class, in, &module));
  for (size_t i = 0; i < min_u64(capacity, vm_program_kernel_count(module->program)); i++) {
    const ptx_function *ptx = vm_kernel_function(vm_program_kernel_at(module->program, i));
    CHECK(vm_cuModuleGetFunction(&handles[i], in, ptx->name));
  }
  return CUDA_SUCCESS;
}

CUresult vmd_module_variable(const vmd_module *module, const char *name, CUdeviceptr *address,
                             size_t *size) {
  if (name == NULL || name[0] == '\0' || (address == NULL && size == NULL))
    return CUDA_ERROR_INVALID_VALUE;
  uint64_t place = 0;
  const ptx_variable *variable = vm_program_find_variable(module->program, name, &place);
  if (variable == NULL)
    return vm_program_find_kernel(module->program, name) != NULL ? CUDA_ERROR_INVALID_VALUE
                                                                 : CUDA_ERROR_NOT_FOUND;
  if (address != NULL) *address = place;
  if (size != NULL) *size = variable->size;
  return CUDA_SUCCESS;
}

CUresult vm_cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule in,
                                 const char *name) {
  vmd_module *module = NULL;
  CHECK(vmd_find(&vmd_module_class, in, &module));
  return vmd_module_variable(module, name, address, size);
}
