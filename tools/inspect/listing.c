// Prints an image's heading, its table of functions, and their details.
#include "tools/inspect/listing.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "tools/inspect/figures.h"

static bool is_ptx(const ptxvm_artifact_image *image) { return strcmp(image->kind, "ptx") == 0; }

// A name may hold newlines, which print_safely would let through.
static void append_fact(strbuf *text, const char *label, const char *value) {
  if (!value) return;
  strbuf_printf(text, "  %s: ", label);
  text_append_printable(text, value);
  strbuf_putc(text, '\n');
}

static void append_heading(strbuf *text, const ptxvm_artifact_image *image) {
  strbuf_printf(text, "\nimage %zu: ", image->index);
  image_title_append(text, image);
  if (image->ptx_version) strbuf_printf(text, ", version %s", image->ptx_version);
  if (image->relocatable) strbuf_puts(text, ", relocatable");
  strbuf_puts(text, ", ");
  text_append_bytes(text, image->expanded_bytes);
  if (strcmp(image->compression, "none") != 0) {
    strbuf_puts(text, " (");
    text_append_bytes(text, image->stored_bytes);
    strbuf_printf(text, " with %s)", image->compression);
  }
  if (image->offset > 0)
    strbuf_printf(text, ", in module %zu at 0x%" PRIx64, image->module, image->offset);
  strbuf_putc(text, '\n');
}

static const char *what_the_driver_does(const ptxvm_artifact_image *image) {
  if (is_ptx(image)) return "compiles the PTX first (JIT)";
  return image->relocatable ? "needs it linked first" : "loads the cubin as it is";
}

static void append_facts(strbuf *text, const ptxvm_artifact_image *image,
                         const listing_style *style) {
  if (image->selected) {
    strbuf_printf(text, "  on %s: the driver picks this image, and %s\n", style->gpu,
                  what_the_driver_does(image));
  }
  append_fact(text, "member", image->member);
  append_fact(text, "source", image->source);
  append_fact(text, "compiler", image->compiler);
  if (!image->compiler) append_fact(text, "CUDA toolkit", image->toolkit);
  append_fact(text, "options", image->compiler_options);
  if (image->global_bytes > 0 || image->constant_bytes > 0) {
    strbuf_printf(text, "  variables: %" PRId64 " bytes global, %" PRId64 " bytes constant\n",
                  image->global_bytes, image->constant_bytes);
  }
  if (style->occupancy && image->kernel_count > 0 && (is_ptx(image) || image->relocatable)) {
    strbuf_printf(text, "  occupancy: not known until %s\n",
                  is_ptx(image) ? "the PTX is compiled ('ptxvm compile' makes a cubin)"
                                : "the code is linked");
  }
}

static void occupancy_cells(table *rows, const ptxvm_artifact_occupancy *occupancy) {
  if (!occupancy) {
    table_heading(rows, "-|-|-");
    return;
  }
  table_number(rows, occupancy->blocks);
  table_cell(rows, "%.4g%%", 100.0 * occupancy->warps / occupancy->max_warps);
  strbuf limits = {0};
  for (size_t i = 0; i < occupancy->limit_count; i++)
    strbuf_printf(&limits, "%s%s", i > 0 ? "," : "", occupancy->limits[i]);
  table_text(rows, strbuf_text(&limits));
  rows->cells.failed |= limits.failed;
  strbuf_free(&limits);
}

static ptxvm_status print_table(const char *noun, const ptxvm_artifact_function *const *functions,
                                size_t count, bool with_occupancy) {
  if (count == 0) return PTXVM_OK;
  table rows = {.align = with_occupancy ? "rrrrrrrrrrll" : "rrrrrrrrl", .indent = "  "};
  for (size_t j = 0; figures[j].is_column; j++) table_text(&rows, figures[j].name);
  if (with_occupancy) table_heading(&rows, "blocks|occupancy|limit");
  table_text(&rows, noun);
  for (size_t i = 0; i < count; i++) {
    const ptxvm_artifact_function *function = functions[i];
    for (size_t j = 0; figures[j].is_column; j++)
      figure_cell(&rows, figure_of(&figures[j], function));
    if (with_occupancy) occupancy_cells(&rows, function->occupancy);
    table_text(&rows, function->demangled);
  }
  return table_print(&rows, stdout);
}

static void append_mix(strbuf *text, const ptxvm_artifact_function *function) {
  strbuf_printf(text, "%" PRId64, function->instruction_count);
  for (size_t i = 0; i < function->instruction_mix_count; i++) {
    const ptxvm_artifact_instructions *kind = function->instruction_mix[i];
    strbuf_printf(text, "%s %" PRIu64 " %s", i == 0 ? ":" : ",", kind->count, kind->name);
  }
}

static void append_details(strbuf *text, const ptxvm_artifact_function *function) {
  strbuf_puts(text, "\n  ");
  text_append_printable(text, function->demangled);
  if (strcmp(function->name, function->demangled) != 0) {
    strbuf_puts(text, "\n    symbol         ");
    text_append_printable(text, function->name);
  }
  if (function->params) {
    strbuf_puts(text, "\n    parameters     ");
    params_append(text, function);
    strbuf_puts(text, "\n    launch bounds  ");
    launch_bounds_append(text, function);
  }
  if (function->reserved_shared_bytes > 0) {
    strbuf_printf(
        text, "\n    shared memory  %" PRId64 " bytes, and %" PRId64 " that the system reserves",
        function->shared_bytes - function->reserved_shared_bytes, function->reserved_shared_bytes);
  }
  if (function->instruction_mix) {
    strbuf_puts(text, "\n    instructions   ");
    append_mix(text, function);
  }
  strbuf_putc(text, '\n');
}

static ptxvm_status print_variables(const ptxvm_artifact_image *image) {
  if (image->variable_count == 0) return PTXVM_OK;
  putchar('\n');
  table rows = {.align = "lrl", .indent = "  "};
  table_heading(&rows, "space|bytes|variable");
  for (size_t i = 0; i < image->variable_count; i++) {
    table_text(&rows, image->variables[i]->space);
    table_number(&rows, image->variables[i]->size);
    table_text(&rows, image->variables[i]->demangled);
  }
  return table_print(&rows, stdout);
}

static ptxvm_status print_parts(strbuf *text, const ptxvm_artifact_image *image,
                                const listing_style *style) {
  append_heading(text, image);
  append_facts(text, image, style);
  TRY(print_safely(text));
  bool with_occupancy = image->kernel_count > 0 && image->kernels[0]->occupancy;
  TRY(print_table("kernel", image->kernels, image->kernel_count, with_occupancy));
  TRY(print_table("function", image->functions, image->function_count, false));
  if (!style->details) return PTXVM_OK;
  for (size_t i = 0; i < image->kernel_count; i++) append_details(text, image->kernels[i]);
  for (size_t i = 0; i < image->function_count; i++) append_details(text, image->functions[i]);
  TRY(print_safely(text));
  return print_variables(image);
}

ptxvm_status listing_print(const ptxvm_artifact_image *image, const listing_style *style) {
  strbuf text = {0};
  ptxvm_status status = print_parts(&text, image, style);
  strbuf_free(&text);
  return status;
}
