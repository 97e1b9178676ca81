// Answers for the built-in machine in a build that leaves it out.
#include "vm/driver/entry.h"

__attribute__((weak)) void *vm_driver_symbol(const char *name) {
  (void)name;
  return NULL;
}
