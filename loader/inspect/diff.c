// Pairs the kernels of two artifacts.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "loader/inspect/visit.h"

typedef struct kernel_ref {
  const ptxvm_artifact_image *image;
  const ptxvm_artifact_function *kernel;
  size_t order; // In the file.
  struct kernel_ref *partner;
} kernel_ref;

// The kernels of one artifact, and the descriptions that hold them.
typedef struct build {
  const artifact *file;
  bool selected_only;
  kernel_ref *kernels;
  size_t kernel_count, kernel_capacity;
  arena *pools;
  size_t pool_count, pool_capacity;
  const ptxvm_artifact_problem *problem; // The first.
} build;

static ptxvm_status keep_image(void *user, description *described) {
  build *side = user;
  const ptxvm_artifact_image *image = arena_dup(&described->pool, &described->image, sizeof *image);
  if (!image) return PTXVM_ERROR_OUT_OF_MEMORY;
  TRY(mem_reserve(&side->pools, &side->pool_capacity, side->pool_count + 1, sizeof *side->pools));
  side->pools[side->pool_count++] = described->pool;
  described->pool = (arena){0};
  if (!side->problem) side->problem = image->problem;
  if (side->selected_only && !image->selected) return PTXVM_OK;
  TRY(mem_reserve(&side->kernels, &side->kernel_capacity, side->kernel_count + image->kernel_count,
                  sizeof *side->kernels));
  for (size_t i = 0; i < image->kernel_count; i++, side->kernel_count++)
    side->kernels[side->kernel_count] =
        (kernel_ref){image, image->kernels[i], side->kernel_count, NULL};
  return PTXVM_OK;
}

// C++ names are compared, since the symbols of anonymous namespaces change from build to build.
typedef enum pairing { BY_NAME, BY_NAME_AND_KIND, BY_NAME_KIND_AND_ARCH } pairing;

static int compare_kernels(const kernel_ref *a, const kernel_ref *b, pairing key) {
  int order = strcmp(a->kernel->demangled, b->kernel->demangled);
  if (order != 0 || key == BY_NAME) return order;
  order = strcmp(a->image->kind, b->image->kind);
  if (order != 0 || key == BY_NAME_AND_KIND) return order;
  return strverscmp(a->image->arch ? a->image->arch : "", b->image->arch ? b->image->arch : "");
}

static int compare_for_sorting(const void *first, const void *second) {
  const kernel_ref *a = first;
  const kernel_ref *b = second;
  int order = compare_kernels(a, b, BY_NAME_KIND_AND_ARCH);
  return order != 0 ? order : (a->order > b->order) - (a->order < b->order);
}

static ptxvm_status read_build(build *side, const inspect_query *query) {
  side->selected_only = query->sm != 0;
  if (side->file->info.problem_count > 0) side->problem = side->file->info.problems[0];
  TRY(visit_images(side->file, query, keep_image, side));
  if (side->kernel_count > 0)
    qsort(side->kernels, side->kernel_count, sizeof *side->kernels, compare_for_sorting);
  return PTXVM_OK;
}

static void free_build(build *side) {
  for (size_t i = 0; i < side->pool_count; i++) arena_free(&side->pools[i]);
  mem_free(side->pools);
  mem_free(side->kernels);
}

// Both lists are sorted, so one merge pairs the kernels that have equal keys and no partner yet.
static void pair_kernels(const build *before, const build *after, pairing key) {
  for (size_t i = 0, j = 0; i < before->kernel_count && j < after->kernel_count;) {
    kernel_ref *earlier = &before->kernels[i];
    kernel_ref *later = &after->kernels[j];
    int order = compare_kernels(earlier, later, key);
    if (earlier->partner || order < 0)
      i++;
    else if (later->partner || order > 0)
      j++;
    else {
      earlier->partner = later;
      later->partner = earlier;
    }
  }
}

static bool same_param(const ptxvm_artifact_param *a, const ptxvm_artifact_param *b) {
  return a->offset == b->offset && a->size == b->size &&
         (!a->type || !b->type || strcmp(a->type, b->type) == 0);
}

static bool same_params(const ptxvm_artifact_function *a, const ptxvm_artifact_function *b) {
  bool same = a->param_count == b->param_count;
  for (size_t i = 0; same && i < a->param_count; i++) same = same_param(a->params[i], b->params[i]);
  return same;
}

static bool same_mix(const ptxvm_artifact_function *a, const ptxvm_artifact_function *b) {
  bool same = a->instruction_mix_count == b->instruction_mix_count;
  for (size_t i = 0; same && i < a->instruction_mix_count; i++) {
    same = a->instruction_mix[i]->count == b->instruction_mix[i]->count &&
           strcmp(a->instruction_mix[i]->name, b->instruction_mix[i]->name) == 0;
  }
  return same;
}

static bool same_launch_bounds(const ptxvm_artifact_function *a, const ptxvm_artifact_function *b) {
  return memcmp(a->max_threads, b->max_threads, sizeof a->max_threads) == 0 &&
         memcmp(a->required_threads, b->required_threads, sizeof a->required_threads) == 0 &&
         memcmp(a->cluster_blocks, b->cluster_blocks, sizeof a->cluster_blocks) == 0 &&
         a->min_blocks == b->min_blocks && a->max_registers == b->max_registers;
}

static bool same_resources(const ptxvm_artifact_function *a, const ptxvm_artifact_function *b) {
  return a->registers == b->registers && a->shared_bytes == b->shared_bytes &&
         a->stack_bytes == b->stack_bytes && a->local_bytes == b->local_bytes &&
         a->constant_bytes == b->constant_bytes && a->barriers == b->barriers &&
         a->pooled_constant_bytes == b->pooled_constant_bytes && a->spill_bytes == b->spill_bytes;
}

static bool kernels_differ(const kernel_ref *earlier, const kernel_ref *later) {
  const ptxvm_artifact_function *a = earlier->kernel;
  const ptxvm_artifact_function *b = later->kernel;
  // The length of PTX text changes with its comments and line endings.
  bool size_counts = strcmp(earlier->image->kind, "ptx") != 0;
  return !same_resources(a, b) || !same_params(a, b) || !same_mix(a, b) ||
         !same_launch_bounds(a, b) || (size_counts && a->code_bytes != b->code_bytes);
}

static ptxvm_artifact_change change_between(const kernel_ref *earlier, const kernel_ref *later) {
  return (ptxvm_artifact_change){
      .before_image = earlier ? earlier->image : NULL,
      .before = earlier ? earlier->kernel : NULL,
      .after_image = later ? later->image : NULL,
      .after = later ? later->kernel : NULL,
      .differs = !earlier || !later || kernels_differ(earlier, later),
  };
}

static ptxvm_status report_changes(const build *before, const build *after,
                                   ptxvm_artifact_change_callback callback, void *user) {
  for (size_t i = 0; i < before->kernel_count; i++) {
    ptxvm_artifact_change change = change_between(&before->kernels[i], before->kernels[i].partner);
    TRY(callback(user, &change));
  }
  for (size_t i = 0; i < after->kernel_count; i++) {
    if (after->kernels[i].partner) continue;
    ptxvm_artifact_change change = change_between(NULL, &after->kernels[i]);
    TRY(callback(user, &change));
  }
  return PTXVM_OK;
}

static ptxvm_status require_intact(const build *side) {
  if (!side->problem) return PTXVM_OK;
  return error_set(PTXVM_ERROR_BAD_FORMAT, "%s: offset 0x%" PRIx64 ": %s", side->file->name,
                   side->problem->offset, side->problem->reason);
}

static ptxvm_status compare_builds(build *before, build *after, const inspect_query *query,
                                   ptxvm_artifact_change_callback callback, void *user) {
  TRY(read_build(before, query));
  TRY(read_build(after, query));
  pair_kernels(before, after, BY_NAME_KIND_AND_ARCH);
  pair_kernels(before, after, BY_NAME_AND_KIND);
  pair_kernels(before, after, BY_NAME);
  TRY(report_changes(before, after, callback, user));
  TRY(require_intact(before));
  return require_intact(after);
}

ptxvm_status ptxvm_artifact_diff(ptxvm_artifact before, ptxvm_artifact after,
                                 const ptxvm_artifact_query *given,
                                 ptxvm_artifact_change_callback callback, void *user) {
  if (!callback) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "callback is NULL");
  inspect_query query;
  TRY(inspect_query_read(given, &query));
  build earlier = {.file = artifact_pin(before)};
  if (!earlier.file) return PTXVM_ERROR_INVALID_HANDLE;
  build later = {.file = artifact_pin(after)};
  ptxvm_status status = later.file ? compare_builds(&earlier, &later, &query, callback, user)
                                   : PTXVM_ERROR_INVALID_HANDLE;
  free_build(&earlier);
  free_build(&later);
  if (later.file) artifact_unpin(after);
  artifact_unpin(before);
  return status;
}
