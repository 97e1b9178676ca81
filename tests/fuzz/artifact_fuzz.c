// Fuzzes all of ptxvm/inspect.h's reading. Its seeds decide which reader it reaches: that of host
// files and archives, or PTX's digest. Damage must be reported as a problem, never as a failure.
#include <ptxvm/inspect.h>
#include <stdlib.h>
#include <string.h>

static ptxvm_status check_image(void *size, const ptxvm_artifact_image *image) {
  if (image->offset + image->stored_bytes > *(size_t *)size) abort();
  if (image->problem && image->problem->reason[0] == '\0') abort();
  for (size_t i = 0; i < image->kernel_count; i++)
    if (strlen(image->kernels[i]->demangled) == 0 && image->kernels[i]->name[0] != '\0') abort();
  return PTXVM_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  ptxvm_artifact artifact;
  ptxvm_artifact_options options = {.max_image_bytes = 1 << 20};
  ptxvm_artifact_query query = {.kernel = "*e*", .gpu = "sm_90", .block_threads = 128};
  if (ptxvm_artifact_open_memory(data, size, &options, &artifact) != PTXVM_OK) abort();
  if (ptxvm_artifact_visit(artifact, &query, check_image, &size) != PTXVM_OK) abort();
  ptxvm_artifact_release(artifact);
  return 0;
}
