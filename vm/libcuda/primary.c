// Each device's primary context, which is active while anyone retains it.
#include "vm/libcuda/context.h"

CUresult vm_cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice ordinal) {
  if (handle == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_device_check(ordinal));
  vmd_device *device = &vmd.devices[ordinal];
  if (device->primary == NULL) CHECK(vmd_context_new(ordinal, &device->primary));
  CHECK(vmd_context_activate(device->primary, device->primary_flags));
  device->primary_users++;
  *handle = vmd_handle(device->primary);
  return CUDA_SUCCESS;
}

CUresult vm_cuDevicePrimaryCtxReset_v2(CUdevice ordinal) {
  CHECK(vmd_device_check(ordinal));
  vmd_device *device = &vmd.devices[ordinal];
  device->primary_flags = 0;
  if (device->primary != NULL) vmd_context_deactivate(device->primary);
  return CUDA_SUCCESS;
}

CUresult vm_cuDevicePrimaryCtxRelease_v2(CUdevice ordinal) {
  CHECK(vmd_device_check(ordinal));
  vmd_device *device = &vmd.devices[ordinal];
  if (device->primary_users == 0)
    return vmd_fail(CUDA_ERROR_INVALID_CONTEXT, "the primary context is not retained");
  return --device->primary_users == 0 ? vm_cuDevicePrimaryCtxReset_v2(ordinal) : CUDA_SUCCESS;
}

static bool is_active(const vmd_device *device) {
  return device->primary != NULL && device->primary->active;
}

CUresult vm_cuDevicePrimaryCtxSetFlags_v2(CUdevice ordinal, unsigned flags) {
  CHECK(vmd_device_check(ordinal));
  CHECK(vmd_context_check_flags(flags));
  if (flags & CU_CTX_MAP_HOST) return CUDA_ERROR_INVALID_VALUE;
  vmd_device *device = &vmd.devices[ordinal];
  device->primary_flags = flags;
  if (is_active(device)) device->primary->flags = flags;
  return CUDA_SUCCESS;
}

CUresult vm_cuDevicePrimaryCtxSetFlags(CUdevice ordinal, unsigned flags) {
  CHECK(vmd_device_check(ordinal));
  if (is_active(&vmd.devices[ordinal])) return CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE;
  return vm_cuDevicePrimaryCtxSetFlags_v2(ordinal, flags);
}

CUresult vm_cuDevicePrimaryCtxGetState(CUdevice ordinal, unsigned *flags, int *active) {
  if (flags == NULL || active == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_device_check(ordinal));
  const vmd_device *device = &vmd.devices[ordinal];
  *active = is_active(device);
  *flags = is_active(device) ? device->primary->flags : device->primary_flags;
  return CUDA_SUCCESS;
}
