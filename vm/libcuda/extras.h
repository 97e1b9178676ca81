// What only the machine offers. It needs no lock.
#ifndef VM_LIBCUDA_EXTRAS_H
#define VM_LIBCUDA_EXTRAS_H

#include "vm/libcuda/api.h"
#include "vm/libcuda/entry.h"

const vm_extras *vmd_extras(void);

#endif
