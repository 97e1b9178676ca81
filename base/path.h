// Paths, and lists of folders such as PATH.
#ifndef BASE_PATH_H
#define BASE_PATH_H

#include <limits.h>
#include <stdbool.h>

// Writes "folder/name". False if it does not fit.
bool path_join(char path[PATH_MAX], const char *folder, const char *name);

// Cuts the last name, and the slash before it.
void path_drop_name(char *path);

// Takes the next folder from a list with colons, which may be NULL. An empty entry is ".", as in a
// shell. `for (const char *rest = setting_text("LD_LIBRARY_PATH"); path_next(&rest, folder);)`
bool path_next(const char **rest, char folder[PATH_MAX]);

// Whether it is a file that may be run.
bool path_is_program(const char *path);

// Whether both lead to one regular file.
bool path_is_same_file(const char *a, const char *b);

// The file on PATH that a shell would run for `name`, which has no slash.
bool path_find_program(const char *name, char path[PATH_MAX]);

#endif
