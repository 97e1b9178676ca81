// Mends .file directives, and takes a compilation round NVRTC's own call of the assembler.
#include "loader/jit/quoted_paths.h"

#include <unistd.h>

#include "base/error.h"
#include "base/mem.h"
#include "loader/jit/nvjitlink.h"
#include "loader/jit/raw_flags.h"

// A name that merely ends in a backslash has no later quote on its line.
static void append_mended_line(strbuf *out, const char *line, size_t length) {
  for (size_t i = 0; i < length; i++) {
    strbuf_putc(out, line[i]);
    if (line[i] != '\\' || ++i == length) continue;
    if (line[i] == '"' && memchr(line + i + 1, '"', length - i - 1))
      strbuf_puts(out, "042");
    else
      strbuf_putc(out, line[i]);
  }
}

ptxvm_status jit_mend_quoted_paths(char **text) {
  if (!strstr(*text, "\\\"")) return PTXVM_OK;
  strbuf mended = {0};
  const char *done = *text;
  for (const char *line; (line = strstr(done, ".file"));) {
    strbuf_append(&mended, done, (size_t)(line - done));
    done = strchrnul(line, '\n');
    append_mended_line(&mended, line, (size_t)(done - line));
  }
  strbuf_puts(&mended, done);
  char *result = strbuf_take(&mended);
  if (!result) return PTXVM_ERROR_OUT_OF_MEMORY;
  mem_free(*text);
  *text = result;
  return PTXVM_OK;
}

static bool is_quoted(const char *path) {
  char folder[PATH_MAX];
  return strchr(path, '"') ||
         (path[0] != '/' && getcwd(folder, sizeof folder) && strchr(folder, '"'));
}

bool jit_has_quoted_path(const jit_job *job) {
  const ptxvm_compile_options *options = &job->settings->options;
  if (options->output == PTXVM_OUTPUT_PTX || !jit_flags_ask_for_lines(options)) return false;
  bool found = is_quoted(options->file_name) || strchr(job->nvrtc->include_dirs[0], '"');
  for (size_t i = 0; i < job->dependencies->files.count; i++)
    found = found || is_quoted(job->dependencies->files.items[i]);
  for (size_t i = 0; i < options->header_count; i++)
    found = found || is_quoted(options->headers[i].name);
  return found;
}

static ptxvm_status assemble(const jit_job *job, const jit_record *text, jit_record *record) {
  ptxvm_image_info info = text->info;
  const jit_link_part part = {text->file_name, IMAGE_PTX, info.ptx, info.ptx_size};
  jit_settings settings = *job->settings;
  settings.options.lto = false;
  strbuf code = {0};
  strbuf log = {0};
  strbuf_puts(&log, info.log);
  ptxvm_status status = jit_nvjitlink_link(&part, 1, &settings, PTXVM_OUTPUT_CUBIN, &code, &log);
  info.kind = PTXVM_OUTPUT_CUBIN;
  info.code = code.data;
  info.code_size = code.length;
  info.log = strbuf_text(&log);
  if (status == PTXVM_OK) status = jit_record_make(&info, text->file_name, job->key, record);
  strbuf_free(&code);
  strbuf_free(&log);
  return status;
}

ptxvm_status jit_compile_through_ptx(const jit_job *job, jit_record *record) {
  jit_settings settings = *job->settings;
  jit_job to_ptx = *job;
  to_ptx.settings = &settings;
  settings.options.output = PTXVM_OUTPUT_PTX;
  if (settings.is_for_link) return jit_nvrtc_compile(&to_ptx, record);
  if (settings.options.relocatable || job->settings->options.output == PTXVM_OUTPUT_LTO_IR)
    return error_set(PTXVM_ERROR_UNSUPPORTED,
                     "NVIDIA's assembler refuses line information for a path that holds a quote: "
                     "compile %s to PTX, or give its source to the link",
                     settings.options.file_name);
  jit_record text;
  TRY(jit_nvrtc_compile(&to_ptx, &text));
  ptxvm_status status = assemble(job, &text, record);
  jit_record_free(&text);
  return status;
}
