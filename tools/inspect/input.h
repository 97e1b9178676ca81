// Opens what `inspect` and `diff` are given, and compiles it first where it is source.
#ifndef TOOLS_INSPECT_INPUT_H
#define TOOLS_INSPECT_INPUT_H

#include "tools/compile_flags.h"
#include "tools/inspect/request.h"

// clang-format off
#define SOURCE_OPTIONS \
  {"arch", 0, "ARCH", "compile a .cu or PTX file for this (default: --for, or sm_90); repeatable", false}, \
  DEFINE_FLAG, COMPILE_FLAGS
// clang-format on

typedef struct inspect_input {
  const char *path;
  ptxvm_artifact artifact;
  const ptxvm_artifact_info *info;
  strbuf made;     // The artifact's bytes, if it was compiled here, ...
  const char *ptx; // ... and their PTX, if that is known and they are no fatbin.
  strbuf made_ptx;
} inspect_input;

// Returns an exit code. Call inspect_input_close either way.
int inspect_input_open(const cli_args *args, const inspect_request *request, const char *path,
                       inspect_input *input);
void inspect_input_close(inspect_input *input);

// The text of a source file that line information names, for mem_free; or NULL. That name comes
// from someone's binary, so only what is named like source code is read.
char *inspect_input_read_source(const char *path);

#endif
