// Turns the driver's result codes into the library's errors.
#include "base/error.h"
#include "runtime/cu/table.h"

const char *driver_result_name(const driver_table *driver, CUresult result) {
  const char *name = NULL;
  driver->cuGetErrorName_raw(result, &name);
  return name ? name : "an unknown CUresult";
}

bool driver_result_is_sticky(CUresult result) {
  switch (result) {
  case CUDA_ERROR_ECC_UNCORRECTABLE:
  case CUDA_ERROR_NVLINK_UNCORRECTABLE:
  case CUDA_ERROR_CONTAINED:
  case CUDA_ERROR_ILLEGAL_ADDRESS:
  case CUDA_ERROR_LAUNCH_TIMEOUT:
  case CUDA_ERROR_ASSERT:
  case CUDA_ERROR_HARDWARE_STACK_ERROR:
  case CUDA_ERROR_ILLEGAL_INSTRUCTION:
  case CUDA_ERROR_MISALIGNED_ADDRESS:
  case CUDA_ERROR_INVALID_ADDRESS_SPACE:
  case CUDA_ERROR_INVALID_PC:
  case CUDA_ERROR_LAUNCH_FAILED:
  case CUDA_ERROR_MPS_CLIENT_TERMINATED:
  case CUDA_ERROR_TENSOR_MEMORY_LEAK:
  case CUDA_ERROR_EXTERNAL_DEVICE: return true;
  default: return false;
  }
}

static ptxvm_status status_of(CUresult result) {
  if (driver_result_is_sticky(result)) return PTXVM_ERROR_FAULT;
  if (result >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED &&
      result <= CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD)
    return PTXVM_ERROR_INVALID_STATE;
  switch (result) {
  case CUDA_ERROR_INVALID_VALUE:
  case CUDA_ERROR_INVALID_CLUSTER_SIZE: return PTXVM_ERROR_INVALID_ARGUMENT;
  case CUDA_ERROR_OUT_OF_MEMORY: return PTXVM_ERROR_OUT_OF_MEMORY;
  case CUDA_ERROR_DEINITIALIZED:
  case CUDA_ERROR_CONTEXT_IS_DESTROYED:
  case CUDA_ERROR_ILLEGAL_STATE:
  case CUDA_ERROR_NOT_PERMITTED: return PTXVM_ERROR_INVALID_STATE;
  case CUDA_ERROR_NOT_FOUND: return PTXVM_ERROR_NOT_FOUND;
  case CUDA_ERROR_DEVICE_UNAVAILABLE:
  case CUDA_ERROR_JIT_COMPILER_NOT_FOUND: return PTXVM_ERROR_UNAVAILABLE;
  case CUDA_ERROR_NOT_SUPPORTED:
  case CUDA_ERROR_NO_BINARY_FOR_GPU:
  case CUDA_ERROR_UNSUPPORTED_PTX_VERSION: return PTXVM_ERROR_UNSUPPORTED;
  case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
  case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE: return PTXVM_ERROR_LIMIT;
  case CUDA_ERROR_INVALID_IMAGE: return PTXVM_ERROR_BAD_FORMAT;
  case CUDA_ERROR_INVALID_PTX: return PTXVM_ERROR_COMPILE;
  default: return PTXVM_ERROR_DRIVER;
  }
}

ptxvm_status driver_record_failure(const driver_table *driver, const char *call, CUresult result) {
  // The machine's message lasts only until the next driver call, so it is copied first.
  error_record(status_of(result), "%s", driver->extras ? driver->extras->last_message() : "");
  if (result == CUDA_ERROR_NOT_SUPPORTED && driver_lacks(driver, call))
    error_record(status_of(result),
                 "the driver, which is for CUDA %d.%d, lacks this call: update it",
                 driver->version / 1000, driver->version % 1000 / 10);
  const char *reason = ptxvm_last_error()->message;
  if (!*reason) driver->cuGetErrorString_raw(result, &reason);
  error_record(status_of(result), "%s (%s from %s)", reason ? reason : "the call failed",
               driver_result_name(driver, result), call);
  error_attach_driver(call, (int)result);
  return status_of(result);
}
