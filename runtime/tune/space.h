// The variants of a search, numbered so that those with the same macros are neighbours and the
// first has the first value of everything.
#ifndef RUNTIME_TUNE_SPACE_H
#define RUNTIME_TUNE_SPACE_H

#include "runtime/tune/target.h"

// Checks the axes and shapes, and counts their combinations.
ptxvm_status tune_space_check(const tune_target *target, const ptxvm_tune_options *options,
                              size_t *variant_count);

// A shape that only this variant cannot have, such as an empty grid, is its outcome and no error.
ptxvm_status tune_space_variant(const tune_target *target, const ptxvm_tune_options *options,
                                size_t index, ptxvm_tune_variant *variant);

void tune_space_digest(const ptxvm_tune_options *options, jit_digest *digest);

// Drops the variant, with the thread's last error as the reason.
void tune_variant_drop(ptxvm_tune_variant *variant, ptxvm_tune_outcome outcome);

#endif
