// --check, --profile and --html, which `run` and `exec` share.
#ifndef TOOLS_WATCHING_H
#define TOOLS_WATCHING_H

#include <ptxvm/report.h>

#include "tools/cli.h"

// clang-format off
#define WATCHING_FLAGS \
  {"check", 0, NULL, "find bad accesses, races and leaks, on the built-in machine", false}, \
  {"suppressions", 0, "FILE", "leave out the findings that FILE lists as KIND:PATTERN", false}, \
  {"sarif", 0, "FILE", "write the findings as SARIF; implies --check", false}, \
  {"profile", 0, NULL, "count each line's instructions and memory traffic, likewise", false}, \
  {"html", 0, "FILE", "write the report as a page; alone, it implies --profile", false}
#define FIRST_NAN_FLAG \
  {"first-nan", 0, NULL, "say where the first NaN or infinity that is stored arose", false}
// clang-format on

typedef struct watching {
  ptxvm_report_options tools;
  const char *html_path; // Or NULL, as is the next.
  const char *sarif_path;
  bool first_nan;
} watching;

watching watching_read(const cli_args *args);

static inline bool watching_is_on(const watching *watch) {
  return watch->tools.check || watch->tools.profile;
}

#endif
