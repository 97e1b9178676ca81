// A place reads: //## File "k.cu", line 2 inlined at "k.cu", line 13
#include "tools/inspect/sass_text.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "ptx/place.h"
#include "tools/inspect/input.h"

static bool split_lines(source_file *file, const char *text, arena *pool) {
  file->text = arena_strdup(pool, text);
  if (file->text) file->lines = text_index_lines(file->text, pool, &file->line_count);
  return file->lines != NULL;
}

source_file *source_file_get(name_table *sources, const char *path) {
  source_file *file = name_table_get(sources, path, strlen(path), sizeof *file);
  if (!file || file->is_read) return file;
  file->number = HASH_COUNT(sources->first) - 1;
  file->is_read = true;
  char *text = inspect_input_read_source(file->head.name);
  bool is_kept = !text || split_lines(file, text, &sources->pool);
  mem_free(text);
  return is_kept ? file : NULL;
}

bool sass_read_place(const char *line, size_t length, sass_place *place) {
  static const char BEFORE[] = "\t//## File \"";
  static const char BETWEEN[] = "\", line ";
  if (!text_starts_with(line, BEFORE)) return false;
  const char *file = line + strlen(BEFORE);
  const char *end = memmem(file, length - strlen(BEFORE), BETWEEN, strlen(BETWEEN));
  if (!end) return false;
  char *rest = NULL;
  place->line = strtoul(end + strlen(BETWEEN), &rest, 10);
  place->is_in_ptx = text_starts_with(file, ".nv_debug_ptx_txt");
  (void)snprintf(place->file, sizeof place->file, "%.*s", (int)(end - file), file);
  ptx_unescape(place->file); // ptxas keeps a name as .file spelt it.
  place->is_inlined = text_starts_with(rest, " inlined at");
  return true;
}

static ptxvm_status append_place(strbuf *out, const sass_place *place, name_table *sources) {
  const source_file *file = source_file_get(sources, place->file);
  if (!file) return error_no_memory();
  const char *slash = strrchr(file->head.name, '/');
  strbuf_printf(out, "\t// %s:%lu%s", slash ? slash + 1 : file->head.name, place->line,
                place->is_inlined ? " (inlined)" : "");
  if (place->line - 1 < file->line_count) {
    const char *text = file->lines[place->line - 1];
    text += strspn(text, " \t");
    strbuf_printf(out, ": %.*s", (int)strcspn(text, "\r\n"), text);
  }
  strbuf_putc(out, '\n');
  return PTXVM_OK;
}

ptxvm_status sass_append_with_source(strbuf *out, const char *listing, name_table *sources) {
  for (const char *line = listing; *line;) {
    size_t length = strcspn(line, "\n");
    length += line[length] == '\n';
    sass_place place;
    if (!sass_read_place(line, length, &place))
      strbuf_append(out, line, length);
    else if (!place.is_in_ptx)
      TRY(append_place(out, &place, sources));
    line += length;
  }
  return PTXVM_OK;
}
