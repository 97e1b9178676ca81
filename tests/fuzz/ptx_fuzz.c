// Fuzzes the PTX parser. What it accepts must have a flow graph and survive printing; what it
// rejects must get a message that is safe for a terminal.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ptx/cfg.h"
#include "tests/ptx/print_module.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition, const char *detail) {
  if (condition) return;
  fprintf(stderr, "%s\n", detail);
  abort();
}

// Parses the module's printed text, and prints that.
static char *print_again(const char *text) {
  ptx_error error;
  ptx_module *module = ptx_parse(text, strlen(text), "printed", &error);
  require(module != NULL, error.message);
  char *again = ptx_print_module(module);
  ptx_module_free(module);
  return again;
}

// The first round may renumber the registers that the parser added; after that nothing changes.
static void check_module(const ptx_module *module) {
  for (uint32_t i = 0; i < module->function_count; i++)
    ptx_cfg_free(ptx_cfg_build(module->functions[i]));
  char *first = ptx_print_module(module);
  char *second = print_again(first);
  char *third = print_again(second);
  require(strcmp(second, third) == 0, second);
  ptx_print_free(first);
  ptx_print_free(second);
  ptx_print_free(third);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  ptx_error error;
  ptx_module *module = ptx_parse((const char *)data, size, "fuzz", &error);
  require(!module == (error.kind != PTX_ERROR_NONE), "a module and an error, or neither");
  for (const char *c = error.message; *c; c++)
    require((unsigned char)*c >= ' ' || *c == '\n', "a control code in a message");
  if (module) check_module(module);
  ptx_module_free(module);
  return 0;
}
