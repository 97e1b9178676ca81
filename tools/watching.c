// Reads the flags that ask for a report.
#include "tools/watching.h"

#include <limits.h>
#include <stdlib.h>

#include "base/watching.h"

// The variables count as the flags, and are then removed: left in place, they would have the
// machine make a second report of its own.
watching watching_read(const cli_args *args) {
  watching watch = {.html_path = cli_value(args, "html"), .sarif_path = cli_value(args, "sarif")};
  const char *suppressions = cli_value(args, "suppressions");
  if (!suppressions) suppressions = setting_text("PTXVM_SUPPRESSIONS");
  char whole[PATH_MAX]; // A program may change its folder.
  if (suppressions)
    setenv("PTXVM_SUPPRESSIONS", realpath(suppressions, whole) ? whole : suppressions, 1);
  watch.tools.check = cli_flag(args, "check") || watch.sarif_path || environment_asks_to_check();
  watch.tools.profile = cli_flag(args, "profile") || environment_asks_to_profile() ||
                        (watch.html_path && !watch.tools.check);
  watch.first_nan = cli_flag(args, "first-nan") || environment_asks_for_nan();
  unsetenv("PTXVM_FIRST_NAN");
  unsetenv("PTXVM_CHECK");
  unsetenv("PTXVM_PROFILE");
  return watch;
}
