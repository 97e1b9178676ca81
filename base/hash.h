// uthash and utlist, set up for the library: include this, never <uthash.h>. Running out of memory
// is not fatal, so test HASH_ADDED after each HASH_ADD.
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include "base/mem.h"

#define HASH_NONFATAL_OOM 1
#define uthash_malloc(bytes) mem_alloc(bytes)
#define uthash_free(block, bytes) mem_free(block)

#include <uthash.h>
#include <utlist.h>

#define HASH_ADDED(item) ((item)->hh.tbl != NULL)

#endif
