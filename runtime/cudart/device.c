// Versions, devices' flags, peers, and the way to the driver's own functions.
#include "runtime/cudart/cudart.h"

cudaError_t impl_cudaRuntimeGetVersion(int *version) {
  if (!version) return cudaErrorInvalidValue;
  *version = cudart_version;
  return cudaSuccess;
}

cudaError_t impl_cudaDriverGetVersion(int *version) {
  if (!version) return cudaErrorInvalidValue;
  *version = cudart_enter(NEEDS_DRIVER) == cudaSuccess ? cudart_driver->version : 0;
  return cudaSuccess;
}

cudaError_t impl_cudaGetDeviceCount(int *count) {
  if (!count) return cudaErrorInvalidValue;
  *count = 0;
  CHECK(cudart_enter(NEEDS_DRIVER));
  *count = cudart_driver->device_count;
  return cudaSuccess;
}

// Host memory is always mapped, so the driver is not told and the program always is.
static cudaError_t set_flags(int device, unsigned flags) {
  const unsigned schedule = flags & cudaDeviceScheduleMask;
  bool has_two_schedules = schedule & (schedule - 1);
  if (has_two_schedules || (flags & ~(unsigned)cudaDeviceMask)) return cudaErrorInvalidValue;
  return DRIVER(cuDevicePrimaryCtxSetFlags, device, flags & ~(unsigned)cudaDeviceMapHost);
}

cudaError_t impl_cudaSetDeviceFlags(unsigned flags) {
  int device = 0;
  CHECK(impl_cudaGetDevice(&device));
  return set_flags(device, flags);
}

cudaError_t impl_cudaGetDeviceFlags(unsigned *flags) {
  int device = 0;
  int is_active = 0;
  if (!flags) return cudaErrorInvalidValue;
  CHECK(impl_cudaGetDevice(&device));
  if (!cudart_current_context() || DRIVER(cuCtxGetFlags, flags) != cudaSuccess)
    CHECK(DRIVER(cuDevicePrimaryCtxGetState, device, flags, &is_active));
  *flags |= cudaDeviceMapHost;
  return cudaSuccess;
}

cudaError_t impl_cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
  CUcontext context = NULL;
  CHECK(cudart_check_device(device));
  if (flags & ~(unsigned)cudaInitDeviceFlagsAreValid) return cudaErrorInvalidValue;
  if (flags) CHECK(set_flags(device, device_flags));
  return cudart_primary_context(device, &context);
}

cudaError_t impl_cudaDeviceEnablePeerAccess(int peer_device, unsigned flags) {
  CUcontext peer = NULL;
  CHECK(cudart_primary_context(peer_device, &peer));
  return DRIVER(cuCtxEnablePeerAccess, peer, flags);
}

cudaError_t impl_cudaDeviceDisablePeerAccess(int peer_device) {
  CUcontext peer = NULL;
  CHECK(cudart_primary_context(peer_device, &peer));
  return DRIVER(cuCtxDisablePeerAccess, peer);
}

cudaError_t impl_cudaGetDriverEntryPointByVersion(const char *symbol, void **function,
                                                  unsigned version, unsigned long long flags,
                                                  enum cudaDriverEntryPointQueryResult *status) {
  return DRIVER(cuGetProcAddress, symbol, function, (int)version, flags,
                (CUdriverProcAddressQueryResult *)status);
}

cudaError_t impl_cudaGetDriverEntryPoint(const char *symbol, void **function,
                                         unsigned long long flags,
                                         enum cudaDriverEntryPointQueryResult *status) {
  return impl_cudaGetDriverEntryPointByVersion(symbol, function, cudart_version, flags, status);
}
