// Reads bounds, compares kernels with them, and words the breaches.
#include "tools/inspect/limits.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static bool read_bound(const figure *which, const char *text, uint64_t *bound) {
  char digits[24];
  const size_t length = strcspn(text, "%");
  if (strcmp(which->name, "occupancy") != 0 || strcmp(text + length, "%") != 0)
    return text_to_bytes(text, bound);
  return snprintf(digits, sizeof digits, "%.*s", (int)length, text) < (int)sizeof digits &&
         text_to_u64(digits, bound);
}

bool limits_read(const cli_args *args, limits *set) {
  *set = (limits){.has_gpu = cli_flag(args, "for")};
  for (size_t i = 0; i < FIGURE_COUNT; i++) set->bounds[i] = PTXVM_UNKNOWN;
  size_t cursor = 0;
  for (const char *text; (text = cli_next_value(args, "limit", &cursor));) {
    size_t length = strcspn(text, "=");
    const figure *which = figure_read(args, "limit", text, length);
    uint64_t bound = 0;
    if (!which) return false;
    if (!text[length] || !read_bound(which, text + length + 1, &bound) || bound > INT64_MAX) {
      cli_usage_error(args, "--limit takes FIGURE=NUMBER, such as registers=64, not '%s'", text);
      return false;
    }
    set->bounds[which - figures] = (int64_t)bound;
    set->is_any = true;
  }
  return true;
}

bool limits_read_growth(const cli_args *args, limits *set) {
  const char *list = cli_value(args, "fail-on-growth");
  *set = (limits){.is_any = list != NULL};
  for (size_t i = 0; i < FIGURE_COUNT; i++)
    set->bounds[i] = list && !list[0] && figures[i].label ? 0 : PTXVM_UNKNOWN;
  while (list && *list) {
    size_t length = strcspn(list, ",");
    const figure *which = figure_read(args, "fail-on-growth", list, length);
    if (!which) return false;
    set->bounds[which - figures] = 0;
    list += length + (list[length] == ',');
  }
  return true;
}

static void begin_breach(strbuf *out, const ptxvm_artifact_image *image,
                         const ptxvm_artifact_function *kernel, const figure *which) {
  image_title_append(out, image);
  strbuf_puts(out, ": ");
  text_append_printable(out, kernel->demangled);
  strbuf_printf(out, ": %s ", which->name);
}

static const char *why_unknown(const ptxvm_artifact_image *image, const figure *which) {
  if (strcmp(image->kind, "ptx") == 0)
    return "until the PTX is compiled; --arch does that for a PTX file";
  if (image->relocatable) return "until the code is linked";
  if (strcmp(which->name, "stack") == 0) return "with recursion";
  if (strcmp(which->name, "spills") == 0) return "for a stack that ptxas before 12.9 laid out";
  return which->is_least ? "without --block" : "for this architecture";
}

static void check_kernel(const limits *set, const ptxvm_artifact_image *image,
                         const ptxvm_artifact_function *kernel, strbuf *out) {
  for (const figure *which = figures; which < figures + FIGURE_COUNT; which++) {
    int64_t bound = set->bounds[which - figures];
    int64_t value = figure_of(which, kernel);
    bool is_within = which->is_least ? value >= bound : value <= bound;
    if (bound == PTXVM_UNKNOWN || (value != PTXVM_UNKNOWN && is_within)) continue;
    begin_breach(out, image, kernel, which);
    if (value == PTXVM_UNKNOWN) {
      strbuf_printf(out, "not known %s\n", why_unknown(image, which));
    } else {
      strbuf_printf(out, "%" PRId64 ", %s the limit of %" PRId64 "\n", value,
                    which->is_least ? "under" : "over", bound);
    }
  }
}

static void end_module(limits *set) {
  if (!set->module_has_cubin) strbuf_puts(&set->breaches, strbuf_text(&set->doubtful));
  set->breaches.failed |= set->doubtful.failed;
  strbuf_clear(&set->doubtful);
  set->module_has_cubin = false;
}

void limits_check(limits *set, const ptxvm_artifact_image *image) {
  if (!set->is_any || (set->has_gpu && !image->selected)) return;
  if (image->module != set->module) end_module(set);
  set->module = image->module;
  bool is_cubin = strcmp(image->kind, "cubin") == 0;
  set->module_has_cubin |= is_cubin;
  set->checked_count += image->kernel_count;
  if (strcmp(image->kind, "ltoir") == 0)
    strbuf_puts(&set->doubtful, "ltoir: its kernels are not known until the code is linked\n");
  for (size_t i = 0; i < image->kernel_count; i++)
    check_kernel(set, image, image->kernels[i], is_cubin ? &set->breaches : &set->doubtful);
}

void limits_check_growth(limits *set, const ptxvm_artifact_change *change) {
  if (!change->before || !change->after) return;
  bool is_text = strcmp(change->after_image->kind, "ptx") == 0;
  for (const figure *which = figures; which < figures + FIGURE_COUNT; which++) {
    int64_t before = figure_of(which, change->before);
    int64_t after = figure_of(which, change->after);
    // The length of PTX text changes with its comments.
    if (set->bounds[which - figures] == PTXVM_UNKNOWN || before == PTXVM_UNKNOWN ||
        (is_text && strcmp(which->name, "code") == 0))
      continue;
    set->checked_count++;
    if (after != PTXVM_UNKNOWN && after <= before) continue;
    begin_breach(&set->breaches, change->after_image, change->after, which);
    if (after == PTXVM_UNKNOWN) {
      strbuf_printf(&set->breaches, "was %" PRId64 ", and is not known %s\n", before,
                    why_unknown(change->after_image, which));
    } else {
      strbuf_printf(&set->breaches, "grew from %" PRId64 " to %" PRId64 "\n", before, after);
    }
  }
}

int limits_conclude(limits *set, const char *path) {
  end_module(set);
  int code = cli_report(strbuf_status(&set->breaches));
  for (const char *line = strbuf_text(&set->breaches); *line;) {
    size_t length = strcspn(line, "\n");
    code = cli_fail("%s: %.*s", path, (int)length, line);
    line += length + (line[length] == '\n');
  }
  if (code == CLI_OK && set->is_any && set->checked_count == 0)
    code = cli_fail("%s: no kernel has such a figure to check", path);
  strbuf_free(&set->breaches);
  strbuf_free(&set->doubtful);
  return code;
}
