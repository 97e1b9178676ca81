// From CUDA C++ to a record, through the cache. Thread-safe.
#ifndef LOADER_JIT_SOURCE_H
#define LOADER_JIT_SOURCE_H

#include "loader/jit/record.h"
#include "loader/jit/settings.h"

ptxvm_status jit_source_compile(const char *source, const jit_settings *settings,
                                jit_record *record);

// Refuses bytes that cannot be source text, and says what they seem to be.
ptxvm_status jit_source_check_text(const char *name, const char *bytes, size_t size);

#endif
