// Runs the embedded compiler from memory, with its input and outputs in memory too.
#include "vm/native/job.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/mem.h"
#include "base/settings.h"
#include "vm/native/compiler.h"

// The child's descriptors. The parent's are moved above them, so that none is overwritten.
enum { MODULE, OBJECT, LOG, LIFELINE, PROGRAM, FILE_COUNT };

#define MOST_OBJECT_BYTES ((size_t)1 << 28)

static int moved_up(int fd) {
  if (fd < 0 || fd >= FILE_COUNT) return fd;
  int moved = fcntl(fd, F_DUPFD_CLOEXEC, FILE_COUNT);
  close(fd);
  return moved;
}

static int memory_file(const void *bytes, size_t size) {
  int fd = moved_up(memfd_create("ptxvm-llvm", MFD_CLOEXEC));
  if (fd < 0 || size == 0 || write(fd, bytes, size) == (ssize_t)size) return fd;
  close(fd);
  return -1;
}

// Returns an errno. It has only LD_LIBRARY_PATH of the environment, and a process group of its own.
static int spawn(const int files[FILE_COUNT], vm_llvm llvm, vm_job_kind kind) {
  char name[] = "ptxvm-llvm";
  char priority[8];
  char grade[8];
  char libraries[2 * PATH_MAX];
  snprintf(priority, sizeof priority, "%s", kind.is_urgent ? "urgent" : "idle");
  snprintf(grade, sizeof grade, "%s", kind.is_draft ? "draft" : "final");
  const char *path = setting_text("LD_LIBRARY_PATH");
  snprintf(libraries, sizeof libraries, "LD_LIBRARY_PATH=%s", path != NULL ? path : "");

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t none;
  sigemptyset(&none);
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
  int failure = 0;
  for (int fd = 0; fd < FILE_COUNT && failure == 0; fd++)
    failure = posix_spawn_file_actions_adddup2(&actions, files[fd], fd);
  pid_t child = 0;
  if (failure == 0) {
    failure = posix_spawn(&child, "/proc/self/fd/4", &actions, &attributes,
                          (char *[]){name, llvm.path, priority, grade, NULL},
                          (char *[]){libraries, NULL});
  }
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  while (failure == 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
  return failure;
}

ptxvm_status vm_job_start(vm_job *job, const vm_llvm *llvm, const strbuf *module,
                          vm_job_kind kind) {
  int ends[2] = {-1, -1};
  int failure = pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0 ? errno : 0;
  int files[FILE_COUNT] = {memory_file(module->data, module->length), memory_file(NULL, 0),
                           memory_file(NULL, 0), moved_up(ends[1]),
                           memory_file(embedded_ptxvm_llvm, embedded_ptxvm_llvm_size)};
  for (int i = 0; i < FILE_COUNT; i++) {
    if (files[i] < 0 && failure == 0) failure = errno != 0 ? errno : ENOSPC;
  }
  if (failure == 0) failure = spawn(files, *llvm, kind);
  close(files[MODULE]);
  close(files[LIFELINE]);
  close(files[PROGRAM]);
  *job = (vm_job){true, ends[0], files[OBJECT], files[LOG], 0, clock_now_ns()};
  if (failure == 0 && read(job->lifeline, &job->process, sizeof job->process) < 0) job->process = 0;
  if (failure == 0) return PTXVM_OK;
  vm_job_close(job);
  return error_from_errno(failure, "cannot start LLVM's process");
}

bool vm_job_is_starved(const vm_job *job) {
  clockid_t clock = 0;
  struct timespec used;
  if (job->process <= 0 || clock_getcpuclockid(job->process, &clock) != 0 ||
      clock_gettime(clock, &used) != 0)
    return true;
  return 2 * ((uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec) <
         clock_now_ns() - job->start_ns;
}

bool vm_job_has_ended(const vm_job *job, int milliseconds) {
  return poll(&(struct pollfd){.fd = job->lifeline}, 1, milliseconds) > 0;
}

static ptxvm_status read_back(int fd, char **bytes, size_t *size) {
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
  return file_read(path, MOST_OBJECT_BYTES, bytes, size);
}

ptxvm_status vm_job_take(const vm_job *job, char **object, size_t *size) {
  TRY(read_back(job->object, object, size));
  if (*size > 0) return PTXVM_OK;
  mem_free(*object);
  *object = NULL;
  char *log = NULL;
  TRY(read_back(job->log, &log, NULL));
  error_record(PTXVM_ERROR_COMPILE, "LLVM failed: %.*s", (int)min_u64(strcspn(log, "\n"), 300),
               log[0] != '\0' ? log : "");
  if (log[0] == '\0')
    error_record(PTXVM_ERROR_COMPILE, "LLVM crashed, or passed its limit of time or memory");
  mem_free(log);
  return PTXVM_ERROR_COMPILE;
}

void vm_job_close(vm_job *job) {
  if (!job->is_running) return;
  close(job->lifeline);
  close(job->object);
  close(job->log);
  *job = (vm_job){0};
}
