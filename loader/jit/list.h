// A growing list of strings, such as a command line. A zeroed one is empty. When memory runs out it
// ignores further strings, so a caller appends freely and checks once, with jit_list_status.
#ifndef LOADER_JIT_LIST_H
#define LOADER_JIT_LIST_H

#include <ptxvm/core.h>

#include "base/macros.h"

typedef struct jit_list {
  char **items; // Owned, like the strings.
  size_t count;
  size_t capacity;
  bool failed;
} jit_list;

void jit_list_add(jit_list *list, const char *text);
void jit_list_add_all(jit_list *list, const char *const *texts, size_t count);
void jit_list_printf(jit_list *list, const char *format, ...) PRINTF_LIKE(2, 3);
bool jit_list_contains(const jit_list *list, const char *text);

// The items, as the functions that only read them want them.
static inline const char *const *jit_list_items(const jit_list *list) {
  return (const char *const *)list->items;
}

// OUT_OF_MEMORY, recorded, if a string was lost.
ptxvm_status jit_list_status(const jit_list *list);

void jit_list_free(jit_list *list);

#endif
