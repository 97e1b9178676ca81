// Works out what a plain pointer points to, and turns copies and fills into the driver layer's.
#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/error.h"
#include "runtime/implicit/state.h"

typedef struct place {
  ptxvm_buffer buffer; // Zero for ordinary host memory.
  size_t offset;
  bool is_adopted; // For this call alone.
} place;

// The kernel does the reading, so a freed device pointer gives an error where we would crash.
static bool is_readable(const void *pointer) {
  char byte = 0;
  struct iovec into = {&byte, 1};
  struct iovec from = {(void *)(uintptr_t)pointer, 1};
  return process_vm_readv(getpid(), &into, 1, &from, 1, 0) == 1 || errno != EFAULT;
}

static ptxvm_status locate(const void *pointer, size_t size, const char *role, place *found) {
  if (!pointer) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s is NULL", role);
  allocation own;
  if (allocations_find(pointer, &own)) {
    *found = (place){own.buffer, (uintptr_t)pointer - own.start, false};
    return PTXVM_OK;
  }
  ptxvm_context context;
  TRY(current_context(&context));
  ptxvm_status status = ptxvm_buffer_adopt(context, (uintptr_t)pointer, size, &found->buffer);
  found->is_adopted = status == PTXVM_OK;
  if (status != PTXVM_ERROR_INVALID_ARGUMENT) return status;
  if (is_readable(pointer)) return PTXVM_OK;
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                   "%s, %p, is neither host memory nor live device memory", role, pointer);
}

static void leave(const place *found) {
  error_hold();
  if (found->is_adopted) ptxvm_buffer_release(found->buffer);
  error_unhold();
}

static ptxvm_status copy_between(void *to, const place *target, const void *from,
                                 const place *source, size_t size) {
  if (target->buffer.bits && source->buffer.bits)
    return ptxvm_buffer_copy(target->buffer, target->offset, source->buffer, source->offset, size,
                             PTXVM_NO_STREAM);
  if (target->buffer.bits)
    return ptxvm_buffer_write(target->buffer, target->offset, from, size, PTXVM_NO_STREAM);
  if (source->buffer.bits)
    return ptxvm_buffer_read(source->buffer, source->offset, to, size, PTXVM_NO_STREAM);
  memmove(to, from, size);
  return PTXVM_OK;
}

ptxvm_status pointers_copy(void *to, const void *from, size_t size) {
  if (size == 0) return PTXVM_OK;
  place target = {0};
  place source = {0};
  ptxvm_status status = locate(to, size, "the destination", &target);
  if (status == PTXVM_OK) status = locate(from, size, "the source", &source);
  if (status == PTXVM_OK) status = copy_between(to, &target, from, &source, size);
  leave(&target);
  leave(&source);
  return status;
}

ptxvm_status pointers_fill(void *pointer, unsigned char byte, size_t size) {
  if (size == 0) return PTXVM_OK;
  place target = {0};
  TRY(locate(pointer, size, "the pointer", &target));
  if (!target.buffer.bits)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "%p is not memory that a device can reach, or it was freed", pointer);
  ptxvm_status status =
      ptxvm_buffer_fill(target.buffer, target.offset, size, &byte, 1, PTXVM_NO_STREAM);
  leave(&target);
  return status;
}
