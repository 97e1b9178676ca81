// The caller's compile options, checked and with the defaults filled in.
#ifndef LOADER_JIT_SETTINGS_H
#define LOADER_JIT_SETTINGS_H

#include <ptxvm/compile.h>

#include "loader/image/arch.h"
#include "loader/jit/digest.h"
#include "loader/jit/list.h"

// The most that one source, header or link input may hold.
#define JIT_MOST_INPUT_BYTES ((size_t)256 << 20)

// Borrows the caller's strings and lists.
typedef struct jit_settings {
  ptxvm_compile_options options; // `file_name` and `output` are set; see `arch` below.
  image_arch_name arch;          // "sm_90a", however the caller spelt it.
  bool is_for_link;              // So PTX will do in place of what `output` says.
} jit_settings;

ptxvm_status jit_settings_read(const ptxvm_compile_options *given, jit_settings *settings);

// Adds all that bears on the output, but for the headers.
void jit_settings_digest(const jit_settings *settings, jit_digest *digest);

// ptxas's level from 0 to 3, or -1 to leave it alone.
static inline int jit_optimization_level(const jit_settings *settings) {
  return (int)settings->options.optimization - PTXVM_OPTIMIZATION_O0;
}

#endif
