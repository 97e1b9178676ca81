// A function's attributes and parameters.
#include "vm/libcuda/code/module.h"

enum {
  FEWEST_REGISTERS = 8,
  MOST_REGISTERS = 255,
};

CUresult vmd_function_measure(vmd_function *function) {
  if (function->measured) return CUDA_SUCCESS;
  ptxvm_status status = vm_kernel_prepare(function->kernel, &function->needs);
  if (status != PTXVM_ERROR_UNSUPPORTED) CHECK(vmd_from_status(status, CUDA_ERROR_INVALID_PTX));
  // As for ptxas, only a target such as sm_90a may declare more.
  if (function->needs.shared_bytes > VM_DEFAULT_SHARED_BYTES &&
      !vm_kernel_module(function->kernel)->target.suffix)
    return vmd_fail(CUDA_ERROR_INVALID_PTX,
                    "%s declares %u bytes of shared memory, and at most %d may be static; the rest "
                    "must be dynamic",
                    function->ptx->name, function->needs.shared_bytes, VM_DEFAULT_SHARED_BYTES);
  function->measured = true;
  function->runnable = status == PTXVM_OK;
  return CUDA_SUCCESS;
}

static unsigned product(const uint32_t shape[3]) {
  return (unsigned)min_u64((uint64_t)shape[0] * shape[1] * shape[2], VM_MAX_BLOCK_THREADS);
}

static unsigned max_threads(const vmd_function *function) {
  unsigned stated = product(function->ptx->directives.maxntid);
  return stated != 0 ? stated : VM_MAX_BLOCK_THREADS;
}

static unsigned at_most(unsigned value, unsigned limit) {
  return limit != 0 && limit < value ? limit : value;
}

// An estimate, capped as ptxas would by spilling, so that every block the kernel allows does fit.
static unsigned registers(const vmd_function *function) {
  const ptx_directives *directives = &function->ptx->directives;
  unsigned threads = at_most(max_threads(function), product(directives->reqntid));
  uint64_t blocks = max_u64(directives->minnctapersm, 1);
  unsigned fitting =
      (unsigned)(vm_model_limits()->registers_per_block / round_up(threads, 128) / blocks) / 8 * 8;
  const uint32_t *known = function->module->code->registers;
  unsigned count = known != NULL ? known[function->ptx->index] : 0;
  count = at_most(at_most(count != 0 ? count : function->needs.registers, MOST_REGISTERS), fitting);
  count = at_most(at_most(count, directives->maxnreg), function->module->max_registers);
  return count > FEWEST_REGISTERS ? count : FEWEST_REGISTERS;
}

static uint64_t default_attribute(const vmd_function *function, CUfunction_attribute attribute) {
  const ptx_directives *directives = &function->ptx->directives;
  const vm_kernel_needs *needs = &function->needs;
  switch (attribute) {
  case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return max_threads(function);
  case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return needs->shared_bytes;
  case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: return needs->constant_bytes;
  case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return needs->local_bytes;
  case CU_FUNC_ATTRIBUTE_NUM_REGS: return registers(function);
  case CU_FUNC_ATTRIBUTE_PTX_VERSION: return vm_kernel_module(function->kernel)->target.sm;
  case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return vm_model_now()->sm;
  case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
    return VM_DEFAULT_SHARED_BYTES - min_u64(needs->shared_bytes, VM_DEFAULT_SHARED_BYTES);
  case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
    return (uint64_t)CU_SHAREDMEM_CARVEOUT_DEFAULT;
  case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET: return directives->explicitcluster;
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH: return directives->reqnctapercluster[0];
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT: return directives->reqnctapercluster[1];
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH: return directives->reqnctapercluster[2];
  default: return 0;
  }
}

static bool is_given(const vmd_settings *settings, CUfunction_attribute attribute) {
  return settings != NULL && (settings->given >> attribute & 1);
}

int vmd_function_attribute(const vmd_function *function, CUfunction_attribute attribute) {
  if (is_given(&function->settings, attribute)) return function->settings.values[attribute];
  if (is_given(function->inherited, attribute)) return function->inherited->values[attribute];
  return (int)default_attribute(function, attribute);
}

unsigned vmd_function_largest_cluster(const vmd_function *function) {
  bool larger =
      vmd_function_attribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
  unsigned most = at_most(vm_model_now()->cluster_blocks, larger ? 0 : VM_PORTABLE_CLUSTER_BLOCKS);
  return at_most(most, function->ptx->directives.maxclusterrank);
}

static bool may_set(const vmd_function *function, CUfunction_attribute attribute, int value) {
  switch (attribute) {
  case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return value >= 0;
  case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
    return value >= CU_SHAREDMEM_CARVEOUT_DEFAULT && value <= CU_SHAREDMEM_CARVEOUT_MAX_SHARED;
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
    return value >= 0 && function->ptx->directives.reqnctapercluster[0] == 0;
  case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED: return true;
  case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    return value >= 0 && value <= CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING;
  default: return false;
  }
}

CUresult vmd_settings_put(vmd_settings *settings, const vmd_function *function,
                          CUfunction_attribute attribute, int value) {
  if (!may_set(function, attribute, value)) return CUDA_ERROR_INVALID_VALUE;
  const unsigned most = vm_model_limits()->shared_per_block;
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
      (uint64_t)value + function->needs.shared_bytes > most)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE,
                    "%s asks for %d bytes of dynamic shared memory beside %u static, and a block "
                    "of the %s has %u",
                    function->ptx->name, value, function->needs.shared_bytes, vm_model_now()->gpu,
                    most);
  settings->given |= 1U << attribute;
  settings->values[attribute] = value;
  return CUDA_SUCCESS;
}

static CUresult find_measured(CUfunction handle, vmd_function **function) {
  CHECK(vmd_find(&vmd_function_class, handle, function));
  return vmd_function_measure(*function);
}

CUresult vm_cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle) {
  vmd_function *function = NULL;
  CHECK(find_measured(handle, &function));
  if (value == NULL || (unsigned)attribute >= CU_FUNC_ATTRIBUTE_MAX)
    return CUDA_ERROR_INVALID_VALUE;
  *value = vmd_function_attribute(function, attribute);
  return CUDA_SUCCESS;
}

CUresult vm_cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  vmd_function *function = NULL;
  CHECK(find_measured(handle, &function));
  return vmd_settings_put(&function->settings, function, attribute, value);
}

CUresult vm_cuFuncSetCacheConfig(CUfunction handle, CUfunc_cache config) {
  vmd_function *function = NULL;
  CHECK(vmd_find(&vmd_function_class, handle, &function));
  return (unsigned)config <= CU_FUNC_CACHE_PREFER_EQUAL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult vm_cuFuncSetSharedMemConfig(CUfunction handle, CUsharedconfig config) {
  vmd_function *function = NULL;
  CHECK(vmd_find(&vmd_function_class, handle, &function));
  return vm_cuCtxSetSharedMemConfig(config);
}

static CUresult find_to_describe(CUfunction handle, const void *answer, vmd_function **function) {
  if (handle == NULL || answer == NULL) return CUDA_ERROR_INVALID_VALUE;
  return vmd_find(&vmd_function_class, handle, function);
}

CUresult vm_cuFuncGetModule(CUmodule *module, CUfunction handle) {
  vmd_function *function = NULL;
  CHECK(find_to_describe(handle, module, &function));
  *module = vmd_handle(function->module);
  return CUDA_SUCCESS;
}

CUresult vm_cuFuncGetName(const char **name, CUfunction handle) {
  vmd_function *function = NULL;
  CHECK(find_to_describe(handle, name, &function));
  *name = function->ptx->name;
  return CUDA_SUCCESS;
}

CUresult vmd_parameter_info(const ptx_function *ptx, size_t index, size_t *offset, size_t *size) {
  if (offset == NULL || index >= ptx->parameter_count) return CUDA_ERROR_INVALID_VALUE;
  *offset = ptx->parameters[index]->offset;
  if (size != NULL) *size = ptx->parameters[index]->size;
  return CUDA_SUCCESS;
}

CUresult vm_cuFuncGetParamInfo(CUfunction handle, size_t index, size_t *offset, size_t *size) {
  vmd_function *function = NULL;
  CHECK(find_to_describe(handle, offset, &function));
  return vmd_parameter_info(function->ptx, index, offset, size);
}

CUresult vm_cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction handle) {
  vmd_function *function = NULL;
  CHECK(find_to_describe(handle, state, &function));
  *state = CU_FUNCTION_LOADING_STATE_LOADED;
  return CUDA_SUCCESS;
}

CUresult vm_cuFuncLoad(CUfunction handle) {
  vmd_function *function = NULL;
  return find_measured(handle, &function);
}
