// NVIDIA's libdevice, the __nv_* mathematical functions, for PTX that calls them. The code comes
// from the copy within NVRTC, so no bitcode file is needed. Thread-safe.
#ifndef LOADER_JIT_LIBDEVICE_H
#define LOADER_JIT_LIBDEVICE_H

#include "loader/jit/link_input.h"

// Whether this PTX declares such a function without defining it.
bool jit_libdevice_is_wanted(const char *ptx, size_t size);

// Makes `made` the PTX of those functions that `inputs` declare and none of them defines. With
// none, it stays zeroed. Free it whether or not this fails.
ptxvm_status jit_libdevice_build(const jit_link_input *inputs, size_t count,
                                 const jit_settings *settings, jit_link_input *made);

#endif
