// Copies, fills, pointers, pools and mappings.
#include <sys/mman.h>

#include "probe.cuh"

static const char letters[] = "abcdefghijklmnopqrstuvwxyz012345";

SECTION(driver_copies) {
  CUcontext context = start();
  CUstream stream = new_stream();
  CUdeviceptr a = device_zeros(32), b = device_zeros(32);
  SHOW(cuMemcpy(a, (CUdeviceptr)letters, 32));
  SHOW(cuMemcpy(b, a + 1, 32));
  SHOW(cuMemcpy(0, 0, 0));
  SHOW(cuMemcpyAsync(b, a + 4, 2, stream));
  SHOW(cuMemcpyPeerAsync(b + 2, context, a, context, 2, stream)), show_bytes((void *)b, 8);
  CUDA_MEMCPY2D flat = {1, 1, CU_MEMORYTYPE_DEVICE, nullptr, a, nullptr, 8};
  flat.dstMemoryType = CU_MEMORYTYPE_DEVICE, flat.dstDevice = b, flat.dstPitch = 5;
  flat.WidthInBytes = 3, flat.Height = 2;
  SHOW(cuMemcpy2DAsync_v2(&flat, stream)), show_bytes((void *)b, 12);
  flat.dstY = 2;
  SHOW(cuMemcpy2DUnaligned_v2(&flat)), show_bytes((void *)b, 20);
  flat.WidthInBytes = 6;
  SHOW(cuMemcpy2DAsync_v2(&flat, stream));
  SHOW(cuMemcpy2DUnaligned_v2(&flat));
  CUDA_MEMCPY3D_PEER box = {};
  box.srcMemoryType = box.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  box.srcDevice = a, box.srcPitch = 4, box.srcHeight = 4, box.srcContext = context;
  box.dstDevice = b, box.dstPitch = 2, box.dstHeight = 2, box.dstContext = context;
  box.WidthInBytes = box.Height = box.Depth = 2;
  SHOW(cuMemcpy3DPeer(&box)), show_bytes((void *)b, 8), box.srcXInBytes = 1;
  SHOW(cuMemcpy3DPeerAsync(&box, stream)), show_bytes((void *)b, 8);
  box.srcContext = box.dstContext = nullptr, box.srcY = 2;
  SHOW(cuMemcpy3DAsync_v2((CUDA_MEMCPY3D *)&box, stream)), show_bytes((void *)b, 8), box.srcY = 3;
  SHOW(cuMemcpy3DAsync_v2((CUDA_MEMCPY3D *)&box, stream));
  cudaMemcpy3DPeerParms peer = {};
  peer.srcPtr = {(void *)a, 8, 8, 2}, peer.dstPtr = {(void *)b, 1, 1, 2}, peer.extent = {1, 2, 2};
  SHOW(cudaMemcpy3DPeerAsync(&peer, stream)), show_bytes((void *)b, 8), peer.srcDevice = 9;
  SHOW(cudaMemcpy3DPeerAsync(&peer, stream));
}

SECTION(batched_copies) {
  start();
  CUstream stream = new_stream();
  CUdeviceptr a = device_zeros(8), to[2] = {a, a + 4};
  CUdeviceptr from[2] = {(CUdeviceptr)letters, (CUdeviceptr)letters + 9};
  size_t sizes[2] = {2, 3}, first = 0, second = 1;
  CUmemcpyAttributes order = {CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL}, unset = {};
  SHOW(cuMemcpyBatchAsync_v2(to, from, sizes, 2, &order, &first, 1, nullptr));
  SHOW(cuMemcpyBatchAsync_v2(to, from, sizes, 0, &order, &first, 1, stream));
  SHOW(cuMemcpyBatchAsync_v2(to, from, sizes, 2, &order, &first, 0, stream));
  SHOW(cuMemcpyBatchAsync_v2(to, from, sizes, 2, &order, &second, 1, stream));
  SHOW(cuMemcpyBatchAsync_v2(to, from, sizes, 2, &unset, &first, 1, stream));
  show_bytes((void *)a, 8);
  SHOW(cuMemcpyBatchAsync_v2(to, from, sizes, 2, &order, &first, 1, stream));
  show_bytes((void *)a, 8), sizes[0] = 4;
  cudaMemcpyAttributes any = {cudaMemcpySrcAccessOrderAny};
  SHOW(cudaMemcpyBatchAsync((void **)to, (const void **)from, sizes, 2, &any, &first, 1, stream));
  show_bytes((void *)a, 8);
}

SECTION(fills) {
  start();
  CUstream stream = new_stream();
  CUdeviceptr p = device_zeros(48);
  SHOW(cuMemsetD16Async(p + 1, 1, 1, stream));
  SHOW(cuMemsetD16Async(p + 2, 0x1234, 2, stream)), show_bytes((void *)p, 8);
  SHOW(cuMemsetD2D8Async(p, 5, 0xaa, 2, 3, stream)), show_bytes((void *)p, 16);
  SHOW(cuMemsetD2D8Async(p, 1, 0xaa, 2, 3, stream));
  SHOW(cuMemsetD2D8Async(p, 16, 0xaa, 2, 4, stream));
  SHOW(cuMemsetD2D16_v2(p, 7, 1, 2, 2));
  SHOW(cuMemsetD2D16_v2(p, 6, 0x0102, 2, 2)), show_bytes((void *)p, 16);
  SHOW(cuMemsetD2D16Async(p, 4, 0x0304, 1, 2, stream)), show_bytes((void *)p, 16);
  SHOW(cuMemsetD2D32Async(p, 6, 1, 1, 2, stream));
  SHOW(cuMemsetD2D32Async(p, 0, 1, 0, 0, stream));
  SHOW(cuMemsetD2D32Async(p + 4, 12, 0x05060708, 2, 2, stream)), show_bytes((void *)p, 24);
  SHOW(cudaMemset2DAsync((void *)p, 2, 0x1ff, 3, 2, stream));
  SHOW(cudaMemset2DAsync((void *)p, 4, 0x1ff, 1, 2, stream)), show_bytes((void *)p, 8);
  SHOW(cudaMemset3DAsync({(void *)p, 4, 4, 3}, 0x11, {2, 2, 2}, stream)), show_bytes((void *)p, 24);
  SHOW(cudaMemset3DAsync({(void *)p, 4, 4, 3}, 0x11, {5, 2, 2}, stream));
  SHOW(cudaMemset3DAsync({(void *)p, 4, 4, 3}, 0x11, {2, 4, 2}, stream));
}

SECTION(pointers) {
  CUcontext context = start(), owner = nullptr;
  CUdeviceptr p = device_zeros(100), mapped = 0, first = 0;
  char *pinned = nullptr, plain[4];
  unsigned flags = 9, type = 9, on = 1;
  size_t size = 9;
  int ordinal = 9;
  SHOW(cuMemAllocHost_v2((void **)&pinned, 64));
  SHOW(cuMemHostGetFlags(&flags, pinned + 8)), VALUE(flags);
  SHOW(cuMemHostGetFlags(&flags, plain));
  SHOW(cuMemHostGetDevicePointer_v2(&mapped, pinned + 8, 0)), VALUE(mapped - (CUdeviceptr)pinned);
  SHOW(cuMemHostGetDevicePointer_v2(&mapped, pinned, 1));
  SHOW(cuMemHostGetDevicePointer_v2(&mapped, plain, 0));
  SHOW(cuMemHostGetDevicePointer_v2(&mapped, (void *)p, 0));
  cuMemHostAlloc((void **)&pinned, 64, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_WRITECOMBINED);
  SHOW(cuMemHostGetFlags(&flags, pinned)), VALUE(flags);
  cuMemHostAlloc((void **)&pinned, 64, CU_MEMHOSTALLOC_PORTABLE);
  SHOW(cuMemHostGetFlags(&flags, pinned)), VALUE(flags);
  SHOW(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, p + 4));
  SHOW(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_IS_MANAGED, p));
  SHOW(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, (CUdeviceptr)plain));
  CUpointer_attribute asked[] = {
      CU_POINTER_ATTRIBUTE_CONTEXT,          CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
      CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_SYNC_MEMOPS};
  void *answers[] = {&owner, &type, &first, &size, &ordinal, &flags};
  for (CUdeviceptr at : {p, (CUdeviceptr)pinned, (CUdeviceptr)plain}) {
    flags = 0, first = 0, size = 0;
    SHOW(cuPointerGetAttributes(6, asked, answers, at + 2)), VALUE(owner == context), VALUE(type);
    VALUE(first == at), VALUE(size), VALUE(ordinal), VALUE(flags);
  }
  SHOW(cuPointerGetAttributes(0, asked, answers, p));
}

static __global__ void store(int *to) { *to = 1; }

SECTION(read_only_registration) {
  int *fixed = (int *)mmap(nullptr, 65536, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int *hidden = (int *)mmap(nullptr, 65536, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int *device = zeros<int>(1);
  SHOW(cudaHostRegister(fixed, 65536, cudaHostRegisterDefault));
  SHOW(cudaHostRegister(hidden, 65536, cudaHostRegisterDefault));
  SHOW(cudaHostRegister(hidden, 65536, cudaHostRegisterReadOnly));
  SHOW(cudaHostRegister(fixed, 65536, cudaHostRegisterReadOnly));
  SHOW(cudaMemcpy(device, fixed, 4, cudaMemcpyDefault));
  SHOW(cudaMemset(fixed, 1, 4)), SHOW(cudaDeviceSynchronize());
  SHOW(cudaMemcpy(fixed, device, 4, cudaMemcpyDefault));
  LAUNCH(store<<<1, 1>>>(fixed));
  SHOW(cudaDeviceSynchronize());
}

SECTION(managed) {
  start();
  CUstream stream = new_stream();
  void *p = nullptr;
  size_t size = 65536, first = 0, sizes[2] = {4, 4};
  int mostly = 9, last = 9;
  void *answers[] = {&mostly, &last};
  cudaMemLocation device = {cudaMemLocationTypeDevice, 0};
  cudaMemRangeAttribute asked[] = {cudaMemRangeAttributeReadMostly,
                                   cudaMemRangeAttributeLastPrefetchLocation};
  cudaMallocManaged(&p, size);
  SHOW(cudaMemRangeGetAttributes(answers, sizes, asked, 2, p, size)), VALUE(mostly), VALUE(last);
  SHOW(cudaMemPrefetchBatchAsync(&p, &size, 1, &device, &first, 1, 0, nullptr));
  SHOW(cudaMemPrefetchBatchAsync(&p, &size, 1, &device, &first, 1, 1, stream));
  SHOW(cudaMemPrefetchBatchAsync(&p, &size, 1, &device, &first, 1, 0, stream));
  cudaMemAdvise(p, size, cudaMemAdviseSetReadMostly, device), cudaDeviceSynchronize();
  SHOW(cuMemRangeGetAttributes(answers, sizes, (CUmem_range_attribute *)asked, 2, (CUdeviceptr)p,
                               size));
  VALUE(mostly), VALUE(last), sizes[1] = 8;
  SHOW(cudaMemRangeGetAttributes(answers, sizes, asked, 2, p, size));
  SHOW(cudaMemDiscardBatchAsync(&p, &size, 1, 0, stream));
  SHOW(cudaMemDiscardAndPrefetchBatchAsync(&p, &size, 1, &device, &first, 1, 0, stream));
  SHOW(cuStreamAttachMemAsync(stream, (CUdeviceptr)p, 0, CU_MEM_ATTACH_SINGLE));
  SHOW(cuStreamAttachMemAsync(nullptr, (CUdeviceptr)p, 0, CU_MEM_ATTACH_SINGLE));
  SHOW(cuStreamAttachMemAsync(stream, (CUdeviceptr)p, 16, CU_MEM_ATTACH_GLOBAL));
  SHOW(cuStreamAttachMemAsync(stream, device_zeros(4), 0, CU_MEM_ATTACH_GLOBAL));
  void *plain = zeros<char>(size);
  SHOW(cudaMemDiscardBatchAsync(&plain, &size, 1, 0, stream));
}

SECTION(pools) {
  start();
  CUstream stream = new_stream();
  CUmemoryPool usual = nullptr, own = nullptr, found = nullptr;
  CUmemLocation device = {CU_MEM_LOCATION_TYPE_DEVICE, 0}, absent = {device.type, 9};
  const CUmemAllocationType pinned = CU_MEM_ALLOCATION_TYPE_PINNED;
  CUmemPoolProps props = {pinned, CU_MEM_HANDLE_TYPE_NONE, absent};
  SHOW(cuMemPoolCreate(&own, &props)), props.location = device;
  SHOW(cuMemPoolCreate(&own, &props));
  SHOW(cuMemGetDefaultMemPool(&usual, &absent, pinned));
  SHOW(cuMemGetDefaultMemPool(&usual, &device, CU_MEM_ALLOCATION_TYPE_INVALID));
  SHOW(cuMemGetDefaultMemPool(&usual, &device, pinned));
  SHOW(cuDeviceGetMemPool(&found, 0)), VALUE(found == usual);
  SHOW(cuDeviceSetMemPool(9, own));
  SHOW(cuDeviceSetMemPool(0, own));
  SHOW(cuMemGetMemPool(&found, &device, pinned)), VALUE(found == own);
  SHOW(cuMemSetMemPool(&device, pinned, usual));
  CUdeviceptr p = 0;
  cuuint64_t bytes = ~0ULL;
  SHOW(cuMemPoolSetAttribute(own, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &bytes));
  SHOW(cuMemPoolSetAttribute(own, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &bytes));
  SHOW(cuMemPoolSetAttribute(own, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &bytes));
  SHOW(cuMemAllocFromPoolAsync(&p, 1000, own, stream));
  cuMemPoolGetAttribute(own, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &bytes), VALUE(bytes);
  cuMemFreeAsync(p, stream), cuStreamSynchronize(stream);
  cuMemPoolGetAttribute(own, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &bytes), VALUE(bytes);
  SHOW(cuMemPoolTrimTo(own, 0));
  cuMemPoolGetAttribute(own, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &bytes), VALUE(bytes);
  CUmemAccess_flags access;
  CUmemAccessDesc grant = {device, CU_MEM_ACCESS_FLAGS_PROT_NONE};
  SHOW(cuMemPoolGetAccess(&access, own, &device)), VALUE(access);
  SHOW(cuMemPoolGetAccess(&access, own, &absent));
  SHOW(cuMemPoolSetAccess(own, &grant, 1)), grant.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  SHOW(cuMemPoolSetAccess(own, &grant, 1));
  cudaMemLocation *place = (cudaMemLocation *)&device;
  SHOW(cudaMemPoolSetAccess(own, (cudaMemAccessDesc *)&grant, 1));
  SHOW(cudaMemPoolGetAccess((cudaMemAccessFlags *)&access, own, place)), VALUE(access);
  SHOW(cudaMemGetDefaultMemPool(&found, place, cudaMemAllocationTypePinned)), VALUE(found == usual);
  SHOW(cudaMemSetMemPool(place, cudaMemAllocationTypePinned, own));
  SHOW(cudaDeviceGetMemPool(&found, 0)), VALUE(found == own);
  SHOW(cudaDeviceGetMemPool(&found, 9));
  SHOW(cudaDeviceSetMemPool(0, own));
  SHOW(cuMemPoolDestroy(usual));
  SHOW(cuMemPoolDestroy(own));
  SHOW(cudaMemGetMemPool(&found, place, cudaMemAllocationTypePinned)), VALUE(found == usual);
}

SECTION(pools_of_the_host) {
  start();
  CUstream stream = new_stream();
  CUmemLocation host = {CU_MEM_LOCATION_TYPE_HOST, 0}, device = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  CUmemoryPool pool = nullptr, current = nullptr;
  CUmemAccess_flags access = CU_MEM_ACCESS_FLAGS_PROT_MAX;
  CUdeviceptr p = 0;
  unsigned managed = 9;
  SHOW(cuMemGetDefaultMemPool(&pool, &host, CU_MEM_ALLOCATION_TYPE_PINNED));
  SHOW(cuMemGetMemPool(&current, &host, CU_MEM_ALLOCATION_TYPE_PINNED)), VALUE(current == pool);
  SHOW(cuMemPoolGetAccess(&access, pool, &device)), VALUE(access);
  SHOW(cuMemSetMemPool(&device, CU_MEM_ALLOCATION_TYPE_PINNED, pool));
  SHOW(cuMemPoolDestroy(pool));
  SHOW(cuMemGetDefaultMemPool(&pool, &device, CU_MEM_ALLOCATION_TYPE_MANAGED));
  SHOW(cuMemAllocFromPoolAsync(&p, 64, pool, stream)), cuStreamSynchronize(stream);
  SHOW(cuPointerGetAttribute(&managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, p)), VALUE(managed);
  SHOW(cuMemFreeAsync(p, stream));
}

SECTION(mappings) {
  start();
  CUmemAllocationProp props = {CU_MEM_ALLOCATION_TYPE_PINNED}, read = {};
  CUmemGenericAllocationHandle memory = 0, again = 0;
  CUdeviceptr p = 0;
  size_t step = 0;
  unsigned long long access = 9;
  SHOW(cuMemGetAllocationGranularity(&step, &props, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  props.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  SHOW(cuMemGetAllocationGranularity(&step, &props, (CUmemAllocationGranularity_flags)9));
  SHOW(cuMemGetAllocationGranularity(&step, &props, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED));
  VALUE(step), cuMemCreate(&memory, step, &props, 0), cuMemAddressReserve(&p, 2 * step, 0, 0, 0);
  SHOW(cuMemGetAllocationPropertiesFromHandle(&read, memory));
  VALUE(read.type), VALUE(read.location.type), VALUE(read.requestedHandleTypes);
  SHOW(cuMemGetAccess(&access, &props.location, p));
  SHOW(cuMemRetainAllocationHandle(&again, (void *)p)), cuMemMap(p, step, 0, memory, 0);
  SHOW(cuMemGetAccess(&access, &props.location, p)), VALUE(access);
  CUmemAccessDesc grant = {props.location, CU_MEM_ACCESS_FLAGS_PROT_READ};
  SHOW(cuMemSetAccess(p, step, &grant, 1));
  SHOW(cuMemGetAccess(&access, &props.location, p + 8)), VALUE(access);
  SHOW(cuMemRetainAllocationHandle(&again, (void *)(p + 8))), VALUE(again == memory);
  SHOW(cuMemRetainAllocationHandle(&again, zeros<int>(1)));
  SHOW(cuMemRelease(memory));
  SHOW(cuMemRelease(memory));
}
