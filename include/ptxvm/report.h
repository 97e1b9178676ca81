// Watches kernels on the built-in machine, which sees every access of every thread, and reports
// their bugs (<ptxvm/check.h>) and their exact costs (<ptxvm/profile.h>).
//
//   ptxvm_report_begin(context, &(ptxvm_report_options){.check = true}, &report);
//   ... launches ...
//   ptxvm_report_end(report);
//   ptxvm_report_format(report, PTXVM_REPORT_TEXT, &text);
//
// Compile with `line_info` to get CUDA source lines. All of it is thread-safe.
#ifndef PTXVM_REPORT_H
#define PTXVM_REPORT_H

#include <ptxvm/driver.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ptxvm_report {
  uint64_t bits;
} ptxvm_report;

// At least one must be set.
typedef struct ptxvm_report_options {
  size_t size;
  bool check;
  bool profile;
} ptxvm_report_options;

// Waits for the context's work, then watches all that the machine runs, in any context. One report
// watches at a time. A context on a GPU gives PTXVM_ERROR_UNSUPPORTED. The caller releases the
// report, which may outlive the context.
PTXVM_API ptxvm_status ptxvm_report_begin(ptxvm_context context,
                                          const ptxvm_report_options *options,
                                          ptxvm_report *report);

// Waits for the context's work, and stops watching. It succeeds after a kernel fault too. Memory
// that was allocated since the beginning and is not yet freed counts as leaked.
PTXVM_API ptxvm_status ptxvm_report_end(ptxvm_report report);

typedef enum ptxvm_report_form {
  PTXVM_REPORT_TEXT = 0,
  PTXVM_REPORT_JSON = 1, // One object, on one line.
  PTXVM_REPORT_HTML = 2, // One self-contained page.
} ptxvm_report_form;

// Writes out a report that has ended. The text lasts until the report is released.
PTXVM_API ptxvm_status ptxvm_report_format(ptxvm_report report, ptxvm_report_form form,
                                           const char **text);

// Ends the report, if need be, and frees it.
PTXVM_API ptxvm_status ptxvm_report_release(ptxvm_report report);

#ifdef __cplusplus
}
#endif

#endif
