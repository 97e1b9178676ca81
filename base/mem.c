// Allocation through the host program's hooks.
#include "base/mem.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/options.h"

static ptxvm_allocator host; // Zeroed while libc's allocator is in use.
static atomic_size_t live_blocks;

ptxvm_status ptxvm_set_allocator(const ptxvm_allocator *allocator) {
  ptxvm_allocator chosen;
  TRY(OPTIONS_READ(&chosen, allocator, ptxvm_allocator, user));
  if (allocator && !(chosen.allocate && chosen.reallocate && chosen.release))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "an allocator needs allocate, reallocate and release");
  if (mem_live_blocks() != 0)
    return error_set(PTXVM_ERROR_INVALID_STATE,
                     "the library holds memory from the present allocator; "
                     "call ptxvm_shutdown before changing it");
  host = chosen;
  return PTXVM_OK;
}

size_t mem_live_blocks(void) { return atomic_load(&live_blocks); }

static void *out_of_memory(size_t bytes) {
  error_record(PTXVM_ERROR_OUT_OF_MEMORY, "out of host memory (%zu bytes were asked for)", bytes);
  return NULL;
}

static void *counted(void *block, size_t bytes) {
  if (!block) return out_of_memory(bytes);
  atomic_fetch_add_explicit(&live_blocks, 1, memory_order_relaxed);
  return block;
}

void *mem_alloc(size_t bytes) {
  if (bytes > PTRDIFF_MAX) return out_of_memory(bytes);
  if (bytes == 0) bytes = 1;
  return counted(host.allocate ? host.allocate(host.user, bytes) : malloc(bytes), bytes);
}

void *mem_calloc(size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
    return out_of_memory(SIZE_MAX);
  if (!host.allocate) return counted(calloc(bytes ? bytes : 1, 1), bytes);
  void *block = mem_alloc(bytes);
  return block ? memset(block, 0, bytes) : NULL;
}

void *mem_realloc(void *block, size_t bytes) {
  if (!block) return mem_alloc(bytes);
  if (bytes > PTRDIFF_MAX) return out_of_memory(bytes);
  if (bytes == 0) bytes = 1;
  void *moved = host.reallocate ? host.reallocate(host.user, block, bytes) : realloc(block, bytes);
  return moved ? moved : out_of_memory(bytes);
}

void mem_free(void *block) {
  if (!block) return;
  atomic_fetch_sub_explicit(&live_blocks, 1, memory_order_relaxed);
  if (host.release)
    host.release(host.user, block);
  else
    free(block);
}

void *mem_dup(const void *data, size_t bytes) {
  void *copy = mem_alloc(bytes);
  return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

char *mem_strdup(const char *text) { return mem_dup(text, strlen(text) + 1); }

char *mem_strndup(const char *text, size_t length) {
  char *copy = mem_alloc(length < SIZE_MAX ? length + 1 : length);
  if (!copy) return NULL;
  if (length) memcpy(copy, text, length);
  copy[length] = '\0';
  return copy;
}

char *mem_format(const char *format, ...) {
  va_list args;
  va_start(args, format);
  int length = vsnprintf(NULL, 0, format, args);
  va_end(args);
  char *text = length < 0 ? out_of_memory(SIZE_MAX) : mem_alloc((size_t)length + 1);
  if (!text) return NULL;
  va_start(args, format);
  vsnprintf(text, (size_t)length + 1, format, args);
  va_end(args);
  return text;
}

// The block's true start is kept in the word before the aligned address.
void *mem_aligned_alloc(size_t alignment, size_t bytes) {
  if (bytes > PTRDIFF_MAX) return out_of_memory(bytes);
  char *start = mem_alloc(bytes + alignment + sizeof(void *));
  if (!start) return NULL;
  char *block = start + sizeof(void *);
  block += -(uintptr_t)block & (alignment - 1);
  memcpy(block - sizeof(void *), &start, sizeof(void *));
  return block;
}

void mem_aligned_free(void *block) {
  if (!block) return;
  void *start;
  memcpy(&start, (char *)block - sizeof(void *), sizeof(void *));
  mem_free(start);
}

ptxvm_status mem_reserve(void *items_address, size_t *capacity, size_t needed, size_t item_size) {
  if (needed <= *capacity) return PTXVM_OK;
  size_t grown = max_u64(max_u64(needed, 8), *capacity * 2);
  size_t bytes;
  if (__builtin_mul_overflow(grown, item_size, &bytes)) return error_no_memory();
  void *items;
  memcpy(&items, items_address, sizeof items);
  items = mem_realloc(items, bytes);
  if (!items) return PTXVM_ERROR_OUT_OF_MEMORY;
  memcpy(items_address, &items, sizeof items);
  *capacity = grown;
  return PTXVM_OK;
}
