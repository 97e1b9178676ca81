// The driver functions that the machine implements: cuX is vm_cuX. Each runs between vmd_enter and
// vmd_leave, so it holds the driver's lock and has what its row in calls.def needs.
#ifndef VM_LIBCUDA_API_H
#define VM_LIBCUDA_API_H

// Makes cuda.h declare every version of a function under its own symbol, and rename none.
#define __CUDA_API_VERSION_INTERNAL // NOLINT(bugprone-reserved-identifier,cert-dcl*)
#include <cuda.h>

#define CALL(symbol, version, needs, parameters, arguments) CUresult vm_##symbol parameters;
#define STREAM_CALL(symbol, version, twin, twin_version, needs, parameters, arguments)             \
  CUresult vm_##symbol parameters;
#define SAME(symbol, version, as)
#define LACKING(symbol, version)
#include "vm/libcuda/calls.def"

#endif
