// The text of a .npy header: a Python dict literal.
#ifndef TOOLS_NPY_HEADER_H
#define TOOLS_NPY_HEADER_H

#include "base/strbuf.h"
#include "tools/npy.h"

// The error does not name the file.
ptxvm_status npy_parse_header(const char *text, npy_header *header);

// Appends all that comes before the data: the magic, the length and the padded text.
void npy_format_header(strbuf *out, const npy_header *header);

#endif
