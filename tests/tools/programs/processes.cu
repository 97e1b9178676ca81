// Memory, events and pools that two processes share.
#include <cuda.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "report.cuh"

#define DRIVER(...) printf("%s -> %d\n", #__VA_ARGS__, (int)(__VA_ARGS__))

static int line; // To the other process. The two take turns, so their output has one order.

// Forks before CUDA starts. True in the child.
static bool split() {
  int ends[2];
  socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends);
  const bool is_child = fork() == 0;
  line = ends[is_child];
  close(ends[!is_child]);
  return is_child;
}

template <class T = char> static void tell(T value = {}, int file = 0) {
  iovec data = {&value, sizeof value};
  alignas(cmsghdr) char space[CMSG_SPACE(sizeof file)] = {};
  msghdr message = {nullptr, 0, &data, 1, space, sizeof space};
  *(cmsghdr *)space = {CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
  file = file ? file : STDOUT_FILENO;
  memcpy(CMSG_DATA((cmsghdr *)space), &file, sizeof file);
  sendmsg(line, &message, 0);
}

template <class T = char> static T hear(long *file = nullptr) {
  T value = {};
  iovec data = {&value, sizeof value};
  alignas(cmsghdr) char space[CMSG_SPACE(sizeof(int))];
  msghdr message = {nullptr, 0, &data, 1, space, sizeof space};
  if (recvmsg(line, &message, 0) > 0 && file) *file = *(int *)CMSG_DATA((cmsghdr *)space);
  return value;
}

static __global__ void add(int *to, int amount) { *to += amount; }

SECTION(shared_memory) {
  const unsigned lazy = cudaIpcMemLazyEnablePeerAccess;
  int *memory = nullptr, *again = nullptr;
  if (split()) {
    const auto handle = hear<cudaIpcMemHandle_t>();
    SHOW(cudaIpcOpenMemHandle((void **)&memory, {}, lazy));
    SHOW(cudaIpcOpenMemHandle((void **)&memory, handle, 2));
    SHOW(cudaIpcOpenMemHandle((void **)&memory, handle, lazy)), VALUE(fetch(memory));
    SHOW(cudaIpcOpenMemHandle((void **)&again, handle, 0));
    SHOW(cudaIpcOpenMemHandle((void **)&again, handle, lazy)), VALUE(again == memory);
    cudaPointerAttributes attributes;
    SHOW(cudaPointerGetAttributes(&attributes, memory)), VALUE(attributes.type);
    add<<<1, 1>>>(memory + 999, 30), cudaDeviceSynchronize();
    cudaIpcMemHandle_t onward;
    SHOW(cudaIpcGetMemHandle(&onward, memory));
    SHOW(cudaIpcCloseMemHandle(memory)), SHOW(cudaIpcCloseMemHandle(memory)),
        SHOW(cudaIpcCloseMemHandle(memory));
    tell(), hear();
    SHOW(cudaIpcOpenMemHandle((void **)&memory, handle, lazy));
    return;
  }
  cudaIpcMemHandle_t handle, second;
  memory = zeros<int>(1000);
  add<<<1, 1>>>(memory, 12);
  SHOW(cudaIpcGetMemHandle(&handle, memory));
  SHOW(cudaIpcGetMemHandle(&second, memory + 4)),
      VALUE(memcmp(&handle, &second, sizeof handle) == 0);
  SHOW(cudaIpcGetMemHandle(&second, &handle));
  cudaMallocManaged(&again, 64), SHOW(cudaIpcGetMemHandle(&second, again));
  cudaMallocHost(&again, 64), SHOW(cudaIpcGetMemHandle(&second, again));
  cudaMallocAsync(&again, 64, 0), SHOW(cudaIpcGetMemHandle(&second, again));
  SHOW(cudaIpcOpenMemHandle((void **)&again, handle, lazy));
  SHOW(cudaIpcCloseMemHandle(memory));
  cudaDeviceSynchronize();
  tell(handle), hear();
  VALUE(fetch(memory + 999));
  SHOW(cudaFree(memory));
  tell(), wait(nullptr);
}

SECTION(shared_events) {
  cudaEvent_t event, other;
  int *memory;
  if (split()) {
    SHOW(cudaIpcOpenEventHandle(&event, hear<cudaIpcEventHandle_t>()));
    SHOW(cudaIpcOpenEventHandle(&other, {}));
    SHOW(cudaIpcOpenMemHandle((void **)&memory, hear<cudaIpcMemHandle_t>(),
                              cudaIpcMemLazyEnablePeerAccess));
    SHOW(cudaEventQuery(event));
    add<<<1, 1>>>(memory, 0), cudaDeviceSynchronize(); // Loading a kernel would wait.
    tell(), hear();
    SHOW(cudaEventQuery(event));
    SHOW(cudaStreamWaitEvent(0, event));
    add<<<1, 1>>>(memory, 20);
    SHOW(cudaStreamQuery(0));
    tell();
    const int seen = fetch(memory);
    hear();
    VALUE(seen);
    add<<<1, 1>>>(memory, 300);
    SHOW(cudaEventRecord(event));
    tell(), hear();
    SHOW(cudaEventDestroy(event));
    return;
  }
  cudaIpcEventHandle_t handle;
  cudaIpcMemHandle_t shared;
  cudaEventCreateWithFlags(&other, cudaEventDisableTiming);
  SHOW(cudaIpcGetEventHandle(&handle, other));
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventInterprocess);
  SHOW(cudaIpcGetEventHandle(&handle, event));
  SHOW(cudaIpcOpenEventHandle(&other, handle));
  cudaIpcGetMemHandle(&shared, memory = zeros<int>(1));
  add<<<1, 1>>>(memory, 0), cudaDeviceSynchronize();
  tell(handle), tell(shared), hear();
  cudaLaunchHostFunc(
      0, [](void *) { hear(); }, nullptr); // Holds the stream until the child waits.
  add<<<1, 1>>>(memory, 1);
  SHOW(cudaEventRecord(event));
  tell();
  cudaDeviceSynchronize();
  tell(), hear();
  SHOW(cudaEventSynchronize(event)), VALUE(fetch(memory));
  tell(), wait(nullptr);
}

static int *map(CUmemGenericAllocationHandle memory, size_t size) {
  CUdeviceptr address = 0;
  const CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE},
                                  CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  cuMemAddressReserve(&address, size, 0, 0, 0), cuMemMap(address, size, 0, memory, 0),
      cuMemSetAccess(address, size, &access, 1);
  return (int *)address;
}

SECTION(shared_mappings) {
  const size_t size = 2 << 20;
  const auto by_file = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  CUmemGenericAllocationHandle memory, other;
  CUmemAllocationProp properties = {
      CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE}};
  long file = 0;
  const bool is_child = split();
  cudaFree(nullptr);
  if (is_child) {
    hear(&file);
    DRIVER(cuMemImportFromShareableHandle(&other, (void *)(long)line, by_file));
    DRIVER(cuMemImportFromShareableHandle(&memory, (void *)file, by_file));
    close(file);
    DRIVER(cuMemGetAllocationPropertiesFromHandle(&properties, memory)),
        VALUE(properties.requestedHandleTypes), VALUE(properties.location.type);
    add<<<1, 1>>>(map(memory, size), 20);
    SHOW(cudaDeviceSynchronize());
    return;
  }
  cuMemCreate(&other, size, &properties, 0);
  DRIVER(cuMemExportToShareableHandle(&file, other, by_file, 0));
  properties.requestedHandleTypes = by_file;
  DRIVER(cuMemCreate(&memory, size, &properties, 0));
  DRIVER(cuMemExportToShareableHandle(&file, memory, by_file, 1));
  DRIVER(cuMemExportToShareableHandle(&file, memory, by_file, 0));
  int *mapped = map(memory, size);
  cudaMemset(mapped, 0, 4), add<<<1, 1>>>(mapped, 1), cudaDeviceSynchronize();
  tell('f', file), wait(nullptr);
  VALUE(fetch(mapped));
}

SECTION(shared_pools) {
  const auto by_file = cudaMemHandleTypePosixFileDescriptor;
  cudaMemPool_t pool, plain;
  cudaMemPoolPtrExportData data;
  int *memory, *other;
  long file = 0;
  if (split()) {
    data = hear<cudaMemPoolPtrExportData>(&file);
    SHOW(cudaMemPoolImportFromShareableHandle(&pool, (void *)file, by_file, 0));
    SHOW(cudaMallocAsync(&other, 64, pool, 0));
    SHOW(cudaMemPoolImportPointer((void **)&memory, pool, &data));
    add<<<1, 1>>>(memory, 20);
    SHOW(cudaFreeAsync(memory, 0)), SHOW(cudaDeviceSynchronize()), SHOW(cudaMemPoolDestroy(pool));
    return;
  }
  const cudaMemPoolProps properties = {
      cudaMemAllocationTypePinned, by_file, {cudaMemLocationTypeDevice}};
  SHOW(cudaMemPoolCreate(&pool, &properties));
  cudaDeviceGetDefaultMemPool(&plain, 0);
  SHOW(cudaMemPoolExportToShareableHandle(&file, plain, by_file, 0));
  SHOW(cudaMemPoolExportToShareableHandle(&file, pool, by_file, 0));
  cudaMallocAsync(&other, 64, 0), cudaMallocAsync(&memory, 64, pool, 0);
  SHOW(cudaMemPoolExportPointer(&data, other));
  SHOW(cudaMemPoolExportPointer(&data, memory));
  cudaMemset(memory, 0, 4), add<<<1, 1>>>(memory, 1), cudaDeviceSynchronize();
  tell(data, file), wait(nullptr);
  VALUE(fetch(memory));
}
