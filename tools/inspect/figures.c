// Lists and words a function's facts.
#include "tools/inspect/figures.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

#define FIGURE(name, field, label, is_column)                                                      \
  { name, #field, label, offsetof(ptxvm_artifact_function, field), is_column, false }

enum { PARAMS = 6, BLOCKS = FIGURE_COUNT - 2, OCCUPANCY };

const figure figures[FIGURE_COUNT] = {
    FIGURE("registers", registers, "registers", true),
    FIGURE("spills", spill_bytes, "spills", true),
    FIGURE("shared", shared_bytes, "shared", true),
    FIGURE("stack", stack_bytes, "stack", true),
    FIGURE("local", local_bytes, "local", true),
    FIGURE("constant", constant_bytes, "constant", true),
    [PARAMS] = {.name = "params", .is_column = true},
    FIGURE("code", code_bytes, "code size", true),
    FIGURE("reserved_shared", reserved_shared_bytes, NULL, false),
    FIGURE("pooled_constant", pooled_constant_bytes, "pooled constant", false),
    FIGURE("barriers", barriers, "barriers", false),
    FIGURE("instructions", instruction_count, "instructions", false),
    [BLOCKS] = {.name = "blocks", .is_least = true},
    [OCCUPANCY] = {.name = "occupancy", .is_least = true},
};

static bool is_called(const char *word, const char *name, size_t length) {
  return word && strlen(word) == length && strncmp(word, name, length) == 0;
}

const figure *figure_read(const cli_args *args, const char *option, const char *name,
                          size_t length) {
  for (const figure *which = figures; which < figures + FIGURE_COUNT; which++)
    if (is_called(which->name, name, length) || is_called(which->key, name, length)) return which;
  strbuf names = {0};
  for (size_t i = 0; i < FIGURE_COUNT; i++)
    strbuf_printf(&names, "%s%s", i > 0 ? ", " : "", figures[i].name);
  cli_usage_error(args, "--%s knows no figure '%.*s'; it knows %s", option, (int)length, name,
                  strbuf_text(&names));
  strbuf_free(&names);
  return NULL;
}

int64_t figure_of(const figure *which, const ptxvm_artifact_function *function) {
  const ptxvm_artifact_occupancy *occupancy = function->occupancy;
  switch (which - figures) {
  case PARAMS: return function->params ? (int64_t)function->param_count : PTXVM_UNKNOWN;
  case BLOCKS: return occupancy ? (int64_t)occupancy->blocks : PTXVM_UNKNOWN;
  case OCCUPANCY:
    return occupancy ? (int64_t)100 * occupancy->warps / occupancy->max_warps : PTXVM_UNKNOWN;
  default: break;
  }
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
