// Starts, awaits and kills worker processes.
#include "tools/run/worker.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "tools/cli.h"

static void become_worker(pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(CLI_FAILURE); // It died before that took effect.
  signal(SIGINT, SIG_DFL);
  signal(SIGTERM, SIG_DFL);
}

ptxvm_status worker_start(worker *child, int (*work)(void *state, int channel), void *state) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    return error_from_errno(errno, "cannot start a worker process");
  signal(SIGCHLD, SIG_DFL); // Were it ignored, as a parent may leave it, there would be no status.
  fflush(NULL);
  pid_t parent = getpid();
  pid_t pid = fork();
  int cause = errno;
  close(ends[pid == 0 ? 0 : 1]);
  if (pid == 0) {
    become_worker(parent);
    exit(work(state, ends[1]));
  }
  if (pid < 0) {
    close(ends[0]);
    return error_from_errno(cause, "cannot start a worker process");
  }
  *child = (worker){pid, ends[0]};
  return PTXVM_OK;
}

static int reap(worker *child) {
  int status = 0;
  while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR) continue;
  close(child->channel);
  *child = (worker){0};
  return status;
}

int worker_wait(worker *child) {
  int status = reap(child);
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  return cli_fail("the worker process ended: %s", strsignal(WTERMSIG(status)));
}

void worker_kill(worker *child) {
  if (child->pid == 0) return;
  kill(child->pid, SIGKILL);
  reap(child);
}
