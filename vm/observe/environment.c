// Delivers the environment's report.
#include "vm/observe/environment.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/watching.h"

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

static ptxvm_status deliver(vm_report *report) {
  TRY(vm_report_finish(report));
  return write_all(report, setting_text("PTXVM_REPORT_DIR"));
}

void vm_report_save_draft(const vm_report *report) {
  const char *folder = setting_text("PTXVM_REPORT_DIR");
  error_hold(); // The final report will say if the folder cannot be written.
  if (folder) (void)write_all(&(vm_report){.checker = report->checker}, folder);
  error_unhold();
}

void vm_report_deliver(vm_report *report) {
  fflush(stdout);
  if (deliver(report) != PTXVM_OK)
    fprintf(stderr, "ptxvm: cannot make the report: %s\n", ptxvm_last_error()->message);
}
