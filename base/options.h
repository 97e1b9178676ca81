// Reads the public structs that start with their size and only grow at the end.
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include <ptxvm/core.h>

// Copies the caller's struct `given` (NULL means the defaults) to `*copy`, with zeros for the
// fields that the caller's version lacks. `last` is the last field of the struct's FIRST version,
// and never changes. Fields from a later version than this library's must be zero.
// A new field must start past the old struct's tail padding, which older callers leave unset.
#define OPTIONS_READ(copy, given, type, last)                                                      \
  options_read((copy), sizeof(type), (given),                                                      \
               offsetof(type, last) + sizeof(__typeof__((copy)->last)), #type)

ptxvm_status options_read(void *copy, size_t size, const void *given, size_t first_size,
                          const char *name);

// Fills the caller's result struct `*target` from `*value`, as far as the caller's version reaches.
#define OPTIONS_WRITE(target, value, type, last)                                                   \
  options_write((target), (value), sizeof(type),                                                   \
                offsetof(type, last) + sizeof(__typeof__((value)->last)), #type)

ptxvm_status options_write(void *target, const void *value, size_t size, size_t first_size,
                           const char *name);

#endif
