// Starts from the driver's figures, and adds those of a cubin for the device if one can be had.
#include "tools/run/resources.h"

#include <ptxvm/inspect.h>
#include <string.h>

#include "base/error.h"

typedef struct search {
  const char *symbol;
  run_resources *resources;
} search;

static ptxvm_status take_image(void *user, const ptxvm_artifact_image *image) {
  const search *wanted = user;
  run_resources *resources = wanted->resources;
  for (size_t i = 0; image->selected && i < image->kernel_count; i++) {
    const ptxvm_artifact_function *kernel = image->kernels[i];
    if (!kernel->occupancy || strcmp(kernel->name, wanted->symbol) != 0) continue;
    resources->spill_bytes = kernel->spill_bytes;
    if (!resources->is_estimate) continue;
    resources->is_estimate = false;
    resources->registers = (uint32_t)kernel->registers;
    resources->resident_blocks = kernel->occupancy->blocks;
    if (kernel->stack_bytes != PTXVM_UNKNOWN)
      resources->local_bytes = (uint64_t)(kernel->stack_bytes + kernel->local_bytes);
  }
  return PTXVM_OK;
}

static bool has_machine_code(ptxvm_artifact artifact) {
  const ptxvm_artifact_info *info = NULL;
  return ptxvm_artifact_get_info(artifact, &info) == PTXVM_OK &&
         (strcmp(info->format, "cubin") == 0 || strcmp(info->format, "fatbin") == 0);
}

static void consult_cubin(const run_plan *plan, const ptxvm_device_info *device,
                          const run_build *build, uint32_t threads, search *wanted) {
  ptxvm_image image = {0};
  ptxvm_image_info info = {0};
  ptxvm_artifact artifact = {0};
  const ptxvm_artifact_query query = {.kernel = wanted->symbol,
                                      .gpu = device->arch,
                                      .block_threads = threads,
                                      .dynamic_shared_bytes = plan->launch.shared_bytes};
  error_hold();
  if (plan->linked_count > 0 ||
      ptxvm_artifact_open(plan->request.path, NULL, &artifact) != PTXVM_OK ||
      !has_machine_code(artifact)) {
    if (artifact.bits) ptxvm_artifact_release(artifact);
    artifact = (ptxvm_artifact){0};
    if (run_build_cubin(plan, device, build, &image) == PTXVM_OK &&
        ptxvm_image_get_info(image, &info) == PTXVM_OK)
      ptxvm_artifact_open_memory(info.code, info.code_size, NULL, &artifact);
  }
  if (artifact.bits) {
    ptxvm_artifact_visit(artifact, &query, take_image, wanted);
    ptxvm_artifact_release(artifact);
  }
  if (image.bits) ptxvm_image_release(image);
  error_unhold();
}

ptxvm_status run_find_resources(const run_plan *plan, const ptxvm_device_info *device,
                                const run_build *build, run_resources *resources) {
  const ptxvm_function_info *kernel = NULL;
  const ptxvm_dim3 *block = &plan->launch.block;
  uint32_t threads = block->x * block->y * block->z;
  TRY(ptxvm_function_get_info(build->function, &kernel));
  *resources = (run_resources){.is_estimate = device->is_vm,
                               .registers = kernel->registers,
                               .local_bytes = kernel->local_bytes,
                               .spill_bytes = PTXVM_UNKNOWN};
  TRY(ptxvm_function_get_occupancy(build->function, threads, plan->launch.shared_bytes,
                                   &resources->resident_blocks));
  // A GPU's driver leaves only the spills unknown, and those need local memory.
  if (!device->is_vm && kernel->local_bytes == 0)
    resources->spill_bytes = 0;
  else if (build->can_be_repeated)
    consult_cubin(plan, device, build, threads, &(search){kernel->symbol, resources});
  uint64_t resident = resources->resident_blocks * round_up(threads, device->warp_size);
  resources->occupancy = (double)resident / device->max_threads_per_multiprocessor;
  return PTXVM_OK;
}
