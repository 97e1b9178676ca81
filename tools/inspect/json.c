// Writes images and functions as JSON, one a line.
#include "tools/inspect/json.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "tools/inspect/figures.h"

// Inline, so that a literal key is copied without being measured. There are millions.
ALWAYS_INLINE void start_member(strbuf *out, const char *key) {
  char last = out->length > 0 ? out->data[out->length - 1] : '[';
  if (last != '[' && last != '{') strbuf_append(out, ", ", 2);
  if (!key) return;
  strbuf_putc(out, '"');
  strbuf_puts(out, key);
  strbuf_append(out, "\": ", 3);
}

void json_next(strbuf *out, const char *key) { start_member(out, key); }

ALWAYS_INLINE void open_member(strbuf *out, const char *key, char bracket) {
  start_member(out, key);
  strbuf_putc(out, bracket);
}

static void open_object_on_new_line(strbuf *out, const char *indent) {
  if (out->length > 0 && out->data[out->length - 1] != '[') strbuf_putc(out, ',');
  strbuf_putc(out, '\n');
  strbuf_puts(out, indent);
  strbuf_putc(out, '{');
}

ALWAYS_INLINE void put_null(strbuf *out, const char *key) {
  start_member(out, key);
  strbuf_puts(out, "null");
}

ALWAYS_INLINE void put_text(strbuf *out, const char *key, const char *text) {
  start_member(out, key);
  if (text)
    text_append_json(out, text);
  else
    strbuf_puts(out, "null");
}

void json_put_text(strbuf *out, const char *key, const char *text) { put_text(out, key, text); }

ALWAYS_INLINE void put_number(strbuf *out, const char *key, uint64_t value) {
  start_member(out, key);
  strbuf_append_u64(out, value);
}

void json_put_figure(strbuf *out, const char *key, int64_t value) {
  if (value == PTXVM_UNKNOWN)
    put_null(out, key);
  else
    put_number(out, key, (uint64_t)value);
}

void json_put_flag(strbuf *out, const char *key, bool value) {
  start_member(out, key);
  strbuf_puts(out, value ? "true" : "false");
}

void json_put_problem(strbuf *out, const ptxvm_artifact_problem *problem, int64_t image) {
  open_object_on_new_line(out, "  ");
  put_number(out, "offset", problem->offset);
  put_text(out, "reason", problem->reason);
  json_put_figure(out, "image", image);
  strbuf_putc(out, '}');
}

static void put_bound(strbuf *out, const char *key, uint32_t value) {
  json_put_figure(out, key, value > 0 ? (int64_t)value : PTXVM_UNKNOWN);
}

static void put_shape(strbuf *out, const char *key, const uint32_t shape[3]) {
  if (shape[0] == 0) {
    put_null(out, key);
    return;
  }
  open_member(out, key, '[');
  for (size_t axis = 0; axis < 3; axis++) put_number(out, NULL, shape[axis]);
  strbuf_putc(out, ']');
}

static void put_params(strbuf *out, const ptxvm_artifact_function *function) {
  open_member(out, "params", '[');
  for (size_t i = 0; i < function->param_count; i++) {
    const ptxvm_artifact_param *param = function->params[i];
    open_member(out, NULL, '{');
    put_number(out, "offset", param->offset);
    put_number(out, "size", param->size);
    put_text(out, "name", param->name);
    put_text(out, "type", param->type);
    strbuf_putc(out, '}');
  }
  strbuf_putc(out, ']');
}

static void put_mix(strbuf *out, const ptxvm_artifact_function *function) {
  open_member(out, "instruction_mix", '{');
  for (size_t i = 0; i < function->instruction_mix_count; i++)
    put_number(out, function->instruction_mix[i]->name, function->instruction_mix[i]->count);
  strbuf_putc(out, '}');
}

static void put_occupancy(strbuf *out, const ptxvm_artifact_occupancy *occupancy) {
  open_member(out, "occupancy", '{');
  put_text(out, "arch", occupancy->arch);
  put_number(out, "blocks", occupancy->blocks);
  put_number(out, "warps", occupancy->warps);
  put_number(out, "max_warps", occupancy->max_warps);
  open_member(out, "limits", '[');
  for (size_t i = 0; i < occupancy->limit_count; i++) put_text(out, NULL, occupancy->limits[i]);
  strbuf_puts(out, "]}");
}

static void put_function_members(strbuf *out, const ptxvm_artifact_function *function) {
  put_text(out, "name", function->name);
  put_text(out, "demangled", function->demangled);
  if (function->params)
    put_params(out, function);
  else
    put_null(out, "params");
  for (const figure *which = figures; which->key; which++)
    json_put_figure(out, which->key, figure_of(which, function));
  if (function->instruction_mix)
    put_mix(out, function);
  else
    put_null(out, "instruction_mix");
  put_shape(out, "max_threads", function->max_threads);
  put_shape(out, "required_threads", function->required_threads);
  put_shape(out, "cluster_blocks", function->cluster_blocks);
  put_bound(out, "min_blocks", function->min_blocks);
  put_bound(out, "max_registers", function->max_registers);
  if (function->occupancy)
    put_occupancy(out, function->occupancy);
  else
    put_null(out, "occupancy");
}

void json_put_function(strbuf *out, const char *key, const ptxvm_artifact_function *function) {
  if (!function) {
    put_null(out, key);
    return;
  }
  open_member(out, key, '{');
  put_function_members(out, function);
  strbuf_putc(out, '}');
}

static void put_functions(strbuf *out, const char *key,
                          const ptxvm_artifact_function *const *functions, size_t count) {
  open_member(out, key, '[');
  for (size_t i = 0; i < count; i++) {
    open_object_on_new_line(out, "    ");
    put_function_members(out, functions[i]);
    strbuf_putc(out, '}');
  }
  strbuf_putc(out, ']');
}

static void put_variables(strbuf *out, const ptxvm_artifact_image *image) {
  open_member(out, "variables", '[');
  for (size_t i = 0; i < image->variable_count; i++) {
    open_object_on_new_line(out, "    ");
    put_text(out, "name", image->variables[i]->name);
    put_text(out, "demangled", image->variables[i]->demangled);
    put_text(out, "space", image->variables[i]->space);
    put_number(out, "size", image->variables[i]->size);
    strbuf_putc(out, '}');
  }
  strbuf_putc(out, ']');
}

static void put_place(strbuf *out, const ptxvm_artifact_image *image) {
  put_number(out, "index", image->index);
  put_number(out, "module", image->module);
  put_text(out, "member", image->member);
  put_number(out, "offset", image->offset);
  put_number(out, "stored_bytes", image->stored_bytes);
  put_number(out, "expanded_bytes", image->expanded_bytes);
  put_text(out, "compression", image->compression);
}

static void put_origin(strbuf *out, const ptxvm_artifact_image *image) {
  put_text(out, "source", image->source);
  put_text(out, "ptx_version", image->ptx_version);
  put_text(out, "toolkit", image->toolkit);
  put_text(out, "compiler", image->compiler);
  put_text(out, "compiler_options", image->compiler_options);
  json_put_flag(out, "relocatable", image->relocatable);
}

void json_put_image(strbuf *out, const ptxvm_artifact_image *image, bool for_gpu) {
  open_object_on_new_line(out, "  ");
  put_text(out, "kind", image->kind);
  put_text(out, "arch", image->arch);
  put_place(out, image);
  put_origin(out, image);
  if (for_gpu)
    json_put_flag(out, "selected", image->selected);
  else
    put_null(out, "selected");
  put_text(out, "no_fit", image->no_fit);
  json_put_figure(out, "global_bytes", image->global_bytes);
  json_put_figure(out, "constant_bytes", image->constant_bytes);
  put_functions(out, "kernels", image->kernels, image->kernel_count);
  put_functions(out, "functions", image->functions, image->function_count);
  put_variables(out, image);
  strbuf_putc(out, '}');
}

ptxvm_status json_flush(strbuf *out) {
  TRY(strbuf_status(out));
  if (out->length == 0) return PTXVM_OK;
  char last = out->data[out->length - 1];
  fwrite(out->data, 1, out->length - 1, stdout);
  strbuf_clear(out);
  strbuf_putc(out, last);
  return PTXVM_OK;
}

ptxvm_status json_finish(strbuf *out) {
  TRY(strbuf_status(out));
  puts(strbuf_text(out));
  return PTXVM_OK;
}
