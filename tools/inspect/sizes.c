// Totals by target and by kernel, largest first.
#include "tools/inspect/sizes.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

// uthash's own function is slow on names of hundreds of bytes.
#define HASH_FUNCTION(key, length, hash) ((hash) = (unsigned)XXH3_64bits(key, length))

#include "base/error.h"
#include "base/hash.h"
#include "tools/inspect/figures.h"

typedef struct size_total {
  const char *name;
  uint64_t images;
  uint64_t kernels;
  uint64_t bytes; // What ranks it: a target's stored bytes, or a kernel's code.
  uint64_t expanded_bytes;
  UT_hash_handle hh;
} size_total;

// NULL if memory ran out.
static size_total *total_named(size_total **totals, arena *pool, const char *name) {
  size_total *total = NULL;
  size_t length = strlen(name);
  HASH_FIND(hh, *totals, name, length, total);
  if (total) return total;
  total = arena_alloc(pool, sizeof *total);
  if (total) total->name = arena_strdup(pool, name);
  if (!total || !total->name) return NULL;
  HASH_ADD_KEYPTR(hh, *totals, total->name, length, total);
  return HASH_ADDED(total) ? total : NULL;
}

ptxvm_status sizes_add(size_totals *totals, const ptxvm_artifact_image *image) {
  strbuf title = {0};
  image_title_append(&title, image);
  size_total *target =
      title.failed ? NULL : total_named(&totals->by_target, &totals->pool, strbuf_text(&title));
  strbuf_free(&title);
  if (!target) return error_no_memory();
  target->images++;
  target->kernels += image->kernel_count;
  target->bytes += image->stored_bytes;
  target->expanded_bytes += image->expanded_bytes;
  for (size_t i = 0; i < image->kernel_count; i++) {
    size_total *kernel =
        total_named(&totals->by_kernel, &totals->pool, image->kernels[i]->demangled);
    if (!kernel) return error_no_memory();
    kernel->images++;
    kernel->bytes += (uint64_t)image->kernels[i]->code_bytes;
  }
  return PTXVM_OK;
}

static int larger_first(const size_total *a, const size_total *b) {
  return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

// Sorts the totals, and returns their sum.
static double rank(size_total **totals) {
  HASH_SORT(*totals, larger_first);
  double sum = 0;
  for (const size_total *total = *totals; total; total = total->hh.next)
    sum += (double)total->bytes;
  return sum;
}

static void size_cells(table *rows, const size_total *total, double sum) {
  bytes_cell(rows, total->bytes);
  table_cell(rows, "%.1f%%", sum > 0 ? 100 * (double)total->bytes / sum : 0);
  table_number(rows, total->images);
}

static ptxvm_status print_targets(size_total **targets) {
  double sum = rank(targets);
  puts("\nspace by architecture");
  table rows = {.align = "rrrrrl", .indent = "  "};
  table_heading(&rows, "stored|share|images|kernels|expanded|target");
  for (const size_total *target = *targets; target; target = target->hh.next) {
    size_cells(&rows, target, sum);
    table_number(&rows, target->kernels);
    bytes_cell(&rows, target->expanded_bytes);
    table_text(&rows, target->name);
  }
  return table_print(&rows, stdout);
}

static ptxvm_status print_kernels(size_total **kernels, size_t limit) {
  double sum = rank(kernels);
  size_t count = HASH_COUNT(*kernels);
  if (count <= limit)
    puts("\nspace by kernel, expanded");
  else
    printf("\nspace by kernel, expanded: the largest %zu of %zu (--sizes lists all)\n", limit,
           count);
  table rows = {.align = "rrrl", .indent = "  "};
  table_heading(&rows, "code|share|images|kernel");
  for (const size_total *kernel = *kernels; kernel && limit > 0;
       kernel = kernel->hh.next, limit--) {
    size_cells(&rows, kernel, sum);
    table_text(&rows, kernel->name);
  }
  return table_print(&rows, stdout);
}

ptxvm_status sizes_print(size_totals *totals, size_t kernel_limit) {
  if (totals->by_target) TRY(print_targets(&totals->by_target));
  return totals->by_kernel ? print_kernels(&totals->by_kernel, kernel_limit) : PTXVM_OK;
}

void sizes_free(size_totals *totals) {
  HASH_CLEAR(hh, totals->by_target);
  HASH_CLEAR(hh, totals->by_kernel);
  arena_free(&totals->pool);
}
