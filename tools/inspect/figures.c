// Lists and words a function's facts.
#include "tools/inspect/figures.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

#define FIGURE(field, label)                                                                       \
  { #field, label, offsetof(ptxvm_artifact_function, field) }

const figure figures[] = {
    FIGURE(registers, "registers"),
    FIGURE(shared_bytes, "shared"),
    FIGURE(reserved_shared_bytes, NULL),
    FIGURE(stack_bytes, "stack"),
    FIGURE(local_bytes, "local"),
    FIGURE(constant_bytes, "constant"),
    FIGURE(pooled_constant_bytes, "pooled constant"),
    FIGURE(code_bytes, "code size"),
    FIGURE(barriers, "barriers"),
    FIGURE(instruction_count, "instructions"),
    {NULL, NULL, 0},
};

int64_t figure_of(const figure *which, const ptxvm_artifact_function *function) {
  int64_t value;
  memcpy(&value, (const char *)function + which->offset, sizeof value);
  return value;
}

void figure_cell(table *rows, int64_t value) {
  if (value == PTXVM_UNKNOWN)
    table_text(rows, "-");
  else
    table_number(rows, (uint64_t)value);
}

void bytes_cell(table *rows, uint64_t bytes) {
  strbuf text = {0};
  text_append_bytes(&text, bytes);
  table_text(rows, strbuf_text(&text));
  rows->cells.failed |= text.failed;
  strbuf_free(&text);
}

void params_append(strbuf *text, const ptxvm_artifact_function *function) {
  if (function->param_count == 0) strbuf_puts(text, "none");
  for (size_t i = 0; i < function->param_count; i++) {
    const ptxvm_artifact_param *param = function->params[i];
    if (i > 0) strbuf_puts(text, ", ");
    if (param->type)
      strbuf_puts(text, param->type);
    else
      strbuf_printf(text, "%" PRIu64 " B", param->size);
    strbuf_printf(text, " at %" PRIu64, param->offset);
  }
}

static void append_shape(strbuf *text, const char *before, const uint32_t shape[3],
                         const char *after) {
  if (shape[0] == 0) return;
  strbuf_printf(text, "%s%u", before, shape[0]);
  if (shape[1] > 1 || shape[2] > 1) strbuf_printf(text, "x%ux%u", shape[1], shape[2]);
  strbuf_printf(text, " %s, ", after);
}

void launch_bounds_append(strbuf *text, const ptxvm_artifact_function *function) {
  strbuf list = {0};
  append_shape(&list, "at most ", function->max_threads, "threads");
  append_shape(&list, "exactly ", function->required_threads, "threads");
  append_shape(&list, "clusters of ", function->cluster_blocks, "blocks");
  if (function->min_blocks)
    strbuf_printf(&list, "at least %u blocks a multiprocessor, ", function->min_blocks);
  if (function->max_registers)
    strbuf_printf(&list, "at most %u registers, ", function->max_registers);
  if (list.length == 0)
    strbuf_puts(text, "none");
  else
    strbuf_append(text, list.data, list.length - strlen(", "));
  text->failed |= list.failed;
  strbuf_free(&list);
}

void image_title_append(strbuf *text, const ptxvm_artifact_image *image) {
  strbuf_puts(text, image->kind);
  if (image->arch) strbuf_printf(text, " %s", image->arch);
}

ptxvm_status print_safely(strbuf *text) {
  strbuf printable = {.failed = text->failed};
  text_append_printable_lines(&printable, strbuf_text(text));
  ptxvm_status status = strbuf_status(&printable);
  if (status == PTXVM_OK) fwrite(strbuf_text(&printable), 1, printable.length, stdout);
  strbuf_free(&printable);
  strbuf_clear(text);
  return status;
}
