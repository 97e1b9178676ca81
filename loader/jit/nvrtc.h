// One call of NVRTC, which is loaded by the first. Thread-safe.
#ifndef LOADER_JIT_NVRTC_H
#define LOADER_JIT_NVRTC_H

#include "loader/jit/dependencies.h"
#include "loader/jit/record.h"

typedef struct jit_job {
  const char *source;
  const jit_settings *settings;
  const jit_tool *nvrtc;
  const jit_dependencies *dependencies;
  jit_digest key;       // For the record.
  const char *pch_flag; // Creates or uses a precompiled header; or NULL.
} jit_job;

ptxvm_status jit_nvrtc_compile(const jit_job *job, jit_record *record);

#endif
