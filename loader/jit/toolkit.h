// Finds NVRTC, nvJitLink and the toolkit's headers without loading anything, so that a cache hit
// knows which compiler it stands for. What is found is kept until shutdown. Thread-safe.
#ifndef LOADER_JIT_TOOLKIT_H
#define LOADER_JIT_TOOLKIT_H

#include <limits.h>
#include <ptxvm/core.h>

#include "base/strbuf.h"
#include "loader/jit/digest.h"

typedef enum jit_tool_kind { JIT_TOOL_NVRTC, JIT_TOOL_NVJITLINK, JIT_TOOL_COUNT } jit_tool_kind;

enum { JIT_MOST_TOOLKIT_DIRS = 4 };

typedef struct jit_tool {
  char path[PATH_MAX];
  int release; // 100 * major + minor; the minor is 99 where no file's name tells it.
  // Of NVRTC only: the folders of the headers that go with it. There may be none.
  char include_dirs[JIT_MOST_TOOLKIT_DIRS][PATH_MAX];
  size_t include_dir_count;
  jit_digest identity; // Changes when the library or its headers are replaced.
} jit_tool;

// From now on, compilers whose cubins this driver loads come first. The version is the driver's own
// number, such as 12020.
void jit_toolkit_note_driver(int version);
int jit_toolkit_driver(void);

// The first one found that suits the architecture, such as "sm_90a", and the driver; or else the
// nearest miss. nvJitLink goes with the NVRTC that is chosen. The error lists the places tried.
ptxvm_status jit_tool_find(jit_tool_kind kind, const char *arch, const jit_tool **tool);

// Whether PTXVM_CUDA_HOME is set, so that no other place is searched.
bool jit_toolkit_is_pinned(void);

// Appends the places that are searched, one on each line.
void jit_toolkit_describe_search(strbuf *out);

// Finds one of the toolkit's programs: on PATH, or else in the bin/ of a place that is searched.
bool jit_toolkit_find_program(const char *name, char path[PATH_MAX]);

// A function to look up in a library, and where to store its address.
typedef struct jit_symbol {
  const char *name;
  const char *older_name; // Or NULL.
  void *address_holder;
} jit_symbol;

// Loads the tool for good, and finds each symbol. Two releases may be loaded side by side.
ptxvm_status jit_tool_load(const jit_tool *tool, const jit_symbol *symbols, size_t count);

#endif
