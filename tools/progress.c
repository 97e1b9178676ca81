// The progress line.
#include "tools/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

progress progress_start(const char *label, uint64_t total) {
  return (progress){.label = label, .total = total, .start_ns = clock_now_ns(), .next_seconds = 1};
}

void progress_update(progress *work, uint64_t done) {
  double seconds = clock_seconds_since(work->start_ns);
  if (seconds < work->next_seconds || done == 0 || done >= work->total) return;
  bool terminal = isatty(STDERR_FILENO);
  double share = (double)done / (double)work->total;
  progress_clear(work);
  fprintf(stderr, "ptxvm: %s: %.0f%%, about %.0f s left%s", work->label, 100 * share,
          seconds / share - seconds, terminal ? "" : "\n");
  work->line_is_open = terminal;
  work->next_seconds = seconds + (terminal ? 0.2 : 5);
}

void progress_clear(progress *work) {
  if (work->line_is_open) fputs("\r\033[K", stderr);
  work->line_is_open = false;
}
