// Reads the caller's raw flags as NVRTC does, for those that ptxvm must understand too.
#ifndef LOADER_JIT_RAW_FLAGS_H
#define LOADER_JIT_RAW_FLAGS_H

#include <ptxvm/compile.h>

#include "loader/jit/list.h"

// Refuses the flags that would change what an image is, or what it is for.
ptxvm_status jit_flags_check(const ptxvm_compile_options *options);

// What the options, raw flags among them, tell the preprocessor.
typedef struct jit_preprocessing {
  jit_list include_dirs;
  jit_list pre_includes;
  jit_list defines;
  bool uses_other_files; // A raw flag reads or writes a file that the cache cannot follow.
} jit_preprocessing;

// Free the result whether or not this fails.
ptxvm_status jit_preprocessing_read(const ptxvm_compile_options *options,
                                    jit_preprocessing *result);
void jit_preprocessing_free(jit_preprocessing *preprocessing);

// Appends, in NVRTC's spelling, what they say about denormals, division, roots and fusing.
void jit_flags_for_arithmetic(const ptxvm_compile_options *options, jit_list *flags);

// Under link-time optimisation the linker generates the code. This appends, in nvJitLink's
// spelling, what the options and raw flags say about that.
void jit_flags_for_linker(const ptxvm_compile_options *options, jit_list *flags);

// Whether the code may name its source files.
bool jit_flags_ask_for_lines(const ptxvm_compile_options *options);

#endif
