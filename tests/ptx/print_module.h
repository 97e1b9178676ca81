// Turns a whole module back into text, so that tests can compare what two parses gave.
#ifndef TESTS_PTX_PRINT_MODULE_H
#define TESTS_PTX_PRINT_MODULE_H

#include "ptx/module.h"

// Returns text that parses to an equal module, or NULL when memory runs out. Scopes are flattened,
// so names within functions change, and DWARF sections are left out. Free it with ptx_print_free.
char *ptx_print_module(const ptx_module *module);
void ptx_print_free(char *text);

#endif
