// The names of the library's version and of its status codes.
#include <ptxvm/core.h>

#include "base/macros.h"

#define QUOTE(text) #text
#define VERSION_TEXT(major, minor, patch) QUOTE(major) "." QUOTE(minor) "." QUOTE(patch)
#define NAMED(status) [status] = #status

static const char *const status_names[] = {
    NAMED(PTXVM_OK),
    NAMED(PTXVM_ERROR_INVALID_ARGUMENT),
    NAMED(PTXVM_ERROR_INVALID_HANDLE),
    NAMED(PTXVM_ERROR_INVALID_STATE),
    NAMED(PTXVM_ERROR_WRONG_CONTEXT),
    NAMED(PTXVM_ERROR_OUT_OF_BOUNDS),
    NAMED(PTXVM_ERROR_OUT_OF_MEMORY),
    NAMED(PTXVM_ERROR_NOT_FOUND),
    NAMED(PTXVM_ERROR_UNAVAILABLE),
    NAMED(PTXVM_ERROR_UNSUPPORTED),
    NAMED(PTXVM_ERROR_LIMIT),
    NAMED(PTXVM_ERROR_IO),
    NAMED(PTXVM_ERROR_BAD_FORMAT),
    NAMED(PTXVM_ERROR_COMPILE),
    NAMED(PTXVM_ERROR_FAULT),
    NAMED(PTXVM_ERROR_DRIVER),
    NAMED(PTXVM_ERROR_CANCELLED),
};

const char *ptxvm_status_name(ptxvm_status status) {
  return (size_t)status < COUNT_OF(status_names) ? status_names[status] : "unknown status";
}

const char *ptxvm_version(void) {
  return VERSION_TEXT(PTXVM_VERSION_MAJOR, PTXVM_VERSION_MINOR, PTXVM_VERSION_PATCH);
}
