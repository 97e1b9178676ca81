// Turns one image into the facts of ptxvm/inspect.h. describe.c does what all kinds share; the
// cubin's and the PTX's own parts have a file each.
#ifndef LOADER_INSPECT_DESCRIBE_H
#define LOADER_INSPECT_DESCRIBE_H

#include "loader/inspect/artifact.h"
#include "loader/inspect/names.h"
#include "loader/inspect/ptx_digest.h"

// A ptxvm_artifact_query, checked.
typedef struct inspect_query {
  const char *kernel;
  unsigned sm; // 0 if no GPU was named.
  uint32_t block_threads;
  uint64_t dynamic_shared_bytes;
} inspect_query;

ptxvm_status inspect_query_read(const ptxvm_artifact_query *given, inspect_query *query);

// Everything that `image` points to is in `pool`, or static, or the artifact's.
typedef struct description {
  ptxvm_artifact_image image;
  image_arch arch;
  arena pool;
} description;

// What one thread keeps from image to image. Zero is ready for use.
typedef struct describer {
  fatbin_expander expander;
  image_buffer content;
  name_cache names;
  ptx_digest digest;
} describer;

void describer_free(describer *tools);

// Fills all but `selected` and `no_fit`. Damage goes into the description; the failures are memory
// and input. The caller frees result->pool either way.
ptxvm_status describe_image(describer *tools, const artifact *file, size_t index,
                            const inspect_query *query, description *result);

// The rest is for describe_cubin.c and describe_ptx.c.

typedef struct describing {
  describer *tools; // tools->content holds the image.
  const inspect_query *query;
  const fatbin_entry *entry;
  const catalog_module *module;
  description *result;
  const ptxvm_artifact_function **kernels, **functions;
  const ptxvm_artifact_variable **variables;
} describing;

ptxvm_status describe_cubin(describing *job);
ptxvm_status describe_ptx(describing *job);

// Makes room for this many of each.
ptxvm_status describe_reserve(describing *job, size_t function_count, size_t variable_count);

// Lists a function with every figure unknown, or gives NULL if the query leaves it out.
ptxvm_status describe_add_function(describing *job, const char *symbol, bool is_kernel,
                                   ptxvm_artifact_function **function);
ptxvm_status describe_add_variable(describing *job, const char *symbol, const char *space,
                                   uint64_t size);

// Gives a function `count` zeroed parameters to fill in. NULL if memory ran out.
ptxvm_artifact_param *describe_add_params(describing *job, ptxvm_artifact_function *function,
                                          size_t count);
ptxvm_status describe_set_mix(describing *job, ptxvm_artifact_function *function,
                              const instruction_mix *mix);

// Sets a kernel's occupancy from its other figures, if the query asks for it.
ptxvm_status describe_occupancy(describing *job, ptxvm_artifact_function *kernel);

// Marks the image as damaged at an offset in its content.
ptxvm_status describe_problem(describing *job, uint64_t offset, const char *reason);

// Sets `*text` to a string in the description's pool.
ptxvm_status describe_format(describing *job, const char **text, const char *format, ...)
    PRINTF_LIKE(3, 4);

#endif
