// Remarks for the host program's log callback. Without one they cost nothing and go nowhere.
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include <ptxvm/core.h>

#include "base/macros.h"

void log_message(ptxvm_log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
