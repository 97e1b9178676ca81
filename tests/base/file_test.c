// Whole-file reads, and outputs that appear whole or not at all.
#include "base/file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"
#include "tests/support/support.h"

static void require_contents(const char *path, const char *wanted) {
  char *text;
  REQUIRE_OK(file_read(path, 100, &text, NULL));
  cr_assert_str_eq(text, wanted);
  mem_free(text);
}

Test(file, the_old_file_stays_until_the_commit) {
  const char *path = scratch_file("out", "old");
  output_file file;
  REQUIRE_OK(output_open(&file, path));
  REQUIRE_OK(output_write(&file, "lost", 4));
  output_discard(&file);
  REQUIRE_OK(output_open(&file, path));
  REQUIRE_OK(output_write_at(&file, "w", 1, 2));
  REQUIRE_OK(output_write_at(&file, "ne", 2, 0));
  require_contents(path, "old");
  REQUIRE_OK(output_commit(&file));
  require_contents(path, "new");
}

Test(file, replacing_keeps_links_and_permissions) {
  const char *target = scratch_file("target", "old");
  const char *link = scratch_path("link");
  struct stat info;
  cr_assert(chmod(target, 0600) == 0 && symlink("target", link) == 0);
  REQUIRE_OK(file_write(link, "new", 3));
  require_contents(target, "new");
  cr_assert(lstat(link, &info) == 0 && S_ISLNK(info.st_mode));
  cr_assert(stat(target, &info) == 0 && (info.st_mode & 0777) == 0600);
}

Test(file, failures_name_the_path_and_the_cause) {
  char *text;
  REQUIRE_ERROR(file_read(scratch_path("absent"), 9, &text, NULL), PTXVM_ERROR_NOT_FOUND, "absent");
  REQUIRE_ERROR(file_read(scratch_file("big", "12345"), 4, &text, NULL), PTXVM_ERROR_LIMIT, "of 4");
  REQUIRE_ERROR(file_read("/dev/zero", 1 << 20, &text, NULL), PTXVM_ERROR_LIMIT, "/dev/zero");
  REQUIRE_ERROR(file_write(scratch_path("no/file"), "", 0), PTXVM_ERROR_NOT_FOUND, "no/file");
  REQUIRE_ERROR(file_write(scratch_path("."), "", 0), PTXVM_ERROR_IO, "directory");
  REQUIRE_ERROR(file_write("/dev/full", "x", 1), PTXVM_ERROR_IO, "No space");
}

static ptxvm_status write_and_read(void *path) {
  char *text = NULL;
  ptxvm_status status = file_write(path, "text", 4);
  if (status == PTXVM_OK) status = file_read(path, 100, &text, NULL);
  mem_free(text);
  return status;
}

Test(file, every_allocation_may_fail) {
  cr_assert_geq(fail_each_allocation(write_and_read, (void *)scratch_path("file")), 4);
}
