// The table of cu* functions, which NVIDIA's driver or the built-in machine fills. Call through
// the wrappers, as in drv_cuMemAlloc(driver, &address, bytes), so that the call is traced.
// Everything here is thread-safe.
#ifndef RUNTIME_CU_TABLE_H
#define RUNTIME_CU_TABLE_H

#include <ptxvm/core.h>
#include <stdatomic.h>

#include "runtime/cu/calls.h"
#include "runtime/trace/trace.h"
#include "vm/libcuda/entry.h"

#define DRIVER_MEMBER(name, symbol, flags, parameters, arguments, letters)                         \
  __typeof__(symbol) *name##_raw;

typedef struct driver_table {
  DRIVER_CALLS(DRIVER_MEMBER)
  void *library;           // From dlopen; NULL for the machine that is linked in.
  const vm_extras *extras; // NULL for NVIDIA's driver.
  int version;
  int device_count;
} driver_table;

#define DRIVER_THEN(...) (const driver_table *driver __VA_OPT__(, ) __VA_ARGS__)
#define DRIVER_PROTOTYPE(name, symbol, flags, parameters, arguments, letters)                      \
  CUresult drv_##name DRIVER_THEN parameters;
DRIVER_CALLS(DRIVER_PROTOTYPE)

typedef enum driver_kind { DRIVER_GPU, DRIVER_VM, DRIVER_KINDS } driver_kind;

// Opens and initialises a driver on first use. The table lasts until ptxvm_shutdown. Where there
// is no GPU or no driver for one, *driver is NULL and driver_gpu_absence says why.
ptxvm_status driver_open(driver_kind kind, const driver_table **driver);
const char *driver_gpu_absence(void);

// The function that the driver exports under exactly this symbol, or NULL.
void *driver_symbol(const driver_table *driver, const char *symbol);

// Whether the driver is too old to have this call of the table.
bool driver_lacks(const driver_table *driver, const char *call);

// Sets which calls a capture forbids to this thread, and gives the earlier mode. It is not traced.
static inline CUstreamCaptureMode driver_swap_capture_mode(const driver_table *driver,
                                                           CUstreamCaptureMode mode) {
  driver->cuThreadExchangeStreamCaptureMode_raw(&mode);
  return mode;
}

// True in a child that was forked after a driver was opened, where no driver call can work.
extern atomic_bool driver_is_forked;
ptxvm_status driver_refuse_fork(void);

// "CUDA_ERROR_INVALID_VALUE". The string is static.
const char *driver_result_name(const driver_table *driver, CUresult result);

// Whether `result` is a kernel fault, which the context never gets over.
bool driver_result_is_sticky(CUresult result);

// Records a failed driver call as the thread's error, and returns its status. `call`
// must be a static string.
ptxvm_status driver_record_failure(const driver_table *driver, const char *call, CUresult result);

extern atomic_uint driver_calls_until_failure;

// Whether the wrappers have anything to do but pass the call on.
static inline bool driver_is_observed(void) {
  return atomic_load_explicit(&driver_calls_until_failure, memory_order_relaxed) || trace_is_on();
}

// For tests: the `nth` wrapped call from now fails with CUDA_ERROR_UNKNOWN; 0 calls that off.
// Returns whether an earlier request was still waiting for its turn.
bool driver_inject_failure(unsigned nth);

#endif
