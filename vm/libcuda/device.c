// How many devices there are, what they are called, and how much memory they have.
#include "vm/libcuda/device.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/settings.h"

vmd_machine vmd;

static ptxvm_status start(void) {
  TRY(vm_model_choose());
  const uint64_t host_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
  const uint64_t model_bytes = (uint64_t)vm_model_now()->memory_gib << 30;
  uint64_t bytes = model_bytes != 0 ? min_u64(model_bytes, host_bytes) : host_bytes;
  uint64_t count = 1;
  TRY(setting_number("PTXVM_VM_DEVICES", 1, VMD_MAX_DEVICES, &count));
  TRY(setting_number("PTXVM_VM_MEMORY", 1, UINT64_C(1) << 44, &bytes));
  vmd = (vmd_machine){.device_count = (int)count, .host_bytes = host_bytes, .device_bytes = bytes};
  return vm_memory_create(&vmd.memory);
}

CUresult vmd_devices_start(void) { return vmd_from_status(start(), CUDA_ERROR_INVALID_VALUE); }

void vmd_devices_stop(void) {
  for (int i = 0; i < vmd.device_count; i++) mem_free(vmd.devices[i].fault.kernel);
  vm_memory_destroy(vmd.memory);
  vmd = (vmd_machine){0};
}

uint64_t vmd_device_free_bytes(CUdevice device) {
  const vmd_device *own = &vmd.devices[device];
  uint64_t used = vm_memory_used(vmd.memory, (uint32_t)device) + own->mapped_bytes -
                  own->graphs.addressed + own->graphs.reserved;
  return vmd.device_bytes - min_u64(used, vmd.device_bytes);
}

CUresult vmd_device_check_room(CUdevice device, uint64_t bytes) {
  uint64_t left = vmd_device_free_bytes(device);
  if (bytes <= left) return CUDA_SUCCESS;
  return vmd_fail(CUDA_ERROR_OUT_OF_MEMORY,
                  "%" PRIu64 " bytes do not fit in the %" PRIu64
                  " that the device has left (PTXVM_VM_MEMORY sets its size)",
                  bytes, left);
}

CUresult vm_cuDeviceGetCount(int *count) {
  if (count == NULL) return CUDA_ERROR_INVALID_VALUE;
  *count = vmd.device_count;
  return CUDA_SUCCESS;
}

CUresult vm_cuDeviceGet(CUdevice *device, int ordinal) {
  if (device == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_device_check(ordinal));
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult vm_cuDeviceGetName(char *name, int size, CUdevice device) {
  if (name == NULL || size <= 0) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_device_check(device));
  (void)snprintf(name, (size_t)size, "%s", vm_model_now()->name);
  return CUDA_SUCCESS;
}

CUresult vm_cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
  if (uuid == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_device_check(device));
  // Some clients take it for a string, so it holds no NUL.
  memcpy(uuid->bytes, "ptxvm-machine-0", sizeof uuid->bytes);
  uuid->bytes[sizeof uuid->bytes - 1] = "0123456789abcdef"[device];
  return CUDA_SUCCESS;
}

CUresult vm_cuDeviceTotalMem_v2(size_t *bytes, CUdevice device) {
  if (bytes == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_device_check(device));
  *bytes = vmd.device_bytes;
  return CUDA_SUCCESS;
}

CUresult vm_cuDeviceGetPCIBusId(char *id, int size, CUdevice device) {
  if (id == NULL || size <= 0) return CUDA_ERROR_INVALID_VALUE;
  int bus = 0;
  CHECK(vm_cuDeviceGetAttribute(&bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device));
  int length = snprintf(id, (size_t)size, "0000:%02X:00.0", (unsigned)bus);
  return length < size ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// The forms are domain:bus:device.function, domain:bus:device and bus:device.function.
CUresult vm_cuDeviceGetByPCIBusId(CUdevice *device, const char *id) {
  if (device == NULL || id == NULL) return CUDA_ERROR_INVALID_VALUE;
  unsigned long fields[3] = {0};
  size_t count = 0;
  char *end = NULL;
  do {
    fields[count++] = strtoul(id, &end, 16);
    if (end == id) return CUDA_ERROR_INVALID_VALUE;
    id = end + 1;
  } while (*end == ':' && count < COUNT_OF(fields));
  if (count < 2) return CUDA_ERROR_INVALID_VALUE;
  unsigned long bus = fields[count - 2];
  bool elsewhere = fields[count - 1] != 0 || (count == 3 && fields[0] != 0);
  if (elsewhere || bus == 0 || bus > (unsigned)vmd.device_count) return CUDA_ERROR_INVALID_DEVICE;
  *device = (CUdevice)bus - 1;
  return CUDA_SUCCESS;
}

CUresult vm_cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
  if (can == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_device_check(device));
  CHECK(vmd_device_check(peer));
  *can = device != peer;
  return CUDA_SUCCESS;
}

CUresult vm_cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice from,
                                    CUdevice to) {
  CHECK(vm_cuDeviceCanAccessPeer(value, from, to));
  if (from == to) return CUDA_ERROR_INVALID_DEVICE;
  if (attribute < CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK ||
      attribute > CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED)
    return CUDA_ERROR_INVALID_VALUE;
  *value = attribute == CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED ||
           attribute == CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED;
  return CUDA_SUCCESS;
}

CUresult vm_cuDeviceGetExecAffinitySupport(int *supported, CUexecAffinityType type,
                                           CUdevice device) {
  (void)type;
  if (supported == NULL) return CUDA_ERROR_INVALID_VALUE;
  *supported = 0;
  return vmd_device_check(device);
}

static CUresult answer_atomics(unsigned *capabilities, const CUatomicOperation *operations,
                               unsigned count, unsigned answer) {
  if (capabilities == NULL || operations == NULL || count == 0) return CUDA_ERROR_INVALID_VALUE;
  for (unsigned i = 0; i < count; i++) {
    if ((unsigned)operations[i] >= CU_ATOMIC_OPERATION_MAX) return CUDA_ERROR_INVALID_VALUE;
    capabilities[i] = answer;
  }
  return CUDA_SUCCESS;
}

// As over PCIe, none is native.
CUresult vm_cuDeviceGetHostAtomicCapabilities(unsigned *capabilities,
                                              const CUatomicOperation *operations, unsigned count,
                                              CUdevice device) {
  CHECK(vmd_device_check(device));
  return answer_atomics(capabilities, operations, count, 0);
}

CUresult vm_cuDeviceGetP2PAtomicCapabilities(unsigned *capabilities,
                                             const CUatomicOperation *operations, unsigned count,
                                             CUdevice from, CUdevice to) {
  int native = 0;
  CHECK(vm_cuDeviceGetP2PAttribute(&native, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, from,
                                   to));
  return answer_atomics(capabilities, operations, count, 2 * CU_ATOMIC_CAPABILITY_VECTOR_32x4 - 1);
}

// No other device writes the machine's memory, so there is nothing to wait for.
CUresult vm_cuFlushGPUDirectRDMAWrites(CUflushGPUDirectRDMAWritesTarget target,
                                       CUflushGPUDirectRDMAWritesScope scope) {
  bool is_known = scope == CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER ||
                  scope == CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_ALL_DEVICES;
  return is_known && target == CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX
             ? CUDA_SUCCESS
             : CUDA_ERROR_INVALID_VALUE;
}
