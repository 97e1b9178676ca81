// Writes images and functions as JSON, one a line.
#include "tools/inspect/json.h"

#include "base/error.h"
#include "tools/inspect/figures.h"

static void open_object_on_new_line(strbuf *out, unsigned indent) {
  json_new_line(out, indent);
  json_open(out, NULL, '{');
}

void json_put_figure(strbuf *out, const char *key, int64_t value) {
  if (value == PTXVM_UNKNOWN)
    json_put_null(out, key);
  else
    json_put_u64(out, key, (uint64_t)value);
}

void json_put_problem(strbuf *out, const ptxvm_artifact_problem *problem, int64_t image) {
  open_object_on_new_line(out, 2);
  json_put_u64(out, "offset", problem->offset);
  json_put_text(out, "reason", problem->reason);
  json_put_figure(out, "image", image);
  json_close(out, '}');
}

static void put_shape(strbuf *out, const char *key, const uint32_t shape[3]) {
  if (shape[0] == 0)
    json_put_null(out, key);
  else
    json_put_triple(out, key, shape);
}

static void put_params(strbuf *out, const ptxvm_artifact_function *function) {
  json_open(out, "params", '[');
  for (size_t i = 0; i < function->param_count; i++) {
    const ptxvm_artifact_param *param = function->params[i];
    json_open(out, NULL, '{');
    json_put_u64(out, "offset", param->offset);
    json_put_u64(out, "size", param->size);
    json_put_text(out, "name", param->name);
    json_put_text(out, "type", param->type);
    json_close(out, '}');
  }
  json_close(out, ']');
}

static void put_mix(strbuf *out, const ptxvm_artifact_function *function) {
  json_open(out, "instruction_mix", '{');
  for (size_t i = 0; i < function->instruction_mix_count; i++)
    json_put_u64(out, function->instruction_mix[i]->name, function->instruction_mix[i]->count);
  json_close(out, '}');
}

static void put_occupancy(strbuf *out, const ptxvm_artifact_occupancy *occupancy) {
  json_open(out, "occupancy", '{');
  json_put_text(out, "arch", occupancy->arch);
  json_put_u64(out, "blocks", occupancy->blocks);
  json_put_u64(out, "warps", occupancy->warps);
  json_put_u64(out, "max_warps", occupancy->max_warps);
  json_put_texts(out, "limits", occupancy->limits, occupancy->limit_count);
  json_close(out, '}');
}

static void put_function_members(strbuf *out, const ptxvm_artifact_function *function) {
  json_put_text(out, "name", function->name);
  json_put_text(out, "demangled", function->demangled);
  if (function->params)
    put_params(out, function);
  else
    json_put_null(out, "params");
  for (const figure *which = figures; which < figures + FIGURE_COUNT; which++)
    if (which->key) json_put_figure(out, which->key, figure_of(which, function));
  if (function->instruction_mix)
    put_mix(out, function);
  else
    json_put_null(out, "instruction_mix");
  put_shape(out, "max_threads", function->max_threads);
  put_shape(out, "required_threads", function->required_threads);
  put_shape(out, "cluster_blocks", function->cluster_blocks);
  json_put_i64_if(out, "min_blocks", function->min_blocks > 0, function->min_blocks);
  json_put_i64_if(out, "max_registers", function->max_registers > 0, function->max_registers);
  if (function->occupancy)
    put_occupancy(out, function->occupancy);
  else
    json_put_null(out, "occupancy");
}

void json_put_function(strbuf *out, const char *key, const ptxvm_artifact_function *function) {
  if (!function) {
    json_put_null(out, key);
    return;
  }
  json_open(out, key, '{');
  put_function_members(out, function);
  json_close(out, '}');
}

static void put_functions(strbuf *out, const char *key,
                          const ptxvm_artifact_function *const *functions, size_t count) {
  json_open(out, key, '[');
  for (size_t i = 0; i < count; i++) {
    open_object_on_new_line(out, 4);
    put_function_members(out, functions[i]);
    json_close(out, '}');
  }
  json_close(out, ']');
}

static void put_variables(strbuf *out, const ptxvm_artifact_image *image) {
  json_open(out, "variables", '[');
  for (size_t i = 0; i < image->variable_count; i++) {
    open_object_on_new_line(out, 4);
    json_put_text(out, "name", image->variables[i]->name);
    json_put_text(out, "demangled", image->variables[i]->demangled);
    json_put_text(out, "space", image->variables[i]->space);
    json_put_u64(out, "size", image->variables[i]->size);
    json_close(out, '}');
  }
  json_close(out, ']');
}

static void put_place(strbuf *out, const ptxvm_artifact_image *image) {
  json_put_u64(out, "index", image->index);
  json_put_u64(out, "module", image->module);
  json_put_text(out, "member", image->member);
  json_put_u64(out, "offset", image->offset);
  json_put_u64(out, "stored_bytes", image->stored_bytes);
  json_put_u64(out, "expanded_bytes", image->expanded_bytes);
  json_put_text(out, "compression", image->compression);
}

static void put_origin(strbuf *out, const ptxvm_artifact_image *image) {
  json_put_text(out, "source", image->source);
  json_put_text(out, "ptx_version", image->ptx_version);
  json_put_text(out, "toolkit", image->toolkit);
  json_put_text(out, "compiler", image->compiler);
  json_put_text(out, "compiler_options", image->compiler_options);
  json_put_flag(out, "relocatable", image->relocatable);
}

void json_put_image(strbuf *out, const ptxvm_artifact_image *image, bool for_gpu) {
  open_object_on_new_line(out, 2);
  json_put_text(out, "kind", image->kind);
  json_put_text(out, "arch", image->arch);
  put_place(out, image);
  put_origin(out, image);
  if (for_gpu)
    json_put_flag(out, "selected", image->selected);
  else
    json_put_null(out, "selected");
  json_put_text(out, "no_fit", image->no_fit);
  json_put_figure(out, "global_bytes", image->global_bytes);
  json_put_figure(out, "constant_bytes", image->constant_bytes);
  put_functions(out, "kernels", image->kernels, image->kernel_count);
  put_functions(out, "functions", image->functions, image->function_count);
  put_variables(out, image);
  json_close(out, '}');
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
