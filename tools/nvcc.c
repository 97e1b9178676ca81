#include "tools/nvcc.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mem.h"
#include "base/path.h"
#include "base/settings.h"
#include "loader/jit/toolkit.h"

ptxvm_status make_temporary_folder(char folder[PATH_MAX]) {
  const char *parent = setting_text("TMPDIR");
  if (!parent || parent[0] != '/' || strlen(parent) > PATH_MAX / 2) parent = "/tmp";
  return path_join(folder, parent, "ptxvm-XXXXXX") && mkdtemp(folder)
             ? PTXVM_OK
             : error_from_errno(errno, "cannot make a folder in %s", parent);
}

static ptxvm_status run(jit_list *command, const char *source) {
  jit_list_add(command, ""); // Room for the NULL.
  TRY(jit_list_status(command));
  mem_free(command->items[command->count - 1]);
  command->items[command->count - 1] = NULL;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int failure =
      posix_spawn(&child, command->items[0], &actions, NULL, (void *)command->items, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure) return error_from_errno(failure, "cannot run %s", command->items[0]);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0 ? PTXVM_OK : error_set(PTXVM_ERROR_COMPILE, "nvcc cannot build %s", source);
}

// NVIDIA's wheels have their libraries in lib, where nvcc does not look.
static ptxvm_status compile(const char *source, const char *appended_file, const jit_list *flags,
                            const char *output) {
  char nvcc[PATH_MAX];
  if (!jit_toolkit_find_program("nvcc", nvcc))
    return error_set(PTXVM_ERROR_UNAVAILABLE,
                     "%s has host code, so it needs nvcc, which is neither on PATH nor under "
                     "CUDA_HOME; pip install 'cuda-toolkit[nvcc,cccl]' gives one",
                     source);
  jit_list command = {0};
  jit_list_add(&command, nvcc);
  jit_list_printf(&command, "-L%.*s/../lib", (int)(strrchr(nvcc, '/') - nvcc), nvcc);
  jit_list_printf(&command, "--output-file=%s", output);
  jit_list_add(&command, "--x=cu");
  if (appended_file) jit_list_add(&command, "--pre-include");
  jit_list_printf(&command, "%s%s", source[0] == '-' ? "./" : "", source);
  if (appended_file) jit_list_add(&command, appended_file);
  for (size_t i = 0; i < flags->count; i++) jit_list_add(&command, flags->items[i]);
  const ptxvm_status status = run(&command, source);
  jit_list_free(&command);
  return status;
}

ptxvm_status nvcc_build(const char *source, const char *appended, const jit_list *flags,
                        char output[PATH_MAX], int *descriptor) {
  char folder[PATH_MAX];
  char made[PATH_MAX];
  char last[PATH_MAX];
  TRY(jit_list_status(flags));
  TRY(make_temporary_folder(folder));
  path_join(made, folder, "a.out");
  path_join(last, folder, "appended.cu");
  ptxvm_status status = appended ? file_write(last, appended, strlen(appended)) : PTXVM_OK;
  if (status == PTXVM_OK) status = compile(source, appended ? last : NULL, flags, made);
  *descriptor = status == PTXVM_OK ? open(made, O_RDONLY | O_CLOEXEC) : -1;
  if (status == PTXVM_OK && *descriptor < 0)
    status = error_from_errno(errno, "nvcc made nothing of %s", source);
  unlink(made);
  unlink(last);
  rmdir(folder);
  (void)snprintf(output, PATH_MAX, "/proc/self/fd/%d", *descriptor);
  return status;
}

void nvcc_add_flag(const char *flag) {
  const char *given = setting_text("NVCC_APPEND_FLAGS");
  char *flags = mem_format("%s %s", given ? given : "", flag);
  if (flags) setenv("NVCC_APPEND_FLAGS", flags, 1);
  mem_free(flags);
}
