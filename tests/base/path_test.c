#include "base/path.h"

#include <stdlib.h>

#include "base/strbuf.h"
#include "tests/support/support.h"

Test(path, an_empty_entry_is_the_current_folder) {
  strbuf seen = {0};
  char folder[PATH_MAX];
  for (const char *rest = "/a::b c:"; path_next(&rest, folder);)
    strbuf_printf(&seen, "<%s>", folder);
  cr_assert_str_eq(strbuf_text(&seen), "</a><.><b c><.>");
  strbuf_free(&seen);
}

Test(path, a_folder_is_no_program) {
  char path[PATH_MAX];
  setenv("PATH", "/nowhere:/:/bin", 1);
  cr_assert(path_find_program("sh", path));
  cr_assert_str_eq(path, "/bin/sh");
  cr_assert_not(path_find_program("usr", path));
}
