// Keeps each kernel's figures until all are known.
#include "tools/inspect/ranking.h"

#include <string.h>

#include "base/error.h"
#include "base/hash.h"

typedef struct ranked {
  int64_t values[FIGURE_COUNT];
  int64_t rank;
  const char *name, *target;
  struct ranked *prev, *next;
} ranked;

ptxvm_status ranking_add(ranking *all, const ptxvm_artifact_image *image) {
  strbuf title = {0};
  image_title_append(&title, image);
  const char *target = title.failed ? NULL : arena_strdup(&all->pool, strbuf_text(&title));
  strbuf_free(&title);
  for (size_t i = 0; i < image->kernel_count; i++) {
    ranked *kernel = arena_alloc(&all->pool, sizeof *kernel);
    if (kernel) kernel->name = arena_strdup(&all->pool, image->kernels[i]->demangled);
    if (!target || !kernel || !kernel->name) return error_no_memory();
    kernel->target = target;
    for (size_t j = 0; j < FIGURE_COUNT; j++)
      kernel->values[j] = figure_of(&figures[j], image->kernels[i]);
    int64_t value = all->by ? kernel->values[all->by - figures] : PTXVM_UNKNOWN;
    kernel->rank = value == PTXVM_UNKNOWN ? INT64_MAX : all->by->is_least ? value : -value;
    DL_APPEND(all->kernels, kernel);
  }
  return PTXVM_OK;
}

static int worse_first(const ranked *a, const ranked *b) {
  return a->rank != b->rank ? (a->rank > b->rank) - (a->rank < b->rank) : strcmp(a->name, b->name);
}

ptxvm_status ranking_print(ranking *all, bool with_occupancy) {
  DL_SORT(all->kernels, worse_first);
  const figure *columns[FIGURE_COUNT];
  size_t count = 0;
  for (const figure *which = figures; which < figures + FIGURE_COUNT; which++) {
    if (which->is_column || which == all->by || (with_occupancy && which->is_least))
      columns[count++] = which;
  }
  char align[FIGURE_COUNT + sizeof "ll"];
  memset(align, 'r', count);
  memcpy(align + count, "ll", sizeof "ll");
  table rows = {.align = align, .indent = "  "};
  for (size_t i = 0; i < count; i++) table_text(&rows, columns[i]->name);
  table_heading(&rows, "target|kernel");
  for (const ranked *kernel = all->kernels; kernel; kernel = kernel->next) {
    for (size_t i = 0; i < count; i++) figure_cell(&rows, kernel->values[columns[i] - figures]);
    table_text(&rows, kernel->target);
    table_text(&rows, kernel->name);
  }
  putchar('\n');
  return table_print(&rows, stdout);
}
