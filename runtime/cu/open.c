// Finds NVIDIA's driver or the built-in machine, and fills the table from it.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/settings.h"
#include "base/shutdown.h"
#include "runtime/cu/table.h"

#define LIBRARY_NAME "libcuda.so.1"

typedef struct table_entry {
  const char *name, *symbol;
  size_t offset;
  unsigned flags;
} table_entry;

#define TABLE_ENTRY(name, symbol, flags, parameters, arguments, letters)                           \
  {#name, #symbol, offsetof(driver_table, name##_raw), (flags)},
static const table_entry entries[] = {DRIVER_CALLS(TABLE_ENTRY)};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static driver_table tables[DRIVER_KINDS];
static atomic_bool is_open[DRIVER_KINDS];
static const char *gpu_absence;

atomic_bool driver_is_forked;

static void note_fork(void) {
  if (is_open[DRIVER_VM] || (is_open[DRIVER_GPU] && !gpu_absence)) driver_is_forked = true;
}

static void watch_for_forks(void) { pthread_atfork(NULL, NULL, note_fork); }

ptxvm_status driver_refuse_fork(void) {
  return error_set(PTXVM_ERROR_INVALID_STATE,
                   "this process was forked after CUDA was initialised, so it cannot use a device; "
                   "fork before the first ptxvm call, or exec in the child");
}

void *driver_symbol(const driver_table *driver, const char *symbol) {
  return driver->library ? dlsym(driver->library, symbol) : vm_driver_symbol(symbol);
}

static const vm_extras *find_extras(const driver_table *driver) {
  void *symbol = driver_symbol(driver, VM_EXTRAS_SYMBOL);
  vm_extras_function *get_extras = NULL;
  memcpy((void *)&get_extras, (const void *)&symbol, sizeof symbol);
  return get_extras ? get_extras() : NULL;
}

static ptxvm_status fill_table(driver_table *driver) {
  for (size_t i = 0; i < COUNT_OF(entries); i++) {
    void *function = driver_symbol(driver, entries[i].symbol);
    if (!function && !(entries[i].flags & CALL_OPTIONAL))
      return error_set(PTXVM_ERROR_UNAVAILABLE,
                       LIBRARY_NAME " lacks %s: the driver is damaged, or older than CUDA 11.4",
                       entries[i].symbol);
    memcpy((char *)driver + entries[i].offset, (const void *)&function, sizeof function);
  }
  return PTXVM_OK;
}

bool driver_lacks(const driver_table *driver, const char *call) {
  for (size_t i = 0; i < COUNT_OF(entries); i++)
    if (strcmp(entries[i].name, call) == 0) return !driver_symbol(driver, entries[i].symbol);
  return false;
}

static ptxvm_status check_start(const driver_table *driver, const char *call, CUresult result) {
  if (result == CUDA_SUCCESS) return PTXVM_OK;
  if (driver_record_failure(driver, call, result) == PTXVM_ERROR_OUT_OF_MEMORY)
    return PTXVM_ERROR_OUT_OF_MEMORY;
  error_record(PTXVM_ERROR_UNAVAILABLE, "%s: %s",
               driver->extras ? "the built-in machine cannot start"
                              : "NVIDIA's driver is present but does not work (device \"vm\" runs "
                                "without it)",
               ptxvm_last_error()->message);
  error_attach_driver(call, (int)result);
  return PTXVM_ERROR_UNAVAILABLE;
}

static ptxvm_status start(driver_table *driver) {
  TRY(fill_table(driver));
  CUresult result = drv_cuInit(driver, 0);
  if (!driver->extras && (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY)) {
    gpu_absence = result == CUDA_ERROR_NO_DEVICE ? "NVIDIA's driver finds no device"
                                                 : LIBRARY_NAME " is only the toolkit's stub";
    return PTXVM_OK;
  }
  // The driver's answer in the child of a process in which other code had initialised it.
  if (result == CUDA_ERROR_NOT_INITIALIZED) return driver_refuse_fork();
  TRY(check_start(driver, "cuInit", result));
  TRY(check_start(driver, "cuDriverGetVersion", drv_cuDriverGetVersion(driver, &driver->version)));
  TRY(check_start(driver, "cuDeviceGetCount", drv_cuDeviceGetCount(driver, &driver->device_count)));
  if (!driver->extras && driver->device_count == 0) gpu_absence = "NVIDIA's driver finds no device";
  return PTXVM_OK;
}

// dlerror is translated, but starts with the name of the file that could not be opened: the bare
// name if no folder has it, a path or a dependency's name if it is there and cannot be loaded.
static bool means_not_installed(const char *load_error) {
  return strncmp(load_error, LIBRARY_NAME ":", strlen(LIBRARY_NAME ":")) == 0;
}

// The library is never closed, since the driver's threads and exit handlers outlive us.
static ptxvm_status open_gpu(driver_table *driver) {
  gpu_absence = NULL;
  driver->library = dlopen(LIBRARY_NAME, RTLD_NOW | RTLD_LOCAL);
  if (!driver->library) {
    const char *reason = dlerror();
    if (reason && !means_not_installed(reason))
      return error_set(PTXVM_ERROR_UNAVAILABLE,
                       "NVIDIA's driver is present but cannot be loaded (device \"vm\" runs "
                       "without it): %s",
                       reason);
    gpu_absence = "NVIDIA's driver (" LIBRARY_NAME ") is not installed";
    return PTXVM_OK;
  }
  if (!find_extras(driver)) return start(driver);
  gpu_absence = LIBRARY_NAME " is ptxvm's stand-in, not NVIDIA's driver";
  return PTXVM_OK;
}

// A stand-in that the process has loaded already is the machine, so that there is only one. Under
// `ptxvm exec` the process may load it at any time.
static ptxvm_status open_vm(driver_table *driver) {
  const char *exec_device = setting_text("PTXVM_EXEC");
  const int if_loaded = exec_device && strcmp(exec_device, "vm") == 0 ? 0 : RTLD_NOLOAD;
  driver->library = dlopen(LIBRARY_NAME, RTLD_NOW | RTLD_LOCAL | if_loaded);
  if (driver->library && !find_extras(driver)) driver->library = NULL;
  driver->extras = find_extras(driver);
  return start(driver);
}

// A stand-in library is shared with other code in the process, so it keeps running.
static void close_drivers(void) {
  if (driver_is_forked) return;
  const driver_table *machine = &tables[DRIVER_VM];
  if (machine->extras && !machine->library) machine->extras->shutdown();
  memset(tables, 0, sizeof tables);
  is_open[DRIVER_GPU] = is_open[DRIVER_VM] = false;
}

static ptxvm_status open_once(driver_kind kind) {
  static pthread_once_t fork_watch = PTHREAD_ONCE_INIT;
  static shutdown_hook hook = {.run = close_drivers, .stage = SHUTDOWN_MACHINE};
  pthread_once(&fork_watch, watch_for_forks);
  shutdown_add(&hook);
  ptxvm_status status = PTXVM_OK;
  pthread_mutex_lock(&lock);
  if (!is_open[kind]) {
    status = kind == DRIVER_GPU ? open_gpu(&tables[kind]) : open_vm(&tables[kind]);
    is_open[kind] = status == PTXVM_OK;
  }
  pthread_mutex_unlock(&lock);
  return status;
}

ptxvm_status driver_open(driver_kind kind, const driver_table **driver) {
  *driver = NULL;
  if (driver_is_forked) return driver_refuse_fork();
  if (!is_open[kind]) TRY(open_once(kind));
  if (kind == DRIVER_VM || !gpu_absence) *driver = &tables[kind];
  return PTXVM_OK;
}

const char *driver_gpu_absence(void) { return gpu_absence ? gpu_absence : ""; }
