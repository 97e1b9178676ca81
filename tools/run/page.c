// Adds a picture of each array's differences to the report, with the explanations.
#include "tools/run/page.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/text.h"

enum { MOST_CELLS = 256, PICTURE_PIXELS = 512 };

typedef enum shade { AGREES, SMALL, MIDDLING, LARGE, NOT_FINITE, SHADES } shade;

static const struct {
  const char *colour;
  const char *meaning;
} shades[SHADES] = {
    {"#dde5ec", "agrees"},
    {"#f6c667", "under a thousandth of the largest error"},
    {"#ec7f37", "under a tenth of it"},
    {"#b5172c", "larger"},
    {"#6a2fb5", "NaN or infinite"},
};

// An array of more than two axes is drawn with its leading ones as rows.
typedef struct picture {
  const run_verdict *verdict;
  ptxvm_tolerance tolerance;
  uint64_t rows, columns;
  uint64_t cell_rows, cell_columns;      // The elements in a cell.
  uint64_t height, width;                // In cells.
  double largest;                        // The largest finite error.
  double errors[MOST_CELLS][MOST_CELLS]; // Negative where all agree.
} picture;

static ptxvm_status measure(picture *p) {
  const run_verdict *v = p->verdict;
  ptxvm_dtype dtype = v->argument->array.header.dtype;
  for (uint64_t row = 0; row < p->rows; row++) {
    for (uint64_t x = 0; x < p->width; x++) {
      uint64_t first = row * p->columns + x * p->cell_columns;
      double *error = &p->errors[row / p->cell_rows][x];
      ptxvm_difference difference = {0};
      TRY(ptxvm_elements_compare(
          (const char *)v->got + first * ptxvm_dtype_size(dtype), dtype,
          (const char *)v->expected + first * ptxvm_dtype_size(v->expected_dtype),
          v->expected_dtype, min_u64(p->cell_columns, p->columns - x * p->cell_columns),
          p->tolerance, &difference));
      if (row % p->cell_rows == 0) *error = -1;
      if (difference.count > 0) *error = fmax(*error, difference.largest_absolute);
      if (isfinite(*error)) p->largest = fmax(p->largest, *error);
    }
  }
  return PTXVM_OK;
}

static shade shade_of(const picture *p, double error) {
  if (error < 0 || !isfinite(error)) return error < 0 ? AGREES : NOT_FINITE;
  return error < p->largest / 1000 ? SMALL : error < p->largest / 10 ? MIDDLING : LARGE;
}

static void append_shade(strbuf *out, const picture *p, shade wanted) {
  strbuf_printf(out, "<path fill=%s d=\"", shades[wanted].colour);
  for (uint64_t y = 0; y < p->height; y++) {
    for (uint64_t x = 0, end; x < p->width; x = end + 1) {
      for (end = x; end < p->width && shade_of(p, p->errors[y][end]) == wanted;) end++;
      if (end > x)
        strbuf_printf(out, "M%" PRIu64 " %" PRIu64 "h%" PRIu64 "v1H%" PRIu64 "z", x, y, end - x, x);
    }
  }
  strbuf_puts(out, "\"/>\n");
}

// A long, thin array is stretched, so that it can still be seen.
static void append_picture(strbuf *out, const picture *p) {
  uint64_t longest = max_u64(p->rows, p->columns);
  strbuf_printf(
      out,
      "<svg class=differences role=img aria-label=\"where the elements differ\" width=%" PRIu64
      " height=%" PRIu64 " viewBox=\"0 0 %" PRIu64 " %" PRIu64
      "\" preserveAspectRatio=none shape-rendering=crispEdges>\n",
      max_u64(PICTURE_PIXELS * p->columns / longest, p->width),
      max_u64(PICTURE_PIXELS * p->rows / longest, max_u64(p->height, 32)), p->width, p->height);
  strbuf_printf(out, "<rect width=100%% height=100%% fill=\"%s\"/>\n", shades[AGREES].colour);
  for (shade each = SMALL; each < SHADES; each++) append_shade(out, p, each);
  strbuf_printf(out, "</svg>\n<p>%" PRIu64 " rows, from the top, of %" PRIu64 " columns.", p->rows,
                p->columns);
  if (p->cell_rows * p->cell_columns > 1)
    strbuf_printf(out, " A cell shows the worst of %" PRIu64 " by %" PRIu64 " elements.",
                  p->cell_rows, p->cell_columns);
  strbuf_printf(out, " The largest finite error is %.3g.\n<p>", p->largest);
  for (shade each = AGREES; each < SHADES; each++)
    strbuf_printf(out, "<span style=\"color:%s\">&#9632;</span> %s &nbsp; ", shades[each].colour,
                  shades[each].meaning);
}

static ptxvm_status append_differences(strbuf *out, const run_plan *plan,
                                       const run_verdict *verdict) {
  const npy_header *header = &verdict->argument->array.header;
  strbuf_puts(out, "<section><h2>");
  text_append_html(out, run_argument_name(verdict->argument));
  strbuf_puts(out, " differs from ");
  text_append_html(out, verdict->against);
  strbuf_printf(out, "</h2>\n<p>In %" PRIu64 " of %" PRIu64 " elements, the first at ",
                verdict->difference.count, npy_count(header));
  run_append_index(out, verdict);
  strbuf_puts(out, ".\n");
  picture *p = mem_calloc(1, sizeof *p);
  if (!p) return PTXVM_ERROR_OUT_OF_MEMORY;
  p->verdict = verdict;
  p->tolerance = plan->request.tolerance;
  p->columns = header->rank > 0 ? header->shape[header->rank - 1] : 1;
  p->rows = npy_count(header) / p->columns;
  p->cell_rows = ceil_div(p->rows, MOST_CELLS);
  p->cell_columns = ceil_div(p->columns, MOST_CELLS);
  p->height = ceil_div(p->rows, p->cell_rows);
  p->width = ceil_div(p->columns, p->cell_columns);
  ptxvm_status status = measure(p);
  if (status == PTXVM_OK) append_picture(out, p);
  strbuf_puts(out, "</section>\n");
  mem_free(p);
  return status;
}

static void append_answer(strbuf *out, const char *title, const vm_answer *answer) {
  if (answer->text.length == 0) return;
  strbuf_printf(out, "<section><h2>%s</h2><pre>", title);
  text_append_html(out, answer->text.data);
  strbuf_puts(out, "</pre></section>\n");
}

// What is wrong with the results goes under the heading, before the long tables.
static ptxvm_status compose(strbuf *out, const run_plan *plan, run_outcome *outcome) {
  const run_trial *trial = run_watched_trial(outcome);
  const char *report = NULL;
  TRY(ptxvm_report_format(trial->report, PTXVM_REPORT_HTML, &report));
  const char *rest = strstr(report, "</h1>");
  rest = rest ? rest + strlen("</h1>") : strchr(report, '\0');
  strbuf_append(out, report, (size_t)(rest - report));
  for (size_t i = 0; i < outcome->verdict_count; i++)
    if (outcome->verdicts[i].difference.count > 0)
      TRY(append_differences(out, plan, &outcome->verdicts[i]));
  append_answer(out, "first NaN", &trial->nan);
  for (size_t i = 0; i < outcome->question_count; i++)
    append_answer(out, "explanation", &outcome->questions[i].answer);
  strbuf_puts(out, rest);
  return strbuf_status(out);
}

ptxvm_status run_write_page(const run_plan *plan, run_outcome *outcome) {
  if (!plan->watch.html_path || !run_watched_trial(outcome)->report.bits) return PTXVM_OK;
  strbuf page = {0};
  ptxvm_status status = compose(&page, plan, outcome);
  if (status == PTXVM_OK) status = file_write(plan->watch.html_path, page.data, page.length);
  strbuf_free(&page);
  return status;
}
