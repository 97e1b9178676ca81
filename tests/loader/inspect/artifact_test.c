// The public API: handles, queries, threads, comparisons and failed allocations.
#include <ptxvm/inspect.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "tests/loader/inspect/samples.h"

typedef struct tally {
  size_t images, kernels, selected, with_occupancy;
  size_t stop_at; // The count of images at which to cancel, or 0.
} tally;

static ptxvm_status count_image(void *user, const ptxvm_artifact_image *image) {
  tally *seen = user;
  if (image->index != seen->images++ || image->problem) return PTXVM_ERROR_BAD_FORMAT;
  seen->kernels += image->kernel_count;
  seen->selected += image->selected;
  for (size_t i = 0; i < image->kernel_count; i++)
    seen->with_occupancy += image->kernels[i]->occupancy != NULL;
  return seen->images == seen->stop_at ? PTXVM_ERROR_CANCELLED : PTXVM_OK;
}

static tally count_file(const char *path, ptxvm_artifact_query query) {
  ptxvm_artifact artifact;
  tally seen = {0};
  REQUIRE_OK(ptxvm_artifact_open(path, NULL, &artifact));
  REQUIRE_OK(ptxvm_artifact_visit(artifact, &query, count_image, &seen));
  REQUIRE_OK(ptxvm_artifact_release(artifact));
  return seen;
}

Test(artifact, patterns_choose_kernels) {
  const struct {
    const char *pattern;
    size_t count;
  } cases[] = {{NULL, SAMPLE_KERNELS}, {"e", 3},    {"scale<float,4>", 1},
               {"sc*<*>", 1},          {"*_*p", 1}, {SCALE_SYMBOL, 1},
               {"nothing", 0}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    tally seen = count_file("tests/loader/inspect/sample.cubin",
                            (ptxvm_artifact_query){.kernel = cases[i].pattern});
    cr_expect_eq(seen.kernels, cases[i].count, "case %zu", i);
  }
}

Test(artifact, occupancy_is_known_only_where_a_cubin_runs) {
  const char *path = "tests/loader/inspect/zstd.fatbin";
  tally same_family =
      count_file(path, (ptxvm_artifact_query){.gpu = "sm_86", .block_threads = 128});
  tally later = count_file(path, (ptxvm_artifact_query){.gpu = "sm_90", .block_threads = 128});
  tally earlier = count_file(path, (ptxvm_artifact_query){.gpu = "sm_75"});
  cr_expect(same_family.selected == 1 && same_family.with_occupancy == SAMPLE_KERNELS);
  cr_expect(later.selected == 1 && later.with_occupancy == 0 && earlier.selected == 0);
}

static ptxvm_status ignore_text(void *user, const void *data, size_t size) {
  (void)user;
  return size > 0 && ((const char *)data)[size] == '\0' ? PTXVM_OK : PTXVM_ERROR_BAD_FORMAT;
}

Test(artifact, misuse_is_an_error) {
  ptxvm_artifact artifact;
  REQUIRE_ERROR(ptxvm_artifact_open("missing", NULL, &artifact), PTXVM_ERROR_NOT_FOUND, "missing");
  REQUIRE_ERROR(ptxvm_artifact_open(NULL, NULL, &artifact), PTXVM_ERROR_INVALID_ARGUMENT, "path");
  REQUIRE_OK(ptxvm_artifact_open("tests/loader/inspect/sample.cubin", NULL, &artifact));
  ptxvm_artifact_query query = {.gpu = "hopper"};
  REQUIRE_ERROR(ptxvm_artifact_visit(artifact, &query, count_image, NULL),
                PTXVM_ERROR_INVALID_ARGUMENT, "hopper");
  REQUIRE_ERROR(ptxvm_artifact_write_image(artifact, 1, ignore_text, NULL), PTXVM_ERROR_NOT_FOUND,
                "image 1");
  REQUIRE_ERROR(ptxvm_artifact_write_cfg(artifact, 0, NULL, ignore_text, NULL),
                PTXVM_ERROR_INVALID_ARGUMENT, "not ptx");
  REQUIRE_OK(ptxvm_artifact_release(artifact));
  REQUIRE_ERROR(ptxvm_artifact_visit(artifact, NULL, count_image, NULL), PTXVM_ERROR_INVALID_HANDLE,
                "");
}

// Large enough to be read by several threads.
Test(artifact, a_large_file_is_visited_in_order_and_can_be_left_early) {
  enum { COPIES = 1000 };
  sample one = sample_load("zstd.fatbin");
  uint8_t *all = calloc(COPIES, one.size);
  for (size_t i = 0; all && i < COPIES; i++) memcpy(all + i * one.size, one.bytes, one.size);
  ptxvm_artifact artifact;
  REQUIRE_OK(ptxvm_artifact_open_memory(all, COPIES * one.size, NULL, &artifact));
  tally whole = {0};
  tally part = {.stop_at = 100};
  REQUIRE_OK(
      ptxvm_artifact_visit(artifact, &(ptxvm_artifact_query){.gpu = "sm_80"}, count_image, &whole));
  cr_expect(whole.images == (size_t)2 * COPIES && whole.selected == COPIES &&
            whole.kernels == whole.images * SAMPLE_KERNELS);
  cr_expect_eq(ptxvm_artifact_visit(artifact, NULL, count_image, &part), PTXVM_ERROR_CANCELLED);
  cr_expect_eq(part.images, 100);
  REQUIRE_OK(ptxvm_artifact_release(artifact));
  free(all);
  free(one.bytes);
}

static ptxvm_status count_equal_pair(void *count, const ptxvm_artifact_change *change) {
  *(size_t *)count +=
      !change->differs && strcmp(change->before_image->kind, change->after_image->kind) == 0;
  return PTXVM_OK;
}

// Handles that a failure leaves open are released by the shutdown that follows each run.
static ptxvm_status use_everything(void *user) {
  (void)user;
  ptxvm_artifact zstd;
  ptxvm_artifact lz4;
  ptxvm_artifact archive;
  TRY(ptxvm_artifact_open("tests/loader/inspect/zstd.fatbin", NULL, &zstd));
  TRY(ptxvm_artifact_open("tests/loader/inspect/lz4.fatbin", NULL, &lz4));
  TRY(ptxvm_artifact_open("tests/loader/inspect/sample.a", NULL, &archive));
  ptxvm_artifact_query query = {.gpu = "sm_90", .block_threads = 64};
  TRY(ptxvm_artifact_visit(archive, &query, count_image, &(tally){0}));
  size_t equal = 0;
  TRY(ptxvm_artifact_diff(zstd, lz4, NULL, count_equal_pair, &equal));
  cr_assert_eq(equal, (size_t)2 * SAMPLE_KERNELS);
  ptxvm_status status = ptxvm_artifact_write_cfg(zstd, 0, NULL, ignore_text, NULL);
  return status == PTXVM_ERROR_INVALID_ARGUMENT
             ? ptxvm_artifact_write_cfg(zstd, 1, NULL, ignore_text, NULL)
             : status;
}

Test(artifact, survives_each_failed_allocation) {
  cr_expect_gt(fail_each_allocation(use_everything, NULL), 50);
}
