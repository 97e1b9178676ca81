// Records that are found by name, such as a kernel's.
#ifndef TOOLS_INSPECT_NAMES_H
#define TOOLS_INSPECT_NAMES_H

#include "base/arena.h"
#include "base/hash.h"

// The first member of a record.
typedef struct named {
  const char *name;
  UT_hash_handle hh;
} named;

// Zero is empty. Records are linked through `hh.next`, in the order of their making.
typedef struct name_table {
  named *first;
  arena pool;
} name_table;

// The record of that name, which is made of `size` zeros if it is new. NULL if memory ran out.
void *name_table_get(name_table *table, const char *name, size_t length, size_t size);
void name_table_free(name_table *table);

#endif
