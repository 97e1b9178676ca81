// Precompiled headers for the `#include <...>` lines that a source starts with. Thread-safe.
#ifndef LOADER_JIT_PCH_H
#define LOADER_JIT_PCH_H

#include "loader/jit/nvrtc.h"

// As jit_nvrtc_compile, and with the same result, but through a precompiled header where that pays.
ptxvm_status jit_pch_compile(const jit_job *job, jit_record *record);

#endif
