// A profile as text for people, and as JSON.
#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "vm/observe/profile/profiler.h"

static double per(uint64_t total, uint64_t count) {
  return count ? (double)total / (double)count : 0;
}

static void append_row(strbuf *out, const ptxvm_profile_counts *counts) {
  strbuf_printf(out, "  %12" PRIu64 "  %5.1f  %9" PRIu64, counts->instructions,
                per(counts->active_lanes, counts->instructions), counts->divergent_branches);
  if (counts->global_requests)
    strbuf_printf(out, "  %15.1f  %5.1f", per(counts->global_sectors, counts->global_requests),
                  per(counts->ideal_global_sectors, counts->global_requests));
  else
    strbuf_printf(out, "  %15s  %5s", "-", "-");
  strbuf_printf(out, "  %14" PRIu64 "  %8" PRIu64 "  ", counts->bank_conflicts, counts->barriers);
}

static void append_lines(strbuf *out, const ptxvm_kernel_profile *kernel) {
  strbuf_puts(
      out,
      "  instructions  lanes  divergent  sectors/request  ideal  bank conflicts  barriers  line\n");
  for (size_t i = 0; i < kernel->line_count; i++) {
    const ptxvm_line_profile *line = kernel->lines[i];
    const char *slash = strrchr(line->file, '/');
    append_row(out, line->counts);
    text_append_printable(out, slash ? slash + 1 : line->file);
    if (line->line)
      strbuf_printf(out, ":%" PRIu32 "\n", line->line);
    else
      strbuf_puts(out, "(no line information)\n");
  }
  append_row(out, kernel->counts);
  strbuf_puts(out, "total\n");
}

static void append_kernel(strbuf *out, const ptxvm_profile *profile,
                          const ptxvm_kernel_profile *kernel) {
  strbuf_puts(out, "profile of ");
  text_append_printable(out, kernel->name);
  strbuf_printf(out, ", %" PRIu64 " launch%s\n", kernel->launches,
                kernel->launches == 1 ? "" : "es");
  append_lines(out, kernel);
  const char *separator = "\n  instructions: ";
  for (size_t i = 0; i < profile->class_count; i++) {
    if (!kernel->counts->by_class[i]) continue;
    strbuf_printf(out, "%s%" PRIu64 " %s", separator, kernel->counts->by_class[i],
                  profile->class_names[i]);
    separator = ", ";
  }
  strbuf_printf(out, "\n\n  %s", kernel->estimate);
  strbuf_puts(out,
              kernel->finding_count ? "\n\n  What matters most:\n" : "\n\n  Nothing stands out.\n");
  for (size_t i = 0; i < kernel->finding_count; i++) {
    strbuf_puts(out, "  - ");
    text_append_printable(out, kernel->findings[i]);
    strbuf_putc(out, '\n');
  }
}

void profile_append_text(const ptxvm_profile *profile, strbuf *out) {
  if (profile->kernel_count == 0) strbuf_puts(out, "profile: no kernel ran\n");
  for (size_t i = 0; i < profile->kernel_count; i++) {
    if (i) strbuf_putc(out, '\n');
    append_kernel(out, profile, profile->kernels[i]);
  }
}

#define COUNT_MEMBER(name) json_put_u64(out, #name, counts->name)

static void append_json_counts(strbuf *out, const ptxvm_profile *profile,
                               const ptxvm_profile_counts *counts) {
  COUNT_MEMBER(instructions);
  COUNT_MEMBER(active_lanes);
  COUNT_MEMBER(branches);
  COUNT_MEMBER(divergent_branches);
  COUNT_MEMBER(global_requests);
  COUNT_MEMBER(global_sectors);
  COUNT_MEMBER(ideal_global_sectors);
  COUNT_MEMBER(shared_requests);
  COUNT_MEMBER(shared_wavefronts);
  COUNT_MEMBER(bank_conflicts);
  COUNT_MEMBER(barriers);
  json_open(out, "by_class", '{');
  for (size_t i = 0; i < profile->class_count; i++)
    if (counts->by_class[i]) json_put_u64(out, profile->class_names[i], counts->by_class[i]);
  json_close(out, '}');
}

static void append_json_kernel(strbuf *out, const ptxvm_profile *profile,
                               const ptxvm_kernel_profile *kernel) {
  json_open(out, NULL, '{');
  json_put_text(out, "name", kernel->name);
  json_put_text(out, "symbol", kernel->symbol);
  json_put_u64(out, "launches", kernel->launches);
  json_put_real(out, "estimated_seconds", kernel->estimated_seconds);
  json_put_text(out, "limiter", kernel->limiter);
  json_put_text(out, "estimate", kernel->estimate);
  json_put_i64_if(out, "registers", kernel->registers != 0, kernel->registers);
  append_json_counts(out, profile, kernel->counts);
  json_open(out, "lines", '[');
  for (size_t i = 0; i < kernel->line_count; i++) {
    const ptxvm_line_profile *line = kernel->lines[i];
    json_open(out, NULL, '{');
    json_put_text(out, "file", line->line ? line->file : NULL);
    json_put_i64_if(out, "line", line->line != 0, line->line);
    append_json_counts(out, profile, line->counts);
    json_close(out, '}');
  }
  json_close(out, ']');
  json_put_texts(out, "findings", kernel->findings, kernel->finding_count);
  json_close(out, '}');
}

void profile_append_json(const ptxvm_profile *profile, strbuf *out) {
  json_open(out, NULL, '[');
  for (size_t i = 0; i < profile->kernel_count; i++)
    append_json_kernel(out, profile, profile->kernels[i]);
  json_close(out, ']');
}
