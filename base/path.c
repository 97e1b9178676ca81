#include "base/path.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/settings.h"

bool path_join(char path[PATH_MAX], const char *folder, const char *name) {
  return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

void path_drop_name(char *path) {
  char *slash = strrchr(path, '/');
  if (slash) *slash = '\0';
}

bool path_next(const char **rest, char folder[PATH_MAX]) {
  while (*rest) {
    const char *start = *rest;
    size_t length = strcspn(start, ":");
    *rest = start[length] ? start + length + 1 : NULL;
    if (length >= PATH_MAX) continue;
    snprintf(folder, PATH_MAX, "%.*s", length ? (int)length : 1, length ? start : ".");
    return true;
  }
  return false;
}

bool path_is_program(const char *path) {
  struct stat file;
  return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

bool path_is_same_file(const char *a, const char *b) {
  struct stat first;
  struct stat second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool path_find_program(const char *name, char path[PATH_MAX]) {
  const char *folders = setting_text("PATH");
  char folder[PATH_MAX];
  for (const char *rest = folders ? folders : "/bin:/usr/bin"; path_next(&rest, folder);)
    if (path_join(path, folder, name) && path_is_program(path)) return true;
  return false;
}
