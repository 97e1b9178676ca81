// What `exec` puts into every process, through LD_AUDIT (see rtld-audit(7)). The dynamic linker
// tells it of each file before any of that file's code runs. It has a C library of its own and adds
// no symbol to the program, so a process that never uses CUDA is as it would have been.
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/exec/audit/redirect.h"

#define EXPORT __attribute__((visibility("default")))

// Whatever folder a program asks for them in, and whatever its RPATH says.
static struct stand_in {
  const char *file;
  bool is_for_machine; // Only.
  char path[PATH_MAX];
} stand_ins[] = {
    {"cudart/libcudart.so.13", false, ""},
    {"cudart/libcudart.so.12", false, ""},
    {"libcuda.so.1", true, ""},
    {"libcublas.so.13", true, ""},
    {"libcublas.so.12", true, ""},
    {"libcublasLt.so.13", true, ""},
    {"libcublasLt.so.12", true, ""},
};

static const char *own_path;
static bool on_machine;
static char **assembler_arguments;

static const char *base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

char *audit_path_of(const char *file, char *path) {
  const int folder = (int)(strlen(own_path) - strlen(EXEC_AUDIT_FILE));
  (void)snprintf(path, PATH_MAX, "%.*s%s", folder, own_path, file);
  return path;
}

// glibc gives constructors main's arguments.
__attribute__((constructor)) static void start(int count, char **arguments) {
  (void)count;
  Dl_info self;
  own_path = dladdr(stand_ins, &self) ? self.dli_fname : EXEC_AUDIT_FILE;
  const char *device = getenv(EXEC_VARIABLE);
  on_machine = !device || strcmp(device, "gpu") != 0;
  // Valgrind loses track of malloc where there are two C libraries.
  if (arguments[0] && strncmp(base_name(arguments[0]), "valgrind", 8) == 0) unsetenv("LD_AUDIT");
  if (on_machine && redirect_compiler(arguments)) assembler_arguments = arguments;
}

EXPORT unsigned la_version(unsigned version) {
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

// NOLINTBEGIN(readability-non-const-parameter): <link.h> declares these.
EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
  (void)cookie;
  // The linker's name is a symbolic link, or in a wheel a linker script.
  const char *wanted =
      strcmp(base_name(name), "libcuda.so") == 0 ? "libcuda.so.1" : base_name(name);
  for (size_t i = 0; flag == LA_SER_ORIG && i < sizeof stand_ins / sizeof *stand_ins; i++) {
    struct stand_in *each = &stand_ins[i];
    if ((on_machine || !each->is_for_machine) && strcmp(wanted, base_name(each->file)) == 0)
      return audit_path_of(each->file, each->path);
  }
  return (char *)(uintptr_t)name;
}

EXPORT unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie) {
  (void)lmid;
  (void)cookie;
  object opened;
  if (!object_open(map, &opened)) return 0;
  redirect_runtime(&opened);
  if (on_machine) redirect_exports(&opened);
  object_close(&opened);
  return 0;
}

EXPORT void la_preinit(uintptr_t *cookie) {
  (void)cookie;
  if (!assembler_arguments) return;
  __typeof__(ptxvm_hook_assembler) *hook = redirect_find(EXEC_HOOKS_FILE, "ptxvm_hook_assembler");
  hook(assembler_arguments);
}
// NOLINTEND(readability-non-const-parameter)
