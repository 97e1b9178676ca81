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
#include "base/ledger.h"
#include "base/mem.h"
#include "base/path.h"
#include "tools/exec/exec.h"
#include "tools/nvcc.h"
#include "tools/sarif.h"

enum { MOST_REPORT_BYTES = 1 << 30, SIGNAL_EXIT_BASE = 128 };

static void start_child(const exec_watch *watch, const char *folder, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) _exit(CLI_FAILURE);
  if (watch->flags.tools.check) setenv("PTXVM_CHECK", "1", 1);
  if (watch->flags.tools.profile) setenv("PTXVM_PROFILE", "1", 1);
  if (watch->flags.first_nan) setenv("PTXVM_FIRST_NAN", "1", 1);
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

// The reports of all the processes.
typedef struct harvest {
  char **jsons;
  size_t count;
  size_t capacity;
  bool has_findings;
  bool has_failed;
} harvest;

// One summary follows them all, so each one's own is left out.
static void show_text(char *text) {
  for (char *rest = text; rest != NULL && *rest != '\0';) {
    const char *line = strsep(&rest, "\n");
    if (strncmp(line, "check: ", strlen("check: ")) != 0) fprintf(stderr, "%s\n", line);
  }
}

static ptxvm_status take_file(const exec_watch *watch, const char *path, harvest *all) {
  const char *suffix = strrchr(path, '.') + 1;
  char *text;
  size_t size;
  TRY(file_read(path, MOST_REPORT_BYTES, &text, &size));
  ptxvm_status status = PTXVM_OK;
  all->has_findings |= strcmp(suffix, "found") == 0;
  if (strcmp(suffix, "txt") == 0 && !watch->json) show_text(text);
  if (strcmp(suffix, "html") == 0 && watch->flags.html_path)
    status = file_write(watch->flags.html_path, text, size);
  if (strcmp(suffix, "json") == 0) {
    if (watch->json) printf("%s\n", text);
    status = mem_reserve(&all->jsons, &all->capacity, all->count + 1, sizeof text);
    if (status == PTXVM_OK) all->jsons[all->count++] = text;
    if (status == PTXVM_OK) return status;
  }
  mem_free(text);
  return status;
}

// Shows and removes the reports.
static void collect(const exec_watch *watch, const char *folder, harvest *all) {
  glob_t files = {0};
  char pattern[PATH_MAX];
  all->has_failed = !path_join(pattern, folder, "*.*");
  if (!all->has_failed) glob(pattern, 0, NULL, &files);
  for (size_t i = 0; i < files.gl_pathc; i++) {
    all->has_failed |= cli_report(take_file(watch, files.gl_pathv[i], all)) != CLI_OK;
    unlink(files.gl_pathv[i]);
  }
  globfree(&files);
}

// Says why "no findings" would not mean that there are none, if that is so.
static void explain_gaps(const exec_watch *watch, const ledger *book, const harvest *all,
                         strbuf *why) {
  const _Atomic uint64_t *counts = book->counts;
  if (counts[LEDGER_FAILED_STARTS] != 0) {
    strbuf_printf(why, "a process could not start CUDA (%.1000s)", book->reason);
  } else if (counts[LEDGER_LOST_REPORTS] != 0) {
    strbuf_printf(why, "a report was lost (%.1000s)", book->reason);
  } else if (all->has_failed || (counts[LEDGER_FINDINGS] != 0 && !all->has_findings)) {
    strbuf_puts(why, "a report was lost");
  } else if (counts[LEDGER_UNCHECKED] != 0) {
    strbuf_puts(why,
                "a launch went unchecked: it was refused or too large, or did not run to its end");
  } else if (counts[LEDGER_CHECKED] == 0 && watch->requires_launch) {
    strbuf_puts(why, "no kernel was launched, and --require-launch asks for one");
  }
}

// Returns whether the check passed.
static bool sum_up(const exec_watch *watch, const ledger *book, const harvest *all) {
  const check_totals totals = {book->counts[LEDGER_FINDINGS], book->counts[LEDGER_SUPPRESSED],
                               book->counts[LEDGER_CHECKED], book->counts[LEDGER_UNCHECKED]};
  strbuf why = {0};
  strbuf summary = {0};
  explain_gaps(watch, book, all, &why);
  bool is_whole = why.length == 0 && !why.failed;
  if (!is_whole) cli_note("%s", strbuf_text(&why));
  if (is_whole && totals.checked == 0)
    cli_note("warning: no kernel was launched, so none was checked");
  check_append_summary(&summary, &totals, is_whole);
  if (!watch->json && (totals.checked != 0 || all->count != 0 || !is_whole))
    fputs(strbuf_text(&summary), stderr);
  const char *sarif = watch->flags.sarif_path;
  bool is_written =
      !sarif || cli_report(sarif_write(sarif, (const char *const *)all->jsons, all->count,
                                       is_whole ? NULL : strbuf_text(&why))) == CLI_OK;
  strbuf_free(&why);
  strbuf_free(&summary);
  return is_whole && is_written && totals.findings == 0 && !all->has_findings;
}

static int conclude(const exec_watch *watch, const char *folder, const ledger *book, int code) {
  harvest all = {0};
  collect(watch, folder, &all);
  if (all.count == 0 && watch->flags.tools.profile)
    cli_note("there is no report: the program did not use CUDA, or did not reach exit()");
  bool passes = watch->flags.tools.check ? sum_up(watch, book, &all) : !all.has_failed;
  passes &= !all.has_findings;
  for (size_t i = 0; i < all.count; i++) mem_free(all.jsons[i]);
  mem_free(all.jsons);
  return passes ? code : CLI_FAILURE;
}

int exec_watched(const exec_watch *watch, const char *program, char **arguments) {
  char folder[PATH_MAX];
  ledger *book = NULL;
  ptxvm_status status = ledger_create(&book);
  if (status == PTXVM_OK) status = make_temporary_folder(folder);
  if (status != PTXVM_OK) return cli_report(status);
  pid_t parent = getpid();
  pid_t child = fork();
  if (child == 0) {
    start_child(watch, folder, parent);
    _exit(exec_become(program, arguments));
  }
  int code = child < 0 ? cli_fail("cannot start the program: %s", strerror(errno))
                       : conclude(watch, folder, book, wait_for(child));
  rmdir(folder);
  return code;
}
