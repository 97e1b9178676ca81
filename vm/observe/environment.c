// Delivers the environment's report.
#include "vm/observe/environment.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/watching.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static ptxvm_status write_in_folder(const char *folder, const char *suffix, const strbuf *text) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%d.%s", folder, (int)getpid(), suffix);
  return file_write(path, strbuf_text(text), text->length);
}

// With no folder, it goes to stderr.
static ptxvm_status write_form(const vm_report *report, ptxvm_report_form form, const char *folder,
                               const char *suffix) {
  strbuf text = {0};
  vm_report_append(report, form, &text);
  ptxvm_status status = strbuf_status(&text);
  if (status == PTXVM_OK && folder) status = write_in_folder(folder, suffix, &text);
  if (status == PTXVM_OK && !folder) fputs(strbuf_text(&text), stderr);
  strbuf_free(&text);
  return status;
}

static ptxvm_status write_all(const vm_report *report, const char *folder) {
  TRY(write_form(report, PTXVM_REPORT_TEXT, folder, "txt"));
  if (!folder) return PTXVM_OK;
  if (report->checker && vm_checker_count(report->checker))
    TRY(write_in_folder(folder, "found", &(strbuf){0}));
  TRY(write_form(report, PTXVM_REPORT_JSON, folder, "json"));
  return write_form(report, PTXVM_REPORT_HTML, folder, "html");
}

// Returns whether there are new findings. Call it with NULL before the next checker.
static bool update_ledger(vm_checker *checker) {
  static check_totals entered;
  const check_totals before = entered;
  entered = checker != NULL ? vm_checker_totals(checker) : (check_totals){0};
  if (checker == NULL) return false;
  ledger_add(LEDGER_FINDINGS, (int64_t)(entered.findings - before.findings));
  ledger_add(LEDGER_SUPPRESSED, (int64_t)(entered.suppressed - before.suppressed));
  ledger_add(LEDGER_CHECKED, (int64_t)(entered.checked - before.checked));
  ledger_add(LEDGER_UNCHECKED, (int64_t)(entered.unchecked - before.unchecked));
  return entered.findings != before.findings;
}

void vm_report_publish(vm_checker *checker) {
  pthread_mutex_lock(&lock);
  const char *folder = update_ledger(checker) ? setting_text("PTXVM_REPORT_DIR") : NULL;
  if (folder && write_all(&(vm_report){.checker = checker}, folder) != PTXVM_OK) {
    ledger_fail(LEDGER_LOST_REPORTS, ptxvm_last_error()->message);
  }
  pthread_mutex_unlock(&lock);
}

void vm_report_deliver(vm_report *report) {
  const char *folder = setting_text("PTXVM_REPORT_DIR");
  fflush(stdout);
  pthread_mutex_lock(&lock);
  ptxvm_status status = vm_report_finish(report);
  update_ledger(report->checker);
  update_ledger(NULL);
  if (status == PTXVM_OK) status = write_all(report, folder);
  if (status != PTXVM_OK) {
    ledger_fail(LEDGER_LOST_REPORTS, ptxvm_last_error()->message);
    fprintf(stderr, "ptxvm: cannot make the report: %s\n", ptxvm_last_error()->message);
    if (report->checker) (void)write_all(&(vm_report){.checker = report->checker}, NULL);
  }
  pthread_mutex_unlock(&lock);
}
