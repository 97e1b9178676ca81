// What only the machine offers. It needs no lock.
#ifndef VM_DRIVER_EXTRAS_H
#define VM_DRIVER_EXTRAS_H

#include "vm/driver/api.h"
#include "vm/driver/entry.h"

const vm_extras *vmd_extras(void);

#endif
