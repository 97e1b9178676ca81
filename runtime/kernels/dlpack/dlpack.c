// Translates between ptxvm_array and DLPack's tensor.
#include <dlpack/dlpack.h>
#include <ptxvm/dlpack.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/mem.h"
#include "runtime/kernels/array.h"

enum { DLPACK_BOOL = 6 }; // kDLBool, which headers before 0.8 lack.

typedef struct exported {
  DLManagedTensor managed;
  ptxvm_buffer view; // Keeps the memory alive.
  int64_t shape[PTXVM_MAX_AXES];
  int64_t strides[PTXVM_MAX_AXES];
} exported;

static DLDataType type_for(ptxvm_dtype dtype) {
  static const uint8_t codes[] = {
      [DTYPE_KIND_BOOL] = DLPACK_BOOL,   [DTYPE_KIND_SIGNED] = kDLInt,
      [DTYPE_KIND_UNSIGNED] = kDLUInt,   [DTYPE_KIND_FLOAT] = kDLFloat,
      [DTYPE_KIND_COMPLEX] = kDLComplex,
  };
  uint8_t code = dtype == PTXVM_DTYPE_BF16 ? (uint8_t)kDLBfloat : codes[dtype_kind_of(dtype)];
  return (DLDataType){code, (uint8_t)(8 * ptxvm_dtype_size(dtype)), 1};
}

static ptxvm_status dtype_for(DLDataType given, ptxvm_dtype *dtype) {
  for (*dtype = PTXVM_DTYPE_BOOL; ptxvm_dtype_size(*dtype); (*dtype)++) {
    DLDataType known = type_for(*dtype);
    if (given.code == known.code && given.bits == known.bits && given.lanes == 1) return PTXVM_OK;
  }
  return error_set(PTXVM_ERROR_UNSUPPORTED,
                   "no dtype matches the tensor's (code %d, %d bits, %d lanes)", given.code,
                   given.bits, given.lanes);
}

static ptxvm_status device_for(ptxvm_buffer buffer, DLDevice *device) {
  const ptxvm_buffer_info *memory;
  const ptxvm_context_info *context;
  TRY(ptxvm_buffer_get_info(buffer, &memory));
  TRY(ptxvm_context_get_info(memory->context, &context));
  // Frameworks take managed memory as the device's; few know kDLCUDAManaged.
  *device = context->device->is_vm                ? (DLDevice){kDLCPU, 0}
            : memory->kind == PTXVM_MEMORY_PINNED ? (DLDevice){kDLCUDAHost, 0}
                                                  : (DLDevice){kDLCUDA, context->device->ordinal};
  return PTXVM_OK;
}

static void delete_exported(DLManagedTensor *managed) {
  exported *tensor = managed->manager_ctx;
  error_hold(); // The context may have gone first, and taken the view with it.
  ptxvm_buffer_release(tensor->view);
  error_unhold();
  mem_free(tensor);
}

ptxvm_status ptxvm_array_to_dlpack(const ptxvm_array *array, DLManagedTensor **tensor) {
  if (!tensor) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the place for the tensor is NULL");
  *tensor = NULL;
  checked_array checked;
  DLDevice device;
  TRY(array_check(array, "the array", &checked));
  TRY(device_for(array->buffer, &device));
  exported *made = mem_calloc(1, sizeof *made);
  if (!made) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (uint32_t axis = 0; axis < checked.rank; axis++) {
    made->shape[axis] = (int64_t)checked.shape[axis];
    made->strides[axis] = checked.strides[axis];
  }
  made->managed = (DLManagedTensor){
      .dl_tensor = {(void *)(uintptr_t)checked.address, device, (int)checked.rank,
                    type_for(checked.dtype), made->shape, made->strides, 0},
      .manager_ctx = made,
      .deleter = delete_exported,
  };
  size_t start = checked.offset - (checked.address - checked.low);
  ptxvm_status status =
      ptxvm_buffer_view(array->buffer, start, checked.high - checked.low, &made->view);
  if (status == PTXVM_OK)
    *tensor = &made->managed;
  else
    mem_free(made);
  return status;
}

static ptxvm_status check_device(ptxvm_context context, DLDevice given) {
  const ptxvm_context_info *info;
  TRY(ptxvm_context_get_info(context, &info));
  const ptxvm_device_info *device = info->device;
  bool anywhere = given.device_type == kDLCUDAHost || given.device_type == kDLCUDAManaged;
  bool here = given.device_type == kDLCUDA ? given.device_id == device->ordinal
                                           : given.device_type == kDLCPU && device->is_vm;
  if (anywhere || here) return PTXVM_OK;
  return error_set(PTXVM_ERROR_WRONG_CONTEXT, "the tensor is on DLPack device (%d, %d), not on %s",
                   given.device_type, given.device_id, device->id);
}

static ptxvm_status copy_axes(const DLTensor *tensor, ptxvm_array *array) {
  array->rank = (uint32_t)tensor->ndim;
  TRY(array_check_type(array, "the tensor"));
  bool all_zero = tensor->strides != NULL;
  for (uint32_t axis = 0; axis < array->rank; axis++) {
    if (tensor->shape[axis] < 0)
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the tensor has a negative extent");
    array->shape[axis] = (uint64_t)tensor->shape[axis];
    array->strides[axis] = tensor->strides ? tensor->strides[axis] : 0;
    all_zero &= array->strides[axis] == 0;
  }
  if (all_zero && array_reach(array).after > ptxvm_dtype_size(array->dtype))
    return error_set(PTXVM_ERROR_UNSUPPORTED,
                     "the tensor repeats one element, with strides that are "
                     "all zero; pass that element alone");
  return PTXVM_OK;
}

ptxvm_status ptxvm_array_from_dlpack(ptxvm_context context, const DLManagedTensor *tensor,
                                     ptxvm_array *array) {
  if (!tensor || !array)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the tensor or the array is NULL");
  const DLTensor *given = &tensor->dl_tensor;
  *array = (ptxvm_array){0};
  TRY(check_device(context, given->device));
  TRY(dtype_for(given->dtype, &array->dtype));
  TRY(copy_axes(given, array));
  byte_reach reach = array_reach(array);
  array->offset = reach.before;
  uint64_t start = (uintptr_t)given->data + given->byte_offset - reach.before;
  return ptxvm_buffer_adopt(context, start, reach.before + reach.after, &array->buffer);
}
