// Writes PTX functions' flow graphs in Graphviz's DOT language.
#include "base/error.h"
#include "base/text.h"
#include "loader/image/demangle.h"
#include "loader/inspect/artifact.h"
#include "loader/inspect/names.h"
#include "ptx/cfg.h"
#include "ptx/print.h"

enum { INSTRUCTION_TEXT_BYTES = 240 };

// Appends text to a quoted label, in which it can start no escape, entity or line of its own.
static void append_label_text(strbuf *dot, const char *text) {
  strbuf printable = {0};
  text_append_printable(&printable, text);
  for (const char *at = strbuf_text(&printable); *at != '\0'; at++) {
    if (*at == '"' || *at == '\\') strbuf_putc(dot, '\\');
    strbuf_putc(dot, *at);
    if (*at == '&') strbuf_puts(dot, "amp;");
  }
  dot->failed |= printable.failed;
  strbuf_free(&printable);
}

static void write_block(strbuf *dot, const ptx_function *function, const ptx_block *block,
                        uint32_t index) {
  strbuf_printf(dot, "    f%u_b%u [%slabel=\"", function->index, index,
                block->exits ? "peripheries=2, " : "");
  if (block->label) {
    append_label_text(dot, block->label);
    strbuf_puts(dot, ":\\l");
  }
  for (uint32_t i = block->first; i < block->end; i++) {
    char text[INSTRUCTION_TEXT_BYTES];
    ptx_format_instruction(function, &function->instructions[i], text, sizeof text);
    strbuf_puts(dot, "  ");
    append_label_text(dot, text);
    strbuf_puts(dot, "\\l");
  }
  strbuf_puts(dot, "\"];\n");
}

// Where a branch may or may not be taken, the way that falls through is dashed.
static void write_edges(strbuf *dot, const ptx_function *function, const ptx_block *block,
                        uint32_t index) {
  bool guarded =
      block->end > block->first && function->instructions[block->end - 1].guard != PTX_NO_REGISTER;
  for (uint32_t i = 0; i < block->successor_count; i++) {
    bool falls_through = guarded && i > 0 && block->successors[i] == index + 1;
    strbuf_printf(dot, "    f%u_b%u -> f%u_b%u%s;\n", function->index, index, function->index,
                  block->successors[i], falls_through ? " [style=dashed]" : "");
  }
}

static ptxvm_status write_function(strbuf *dot, const ptx_function *function) {
  ptx_cfg *cfg = ptx_cfg_build(function);
  if (!cfg) return error_no_memory();
  char demangled[IMAGE_DEMANGLED_SIZE];
  strbuf_printf(dot, "  subgraph cluster_%u {\n    label=\"", function->index);
  append_label_text(dot,
                    image_demangle_into(function->name, demangled) ? demangled : function->name);
  strbuf_puts(dot, "\";\n");
  for (uint32_t i = 0; i < cfg->block_count; i++) write_block(dot, function, &cfg->blocks[i], i);
  for (uint32_t i = 0; i < cfg->block_count; i++) write_edges(dot, function, &cfg->blocks[i], i);
  strbuf_puts(dot, "  }\n");
  ptx_cfg_free(cfg);
  return PTXVM_OK;
}

static ptxvm_status write_module(strbuf *dot, const ptx_module *module, const char *kernel) {
  strbuf_puts(dot, "digraph cfg {\n  node [shape=box, fontname=\"monospace\", fontsize=10];\n");
  for (uint32_t i = 0; i < module->function_count; i++) {
    const ptx_function *function = module->functions[i];
    bool wanted = kernel ? symbol_fits_pattern(kernel, function->name)
                         : function->kind == PTX_FUNCTION_KERNEL;
    if (wanted && function->is_defined) TRY(write_function(dot, function));
  }
  strbuf_puts(dot, "}\n");
  return PTXVM_OK;
}

static ptxvm_status render_cfg(const artifact *file, const image_buffer *content,
                               const char *kernel, strbuf *dot) {
  ptx_error error;
  ptx_module *module = ptx_parse((const char *)content->bytes, content->size, file->name, &error);
  if (!module)
    return error.kind == PTX_ERROR_MEMORY ? error_no_memory()
                                          : error_set(PTXVM_ERROR_COMPILE, "%s", error.message);
  ptxvm_status status = write_module(dot, module, kernel);
  ptx_module_free(module);
  return status;
}

ptxvm_status ptxvm_artifact_write_cfg(ptxvm_artifact handle, size_t index, const char *kernel,
                                      ptxvm_artifact_writer writer, void *user) {
  return artifact_write_rendered(handle, index, IMAGE_PTX, render_cfg, kernel, writer, user);
}
