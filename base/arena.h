// Many allocations that are freed together. A zeroed arena is empty. Not thread-safe. A NULL result
// has already recorded the error.
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stddef.h>

typedef struct arena {
  struct arena_chunk *chunks;
  char *next;
  size_t left;       // Bytes from `next` to the end of its chunk.
  size_t chunk_size; // Of the newest ordinary chunk; each is larger than the one before.
} arena;

// Zeroed, and aligned for any type.
void *arena_alloc(arena *pool, size_t bytes);
void *arena_array(arena *pool, size_t count, size_t size);

void *arena_dup(arena *pool, const void *data, size_t bytes);
char *arena_strdup(arena *pool, const char *text);
char *arena_strndup(arena *pool, const char *text, size_t length);

// Frees everything, and leaves the arena empty.
void arena_free(arena *pool);

#endif
