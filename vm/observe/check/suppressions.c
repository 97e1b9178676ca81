// Reads a file of suppressions, and matches findings against it.
#include "vm/observe/check/suppressions.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"

enum { MOST_BYTES = 1 << 20 };

const char *check_kind_name(ptxvm_finding_kind kind) {
  static const char *const names[] = {
      [PTXVM_FINDING_OUT_OF_BOUNDS] = "out-of-bounds",
      [PTXVM_FINDING_MISALIGNED] = "misaligned",
      [PTXVM_FINDING_USE_AFTER_FREE] = "use-after-free",
      [PTXVM_FINDING_INVALID_FREE] = "invalid-free",
      [PTXVM_FINDING_LEAK] = "leak",
      [PTXVM_FINDING_UNINITIALIZED_READ] = "uninitialized-read",
      [PTXVM_FINDING_RACE] = "race",
      [PTXVM_FINDING_BARRIER_DIVERGENCE] = "barrier-divergence",
      [PTXVM_FINDING_WARP_MASK] = "warp-mask",
      [PTXVM_FINDING_MBARRIER_BYTES] = "mbarrier-bytes",
      [PTXVM_FINDING_HOST_ACCESS] = "host-access",
      [PTXVM_FINDING_IGNORED_ERROR] = "ignored-error",
  };
  return (size_t)kind < COUNT_OF(names) ? names[kind] : NULL;
}

static char *trimmed(char *text) {
  while (isspace((unsigned char)*text)) text++;
  for (size_t end = strlen(text); end > 0 && isspace((unsigned char)text[end - 1]);)
    text[--end] = '\0';
  return text;
}

static ptxvm_status add(check_suppressions *to, char *line, const char *path, unsigned number) {
  char *colon = strchr(line, ':');
  if (colon != NULL) *colon = '\0';
  check_suppression added = {.pattern = colon != NULL ? trimmed(colon + 1) : ""};
  if (added.pattern[0] == '\0') {
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "%s:%u: a suppression is KIND:PATTERN, such as race:my_kernel", path, number);
  }
  const char *name = trimmed(line);
  for (int kind = 1; check_kind_name(kind) != NULL; kind++) {
    if (strcmp(name, check_kind_name(kind)) == 0) added.kind = kind;
  }
  if (added.kind == 0 && strcmp(name, "*") != 0) {
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "%s:%u: there is no kind of finding called '%.64s'", path, number, name);
  }
  TRY(mem_reserve(&to->items, &to->capacity, to->count + 1, sizeof added));
  to->items[to->count++] = added;
  return PTXVM_OK;
}

ptxvm_status check_read_suppressions(const char *path, check_suppressions *suppressions) {
  size_t size = 0;
  TRY(file_read(path, MOST_BYTES, &suppressions->text, &size));
  if (strlen(suppressions->text) != size) {
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s is not UTF-8 text", path);
  }
  text_mend_line_ends(suppressions->text);
  char *rest = suppressions->text + text_bom_length(suppressions->text, size);
  for (unsigned number = 1; rest != NULL; number++) {
    char *line = trimmed(strsep(&rest, "\n"));
    if (line[0] != '\0' && line[0] != '#') TRY(add(suppressions, line, path, number));
  }
  return PTXVM_OK;
}

void check_free_suppressions(check_suppressions *suppressions) {
  mem_free(suppressions->text);
  mem_free(suppressions->items);
  *suppressions = (check_suppressions){0};
}

// A pattern that ends in a digit does not match the start of a longer number.
static bool occurs(const char *pattern, const char *text) {
  const char *end = text + strlen(text);
  while (*pattern != '\0') {
    size_t length = strcspn(pattern, "*");
    bool ends_number = pattern[length] == '\0' && isdigit((unsigned char)pattern[length - 1]);
    const char *found = memmem(text, (size_t)(end - text), pattern, length);
    if (found == NULL) return false;
    bool is_partial = ends_number && isdigit((unsigned char)found[length]);
    text = found + (is_partial ? 1 : length);
    if (!is_partial) pattern += length + (pattern[length] == '*');
  }
  return true;
}

static bool occurs_at(const char *pattern, const ptxvm_finding_site *site) {
  char place[PATH_MAX];
  if (site == NULL) return false;
  snprintf(place, sizeof place, "%s:%" PRIu32, site->source_file, site->source_line);
  return occurs(pattern, site->task) || (site->source_line != 0 && occurs(pattern, place));
}

bool check_is_suppressed(const check_suppressions *suppressions, const ptxvm_finding *finding) {
  // Thrust's set operations compare the keys past the end of a tile, and then ignore the outcome.
  static const check_suppression known = {PTXVM_FINDING_UNINITIALIZED_READ,
                                          "__set_operations*SetOpAgent"};
  for (size_t i = 0; i <= suppressions->count; i++) {
    const check_suppression *each = i < suppressions->count ? &suppressions->items[i] : &known;
    // Only the message says which leak or error it is.
    bool is_hosts = finding->kernel[0] == '\0';
    if ((each->kind == 0 || each->kind == finding->kind) &&
        (occurs(each->pattern, is_hosts ? finding->message : finding->kernel) ||
         occurs_at(each->pattern, finding->site) || occurs_at(each->pattern, finding->other))) {
      return true;
    }
  }
  return false;
}
