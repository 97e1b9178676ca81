// The one list of driver calls. It generates the table of pointers, its loader, and for each call a
// wrapper that the tracer and the fault injector hook into. To use another call, add a line.
//
//   CALL(name, versioned symbol, flags, (parameters), (arguments), "how to print each argument")
//
// The compiler checks the parameters against cuda.h's declaration of the symbol. The letters are:
//
//   i int or enum   u unsigned   z size_t   x 64 bits in hex   p pointer   s string
//   t CUstream      k CUfunction   c CUlaunchConfig *   l CUmemLocation   h an IPC handle
//   I int *         Z size_t *   P pointer to a pointer or CUdeviceptr     F float *
#ifndef RUNTIME_CU_CALLS_H
#define RUNTIME_CU_CALLS_H

#include <cuda.h>

enum {
  CALL_REQUIRED = 0,
  CALL_OPTIONAL = 1, // A driver may lack it; it then gives CUDA_ERROR_NOT_SUPPORTED.
  CALL_QUEUES = 2,   // Puts work on a stream, which the timeline shows.
  CALL_RELEASES = 4, // Gives something back, so an injected failure still lets it happen.
  CALL_ENDS_CONTEXT = 8 | CALL_RELEASES,
};

// cuda.h declares only the newest version of these. Older drivers lack that, and all keep these.
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);
CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **dependencies, size_t *count);

// clang-format off
#define DRIVER_CALLS(CALL) \
  CALL(cuInit, cuInit, CALL_REQUIRED, (unsigned flags), (flags), "u") \
  CALL(cuDriverGetVersion, cuDriverGetVersion, CALL_REQUIRED, (int *version), (version), "I") \
  CALL(cuGetErrorName, cuGetErrorName, CALL_REQUIRED, \
       (CUresult result, const char **text), (result, text), "ip") \
  CALL(cuGetErrorString, cuGetErrorString, CALL_REQUIRED, \
       (CUresult result, const char **text), (result, text), "ip") \
  /* Devices */ \
  CALL(cuDeviceGetCount, cuDeviceGetCount, CALL_REQUIRED, (int *count), (count), "I") \
  CALL(cuDeviceGet, cuDeviceGet, CALL_REQUIRED, \
       (CUdevice *device, int ordinal), (device, ordinal), "Ii") \
  CALL(cuDeviceGetName, cuDeviceGetName, CALL_REQUIRED, \
       (char *name, int size, CUdevice device), (name, size, device), "pii") \
  CALL(cuDeviceGetUuid, cuDeviceGetUuid_v2, CALL_REQUIRED, \
       (CUuuid *uuid, CUdevice device), (uuid, device), "pi") \
  CALL(cuDeviceTotalMem, cuDeviceTotalMem_v2, CALL_REQUIRED, \
       (size_t *bytes, CUdevice device), (bytes, device), "Zi") \
  CALL(cuDeviceGetAttribute, cuDeviceGetAttribute, CALL_REQUIRED, \
       (int *value, CUdevice_attribute attribute, CUdevice device), \
       (value, attribute, device), "Iii") \
  /* Contexts */ \
  CALL(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, CALL_REQUIRED, \
       (CUcontext *context, CUdevice device), (context, device), "Pi") \
  CALL(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2, CALL_ENDS_CONTEXT, \
       (CUdevice device), (device), "i") \
  CALL(cuCtxCreate, cuCtxCreate_v2, CALL_REQUIRED, \
       (CUcontext *context, unsigned flags, CUdevice device), (context, flags, device), "Pui") \
  CALL(cuCtxDestroy, cuCtxDestroy_v2, CALL_ENDS_CONTEXT, (CUcontext context), (context), "p") \
  CALL(cuCtxGetCurrent, cuCtxGetCurrent, CALL_REQUIRED, (CUcontext *context), (context), "P") \
  CALL(cuCtxSetCurrent, cuCtxSetCurrent, CALL_REQUIRED, (CUcontext context), (context), "p") \
  CALL(cuCtxPushCurrent, cuCtxPushCurrent_v2, CALL_REQUIRED, (CUcontext context), (context), "p") \
  CALL(cuCtxPopCurrent, cuCtxPopCurrent_v2, CALL_RELEASES, (CUcontext *context), (context), "P") \
  CALL(cuCtxGetDevice, cuCtxGetDevice, CALL_REQUIRED, (CUdevice *device), (device), "I") \
  CALL(cuCtxSynchronize, cuCtxSynchronize, CALL_REQUIRED, (), (), "") \
  /* Modules and functions */ \
  CALL(cuModuleLoadDataEx, cuModuleLoadDataEx, CALL_REQUIRED, \
       (CUmodule *module, const void *image, unsigned count, CUjit_option *keys, void **values), \
       (module, image, count, keys, values), "Ppupp") \
  CALL(cuModuleUnload, cuModuleUnload, CALL_RELEASES, (CUmodule module), (module), "p") \
  CALL(cuModuleGetFunction, cuModuleGetFunction, CALL_REQUIRED, \
       (CUfunction *function, CUmodule module, const char *name), (function, module, name), "Pps") \
  CALL(cuModuleGetGlobal, cuModuleGetGlobal_v2, CALL_REQUIRED, \
       (CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name), \
       (address, bytes, module, name), "PZps") \
  CALL(cuModuleGetFunctionCount, cuModuleGetFunctionCount, CALL_OPTIONAL, \
       (unsigned *count, CUmodule module), (count, module), "Ip") \
  CALL(cuModuleEnumerateFunctions, cuModuleEnumerateFunctions, CALL_OPTIONAL, \
       (CUfunction *functions, unsigned count, CUmodule module), \
       (functions, count, module), "pup") \
  CALL(cuFuncGetAttribute, cuFuncGetAttribute, CALL_REQUIRED, \
       (int *value, CUfunction_attribute attribute, CUfunction function), \
       (value, attribute, function), "Iik") \
  CALL(cuFuncSetAttribute, cuFuncSetAttribute, CALL_REQUIRED, \
       (CUfunction function, CUfunction_attribute attribute, int value), \
       (function, attribute, value), "kii") \
  CALL(cuFuncGetName, cuFuncGetName, CALL_OPTIONAL, \
       (const char **name, CUfunction function), (name, function), "pp") \
  CALL(cuFuncGetParamInfo, cuFuncGetParamInfo, CALL_OPTIONAL, \
       (CUfunction function, size_t index, size_t *offset, size_t *size), \
       (function, index, offset, size), "kzZZ") \
  CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, cuOccupancyMaxActiveBlocksPerMultiprocessor, \
       CALL_REQUIRED, (int *blocks, CUfunction function, int threads, size_t shared), \
       (blocks, function, threads, shared), "Ikiz") \
  /* Launches */ \
  CALL(cuLaunchKernel, cuLaunchKernel, CALL_QUEUES, \
       (CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, \
        unsigned bz, unsigned shared, CUstream stream, void **params, void **extra), \
       (function, gx, gy, gz, bx, by, bz, shared, stream, params, extra), "kuuuuuuutpp") \
  CALL(cuLaunchCooperativeKernel, cuLaunchCooperativeKernel, CALL_QUEUES, \
       (CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, \
        unsigned bz, unsigned shared, CUstream stream, void **params), \
       (function, gx, gy, gz, bx, by, bz, shared, stream, params), "kuuuuuuutp") \
  CALL(cuLaunchKernelEx, cuLaunchKernelEx, CALL_QUEUES | CALL_OPTIONAL, \
       (const CUlaunchConfig *config, CUfunction function, void **params, void **extra), \
       (config, function, params, extra), "ckpp") \
  CALL(cuLaunchHostFunc, cuLaunchHostFunc, CALL_QUEUES, \
       (CUstream stream, CUhostFn callback, void *user), (stream, callback, user), "tpp") \
  /* Memory */ \
  CALL(cuMemGetInfo, cuMemGetInfo_v2, CALL_REQUIRED, \
       (size_t *available, size_t *total), (available, total), "ZZ") \
  CALL(cuMemAlloc, cuMemAlloc_v2, CALL_REQUIRED, \
       (CUdeviceptr *address, size_t bytes), (address, bytes), "Pz") \
  CALL(cuMemAllocManaged, cuMemAllocManaged, CALL_REQUIRED, \
       (CUdeviceptr *address, size_t bytes, unsigned flags), (address, bytes, flags), "Pzu") \
  CALL(cuMemFree, cuMemFree_v2, CALL_RELEASES, (CUdeviceptr address), (address), "x") \
  CALL(cuMemHostAlloc, cuMemHostAlloc, CALL_REQUIRED, \
       (void **host, size_t bytes, unsigned flags), (host, bytes, flags), "Pzu") \
  CALL(cuMemHostGetDevicePointer, cuMemHostGetDevicePointer_v2, CALL_REQUIRED, \
       (CUdeviceptr *address, void *host, unsigned flags), (address, host, flags), "Ppu") \
  CALL(cuMemFreeHost, cuMemFreeHost, CALL_RELEASES, (void *host), (host), "p") \
  CALL(cuMemPoolCreate, cuMemPoolCreate, CALL_OPTIONAL, \
       (CUmemoryPool *pool, const CUmemPoolProps *properties), (pool, properties), "Pp") \
  CALL(cuMemPoolSetAttribute, cuMemPoolSetAttribute, CALL_OPTIONAL, \
       (CUmemoryPool pool, CUmemPool_attribute attribute, void *value), \
       (pool, attribute, value), "pip") \
  CALL(cuMemPoolTrimTo, cuMemPoolTrimTo, CALL_OPTIONAL, \
       (CUmemoryPool pool, size_t keep), (pool, keep), "pz") \
  CALL(cuMemPoolDestroy, cuMemPoolDestroy, CALL_OPTIONAL | CALL_RELEASES, \
       (CUmemoryPool pool), (pool), "p") \
  CALL(cuMemPoolExportToShareableHandle, cuMemPoolExportToShareableHandle, CALL_OPTIONAL, \
       (void *shared, CUmemoryPool pool, CUmemAllocationHandleType type, \
        unsigned long long flags), (shared, pool, type, flags), "ppix") \
  CALL(cuMemPoolImportFromShareableHandle, cuMemPoolImportFromShareableHandle, CALL_OPTIONAL, \
       (CUmemoryPool *pool, void *shared, CUmemAllocationHandleType type, \
        unsigned long long flags), (pool, shared, type, flags), "Ppix") \
  CALL(cuMemAllocFromPoolAsync, cuMemAllocFromPoolAsync, CALL_OPTIONAL, \
       (CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream stream), \
       (address, bytes, pool, stream), "Pzpt") \
  CALL(cuMemFreeAsync, cuMemFreeAsync, CALL_OPTIONAL | CALL_RELEASES, \
       (CUdeviceptr address, CUstream stream), (address, stream), "xt") \
  CALL(cuPointerGetAttributes, cuPointerGetAttributes, CALL_REQUIRED, \
       (unsigned count, CUpointer_attribute *keys, void **values, CUdeviceptr address), \
       (count, keys, values, address), "uppx") \
  /* Copies and fills */ \
  CALL(cuMemcpyAsync, cuMemcpyAsync, CALL_QUEUES, \
       (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream), \
       (to, from, bytes, stream), "xxzt") \
  CALL(cuMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, CALL_QUEUES, \
       (CUdeviceptr to, const void *from, size_t bytes, CUstream stream), \
       (to, from, bytes, stream), "xpzt") \
  CALL(cuMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, CALL_QUEUES, \
       (void *to, CUdeviceptr from, size_t bytes, CUstream stream), \
       (to, from, bytes, stream), "pxzt") \
  CALL(cuMemcpyPeerAsync, cuMemcpyPeerAsync, CALL_QUEUES, \
       (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, \
        size_t bytes, CUstream stream), \
       (to, to_context, from, from_context, bytes, stream), "xpxpzt") \
  CALL(cuMemcpy2DAsync, cuMemcpy2DAsync_v2, CALL_QUEUES, \
       (const CUDA_MEMCPY2D *copy, CUstream stream), (copy, stream), "pt") \
  CALL(cuMemsetD8Async, cuMemsetD8Async, CALL_QUEUES, \
       (CUdeviceptr to, unsigned char value, size_t count, CUstream stream), \
       (to, value, count, stream), "xuzt") \
  CALL(cuMemsetD16Async, cuMemsetD16Async, CALL_QUEUES, \
       (CUdeviceptr to, unsigned short value, size_t count, CUstream stream), \
       (to, value, count, stream), "xuzt") \
  CALL(cuMemsetD32Async, cuMemsetD32Async, CALL_QUEUES, \
       (CUdeviceptr to, unsigned value, size_t count, CUstream stream), \
       (to, value, count, stream), "xuzt") \
  /* Streams and events */ \
  CALL(cuStreamCreateWithPriority, cuStreamCreateWithPriority, CALL_REQUIRED, \
       (CUstream *stream, unsigned flags, int priority), (stream, flags, priority), "Pui") \
  CALL(cuStreamDestroy, cuStreamDestroy_v2, CALL_RELEASES, (CUstream stream), (stream), "t") \
  CALL(cuStreamGetCtx, cuStreamGetCtx, CALL_REQUIRED, \
       (CUstream stream, CUcontext *context), (stream, context), "tP") \
  CALL(cuStreamSynchronize, cuStreamSynchronize, CALL_REQUIRED, (CUstream stream), (stream), "t") \
  CALL(cuStreamQuery, cuStreamQuery, CALL_REQUIRED, (CUstream stream), (stream), "t") \
  CALL(cuStreamWaitEvent, cuStreamWaitEvent, CALL_REQUIRED, \
       (CUstream stream, CUevent event, unsigned flags), (stream, event, flags), "tpu") \
  CALL(cuEventCreate, cuEventCreate, CALL_REQUIRED, \
       (CUevent *event, unsigned flags), (event, flags), "Pu") \
  CALL(cuEventDestroy, cuEventDestroy_v2, CALL_RELEASES, (CUevent event), (event), "p") \
  CALL(cuEventRecord, cuEventRecord, CALL_REQUIRED, \
       (CUevent event, CUstream stream), (event, stream), "pt") \
  CALL(cuEventSynchronize, cuEventSynchronize, CALL_REQUIRED, (CUevent event), (event), "p") \
  CALL(cuEventQuery, cuEventQuery, CALL_REQUIRED, (CUevent event), (event), "p") \
  CALL(cuEventElapsedTime, cuEventElapsedTime, CALL_REQUIRED, \
       (float *milliseconds, CUevent start, CUevent end), (milliseconds, start, end), "Fpp") \
  /* Graphs */ \
  CALL(cuStreamBeginCapture, cuStreamBeginCapture_v2, CALL_REQUIRED, \
       (CUstream stream, CUstreamCaptureMode mode), (stream, mode), "ti") \
  CALL(cuStreamEndCapture, cuStreamEndCapture, CALL_RELEASES, \
       (CUstream stream, CUgraph *graph), (stream, graph), "tP") \
  CALL(cuStreamIsCapturing, cuStreamIsCapturing, CALL_REQUIRED, \
       (CUstream stream, CUstreamCaptureStatus *status), (stream, status), "tI") \
  CALL(cuStreamGetCaptureInfo, cuStreamGetCaptureInfo_v2, CALL_REQUIRED, \
       (CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph, \
        const CUgraphNode **nodes, size_t *count), \
       (stream, status, id, graph, nodes, count), "tIZppp") \
  CALL(cuThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, CALL_REQUIRED, \
       (CUstreamCaptureMode *mode), (mode), "I") \
  CALL(cuGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, CALL_REQUIRED, \
       (CUgraphExec *executable, CUgraph graph, unsigned long long flags), \
       (executable, graph, flags), "Ppx") \
  CALL(cuGraphLaunch, cuGraphLaunch, CALL_QUEUES, \
       (CUgraphExec executable, CUstream stream), (executable, stream), "pt") \
  CALL(cuGraphDestroy, cuGraphDestroy, CALL_RELEASES, (CUgraph graph), (graph), "p") \
  CALL(cuGraphExecDestroy, cuGraphExecDestroy, CALL_RELEASES, \
       (CUgraphExec executable), (executable), "p") \
  CALL(cuUserObjectCreate, cuUserObjectCreate, CALL_REQUIRED, \
       (CUuserObject *object, void *user, CUhostFn destroy, unsigned count, unsigned flags), \
       (object, user, destroy, count, flags), "Pppuu") \
  CALL(cuUserObjectRelease, cuUserObjectRelease, CALL_RELEASES, \
       (CUuserObject object, unsigned count), (object, count), "pu") \
  CALL(cuGraphRetainUserObject, cuGraphRetainUserObject, CALL_REQUIRED, \
       (CUgraph graph, CUuserObject object, unsigned count, unsigned flags), \
       (graph, object, count, flags), "ppuu") \
  /* Only the stand-in for CUDA's runtime makes these. */ \
  CALL(cuGetProcAddress, cuGetProcAddress_v2, CALL_OPTIONAL, \
       (const char *symbol, void **function, int version, cuuint64_t flags, \
        CUdriverProcAddressQueryResult *status), (symbol, function, version, flags, status), \
       "sPixp") \
  CALL(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2, CALL_OPTIONAL | CALL_ENDS_CONTEXT, \
       (CUdevice device), (device), "i") \
  CALL(cuDevicePrimaryCtxGetState, cuDevicePrimaryCtxGetState, CALL_OPTIONAL, \
       (CUdevice device, unsigned *flags, int *active), (device, flags, active), "iII") \
  CALL(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags_v2, CALL_OPTIONAL, \
       (CUdevice device, unsigned flags), (device, flags), "iu") \
  CALL(cuCtxGetFlags, cuCtxGetFlags, CALL_OPTIONAL, (unsigned *flags), (flags), "I") \
  CALL(cuCtxEnablePeerAccess, cuCtxEnablePeerAccess, CALL_OPTIONAL, \
       (CUcontext peer_context, unsigned flags), (peer_context, flags), "pu") \
  CALL(cuCtxDisablePeerAccess, cuCtxDisablePeerAccess, CALL_OPTIONAL, (CUcontext peer_context), \
       (peer_context), "p") \
  CALL(cuLibraryLoadData, cuLibraryLoadData, CALL_OPTIONAL, \
       (CUlibrary *library, const void *code, CUjit_option *jit_options, \
        void **jit_options_values, unsigned num_jit_options, CUlibraryOption *library_options, \
        void **library_option_values, unsigned num_library_options), \
       (library, code, jit_options, jit_options_values, num_jit_options, library_options, \
        library_option_values, num_library_options), "Ppppuppu") \
  CALL(cuLibraryUnload, cuLibraryUnload, CALL_OPTIONAL | CALL_RELEASES, (CUlibrary library), \
       (library), "p") \
  CALL(cuLibraryGetKernel, cuLibraryGetKernel, CALL_OPTIONAL, \
       (CUkernel *kernel, CUlibrary library, const char *name), (kernel, library, name), "Pps") \
  CALL(cuLibraryGetGlobal, cuLibraryGetGlobal, CALL_OPTIONAL, \
       (CUdeviceptr *pointer, size_t *bytes, CUlibrary library, const char *name), \
       (pointer, bytes, library, name), "PZps") \
  CALL(cuLibraryGetManaged, cuLibraryGetManaged, CALL_OPTIONAL, \
       (CUdeviceptr *pointer, size_t *bytes, CUlibrary library, const char *name), \
       (pointer, bytes, library, name), "PZps") \
  CALL(cuKernelGetFunction, cuKernelGetFunction, CALL_OPTIONAL, \
       (CUfunction *func, CUkernel kernel), (func, kernel), "Pp") \
  CALL(cuKernelSetAttribute, cuKernelSetAttribute, CALL_OPTIONAL, \
       (CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device), \
       (attribute, value, kernel, device), "iipi") \
  CALL(cuKernelGetName, cuKernelGetName, CALL_OPTIONAL, (const char **name, CUkernel func), \
       (name, func), "pp") \
  CALL(cuKernelSetCacheConfig, cuKernelSetCacheConfig, CALL_OPTIONAL, \
       (CUkernel kernel, CUfunc_cache config, CUdevice device), (kernel, config, device), "pii") \
  CALL(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, \
       cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, CALL_OPTIONAL, \
       (int *num_blocks, CUfunction func, int block_size, size_t shared, unsigned flags), \
       (num_blocks, func, block_size, shared, flags), "Ikizu") \
  CALL(cuOccupancyAvailableDynamicSMemPerBlock, cuOccupancyAvailableDynamicSMemPerBlock, \
       CALL_OPTIONAL, (size_t *shared, CUfunction func, int num_blocks, int block_size), \
       (shared, func, num_blocks, block_size), "Zkii") \
  CALL(cuOccupancyMaxActiveClusters, cuOccupancyMaxActiveClusters, CALL_OPTIONAL, \
       (int *num_clusters, CUfunction func, const CUlaunchConfig *config), \
       (num_clusters, func, config), "Ikc") \
  CALL(cuOccupancyMaxPotentialClusterSize, cuOccupancyMaxPotentialClusterSize, CALL_OPTIONAL, \
       (int *cluster_size, CUfunction func, const CUlaunchConfig *config), \
       (cluster_size, func, config), "Ikc") \
  CALL(cuMemAllocPitch, cuMemAllocPitch_v2, CALL_OPTIONAL, \
       (CUdeviceptr *pointer, size_t *pitch, size_t width_in_bytes, size_t height, \
        unsigned element_size_bytes), \
       (pointer, pitch, width_in_bytes, height, element_size_bytes), "PZzzu") \
  CALL(cuMemcpy, cuMemcpy, CALL_OPTIONAL | CALL_QUEUES, \
       (CUdeviceptr dst, CUdeviceptr src, size_t bytes), (dst, src, bytes), "xxz") \
  CALL(cuMemcpyHtoD, cuMemcpyHtoD_v2, CALL_OPTIONAL | CALL_QUEUES, \
       (CUdeviceptr to, const void *from, size_t bytes), \
       (to, from, bytes), "xpz") \
  CALL(cuMemcpyDtoH, cuMemcpyDtoH_v2, CALL_OPTIONAL | CALL_QUEUES, \
       (void *to, CUdeviceptr from, size_t bytes), (to, from, bytes), \
       "pxz") \
  CALL(cuMemcpyDtoD, cuMemcpyDtoD_v2, CALL_OPTIONAL | CALL_QUEUES, \
       (CUdeviceptr to, CUdeviceptr from, size_t bytes), \
       (to, from, bytes), "xxz") \
  CALL(cuMemcpyDtoDAsync, cuMemcpyDtoDAsync_v2, CALL_OPTIONAL | CALL_QUEUES, \
       (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream), \
       (to, from, bytes, stream), "xxzt") \
  CALL(cuMemcpyPeer, cuMemcpyPeer, CALL_OPTIONAL | CALL_QUEUES, \
       (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, \
        CUcontext from_context, size_t bytes), \
       (to, to_context, from, from_context, bytes), "xpxpz") \
  CALL(cuMemcpy3D, cuMemcpy3D_v2, CALL_OPTIONAL | CALL_QUEUES, (const CUDA_MEMCPY3D *copy), \
       (copy), "p") \
  CALL(cuMemcpy3DAsync, cuMemcpy3DAsync_v2, CALL_OPTIONAL | CALL_QUEUES, \
       (const CUDA_MEMCPY3D *copy, CUstream stream), (copy, stream), "pt") \
  CALL(cuMemcpy3DPeer, cuMemcpy3DPeer, CALL_OPTIONAL | CALL_QUEUES, \
       (const CUDA_MEMCPY3D_PEER *copy), (copy), "p") \
  CALL(cuMemcpy3DPeerAsync, cuMemcpy3DPeerAsync, CALL_OPTIONAL | CALL_QUEUES, \
       (const CUDA_MEMCPY3D_PEER *copy, CUstream stream), (copy, stream), "pt") \
  CALL(cuMemsetD8, cuMemsetD8_v2, CALL_OPTIONAL | CALL_QUEUES, \
       (CUdeviceptr to, unsigned char value, size_t count), (to, value, count), \
       "xuz") \
  CALL(cuMemsetD2D8, cuMemsetD2D8_v2, CALL_OPTIONAL | CALL_QUEUES, \
       (CUdeviceptr to, size_t pitch, unsigned char value, size_t width, \
        size_t height), (to, pitch, value, width, height), "xzuzz") \
  CALL(cuMemsetD2D8Async, cuMemsetD2D8Async, CALL_OPTIONAL | CALL_QUEUES, \
       (CUdeviceptr to, size_t pitch, unsigned char value, size_t width, \
        size_t height, CUstream stream), (to, pitch, value, width, height, stream), \
       "xzuzzt") \
  CALL(cuArray3DCreate, cuArray3DCreate_v2, CALL_OPTIONAL, \
       (CUarray *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape), (handle, shape), "Pp") \
  CALL(cuArray3DGetDescriptor, cuArray3DGetDescriptor_v2, CALL_OPTIONAL, \
       (CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray array), (shape, array), "pp") \
  CALL(cuArrayDestroy, cuArrayDestroy, CALL_OPTIONAL | CALL_RELEASES, (CUarray array), (array), \
       "p") \
  CALL(cuMipmappedArrayCreate, cuMipmappedArrayCreate, CALL_OPTIONAL, \
       (CUmipmappedArray *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels), \
       (handle, shape, levels), "Ppu") \
  CALL(cuMipmappedArrayGetLevel, cuMipmappedArrayGetLevel, CALL_OPTIONAL, \
       (CUarray *level, CUmipmappedArray array, unsigned index), (level, array, index), "Ppu") \
  CALL(cuMipmappedArrayDestroy, cuMipmappedArrayDestroy, CALL_OPTIONAL | CALL_RELEASES, \
       (CUmipmappedArray array), (array), "p") \
  CALL(cuDeviceGetTexture1DLinearMaxWidth, cuDeviceGetTexture1DLinearMaxWidth, CALL_OPTIONAL, \
       (size_t *width, CUarray_format format, unsigned channels, CUdevice device), \
       (width, format, channels, device), "Ziui") \
  CALL(cuTexObjectGetResourceDesc, cuTexObjectGetResourceDesc, CALL_OPTIONAL, \
       (CUDA_RESOURCE_DESC *resource, CUtexObject texture), (resource, texture), "px") \
  CALL(cuTexObjectGetTextureDesc, cuTexObjectGetTextureDesc, CALL_OPTIONAL, \
       (CUDA_TEXTURE_DESC *sampling, CUtexObject texture), (sampling, texture), "px") \
  CALL(cuTexObjectGetResourceViewDesc, cuTexObjectGetResourceViewDesc, CALL_OPTIONAL, \
       (CUDA_RESOURCE_VIEW_DESC *view, CUtexObject texture), (view, texture), "px") \
  CALL(cuSurfObjectGetResourceDesc, cuSurfObjectGetResourceDesc, CALL_OPTIONAL, \
       (CUDA_RESOURCE_DESC *resource, CUsurfObject surface), (resource, surface), "px") \
  CALL(cuTexObjectCreate, cuTexObjectCreate, CALL_OPTIONAL, \
       (CUtexObject *texture, const CUDA_RESOURCE_DESC *resource, \
        const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view), \
       (texture, resource, sampling, view), "Pppp") \
  CALL(cuSurfObjectCreate, cuSurfObjectCreate, CALL_OPTIONAL, \
       (CUsurfObject *surface, const CUDA_RESOURCE_DESC *resource), (surface, resource), "Pp") \
  CALL(cuGraphAddNode, cuGraphAddNode_v2, CALL_OPTIONAL, \
       (CUgraphNode *node, CUgraph graph, const CUgraphNode *after, const CUgraphEdgeData *edges, \
        size_t count, CUgraphNodeParams *params), (node, graph, after, edges, count, params), \
       "Ppppzp") \
  CALL(cuGraphNodeSetParams, cuGraphNodeSetParams, CALL_OPTIONAL, \
       (CUgraphNode node, CUgraphNodeParams *params), (node, params), "pp") \
  CALL(cuGraphExecNodeSetParams, cuGraphExecNodeSetParams, CALL_OPTIONAL, \
       (CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *params), (exec, node, params), \
       "ppp") \
  CALL(cuGraphConditionalHandleCreate, cuGraphConditionalHandleCreate, CALL_OPTIONAL, \
       (CUgraphConditionalHandle *handle, CUgraph graph, CUcontext context, unsigned initial, \
        unsigned flags), (handle, graph, context, initial, flags), "pppuu") \
  CALL(cuGraphAddKernelNode, cuGraphAddKernelNode_v2, CALL_OPTIONAL, \
       (CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, \
        const CUDA_KERNEL_NODE_PARAMS *params), (node, graph, after, count, params), "Pppzp") \
  CALL(cuGraphKernelNodeGetParams, cuGraphKernelNodeGetParams_v2, CALL_OPTIONAL, \
       (CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *params), (node, params), "pp") \
  CALL(cuGraphKernelNodeSetParams, cuGraphKernelNodeSetParams_v2, CALL_OPTIONAL, \
       (CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *params), (node, params), "pp") \
  CALL(cuGraphExecKernelNodeSetParams, cuGraphExecKernelNodeSetParams_v2, CALL_OPTIONAL, \
       (CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *params), \
       (exec, node, params), "ppp") \
  CALL(cuGraphAddMemsetNode, cuGraphAddMemsetNode, CALL_OPTIONAL, \
       (CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, \
        const CUDA_MEMSET_NODE_PARAMS *params, CUcontext context), \
       (node, graph, after, count, params, context), "Pppzpp") \
  CALL(cuGraphExecMemsetNodeSetParams, cuGraphExecMemsetNodeSetParams, CALL_OPTIONAL, \
       (CUgraphExec exec, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *params, \
        CUcontext context), (exec, node, params, context), "pppp") \
  CALL(cuGraphAddMemcpyNode, cuGraphAddMemcpyNode, CALL_OPTIONAL, \
       (CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, \
        const CUDA_MEMCPY3D *params, CUcontext context), \
       (node, graph, after, count, params, context), "Pppzpp") \
  CALL(cuGraphMemcpyNodeGetParams, cuGraphMemcpyNodeGetParams, CALL_OPTIONAL, \
       (CUgraphNode node, CUDA_MEMCPY3D *params), (node, params), "pp") \
  CALL(cuGraphMemcpyNodeSetParams, cuGraphMemcpyNodeSetParams, CALL_OPTIONAL, \
       (CUgraphNode node, const CUDA_MEMCPY3D *params), (node, params), "pp") \
  CALL(cuGraphExecMemcpyNodeSetParams, cuGraphExecMemcpyNodeSetParams, CALL_OPTIONAL, \
       (CUgraphExec exec, CUgraphNode node, const CUDA_MEMCPY3D *params, CUcontext context), \
       (exec, node, params, context), "pppp")
// clang-format on

#endif
