// --check and --profile for `exec`. The program runs as a child, and the machine in each of its
// processes leaves a report in a folder, as vm/observe/environment.h describes.
#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mem.h"
#include "tools/exec/exec.h"
#include "tools/nvcc.h"

enum { MOST_REPORT_BYTES = 1 << 30, SIGNAL_EXIT_BASE = 128 };

static void start_child(const exec_watch *watch, const char *folder, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) _exit(CLI_FAILURE);
  if (watch->flags.tools.check) setenv("PTXVM_CHECK", "1", 1);
  if (watch->flags.tools.profile) setenv("PTXVM_PROFILE", "1", 1);
  setenv("PTXVM_REPORT_DIR", folder, 1);
  if (watch->json) dup2(STDERR_FILENO, STDOUT_FILENO);
}

// Ctrl-C reaches the child by itself, and this process then still has its folder to remove.
static int wait_for(pid_t child) {
  int status = 0;
  signal(SIGINT, SIG_IGN);
  signal(SIGQUIT, SIG_IGN);
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFSIGNALED(status) ? SIGNAL_EXIT_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static ptxvm_status show_file(const exec_watch *watch, const char *path) {
  const char *suffix = strrchr(path, '.') + 1;
  bool is_page = watch->flags.html_path && strcmp(suffix, "html") == 0;
  if (!is_page && strcmp(suffix, watch->json ? "json" : "txt") != 0) return PTXVM_OK;
  char *text;
  size_t size;
  TRY(file_read(path, MOST_REPORT_BYTES, &text, &size));
  ptxvm_status status = is_page ? file_write(watch->flags.html_path, text, size) : PTXVM_OK;
  if (!is_page) fprintf(watch->json ? stdout : stderr, "%s%s", text, watch->json ? "\n" : "");
  mem_free(text);
  return status;
}

// Shows and removes the reports, and gives the exit code.
static int collect(const exec_watch *watch, const char *folder, int program_code) {
  glob_t files = {0};
  char *pattern = mem_format("%s/*.*", folder);
  if (pattern) glob(pattern, 0, NULL, &files);
  mem_free(pattern);
  int code = program_code;
  for (size_t i = 0; i < files.gl_pathc; i++) {
    const char *path = files.gl_pathv[i];
    bool has_findings = strcmp(strrchr(path, '.'), ".found") == 0;
    if (cli_report(show_file(watch, path)) != CLI_OK || has_findings) code = CLI_FAILURE;
    unlink(path);
  }
  if (files.gl_pathc == 0)
    cli_note("there is no report: the program did not use CUDA, or did not reach exit()");
  globfree(&files);
  return code;
}

int exec_watched(const exec_watch *watch, const char *program, char **arguments) {
  char folder[PATH_MAX];
  ptxvm_status status = make_temporary_folder(folder);
  if (status != PTXVM_OK) return cli_report(status);
  pid_t parent = getpid();
  pid_t child = fork();
  if (child == 0) {
    start_child(watch, folder, parent);
    _exit(exec_become(program, arguments));
  }
  int code = child < 0 ? cli_fail("cannot start the program: %s", strerror(errno))
                       : collect(watch, folder, wait_for(child));
  rmdir(folder);
  return code;
}
