// Every kind of memory, and copies and fills of it.
#include "base/file.h"
#include "base/mem.h"
#include "tests/vm/libcuda/fixture.h"

TestSuite(memory, .init = open_device, .timeout = 60);

static CUdeviceptr counting_buffer(void) {
  uint8_t bytes[128];
  for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (uint8_t)i;
  CUdeviceptr address = new_buffer(sizeof bytes);
  OK(cuMemcpyHtoD(address, bytes, sizeof bytes));
  return address;
}

static void expect_bytes(const uint8_t *wanted, size_t size) {
  uint8_t got[BUFFER_BYTES];
  OK(cuMemcpyDtoH(got, buffer, size));
  cr_assert_arr_eq(got, wanted, size);
}

static uint64_t pointer_attribute(CUpointer_attribute attribute, CUdeviceptr address) {
  uint64_t value = 0;
  OK(cuPointerGetAttribute(&value, attribute, address));
  return value;
}

Test(memory, allocation_and_its_mistakes) {
  CUdeviceptr address;
  size_t pitch;
  INVALID(cuMemAlloc(&address, 0));
  EXPECT(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc(&address, SIZE_MAX));
  INVALID(cuMemAllocPitch(&address, &pitch, 100, 3, 2));
  OK(cuMemAllocPitch(&address, &pitch, 513, 3, 4));
  cr_assert_eq(pitch, 1024);
  cr_assert_eq(pointer_attribute(CU_POINTER_ATTRIBUTE_RANGE_SIZE, address + 5), 3 * pitch);
  INVALID(cuMemFree(address + 4));
  OK(cuMemFree(address));
  INVALID(cuMemFree(address));
}

Test(memory, pages_that_are_used_again_start_as_zeros) {
  static uint8_t got[60000];
  static const uint8_t zeros[sizeof got];
  static const size_t sizes[] = {sizeof got, 100, sizeof got - 1, sizeof got};
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    CUdeviceptr address;
    OK(cuMemAlloc(&address, sizes[i]));
    OK(cuMemcpyDtoH(got, address, sizes[i]));
    cr_assert_arr_eq(got, zeros, sizes[i]);
    OK(cuMemsetD8(address, 0xFF, sizes[i]));
    OK(cuMemFree(address));
  }
}

static bool maps_a_shared_file(void) {
  char *maps = NULL;
  cr_assert_eq(file_read("/proc/self/maps", SIZE_MAX / 2, &maps, NULL), PTXVM_OK);
  const bool does = strstr(maps, "memfd:ptxvm") != NULL;
  mem_free(maps);
  return does;
}

Test(memory, pages_that_another_process_may_have_are_not_used_again) {
  CUdeviceptr address;
  CUipcMemHandle handle;
  OK(cuMemAlloc(&address, 4096));
  OK(cuIpcGetMemHandle(&handle, address));
  cr_assert(maps_a_shared_file());
  OK(cuMemFree(address));
  cr_assert_not(maps_a_shared_file());
}

Test(memory, a_yes_or_no_about_a_pointer_fills_four_bytes) {
  uint64_t answer = UINT64_MAX;
  OK(cuPointerGetAttribute(&answer, CU_POINTER_ATTRIBUTE_MAPPED, buffer));
  cr_assert_eq(answer, 0xffffffff00000001);
}

Test(memory, copies_and_fills_stay_within_an_allocation) {
  uint8_t host[BUFFER_BYTES + 1] = {0};
  INVALID(cuMemcpyHtoD(buffer, host, sizeof host));
  INVALID(cuMemcpyDtoH(host, buffer + 1, BUFFER_BYTES));
  INVALID(cuMemcpyDtoD(buffer, (uintptr_t)host, 4));
  INVALID(cuMemcpyHtoD(buffer, NULL, 4));
  OK(cuMemcpyHtoD(buffer, NULL, 0));
  INVALID(cuMemsetD8(buffer, 0, BUFFER_BYTES + 1));
  INVALID(cuMemsetD32(buffer + 2, 0, 1));
  INVALID(cuMemsetD2D8(buffer, 128, 1, 3, 3));
  INVALID(cuMemsetD2D8(buffer, 2, 1, 3, 2));
}

Test(memory, fills_of_each_width) {
  OK(cuMemsetD2D8(buffer, 4, 1, 3, 2));
  OK(cuMemsetD16(buffer + 8, 0x0302, 3));
  OK(cuMemsetD2D32(buffer + 16, 8, 0x07060504, 1, 2));
  const uint8_t wanted[] = {1, 1, 1, 0, 1, 1, 1, 0, 2, 3, 2, 3, 2, 3, 0,
                            0, 4, 5, 6, 7, 0, 0, 0, 0, 4, 5, 6, 7, 0};
  expect_bytes(wanted, sizeof wanted);
}

Test(memory, a_long_fill_reaches_its_end_and_no_further) {
  const size_t words = 100003;
  CUdeviceptr address = new_buffer(4 * words + 4);
  OK(cuMemsetD32(address, 0xdeadbeef, words));
  cr_assert_eq(read_word(address + 4 * (words - 1)), 0xdeadbeef);
  cr_assert_eq(read_word(address + 4 * words), 0);
}

Test(memory, a_box_is_copied_from_its_offset) {
  CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                        .srcDevice = counting_buffer(),
                        .srcXInBytes = 1,
                        .srcY = 1,
                        .srcZ = 1,
                        .srcPitch = 8,
                        .srcHeight = 4,
                        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                        .dstDevice = buffer,
                        .dstXInBytes = 1,
                        .dstPitch = 4,
                        .dstHeight = 2,
                        .WidthInBytes = 2,
                        .Height = 2,
                        .Depth = 2};
  OK(cuMemcpy3D(&copy));
  const uint8_t wanted[] = {0, 41, 42, 0, 0, 49, 50, 0, 0, 73, 74, 0, 0, 81, 82, 0};
  expect_bytes(wanted, sizeof wanted);
  copy.Depth = 4;
  INVALID(cuMemcpy3D(&copy));
}

Test(memory, rows_may_not_be_wider_than_their_pitch) {
  CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                        .srcHost = "abcdefgh",
                        .srcPitch = 4,
                        .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                        .dstDevice = buffer,
                        .dstPitch = 3,
                        .WidthInBytes = 2,
                        .Height = 2};
  OK(cuMemcpy2D(&copy));
  expect_bytes((const uint8_t *)"ab\0ef", 6);
  copy.dstXInBytes = 2;
  INVALID(cuMemcpy2D(&copy));
}

Test(memory, kernels_use_registered_memory_until_it_is_unregistered) {
  static uint32_t words[8];
  OK(cuMemHostRegister(words, sizeof words, 0));
  EXPECT(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, cuMemHostRegister(&words[1], 4, 0));
  cr_assert_eq(pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)words),
               CU_MEMORYTYPE_HOST);
  OK(launch(add, NULL, (uintptr_t)&words[2], 5));
  OK(cuCtxSynchronize());
  cr_assert_eq(words[2], 5);
  INVALID(cuMemFreeHost(words));
  OK(cuMemHostUnregister(words));
  EXPECT(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, cuMemHostUnregister(words));
}

Test(memory, managed_memory_keeps_its_advice) {
  CUdeviceptr address;
  int where;
  const CUmemLocation device = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  INVALID(cuMemAllocManaged(&address, 4096, 0));
  OK(cuMemAllocManaged(&address, 4096, CU_MEM_ATTACH_GLOBAL));
  cr_assert_eq(pointer_attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED, address), 1);
  OK(cuMemRangeGetAttribute(&where, 4, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, address, 4096));
  cr_assert_eq(where, CU_DEVICE_INVALID);
  OK(cuMemAdvise(address, 4096, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, device));
  OK(cuMemRangeGetAttribute(&where, 4, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, address, 4096));
  cr_assert_eq(where, 0);
  INVALID(cuMemPrefetchAsync(buffer, 4, device, 0, stream));
}

static uint64_t pool_attribute(CUmemPool_attribute attribute) {
  CUmemoryPool pool;
  uint64_t value = 0;
  OK(cuDeviceGetDefaultMemPool(&pool, 0));
  OK(cuMemPoolGetAttribute(pool, attribute, &value));
  return value;
}

Test(memory, a_pool_frees_in_stream_order_and_keeps_accounts) {
  CUdeviceptr address;
  OK(cuMemAllocAsync(&address, 1000, stream));
  cr_assert_eq(pool_attribute(CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 1000);
  close_gate(stream);
  OK(cuMemsetD32Async(address, 7, 1, stream));
  OK(cuMemcpyDtoDAsync(buffer, address, 4, stream));
  OK(cuMemFreeAsync(address, stream));
  cr_assert_eq(pool_attribute(CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 0);
  cr_assert_eq(pool_attribute(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 32 << 20);
  open_gate();
  cr_assert_eq(read_word(buffer), 7);
  cr_assert_eq(pool_attribute(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 0);
  INVALID(cuMemFreeAsync(address, stream));
}

Test(memory, two_mappings_of_one_allocation_are_aliases) {
  const size_t granule = 2 << 20;
  const CUmemLocation device = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                          .location = device};
  CUmemGenericAllocationHandle handle;
  CUdeviceptr range;
  OK(cuMemAddressReserve(&range, 2 * granule, 0, 0, 0));
  OK(cuMemCreate(&handle, granule, &properties, 0));
  OK(cuMemMap(range, granule, 0, handle, 0));
  OK(cuMemMap(range + granule, granule, 0, handle, 0));
  OK(cuMemRelease(handle));
  INVALID(cuMemsetD8(range, 0, 4));
  OK(cuMemSetAccess(range, 2 * granule,
                    &(CUmemAccessDesc){device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1));
  OK(cuMemsetD32(range + granule - 4, 7, 2));
  OK(launch(add, NULL, range + granule, 1));
  cr_assert_eq(read_word(range), 8);
  INVALID(cuMemAddressFree(range, 2 * granule));
  OK(cuMemUnmap(range, 2 * granule));
  OK(cuMemAddressFree(range, 2 * granule));
}
