// The GPU that the machine presents itself as. What all the models share is a constant, and the
// rest is a row of one table.
#ifndef VM_DEVICE_MODEL_H
#define VM_DEVICE_MODEL_H

#include <ptxvm/core.h>

#include "loader/image/occupancy.h"

enum {
  VM_MAX_BLOCK_THREADS = 1024,
  VM_MAX_STACK_BYTES = 512 * 1024,
  VM_DEFAULT_SHARED_BYTES =
      48 * 1024, // Static, or in all for a kernel that has not asked for more.
  VM_GREATEST_PRIORITY = -5,
  VM_PORTABLE_CLUSTER_BLOCKS = 8,
};

// The threads or blocks in a shape, or UINT64_MAX where there are more.
static inline uint64_t vm_volume(const uint32_t shape[3]) {
  uint64_t count;
  return __builtin_mul_overflow((uint64_t)shape[0] * shape[1], shape[2], &count) ? UINT64_MAX
                                                                                 : count;
}

typedef struct vm_model {
  const char *gpu;  // "T4".
  const char *name; // What the driver calls the device.
  unsigned sm;      // The compute capability: 75 for 7.5.
  unsigned multiprocessors;
  unsigned cluster_blocks; // 1 where there are no clusters.
  unsigned memory_gib;     // 0 for as much as the host has.
  unsigned l2_mib;
  unsigned clock_mhz, memory_clock_mhz, memory_bus_bits;
  unsigned f32_per_f64; // How much faster single precision is.
} vm_model;

// An H100, unless another has been chosen.
const vm_model *vm_model_now(void);

// What each of its multiprocessors offers.
static inline const sm_limits *vm_model_limits(void) { return sm_limits_find(vm_model_now()->sm); }

// Whether the user named the model, and so wants to hear of all that it lacks.
bool vm_model_is_named(void);

// Reads PTXVM_VM_ARCH. Nothing may be loaded or running.
ptxvm_status vm_model_choose(void);

#endif
