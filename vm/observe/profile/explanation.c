// Says a kernel's estimate in plain words.
#include "base/strbuf.h"
#include "base/text.h"
#include "vm/observe/profile/records.h"

enum { MOST_BOUNDS = 4 };

// A bound is mentioned if it is at least this share of the greatest.
static const double least_share = 0.25;

static void append_bounds(strbuf *text, time_estimate rest, double launches) {
  const double greatest = rest.bounds[estimate_limit(&rest)];
  strbuf_puts(text, "\n  The launch itself takes ");
  text_append_seconds(text, rest.overhead_seconds / launches);
  for (int shown = 0; shown < MOST_BOUNDS; shown++) {
    const bound next = estimate_limit(&rest);
    if (rest.bounds[next] <= least_share * greatest) break;
    strbuf_printf(text, shown ? "; %s, " : ". These overlap: %s, ", bound_description(next));
    text_append_seconds(text, rest.bounds[next] / launches);
    rest.bounds[next] = 0;
  }
  strbuf_putc(text, '.');
}

ptxvm_status records_explain_estimate(arena *pool, kernel_record *kernel) {
  const time_estimate *all = &kernel->estimate;
  const double launches = (double)kernel->view.launches;
  const bound limit = estimate_limit(all);
  kernel->view.estimated_seconds = all->seconds / launches;
  kernel->view.registers = all->registers;
  kernel->view.limiter = bound_limiter(limit);

  strbuf text = {0};
  strbuf_puts(&text, "Estimated time on an H100: ");
  text_append_seconds(&text, kernel->view.estimated_seconds);
  strbuf_printf(&text, "%s, limited by %s.", launches > 1 ? " for the mean launch" : "",
                bound_description(limit));
  append_bounds(&text, *all, launches);
  if (all->registers == 0)
    strbuf_puts(&text, "\n  ptxas could not be asked, so the registers are a guess too.");
  kernel->view.estimate = strbuf_status(&text) == PTXVM_OK ? arena_strdup(pool, text.data) : NULL;
  strbuf_free(&text);
  return kernel->view.estimate ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}
