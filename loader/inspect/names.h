// Kernels' C++ names, and the patterns that choose among them.
#ifndef LOADER_INSPECT_NAMES_H
#define LOADER_INSPECT_NAMES_H

#include <stdbool.h>

// A fatbin repeats its names for each architecture, and demangling costs more than the rest of
// reading a cubin, so recent answers are kept. Zero is empty; one thread at a time.
enum { NAME_CACHE_SLOTS = 2048 };

typedef struct name_cache {
  char *slots[NAME_CACHE_SLOTS]; // A symbol, its NUL, and its C++ name.
} name_cache;

// The C++ name, or `symbol` itself. It lasts until the cache's next use. NULL if memory ran out.
const char *name_cache_demangle(name_cache *cache, const char *symbol);
void name_cache_free(name_cache *cache);

// Whether the pattern of a ptxvm_artifact_query keeps a function. NULL keeps all.
bool name_fits_pattern(const char *pattern, const char *symbol, const char *demangled);

// The same, for callers that have no C++ name at hand.
bool symbol_fits_pattern(const char *pattern, const char *symbol);

#endif
