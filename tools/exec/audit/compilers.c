// Gives -lineinfo to the programs that nvcc runs, and not to nvcc, so that it also reaches whoever
// runs ptxas alone, and so that a -G is seen wherever nvcc had it from.
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "tools/exec/audit/redirect.h"

static bool is_one_of(const char *word, const char *const *choices) {
  while (*choices && strcmp(word, *choices) != 0) choices++;
  return *choices;
}

static void restart_with(char **arguments, char *flag) {
  static const char *const ENOUGH[] = {"-g",        "--device-debug",       "-generate-line-info",
                                       "-lineinfo", "--generate-line-info", NULL};
  static const char *const HARMFUL[] = {"-suppress-debug-info", "--suppress-debug-info", NULL};
  size_t count = 0;
  while (arguments[count]) count++;
  char **changed = calloc(count + 2, sizeof *changed);
  if (!changed) return;
  size_t kept = 0;
  bool has_enough = false;
  for (size_t i = 0; i < count; i++) {
    has_enough |= is_one_of(arguments[i], ENOUGH);
    if (!is_one_of(arguments[i], HARMFUL)) changed[kept++] = arguments[i];
  }
  const bool is_changed = !has_enough || kept < count;
  if (!has_enough) changed[kept] = flag;
  if (is_changed) execv((const char *)getauxval(AT_EXECFN), changed);
  free(changed);
}

bool redirect_compiler(char **arguments) {
  static char compiler_flag[] = "-generate-line-info";
  static char assembler_flag[] = "-lineinfo";
  if (!arguments[0] || !arguments[1]) return false;
  const char *slash = strrchr(arguments[0], '/');
  const char *name = slash ? slash + 1 : arguments[0];
  const bool is_assembler = strcmp(name, "ptxas") == 0 || strcmp(name, "ptxas-blackwell") == 0;
  if (is_assembler) restart_with(arguments, assembler_flag);
  if (strcmp(name, "cicc") == 0) restart_with(arguments, compiler_flag);
  return is_assembler;
}
