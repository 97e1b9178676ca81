// Collects cells, then prints them in columns.
#include "tools/table.h"

#include <string.h>

#include "base/text.h"

// In characters: bytes that continue a UTF-8 character take no room.
static size_t width_of(const char *text) {
  size_t width = 0;
  for (; *text; text++) width += ((unsigned char)*text & 0xC0) != 0x80;
  return width;
}

// Ends the cell whose text starts at `start` of the cells.
static void end_cell(table *rows, size_t start) {
  size_t *width = &rows->widths[rows->cell_count++ % strlen(rows->align)];
  if (rows->cells.length - start > *width)
    *width = max_u64(*width, width_of(strbuf_text(&rows->cells) + start));
  strbuf_putc(&rows->cells, '\0');
}

void table_text(table *rows, const char *text) {
  size_t start = rows->cells.length;
  text_append_printable(&rows->cells, text);
  end_cell(rows, start);
}

void table_number(table *rows, uint64_t value) {
  size_t start = rows->cells.length;
  strbuf_append_u64(&rows->cells, value);
  end_cell(rows, start);
}

void table_cell(table *rows, const char *format, ...) {
  strbuf raw = {0};
  va_list args;
  va_start(args, format);
  strbuf_vprintf(&raw, format, args);
  va_end(args);
  table_text(rows, strbuf_text(&raw));
  rows->cells.failed |= raw.failed;
  strbuf_free(&raw);
}

void table_heading(table *rows, const char *cells) {
  do {
    size_t length = strcspn(cells, "|");
    table_cell(rows, "%.*s", (int)length, cells);
    cells += length;
  } while (*cells++);
}

// Tables can have a hundred thousand cells, and fprintf would take most of their time.
static void print_after_spaces(FILE *out, size_t spaces, const char *text) {
  while (spaces-- > 0) putc_unlocked(' ', out);
  fputs_unlocked(text, out);
}

ptxvm_status table_print(table *rows, FILE *out) {
  ptxvm_status status = strbuf_status(&rows->cells);
  size_t columns = strlen(rows->align);
  const char *cell = rows->cells.data;
  size_t owed = 0; // Spaces wait until text follows them, so that no line ends in any.
  for (size_t i = 0; status == PTXVM_OK && i < rows->cell_count; i++, cell += strlen(cell) + 1) {
    size_t column = i % columns;
    bool right = rows->align[column] == 'r';
    size_t padding = right || column + 1 < columns ? rows->widths[column] - width_of(cell) : 0;
    if (column == 0 && rows->indent) fputs(rows->indent, out);
    if (right) owed += padding;
    if (cell[0]) print_after_spaces(out, owed, cell);
    owed = (cell[0] ? 0 : owed) + (right ? 0 : padding) + 2;
    if (column + 1 < columns && i + 1 < rows->cell_count) continue;
    fputc('\n', out);
    owed = 0;
  }
  strbuf_free(&rows->cells);
  *rows = (table){.align = rows->align, .indent = rows->indent};
  return status;
}
