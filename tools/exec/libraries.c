// Has the dynamic linker load the audit module, which brings in the stand-ins. Their folders are on
// the library path too, for those who look there themselves.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

#include "base/path.h"
#include "base/settings.h"
#include "base/strbuf.h"
#include "tools/exec/audit/site.h"
#include "tools/exec/exec.h"

enum { FIRST_QUIET_DESCRIPTOR = 100 }; // Clear of those that scripts choose.

ptxvm_status exec_find_folder(char folder[PATH_MAX]) {
  char prefix[PATH_MAX];
  if (!realpath("/proc/self/exe", prefix))
    return error_from_errno(errno, "cannot find ptxvm's own executable");
  path_drop_name(prefix);
  path_drop_name(prefix);
  return path_join(folder, prefix, "lib/ptxvm")
             ? PTXVM_OK
             : error_from_errno(ENAMETOOLONG, "cannot use %s", prefix);
}

// The dynamic linker's lists cannot quote these characters, so such a folder gets another name:
// that of a descriptor which the program inherits.
static ptxvm_status make_listable(char folder[PATH_MAX]) {
  if (!strpbrk(folder, ":;$")) return PTXVM_OK;
  int opened = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  int kept = opened < 0 ? -1 : fcntl(opened, F_DUPFD, FIRST_QUIET_DESCRIPTOR);
  if (kept < 0) return error_from_errno(errno, "cannot open %s", folder);
  close(opened);
  (void)snprintf(folder, PATH_MAX, "/proc/%d/fd/%d", (int)getpid(), kept);
  return PTXVM_OK;
}

// Puts `path` at the front of a list that colons divide. What an outer `exec` put there, which ends
// with `replaced`, goes.
static ptxvm_status prepend(const char *variable, const char *path, const char *replaced) {
  strbuf list = {0};
  strbuf_puts(&list, path);
  char item[PATH_MAX];
  for (const char *rest = setting_text(variable); path_next(&rest, item);) {
    const size_t length = strlen(item);
    if (length < strlen(replaced) || strcmp(item + length - strlen(replaced), replaced) != 0)
      strbuf_printf(&list, ":%s", item);
  }
  const bool is_set = !list.failed && setenv(variable, strbuf_text(&list), 1) == 0;
  strbuf_free(&list);
  return is_set ? PTXVM_OK : error_no_memory();
}

static ptxvm_status use_file(const char *variable, const char *folder, const char *file) {
  char path[PATH_MAX];
  if (!path_join(path, folder, file) || access(path, R_OK) != 0)
    return error_from_errno(errno, "ptxvm's installation lacks %s/%s", folder, file);
  return prepend(variable, path, strcmp(file, EXEC_AUDIT_FILE) == 0 ? file : path);
}

ptxvm_status exec_choose_libraries(bool on_machine) {
  char folder[PATH_MAX];
  TRY(exec_find_folder(folder));
  TRY(make_listable(folder));
  TRY(use_file("LD_AUDIT", folder, EXEC_AUDIT_FILE));
  if (on_machine) TRY(prepend("LD_LIBRARY_PATH", folder, folder));
  TRY(use_file("LD_LIBRARY_PATH", folder, "cudart"));
  return setenv(EXEC_VARIABLE, on_machine ? "vm" : "gpu", 1) == 0 ? PTXVM_OK : error_no_memory();
}
