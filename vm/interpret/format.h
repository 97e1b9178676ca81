// Formats a kernel's printf. The format and the arguments are the kernel's, so none is trusted.
#ifndef VM_INTERPRET_FORMAT_H
#define VM_INTERPRET_FORMAT_H

#include "base/strbuf.h"
#include "vm/interpret/state.h"

// The thread whose memory is read.
typedef struct vm_reader {
  vm_bundle *bundle;
  const vm_op *op;
  uint32_t lane;
  vm_extent extent;
} vm_reader;

// Appends the string at a device address, up to `limit` bytes. False if the launch has faulted.
bool vm_read_string(vm_reader *reader, uint64_t address, size_t limit, strbuf *out);

// Appends what vprintf(format, arguments) prints, and returns how many arguments that took.
int vm_format(vm_reader *reader, uint64_t format, uint64_t arguments, strbuf *out);

#endif
