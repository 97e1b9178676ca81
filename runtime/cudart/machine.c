// Finds the built-in machine in the stand-in libcuda.so.1, one folder up from this library. The
// table of driver calls asks here only where the process has not loaded that already.
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "base/mem.h"
#include "runtime/cudart/cudart.h"

static void *machine;

static void load_machine(void) {
  Dl_info self;
  const char *slash = dladdr((const void *)&machine, &self) ? strrchr(self.dli_fname, '/') : NULL;
  if (!slash) return;
  char *path = mem_format("%.*s/../libcuda.so.1", (int)(slash - self.dli_fname), self.dli_fname);
  machine = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
  if (path && !machine) cudart_explain("cannot load the built-in machine: %s", dlerror());
  mem_free(path);
}

void *vm_driver_symbol(const char *name) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_machine);
  return machine ? dlsym(machine, name) : NULL;
}
