// Reads commands: from a terminal through libedit, which is opened at run time, or else as they
// come.
#ifndef TOOLS_DEBUG_EDITOR_H
#define TOOLS_DEBUG_EDITOR_H

#include <stdbool.h>
#include <stddef.h>

// Gives the name at an index, and NULL past the last.
typedef const char *editor_names(size_t index);

// Says whether standard input is a terminal. Tab completes from `names`.
bool editor_open(editor_names *names);

// The next line, without its end, for free(); NULL when there are no more.
char *editor_read(const char *prompt);

#endif
