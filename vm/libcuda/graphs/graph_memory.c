#include "vm/libcuda/graphs/graph_memory.h"

#include <sys/mman.h>

#include "vm/libcuda/memory/memory.h"
#include "vm/libcuda/streams/task.h"

enum { CHUNK_BYTES = 32 << 20, ALIGNMENT = 512, BYTES_WORTH_RETURNING = 1 << 20 };

CUresult vmd_alloc_work_new(CUdevice ordinal, size_t bytes, vmd_work **work) {
  if (bytes > vmd.device_bytes) return vmd_device_check_room(ordinal, bytes);
  vmd_allocation *allocation = NULL;
  vm_region region = {.kind = VM_REGION_DEVICE, .size = bytes, .device = (uint32_t)ordinal};
  CHECK(vmd_allocate_unchecked(NULL, region, &allocation));
  CUresult result = vmd_work_new(CU_GRAPH_NODE_TYPE_MEM_ALLOC, allocation, work);
  if (result == CUDA_SUCCESS) vmd.devices[ordinal].graphs.addressed += bytes;
  vmd_retire(allocation); // It is allocated only once the graph is launched.
  if (result == CUDA_SUCCESS) allocation->in_graph = true;
  return result;
}

// The host's memory follows the accounts too.
static void return_pages(const vmd_work *work, vmd_context *context) {
  (void)context;
  const vm_region *region = &((const vmd_allocation *)work->subject)->region;
  madvise(region->bytes, region->size, MADV_DONTNEED);
}

CUresult vmd_free_work_new(CUdeviceptr address, vmd_work **work) {
  vm_region region;
  CHECK(vmd_check_range(address, 1, &region));
  vmd_allocation *allocation = vmd_allocation_of(&region);
  if (allocation == NULL || !allocation->in_graph || region.address != address)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "a graph can free only what a graph allocated");
  CHECK(vmd_work_new(CU_GRAPH_NODE_TYPE_MEM_FREE, allocation, work));
  if (region.size >= BYTES_WORTH_RETURNING) (*work)->run = return_pages;
  return CUDA_SUCCESS;
}

static bool is_of_type(const vmd_work *work, CUgraphNodeType type) {
  return work != NULL && work->type == type;
}

CUresult vmd_graph_memory_admit(const vmd_graph *graph, const vmd_work *work) {
  if (is_of_type(work, CU_GRAPH_NODE_TYPE_MEM_ALLOC))
    ((vmd_allocation *)work->subject)->allocating_graph = vmd_handle(graph);
  if (!is_of_type(work, CU_GRAPH_NODE_TYPE_MEM_FREE)) return CUDA_SUCCESS;
  vmd_allocation *allocation = work->subject;
  CUgraph earlier = allocation->freeing_graph;
  if (earlier == vmd_handle(graph) || earlier == allocation->allocating_graph)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "a graph already frees this allocation");
  allocation->freeing_graph = vmd_handle(graph);
  return CUDA_SUCCESS;
}

CUresult vmd_graph_memory_allocate(const vmd_work *work) {
  vmd_allocation *allocation = work->subject;
  if (vmd_handle(allocation) != NULL) return CUDA_SUCCESS;
  CHECK(vmd_publish(vmd_retain(allocation)));
  vmd.devices[allocation->region.device].graphs.live += allocation->region.size;
  return CUDA_SUCCESS;
}

// ---- How much a launch needs ----
//
// As on a GPU, an allocation goes where one was freed by a node that it follows, or else at the
// end. The gaps pass from node to node, at a fork to the first branch, and meet again at a join.

typedef struct gap {
  uint64_t offset, size;
  struct gap *prev, *next;
} gap;

static uint64_t take_gap(gap **gaps, uint64_t size, uint64_t *end) {
  for (gap *each = *gaps; each != NULL; each = each->next) {
    if (each->size < size) continue;
    each->size -= size;
    each->offset += size;
    if (each->size == 0) DL_DELETE(*gaps, each);
    return each->offset - size;
  }
  *end += size;
  return *end - size;
}

static void add_gap(gap **gaps, gap *added) {
  gap *each = NULL;
  gap *next = NULL;
  DL_FOREACH_SAFE (*gaps, each, next) {
    if (each->offset + each->size != added->offset && added->offset + added->size != each->offset)
      continue;
    added->offset = min_u64(added->offset, each->offset);
    added->size += each->size;
    DL_DELETE(*gaps, each);
  }
  DL_PREPEND(*gaps, added);
}

typedef struct place {
  gap *gaps; // After the node.
  gap freed;
} place;

// `own_live` counts those of the graph's allocations that the last launch left.
static uint64_t lay_out(const vmd_graph *graph, const size_t *order, place *places, uint32_t device,
                        uint64_t *own_live) {
  uint64_t end = 0;
  for (size_t i = 0; i < graph->node_count; i++) {
    const vmd_node *node = graph->nodes[order[i]];
    place *here = &places[node->index];
    *here = (place){0};
    for (const vmd_edge *edge = node->edges; edge != NULL; edge = edge->next) {
      gap **inherited = &places[edge->from->index].gaps;
      DL_CONCAT(here->gaps, *inherited);
      *inherited = NULL;
    }
    const vmd_work *work = node->content.work;
    bool allocates = is_of_type(work, CU_GRAPH_NODE_TYPE_MEM_ALLOC);
    if (!allocates && !is_of_type(work, CU_GRAPH_NODE_TYPE_MEM_FREE)) continue;
    vmd_allocation *allocation = work->subject;
    if (allocation->region.device != device) continue;
    uint64_t size = round_up(allocation->region.size, ALIGNMENT);
    if (allocates) {
      allocation->laid_out_in = graph;
      allocation->offset = take_gap(&here->gaps, size, &end);
      if (vmd_handle(allocation) != NULL) *own_live += allocation->region.size;
    } else if (allocation->laid_out_in == graph) {
      here->freed = (gap){.offset = allocation->offset, .size = size};
      add_gap(&here->gaps, &here->freed);
    }
  }
  return end;
}

// ---- What launches under way hold ----
//
// The graphs of one stream share their memory. As on a GPU, an event between two streams does not
// let them share, and a graph that moves to another stream takes its memory along.

typedef struct claim {
  vmd_object object;
  uint64_t stream;
  CUgraph only_graph;               // NULL once several have shared it.
  vmd_task *end;                    // Counted. Of the latest launch.
  uint64_t held[VMD_MAX_DEVICES];   // Beyond what the launches leave allocated.
  uint64_t needed[VMD_MAX_DEVICES]; // By the launch that is being queued, with all that is live.
  struct claim *prev, *next;
} claim;

static claim *claims;

static void retire_claim(void *object) {
  claim *gone = object;
  DL_DELETE(claims, gone);
  vmd_assign(&gone->end, NULL);
}

static void drop_finished_claims(void) {
  claim *each = NULL;
  claim *next = NULL;
  DL_FOREACH_SAFE (claims, each, next) {
    if (each->end == NULL || each->end->state == TASK_DONE) vmd_retire(each);
  }
}

static claim *find_claim(const vmd_graph *graph, const vmd_stream *stream) {
  claim *found = NULL;
  DL_SEARCH_SCALAR(claims, found, stream, stream->id);
  if (found == NULL) DL_SEARCH_SCALAR(claims, found, only_graph, vmd_handle(graph));
  return found;
}

// NULL if memory ran out.
static claim *take_claim(const vmd_graph *graph, const vmd_stream *stream) {
  static const vmd_class class = {.size = sizeof(claim), .retire = retire_claim};
  drop_finished_claims();
  claim *own = find_claim(graph, stream);
  if (own != NULL || (own = vmd_new_published(&class, stream->object.context)) == NULL) return own;
  own->stream = stream->id;
  own->only_graph = vmd_handle(graph);
  DL_PREPEND(claims, own);
  return own;
}

// `own` may be NULL.
static uint64_t held_by_others(CUdevice ordinal, const claim *own) {
  uint64_t bytes = 0;
  for (const claim *each = claims; each != NULL; each = each->next)
    if (each != own) bytes += each->held[ordinal];
  return bytes;
}

void vmd_graph_memory_hold(const vmd_graph *graph, const vmd_stream *stream, vmd_task *end) {
  claim *own = graph->has_memory_nodes ? find_claim(graph, stream) : NULL;
  if (own == NULL) return;
  own->stream = stream->id;
  if (own->only_graph != vmd_handle(graph)) own->only_graph = NULL;
  vmd_assign(&own->end, end);
  for (CUdevice device = 0; device < vmd.device_count; device++) {
    const uint64_t left = round_up(vmd.devices[device].graphs.live, CHUNK_BYTES);
    const uint64_t passing = own->needed[device] - min_u64(left, own->needed[device]);
    own->held[device] = max_u64(own->held[device], passing);
  }
}

static CUresult reserve_on(CUdevice ordinal, claim *own, uint64_t bytes, uint64_t own_live) {
  vmd_graph_accounts *accounts = &vmd.devices[ordinal].graphs;
  own->needed[ordinal] =
      round_up(accounts->live - own_live, CHUNK_BYTES) + round_up(bytes, CHUNK_BYTES);
  uint64_t needed = own->needed[ordinal] + held_by_others(ordinal, own);
  if (needed <= accounts->reserved) return CUDA_SUCCESS;
  CHECK(vmd_device_check_room(ordinal, needed - accounts->reserved));
  accounts->reserved = needed;
  for (size_t i = 0; i < COUNT_OF(accounts->highest); i++)
    accounts->highest[i] = max_u64(accounts->highest[i], needed);
  return CUDA_SUCCESS;
}

CUresult vmd_graph_memory_reserve(const vmd_graph *graph, const vmd_stream *stream) {
  if (!graph->has_memory_nodes) return CUDA_SUCCESS;
  claim *own = take_claim(graph, stream);
  if (own == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  size_t *order = NULL;
  place *places = mem_calloc(graph->node_count, sizeof *places);
  CUresult result = places != NULL ? vmd_graph_order(graph, &order) : CUDA_ERROR_OUT_OF_MEMORY;
  for (CUdevice device = 0; device < vmd.device_count && result == CUDA_SUCCESS; device++) {
    uint64_t own_live = 0;
    uint64_t bytes = lay_out(graph, order, places, (uint32_t)device, &own_live);
    result = reserve_on(device, own, bytes, own_live);
  }
  mem_free(order);
  mem_free(places);
  return result;
}

// ---- The accounts ----

CUresult vm_cuDeviceGraphMemTrim(CUdevice ordinal) {
  CHECK(vmd_device_check(ordinal));
  vmd_graph_accounts *accounts = &vmd.devices[ordinal].graphs;
  drop_finished_claims();
  const uint64_t in_use = round_up(accounts->live, CHUNK_BYTES) + held_by_others(ordinal, NULL);
  accounts->reserved = min_u64(accounts->reserved, in_use);
  return CUDA_SUCCESS;
}

// NULL for the attributes that give the present figure.
static uint64_t *high_mark(CUdevice ordinal, CUgraphMem_attribute attribute) {
  uint64_t *marks = vmd.devices[ordinal].graphs.highest;
  if (attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH) return &marks[0];
  return attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH ? &marks[1] : NULL;
}

CUresult vm_cuDeviceGetGraphMemAttribute(CUdevice ordinal, CUgraphMem_attribute attribute,
                                         void *value) {
  CHECK(vmd_device_check(ordinal));
  if (value == NULL || (unsigned)attribute > CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH)
    return CUDA_ERROR_INVALID_VALUE;
  const uint64_t *mark = high_mark(ordinal, attribute);
  *(cuuint64_t *)value = mark != NULL ? *mark : vmd.devices[ordinal].graphs.reserved;
  return CUDA_SUCCESS;
}

CUresult vm_cuDeviceSetGraphMemAttribute(CUdevice ordinal, CUgraphMem_attribute attribute,
                                         void *value) {
  CHECK(vmd_device_check(ordinal));
  uint64_t *mark = high_mark(ordinal, attribute);
  if (value == NULL || mark == NULL || *(const cuuint64_t *)value != 0)
    return CUDA_ERROR_INVALID_VALUE;
  *mark = vmd.devices[ordinal].graphs.reserved;
  return CUDA_SUCCESS;
}
