// Makes instructions from the table of forms, and near misses of them, for seeded tests.
#ifndef TESTS_PTX_GENERATE_H
#define TESTS_PTX_GENERATE_H

#include "base/strbuf.h"
#include "ptx/match.h"

typedef struct {
  char text[2048]; // one line, with its semicolon
} instruction_text;

typedef enum { MISS_NONE, MISS_MODIFIER, MISS_OPERAND } miss_kind;

// Writes an instruction of this form for the module's target and version, or with a miss, one that
// is a small step from it and may or may not be legal. False if this attempt gave nothing.
bool generate_instruction(const ptx_form *form, const ptx_module *module, miss_kind miss,
                          uint64_t *seed, instruction_text *out);

// Starts a module and opens a kernel that declares all that generated instructions use.
void generate_prologue(strbuf *text, const ptx_module *module);
enum { GENERATED_FIRST_LINE = 8 }; // the one after the prologue

#endif
