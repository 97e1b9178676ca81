// One call of nvJitLink, which is loaded by the first. Thread-safe.
#ifndef LOADER_JIT_NVJITLINK_H
#define LOADER_JIT_NVJITLINK_H

#include "loader/image/image.h"
#include "loader/jit/settings.h"
#include "loader/jit/toolkit.h"

typedef struct jit_link_part {
  const char *name;
  image_format format;
  const void *data; // PTX is followed by a NUL that `size` does not count.
  size_t size;
} jit_link_part;

// Links to a cubin, or from LTO IR alone to PTX, as `kind` says. Appends the code to `code` and the
// linker's remarks to `log`.
ptxvm_status jit_nvjitlink_link(const jit_link_part *parts, size_t count,
                                const jit_settings *settings, ptxvm_output kind, strbuf *code,
                                strbuf *log);

// Adds the linker's flags that follow from the settings, where there are any, to a link's key.
ptxvm_status jit_nvjitlink_digest(const jit_link_part *parts, size_t count,
                                  const jit_settings *settings, jit_digest *digest);

#endif
