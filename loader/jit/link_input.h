// One input of a link: read, recognised, checked and, if it is a source, compiled.
#ifndef LOADER_JIT_LINK_INPUT_H
#define LOADER_JIT_LINK_INPUT_H

#include "loader/jit/nvjitlink.h"
#include "loader/jit/record.h"

typedef struct jit_link_input {
  jit_link_part part; // Its format is IMAGE_UNKNOWN for a source that is not yet compiled.
  const char *ptx;    // What it offers to a link to PTX, or NULL.
  size_t ptx_size;
  bool is_libdevice; // Its bitcode, which a link leaves out: NVRTC has the same code.

  // These own what the fields above point to.
  char name[32];
  char *bytes;
  char *made_ptx;
  jit_record record;
} jit_link_input;

// Free `input` whether or not these fail. `position` counts from 1, and names an unnamed input.
ptxvm_status jit_link_input_read(const ptxvm_link_input *given, size_t position,
                                 const jit_settings *settings, jit_link_input *input);
ptxvm_status jit_link_input_compile(jit_link_input *input, const jit_settings *settings);
void jit_link_input_free(jit_link_input *input);

#endif
