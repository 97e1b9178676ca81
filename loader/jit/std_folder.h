// The stand-in standard headers as files, in the cache's folder.
//
// A header in memory answers every include of its name, and CUDA 12's libcu++ has files of its own
// called "climits" and the like. On the include path, the stand-ins come after those.
#ifndef LOADER_JIT_STD_FOLDER_H
#define LOADER_JIT_STD_FOLDER_H

#include <limits.h>
#include <stdbool.h>

// Writes the files that are missing or damaged. False if that cannot be done. Thread-safe.
bool jit_std_folder_prepare(char folder[PATH_MAX]);

#endif
