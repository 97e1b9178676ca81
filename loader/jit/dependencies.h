// Works out which headers a source may include, since NVRTC cannot say.
//
// The search is repeated for every look-up and its digest is part of the cache's key. So a header
// that is edited, removed, or newly put ahead of another gives another key, and no entry is ever
// stale.
#ifndef LOADER_JIT_DEPENDENCIES_H
#define LOADER_JIT_DEPENDENCIES_H

#include "loader/jit/marked_headers.h"
#include "loader/jit/settings.h"
#include "loader/jit/toolkit.h"

typedef struct jit_dependencies {
  jit_digest digest;   // Of the source, the user's headers and the stamps of the toolkit's.
  jit_digest stamps;   // Of the user's headers' times, which show an edit that was undone.
  jit_digest contents; // Of the source and the user's headers alone, wherever they are.
  jit_list files;      // The user's header files.
  // Bit N is set if the user has a header with the name of jit_std_headers[N].
  uint64_t replaced_std_headers;
  jit_overrides overrides;
  bool incomplete; // Something that the compiler reads is not in the digest.
} jit_dependencies;

// Free the result whether or not this fails.
ptxvm_status jit_dependencies_find(const char *source, const jit_settings *settings,
                                   const jit_tool *nvrtc, jit_dependencies *result);
void jit_dependencies_free(jit_dependencies *dependencies);

#endif
