// Runs in ptxas, whose cubin gets the whole of its PTX when ptxas has written it.
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/mem.h"
#include "loader/image/fatbin.h"
#include "tools/exec/hooks/hooks.h"

static const char *find_output(char **arguments) {
  static const char *const FLAGS[] = {"-o", "--output-file"};
  for (; *arguments; arguments++) {
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
      const size_t length = strlen(FLAGS[i]);
      if (strncmp(*arguments, FLAGS[i], length) != 0) continue;
      if ((*arguments)[length] == '=') return *arguments + length + 1;
      if ((*arguments)[length] == '\0' && arguments[1]) return arguments[1];
    }
  }
  return "elf.o";
}

// NULL unless it is a plain file.
static char *read_file(const char *path, size_t *size) {
  struct stat file;
  char *data = NULL;
  if (stat(path, &file) == 0 && S_ISREG(file.st_mode))
    (void)file_read(path, FATBIN_EXPANSION_LIMIT, &data, size);
  return data;
}

// Any argument that names a file may be the input.
static void finish(int exit_code, void *given) {
  char **arguments = given;
  const char *output = find_output(arguments);
  size_t size = 0;
  char *bytes = exit_code == 0 ? read_file(output, &size) : NULL;
  strbuf cubin = {0};
  if (bytes) strbuf_append(&cubin, bytes, size);
  mem_free(bytes);
  for (char **argument = arguments + 1; cubin.length && *argument; argument++) {
    char *ptx = read_file(*argument, NULL);
    if (ptx) cubin_restore_lines(&cubin, ptx);
    mem_free(ptx);
  }
  if (cubin.length > size) (void)file_write(output, cubin.data, cubin.length);
  strbuf_free(&cubin);
}

HOOK_EXPORT void ptxvm_hook_assembler(char **arguments) { on_exit(finish, (void *)arguments); }
