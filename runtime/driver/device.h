// Devices, found by the names that <ptxvm/driver.h> describes. Thread-safe.
#ifndef RUNTIME_DRIVER_DEVICE_H
#define RUNTIME_DRIVER_DEVICE_H

#include <ptxvm/driver.h>

#include "runtime/cu/table.h"

// It never changes, and lasts until ptxvm_shutdown.
typedef struct rt_device {
  ptxvm_device_info info;
  const driver_table *driver;
  CUdevice raw;
  char id[16];
  char name[256];
  char arch[16];
  struct rt_device *next;
} rt_device;

ptxvm_status device_find(const char *name, const rt_device **device);
ptxvm_status device_at(const driver_table *driver, int ordinal, const rt_device **device);

// Makes a driver call that needs no context, and gives a status with the error recorded.
#define DRIVER_CALL(driver, name, ...)                                                             \
  driver_check((driver), #name, drv_##name((driver), __VA_ARGS__))

static inline ptxvm_status driver_check(const driver_table *driver, const char *call,
                                        CUresult result) {
  return result == CUDA_SUCCESS ? PTXVM_OK : driver_record_failure(driver, call, result);
}

#endif
