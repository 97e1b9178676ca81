// The printer of instructions, on which the tests' printer of whole modules is built.
#ifndef PTX_PRINTER_H
#define PTX_PRINTER_H

#include "base/strbuf.h"
#include "ptx/module.h"

typedef struct {
  strbuf text;
  const ptx_function *function;
  // Put before the numbers that replace the names within functions; NULL keeps those names.
  const char *prefix;
  bool has_inlining; // a .loc has named an inlined function
} ptx_printer;

void ptx_print_variable_name(ptx_printer *printer, const ptx_variable *variable);
void ptx_print_register_name(ptx_printer *printer, uint32_t index);
void ptx_print_operand(ptx_printer *printer, const ptx_operand *operand);
void ptx_print_instruction(ptx_printer *printer, const ptx_instruction *instruction);

// The first of the function's .reg parameters or results that holds this register, or NULL.
const ptx_variable *ptx_parameter_in_register(const ptx_function *function, uint32_t index);

#endif
