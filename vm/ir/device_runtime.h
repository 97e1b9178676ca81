// The device runtime: the cuda* functions that kernels call. Those that only touch memory are PTX,
// which is linked into a program that needs it. The rest are requests to whoever launched the
// kernel.
#ifndef VM_IR_DEVICE_RUNTIME_H
#define VM_IR_DEVICE_RUNTIME_H

#include <ptxvm/core.h>

#include "ptx/module.h"

// X(enumerator, name). A name follows "cuda" or "__cudaCDP2", and may end in "_ptsz".
#define VM_RUNTIME_CALLS(X)                                                                        \
  X(GET_LAST_ERROR, "GetLastError")                                                                \
  X(PEEK_AT_LAST_ERROR, "PeekAtLastError")                                                         \
  X(SET_LAST_ERROR, "SetLastError") /* For the functions that are PTX. */                          \
  X(GET_ERROR_NAME, "GetErrorName")                                                                \
  X(GET_ERROR_STRING, "GetErrorString")                                                            \
  X(GET_DEVICE, "GetDevice")                                                                       \
  X(GET_DEVICE_COUNT, "GetDeviceCount")                                                            \
  X(GET_VERSION, "RuntimeGetVersion")                                                              \
  X(GET_ATTRIBUTE, "DeviceGetAttribute")                                                           \
  X(GET_LIMIT, "DeviceGetLimit")                                                                   \
  X(GET_CACHE_CONFIG, "DeviceGetCacheConfig")                                                      \
  X(GET_SHARED_CONFIG, "DeviceGetSharedMemConfig")                                                 \
  X(DESCRIBE_KERNEL, "FuncGetAttributes")                                                          \
  X(OCCUPANCY, "OccupancyMaxActiveBlocksPerMultiprocessor")                                        \
  X(OCCUPANCY_WITH_FLAGS, "OccupancyMaxActiveBlocksPerMultiprocessorWithFlags")                    \
  X(STREAM_CREATE, "StreamCreateWithFlags")                                                        \
  X(STREAM_DESTROY, "StreamDestroy")                                                               \
  X(STREAM_WAIT, "StreamWaitEvent")                                                                \
  X(EVENT_CREATE, "EventCreateWithFlags")                                                          \
  X(EVENT_DESTROY, "EventDestroy")                                                                 \
  X(EVENT_RECORD, "EventRecord")                                                                   \
  X(EVENT_RECORD_WITH_FLAGS, "EventRecordWithFlags")                                               \
  X(COPY, "MemcpyAsync")                                                                           \
  X(COPY_2D, "Memcpy2DAsync")                                                                      \
  X(COPY_3D, "Memcpy3DAsync")                                                                      \
  X(FILL, "MemsetAsync")                                                                           \
  X(FILL_2D, "Memset2DAsync")                                                                      \
  X(FILL_3D, "Memset3DAsync")                                                                      \
  X(GET_BUFFER, "GetParameterBuffer")                                                              \
  X(GET_BUFFER_V2, "GetParameterBufferV2")                                                         \
  X(LAUNCH, "LaunchDevice")                                                                        \
  X(LAUNCH_V2, "LaunchDeviceV2")                                                                   \
  X(LAUNCH_GRAPH, "GraphLaunch")                                                                   \
  X(SET_NODE_GRID, "GraphKernelNodeSetGridDim")                                                    \
  X(SET_NODE_PARAMETER, "GraphKernelNodeSetParam")                                                 \
  X(SET_NODE_ENABLED, "GraphKernelNodeSetEnabled")                                                 \
  X(UPDATE_NODES, "GraphKernelNodeUpdatesApply")                                                   \
  X(CURRENT_GRAPH, "GetCurrentGraphExec") /* And %current_graph_exec. */

#define VM_RUNTIME_ENUMERATOR(enumerator, name) VM_RUNTIME_##enumerator,
typedef enum vm_runtime_call {
  VM_RUNTIME_CALLS(VM_RUNTIME_ENUMERATOR) VM_RUNTIME_CALL_COUNT
} vm_runtime_call;

enum { VM_RUNTIME_ARGUMENTS = 9 };

// One thread's call.
typedef struct vm_runtime_request {
  vm_runtime_call call;
  uint64_t arguments[VM_RUNTIME_ARGUMENTS]; // A struct takes one for each 8 bytes.
  uint64_t block;                           // The numbers of the block, and of the thread in it.
  uint64_t thread;
  uint64_t attempt; // It changes if an observer undoes the launch, and repeats it from some block.
  // Reads or writes the thread's memory at a generic address. False once the launch has faulted.
  bool (*transfer)(const struct vm_runtime_request *request, uint64_t address, void *bytes,
                   size_t size, bool writes);
  void *caller; // For `transfer`.
} vm_runtime_request;

// Gives the function's result. A launch's threads call it at the same time.
typedef uint64_t vm_runtime_function(void *user, const vm_runtime_request *request);

// Whether a function that no module defines is the device runtime's, known to the machine or not.
bool vm_runtime_owns(const char *name);

// VM_RUNTIME_CALL_COUNT for a function that is no request.
vm_runtime_call vm_runtime_call_named(const char *name);

// The module of the functions that are PTX, for the caller to free; NULL if `user` needs none.
ptxvm_status vm_runtime_module(const ptx_module *user, ptx_module **module);

#endif
