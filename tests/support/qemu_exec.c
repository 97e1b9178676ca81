// Criterion runs each case by executing the test again, which under qemu-user needs a binfmt
// handler in the kernel. Preloaded into the test, this starts the emulator instead.
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_ARGUMENTS = 64 };

// The emulator is not a program for this library.
__attribute__((constructor)) static void stop_preloading(void) { unsetenv("LD_PRELOAD"); }

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved names.
__attribute__((visibility("default"))) int execve(const char *path, char *const arguments[],
                                                  char *const environment[]) {
  const char *command[MOST_ARGUMENTS + 1] = {"/usr/bin/qemu-aarch64", path};
  for (size_t i = 1; arguments[i] && i + 1 < MOST_ARGUMENTS; i++) command[i + 1] = arguments[i];
  return (int)syscall(SYS_execve, command[0], command, environment);
}
