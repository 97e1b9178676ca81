// Copies size-prefixed structs between the caller's version and the library's.
#include "base/options.h"

#include <string.h>

#include "base/error.h"

// No struct is this large, so a larger `size` is an uninitialised one.
enum { LARGEST_STRUCT_BYTES = 4096 };

static ptxvm_status callers_size(const void *given, size_t first_size, const char *name,
                                 size_t *size) {
  memcpy(size, given, sizeof *size);
  if (*size == 0) *size = first_size;
  if (*size < first_size || *size > LARGEST_STRUCT_BYTES)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s.size is %zu; set it to 0 or to sizeof(%s)",
                     name, *size, name);
  return PTXVM_OK;
}

ptxvm_status options_read(void *copy, size_t size, const void *given, size_t first_size,
                          const char *name) {
  memset(copy, 0, size);
  size_t given_size = 0;
  if (given) {
    TRY(callers_size(given, first_size, name, &given_size));
    memcpy(copy, given, min_u64(size, given_size));
  }
  for (size_t at = size; at < given_size; at++)
    if (((const char *)given)[at] != 0)
      return error_set(PTXVM_ERROR_UNSUPPORTED, "%s sets a field that ptxvm %s does not have", name,
                       ptxvm_version());
  memcpy(copy, &size, sizeof size);
  return PTXVM_OK;
}

ptxvm_status options_write(void *target, const void *value, size_t size, size_t first_size,
                           const char *name) {
  if (!target) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the %s to fill is NULL", name);
  size_t target_size;
  TRY(callers_size(target, first_size, name, &target_size));
  char *fields = (char *)target + sizeof size;
  memset(fields, 0, target_size - sizeof size);
  memcpy(fields, (const char *)value + sizeof size, min_u64(size, target_size) - sizeof size);
  return PTXVM_OK;
}
