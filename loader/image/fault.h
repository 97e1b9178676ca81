// How the image readers report bad input: where it is, and why.
//
// Every reader returns false and fills the caller's image_fault. Nothing is recorded as the
// thread's last error until image_fault_raise(), so a caller can note a fault and read on.
#ifndef LOADER_IMAGE_FAULT_H
#define LOADER_IMAGE_FAULT_H

#include <ptxvm/core.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum image_fault_kind {
  IMAGE_FAULT_DAMAGED,   // truncated, inconsistent, or not what it claims to be
  IMAGE_FAULT_LIMIT,     // past a stated limit
  IMAGE_FAULT_NO_MEMORY, // an allocation failed
  IMAGE_FAULT_IO,        // the file could not be read
} image_fault_kind;

typedef struct image_fault {
  image_fault_kind kind;
  uint64_t offset; // from the start of the bytes that the reader was given
  char reason[320];
} image_fault;

// Each fills `fault` and returns false, for `return image_fail(...)`.
bool image_fail(image_fault *fault, image_fault_kind kind, uint64_t offset, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
#define image_damaged(fault, offset, ...)                                                          \
  (image_fail(fault, IMAGE_FAULT_DAMAGED, offset, __VA_ARGS__), false)

static inline bool image_no_memory(image_fault *fault) {
  image_fail(fault, IMAGE_FAULT_NO_MEMORY, 0, "out of memory");
  return false;
}

ptxvm_status image_fault_status(const image_fault *fault);

// Records "NAME: offset 0x40: REASON" as the thread's last error, and returns its status.
ptxvm_status image_fault_raise(const image_fault *fault, const char *name);

#endif
