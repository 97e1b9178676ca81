// The memory that graphs allocate. Each allocation keeps a region of its own, so that a kernel
// which strays is caught, and the accounts are a GPU's: a launch takes what its graph needs at
// once, graphs share it unless they are under way in different streams, and it is kept until a
// trim.
#ifndef VM_LIBCUDA_GRAPHS_GRAPH_MEMORY_H
#define VM_LIBCUDA_GRAPHS_GRAPH_MEMORY_H

#include "vm/libcuda/graphs/graph.h"

CUresult vmd_alloc_work_new(CUdevice ordinal, size_t bytes, vmd_work **work);
CUresult vmd_free_work_new(CUdeviceptr address, vmd_work **work);

// For any work that the program is about to add to a graph: refuses a second free of an allocation.
CUresult vmd_graph_memory_admit(const vmd_graph *graph, const vmd_work *work);

// Before a launch or an upload. OUT_OF_MEMORY if a device has too little.
CUresult vmd_graph_memory_reserve(const vmd_graph *graph, const vmd_stream *stream);

// After that launch has been queued: other streams cannot use its memory until `end` is done.
void vmd_graph_memory_hold(const vmd_graph *graph, const vmd_stream *stream, vmd_task *end);

// What an allocation node does at a launch.
CUresult vmd_graph_memory_allocate(const vmd_work *work);

#endif
