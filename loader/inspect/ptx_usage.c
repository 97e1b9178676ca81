// Follows a PTX module's call graph to add up each function's memory.
#include "loader/inspect/ptx_usage.h"

#include "base/error.h"

// Each function's walk may cover the whole module, so a hostile one could take quadratic time.
#define MAX_STEPS UINT64_C(200000000)
#define NO_NODE UINT32_MAX

static const char *terminated(strbuf *scratch, ptx_span span) {
  strbuf_clear(scratch);
  strbuf_append(scratch, span.start, span.length);
  return strbuf_text(scratch);
}

static uint32_t node_named(const ptx_module *module, const char *name) {
  const ptx_variable *variable = ptx_find_variable(module, name);
  if (variable) return module->function_count + variable->index;
  const ptx_function *function = ptx_find_function(module, name);
  return function ? function->index : NO_NODE;
}

static ptxvm_status resolve_names(ptx_usage_graph *graph) {
  const ptx_digest *digest = graph->digest;
  strbuf scratch = {0};
  bool complete = true;
  for (size_t i = 0; i < digest->body_count && complete; i++) {
    const ptx_function *function =
        ptx_find_function(graph->module, terminated(&scratch, digest->bodies[i].name));
    if (function) graph->bodies[function->index] = &digest->bodies[i];
    complete = !scratch.failed;
  }
  for (size_t i = 0; i < digest->mention_count && complete; i++) {
    graph->targets[i] = node_named(graph->module, terminated(&scratch, digest->mentions[i]));
    complete = !scratch.failed;
  }
  strbuf_free(&scratch);
  return complete ? PTXVM_OK : error_no_memory();
}

ptxvm_status ptx_usage_graph_build(ptx_usage_graph *graph, const ptx_module *module,
                                   const ptx_digest *digest) {
  *graph = (ptx_usage_graph){.module = module, .digest = digest, .steps_left = MAX_STEPS};
  size_t node_count = (size_t)module->function_count + module->variable_count;
  graph->bodies = arena_array(&graph->pool, module->function_count, sizeof(void *));
  graph->targets = arena_array(&graph->pool, digest->mention_count, sizeof *graph->targets);
  graph->visited_by = arena_array(&graph->pool, node_count, sizeof *graph->visited_by);
  graph->pending = arena_array(&graph->pool, module->function_count, sizeof *graph->pending);
  if (!graph->bodies || !graph->targets || !graph->visited_by || !graph->pending)
    return PTXVM_ERROR_OUT_OF_MEMORY;
  return resolve_names(graph);
}

void ptx_usage_graph_free(ptx_usage_graph *graph) { arena_free(&graph->pool); }

static void add_variable(ptx_usage *usage, const ptx_variable *variable) {
  uint64_t *total = NULL;
  if (variable->space == PTX_SPACE_SHARED) total = &usage->shared_bytes;
  if (variable->space == PTX_SPACE_LOCAL) total = &usage->local_bytes;
  if (variable->space == PTX_SPACE_CONST) total = &usage->constant_bytes;
  if (total && variable->size > 0)
    *total = round_up(*total, max_u64(variable->alignment, 1)) + variable->size;
}

// Counts a function's variables, and queues the functions that it names for the first time.
static void visit_function(ptx_usage_graph *graph, uint32_t index, ptx_usage *usage,
                           size_t *pending_count) {
  const ptx_module *module = graph->module;
  const ptx_function *function = module->functions[index];
  if (function->alias) function = function->alias;
  const ptx_body *body = graph->bodies[function->index];
  size_t mention_count = body ? body->mention_count : 0;
  for (size_t i = 0; i < mention_count; i++) {
    uint32_t node = graph->targets[body->first_mention + i];
    if (node == NO_NODE || graph->visited_by[node] == graph->walk) continue;
    graph->visited_by[node] = graph->walk;
    if (node >= module->function_count)
      add_variable(usage, module->variables[node - module->function_count]);
    else if (module->functions[node]->kind != PTX_FUNCTION_KERNEL)
      graph->pending[(*pending_count)++] = node;
  }
  for (uint32_t i = 0; i < function->variable_count; i++)
    add_variable(usage, function->variables[i]);
  graph->steps_left -= min_u64(graph->steps_left, 1 + mention_count + function->variable_count);
}

ptx_usage ptx_usage_of(ptx_usage_graph *graph, const ptx_function *function) {
  ptx_usage usage = {0};
  graph->visited_by[function->index] = ++graph->walk;
  graph->pending[0] = function->index;
  size_t pending_count = 1;
  while (pending_count > 0 && graph->steps_left > 0) {
    uint32_t next = graph->pending[--pending_count];
    visit_function(graph, next, &usage, &pending_count);
  }
  usage.known = pending_count == 0;
  return usage;
}
