// The memory that a PTX function needs: its own variables, those at module scope that it names, and
// those of the functions that it can reach.
#ifndef LOADER_INSPECT_PTX_USAGE_H
#define LOADER_INSPECT_PTX_USAGE_H

#include "base/arena.h"
#include "loader/inspect/ptx_digest.h"
#include "ptx/module.h"

typedef struct ptx_usage {
  bool known; // False once a module's call graph has taken too long to follow.
  uint64_t shared_bytes;
  uint64_t local_bytes;
  uint64_t constant_bytes;
} ptx_usage;

// Functions and then variables, each numbered as in the module, with edges for the mentions.
typedef struct ptx_usage_graph {
  const ptx_module *module;
  const ptx_digest *digest;
  const ptx_body **bodies; // For each function; NULL where it has none.
  uint32_t *targets;       // For each mention, its node or UINT32_MAX.
  uint32_t *visited_by;    // For each node, the last walk that met it.
  uint32_t *pending;
  uint32_t walk;
  uint64_t steps_left;
  arena pool;
} ptx_usage_graph;

// `module` is the digest's declarations, parsed. Call ptx_usage_graph_free() either way.
ptxvm_status ptx_usage_graph_build(ptx_usage_graph *graph, const ptx_module *module,
                                   const ptx_digest *digest);
void ptx_usage_graph_free(ptx_usage_graph *graph);

ptx_usage ptx_usage_of(ptx_usage_graph *graph, const ptx_function *function);

#endif
