// The copies that name an array's first row. The others take arrays as they take any memory.
#include "vm/libcuda/textures/array.h"

#define FROM_ARRAY                                                                                 \
  .srcMemoryType = CU_MEMORYTYPE_ARRAY, .srcArray = from, .srcXInBytes = from_offset
#define FROM_HOST .srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = from
#define FROM_DEVICE .srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = from
#define TO_ARRAY .dstMemoryType = CU_MEMORYTYPE_ARRAY, .dstArray = to, .dstXInBytes = to_offset
#define TO_HOST .dstMemoryType = CU_MEMORYTYPE_HOST, .dstHost = to
#define TO_DEVICE .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = to
#define ROW(...) (&(CUDA_MEMCPY3D){__VA_ARGS__, .WidthInBytes = bytes, .Height = 1, .Depth = 1})

CUresult vm_cuMemcpyHtoA_v2(CUarray to, size_t to_offset, const void *from, size_t bytes) {
  return vm_cuMemcpy3D_v2(ROW(TO_ARRAY, FROM_HOST));
}

CUresult vm_cuMemcpyHtoAAsync_v2(CUarray to, size_t to_offset, const void *from, size_t bytes,
                                 CUstream on) {
  return vm_cuMemcpy3DAsync_v2(ROW(TO_ARRAY, FROM_HOST), on);
}

CUresult vm_cuMemcpyAtoH_v2(void *to, CUarray from, size_t from_offset, size_t bytes) {
  return vm_cuMemcpy3D_v2(ROW(TO_HOST, FROM_ARRAY));
}

CUresult vm_cuMemcpyAtoHAsync_v2(void *to, CUarray from, size_t from_offset, size_t bytes,
                                 CUstream on) {
  return vm_cuMemcpy3DAsync_v2(ROW(TO_HOST, FROM_ARRAY), on);
}

CUresult vm_cuMemcpyDtoA_v2(CUarray to, size_t to_offset, CUdeviceptr from, size_t bytes) {
  return vm_cuMemcpy3D_v2(ROW(TO_ARRAY, FROM_DEVICE));
}

CUresult vm_cuMemcpyAtoD_v2(CUdeviceptr to, CUarray from, size_t from_offset, size_t bytes) {
  return vm_cuMemcpy3D_v2(ROW(TO_DEVICE, FROM_ARRAY));
}

CUresult vm_cuMemcpyAtoA_v2(CUarray to, size_t to_offset, CUarray from, size_t from_offset,
                            size_t bytes) {
  return vm_cuMemcpy3D_v2(ROW(TO_ARRAY, FROM_ARRAY));
}
