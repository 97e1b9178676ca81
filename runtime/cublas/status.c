// What cuBLAS and cuBLASLt share: statuses, messages and the version.
#include <stdarg.h>
#include <stdio.h>

#include "base/settings.h"
#include "runtime/cublas/cublas.h"

#define STATUS(name, text) [BLAS_##name] = {"CUBLAS_STATUS_" #name, (text)}

static const struct {
  const char *name, *text;
} STATUSES[] = {
    STATUS(SUCCESS, "success"),
    STATUS(NOT_INITIALIZED, "the library was not initialized"),
    STATUS(ALLOC_FAILED, "the resource allocation failed"),
    STATUS(INVALID_VALUE, "an unsupported value or parameter was passed to the function"),
    STATUS(ARCH_MISMATCH, "the function requires an architectural feature absent from the device"),
    STATUS(MAPPING_ERROR, "an access to GPU memory space failed"),
    STATUS(EXECUTION_FAILED, "the function failed to launch on the GPU"),
    STATUS(INTERNAL_ERROR, "an internal operation failed"),
    STATUS(NOT_SUPPORTED, "the requested functionality is not supported"),
    STATUS(LICENSE_ERROR, "the license check failed"),
};

static bool is_known(blas_status status) {
  return (unsigned)status < COUNT_OF(STATUSES) && STATUSES[status].name;
}

const char *blas_status_name(blas_status status) {
  return is_known(status) ? STATUSES[status].name : "unrecognized status";
}

const char *blas_status_text(blas_status status) {
  return is_known(status) ? STATUSES[status].text : "unrecognized status";
}

blas_status blas_refuse(const char *call, blas_status status, const char *format, ...) {
  const char *setting = setting_text("PTXVM_VM_LOG");
  if (status != BLAS_NOT_SUPPORTED && setting && strcmp(setting, "0") == 0) return status;
  char reason[512];
  va_list list;
  va_start(list, format);
  (void)vsnprintf(reason, sizeof reason, format, list);
  va_end(list);
  (void)fprintf(stderr, "ptxvm: %s: %s; it returns %s\n", call, reason, blas_status_name(status));
  return status;
}

blas_status blas_get_property(libraryPropertyType type, int *value) {
  if (!value || (unsigned)type > PATCH_LEVEL) return BLAS_INVALID_VALUE;
  *value = type == MAJOR_VERSION   ? blas_version / 10000
           : type == MINOR_VERSION ? blas_version / 100 % 100
                                   : blas_version % 100;
  return BLAS_SUCCESS;
}
