// NVIDIA's compilers write a quote in a source's path as \" in the .file directive, which their own
// assembler then refuses. It takes \042.
#ifndef LOADER_JIT_QUOTED_PATHS_H
#define LOADER_JIT_QUOTED_PATHS_H

#include "loader/jit/nvrtc.h"

// Mends the PTX in `*text`, which is from mem_alloc and may be replaced.
ptxvm_status jit_mend_quoted_paths(char **text);

// Whether the job's PTX would need that before it could become machine code.
bool jit_has_quoted_path(const jit_job *job);

// Compiles such a job through mended PTX. The input of a link stays PTX.
ptxvm_status jit_compile_through_ptx(const jit_job *job, jit_record *record);

#endif
