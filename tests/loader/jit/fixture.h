// What the tests of compiling share.
#ifndef TESTS_LOADER_JIT_FIXTURE_H
#define TESTS_LOADER_JIT_FIXTURE_H

#include <ptxvm/compile.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "tests/support/support.h"

// Gives the test an empty cache of its own. Use it as a suite's .init.
void use_scratch_cache(void);

// Compiles, requiring success. The image lasts until ptxvm_shutdown.
ptxvm_image_info compiled(const char *source, ptxvm_compile_options options);
ptxvm_image_info info_of(ptxvm_image image);

// Makes a folder in the scratch folder, and gives its path.
const char *scratch_folder(const char *name);

#define REQUIRE_CONTAINS(text, part)                                                               \
  cr_assert_not_null(strstr((text), (part)), "no \"%s\" in:\n%s", (part), (text))

#endif
