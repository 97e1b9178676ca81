// Asks the compiler for the type of some C++.
#include <stdio.h>
#include <stdlib.h>

#include <ptxvm/compile.h>

#include "base/error.h"
#include "runtime/kernels/expression/parser.h"
#include "runtime/kernels/headers.h"

void probe_write_verbatim(strbuf *source, const expression_scope *scope, const char *function,
                          const char *code) {
  const char *comma = "";
  strbuf_printf(source, "__device__ inline auto %s(", function);
  for (const expression_name *name = scope->names; name < scope->names + scope->count; name++) {
    if (!name->used) continue;
    strbuf_printf(source, "%s[[maybe_unused]] const %s %s", comma, type_spelling(name->dtype),
                  name->text);
    comma = ", ";
  }
  strbuf_printf(source, ") { return (\n#line 1 \"expression\"\n%s\n); }\n#line 1 \"map.cu\"\n",
                code);
}

// The lowered name is _ZN5ptxvm6reportILi<code>EEEvv.
static ptxvm_dtype reported_type(const ptxvm_image_info *info) {
  const char *argument = strstr(info->lowered_names[0], "ILi");
  const size_t code = argument ? strtoul(argument + 3, NULL, 10) : 0;
  return dtype_with((dtype_kind)(code / 100), code % 100);
}

// Keeps the compiler's words, without their file and line.
static void read_complaint(const char *code, char problem[PROBLEM_BYTES], const char **place) {
  const ptxvm_error *error = ptxvm_last_error();
  const char *label = strstr(error->message, "error"), *words = label ? strstr(label, ": ") : NULL;
  const bool is_placed = words && error->line > 0 && strcmp(error->file, "expression") == 0;
  snprintf(problem, PROBLEM_BYTES, "%s", is_placed ? words + 2 : "the value is not a number");
  if (problem[strlen(problem) - 1] == ':') problem[strlen(problem) - 1] = '\0';
  if (!is_placed) return;
  for (uint32_t line = 1; line < error->line && *code; line++)
    code += strcspn(code, "\n") + (strchr(code, '\n') != NULL);
  *place = code + min_u64(error->column - (error->column > 0), strcspn(code, "\n"));
}

ptxvm_status probe_type(const expression_scope *scope, const char *code, ptxvm_dtype *type,
                        char problem[PROBLEM_BYTES], const char **place) {
  static const ptxvm_header headers[] = {COMMON_HEADERS};
  const ptxvm_compile_options options = {
      .file_name = "map.cu",
      .output = PTXVM_OUTPUT_PTX,
      .headers = headers,
      .header_count = COUNT_OF(headers),
      .names = (const char *const[]){"ptxvm::report<ptxvm::result_code(ptxvm_probe)>"},
      .name_count = 1,
  };
  strbuf source = {0};
  expression_write_prelude(&source, expression_uses_complex(scope));
  probe_write_verbatim(&source, scope, "ptxvm_probe", code);
  ptxvm_image image = {0};
  ptxvm_image_info info = {0};
  ptxvm_status status = strbuf_status(&source);
  if (status == PTXVM_OK) status = ptxvm_image_compile(source.data, &options, &image);
  strbuf_free(&source);
  *place = NULL;
  if (status == PTXVM_ERROR_COMPILE) read_complaint(code, problem, place);
  if (status != PTXVM_OK) return status;
  status = ptxvm_image_get_info(image, &info);
  if (status == PTXVM_OK) *type = reported_type(&info);
  ptxvm_image_release(image);
  if (status != PTXVM_OK || *type) return status;
  return error_set(PTXVM_ERROR_UNSUPPORTED, "no dtype holds the expression's C type");
}

ptxvm_status probe_part(parser *state, const char *at, const char *code, ptxvm_dtype *type) {
  // The part names no input, but may need the complex types.
  const expression_name complex = {.dtype = PTXVM_DTYPE_C64};
  const expression_scope scope = {&complex, expression_uses_complex(state->scope)};
  const char *place;
  state->stop = at;
  return probe_type(&scope, code, type, state->problem, &place);
}
