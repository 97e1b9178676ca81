// The integer expressions that give a variant's block, grid and shared memory.
#ifndef RUNTIME_TUNE_EXPRESSION_H
#define RUNTIME_TUNE_EXPRESSION_H

#include <ptxvm/tune.h>

// What the names in an expression stand for.
typedef struct tune_scope {
  const ptxvm_tune_variant *variant; // Its defines, and its block once that is known.
  const ptxvm_compile_options *compile;
} tune_scope;

// Evaluates up to `most` expressions with commas between, and leaves the rest of `values` alone.
// PTXVM_ERROR_INVALID_ARGUMENT if the text is wrong; PTXVM_ERROR_OUT_OF_BOUNDS if only these values
// are, by dividing by zero or overflowing.
ptxvm_status tune_evaluate(const char *text, const tune_scope *scope, int64_t *values, size_t most);

#endif
