// The machine's devices, each of which answers as the model, and the memory that they share.
#ifndef VM_LIBCUDA_DEVICE_H
#define VM_LIBCUDA_DEVICE_H

#include "vm/device/model.h"
#include "vm/interpret/launch.h"
#include "vm/libcuda/object.h"

enum { VMD_MAX_DEVICES = 16 };

// As on a GPU, a fault ends every context of the device, and no new one can be made. The program
// learns of it at its next wait or query, or else a little later: never in the calls that directly
// follow the launch, however fast the kernel was.
typedef struct vmd_fault {
  CUresult result;
  bool noticed;
  uint64_t time_ns;
  char *kernel; // NULL where none is to blame.
  vm_fault detail;
} vmd_fault;

// In bytes.
typedef struct vmd_graph_accounts {
  uint64_t addressed; // By allocation nodes. The memory map counts these, and the device does not.
  uint64_t live;      // Allocated by a launch, and not freed since.
  uint64_t reserved;
  uint64_t highest[2]; // Of what is used and what is reserved, which differ only by their resets.
} vmd_graph_accounts;

// The pools of one place and one type of memory.
typedef struct vmd_pool_choice {
  struct vmd_pool *usual; // Made at first use.
  CUmemoryPool current;   // The usual one stands in if this is not live.
} vmd_pool_choice;

typedef struct vmd_device {
  vmd_fault fault;
  vmd_context *primary; // It keeps its handle from its first use until shutdown.
  unsigned primary_users;
  unsigned primary_flags;
  uint64_t granted_devices; // Those with a pool or mapping that this one has been given access to.
  uint64_t mapped_bytes;    // From cuMemCreate, which the memory map does not count.
  vmd_graph_accounts graphs;
} vmd_device;

typedef struct vmd_machine {
  vm_memory *memory;
  uint64_t host_bytes;
  uint64_t device_bytes; // Of each device.
  int device_count;
  vmd_device devices[VMD_MAX_DEVICES];
  vmd_pool_choice pools[VMD_MAX_DEVICES + 1][2]; // The host is last; pinned, then managed.
} vmd_machine;

extern vmd_machine vmd;

CUresult vmd_devices_start(void);
void vmd_devices_stop(void);

static inline CUresult vmd_device_check(CUdevice device) {
  return device >= 0 && device < vmd.device_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

static inline bool vmd_location_is_device(const CUmemLocation *location) {
  return location != NULL && location->type == CU_MEM_LOCATION_TYPE_DEVICE &&
         vmd_device_check(location->id) == CUDA_SUCCESS;
}

static inline uint64_t vmd_device_bit(CUdevice device) { return UINT64_C(1) << device; }

uint64_t vmd_device_free_bytes(CUdevice device);

// OUT_OF_MEMORY unless the device has this much left.
CUresult vmd_device_check_room(CUdevice device, uint64_t bytes);

// The value of an attribute that all devices share.
int vmd_attribute(CUdevice_attribute attribute);

#endif
