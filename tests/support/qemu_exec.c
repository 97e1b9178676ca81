// Criterion runs each case by executing the test again, and the native tier starts its compiler.
// Under qemu-user those need a binfmt handler in the kernel. Preloaded into the test, this starts
// the emulator instead.
#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_ARGUMENTS = 64 };

static char emulator[] = "/usr/bin/qemu-aarch64";
static char preload[4096];

// The emulator is not a program for this library.
__attribute__((constructor)) static void stop_preloading(void) {
  snprintf(preload, sizeof preload, "LD_PRELOAD=%s", getenv("LD_PRELOAD"));
  unsetenv("LD_PRELOAD");
}

static void append(const char **command, const char *path, char *const arguments[]) {
  while (*command != NULL) command++;
  *command = path;
  for (size_t i = 1; arguments[i] != NULL && i < MOST_ARGUMENTS / 2; i++) command[i] = arguments[i];
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names.
__attribute__((visibility("default"))) int execve(const char *path, char *const arguments[],
                                                  char *const environment[]) {
  const char *command[MOST_ARGUMENTS] = {emulator, "-E", preload};
  append(command, path, arguments);
  return (int)syscall(SYS_execve, emulator, command, environment);
}

// The child's environment lacks the emulator's settings.
__attribute__((visibility("default"))) int posix_spawn(pid_t *child, const char *path,
                                                       const posix_spawn_file_actions_t *actions,
                                                       const posix_spawnattr_t *attributes,
                                                       char *const arguments[],
                                                       char *const environment[]) {
  __typeof__(posix_spawn) *spawn = NULL;
  void *symbol = dlsym(RTLD_NEXT, "posix_spawn");
  memcpy(&spawn, &symbol, sizeof spawn);
  union {
    const char *given[MOST_ARGUMENTS];
    char *taken[MOST_ARGUMENTS];
  } command = {{emulator, "-L", getenv("QEMU_LD_PREFIX"), "-cpu", getenv("QEMU_CPU")}};
  append(command.given, path, arguments);
  return spawn(child, emulator, actions, attributes, command.taken, environment);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
