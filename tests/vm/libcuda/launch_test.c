// The shapes, parameters and attributes of launches, and occupancy.
#include "tests/vm/libcuda/fixture.h"

TestSuite(launches, .init = open_device, .timeout = 60);

static CUresult launch_as(CUfunction function, unsigned blocks, unsigned threads, unsigned shared,
                          CUlaunchAttribute attribute) {
  unsigned amount = 1;
  const CUlaunchConfig config = {blocks, 1, 1, threads, 1, 1, shared, NULL, &attribute, 1};
  return cuLaunchKernelEx(&config, function, (void *[]){&buffer, &amount}, NULL);
}

static const CUlaunchAttribute plain = {.id = CU_LAUNCH_ATTRIBUTE_IGNORE};

static CUlaunchAttribute cluster(unsigned blocks) {
  return (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                             .value.clusterDim = {blocks, 1, 1}};
}

Test(launches, shapes_past_the_limits_are_refused) {
  INVALID(launch_as(add, 0, 1, 0, plain));
  INVALID(launch_as(add, 1U << 31, 1, 0, plain));
  INVALID(launch_as(add, 1, 1025, 0, plain));
  INVALID(launch_as(load_kernel(KERNEL("", ".maxntid 64", "")), 1, 65, 0, plain));
  INVALID(launch_as(load_kernel(KERNEL("", ".reqntid 32", "")), 1, 16, 0, plain));
  OK(launch_as(add, 3, 1024, 0, plain));
  cr_assert_eq(read_word(buffer), 3072);
}

Test(launches, much_shared_memory_needs_opting_in) {
  const CUfunction_attribute shared = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  OK(launch_as(add, 1, 1, 49152, plain));
  INVALID(launch_as(add, 1, 1, 49153, plain));
  INVALID(cuFuncSetAttribute(add, shared, 232449));
  OK(cuFuncSetAttribute(add, shared, 232448));
  OK(launch_as(add, 1, 1, 232448, plain));
  cr_assert_eq(read_word(buffer), 2);
}

Test(launches, parameters_may_come_packed) {
  uint64_t packed[2] = {buffer, 5};
  size_t size = 12;
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE,
                   &size, // NOLINT(performance-no-int-to-ptr)
                   CU_LAUNCH_PARAM_END};
  OK(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra));
  cr_assert_eq(read_word(buffer), 5);
  INVALID(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){packed, packed}, extra));
  INVALID(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){packed, NULL}, NULL));
  INVALID(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
  size = 16;
  EXPECT(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
         cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra));
}

Test(launches, clusters_must_divide_the_grid_and_suit_the_kernel) {
  const CUresult bad = CUDA_ERROR_INVALID_CLUSTER_SIZE;
  EXPECT(bad, launch_as(add, 3, 1, 0, cluster(2)));
  EXPECT(bad, launch_as(add, 16, 1, 0, cluster(16)));
  EXPECT(bad, launch_as(load_kernel(KERNEL("", ".explicitcluster", "")), 2, 1, 0, plain));
  EXPECT(bad, launch_as(load_kernel(KERNEL("", ".reqnctapercluster 2", "")), 4, 1, 0, cluster(4)));
  OK(cuFuncSetAttribute(add, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
  OK(launch_as(add, 16, 1, 0, cluster(16)));
  cr_assert_eq(read_word(buffer), 16);
}

Test(launches, a_cooperative_grid_must_be_resident) {
  const CUlaunchAttribute together = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                      .value.cooperative = 1};
  int multiprocessors;
  OK(cuDeviceGetAttribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
  EXPECT(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
         launch_as(add, 2 * multiprocessors + 1, 1024, 0, together));
  OK(launch_as(add, 4, 32, 0, together));
  cr_assert_eq(read_word(buffer), 128);
}

Test(launches, a_function_runs_only_in_its_own_context) {
  CUcontext other;
  OK(cuCtxCreate(&other, NULL, 0, 0));
  EXPECT(CUDA_ERROR_INVALID_HANDLE, launch(add, NULL, buffer, 1));
  OK(launch(add, stream, buffer, 1));
}

Test(launches, occupancy_is_an_h100s) {
  const int cases[][3] = {{1, 0, 32},     {65, 0, 21},    {1024, 0, 2},  {1025, 0, 0},
                          {32, 6273, 31}, {32, 49152, 4}, {32, 49153, 0}};
  int blocks;
  int threads;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, cases[i][0], cases[i][1]));
    cr_assert_eq(blocks, cases[i][2], "case %zu gave %d", i, blocks);
  }
  OK(cuOccupancyMaxPotentialBlockSize(&blocks, &threads, add, NULL, 0, 700));
  cr_assert_eq(threads, 512);
}
