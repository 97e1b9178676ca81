// The start and end of each driver call, and of the driver itself.
#include "vm/libcuda/gate.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/ledger.h"
#include "base/shutdown.h"
#include "vm/libcuda/context.h"
#include "vm/libcuda/device.h"
#include "vm/libcuda/graphs/graph.h"
#include "vm/libcuda/host/errors.h"
#include "vm/libcuda/inquiry.h"
#include "vm/libcuda/tell.h"
#include "vm/libcuda/watch.h"

pthread_mutex_t vmd_mutex = PTHREAD_MUTEX_INITIALIZER;

static bool initialised;
static bool inherited; // The parent's driver was running at fork, and its threads are not here.

static _Thread_local struct {
  bool per_thread;
  bool in_callback;
  char message[VMD_MESSAGE_BYTES];
} caller;

void vmd_explain(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(caller.message, sizeof caller.message, format, arguments);
  va_end(arguments);
}

const char *vmd_message(void) { return caller.message; }
bool vmd_default_is_per_thread(void) { return caller.per_thread; }
void vmd_set_in_callback(bool inside) { caller.in_callback = inside; }

CUresult vmd_lacking(const char *symbol) {
  vmd_explain("the built-in machine lacks %s", symbol);
  vmd_tell_failure(symbol, CUDA_ERROR_NOT_SUPPORTED, caller.message);
  return CUDA_ERROR_NOT_SUPPORTED;
}

static CUresult refuse_inherited(void) {
  vmd_explain("the driver was started before this process forked");
  ledger_fail(LEDGER_FAILED_STARTS, caller.message);
  return CUDA_ERROR_NOT_INITIALIZED;
}

CUresult vmd_enter(vmd_needs needs, bool per_thread) {
  caller.message[0] = '\0';
  caller.per_thread = per_thread;
  vmd_lock();
  if (needs == NEEDS_NOTHING) return CUDA_SUCCESS;
  if (inherited) return refuse_inherited();
  if (!initialised) return vmd_fail(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
  if (caller.in_callback)
    return vmd_fail(CUDA_ERROR_NOT_PERMITTED, "a host callback may not call the driver");
  vmd_context *context = NULL;
  return needs == NEEDS_CONTEXT ? vmd_context_usable(NULL, &context) : CUDA_SUCCESS;
}

// The stand-in runtime notes its own failures, and libptxvm looks at them all.
static COLD void note_failure(const char *symbol, CUresult result) {
  const char *name = "?";
  (void)vm_cuGetErrorName(result, &name);
  if (strcmp(symbol, "cuInit") == 0 ||
      (strcmp(symbol, "cuGetExportTable") == 0 && caller.message[0])) {
    ledger_fail(LEDGER_FAILED_STARTS, caller.message[0] != '\0' ? caller.message : name);
  } else if (!vmd_program_can_ask) {
    vmd_errors_note_failure(symbol, (int)result, name, &vmd_mutex);
  }
}

CUresult vmd_leave(const char *symbol, CUresult result) {
  if (!inherited && !caller.in_callback) vmd_watch_settle();
  vmd_unlock();
  if (UNLIKELY(result != CUDA_SUCCESS)) note_failure(symbol, result);
  if (result != CUDA_SUCCESS && caller.message[0] != '\0')
    vmd_tell_failure(symbol, result, caller.message);
  return result;
}

static void after_fork_in_child(void) {
  inherited = initialised;
  vmd_unlock();
}

static void watch_forks(void) { pthread_atfork(vmd_lock, vmd_unlock, after_fork_in_child); }

CUresult vm_cuInit(unsigned flags) {
  static pthread_once_t forks_watched = PTHREAD_ONCE_INIT;
  static shutdown_hook hook = {.run = vmd_shutdown, .stage = SHUTDOWN_MACHINE};
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  if (inherited) return refuse_inherited();
  if (initialised) return CUDA_SUCCESS;
  CHECK(vmd_devices_start());
  CUresult result = vmd_from_status(vmd_inquiry_start(), CUDA_ERROR_UNKNOWN);
  if (result == CUDA_SUCCESS) result = vmd_watch_start();
  if (result != CUDA_SUCCESS) {
    vmd_devices_stop();
    return result;
  }
  pthread_once(&forks_watched, watch_forks);
  shutdown_add(&hook);
  initialised = true;
  return CUDA_SUCCESS;
}

void vmd_shutdown(void) {
  vmd_lock();
  if (initialised && !inherited) {
    vmd_contexts_stop();
    vmd_retire_all();
    vmd_user_objects_collect();
    vmd_runners_stop();
    vmd_streams_stop();
    vm_pool_stop();
    vmd_watch_stop();
    vmd_inquiry_stop();
    vmd_devices_stop();
    initialised = false;
  }
  vmd_unlock();
}

CUresult vm_cuDriverGetVersion(int *version) {
  if (version == NULL) return CUDA_ERROR_INVALID_VALUE;
  *version = VMD_DRIVER_VERSION;
  return CUDA_SUCCESS;
}
