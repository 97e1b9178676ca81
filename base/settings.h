// Environment variables. An empty one counts as unset.
#ifndef BASE_SETTINGS_H
#define BASE_SETTINGS_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline const char *setting_text(const char *variable) {
  const char *text = getenv(variable);
  return text && text[0] ? text : NULL;
}

// Set, to anything but 0.
static inline bool setting_is_on(const char *variable) {
  const char *text = setting_text(variable);
  return text && strcmp(text, "0") != 0;
}

#endif
