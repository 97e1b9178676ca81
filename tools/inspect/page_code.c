// An image's code for the page. Each row has its "places": pairs of a source's number and a line,
// from the innermost inlined function outwards.
//
//   "ptx":  [{"name", "rows": [[line, text, places]], "blocks": [[label, first, last, next]]}]
//   "sass": [{"name", "rows": [[PTX line, text, places]]}]
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "loader/image/find_ptx.h"
#include "ptx/cfg.h"
#include "tools/inspect/page.h"
#include "tools/inspect/sass_text.h"

typedef struct writing {
  page *page;
  strbuf *out;
  const ptxvm_artifact_image *image;
} writing;

static void put_text(strbuf *out, const char *text, size_t length) {
  strbuf copy = {0};
  strbuf_append(&copy, text, length);
  json_put_text(out, NULL, strbuf_text(&copy));
  out->failed |= copy.failed;
  strbuf_free(&copy);
}

static void put_place(strbuf *out, page *whole, const char *path, uint64_t line) {
  const source_file *file = source_file_get(&whole->sources, path);
  out->failed |= !file;
  if (!file) return;
  json_open(out, NULL, '[');
  json_put_u64(out, NULL, file->number);
  json_put_u64(out, NULL, line);
  json_close(out, ']');
}

static void put_ptx_row(const writing *to, const ptx_module *module, uint32_t line,
                        const char *text, uint32_t location) {
  json_open(to->out, NULL, '[');
  json_put_u64(to->out, NULL, line);
  put_text(to->out, text, strcspn(text, "\r\n"));
  json_open(to->out, NULL, '[');
  for (; location != 0; location = module->locations[location].inlined_at) {
    const char *path = ptx_file_name(module, module->locations[location].file);
    if (path) put_place(to->out, to->page, path, module->locations[location].line);
  }
  strbuf_puts(to->out, "]]");
}

// The lines from the first instruction to the last, but for directives and comments.
static void put_ptx_rows(const writing *to, const ptx_module *module, const ptx_function *function,
                         const char *const *lines) {
  json_open(to->out, "rows", '[');
  uint32_t line = function->instructions[0].line;
  uint32_t location = 0;
  for (uint32_t i = 0; i < function->instruction_count; i++) {
    const ptx_instruction *instruction = &function->instructions[i];
    for (; line <= instruction->line; line++) {
      const char *text = lines[line - 1] + strspn(lines[line - 1], " \t");
      size_t length = strcspn(text, "\r\n");
      if (line == instruction->line) location = instruction->location;
      if (line == instruction->line || (length > 0 && *text != '.' && *text != '/'))
        put_ptx_row(to, module, line, text, text[length - (length > 0)] == ':' ? 0 : location);
    }
  }
  json_close(to->out, ']');
}

static void put_blocks(strbuf *out, const ptx_function *function) {
  ptx_cfg *cfg = ptx_cfg_build(function);
  out->failed |= !cfg;
  json_open(out, "blocks", '[');
  for (uint32_t i = 0; cfg && i < cfg->block_count; i++) {
    const ptx_block *block = &cfg->blocks[i];
    bool is_empty = block->end == block->first;
    json_open(out, NULL, '[');
    json_put_text(out, NULL, block->label);
    json_put_u64(out, NULL, is_empty ? 0 : function->instructions[block->first].line);
    json_put_u64(out, NULL, is_empty ? 0 : function->instructions[block->end - 1].line);
    json_open(out, NULL, '[');
    for (uint32_t j = 0; j < block->successor_count; j++)
      json_put_u64(out, NULL, block->successors[j]);
    strbuf_puts(out, "]]");
  }
  json_close(out, ']');
  if (cfg) ptx_cfg_free(cfg);
}

static bool is_wanted(const ptxvm_artifact_image *image, const ptx_function *function) {
  if (function->instruction_count == 0) return false;
  for (size_t i = 0; i < image->kernel_count; i++)
    if (strcmp(image->kernels[i]->name, function->name) == 0) return true;
  return function->kind != PTX_FUNCTION_KERNEL;
}

static ptxvm_status put_functions(const writing *to, const ptx_module *module, const char *text) {
  arena pool = {0};
  size_t count = 0;
  const char **lines = text_index_lines(text, &pool, &count);
  if (!lines) return error_no_memory();
  for (uint32_t i = 0; i < module->function_count; i++) {
    const ptx_function *function = module->functions[i];
    if (!is_wanted(to->image, function) ||
        function->instructions[function->instruction_count - 1].line > count)
      continue;
    json_open(to->out, NULL, '{');
    json_put_text(to->out, "name", function->name);
    put_ptx_rows(to, module, function, lines);
    put_blocks(to->out, function);
    json_close(to->out, '}');
  }
  arena_free(&pool);
  return PTXVM_OK;
}

// PTX that cannot be read leaves its pane empty; the listing has said what is wrong with it.
static ptxvm_status put_ptx(void *user, const void *data, size_t size) {
  char *text = mem_format("%.*s", (int)size, (const char *)data);
  if (!text) return PTXVM_ERROR_OUT_OF_MEMORY;
  text_mend_line_ends(text);
  ptx_error error;
  ptx_module *module = ptx_parse(text, strlen(text), "PTX", &error);
  ptxvm_status status = module ? put_functions(user, module, text) : PTXVM_OK;
  if (!module && error.kind == PTX_ERROR_MEMORY) status = error_no_memory();
  ptx_module_free(module);
  mem_free(text);
  return status;
}

static ptxvm_status put_ptx_of_cubin(void *user, const void *data, size_t size) {
  image_buffer ptx = {0};
  image_fault fault;
  bool is_found = image_find_ptx(data, size, UINT16_MAX, &ptx, &fault) && ptx.size > 0;
  ptxvm_status status = is_found ? put_ptx(user, ptx.bytes, ptx.size) : PTXVM_OK;
  image_buffer_free(&ptx);
  return status;
}

typedef struct sass_reader {
  strbuf places;
  unsigned long ptx_line;
  bool is_in_function, is_in_chain;
} sass_reader;

static void read_sass_line(const writing *to, sass_reader *in, const char *line, size_t length) {
  static const char FUNCTION[] = ".text.";
  const char *text = line + strspn(line, " \t");
  bool is_label = length > 0 && line[length - 1] == ':';
  sass_place place;
  if (sass_read_place(line, length, &place)) {
    if (place.is_in_ptx) in->ptx_line = place.line;
    if (place.is_in_ptx) return;
    if (!in->is_in_chain) strbuf_clear(&in->places);
    put_place(&in->places, to->page, place.file, place.line);
    in->is_in_chain = place.is_inlined;
  } else if (is_label && text_starts_with(line, FUNCTION)) {
    if (in->is_in_function) strbuf_puts(to->out, "]}");
    strbuf_clear(&in->places);
    *in = (sass_reader){.places = in->places, .is_in_function = true};
    json_open(to->out, NULL, '{');
    json_next(to->out, "name");
    put_text(to->out, line + strlen(FUNCTION), length - strlen(FUNCTION) - 1);
    json_open(to->out, "rows", '[');
  } else if (in->is_in_function &&
             (text_starts_with(text, "/*") || (is_label && strchr(".$", *line)))) {
    json_open(to->out, NULL, '[');
    json_put_u64(to->out, NULL, is_label ? 0 : in->ptx_line);
    put_text(to->out, text, length - (size_t)(text - line));
    strbuf_printf(to->out, ", [%s]]", is_label ? "" : strbuf_text(&in->places));
  }
}

static ptxvm_status put_sass(void *user, const void *data, size_t size) {
  (void)size;
  const writing *to = user;
  sass_reader in = {0};
  for (const char *line = data; *line;) {
    size_t length = strcspn(line, "\n");
    read_sass_line(to, &in, line, length);
    line += length + (line[length] == '\n');
  }
  if (in.is_in_function) strbuf_puts(to->out, "]}");
  ptxvm_status status = strbuf_status(&in.places);
  strbuf_free(&in.places);
  return status;
}

ptxvm_status page_put_code(page *out, const inspect_input *build,
                           const ptxvm_artifact_image *image) {
  writing to = {out, &out->images, image};
  bool is_cubin = strcmp(image->kind, "cubin") == 0;
  json_open(to.out, "ptx", '[');
  TRY(build->ptx ? put_ptx(&to, build->ptx, strlen(build->ptx))
                 : ptxvm_artifact_write_image(build->artifact, image->index,
                                              is_cubin ? put_ptx_of_cubin : put_ptx, &to));
  json_close(to.out, ']');
  json_open(to.out, "sass", '[');
  ptxvm_status status = PTXVM_OK;
  if (is_cubin && !out->lacks_nvdisasm)
    status = ptxvm_artifact_write_sass(build->artifact, image->index, out->pattern, put_sass, &to);
  json_close(to.out, ']');
  if (status != PTXVM_ERROR_UNAVAILABLE) return status;
  cli_note("%s", ptxvm_last_error()->message);
  out->lacks_nvdisasm = true;
  return PTXVM_OK;
}
