// Replays a graph, and keeps what it uses alive.
#include "runtime/driver/graph.h"

#include "base/hash.h"

typedef struct kept_resource {
  resource *object;
  UT_hash_handle hh;
} kept_resource;

ptxvm_status graph_keep(rt_graph *graph, resource *used) {
  kept_resource *item = NULL;
  HASH_FIND_PTR(graph->kept, &used, item);
  if (item) return PTXVM_OK;
  item = mem_calloc(1, sizeof *item);
  if (!item) return PTXVM_ERROR_OUT_OF_MEMORY;
  item->object = used;
  HASH_ADD_PTR(graph->kept, object, item);
  if (!HASH_ADDED(item)) {
    mem_free(item);
    return PTXVM_ERROR_OUT_OF_MEMORY;
  }
  resource_retain(used);
  return PTXVM_OK;
}

static void drop_kept(kept_resource *kept) {
  kept_resource *item = kept;
  HASH_CLEAR(hh, kept);
  while (item) {
    kept_resource *next = item->hh.next;
    resource_drop(item->object);
    mem_free(item);
    item = next;
  }
}

void graph_unlist(rt_graph *graph) {
  if (graph->id) DL_DELETE(graph->base.context->captures, graph);
  graph->id = 0;
}

// The driver itself keeps a running graph until it is done.
static ptxvm_status destroy_graph(resource *object) {
  rt_graph *graph = (rt_graph *)object;
  pthread_mutex_lock(&object->context->lock);
  graph_unlist(graph);
  pthread_mutex_unlock(&object->context->lock);
  ptxvm_status status = graph->raw ? CU(object->context, cuGraphExecDestroy, graph->raw) : PTXVM_OK;
  drop_kept(graph->kept);
  pthread_mutex_destroy(&graph->lock);
  return status;
}

rt_graph *graph_create(rt_context *context) {
  static const resource_type type = {
      .kind = HANDLE_GRAPH, .size = sizeof(rt_graph), .destroy = destroy_graph};
  rt_graph *graph = resource_create(context, &type);
  if (graph) pthread_mutex_init(&graph->lock, NULL);
  return graph;
}

static ptxvm_status launch_graph(api_call *call, ptxvm_stream stream) {
  rt_context *context = call->context;
  rt_graph *graph = call->subject;
  TRY(call_add_stream(call, stream));
  TRY(capture_refuse(context, call->stream, "launch a graph on a stream"));
  pthread_mutex_lock(&graph->lock);
  ptxvm_status status = CU(context, cuGraphLaunch, graph->raw, stream_raw(call->stream));
  pthread_mutex_unlock(&graph->lock);
  TRY(status);
  fault_note_launch(&context->faults, "a graph", NULL, &(ptxvm_launch_options){.stream = stream});
  return context->synchronous ? stream_synchronize(context, call->stream) : PTXVM_OK;
}

ptxvm_status ptxvm_graph_launch(ptxvm_graph graph, ptxvm_stream stream) {
  api_call call;
  TRY(call_begin(&call, HANDLE_GRAPH, graph.bits));
  return call_end(&call, launch_graph(&call, stream));
}

ptxvm_status ptxvm_graph_release(ptxvm_graph graph) {
  return resource_release(HANDLE_GRAPH, graph.bits);
}
