// Which releases of CUDA's compilers serve a GPU and its driver. Releases are numbered as
// 100 * major + minor. All functions are pure.
#ifndef LOADER_JIT_RELEASE_H
#define LOADER_JIT_RELEASE_H

#include "loader/image/arch.h"

// The first release from 12.0 on that compiles for `arch`, or 0 for one that is not known here.
int jit_release_first_for(image_arch arch);

// True for an architecture that is not known here.
bool jit_release_compiles_for(int release, image_arch arch);

// A driver loads the cubins of its own major release and of earlier ones. `driver_version` is as
// cuDriverGetVersion gives it, or 0 for any driver.
bool jit_release_suits_driver(int release, int driver_version);

// What to install so as to compile for `arch` under that driver: the end of a sentence.
const char *jit_release_remedy(image_arch arch, int driver_version);

#endif
