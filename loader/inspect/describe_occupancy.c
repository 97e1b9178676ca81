// A kernel's occupancy at the query's block size, and what limits it.
#include "loader/image/occupancy.h"
#include "loader/inspect/describe.h"

enum { LIMIT_LAUNCH_BOUNDS = OCCUPANCY_BARRIERS << 1 };

static const struct {
  unsigned limit;
  const char *name;
} limit_names[] = {
    {OCCUPANCY_WARPS, "warps"},          {OCCUPANCY_REGISTERS, "registers"},
    {OCCUPANCY_SHARED, "shared_memory"}, {OCCUPANCY_BLOCKS, "blocks"},
    {OCCUPANCY_BARRIERS, "barriers"},    {LIMIT_LAUNCH_BOUNDS, "launch_bounds"},
};

static uint64_t thread_count(const uint32_t shape[3]) {
  return (uint64_t)shape[0] * shape[1] * shape[2];
}

static bool launch_bounds_allow(const ptxvm_artifact_function *kernel, uint32_t threads) {
  uint64_t most = thread_count(kernel->max_threads);
  uint64_t required = thread_count(kernel->required_threads);
  return (most == 0 || threads <= most) && (required == 0 || threads == required);
}

static occupancy calculate(const sm_limits *limits, const inspect_query *query,
                           const ptxvm_artifact_function *kernel) {
  if (!launch_bounds_allow(kernel, query->block_threads))
    return (occupancy){.limited_by = LIMIT_LAUNCH_BOUNDS};
  uint64_t static_bytes = (uint64_t)(kernel->shared_bytes - kernel->reserved_shared_bytes);
  occupancy_request request = {
      .block_threads = query->block_threads,
      .registers = (unsigned)kernel->registers,
      .shared_bytes = static_bytes + min_u64(query->dynamic_shared_bytes, UINT32_MAX),
      .barriers = (unsigned)kernel->barriers,
  };
  return occupancy_calculate(limits, &request);
}

ptxvm_status describe_occupancy(describing *job, ptxvm_artifact_function *kernel) {
  const inspect_query *query = job->query;
  unsigned sm = query->sm ? query->sm : job->result->arch.sm;
  const sm_limits *limits = sm_limits_find(sm);
  if (query->block_threads == 0 || !limits ||
      (query->sm && !image_cubin_runs_on(job->result->arch, sm)))
    return PTXVM_OK;
  occupancy calculated = calculate(limits, query, kernel);
  ptxvm_artifact_occupancy *result = arena_alloc(&job->result->pool, sizeof *result);
  const char **names = arena_array(&job->result->pool, COUNT_OF(limit_names), sizeof *names);
  if (!result || !names) return PTXVM_ERROR_OUT_OF_MEMORY;
  *result = (ptxvm_artifact_occupancy){.blocks = calculated.blocks,
                                       .warps = calculated.warps,
                                       .max_warps = limits->max_warps,
                                       .limits = names};
  for (size_t i = 0; i < COUNT_OF(limit_names); i++)
    if (calculated.limited_by & limit_names[i].limit)
      names[result->limit_count++] = limit_names[i].name;
  kernel->occupancy = result;
  return describe_format(job, &result->arch, "sm_%u", sm);
}
