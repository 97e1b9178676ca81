// Devices, contexts and streams.
#include <cudaProfiler.h>

#include "probe.cuh"

SECTION(device_queries) {
  int n = -1, m = -1;
  char name[8] = "-------";
  size_t bytes = 0;
  CUuuid uuid;
  CUdevprop old = {};
  cuInit(0);
  SHOW(cuDeviceGetName(name, 4, 0)), VALUE(strlen(name));
  SHOW(cuDeviceGetName(name, 4, 9));
  SHOW(cuDeviceGetUuid_v2(&uuid, 0));
  SHOW(cuDeviceGetUuid_v2(&uuid, 9));
  SHOW(cuDeviceTotalMem_v2(&bytes, 0)), VALUE(bytes > 0);
  SHOW(cuDeviceTotalMem_v2(&bytes, 9));
  SHOW(cuDeviceComputeCapability(&n, &m, 0)), VALUE(n), VALUE(m);
  SHOW(cuDeviceGetProperties(&old, 0)), VALUE(old.maxThreadsDim[2]), VALUE(old.maxGridSize[1]);
  VALUE(old.sharedMemPerBlock), VALUE(old.memPitch), VALUE(old.clockRate), VALUE(old.textureAlign);
  SHOW(cuDeviceCanAccessPeer(&n, 0, 0)), VALUE(n);
  SHOW(cuDeviceCanAccessPeer(&n, 0, 9));
  SHOW(cuDeviceGetP2PAttribute(&n, CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, 0, 0));
  SHOW(cuDeviceGetP2PAttribute(&n, CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, 0, 9));
  SHOW(cuDeviceGetExecAffinitySupport(&n, CU_EXEC_AFFINITY_TYPE_SM_COUNT, 0)), VALUE(n);
  SHOW(cuDeviceGetExecAffinitySupport(&n, CU_EXEC_AFFINITY_TYPE_MAX, 0));
  SHOW(cuMemGetInfo_v2(&bytes, &bytes));
  const void *table = nullptr;
  uuid = {"no such table"};
  VALUE(cuGetExportTable(&table, &uuid) != CUDA_SUCCESS);
}

SECTION(primary_context) {
  unsigned flags = 99;
  int active = -1;
  cuInit(0);
  SHOW(cuDevicePrimaryCtxGetState(0, &flags, &active)), VALUE(flags), VALUE(active);
  SHOW(cuDevicePrimaryCtxGetState(9, &flags, &active));
  SHOW(cuDevicePrimaryCtxSetFlags_v2(0, 3));
  SHOW(cuDevicePrimaryCtxSetFlags_v2(0, 1 << 20));
  SHOW(older("cuDevicePrimaryCtxSetFlags", 0, CU_CTX_SCHED_YIELD));
  start();
  SHOW(cuDevicePrimaryCtxGetState(0, &flags, &active)), VALUE(flags), VALUE(active);
  SHOW(older("cuDevicePrimaryCtxSetFlags", 0, CU_CTX_SCHED_SPIN));
  SHOW(cuDevicePrimaryCtxSetFlags_v2(0, CU_CTX_SCHED_BLOCKING_SYNC));
  SHOW(cuCtxGetFlags(&flags)), VALUE(flags);
  SHOW(cuDevicePrimaryCtxRelease(0));
  SHOW(cuDevicePrimaryCtxGetState(0, &flags, &active)), VALUE(flags), VALUE(active);
  SHOW(cuDevicePrimaryCtxRelease(0));
}

SECTION(context_settings) {
  unsigned number = 0;
  int device = -1, least = 9, greatest = 9;
  unsigned long long id = 0, other_id = 0;
  CUfunc_cache cache;
  CUsharedconfig banks;
  CUexecAffinityParam affinity = {};
  CUcontext made = nullptr, attached = nullptr;
  cuInit(0);
  SHOW(cuCtxGetDevice(&device));
  SHOW(cuCtxGetFlags(&number));
  SHOW(cuCtxGetApiVersion(nullptr, &number));
  SHOW(cuCtxGetId(nullptr, &id));
  SHOW(cuProfilerStart());
  CUcontext context = start();
  SHOW(cuCtxGetDevice(&device)), VALUE(device);
  SHOW(cuCtxGetDevice_v2(&device, context)), VALUE(device);
  SHOW(cuCtxGetApiVersion(context, &number)), VALUE(number);
  SHOW(cuCtxGetFlags(&number)), VALUE(number);
  SHOW(cuCtxSetFlags(CU_CTX_SCHED_YIELD | CU_CTX_SYNC_MEMOPS));
  SHOW(cuCtxGetFlags(&number)), VALUE(number);
  SHOW(cuCtxSetFlags(3));
  SHOW(cuCtxSetFlags(1 << 20));
  SHOW(cuCtxGetCacheConfig(&cache)), VALUE(cache);
  SHOW(cuCtxSetCacheConfig(CU_FUNC_CACHE_PREFER_L1));
  SHOW(cuCtxSetCacheConfig((CUfunc_cache)9));
  SHOW(cuCtxGetCacheConfig(&cache)), VALUE(cache);
  SHOW(cuCtxGetSharedMemConfig(&banks)), VALUE(banks);
  SHOW(cuCtxSetSharedMemConfig(CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE));
  SHOW(cuCtxSetSharedMemConfig((CUsharedconfig)9));
  SHOW(cuCtxGetSharedMemConfig(&banks)), VALUE(banks);
  SHOW(cuCtxGetStreamPriorityRange(&least, &greatest)), VALUE(least), VALUE(greatest);
  SHOW(cuCtxGetExecAffinity(&affinity, CU_EXEC_AFFINITY_TYPE_SM_COUNT));
  VALUE(affinity.param.smCount.val);
  SHOW(cuCtxResetPersistingL2Cache());
  SHOW(cuProfilerStart());
  SHOW(cuProfilerStop());
  SHOW(cuCtxGetId(nullptr, &id));
  SHOW(cuCtxCreate(&made, nullptr, CU_CTX_SCHED_SPIN, 0));
  SHOW(cuCtxGetId(made, &other_id)), VALUE(other_id > id);
  SHOW(cuCtxGetFlags(&number)), VALUE(number);
  SHOW(cuCtxAttach(&attached, 1));
  SHOW(cuCtxAttach(&attached, 0)), VALUE(attached == made);
  SHOW(cuCtxDetach(made)), cuCtxGetCurrent(&attached), VALUE(attached == made);
  SHOW(cuCtxDetach(made)), cuCtxGetCurrent(&attached), VALUE(attached == context);
}

SECTION(runtime_device_settings) {
  cudaSharedMemConfig banks;
  unsigned capabilities[2] = {9, 9};
  const cudaAtomicOperation operations[2] = {cudaAtomicOperationIntegerAdd, cudaAtomicOperationCAS};
  SHOW(cudaDeviceGetSharedMemConfig(&banks)), VALUE(banks);
  SHOW(cudaDeviceSetSharedMemConfig(cudaSharedMemBankSizeEightByte));
  SHOW(cudaDeviceSetSharedMemConfig((cudaSharedMemConfig)9));
  SHOW(cudaCtxResetPersistingL2Cache());
  SHOW(cudaDeviceGetHostAtomicCapabilities(capabilities, operations, 2, 0));
  VALUE(capabilities[0]), VALUE(capabilities[1]);
  SHOW(cudaDeviceGetHostAtomicCapabilities(capabilities, operations, 0, 0));
  SHOW(cudaDeviceGetHostAtomicCapabilities(capabilities, operations, 2, 9));
  SHOW(cudaDeviceGetP2PAtomicCapabilities(capabilities, operations, 2, 0, 0));
  SHOW(cudaDeviceFlushGPUDirectRDMAWrites(cudaFlushGPUDirectRDMAWritesTargetCurrentDevice,
                                          cudaFlushGPUDirectRDMAWritesToOwner));
  void *found = nullptr;
  cudaDriverEntryPointQueryResult status;
  SHOW(cudaGetDriverEntryPoint("cuMemAlloc", &found, 0, &status)), VALUE(found == cuMemAlloc);
  SHOW(cudaGetDriverEntryPoint("cuNothing", &found, 0, &status)), VALUE(status), VALUE(found);
  SHOW(cudaGetDriverEntryPoint("cuMemAlloc", &found, 9, &status));
}

SECTION(stream_queries) {
  CUcontext context = start(), owner = nullptr;
  CUgreenCtx green = (CUgreenCtx)1;
  CUstream high = nullptr, low = nullptr;
  int number = 9;
  unsigned flags = 9;
  unsigned long long id = 0, other_id = 0;
  SHOW(cuStreamCreateWithPriority(&high, 4, 0));
  SHOW(cuStreamCreateWithPriority(&high, CU_STREAM_NON_BLOCKING, -100));
  SHOW(cuStreamCreateWithPriority(&low, 0, 100));
  SHOW(cuStreamGetPriority(high, &number)), VALUE(number);
  SHOW(cuStreamGetPriority(low, &number)), VALUE(number);
  SHOW(cuStreamGetFlags(high, &flags)), VALUE(flags);
  SHOW(cuStreamGetFlags(CU_STREAM_PER_THREAD, &flags)), VALUE(flags);
  SHOW(cuStreamGetDevice(high, &number)), VALUE(number);
  SHOW(older("cuStreamGetCtx", high, &owner)), VALUE(owner == context);
  SHOW(cuStreamGetCtx_v2(nullptr, &owner, &green)), VALUE(owner == context), VALUE(green);
  SHOW(cuStreamGetGreenCtx(high, &green)), VALUE(green);
  SHOW(cuStreamGetId(high, &id));
  SHOW(cudaStreamGetId(low, &other_id)), VALUE(other_id > id);
  cuStreamGetId(nullptr, &id), cuStreamGetId(CU_STREAM_LEGACY, &other_id), VALUE(id == other_id);
  cuStreamGetId(CU_STREAM_PER_THREAD, &other_id), VALUE(id == other_id);
}

SECTION(stream_attributes) {
  start();
  CUstream a = new_stream(), b = new_stream();
  CUstreamAttrValue value = {};
  for (int id = 0; id <= 17; id++) {
    value = {}, VALUE(id);
    SHOW(cuStreamGetAttribute(a, (CUstreamAttrID)id, &value)), VALUE(value.priority);
  }
  value.priority = -2;
  SHOW(cuStreamSetAttribute(a, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value));
  value.syncPolicy = CU_SYNC_POLICY_YIELD;
  SHOW(cuStreamSetAttribute(a, CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value));
  value.syncPolicy = (CUsynchronizationPolicy)9;
  SHOW(cuStreamSetAttribute(a, CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value));
  SHOW(cuStreamSetAttribute(a, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value));
  cudaStreamAttrValue window = {};
  window.accessPolicyWindow = {zeros<char>(4096), 4096, 2, cudaAccessPropertyPersisting,
                               cudaAccessPropertyStreaming};
  SHOW(cudaStreamSetAttribute(a, cudaStreamAttributeAccessPolicyWindow, &window));
  window.accessPolicyWindow.hitRatio = 0.5F;
  SHOW(cudaStreamSetAttribute(a, cudaStreamAttributeAccessPolicyWindow, &window));
  SHOW(cuStreamCopyAttributes(b, a));
  SHOW(cudaStreamCopyAttributes(b, a)), window = {};
  SHOW(cudaStreamGetAttribute(b, cudaStreamAttributeAccessPolicyWindow, &window));
  VALUE(window.accessPolicyWindow.num_bytes), VALUE(window.accessPolicyWindow.hitRatio * 100);
  SHOW(cudaStreamGetAttribute(b, cudaStreamAttributePriority, &window)), VALUE(window.priority);
  SHOW(cudaStreamGetAttribute(b, cudaStreamAttributeSynchronizationPolicy, &window));
  VALUE(window.syncPolicy);
}

static void note_result(CUstream, CUresult result, void *seen) { *(int *)seen = 100 + result; }

SECTION(stream_work) {
  CUcontext context = start();
  CUstream stream = new_stream();
  CUdeviceptr p = device_zeros(32);
  CUevent event = nullptr;
  int seen = 0;
  SHOW(cuStreamAddCallback(stream, note_result, &seen, 1));
  SHOW(cuStreamAddCallback(stream, nullptr, &seen, 0));
  SHOW(cuStreamAddCallback(stream, note_result, &seen, 0)), cuCtxSynchronize(), VALUE(seen);
  CUstreamBatchMemOpParams steps[2] = {};
  steps[0].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_64, p};
  steps[0].writeValue.value64 = 0x500000007;
  steps[1].waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, p + 4, {5}, CU_STREAM_WAIT_VALUE_EQ};
  SHOW(cuStreamBatchMemOp_v2(stream, 0, steps, 0));
  SHOW(cuStreamBatchMemOp_v2(stream, 2, steps, 1));
  SHOW(cuStreamBatchMemOp_v2(stream, 2, steps, 0));
  SHOW(cuStreamWaitValue64_v2(stream, p, 0x500000000, CU_STREAM_WAIT_VALUE_GEQ)), VALUE(word(p));
  SHOW(cuStreamWaitValue64_v2(stream, p + 4, 0, CU_STREAM_WAIT_VALUE_GEQ));
  cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), cuMemsetD32Async(p, 3, 1, stream);
  SHOW(cuCtxRecordEvent(context, event));
  SHOW(cuCtxWaitEvent(context, event)), VALUE(fetch((int *)p));
  SHOW(cudaEventRecordWithFlags(event, stream, 9));
  SHOW(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal));
  SHOW(cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault));
}
