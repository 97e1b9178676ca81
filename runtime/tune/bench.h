// Where a search tries its variants: each starts from the same buffers, and is checked, then timed.
#ifndef RUNTIME_TUNE_BENCH_H
#define RUNTIME_TUNE_BENCH_H

#include "runtime/tune/snapshot.h"
#include "runtime/tune/target.h"

enum { TUNE_CHUNK_BYTES = 4 << 20 };

typedef struct tune_bench {
  const tune_target *target;
  const ptxvm_tune_options *options;
  ptxvm_arg *args;
  struct checked_output *outputs;
  size_t output_count;
  tune_snapshot initial;
  char *scratch;        // Of TUNE_CHUNK_BYTES, through which buffers are read.
  bool needs_reference; // Some output has no expected contents yet.
  bool is_lost;         // A variant faulted or never ended.
} tune_bench;

// Free the bench whether or not this fails.
ptxvm_status tune_bench_open(tune_bench *bench, const tune_target *target,
                             const ptxvm_tune_options *options);

// Adds the arguments, the buffers' contents and what is expected of them.
ptxvm_status tune_bench_digest(tune_bench *bench, jit_digest *digest);

// Fills in the variant's outcome. A failure is one that no variant could avoid.
ptxvm_status tune_bench_try(tune_bench *bench, ptxvm_function function,
                            ptxvm_tune_variant *variant);

// Puts the outputs back, unless the context is lost. Keeps the thread's error.
void tune_bench_close(tune_bench *bench);

#endif
