#include "base/settings.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/text.h"

ptxvm_status setting_number(const char *variable, uint64_t least, uint64_t most, uint64_t *value) {
  const char *text = setting_text(variable);
  if (!text || (text_to_u64(text, value) && *value >= least && *value <= most)) return PTXVM_OK;
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                   "%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", variable,
                   least, most, text);
}

ptxvm_status setting_seconds(const char *variable, double *value) {
  const char *text = setting_text(variable);
  if (!text || (text_to_real(text, value) && *value >= 0)) return PTXVM_OK;
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                   "%s must be a number of seconds, such as 0.5, not '%s'", variable, text);
}
