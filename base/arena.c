// A bump allocator over a list of zeroed chunks.
#include "base/arena.h"

#include <stdalign.h>
#include <string.h>

#include "base/mem.h"

enum { FIRST_CHUNK_BYTES = 4 << 10, LARGEST_CHUNK_BYTES = 1 << 20 };

struct arena_chunk {
  struct arena_chunk *next;
  alignas(max_align_t) char data[];
};

static char *add_chunk(arena *pool, size_t bytes) {
  struct arena_chunk *chunk = mem_calloc(1, sizeof *chunk + min_u64(bytes, PTRDIFF_MAX));
  if (!chunk) return NULL;
  chunk->next = pool->chunks;
  pool->chunks = chunk;
  return chunk->data;
}

void *arena_alloc(arena *pool, size_t bytes) {
  if (bytes > LARGEST_CHUNK_BYTES / 4) return add_chunk(pool, bytes);
  bytes = round_up(max_u64(bytes, 1), alignof(max_align_t));
  if (bytes > pool->left) {
    size_t doubled = min_u64(pool->chunk_size * 2, LARGEST_CHUNK_BYTES);
    size_t size = max_u64(max_u64(doubled, FIRST_CHUNK_BYTES), bytes);
    char *data = add_chunk(pool, size);
    if (!data) return NULL;
    pool->next = data;
    pool->left = pool->chunk_size = size;
  }
  void *block = pool->next;
  pool->next += bytes;
  pool->left -= bytes;
  return block;
}

void *arena_array(arena *pool, size_t count, size_t size) {
  size_t bytes;
  return arena_alloc(pool, __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes);
}

void *arena_dup(arena *pool, const void *data, size_t bytes) {
  void *copy = arena_alloc(pool, bytes);
  return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

char *arena_strdup(arena *pool, const char *text) {
  return arena_dup(pool, text, strlen(text) + 1);
}

char *arena_strndup(arena *pool, const char *text, size_t length) {
  char *copy = arena_alloc(pool, length + 1);
  return copy && length ? memcpy(copy, text, length) : copy;
}

void arena_free(arena *pool) {
  while (pool->chunks) {
    struct arena_chunk *chunk = pool->chunks;
    pool->chunks = chunk->next;
    mem_free(chunk);
  }
  *pool = (arena){0};
}
