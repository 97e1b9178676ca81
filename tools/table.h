// An aligned table of plain text, which suits a terminal and a pipe alike.
#ifndef TOOLS_TABLE_H
#define TOOLS_TABLE_H

#include <stdio.h>

#include "base/strbuf.h"

enum { TABLE_MOST_COLUMNS = 24 };

// Start with `table t = {.align = "lrr"}`: a letter for each column, for left or right. The first
// row is the heading.
typedef struct table {
  const char *align;
  const char *indent; // Before each line; may be NULL.
  strbuf cells;       // Each ended by a NUL.
  size_t cell_count;
  size_t widths[TABLE_MOST_COLUMNS];
} table;

// Adds the next cell; a row ends after its last column. Control codes are escaped.
void table_cell(table *rows, const char *format, ...) PRINTF_LIKE(2, 3);
void table_text(table *rows, const char *text);
void table_number(table *rows, uint64_t value);

// Adds a cell for each part of `cells` between bars: "kernel|registers|stack".
void table_heading(table *rows, const char *cells);

// Prints the table and frees it. The only failure is memory.
ptxvm_status table_print(table *rows, FILE *out);

#endif
