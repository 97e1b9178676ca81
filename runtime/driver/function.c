// What can be asked of a function: its description, attributes and occupancy.
#include "runtime/driver/module.h"

static rt_kernel *kernel_of(const api_call *call) {
  return ((const rt_function *)call->subject)->kernel;
}

ptxvm_status ptxvm_function_get_info(ptxvm_function function, const ptxvm_function_info **info) {
  REQUIRE_OUTPUT(info);
  const rt_function *found = resource_pin(HANDLE_FUNCTION, function.bits);
  if (!found) return PTXVM_ERROR_INVALID_HANDLE;
  *info = &found->kernel->info;
  resource_unpin(&found->base);
  return PTXVM_OK;
}

ptxvm_status ptxvm_function_get_attribute(ptxvm_function function, int attribute, int *value) {
  REQUIRE_OUTPUT(value);
  api_call call;
  TRY(call_begin(&call, HANDLE_FUNCTION, function.bits));
  return call_end(&call, CU(call.context, cuFuncGetAttribute, value,
                            (CUfunction_attribute)attribute, kernel_of(&call)->info.raw));
}

ptxvm_status ptxvm_function_set_attribute(ptxvm_function function, int attribute, int value) {
  api_call call;
  TRY(call_begin(&call, HANDLE_FUNCTION, function.bits));
  rt_kernel *kernel = kernel_of(&call);
  ptxvm_status status = CU(call.context, cuFuncSetAttribute, kernel->info.raw,
                           (CUfunction_attribute)attribute, value);
  // The caller may have lowered the limit, so the next launch reads it again.
  kernel->dynamic_shared_limit = 0;
  return call_end(&call, status);
}

static ptxvm_status find_occupancy(rt_context *context, rt_kernel *kernel, uint32_t threads,
                                   size_t shared_bytes, uint32_t *blocks) {
  if (threads == 0) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "a block needs a thread");
  if (threads > kernel->info.max_threads_per_block ||
      shared_bytes > context->info.device->max_shared_bytes_per_block - kernel->info.shared_bytes)
    return PTXVM_OK;
  // The driver answers 0 for more than the kernel's present limit, which a launch would raise.
  TRY(kernel_allow_shared(kernel, shared_bytes));
  int count = 0;
  TRY(CU(context, cuOccupancyMaxActiveBlocksPerMultiprocessor, &count, kernel->info.raw,
         (int)threads, shared_bytes));
  *blocks = (uint32_t)count;
  return PTXVM_OK;
}

ptxvm_status ptxvm_function_get_occupancy(ptxvm_function function, uint32_t block_threads,
                                          size_t shared_bytes, uint32_t *blocks) {
  REQUIRE_OUTPUT(blocks);
  api_call call;
  TRY(call_begin(&call, HANDLE_FUNCTION, function.bits));
  return call_end(
      &call, find_occupancy(call.context, kernel_of(&call), block_threads, shared_bytes, blocks));
}
