// Line information for PTX that has none, so that its lines outlast a link. Thread-safe.
#ifndef PTX_OWN_LINES_H
#define PTX_OWN_LINES_H

#include "base/strbuf.h"
#include "ptx/span.h"

// Appends `text` with a .loc before each instruction, for its own line in the file `name`. It
// appends nothing to a text that has line information, or that does not parse.
void ptx_add_own_lines(ptx_span text, const char *name, strbuf *out);

#endif
