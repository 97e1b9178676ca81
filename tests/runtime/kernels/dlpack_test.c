// Arrays through DLPack and back.
#include <dlpack/dlpack.h>
#include <ptxvm/dlpack.h>

#include "tests/support/support.h"

static ptxvm_context context;
static ptxvm_buffer buffer;

static void make_buffer(void) {
  static const int16_t values[] = {0, 1, 2, 3, 4, 5, 6, 7};
  REQUIRE_OK(ptxvm_context_create(NULL, &context));
  REQUIRE_OK(ptxvm_buffer_create(context, sizeof values, &(ptxvm_buffer_options){.data = values},
                                 &buffer));
}

TestSuite(dlpack, .init = make_buffer, .fini = ptxvm_shutdown);

Test(dlpack, a_reversed_view_outlives_its_buffer_and_comes_back_uncopied) {
  const ptxvm_array reversed = {buffer, 12, PTXVM_DTYPE_I16, 1, {3}, {-2}};
  const ptxvm_buffer_info *info;
  DLManagedTensor *tensor;
  REQUIRE_OK(ptxvm_buffer_get_info(buffer, &info));
  uint64_t address = info->address;
  REQUIRE_OK(ptxvm_array_to_dlpack(&reversed, &tensor));
  REQUIRE_OK(ptxvm_buffer_release(buffer));
  cr_assert_eq((uintptr_t)tensor->dl_tensor.data, address + 12);
  cr_assert(tensor->dl_tensor.dtype.code == kDLInt && tensor->dl_tensor.dtype.bits == 16);

  ptxvm_array back;
  int16_t first;
  REQUIRE_OK(ptxvm_array_from_dlpack(context, tensor, &back));
  REQUIRE_OK(ptxvm_buffer_get_info(back.buffer, &info));
  cr_assert(info->address == address + 4 && info->size == 10);
  cr_assert(back.rank == 1 && back.shape[0] == 3 && back.strides[0] == -2);
  REQUIRE_OK(ptxvm_buffer_read(back.buffer, back.offset, &first, sizeof first, PTXVM_NO_STREAM));
  cr_assert_eq(first, 6);
  REQUIRE_OK(ptxvm_buffer_release(back.buffer));
  tensor->deleter(tensor);
}

Test(dlpack, every_dtype_and_an_empty_array_survive) {
  for (ptxvm_dtype dtype = PTXVM_DTYPE_BOOL; dtype <= PTXVM_DTYPE_C128; dtype++) {
    const ptxvm_array array = ptxvm_matrix(buffer, dtype, dtype % 2, 1, 0);
    DLManagedTensor *tensor;
    ptxvm_array back;
    REQUIRE_OK(ptxvm_array_to_dlpack(&array, &tensor));
    REQUIRE_OK(ptxvm_array_from_dlpack(context, tensor, &back));
    cr_assert(back.dtype == dtype && back.shape[0] == array.shape[0]);
    tensor->deleter(tensor);
  }
}

Test(dlpack, refuses_what_it_cannot_describe) {
  const ptxvm_array array = ptxvm_matrix(buffer, PTXVM_DTYPE_I16, 2, 4, 0);
  DLManagedTensor *tensor;
  ptxvm_array back;
  REQUIRE_OK(ptxvm_array_to_dlpack(&array, &tensor));
  DLTensor *fields = &tensor->dl_tensor;
  fields->strides[0] = fields->strides[1] = 0;
  REQUIRE_ERROR(ptxvm_array_from_dlpack(context, tensor, &back), PTXVM_ERROR_UNSUPPORTED, "zero");
  fields->ndim = 9;
  REQUIRE_ERROR(ptxvm_array_from_dlpack(context, tensor, &back), PTXVM_ERROR_LIMIT, "9 axes");
  fields->dtype.lanes = 4;
  REQUIRE_ERROR(ptxvm_array_from_dlpack(context, tensor, &back), PTXVM_ERROR_UNSUPPORTED,
                "4 lanes");
  fields->device = (DLDevice){kDLCUDA, 99};
  REQUIRE_ERROR(ptxvm_array_from_dlpack(context, tensor, &back), PTXVM_ERROR_WRONG_CONTEXT, "99");
  tensor->deleter(tensor);
}
