// The helpers that every Criterion test shares.
#include "tests/support/support.h"

#include <ftw.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"

void require_status(ptxvm_status got, ptxvm_status wanted, const char *text, const char *call,
                    const char *file, int line) {
  const ptxvm_error *error = ptxvm_last_error();
  if (got == wanted && strstr(error->message, text)) return;
  cr_assert_fail("%s:%d: %s gave %s, not %s \"%s\"\n%s\n%s", file, line, call,
                 ptxvm_status_name(got), ptxvm_status_name(wanted), text,
                 got == PTXVM_OK ? "" : error->message, got == PTXVM_OK ? "" : error->log);
}

static char scratch_folder[PATH_MAX];
static pid_t scratch_owner; // A child that the test forks must leave the folder alone.

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk) {
  (void)info, (void)type, (void)walk;
  return remove(path);
}

static void remove_scratch_folder(void) {
  if (getpid() == scratch_owner) nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name) {
  static char paths[1 << 20];
  static size_t used;
  if (!scratch_owner) {
    const char *parent = getenv("TMPDIR");
    snprintf(scratch_folder, sizeof scratch_folder, "%s/ptxvm-XXXXXX", parent ? parent : "/tmp");
    cr_assert_not_null(mkdtemp(scratch_folder));
    scratch_owner = getpid();
    atexit(remove_scratch_folder);
  }
  char *path = paths + used;
  used += (size_t)snprintf(path, sizeof paths - used, "%s/%s", scratch_folder, name) + 1;
  cr_assert_lt(used, sizeof paths);
  return path;
}

const char *scratch_file(const char *name, const char *text) {
  const char *path = scratch_path(name);
  REQUIRE_OK(file_write(path, text, strlen(text)));
  return path;
}

// SplitMix64.
uint64_t random_next(uint64_t *state) {
  uint64_t z = *state += 0x9E3779B97F4A7C15U;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
  z = (z ^ z >> 27) * 0x94D049BB133111EBU;
  return z ^ z >> 31;
}

uint64_t test_cases(uint64_t usual) {
  const char *wanted = getenv("PTXVM_TEST_CASES");
  return wanted != NULL ? strtoull(wanted, NULL, 10) : usual;
}

uint64_t random_between(uint64_t *state, uint64_t low, uint64_t high) {
  return low + random_next(state) % (high - low + 1);
}

static atomic_long until_failure;

static void *failing_reallocate(void *user, void *block, size_t bytes) {
  (void)user;
  return atomic_fetch_sub(&until_failure, 1) == 0 ? NULL : realloc(block, bytes);
}

static void *failing_allocate(void *user, size_t bytes) {
  return failing_reallocate(user, NULL, bytes);
}

static void plain_release(void *user, void *block) {
  (void)user;
  free(block);
}

size_t fail_each_allocation(ptxvm_status (*job)(void *user), void *user) {
  ptxvm_shutdown();
  REQUIRE_OK(ptxvm_set_allocator(&(ptxvm_allocator){
      .allocate = failing_allocate, .reallocate = failing_reallocate, .release = plain_release}));
  long failed = 0;
  for (;; failed++) {
    until_failure = failed;
    ptxvm_status status = job(user);
    bool met_failure = until_failure < 0;
    cr_assert(status == PTXVM_OK || (met_failure && status == PTXVM_ERROR_OUT_OF_MEMORY),
              "failing allocation %ld gave %s: %s", failed, ptxvm_status_name(status),
              ptxvm_last_error()->message);
    ptxvm_shutdown();
    cr_assert_eq(mem_live_blocks(), 0, "failing allocation %ld leaked %zu blocks", failed,
                 mem_live_blocks());
    if (!met_failure) break;
  }
  REQUIRE_OK(ptxvm_set_allocator(NULL));
  return (size_t)failed;
}

#ifdef __SANITIZE_THREAD__
// Criterion's sandbox maps its arena at 0x200000000000 + (rand_r() << 24), and nearly all of that
// range is ThreadSanitizer's. These numbers land in the part that is left to the program.
__attribute__((visibility("default"))) int rand_r(unsigned *seed) {
  return 0x360000 + (int)(++*seed % 0x1000);
}
#endif
