// Environment variables. An empty one counts as unset.
#ifndef BASE_SETTINGS_H
#define BASE_SETTINGS_H

#include <ptxvm/core.h>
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

// A whole number from `least` to `most`, or a time that may have a fraction. Where the variable is
// not set, `*value` stays as it is. Anything else is INVALID_ARGUMENT, which names the variable.
ptxvm_status setting_number(const char *variable, uint64_t least, uint64_t most, uint64_t *value);
ptxvm_status setting_seconds(const char *variable, double *value);

#endif
