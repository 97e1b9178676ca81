// Reads the first error out of what NVRTC, ptxas and the linker print:
//
//   k.cu(3): error: identifier "y" is undefined
//       x = y;
//           ^
//   ptxas k.ptx, line 12; error   : Unknown symbol 'q'
//   error   : Undefined reference to 'f' in 'k.cu'
#include "loader/jit/diagnostics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "loader/image/demangle.h"
#include "loader/jit/std_headers.h"

enum { LINE_BYTES = 1024, ECHO_INDENT = 2 };

static const char *next_line(const char *line) {
  const char *end = strchr(line, '\n');
  return end ? end + 1 : line + strlen(line);
}

static void copy_line(const char *line, char copy[LINE_BYTES]) {
  snprintf(copy, LINE_BYTES, "%.*s", (int)strcspn(line, "\r\n"), line);
}

static bool reports_error(const char *line) {
  static const char *const SIGNS[] = {"error:", "error #", "error   :", "fatal   :", "ERROR"};
  if (line[0] == ' ' || strstr(line, "): warning")) return false; // Echoed source is indented.
  for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
    if (strstr(line, SIGNS[i])) return true;
  return false;
}

// The log's first error, or else its first line.
static const char *first_error(const char *log) {
  char copy[LINE_BYTES];
  for (const char *line = log; *line; line = next_line(line)) {
    copy_line(line, copy);
    if (reports_error(copy)) return line;
  }
  return log;
}

static uint32_t caret_column(const char *error_line) {
  const char *caret_line = next_line(next_line(error_line));
  size_t indent = strspn(caret_line, " \t");
  return caret_line[indent] == '^' && indent >= ECHO_INDENT ? (uint32_t)indent - ECHO_INDENT + 1
                                                            : 0;
}

// Cuts "file(line): ..." or "ptxas file, line N; ..." down to the file, and gives the line or 0.
static uint32_t split_position(char *text, const char **file) {
  char *end = strstr(text, "): ");
  char *opening = end ? memrchr(text, '(', (size_t)(end - text)) : NULL;
  char *comma = strstr(text, ", line ");
  if (!opening && !comma) return 0;
  *file = opening || !strchr(text, ' ') ? text : strchr(text, ' ') + 1;
  const char *number = opening ? opening + 1 : comma + strlen(", line ");
  *(opening ? opening : comma) = '\0';
  return (uint32_t)strtoul(number, NULL, 10);
}

// A linker names symbols as they are stored. NULL if the line quotes none.
static char *demangle_quoted(const char *line) {
  const char *quote = strstr(line, "'_Z");
  if (!quote) return NULL;
  char symbol[LINE_BYTES];
  snprintf(symbol, sizeof symbol, "%.*s", (int)strcspn(quote + 1, "'"), quote + 1);
  return image_demangle(symbol);
}

static void record_without_position(const char *summary, const char *line) {
  const char *label_end =
      strstr(line, "   : "); // "error   : " says nothing that the summary does not.
  char *name = demangle_quoted(line);
  error_record(PTXVM_ERROR_COMPILE, "%s%s%s%s%s", summary, line[0] ? ": " : "",
               label_end ? label_end + strlen("   : ") : line, name ? "; that is " : "",
               name ? name : "");
  mem_free(name);
}

ptxvm_status jit_fail_with_log(const char *summary, const char *log) {
  const char *first = first_error(log);
  char message[LINE_BYTES];
  char position[LINE_BYTES];
  copy_line(first, message);
  copy_line(first, position);
  const char *file = NULL;
  uint32_t line = split_position(position, &file);
  if (line > 0) {
    error_record(PTXVM_ERROR_COMPILE, "%s", message);
    error_attach_position(file, line, caret_column(first));
  } else {
    record_without_position(summary, message);
  }
  error_attach_log(log);
  return PTXVM_ERROR_COMPILE;
}

// x.h(46): warning #47-D: incompatible redefinition of macro "INT_MAX" (declared at line 2 of
// limits.h)
static bool redefines_stand_in(const char *line) {
  char copy[LINE_BYTES];
  copy_line(line, copy);
  char *header = strrchr(copy, ' ');
  if (!header || !strstr(copy, "): warning #47-D")) return false;
  header[strcspn(header, ")")] = '\0';
  const char *slash = strrchr(header, '/');
  return jit_std_header_find((slash ? slash : header) + 1) >= 0;
}

// A diagnostic ends with an empty line.
static const char *after_paragraph(const char *line) {
  const char *end = strstr(line, "\n\n");
  return end ? end + 2 : line + strlen(line);
}

void jit_log_drop_redefinitions(char *log) {
  static const char REMARK[] = "Remark: The warnings can be suppressed";
  if (!strstr(log, "#47-D")) return;
  char *to = log;
  bool just_dropped = false;
  for (const char *line = log; *line;) {
    just_dropped =
        redefines_stand_in(line) || (just_dropped && strncmp(line, REMARK, strlen(REMARK)) == 0);
    const char *next = just_dropped ? after_paragraph(line) : next_line(line);
    if (!just_dropped) to = (char *)memmove(to, line, (size_t)(next - line)) + (next - line);
    line = next;
  }
  *to = '\0';
}
