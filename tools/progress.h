// Progress of long work, on stderr. Nothing shows for the first second. A terminal then gets one
// line that is rewritten, and anything else a new line every few seconds.
#ifndef TOOLS_PROGRESS_H
#define TOOLS_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct progress {
  const char *label;
  uint64_t total;
  uint64_t start_ns;
  double next_seconds; // When to show the next line.
  bool line_is_open;
} progress;

progress progress_start(const char *label, uint64_t total);
void progress_update(progress *work, uint64_t done);

// Erases the line. Call it before printing anything else, and at the end.
void progress_clear(progress *work);

#endif
