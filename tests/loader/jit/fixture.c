// The helpers of the tests of compiling.
#include "tests/loader/jit/fixture.h"

#include "base/file.h"

void use_scratch_cache(void) {
  setenv("PTXVM_CACHE_DIR", scratch_path("cache"), 1);
  unsetenv("PTXVM_CACHE_LIMIT");
}

ptxvm_image_info info_of(ptxvm_image image) {
  ptxvm_image_info info = {0};
  REQUIRE_OK(ptxvm_image_get_info(image, &info));
  return info;
}

ptxvm_image_info compiled(const char *source, ptxvm_compile_options options) {
  ptxvm_image image;
  REQUIRE_OK(ptxvm_image_compile(source, &options, &image));
  return info_of(image);
}

const char *scratch_folder(const char *name) {
  const char *path = scratch_path(name);
  REQUIRE_OK(file_make_folders(path));
  return path;
}

#ifdef __SANITIZE_ADDRESS__
// nvJitLink does not free its own work after a link that fails.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer's name.
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
  return "leak:libnvJitLink.so\n";
}
#endif
