// Starts the child, and notices its end and Ctrl-C.
#include "tools/debug/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/path.h"
#include "base/settings.h"
#include "tools/commands.h"
#include "tools/exec/exec.h"
#include "tools/nvcc.h"
#include "tools/run/command.h"
#include "vm/observe/debug/session/protocol.h"

enum { SIGNAL_EXIT_BASE = 128 };

static int signal_pipe[2] = {-1, -1};
static volatile sig_atomic_t is_interrupted;
static const process *current;

static void on_signal(int number) {
  int saved = errno;
  if (number == SIGINT) is_interrupted = 1;
  ssize_t ignored = write(signal_pipe[1], "", 1);
  (void)ignored;
  errno = saved;
}

static void remove_socket(const process *p) {
  unlink(p->socket_path);
  rmdir(p->folder);
}

static void on_fatal_signal(int number) {
  remove_socket(current);
  signal(number, SIG_DFL);
  raise(number);
}

bool process_take_interrupt(void) {
  bool was = is_interrupted;
  if (was) is_interrupted = 0;
  return was;
}

bool process_is_program(const cli_args *args) {
  if (cli_value(args, "grid") || cli_value(args, "block")) return false;
  return args->starts_after_dashes ||
         (path_is_program(args->operands[0]) && !exec_is_source(args->operands[0]));
}

ptxvm_status process_open(process *p, const cli_args *args) {
  *p = (process){.args = args, .listener = -1, .output = -1};
  current = p;
  if (signal_pipe[0] < 0 && pipe2(signal_pipe, O_CLOEXEC | O_NONBLOCK) != 0)
    return error_from_errno(errno, "cannot make a pipe");
  p->signals = signal_pipe[0];
  sigaction(SIGINT, &(struct sigaction){.sa_handler = on_signal}, NULL);
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
  TRY(make_temporary_folder(p->folder));
  signal(SIGTERM, on_fatal_signal);
  signal(SIGHUP, on_fatal_signal);
  signal(SIGPIPE, on_fatal_signal);
  return path_join(p->socket_path, p->folder, "socket")
             ? PTXVM_OK
             : error_from_errno(ENAMETOOLONG, "cannot use %s", p->folder);
}

void process_close(process *p) {
  process_kill(p);
  if (p->output >= 0) close(p->output);
  remove_socket(p);
  signal(SIGTERM, SIG_DFL);
  signal(SIGHUP, SIG_DFL);
  signal(SIGPIPE, SIG_DFL);
}

// `exec` reads those of the options that are its own.
static int run_program(const cli_args *args) {
  if (exec_is_source(args->operands[0])) nvcc_add_flag("-G");
  return find_command("exec")->run(args);
}

// Ctrl-C is for the debugger, and so is standard input unless that is a terminal.
static int become_child(const process *p, pid_t parent, int output) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) return CLI_FAILURE;
  signal(SIGINT, SIG_IGN);
  static const int handled[] = {SIGCHLD, SIGTERM, SIGHUP, SIGPIPE};
  for (size_t i = 0; i < COUNT_OF(handled); i++) signal(handled[i], SIG_DFL);
  close(p->listener);
  int nothing = isatty(STDIN_FILENO) && output < 0 ? -1 : open("/dev/null", O_RDONLY | O_CLOEXEC);
  if (nothing >= 0) dup2(nothing, STDIN_FILENO);
  if (output >= 0) dup2(output, STDOUT_FILENO);
  if (output >= 0) dup2(output, STDERR_FILENO);
  const char *device = setting_text("PTXVM_DEVICE");
  if (!device || strncmp(device, "vm", 2) != 0) setenv("PTXVM_DEVICE", "vm", 1);
  setenv(DEBUG_SOCKET_VARIABLE, p->socket_path, 1);
  return process_is_program(p->args) ? run_program(p->args) : run_from_arguments(p->args, true);
}

// The socket is made anew, so that no launch of an earlier process is left waiting on it.
ptxvm_status process_start(process *p, bool captures_output) {
  int ends[2] = {-1, -1};
  process_kill(p);
  unlink(p->socket_path);
  if ((p->listener = debug_socket_open(p->socket_path, true)) < 0) return error_current_status();
  if (captures_output && pipe2(ends, O_CLOEXEC) != 0)
    return error_from_errno(errno, "cannot make a pipe");
  fflush(NULL);
  pid_t parent = getpid();
  pid_t child = fork();
  if (child == 0) exit(become_child(p, parent, ends[1]));
  ptxvm_status status = child < 0 ? error_from_errno(errno, "cannot start a process") : PTXVM_OK;
  if (p->output >= 0) close(p->output);
  if (captures_output) close(ends[1]);
  p->output = ends[0];
  p->pid = child > 0 ? child : 0;
  return status;
}

void process_kill(process *p) {
  if (p->pid != 0) kill(p->pid, SIGKILL);
  while (p->pid != 0 && waitpid(p->pid, NULL, 0) < 0 && errno == EINTR) continue;
  if (p->listener >= 0) close(p->listener);
  p->listener = -1;
  p->pid = 0;
}

bool process_has_ended(process *p, int *code) {
  char drained[64];
  int status = 0;
  while (read(p->signals, drained, sizeof drained) > 0) continue;
  if (p->pid == 0 || waitpid(p->pid, &status, WNOHANG) != p->pid) return false;
  *code = WIFSIGNALED(status) ? SIGNAL_EXIT_BASE + WTERMSIG(status) : WEXITSTATUS(status);
  p->pid = 0;
  process_kill(p);
  return true;
}
