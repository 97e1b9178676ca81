// Looks for OpenBLAS in its wheel beside ptxvm's own, in the system, and in the environments of
// conda and Python. Any other BLAS of the system's serves too.
#include "runtime/cublas/openblas.h"

#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>
#include <stdio.h>

#include "base/path.h"
#include "base/settings.h"

#define WHEEL_LIBRARY "scipy_openblas32/lib/libscipy_openblas.so"

struct openblas openblas;
static bool is_loaded;

// The wheel's names have a prefix.
static bool find(void *library, const char *name, void *pointer) {
  char symbol[32];
  (void)snprintf(symbol, sizeof symbol, "scipy_%s_", name);
  void *address = dlsym(library, symbol);
  if (!address) address = dlsym(library, symbol + strlen("scipy_"));
  memcpy(pointer, (void *)&address, sizeof address);
  return address != NULL;
}

#define FIND(name) find(library, #name, (void *)&openblas.name)

static bool try_file(const char *path) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  return library && FIND(sgemm) && FIND(dgemm) && FIND(cgemm) && FIND(zgemm) && FIND(drotg) &&
         FIND(zrotg) && FIND(drotmg);
}

static bool try_beside_self(void) {
  Dl_info self;
  char folder[PATH_MAX];
  char path[PATH_MAX];
  if (!dladdr(&openblas, &self) || !realpath(self.dli_fname, folder)) return false;
  path_drop_name(folder);
  return path_join(path, folder, "../../../" WHEEL_LIBRARY) && try_file(path);
}

static bool try_within(const char *variable, const char *pattern) {
  char path[PATH_MAX];
  glob_t matches;
  const char *prefix = setting_text(variable);
  if (!prefix || !path_join(path, prefix, pattern) || glob(path, 0, NULL, &matches) != 0)
    return false;
  bool found = try_file(matches.gl_pathv[0]);
  globfree(&matches);
  return found;
}

static void load(void) {
  is_loaded = try_beside_self() || try_file("libopenblas.so.0") ||
              try_within("CONDA_PREFIX", "lib/libopenblas.so.0") ||
              try_within("VIRTUAL_ENV", "lib/python3*/site-packages/" WHEEL_LIBRARY) ||
              try_file("libblas.so.3");
}

blas_status openblas_require(const char *call) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  if (is_loaded) return BLAS_SUCCESS;
  return blas_refuse(call, BLAS_NOT_SUPPORTED,
                     "it needs OpenBLAS: install libopenblas0, or 'pip install ptxvm[openblas]'");
}
