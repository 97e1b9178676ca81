// uthash, with a hash function that is quick on names of hundreds of bytes.
#define XXH_INLINE_ALL
#include <xxhash.h>
#define HASH_FUNCTION(key, length, hash) ((hash) = (unsigned)XXH3_64bits(key, length))

#include "tools/inspect/names.h"

void *name_table_get(name_table *table, const char *name, size_t length, size_t size) {
  named *record = NULL;
  HASH_FIND(hh, table->first, name, length, record);
  if (record) return record;
  record = arena_alloc(&table->pool, size);
  if (record) record->name = arena_strndup(&table->pool, name, length);
  if (!record || !record->name) return NULL;
  HASH_ADD_KEYPTR(hh, table->first, record->name, length, record);
  return HASH_ADDED(record) ? record : NULL;
}

void name_table_free(name_table *table) {
  HASH_CLEAR(hh, table->first);
  arena_free(&table->pool);
}
