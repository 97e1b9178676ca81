// What makes the standard headers' stand-ins combine and extend as real ones do. It stands apart
// from their first text, which is part of the key of users' tuning records and so cannot change.
#ifndef LOADER_JIT_STD_ADDITIONS_H
#define LOADER_JIT_STD_ADDITIONS_H

#include "base/strbuf.h"
#include "loader/jit/digest.h"

// Appends the whole text of jit_std_headers[index].
void jit_std_header_write(int index, strbuf *out);

// Adds what that has beyond the first text, if anything.
void jit_std_additions_digest(int index, jit_digest *digest);

// If the failure in this log comes of namespace std only nominating libcu++'s, a flag with which it
// has templates of its own; or else NULL.
const char *jit_std_flag_for_failure(const char *log);

// Likewise, if a call is still ambiguous with that flag, one with which std nominates nothing.
const char *jit_std_flag_for_ambiguity(const char *log);

#endif
