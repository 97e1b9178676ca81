// Host memory, from the host program's allocator. Everything in the library allocates through
// these. A NULL result has already recorded the error: return PTXVM_ERROR_OUT_OF_MEMORY.
#ifndef BASE_MEM_H
#define BASE_MEM_H

#include <ptxvm/core.h>

#include "base/macros.h"

// A size of 0 gives a valid block.
void *mem_alloc(size_t bytes);
void *mem_calloc(size_t count, size_t size);

// On failure `block` stays as it was. `block` may be NULL.
void *mem_realloc(void *block, size_t bytes);
void mem_free(void *block);

void *mem_dup(const void *data, size_t bytes);
char *mem_strdup(const char *text);
char *mem_strndup(const char *text, size_t length); // Copies exactly `length` bytes, and a NUL.
char *mem_format(const char *format, ...) PRINTF_LIKE(1, 2);

// `alignment` is a power of two. Free the block with mem_aligned_free.
void *mem_aligned_alloc(size_t alignment, size_t bytes);
void mem_aligned_free(void *block);

// Grows an array to hold `needed` items: mem_reserve(&items, &capacity, count + 1, sizeof *items).
ptxvm_status mem_reserve(void *items_address, size_t *capacity, size_t needed, size_t item_size);

// The number of blocks that are allocated now.
size_t mem_live_blocks(void);

#endif
