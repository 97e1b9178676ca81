// Libraries: code that belongs to no context. As with NVIDIA's lazy loading, it is parsed when it
// is first needed, and becomes a module in each context that uses it.
#include <string.h>

#include "loader/image/image.h"
#include "vm/libcuda/code/module.h"

typedef struct vmd_library {
  vmd_object object;
  void *image; // A copy.
  size_t size;
  char *name;
  unsigned max_registers;
  vmd_code *code;
  vmd_module *modules;
  struct kernel *kernels; // Those asked for so far, by name.
} vmd_library;

typedef struct kernel {
  vmd_object object;
  vmd_library *library;
  const ptx_function *ptx;
  vmd_settings settings[VMD_MAX_DEVICES];
  UT_hash_handle hh;
} kernel;

static const vmd_class kernel_class = {
    .name = "kernel", .size = sizeof(kernel), .not_found = CUDA_ERROR_INVALID_HANDLE};

static void retire_library(void *object) {
  vmd_library *library = object;
  while (library->modules != NULL) vmd_retire(library->modules);
  kernel *each = library->kernels;
  HASH_CLEAR(hh, library->kernels);
  while (each != NULL) {
    kernel *next = each->hh.next;
    vmd_retire(each);
    each = next;
  }
}

static void destroy_library(void *object) {
  const vmd_library *library = object;
  mem_free(library->image);
  mem_free(library->name);
  vmd_release(library->code);
}

static const vmd_class library_class = {.name = "library",
                                        .size = sizeof(vmd_library),
                                        .not_found = CUDA_ERROR_INVALID_HANDLE,
                                        .retire = retire_library,
                                        .destroy = destroy_library};

void vmd_library_forget(vmd_module *module) {
  LL_DELETE2(module->library->modules, module, next_of_library);
  module->library = NULL;
}

// It lets go of the lock, so another thread may parse the library too, or unload it.
static CUresult find_parsed(CUlibrary handle, vmd_library **found) {
  CHECK(vmd_find(&library_class, handle, found));
  vmd_library *library = *found;
  if (library->code != NULL) return CUDA_SUCCESS;
  vmd_code *code = NULL;
  vmd_retain(library);
  CUresult result = vmd_code_new(library->image, library->size, library->name, &code);
  if (library->code == NULL) vmd_assign(&library->code, code);
  vmd_release(code);
  vmd_release(library);
  return result == CUDA_SUCCESS ? vmd_find(&library_class, handle, found) : result;
}

static CUresult check_options(const CUlibraryOption *options, void **values, unsigned count) {
  if (count > 0 && (options == NULL || values == NULL)) return CUDA_ERROR_INVALID_VALUE;
  for (unsigned i = 0; i < count; i++)
    if ((unsigned)options[i] >= CU_LIBRARY_NUM_OPTIONS) return CUDA_ERROR_INVALID_VALUE;
  return CUDA_SUCCESS;
}

// Takes over `image`, which is NULL if there was no memory for it.
static CUresult load(CUlibrary *handle, void *image, size_t size, const char *name,
                     const vmd_jit *jit) {
  vmd_library *library = image != NULL ? vmd_new_published(&library_class, NULL) : NULL;
  if (library == NULL) {
    mem_free(image);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  library->image = image;
  library->size = size;
  library->name = name != NULL ? mem_strdup(name) : NULL;
  library->max_registers = jit->max_registers;
  *handle = vmd_handle(library);
  return vmd_jit_report(jit, CUDA_SUCCESS, NULL);
}

CUresult vm_cuLibraryLoadData(CUlibrary *handle, const void *image, CUjit_option *jit_options,
                              void **jit_values, unsigned jit_count, CUlibraryOption *options,
                              void **values, unsigned count) {
  vmd_jit jit;
  size_t size = 0;
  if (handle == NULL || image == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_jit_read(jit_count, jit_options, jit_values, &jit));
  CHECK(check_options(options, values, count));
  (void)image_from_pointer(image, &image, &size);
  return load(handle, mem_dup(image, size), size, NULL, &jit);
}

CUresult vm_cuLibraryLoadFromFile(CUlibrary *handle, const char *path, CUjit_option *jit_options,
                                  void **jit_values, unsigned jit_count, CUlibraryOption *options,
                                  void **values, unsigned count) {
  vmd_jit jit;
  char *image = NULL;
  size_t size = 0;
  if (handle == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_jit_read(jit_count, jit_options, jit_values, &jit));
  CHECK(check_options(options, values, count));
  CHECK(vmd_read_image_file(path, &image, &size));
  return load(handle, image, size, path, &jit);
}

CUresult vm_cuLibraryUnload(CUlibrary handle) {
  vmd_library *library = NULL;
  CHECK(vmd_find(&library_class, handle, &library));
  vmd_retire(library);
  return CUDA_SUCCESS;
}

static bool is_kernel(const ptx_function *ptx) {
  return ptx != NULL && ptx->kind == PTX_FUNCTION_KERNEL && ptx->is_defined;
}

static CUresult kernel_named(vmd_library *library, const char *name, kernel **found) {
  HASH_FIND(hh, library->kernels, name, (unsigned)strlen(name), *found);
  if (*found != NULL) return CUDA_SUCCESS;
  const ptx_function *ptx = ptx_find_function(library->code->ptx, name);
  if (!is_kernel(ptx)) return vmd_code_lacks_kernel(library->code, name);
  kernel *made = vmd_new_published(&kernel_class, NULL);
  if (made == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  made->library = library;
  made->ptx = ptx;
  HASH_ADD_KEYPTR(hh, library->kernels, ptx->name, (unsigned)strlen(name), made);
  if (!HASH_ADDED(made)) {
    vmd_retire(made);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  *found = made;
  return CUDA_SUCCESS;
}

const vmd_settings *vmd_library_settings(vmd_library *library, const char *name, CUdevice device) {
  kernel *found = NULL;
  return kernel_named(library, name, &found) == CUDA_SUCCESS ? &found->settings[device] : NULL;
}

CUresult vm_cuLibraryGetKernel(CUkernel *handle, CUlibrary in, const char *name) {
  vmd_library *library = NULL;
  kernel *found = NULL;
  if (handle == NULL || name == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(find_parsed(in, &library));
  CHECK(kernel_named(library, name, &found));
  *handle = vmd_handle(found);
  return CUDA_SUCCESS;
}

// Counts the kernels, and gives the handles of the first `capacity` of them.
static CUresult list_kernels(CUlibrary in, CUkernel *handles, unsigned capacity, unsigned *count) {
  vmd_library *library = NULL;
  CHECK(find_parsed(in, &library));
  const ptx_module *ptx = library->code->ptx;
  *count = 0;
  for (uint32_t i = 0; i < ptx->function_count; i++) {
    if (!is_kernel(ptx->functions[i])) continue;
    if (*count < capacity)
      CHECK(vm_cuLibraryGetKernel(&handles[*count], in, ptx->functions[i]->name));
    ++*count;
  }
  return CUDA_SUCCESS;
}

CUresult vm_cuLibraryGetKernelCount(unsigned *count, CUlibrary in) {
  return count != NULL ? list_kernels(in, NULL, 0, count) : CUDA_ERROR_INVALID_VALUE;
}

CUresult vm_cuLibraryEnumerateKernels(CUkernel *handles, unsigned capacity, CUlibrary in) {
  unsigned count = 0;
  return handles != NULL ? list_kernels(in, handles, capacity, &count) : CUDA_ERROR_INVALID_VALUE;
}

static bool has_managed_variables(const ptx_module *ptx) {
  for (uint32_t i = 0; i < ptx->variable_count; i++)
    if (ptx->variables[i]->is_managed) return true;
  return false;
}

// A library has one of each managed variable, which all devices share and which outlives a reset.
// Its module without a context holds them.
static CUresult module_in(vmd_library *library, vmd_context *context, vmd_module **module) {
  for (*module = library->modules; *module != NULL; *module = (*module)->next_of_library)
    if ((*module)->object.context == context) return CUDA_SUCCESS;
  CUdevice device = context != NULL ? context->device : 0;
  vmd_module *holder = NULL;
  if (context != NULL && has_managed_variables(library->code->ptx))
    CHECK(module_in(library, NULL, &holder));
  CHECK(vmd_module_new(context, device, library->code, library->max_registers, holder, module));
  (*module)->library = library;
  LL_PREPEND2(library->modules, *module, next_of_library);
  return CUDA_SUCCESS;
}

static CUresult find_current_module(CUlibrary handle, vmd_module **module) {
  vmd_library *library = NULL;
  vmd_context *context = NULL;
  CHECK(find_parsed(handle, &library));
  CHECK(vmd_context_usable(NULL, &context));
  return module_in(library, context, module);
}

CUresult vm_cuLibraryGetModule(CUmodule *handle, CUlibrary in) {
  vmd_module *module = NULL;
  if (handle == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(find_current_module(in, &module));
  *handle = vmd_handle(module);
  return CUDA_SUCCESS;
}

CUresult vm_cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary in, const char *name) {
  vmd_module *module = NULL;
  CHECK(find_current_module(in, &module));
  return vmd_module_variable(module, name, address, size);
}

CUresult vm_cuLibraryGetManaged(CUdeviceptr *address, size_t *size, CUlibrary in,
                                const char *name) {
  vmd_module *module = NULL;
  if (name == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(find_current_module(in, &module));
  const ptx_variable *variable = ptx_find_variable(module->code->ptx, name);
  if (variable == NULL || !variable->is_managed) return CUDA_ERROR_NOT_FOUND;
  return vmd_module_variable(module, name, address, size);
}

static CUresult function_in(const kernel *of, vmd_context *context, vmd_function **function) {
  vmd_module *module = NULL;
  CHECK(module_in(of->library, context, &module));
  return vmd_module_function(module, of->ptx->name, function);
}

CUresult vmd_function_resolve(CUfunction handle, vmd_context *context, vmd_function **function) {
  const kernel *of = vmd_lookup(&kernel_class, handle);
  CHECK(of != NULL ? function_in(of, context, function)
                   : vmd_find(&vmd_function_class, handle, function));
  return vmd_function_measure(*function);
}

CUresult vm_cuKernelGetFunction(CUfunction *handle, CUkernel from) {
  kernel *of = NULL;
  vmd_function *function = NULL;
  if (handle == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_find(&kernel_class, from, &of));
  CHECK(function_in(of, vmd_current(), &function));
  *handle = vmd_handle(function);
  return CUDA_SUCCESS;
}

// A stand-in for the kernel's function on a device, which may have no context yet.
static CUresult describe(CUkernel handle, CUdevice device, kernel **of, vmd_function *description) {
  CHECK(vmd_find(&kernel_class, handle, of));
  CHECK(vmd_device_check(device));
  const vmd_module *any = (*of)->library->modules;
  vmd_function *function = NULL;
  CHECK(function_in(*of, any != NULL ? any->object.context : NULL, &function));
  CHECK(vmd_function_measure(function));
  *description = *function;
  description->settings = (*of)->settings[device];
  description->inherited = NULL;
  return CUDA_SUCCESS;
}

CUresult vm_cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel handle,
                                 CUdevice device) {
  kernel *of = NULL;
  vmd_function description;
  if (value == NULL || (unsigned)attribute >= CU_FUNC_ATTRIBUTE_MAX)
    return CUDA_ERROR_INVALID_VALUE;
  CHECK(describe(handle, device, &of, &description));
  *value = vmd_function_attribute(&description, attribute);
  return CUDA_SUCCESS;
}

CUresult vm_cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel handle,
                                 CUdevice device) {
  kernel *of = NULL;
  vmd_function description;
  CHECK(describe(handle, device, &of, &description));
  return vmd_settings_put(&of->settings[device], &description, attribute, value);
}

CUresult vm_cuKernelSetCacheConfig(CUkernel handle, CUfunc_cache config, CUdevice device) {
  kernel *of = NULL;
  CHECK(vmd_find(&kernel_class, handle, &of));
  CHECK(vmd_device_check(device));
  return (unsigned)config <= CU_FUNC_CACHE_PREFER_EQUAL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult vm_cuKernelGetLibrary(CUlibrary *library, CUkernel handle) {
  kernel *of = NULL;
  if (library == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_find(&kernel_class, handle, &of));
  *library = vmd_handle(of->library);
  return CUDA_SUCCESS;
}

CUresult vm_cuKernelGetName(const char **name, CUkernel handle) {
  kernel *of = NULL;
  if (name == NULL || handle == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_find(&kernel_class, handle, &of));
  *name = of->ptx->name;
  return CUDA_SUCCESS;
}

CUresult vm_cuKernelGetParamInfo(CUkernel handle, size_t index, size_t *offset, size_t *size) {
  kernel *of = NULL;
  if (handle == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_find(&kernel_class, handle, &of));
  return vmd_parameter_info(of->ptx, index, offset, size);
}
