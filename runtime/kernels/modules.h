// A context's loaded kernels, by their generated source. Thread-safe, and a compile on one thread
// does not hold up the others.
#ifndef RUNTIME_KERNELS_MODULES_H
#define RUNTIME_KERNELS_MODULES_H

#include <pthread.h>

#include "runtime/kernels/launches.h"

typedef struct module_table {
  ptxvm_context context; // Owns the modules.
  const ptxvm_device_info *device;
  pthread_mutex_t lock;
  struct known_module *known;
} module_table;

// These three fill in the functions of the plan's launch. The first compiles nothing.
bool modules_recall(module_table *table, kernel_plan *plan);
ptxvm_status modules_load(module_table *table, kernel_plan *plan, ptxvm_image image);
ptxvm_status modules_find(module_table *table, kernel_plan *plan);

// Leaves the driver alone.
ptxvm_status modules_compile(const ptxvm_device_info *device, const kernel_plan *plan,
                             ptxvm_image *image);

void modules_forget(module_table *table);

#endif
