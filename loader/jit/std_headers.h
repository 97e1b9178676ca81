// Stand-ins for the C and C++ standard headers, which NVRTC does not have.
#ifndef LOADER_JIT_STD_HEADERS_H
#define LOADER_JIT_STD_HEADERS_H

#include <ptxvm/compile.h>

enum { JIT_STD_HEADER_COUNT = 38 };

extern const ptxvm_header jit_std_headers[JIT_STD_HEADER_COUNT];

// The index of the stand-in called `name`, or -1.
int jit_std_header_find(const char *name);

#endif
