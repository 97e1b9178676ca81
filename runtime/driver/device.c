// Chooses a device from its name, and reads what it can do.
#include "runtime/driver/device.h"

#include <limits.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/shutdown.h"
#include "base/text.h"
#include "loader/jit/toolkit.h"
#include "runtime/driver/call.h"

typedef struct device_choice {
  bool is_auto;
  driver_kind kind;
  int ordinal;
} device_choice;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rt_device *known_devices;

static bool parse_kind(const char *name, const char *kind, int *ordinal) {
  size_t length = strlen(kind);
  if (strncmp(name, kind, length) != 0) return false;
  uint64_t number = 0;
  if (name[length] && (name[length] != ':' || !text_to_u64(name + length + 1, &number)))
    return false;
  *ordinal = (int)min_u64(number, INT_MAX);
  return true;
}

static ptxvm_status parse_choice(const char *name, device_choice *choice) {
  bool from_environment = !name || !*name;
  if (from_environment) name = setting_text("PTXVM_DEVICE");
  *choice = (device_choice){.is_auto = !name || strcmp(name, "auto") == 0};
  if (choice->is_auto || parse_kind(name, "gpu", &choice->ordinal)) return PTXVM_OK;
  choice->kind = DRIVER_VM;
  if (parse_kind(name, "vm", &choice->ordinal)) return PTXVM_OK;
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                   "%s'%s' names no device: use auto, gpu, gpu:N, vm or vm:N",
                   from_environment ? "PTXVM_DEVICE=" : "", name);
}

// *driver is NULL if the choice is a GPU and there is none.
static ptxvm_status open_choice(const char *name, device_choice *choice,
                                const driver_table **driver) {
  TRY(parse_choice(name, choice));
  TRY(driver_open(choice->kind, driver));
  if (*driver || !choice->is_auto) return PTXVM_OK;
  log_message(PTXVM_LOG_INFO, "using the built-in machine: %s", driver_gpu_absence());
  return driver_open(DRIVER_VM, driver);
}

typedef struct attribute_field {
  CUdevice_attribute attribute;
  size_t offset;
} attribute_field;

#define FIELD(attribute, member)                                                                   \
  { CU_DEVICE_ATTRIBUTE_##attribute, offsetof(ptxvm_device_info, member) }

// Each of these members is as wide as an int.
static const attribute_field number_fields[] = {
    FIELD(COMPUTE_CAPABILITY_MAJOR, compute_major),
    FIELD(COMPUTE_CAPABILITY_MINOR, compute_minor),
    FIELD(L2_CACHE_SIZE, l2_cache_bytes),
    FIELD(MULTIPROCESSOR_COUNT, multiprocessors),
    FIELD(WARP_SIZE, warp_size),
    FIELD(MAX_THREADS_PER_BLOCK, max_threads_per_block),
    FIELD(MAX_THREADS_PER_MULTIPROCESSOR, max_threads_per_multiprocessor),
    FIELD(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, max_shared_bytes_per_block),
    FIELD(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, shared_bytes_per_multiprocessor),
    FIELD(MAX_BLOCK_DIM_X, max_block.x),
    FIELD(MAX_BLOCK_DIM_Y, max_block.y),
    FIELD(MAX_BLOCK_DIM_Z, max_block.z),
    FIELD(MAX_GRID_DIM_X, max_grid.x),
    FIELD(MAX_GRID_DIM_Y, max_grid.y),
    FIELD(MAX_GRID_DIM_Z, max_grid.z),
};

static const attribute_field feature_fields[] = {
    FIELD(COOPERATIVE_LAUNCH, has_cooperative_launch),
    FIELD(CLUSTER_LAUNCH, has_cluster_launch),
    FIELD(MANAGED_MEMORY, has_managed_memory),
    FIELD(MEMORY_POOLS_SUPPORTED, has_memory_pools),
};

static ptxvm_status read_attributes(rt_device *device) {
  char *info = (char *)&device->info;
  for (size_t i = 0; i < COUNT_OF(number_fields); i++) {
    int value = 0;
    TRY(DRIVER_CALL(device->driver, cuDeviceGetAttribute, &value, number_fields[i].attribute,
                    device->raw));
    memcpy(info + number_fields[i].offset, &value, sizeof value);
  }
  for (size_t i = 0; i < COUNT_OF(feature_fields); i++) {
    int value = 0;
    CUresult result =
        drv_cuDeviceGetAttribute(device->driver, &value, feature_fields[i].attribute, device->raw);
    // A driver that is older than a feature does not know its attribute.
    if (result != CUDA_ERROR_INVALID_VALUE)
      TRY(driver_check(device->driver, "cuDeviceGetAttribute", result));
    *(bool *)(info + feature_fields[i].offset) = value != 0;
  }
  return PTXVM_OK;
}

static ptxvm_status describe(rt_device *device, const driver_table *driver, int ordinal) {
  ptxvm_device_info *info = &device->info;
  device->driver = driver;
  *info = (ptxvm_device_info){.id = device->id,
                              .name = device->name,
                              .arch = device->arch,
                              .is_vm = driver->extras != NULL,
                              .ordinal = ordinal,
                              .driver_version = driver->version};
  if (!info->is_vm) jit_toolkit_note_driver(driver->version);
  CUuuid uuid;
  size_t memory = 0;
  TRY(DRIVER_CALL(driver, cuDeviceGet, &device->raw, ordinal));
  TRY(DRIVER_CALL(driver, cuDeviceGetName, device->name, sizeof device->name - 1, device->raw));
  TRY(DRIVER_CALL(driver, cuDeviceGetUuid, &uuid, device->raw));
  TRY(DRIVER_CALL(driver, cuDeviceTotalMem, &memory, device->raw));
  TRY(read_attributes(device));
  memcpy(info->uuid, uuid.bytes, sizeof info->uuid);
  info->memory_bytes = memory;
  (void)snprintf(device->id, sizeof device->id, "%s:%d", info->is_vm ? "vm" : "gpu", ordinal);
  (void)snprintf(device->arch, sizeof device->arch, "sm_%d",
                 info->compute_major * 10 + info->compute_minor);
  return PTXVM_OK;
}

static void forget_devices(void) {
  if (driver_is_forked) return;
  rt_device *device = NULL;
  rt_device *next = NULL;
  LL_FOREACH_SAFE (known_devices, device, next) mem_free(device);
  known_devices = NULL;
}

static ptxvm_status find_or_describe(const driver_table *driver, int ordinal,
                                     const rt_device **found) {
  static shutdown_hook hook = {.run = forget_devices, .stage = SHUTDOWN_REST};
  for (*found = known_devices; *found; *found = (*found)->next)
    if ((*found)->driver == driver && (*found)->info.ordinal == ordinal) return PTXVM_OK;
  rt_device *device = mem_calloc(1, sizeof *device);
  if (!device) return PTXVM_ERROR_OUT_OF_MEMORY;
  ptxvm_status status = describe(device, driver, ordinal);
  if (status != PTXVM_OK) {
    mem_free(device);
    return status;
  }
  shutdown_add(&hook);
  LL_PREPEND(known_devices, device);
  *found = device;
  return PTXVM_OK;
}

ptxvm_status device_at(const driver_table *driver, int ordinal, const rt_device **device) {
  if (ordinal >= driver->device_count)
    return error_set(PTXVM_ERROR_UNAVAILABLE, "there is no device %s:%d: %s %d",
                     driver->extras ? "vm" : "gpu", ordinal,
                     driver->extras ? "PTXVM_VM_DEVICES is" : "the count of GPUs is",
                     driver->device_count);
  pthread_mutex_lock(&lock);
  ptxvm_status status = find_or_describe(driver, ordinal, device);
  pthread_mutex_unlock(&lock);
  return status;
}

ptxvm_status device_find(const char *name, const rt_device **device) {
  device_choice choice;
  const driver_table *driver = NULL;
  TRY(call_check_thread());
  TRY(open_choice(name, &choice, &driver));
  if (!driver)
    return error_set(PTXVM_ERROR_UNAVAILABLE,
                     "there is no GPU: %s; device \"vm\" or \"auto\" runs without one",
                     driver_gpu_absence());
  return device_at(driver, choice.ordinal, device);
}

ptxvm_status ptxvm_device_count(const char *kind, int *count) {
  REQUIRE_OUTPUT(count);
  device_choice choice;
  const driver_table *driver = NULL;
  TRY(open_choice(kind, &choice, &driver));
  *count = driver ? driver->device_count : 0;
  return PTXVM_OK;
}

ptxvm_status ptxvm_device_get_info(const char *device, const ptxvm_device_info **info) {
  REQUIRE_OUTPUT(info);
  const rt_device *found = NULL;
  TRY(device_find(device, &found));
  *info = &found->info;
  return PTXVM_OK;
}

ptxvm_status ptxvm_device_get_attribute(const char *device, int attribute, int *value) {
  REQUIRE_OUTPUT(value);
  const rt_device *found = NULL;
  TRY(device_find(device, &found));
  if (DRIVER_CALL(found->driver, cuDeviceGetAttribute, value, (CUdevice_attribute)attribute,
                  found->raw))
    return error_prefix("device attribute %d", attribute);
  return PTXVM_OK;
}

ptxvm_status ptxvm_device_get_symbol(const char *device, const char *name,
                                     void (**function)(void)) {
  REQUIRE_OUTPUT(function);
  REQUIRE_ARGUMENT(name);
  const rt_device *found = NULL;
  TRY(device_find(device, &found));
  void *symbol = driver_symbol(found->driver, name);
  if (!symbol) return error_set(PTXVM_ERROR_NOT_FOUND, "%s's driver has no %s", found->id, name);
  memcpy((void *)function, (const void *)&symbol, sizeof symbol);
  return PTXVM_OK;
}
