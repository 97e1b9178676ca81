// The places where a CUDA toolkit is looked for. A place is a folder laid out as NVIDIA's
// installer, conda, Debian or pip lays it out. Thread-safe.
#ifndef LOADER_JIT_PLACES_H
#define LOADER_JIT_PLACES_H

#include <stdbool.h>

// `origin` says why the place is searched. The folder need not exist.
typedef bool (*jit_place_visitor)(const char *folder, const char *origin, void *state);

// Visits each place in turn, until the visitor returns true; and returns whether it did.
bool jit_visit_places(jit_place_visitor visit, void *state);

#endif
