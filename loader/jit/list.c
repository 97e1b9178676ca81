// Lists of strings.
#include "loader/jit/list.h"

#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/strbuf.h"

static void take(jit_list *list, char *text) {
  if (text && mem_reserve((void *)&list->items, &list->capacity, list->count + 1,
                          sizeof *list->items) == PTXVM_OK) {
    list->items[list->count++] = text;
    return;
  }
  mem_free(text);
  list->failed = true;
}

void jit_list_add(jit_list *list, const char *text) { take(list, mem_strdup(text)); }

void jit_list_add_all(jit_list *list, const char *const *texts, size_t count) {
  for (size_t i = 0; i < count; i++) jit_list_add(list, texts[i]);
}

void jit_list_printf(jit_list *list, const char *format, ...) {
  strbuf text = {0};
  va_list args;
  va_start(args, format);
  strbuf_vprintf(&text, format, args);
  va_end(args);
  take(list, strbuf_take(&text));
}

bool jit_list_contains(const jit_list *list, const char *text) {
  for (size_t i = 0; i < list->count; i++)
    if (strcmp(list->items[i], text) == 0) return true;
  return false;
}

ptxvm_status jit_list_status(const jit_list *list) {
  return list->failed ? error_no_memory() : PTXVM_OK;
}

void jit_list_free(jit_list *list) {
  for (size_t i = 0; i < list->count; i++) mem_free(list->items[i]);
  mem_free((void *)list->items);
  *list = (jit_list){0};
}
