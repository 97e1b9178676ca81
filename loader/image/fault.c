// Fills in and raises the image readers' faults.
#include "loader/image/fault.h"

#include "base/error.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

bool image_fail(image_fault *fault, image_fault_kind kind, uint64_t offset, const char *format,
                ...) {
  fault->kind = kind;
  fault->offset = offset;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(fault->reason, sizeof fault->reason, format, arguments);
  va_end(arguments);
  return false;
}

ptxvm_status image_fault_status(const image_fault *fault) {
  switch (fault->kind) {
  case IMAGE_FAULT_LIMIT: return PTXVM_ERROR_LIMIT;
  case IMAGE_FAULT_NO_MEMORY: return PTXVM_ERROR_OUT_OF_MEMORY;
  case IMAGE_FAULT_IO: return PTXVM_ERROR_IO;
  default: return PTXVM_ERROR_BAD_FORMAT;
  }
}

ptxvm_status image_fault_raise(const image_fault *fault, const char *name) {
  ptxvm_status status = image_fault_status(fault);
  if (fault->kind == IMAGE_FAULT_NO_MEMORY) return error_set(status, "%s: %s", name, fault->reason);
  return error_set(status, "%s: offset 0x%" PRIx64 ": %s", name, fault->offset, fault->reason);
}
