// Makes plans, and runs them.
#include "vm/libcuda/graphs/plan.h"

#include "vm/libcuda/graphs/conditional.h"
#include "vm/libcuda/graphs/updatable.h"
#include "vm/libcuda/nested/nested.h"

enum { DEEPEST_LAUNCH = 120 }; // CUDA's limit.

static void destroy_plan(void *object) {
  vmd_plan *plan = object;
  for (size_t i = 0; i < plan->count; i++) {
    vmd_release(plan->steps[i].work);
    vmd_release(plan->steps[i].inner);
    vmd_live_node_drop(plan->steps[i].live);
  }
  for (vmd_plan *tail; (tail = plan->tails) != NULL;) {
    DL_DELETE(plan->tails, tail);
    vmd_release(tail);
  }
  vmd_release(plan->graph);
  mem_free(plan->steps);
  mem_free(plan->order);
}

static const vmd_class plan_class = {.size = sizeof(vmd_plan), .destroy = destroy_plan};

bool vmd_content_is_steered(const vmd_content *content) {
  const uint64_t about_graphs =
      UINT64_C(1) << VM_RUNTIME_LAUNCH_GRAPH | UINT64_C(1) << VM_RUNTIME_CURRENT_GRAPH;
  if (content->live != NULL) return true;
  switch (vmd_content_type(content)) {
  case CU_GRAPH_NODE_TYPE_CONDITIONAL: return true;
  case CU_GRAPH_NODE_TYPE_GRAPH: return vmd_graph_is_steered(content->child);
  case CU_GRAPH_NODE_TYPE_KERNEL:
    return (((const vmd_function *)content->work->subject)->needs.runtime_calls & about_graphs) !=
           0;
  default: return false;
  }
}

bool vmd_graph_is_steered(const vmd_graph *graph) {
  for (size_t i = 0; i < graph->node_count; i++)
    if (vmd_content_is_steered(&graph->nodes[i]->content)) return true;
  return false;
}

// The plan is left for its holder to release, also on failure.
static CUresult copy_graph(vmd_graph *graph, vmd_plan *root, vmd_plan **made) {
  vmd_plan *plan = *made = vmd_new(&plan_class, NULL);
  if (plan == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  plan->root = root != NULL ? root : plan;
  plan->graph = vmd_retain(graph);
  plan->steps = mem_calloc(graph->node_count, sizeof *plan->steps);
  if (plan->steps == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  plan->count = graph->node_count;
  for (size_t i = 0; i < plan->count; i++) {
    const vmd_node *node = graph->nodes[i];
    plan->steps[i].live = vmd_live_node_hold(node->content.live);
    if (!node->disabled) plan->steps[i].work = vmd_retain(node->content.work);
    if (node->content.child != NULL)
      CHECK(copy_graph(node->content.child, plan->root, &plan->steps[i].inner));
  }
  return vmd_graph_order(graph, &plan->order);
}

CUresult vmd_plan_new(vmd_graph *graph, CUgraphExec launchable, vmd_plan **plan) {
  CUresult result = copy_graph(graph, NULL, plan);
  if (result == CUDA_SUCCESS) {
    (*plan)->launchable = launchable;
  } else {
    vmd_assign(plan, NULL);
  }
  return result;
}

static bool is_conditional(const vmd_step *step) {
  return step->work != NULL && step->work->type == CU_GRAPH_NODE_TYPE_CONDITIONAL;
}

static void reset_conditions(const vmd_plan *plan) {
  for (const vmd_step *step = plan->steps; step < plan->steps + plan->count; step++) {
    if (is_conditional(step)) vmd_condition_reset(step->work);
    if (step->inner != NULL) reset_conditions(step->inner);
  }
}

static void run_steps(const vmd_plan *plan, vmd_context *context);

static void run_step(const vmd_step *step, vmd_plan *root, vmd_context *context) {
  if (!is_conditional(step)) {
    vmd_work *work = step->live == NULL     ? step->work
                     : step->live->disabled ? NULL
                                            : step->live->work;
    if (work != NULL) vmd_run_family(vmd_retain(work), context, root);
    vmd_release(work);
    if (step->inner != NULL) run_steps(step->inner, context);
    return;
  }
  for (bool again = true; again && !atomic_load(&context->cancel);) {
    size_t body = vmd_condition_choose(step->work, &again);
    if (body < step->inner->count) run_steps(step->inner->steps[body].inner, context);
    // A loop whose body is empty must not keep the lock.
    vmd_unlock();
    vmd_lock();
  }
}

static void run_steps(const vmd_plan *plan, vmd_context *context) {
  for (size_t i = 0; i < plan->count && !atomic_load(&context->cancel); i++)
    run_step(&plan->steps[plan->order[i]], plan->root, context);
}

// A tail's own tails run before those that were queued behind it.
static void run_tails(vmd_plan *plan, vmd_context *context) {
  for (vmd_plan *tail; (tail = plan->tails) != NULL;) {
    DL_DELETE(plan->tails, tail);
    reset_conditions(tail);
    run_steps(tail, context);
    DL_CONCAT(tail->tails, plan->tails);
    plan->tails = tail->tails;
    tail->tails = NULL;
    vmd_release(tail);
  }
}

void vmd_plan_run(vmd_plan *plan, vmd_context *context) {
  reset_conditions(plan);
  run_steps(plan, context);
  run_tails(plan, context);
}

CUresult vmd_plan_from_device(const vmd_plan *parent, CUgraphExec handle, bool is_tail,
                              vmd_plan **plan) {
  vmd_graph *graph = vmd_exec_launchable_graph(handle);
  if (graph == NULL || (!is_tail && parent->depth == DEEPEST_LAUNCH))
    return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_plan_new(graph, handle, plan));
  (*plan)->depth = parent->depth + !is_tail;
  return CUDA_SUCCESS;
}

void vmd_plan_add_tail(vmd_plan *parent, vmd_plan *tail) {
  vmd_retain(tail);
  DL_APPEND(parent->tails, tail);
}

static void start(const vmd_work *work, vmd_context *context) {
  (void)context;
  reset_conditions(work->subject);
}

static void take_step(const vmd_work *work, vmd_context *context) {
  run_step(work->step, work->subject, context);
}

static void end(const vmd_work *work, vmd_context *context) { run_tails(work->subject, context); }

static CUresult work_on(vmd_plan *plan, void (*run)(const vmd_work *, vmd_context *),
                        vmd_work **work) {
  CHECK(vmd_work_new(CU_GRAPH_NODE_TYPE_GRAPH, plan->root, work));
  (*work)->run = run;
  return CUDA_SUCCESS;
}

CUresult vmd_plan_start_work(vmd_plan *plan, vmd_work **work) { return work_on(plan, start, work); }
CUresult vmd_plan_end_work(vmd_plan *plan, vmd_work **work) { return work_on(plan, end, work); }

CUresult vmd_plan_step_work(vmd_plan *plan, size_t index, vmd_work **work) {
  CHECK(work_on(plan, take_step, work));
  (*work)->step = &plan->steps[index];
  return CUDA_SUCCESS;
}
