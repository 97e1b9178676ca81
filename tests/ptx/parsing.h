// Parsing for tests: whole modules, or statements inside a ready-made kernel.
#ifndef TESTS_PTX_PARSING_H
#define TESTS_PTX_PARSING_H

#include "ptx/module.h"

#define HEADER ".version 9.0\n.target sm_90\n.address_size 64\n"

// Each ends the test if the text is rejected. Free the module with ptx_module_free.
ptx_module *parse_text(const char *text);

// The kernel is named k. It has the parameter `in`, the registers %p<4>, %h<4> (.b16), %r<8>,
// %rd<8>, %f<8> and %fd<4>, and sees the arrays `table` (.global) and `tile` (.shared).
ptx_module *parse_statements(const char *statements);

// The text that parse_statements parses, for mem_free. The statements start on STATEMENT_LINE.
char *wrap_statements(const char *statements);
enum { STATEMENT_LINE = 8 };

// Ends the test unless the text is rejected.
ptx_error parse_error(const char *text);

const ptx_instruction *kernel_code(const ptx_module *module);

// Checks that printing the module and parsing that gives an equal module.
void require_round_trip(const ptx_module *module);

#endif
