// Describes PTX, from its digest. A file of PTX on its own is also checked in full.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "loader/inspect/describe.h"
#include "loader/inspect/ptx_usage.h"

static ptxvm_status describe_param(describing *job, const ptx_variable *from,
                                   ptxvm_artifact_param *param) {
  *param = (ptxvm_artifact_param){.offset = from->offset, .size = from->size};
  param->name = arena_strdup(&job->result->pool, from->name);
  if (!param->name) return PTXVM_ERROR_OUT_OF_MEMORY;
  param->type = ptx_type_name(from->type);
  if (!from->is_array && from->vector <= 1) return PTXVM_OK;
  return describe_format(job, &param->type, "%s[%" PRIu64 "]", param->type,
                         from->size / max_u64(ptx_type_size(from->type), 1));
}

static void copy_directives(const ptx_directives *from, ptxvm_artifact_function *to) {
  memcpy(to->max_threads, from->maxntid, sizeof to->max_threads);
  memcpy(to->required_threads, from->reqntid, sizeof to->required_threads);
  memcpy(to->cluster_blocks, from->reqnctapercluster, sizeof to->cluster_blocks);
  to->min_blocks = from->minnctapersm;
  to->max_registers = from->maxnreg;
}

static ptxvm_status describe_function(describing *job, ptx_usage_graph *graph,
                                      const ptx_function *from) {
  const ptx_body *body = graph->bodies[from->index];
  ptxvm_artifact_function *function = NULL;
  if (body)
    TRY(describe_add_function(job, from->name, from->kind == PTX_FUNCTION_KERNEL, &function));
  if (!function) return PTXVM_OK;
  copy_directives(&from->directives, function);
  function->code_bytes = (int64_t)body->text_bytes;
  ptx_usage usage = ptx_usage_of(graph, from);
  if (usage.known) {
    function->shared_bytes = (int64_t)usage.shared_bytes;
    function->reserved_shared_bytes = 0;
    function->local_bytes = (int64_t)usage.local_bytes;
    function->constant_bytes = (int64_t)usage.constant_bytes;
  }
  ptxvm_artifact_param *params = describe_add_params(job, function, from->parameter_count);
  if (!params) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (uint32_t i = 0; i < from->parameter_count; i++)
    TRY(describe_param(job, from->parameters[i], &params[i]));
  return describe_set_mix(job, function, &body->mix);
}

static ptxvm_status describe_variable(describing *job, const ptx_variable *variable) {
  ptxvm_artifact_image *image = &job->result->image;
  if (variable->owner ||
      (variable->linkage == PTX_LINKAGE_EXTERN && variable->space != PTX_SPACE_SHARED))
    return PTXVM_OK;
  if (variable->space == PTX_SPACE_GLOBAL) image->global_bytes += (int64_t)variable->size;
  if (variable->space != PTX_SPACE_CONST)
    return describe_add_variable(job, variable->name, ptx_space_name(variable->space),
                                 variable->size);
  image->constant_bytes += (int64_t)variable->size;
  return describe_add_variable(job, variable->name, "constant", variable->size);
}

static ptxvm_status describe_module(describing *job, const ptx_module *module,
                                    ptx_usage_graph *graph) {
  ptxvm_artifact_image *image = &job->result->image;
  // The fatbin's figure is the one that the driver goes by.
  if (job->result->arch.sm == 0 || job->result->arch.sm == module->target.sm)
    job->result->arch = (image_arch){module->target.sm, module->target.suffix};
  image->global_bytes = image->constant_bytes = 0;
  TRY(ptx_usage_graph_build(graph, module, &job->tools->digest));
  TRY(describe_reserve(job, module->function_count, module->variable_count));
  for (uint32_t i = 0; i < module->function_count; i++)
    TRY(describe_function(job, graph, module->functions[i]));
  for (uint32_t i = 0; i < module->variable_count; i++)
    TRY(describe_variable(job, module->variables[i]));
  return PTXVM_OK;
}

// NVIDIA's compilers name themselves in the opening comment.
static ptxvm_status describe_origin(describing *job, const char *text) {
  enum { COMMENT_BYTES = 512 };
  static const char opening[] = "Cuda compilation tools, release ";
  ptxvm_artifact_image *image = &job->result->image;
  uint32_t version = job->tools->digest.version;
  if (version) TRY(describe_format(job, &image->ptx_version, "%u.%u", version / 10, version % 10));
  const char *line = memmem(text, strnlen(text, COMMENT_BYTES), opening, strlen(opening));
  if (!line) return PTXVM_OK;
  const char *release = line + strlen(opening);
  TRY(describe_format(job, &image->toolkit, "%.*s", (int)strspn(release, "0123456789."), release));
  return describe_format(job, &image->compiler, "%.*s", (int)strcspn(line, "\r\n"), line);
}

static uint64_t offset_of_position(const char *text, uint32_t line, uint32_t column) {
  const char *at = text;
  for (uint32_t i = 1; i < line && strchr(at, '\n'); i++) at = strchr(at, '\n') + 1;
  return (uint64_t)(at - text) + strnlen(at, column > 0 ? column - 1 : 0);
}

// Parses the whole text, whose lines are the user's, and reports its first mistake. Of PTX that is
// newer than the parser, only the digest's findings can be reported.
static ptxvm_status check_text(describing *job, const char *text, const ptx_error *digest_error) {
  size_t size = strlen(text);
  if (size < job->tools->content.size)
    return describe_problem(job, size, "a NUL byte ends the PTX here, and more follows it");
  ptx_error error;
  ptx_module *module = ptx_parse(text, size, "", &error);
  ptx_module_free(module);
  if (!module && error.kind == PTX_ERROR_MEMORY) return error_no_memory();
  if (!module && error.kind != PTX_ERROR_VERSION) {
    char reason[sizeof error.reason + 64];
    snprintf(reason, sizeof reason, "%sline %u, column %u: %s",
             job->tools->digest.truncated ? "truncated: " : "", error.line, error.column,
             error.reason);
    return describe_problem(job, offset_of_position(text, error.line, error.column), reason);
  }
  if (job->tools->digest.truncated)
    return describe_problem(job, size, "truncated: the PTX ends inside a declaration");
  return digest_error ? describe_problem(job, 0, digest_error->reason) : PTXVM_OK;
}

ptxvm_status describe_ptx(describing *job) {
  char *text = (char *)job->tools->content.bytes;
  if (!strchr(text, '\n')) text_mend_line_ends(text); // The digest knows only newlines.
  ptx_digest *digest = &job->tools->digest;
  TRY(ptx_digest_read(digest, &job->tools->content));
  TRY(describe_origin(job, text));
  ptx_error error;
  ptx_module *module =
      ptx_parse(strbuf_text(&digest->declarations), digest->declarations.length, "", &error);
  if (!module)
    return error.kind == PTX_ERROR_MEMORY ? error_no_memory() : check_text(job, text, &error);
  ptx_usage_graph graph;
  ptxvm_status status = describe_module(job, module, &graph);
  ptx_usage_graph_free(&graph);
  ptx_module_free(module);
  if (status != PTXVM_OK || !(job->module->bare || digest->truncated)) return status;
  return check_text(job, text, NULL);
}
