// Totals by target, by template and by kernel, largest first.
#include "tools/inspect/sizes.h"

#include <string.h>

#include "base/error.h"
#include "tools/inspect/figures.h"

typedef struct size_total {
  named head;
  uint64_t images;
  uint64_t kernels;
  uint64_t bytes; // What ranks it: a target's stored bytes, or kernels' code.
  uint64_t expanded_bytes;
} size_total;

// The length of a template's name without its arguments, or 0 for another kernel. Both it and
// `*name` leave out the result type.
static size_t find_template(const char **name) {
  size_t length = strcspn(*name, "<");
  const char *parameters = strrchr(*name, '(');
  if (!(*name)[length] || strncmp(*name, "void ", strlen("void ")) != 0 || !parameters) return 0;
  *name += strlen("void ");
  return length - strlen("void ");
}

static ptxvm_status add_kernel(size_totals *totals, const ptxvm_artifact_function *kernel) {
  const char *name = kernel->demangled;
  size_total *total = name_table_get(&totals->by_kernel, name, strlen(name), sizeof *total);
  if (!total) return error_no_memory();
  bool is_new = total->images++ == 0;
  total->bytes += (uint64_t)kernel->code_bytes;
  size_t length = find_template(&name);
  if (length == 0) return PTXVM_OK;
  total = name_table_get(&totals->by_template, name, length, sizeof *total);
  if (!total) return error_no_memory();
  total->kernels += is_new;
  total->bytes += (uint64_t)kernel->code_bytes;
  return PTXVM_OK;
}

ptxvm_status sizes_add(size_totals *totals, const ptxvm_artifact_image *image) {
  strbuf title = {0};
  image_title_append(&title, image);
  size_total *target =
      title.failed ? NULL
                   : name_table_get(&totals->by_target, title.data, title.length, sizeof *target);
  strbuf_free(&title);
  if (!target) return error_no_memory();
  target->images++;
  target->kernels += image->kernel_count;
  target->bytes += image->stored_bytes;
  target->expanded_bytes += image->expanded_bytes;
  for (size_t i = 0; i < image->kernel_count; i++) TRY(add_kernel(totals, image->kernels[i]));
  return PTXVM_OK;
}

static int larger_first(const named *first, const named *second) {
  uint64_t a = ((const size_total *)first)->bytes;
  uint64_t b = ((const size_total *)second)->bytes;
  return (a < b) - (a > b);
}

// Sorts the totals, and returns their sum.
static size_total rank(name_table *totals) {
  HASH_SORT(totals->first, larger_first);
  size_total sum = {0};
  for (const size_total *total = (size_total *)totals->first; total; total = total->head.hh.next) {
    sum.bytes += total->bytes;
    sum.expanded_bytes += total->expanded_bytes;
  }
  return sum;
}

static void size_cells(table *rows, uint64_t bytes, uint64_t whole) {
  bytes_cell(rows, bytes);
  table_cell(rows, "%.1f%%", whole > 0 ? 100 * (double)bytes / (double)whole : 0);
}

static ptxvm_status print_targets(const name_table *targets, uint64_t stored, uint64_t file_bytes) {
  puts("\nspace by architecture");
  table rows = {.align = "rrrrrl", .indent = "  "};
  table_heading(&rows, "stored|share|images|kernels|expanded|target");
  for (const size_total *target = (size_total *)targets->first; target;
       target = target->head.hh.next) {
    size_cells(&rows, target->bytes, file_bytes);
    table_number(&rows, target->images);
    table_number(&rows, target->kernels);
    bytes_cell(&rows, target->expanded_bytes);
    table_text(&rows, target->head.name);
  }
  if (file_bytes > stored) {
    size_cells(&rows, file_bytes - stored, file_bytes);
    table_heading(&rows, "-|-|-|the rest: host code and data, headers, and images not chosen");
  }
  return table_print(&rows, stdout);
}

// Of templates, or else of kernels. `rest` is what the images hold besides kernels.
static ptxvm_status print_code(const name_table *totals, bool are_templates, uint64_t whole,
                               uint64_t rest, size_t limit) {
  size_t count = HASH_COUNT(totals->first);
  if (count == 0) return PTXVM_OK;
  printf("\nspace by %s, expanded", are_templates ? "template" : "kernel");
  if (count > limit) printf(": the largest %zu of %zu (--sizes lists all)", limit, count);
  putchar('\n');
  table rows = {.align = "rrrl", .indent = "  "};
  table_heading(&rows,
                are_templates ? "code|share|instances|template" : "code|share|images|kernel");
  for (const size_total *total = (size_total *)totals->first; total && limit > 0;
       total = total->head.hh.next, limit--) {
    size_cells(&rows, total->bytes, whole);
    table_number(&rows, are_templates ? total->kernels : total->images);
    table_text(&rows, total->head.name);
  }
  if (rest > 0) {
    size_cells(&rows, rest, whole);
    table_heading(&rows, "-|the rest: other functions, data, symbols and debug information");
  }
  return table_print(&rows, stdout);
}

ptxvm_status sizes_print(size_totals *totals, uint64_t file_bytes, size_t limit) {
  if (!totals->by_target.first) return PTXVM_OK;
  size_total images = rank(&totals->by_target);
  uint64_t code = rank(&totals->by_kernel).bytes;
  uint64_t whole = max_u64(images.expanded_bytes, code);
  rank(&totals->by_template);
  TRY(print_targets(&totals->by_target, images.bytes, file_bytes));
  TRY(print_code(&totals->by_template, true, whole, 0, limit));
  return print_code(&totals->by_kernel, false, whole, whole - code, limit);
}

void sizes_free(size_totals *totals) {
  name_table_free(&totals->by_target);
  name_table_free(&totals->by_template);
  name_table_free(&totals->by_kernel);
}
