// Runs the two tools as one, and puts their output together.
#include "vm/observe/report.h"

#include "base/error.h"
#include "base/text.h"
#include "vm/observe/style.h"

ptxvm_status vm_report_open(vm_report *report, bool check, bool profile) {
  *report = (vm_report){0};
  if (check) TRY(vm_checker_create(&report->checker));
  if (profile) TRY(vm_profiler_create(&report->profiler));
  return PTXVM_OK;
}

void vm_report_close(vm_report *report) {
  vm_checker_destroy(report->checker);
  vm_profiler_destroy(report->profiler);
  *report = (vm_report){0};
}

void vm_report_watch_memory(vm_report *report, vm_memory *memory) {
  if (!report->checker) return;
  for (vm_region region = {0}; vm_memory_next(memory, region.address + 1, &region);)
    vm_checker_adopt(report->checker, &region);
  vm_memory_observe(memory, vm_checker_observer(report->checker));
}

void vm_report_observe(vm_report *report, const vm_kernel *kernel, vm_launch *launch) {
  const vm_observer **next = launch->observers;
  if (report->checker) *next++ = vm_checker_observer(report->checker);
  if (report->profiler) *next = vm_profiler_observer(report->profiler, kernel);
}

ptxvm_status vm_report_launch(vm_report *report, vm_task *task, vm_kernel *kernel,
                              vm_launch *launch, vm_fault *fault) {
  vm_report_observe(&(vm_report){.profiler = report->profiler}, kernel, launch);
  return report->checker ? vm_checker_launch(report->checker, task, kernel, launch, fault)
                         : vm_kernel_launch(kernel, launch, fault);
}

ptxvm_status vm_report_finish(vm_report *report) {
  if (report->checker) TRY(vm_checker_finish(report->checker));
  if (report->profiler) TRY(vm_profiler_finish(report->profiler));
  return PTXVM_OK;
}

static void append_text(const vm_report *report, strbuf *out) {
  if (report->checker) vm_checker_append_text(report->checker, out);
  if (report->checker && report->profiler) strbuf_putc(out, '\n');
  if (report->profiler) profile_append_text(vm_profiler_view(report->profiler), out);
}

static void append_json(const vm_report *report, strbuf *out) {
  strbuf_putc(out, '{');
  if (report->checker)
    vm_checker_append_json(report->checker, out);
  else
    strbuf_puts(out, "\"findings\": null");
  strbuf_puts(out, ", \"profile\": ");
  if (report->profiler)
    profile_append_json(vm_profiler_view(report->profiler), out);
  else
    strbuf_puts(out, "null");
  strbuf_putc(out, '}');
}

static void append_findings_html(vm_checker *checker, strbuf *out) {
  strbuf text = {0};
  vm_checker_append_text(checker, &text);
  strbuf_puts(out, "<section><h2>check</h2><pre>");
  text_append_html(out, strbuf_text(&text));
  strbuf_puts(out, "</pre></section>\n");
  out->failed |= text.failed;
  strbuf_free(&text);
}

static void append_html(const vm_report *report, strbuf *out) {
  strbuf_printf(out,
                "<!doctype html>\n<html lang=en><meta charset=utf-8><title>ptxvm report</title>\n"
                "<meta name=viewport content=\"width=device-width\">\n<style>\n%s</style>\n"
                "<h1>ptxvm report</h1>\n",
                embedded_page_css);
  if (report->checker) append_findings_html(report->checker, out);
  if (report->profiler) vm_profiler_append_html(report->profiler, out);
}

void vm_report_append(const vm_report *report, ptxvm_report_form form, strbuf *out) {
  switch (form) {
  case PTXVM_REPORT_TEXT: append_text(report, out); break;
  case PTXVM_REPORT_JSON: append_json(report, out); break;
  case PTXVM_REPORT_HTML: append_html(report, out); break;
  }
}
