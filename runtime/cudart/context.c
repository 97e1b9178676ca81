// What the runtime does behind a program's back: it starts the driver, and gives each thread that
// has no context its device's primary one. The driver's current context is the only record of a
// thread's device, so that driver calls and runtime calls mix.
#include <pthread.h>

#include "base/mem.h"
#include "runtime/cudart/cudart.h"
#include "runtime/driver/device.h"

typedef struct primary_context {
  CUcontext handle; // It outlives a reset, and stays current on other threads.
  bool is_retained;
} primary_context;

const driver_table *cudart_driver;

static atomic_bool is_started;
static cudaError_t start_result;
static int default_device; // PTXVM_DEVICE's.

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static primary_context *primaries;
static atomic_int awaiting_revival; // How many were reset and have not been used since.

static _Thread_local struct {
  bool has_choice;
  int device;
} this_thread;

static cudaError_t start_driver(void) {
  const rt_device *device = NULL;
  if (device_find(NULL, &device) != PTXVM_OK) {
    const ptxvm_error *error = ptxvm_last_error();
    cudart_explain("%s", error->message);
    return error->driver_result ? (cudaError_t)error->driver_result : cudaErrorNoDevice;
  }
  if (!device->driver->cuLibraryLoadData_raw) return cudaErrorInsufficientDriver;
  primaries = mem_calloc((size_t)device->driver->device_count, sizeof *primaries);
  if (!primaries) return cudaErrorMemoryAllocation;
  default_device = device->info.ordinal;
  cudart_driver = device->driver;
  cudart_tell_as(NULL); // The machine then knows that it was no program that asked for its extras.
  return cudaSuccess;
}

static void start_once(void) {
  start_result = start_driver();
  is_started = start_result == cudaSuccess;
}

cudaError_t cudart_check_device(int device) {
  return device >= 0 && device < cudart_driver->device_count ? cudaSuccess : cudaErrorInvalidDevice;
}

// The trace leaves this question out, since it comes before every call.
CUcontext cudart_current_context(void) {
  CUcontext context = NULL;
  cudart_driver->cuCtxGetCurrent_raw(&context);
  return context;
}

static cudaError_t retain(int device) {
  primary_context *primary = &primaries[device];
  if (primary->is_retained) return cudaSuccess;
  CUcontext handle = NULL;
  cudaError_t result = DRIVER(cuDevicePrimaryCtxRetain, &handle, device);
  // After a fault the driver makes no other context for this process, even after a reset.
  if (driver_result_is_sticky((CUresult)result)) return cudaErrorDevicesUnavailable;
  CHECK(result);
  if (primary->handle) awaiting_revival--;
  *primary = (primary_context){handle, true};
  return cudaSuccess;
}

cudaError_t cudart_primary_context(int device, CUcontext *context) {
  CHECK(cudart_check_device(device));
  pthread_mutex_lock(&lock);
  cudaError_t result = retain(device);
  *context = primaries[device].handle;
  pthread_mutex_unlock(&lock);
  return result;
}

// The device whose primary context this is, or -1.
static int owner_of(CUcontext context) {
  int owner = -1;
  pthread_mutex_lock(&lock);
  for (int device = 0; device < cudart_driver->device_count; device++)
    if (primaries[device].handle == context) owner = device;
  pthread_mutex_unlock(&lock);
  return owner;
}

static int chosen_device(void) {
  return this_thread.has_choice ? this_thread.device : default_device;
}

static cudaError_t bind_primary(int device) {
  CUcontext context = NULL;
  CHECK(cudart_primary_context(device, &context));
  return context == cudart_current_context() ? cudaSuccess : DRIVER(cuCtxSetCurrent, context);
}

static cudaError_t bind_context(void) {
  CUcontext current = cudart_current_context();
  if (!current) return bind_primary(chosen_device());
  int owner = awaiting_revival ? owner_of(current) : -1;
  return owner < 0 ? cudaSuccess : bind_primary(owner);
}

cudaError_t cudart_enter(cudart_needs needs) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (needs == NEEDS_NOTHING) return cudaSuccess;
  if (!is_started) {
    pthread_once(&once, start_once);
    CHECK(start_result);
  }
  return needs == NEEDS_DRIVER ? cudaSuccess : bind_context();
}

bool cudart_revive_context(void) {
  CUcontext context = cudart_driver ? cudart_current_context() : NULL;
  const int device = context ? owner_of(context) : -1;
  unsigned flags = 0;
  int is_active = 0;
  if (device < 0 || DRIVER(cuDevicePrimaryCtxGetState, device, &flags, &is_active) || is_active)
    return false;
  // The reset left our reference counted, so the second one goes back.
  return DRIVER(cuDevicePrimaryCtxRetain, &context, device) == cudaSuccess &&
         DRIVER(cuDevicePrimaryCtxRelease, device) == cudaSuccess &&
         DRIVER(cuDevicePrimaryCtxGetState, device, &flags, &is_active) == cudaSuccess && is_active;
}

cudaError_t impl_cudaGetDevice(int *device) {
  if (!device) return cudaErrorInvalidValue;
  if (driver_is_forked) return cudaErrorInitializationError;
  CUcontext current = cudart_current_context();
  *device = current ? owner_of(current) : chosen_device();
  return *device >= 0 ? cudaSuccess : DRIVER(cuCtxGetDevice, device);
}

static void choose_device(int device) {
  this_thread.has_choice = true;
  this_thread.device = device;
}

cudaError_t impl_cudaSetDevice(int device) {
  CHECK(bind_primary(device));
  choose_device(device);
  return cudaSuccess;
}

cudaError_t impl_cudaSetValidDevices(int *devices, int count) {
  if (count < 0 || count > cudart_driver->device_count || (count && !devices))
    return cudaErrorInvalidValue;
  for (int i = 0; i < count; i++) CHECK(cudart_check_device(devices[i]));
  choose_device(count ? devices[0] : default_device);
  return cudaSuccess;
}

static cudaError_t reset(int device) {
  CHECK(DRIVER(cuDevicePrimaryCtxReset, device));
  if (!primaries[device].is_retained) return cudaSuccess;
  primaries[device].is_retained = false;
  awaiting_revival++;
  return DRIVER(cuDevicePrimaryCtxRelease, device);
}

cudaError_t impl_cudaDeviceReset(void) {
  int device = 0;
  CHECK(impl_cudaGetDevice(&device));
  pthread_mutex_lock(&lock);
  cudaError_t result = reset(device);
  pthread_mutex_unlock(&lock);
  return result;
}
