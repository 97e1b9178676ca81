// `ptxvm exec FILE.cu`: builds the program with nvcc, into a file that has no name.
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/path.h"
#include "base/settings.h"
#include "loader/image/image.h"
#include "loader/jit/toolkit.h"
#include "tools/exec/exec.h"
#include "tools/nvcc.h"

bool exec_is_source(const char *name) {
  const char *suffix = strrchr(name, '.');
  if (!suffix || strcmp(suffix, ".cu") != 0) return false;
  char start[32] = "";
  const int descriptor = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return true;
  const ssize_t size = read(descriptor, start, sizeof start);
  close(descriptor);
  return size < 2 ||
         (strncmp(start, "#!", 2) != 0 && image_recognise(start, (size_t)size) != IMAGE_HOST_ELF);
}

void exec_offer_nvcc(char **command) {
  const size_t length = strlen(command[0]);
  char nvcc[PATH_MAX];
  if (command[1] || length < 2 || strcmp(command[0] + length - 2, "sh") != 0 ||
      strchr(command[0], '.') || path_find_program("nvcc", nvcc) ||
      !jit_toolkit_find_program("nvcc", nvcc))
    return;
  path_drop_name(nvcc);
  char *folders =
      mem_format("%s:%s", setting_text("PATH") ? getenv("PATH") : "/bin:/usr/bin", nvcc);
  if (folders) setenv("PATH", folders, 1);
  mem_free(folders);
}

// The stand-ins serve for linking, where a toolkit has no libcuda.so or cuBLAS.
ptxvm_status exec_build(const char *source, const ptxvm_device_info *device,
                        char program[PATH_MAX]) {
  char stand_ins[PATH_MAX];
  TRY(exec_find_folder(stand_ins));
  jit_list flags = {0};
  jit_list_printf(&flags, "-arch=%s", device->arch);
  jit_list_printf(&flags, "-L%s", stand_ins);
  jit_list_add(&flags, "-Xlinker=--as-needed");
  jit_list_add(&flags, "-lcuda");
  jit_list_add(&flags, "-l:libcublas.so.13");
  int descriptor = -1; // It stays open until the program starts.
  const ptxvm_status status = nvcc_build(source, NULL, &flags, program, &descriptor);
  jit_list_free(&flags);
  return status;
}
