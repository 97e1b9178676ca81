// Modules, libraries, functions, occupancy and launches.
#include "probe.cuh"

SECTION(modules) {
  start();
  CUmodule module = nullptr;
  CUfunction functions[3] = {}, add = load("add");
  CUmoduleLoadingMode mode;
  CUfunctionLoadingState state;
  const char *name = nullptr;
  unsigned count = 0;
  SHOW(cuModuleGetLoadingMode(&mode)), VALUE(mode);
  SHOW(cuModuleLoadFatBinary(&module, module_text));
  SHOW(cuModuleGetFunctionCount(&count, module)), VALUE(count);
  SHOW(cuModuleEnumerateFunctions(functions, 0, module));
  SHOW(cuModuleEnumerateFunctions(functions, 1, module)), VALUE(!functions[0] + !functions[1]);
  SHOW(cuModuleEnumerateFunctions(functions, 3, module)), VALUE(!functions[1] + !functions[2]);
  SHOW(cuFuncGetName(&name, add)), TEXT(name);
  SHOW(cuFuncLoad(add));
  SHOW(cuFuncIsLoaded(&state, add)), VALUE(state);
  SHOW(cuFuncSetCacheConfig(add, CU_FUNC_CACHE_PREFER_SHARED));
  SHOW(cuFuncSetCacheConfig(add, (CUfunc_cache)9));
  SHOW(cuFuncSetSharedMemConfig(add, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE));
  SHOW(cuFuncSetSharedMemConfig(add, (CUsharedconfig)9));
  CUlinkState link = nullptr;
  void *image = nullptr;
  cuLinkCreate(0, nullptr, nullptr, &link);
  SHOW(cuLinkAddFile_v2(link, CU_JIT_INPUT_PTX, "absent.ptx", 0, nullptr, nullptr));
  cuLinkCreate(0, nullptr, nullptr, &link);
  SHOW(cuLinkAddFile_v2(link, CU_JIT_INPUT_PTX, module_file(), 0, nullptr, nullptr));
  SHOW(cuLinkComplete(link, &image, nullptr));
  SHOW(cuModuleLoadData(&module, image));
}

SECTION(libraries) {
  start();
  CUlibrary library = nullptr, owner = nullptr;
  CUkernel kernels[2] = {}, add = nullptr;
  CUmodule module = nullptr;
  CUdeviceptr p = 0;
  const char *name = nullptr;
  unsigned count = 0;
  size_t offset = 0, size = 0;
  int value = 0;
  SHOW(cuLibraryLoadFromFile(&library, "absent.ptx", nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cuLibraryLoadFromFile(&library, module_file(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cuLibraryGetKernelCount(&count, library)), VALUE(count);
  SHOW(cuLibraryEnumerateKernels(kernels, 2, library)), cuLibraryGetKernel(&add, library, "add");
  VALUE((kernels[0] == add) + (kernels[1] == add));
  SHOW(cuKernelGetLibrary(&owner, add)), VALUE(owner == library);
  SHOW(cuKernelGetName(&name, add)), TEXT(name);
  SHOW(cuKernelGetParamInfo(add, 1, &offset, &size)), VALUE(offset), VALUE(size);
  SHOW(cuKernelGetParamInfo(add, 2, &offset, &size));
  SHOW(cuKernelSetCacheConfig(add, CU_FUNC_CACHE_PREFER_L1, 0));
  SHOW(cuKernelSetCacheConfig(add, CU_FUNC_CACHE_PREFER_L1, 9));
  SHOW(cuLibraryGetManaged(&p, &size, library, "table"));
  SHOW(cuLibraryGetManaged(&p, &size, library, "shared_count")), VALUE(size), VALUE(word(p));
  SHOW(cuLibraryGetModule(&module, library));
  SHOW(cuModuleUnload(module));
  SHOW(cudaKernelSetAttributeForDevice(add, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000, 0));
  SHOW(cudaKernelSetAttributeForDevice(add, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000, 9));
  cuKernelGetAttribute(&value, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, add, 0);
  VALUE(value);
}

SECTION(runtime_libraries) {
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernels[2] = {};
  void *p = nullptr;
  unsigned count = 0;
  size_t size = 0;
  SHOW(cudaLibraryLoadFromFile(&library, "absent.ptx", nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cudaLibraryLoadFromFile(&library, module_file(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cudaLibraryGetKernelCount(&count, library)), VALUE(count);
  SHOW(cudaLibraryEnumerateKernels(kernels, 2, library)), VALUE(kernels[0] != kernels[1]);
  SHOW(cudaLibraryGetGlobal(&p, &size, library, "absent"));
  SHOW(cudaLibraryGetGlobal(&p, &size, library, "table")), VALUE(size), VALUE(fetch((int *)p + 2));
  SHOW(cudaLibraryGetManaged(&p, &size, library, "shared_count")), VALUE(fetch((int *)p));
  VALUE(cudaLibraryGetUnifiedFunction(&p, library, "add") != cudaSuccess), cudaGetLastError();
  SHOW(cudaLibraryUnload(library));
}

static __global__ void count_blocks(int *count) { atomicAdd(count, threadIdx.x == 0); }

static size_t bytes_for(int threads) { return 100 * threads; }

SECTION(occupancy) {
  start();
  CUfunction add = load("add"), paired = load("paired");
  int blocks = 0, threads = 0;
  size_t bytes = 0;
  for (int dynamic : {0, 7000, 48000, 50000}) {
    SHOW(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, paired, 96, dynamic, 1));
    VALUE(blocks);
  }
  SHOW(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, add, 96, 0, 2));
  SHOW(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, add, 0, 0, 0));
  SHOW(cuOccupancyMaxPotentialBlockSizeWithFlags(&blocks, &threads, add, bytes_for, 0, 0, 0));
  VALUE(blocks), VALUE(threads);
  SHOW(cuOccupancyMaxPotentialBlockSizeWithFlags(&blocks, &threads, add, nullptr, 0, 100, 0));
  VALUE(blocks), VALUE(threads);
  for (int wanted : {1, 5, 16, 17}) {
    bytes = 0;
    SHOW(cuOccupancyAvailableDynamicSMemPerBlock(&bytes, paired, wanted, 128)), VALUE(bytes);
  }
  CUlaunchConfig config = {8, 1, 1, 128, 1, 1};
  SHOW(cuOccupancyMaxPotentialClusterSize(&blocks, add, &config)), VALUE(blocks);
  SHOW(cuOccupancyMaxPotentialClusterSize(&blocks, paired, &config)), VALUE(blocks);
  SHOW(cuOccupancyMaxActiveClusters(&blocks, add, &config));
  for (unsigned size : {32, 128, 1024}) {
    config.blockDimX = size;
    SHOW(cuOccupancyMaxActiveClusters(&blocks, paired, &config)), VALUE(blocks);
  }
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  cudaLaunchConfig_t shape = {8, 512, 0, nullptr, &cluster, 1};
  const void *kernel = (const void *)count_blocks;
  SHOW(cudaOccupancyMaxActiveClusters(&blocks, kernel, &shape)), VALUE(blocks);
  SHOW(cudaOccupancyMaxPotentialClusterSize(&blocks, kernel, &shape)), VALUE(blocks);
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, kernel, 200, 0, 1));
  VALUE(blocks);
}

SECTION(launches) {
  start();
  int *count = zeros<int>(1), amount = 1;
  void *arguments[] = {&count, &amount};
  CUfunction add = load("add");
  SHOW(cuLaunchCooperativeKernel(add, 265, 1, 1, 1024, 1, 1, 0, nullptr, arguments));
  SHOW(cuLaunchCooperativeKernel(add, 3, 1, 1, 2, 1, 1, 0, nullptr, arguments)),
      VALUE(fetch(count));
  const void *kernel = (const void *)count_blocks;
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cudaLaunchConfig_t shape = {48, 32, 0, nullptr, &cluster, 1};
  for (unsigned size : {0, 1, 3, 5, 16}) {
    cluster.val.clusterDim = {size, 1, 1};
    SHOW(cudaLaunchKernelExC(&shape, kernel, arguments)), VALUE(fetch(count));
  }
  cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  SHOW(cudaLaunchKernelExC(&shape, kernel, arguments)), VALUE(fetch(count));
  SHOW(cudaFuncSetSharedMemConfig(kernel, cudaSharedMemBankSizeFourByte));
  SHOW(cudaFuncSetSharedMemConfig((const void *)bytes_for, cudaSharedMemBankSizeFourByte));
  cudaKernel_t handle = nullptr;
  __cudaGetKernel(&handle, kernel);
  SHOW(__cudaLaunchKernel(handle, 1, 1, arguments, 0, nullptr)), VALUE(fetch(count));
}
