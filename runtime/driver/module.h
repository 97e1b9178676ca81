// Module and function handles. They stand apart from the code so that a reload can change it.
#ifndef RUNTIME_DRIVER_MODULE_H
#define RUNTIME_DRIVER_MODULE_H

#include "base/hash.h"
#include "runtime/driver/code.h"

typedef struct rt_function {
  resource base;
  _Atomic(rt_kernel *) kernel; // What was read stays valid while the function is pinned.
  rt_code *adopted;            // The code of a function that has no module.
  char *name;                  // As it was asked for.
  rt_kernel *successor;        // During a reload.
  UT_hash_handle hh;
} rt_function;

// Ends the construction of `code`: gives it a module handle if `status` is PTXVM_OK, else drops it.
ptxvm_status module_publish(rt_code *code, ptxvm_status status, ptxvm_module *handle);

#endif
