// Runs frameworks.py in an interpreter that is about to start a framework's extension module.
#include <dlfcn.h>
#include <stdatomic.h>

#include "tools/exec/hooks/hooks.h"
#include "tools/exec/hooks/scripts.h"

enum { FILE_INPUT = 257 }; // Py_file_input

// These are all in Python's stable ABI. The module, once imported, stays.
static void import_script(void) {
  void *(*compile)(const char *, const char *, int) = dlsym(RTLD_DEFAULT, "Py_CompileString");
  void *(*import)(const char *, void *) = dlsym(RTLD_DEFAULT, "PyImport_ExecCodeModule");
  void (*release)(void *) = dlsym(RTLD_DEFAULT, "Py_DecRef");
  void (*print_error)(int) = dlsym(RTLD_DEFAULT, "PyErr_PrintEx");
  if (!compile || !import || !release || !print_error) return;
  void *code = compile(embedded_frameworks_py, "<ptxvm exec>", FILE_INPUT);
  void *module = code ? import("_ptxvm_frameworks", code) : NULL;
  if (!module) print_error(0);
  release(module);
  release(code);
}

void *hook_python_module(void) {
  static atomic_flag has_run = ATOMIC_FLAG_INIT;
  void *(*original)(void) = hook_site->original;
  if (!atomic_flag_test_and_set(&has_run)) import_script();
  return original();
}
