// Source beside PTX, each line shaded by its cost, with a picture under each line that touches
// memory.
#include "vm/observe/profile/page.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

enum { MOST_SOURCE_BYTES = 16 << 20, LONGEST_GAP_SHOWN = 8, MOST_PTX_SHOWN_OPEN = 8 };

// A source file, read forwards.
typedef struct listing {
  const char *path;
  char *text; // NULL if it cannot be read.
  const char *at;
  uint32_t line; // Of `at`.
} listing;

static void open_listing(listing *source, const char *path) {
  mem_free(source->text);
  *source = (listing){.path = path, .at = "", .line = 1};
  struct stat info;
  size_t size;
  if (stat(path, &info) != 0 || !S_ISREG(info.st_mode)) return;
  if (file_read(path, MOST_SOURCE_BYTES, &source->text, &size) == PTXVM_OK)
    source->at = source->text + text_bom_length(source->text, size);
}

static void append_source_line(strbuf *out, listing *source, uint32_t line) {
  for (; source->line < line && *source->at; source->line++) {
    source->at += strcspn(source->at, "\r\n");
    source->at += strncmp(source->at, "\r\n", 2) == 0 ? 2 : *source->at != '\0';
  }
  char *text = mem_strndup(source->at, strcspn(source->at, "\r\n"));
  out->failed |= !text;
  strbuf_printf(out, "<td class=number>%" PRIu32 "<td class=source><code>", line);
  text_append_html(out, text ? text : "");
  strbuf_puts(out, "</code>");
  mem_free(text);
}

static void append_ptx(strbuf *out, const instruction_record *first, size_t count) {
  bool folded = count > MOST_PTX_SHOWN_OPEN;
  strbuf_puts(out, "<td class=ptx>");
  if (folded) strbuf_printf(out, "<details><summary>%zu PTX instructions</summary>", count);
  for (size_t i = 0; i < count; i++) {
    strbuf_printf(out, "<code title=\"PTX line %" PRIu32 ", executed by %" PRIu64 " warps\">",
                  first[i].ptx_line, first[i].counts.executed);
    text_append_html(out, first[i].text);
    strbuf_puts(out, "</code>");
  }
  if (folded) strbuf_puts(out, "</details>");
}

static void append_pictures(strbuf *out, const instruction_record *first, size_t count) {
  const worst_access *worst[TRAFFIC_KINDS] = {NULL};
  for (size_t i = 0; i < count; i++)
    if (first[i].worst && access_is_worse(first[i].worst, worst[first[i].worst->kind]))
      worst[first[i].worst->kind] = first[i].worst;
  for (int kind = 0; kind < TRAFFIC_KINDS; kind++) {
    if (!worst[kind]) continue;
    traffic cost = worst[kind]->cost;
    const char *unit = kind < SHARED_LOAD ? "sector" : "turn";
    strbuf_printf(out,
                  "<details class=%s><summary>%s, worst warp: %" PRIu32 " %s%s, at best %" PRIu32
                  "</summary>",
                  cost.actual > cost.ideal ? "wasteful open" : "fine",
                  traffic_kind_name((traffic_kind)kind), cost.actual, unit,
                  cost.actual == 1 ? "" : "s", cost.ideal);
    page_append_picture(worst[kind], out);
    strbuf_puts(out, "</details>");
  }
}

static uint64_t cost_of(const instruction_record *first, size_t count, event_counts *sum) {
  *sum = (event_counts){0};
  for (size_t i = 0; i < count; i++) event_counts_add(sum, &first[i].counts);
  uint64_t cost = sum->executed;
  for (int kind = 0; kind < TRAFFIC_KINDS; kind++) cost += sum->traffic[kind].actual;
  return cost;
}

// A source line with its instructions or, with no `source`, one instruction.
static void append_row(strbuf *out, const kernel_record *kernel, listing *source,
                       const instruction_record *first, size_t count) {
  event_counts sum;
  double share =
      (double)cost_of(first, count, &sum) / (double)max_u64(counts_cost(kernel->view.counts), 1);
  unsigned tenths = (unsigned)(1000 * share + 0.5); // As integers, the locale has no say.
  uint64_t lanes = 10 * sum.lanes / max_u64(sum.executed, 1);
  strbuf_printf(out, "<tr class=ran style=\"--cost:%u\">", tenths);
  if (source)
    append_source_line(out, source, first->line);
  else
    strbuf_printf(out, "<td class=number>%" PRIu32 "<td class=source>", first->ptx_line);
  append_pictures(out, first, count);
  strbuf_printf(out,
                "<td class=figure>%u.%u%%<td class=figure>%" PRIu64 "<td class=figure>%" PRIu64
                ".%" PRIu64 "<td class=figure>%" PRIu64,
                tenths / 10, tenths % 10, sum.executed, lanes / 10, lanes % 10, sum.divergent);
  append_ptx(out, first, count);
  strbuf_putc(out, '\n');
}

static void append_file_heading(strbuf *out, const listing *source) {
  strbuf_puts(out, "<tr class=file><th colspan=7>");
  text_append_html(out, source->path[0] ? source->path : "PTX with no line information");
  strbuf_puts(out, source->path[0] && !source->text ? " (the source was not found)\n" : "\n");
}

// The lines that did not run, since the last that was shown.
static void append_gap(strbuf *out, listing *source, uint32_t shown, uint32_t next) {
  uint32_t from = next - shown <= LONGEST_GAP_SHOWN ? shown + 1 : next;
  for (uint32_t line = from; source->text && line < next; line++) {
    strbuf_puts(out, "<tr>");
    append_source_line(out, source, line);
    strbuf_puts(out, "<td colspan=5>\n");
  }
}

static void append_listing(strbuf *out, const kernel_record *kernel) {
  listing source = {0};
  uint32_t shown = 0;
  strbuf_puts(out, "<table><thead><tr><th>line<th>source<th>cost<th>instructions<th>lanes"
                   "<th>divergent<th>PTX</thead>\n");
  for (const line_record *line = kernel->lines; line < kernel->lines + kernel->view.line_count;
       line++) {
    if (!source.path || strcmp(source.path, line->view.file) != 0) {
      open_listing(&source, line->view.file);
      append_file_heading(out, &source);
      shown = 0;
    }
    append_gap(out, &source, shown, line->view.line);
    shown = line->view.line;
    if (shown) append_row(out, kernel, &source, line->instructions, line->instruction_count);
    for (size_t i = 0; !shown && i < line->instruction_count; i++)
      append_row(out, kernel, NULL, &line->instructions[i], 1);
  }
  strbuf_puts(out, "</table>\n");
  mem_free(source.text);
}

void page_append_kernel(const kernel_record *kernel, strbuf *out) {
  const ptxvm_profile_counts *counts = kernel->view.counts;
  strbuf_puts(out, "<section><h2>");
  text_append_html(out, kernel->view.name);
  strbuf_printf(out,
                "</h2>\n<dl><div><dt>launches<dd>%" PRIu64 "</div><div><dt>instructions<dd>%" PRIu64
                "</div><div><dt>divergent branches<dd>%" PRIu64 " of %" PRIu64
                "</div><div><dt>global sectors<dd>%" PRIu64 ", at best %" PRIu64
                "</div><div><dt>bank conflicts<dd>%" PRIu64 "</div><div><dt>barriers<dd>%" PRIu64
                "</div></dl>\n<p class=estimate>",
                kernel->view.launches, counts->instructions, counts->divergent_branches,
                counts->branches, counts->global_sectors, counts->ideal_global_sectors,
                counts->bank_conflicts, counts->barriers);
  text_append_html(out, kernel->view.estimate);
  strbuf_puts(out, "</p>\n<ol class=findings>");
  for (size_t i = 0; i < kernel->view.finding_count; i++) {
    strbuf_puts(out, "<li>");
    text_append_html(out, kernel->view.findings[i]);
  }
  strbuf_puts(out, "</ol>\n");
  append_listing(out, kernel);
  strbuf_puts(out, "</section>\n");
}
