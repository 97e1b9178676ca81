// `ptxvm exec FILE.cu`: builds the program with nvcc, into a file that has no name.
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/path.h"
#include "base/strbuf.h"
#include "loader/image/image.h"
#include "loader/jit/toolkit.h"
#include "tools/exec/exec.h"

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

// The program's standard output is to hold only what the program prints.
static ptxvm_status run_compiler(const char *const *command, const char *source) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int failure =
      posix_spawn(&child, command[0], &actions, NULL, (char *const *)(uintptr_t)command,
                  environ); // NOLINT(*int-to-ptr)
  posix_spawn_file_actions_destroy(&actions);
  if (failure) return error_from_errno(failure, "cannot run %s", command[0]);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0 ? PTXVM_OK : error_set(PTXVM_ERROR_COMPILE, "nvcc cannot build %s", source);
}

// NVIDIA's wheels have their libraries in lib, where nvcc does not look, and no libcuda.so.
static ptxvm_status compile(const char *source, const ptxvm_device_info *device,
                            const char *output) {
  char nvcc[PATH_MAX];
  char stand_ins[PATH_MAX];
  char wheel[PATH_MAX];
  char folder[PATH_MAX];
  char input[PATH_MAX];
  if (!jit_toolkit_find_program("nvcc", nvcc))
    return error_set(PTXVM_ERROR_UNAVAILABLE,
                     "building %s needs nvcc, which is not on PATH or under CUDA_HOME; "
                     "'pip install cuda-toolkit[nvcc,cccl]' gives one",
                     source);
  TRY(exec_find_folder(stand_ins));
  memcpy(folder, nvcc, sizeof folder);
  path_drop_name(folder);
  if (!path_join(wheel, folder, "../lib") || !path_join(input, ".", source))
    return error_from_errno(ENAMETOOLONG, "cannot build %s", source);
  const char *file = source[0] == '-' ? input : source;
  const char *const command[] = {nvcc,       "-arch",       device->arch, file, "-o",
                                 output,     "-L",          wheel,        "-L", stand_ins,
                                 "-Xlinker", "--as-needed", "-lcuda",     NULL};
  return run_compiler(command, source);
}

ptxvm_status exec_build(const char *source, const ptxvm_device_info *device,
                        char program[PATH_MAX]) {
  char folder[PATH_MAX];
  char output[PATH_MAX];
  TRY(exec_make_folder(folder));
  ptxvm_status status = path_join(output, folder, "a.out")
                            ? compile(source, device, output)
                            : error_from_errno(ENAMETOOLONG, "cannot use %s", folder);
  const int descriptor = status == PTXVM_OK ? open(output, O_RDONLY | O_CLOEXEC) : -1;
  if (status == PTXVM_OK && descriptor < 0)
    status = error_from_errno(errno, "nvcc made no program of %s", source);
  unlink(output);
  rmdir(folder);
  (void)snprintf(program, PATH_MAX, "/proc/self/fd/%d", descriptor);
  return status;
}
