// Makes the dynamic linker take the stand-ins. They are preloaded, since a program's RPATH comes
// before LD_LIBRARY_PATH; and their folders are on that path, for dlopen("libcuda.so") and the
// like.
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/mem.h"
#include "tools/exec/exec.h"

enum { FIRST_QUIET_DESCRIPTOR = 100 }; // Clear of those that scripts choose.

// Puts "<start><rest>" at the front of a list that colons divide.
static ptxvm_status prepend(const char *variable, const char *start, const char *rest) {
  const char *old = getenv(variable);
  if (!old) old = "";
  char *list = mem_format("%s%s%s%s", start, rest, *old ? ":" : "", old);
  bool is_set = list && setenv(variable, list, 1) == 0;
  mem_free(list);
  return is_set ? PTXVM_OK : error_no_memory();
}

// PREFIX/lib/ptxvm, for PREFIX/bin/ptxvm.
static ptxvm_status find_folder(char **folder) {
  char *self = realpath("/proc/self/exe", NULL);
  if (!self) return error_from_errno(errno, "cannot find ptxvm's own executable");
  for (int level = 0; level < 2; level++) {
    char *slash = strrchr(self, '/');
    if (slash) *slash = '\0';
  }
  *folder = mem_format("%s/lib/ptxvm", self);
  free(self);
  return *folder ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

// The dynamic linker's lists cannot quote these characters, so such a folder gets another name:
// that of a descriptor which the program inherits.
static ptxvm_status make_listable(char **folder) {
  if (!strpbrk(*folder, " :;$")) return PTXVM_OK;
  int opened = open(*folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  int kept = opened < 0 ? -1 : fcntl(opened, F_DUPFD, FIRST_QUIET_DESCRIPTOR);
  if (kept < 0) return error_from_errno(errno, "cannot open %s", *folder);
  close(opened);
  mem_free(*folder);
  *folder = mem_format("/proc/%d/fd/%d", (int)getpid(), kept);
  return *folder ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

static ptxvm_status use_library(const char *folder, const char *subfolder, const char *name) {
  char *path = mem_format("%s%s/%s", folder, subfolder, name);
  if (!path) return PTXVM_ERROR_OUT_OF_MEMORY;
  ptxvm_status status = access(path, R_OK) == 0
                            ? prepend("LD_PRELOAD", path, "")
                            : error_from_errno(errno, "ptxvm's installation lacks %s", path);
  mem_free(path);
  return status == PTXVM_OK ? prepend("LD_LIBRARY_PATH", folder, subfolder) : status;
}

static ptxvm_status use_libraries(char **folder, bool on_machine) {
  TRY(find_folder(folder));
  TRY(make_listable(folder));
  if (on_machine) TRY(use_library(*folder, "", "libcuda.so.1"));
  TRY(use_library(*folder, "/cudart", "libcudart.so.13"));
  // AddressSanitizer would refuse to start after a preloaded library.
  return prepend("ASAN_OPTIONS", "verify_asan_link_order=0", "");
}

ptxvm_status exec_choose_libraries(bool on_machine) {
  char *folder = NULL;
  ptxvm_status status = use_libraries(&folder, on_machine);
  mem_free(folder);
  return status;
}
