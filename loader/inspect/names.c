// Caches demangled names, and matches them against the user's pattern.
#include "loader/inspect/names.h"

#include <fnmatch.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/mem.h"
#include "loader/image/demangle.h"

const char *name_cache_demangle(name_cache *cache, const char *symbol) {
  size_t symbol_size = strlen(symbol) + 1;
  char **slot = &cache->slots[XXH3_64bits(symbol, symbol_size) % NAME_CACHE_SLOTS];
  if (*slot && strcmp(*slot, symbol) == 0) return *slot + symbol_size;
  char demangled[IMAGE_DEMANGLED_SIZE];
  if (!image_demangle_into(symbol, demangled)) return symbol;
  size_t demangled_size = strlen(demangled) + 1;
  mem_free(*slot);
  *slot = mem_alloc(symbol_size + demangled_size);
  if (!*slot) return NULL;
  memcpy(*slot, symbol, symbol_size);
  return memcpy(*slot + symbol_size, demangled, demangled_size);
}

void name_cache_free(name_cache *cache) {
  for (size_t i = 0; i < NAME_CACHE_SLOTS; i++) mem_free(cache->slots[i]);
  *cache = (name_cache){0};
}

// People write "scale*" for "void ns::scale<float>(float*)", so the pattern may start at any word
// before the template arguments, and may stop short of the parameters.
static bool fits_shell_pattern(const char *pattern, const char *demangled) {
  char name[IMAGE_DEMANGLED_SIZE];
  size_t length = min_u64(strlen(demangled), sizeof name - 1);
  memcpy(name, demangled, length);
  name[length] = '\0';
  char *parameters = strrchr(name, '(');
  if (parameters) *parameters = '\0';
  for (size_t start = 0; name[start] != '\0' && name[start] != '<'; start++) {
    if (start > 0 && name[start - 1] != ' ' && name[start - 1] != ':') continue;
    if (fnmatch(pattern, name + start, 0) == 0 || fnmatch(pattern, demangled + start, 0) == 0)
      return true;
  }
  return false;
}

bool name_fits_pattern(const char *pattern, const char *symbol, const char *demangled) {
  if (!pattern || strstr(symbol, pattern) || strstr(demangled, pattern)) return true;
  if (strpbrk(pattern, "*?[") &&
      (fnmatch(pattern, symbol, 0) == 0 || fits_shell_pattern(pattern, demangled)))
    return true;
  return strpbrk(pattern, "<(") && image_match_name(pattern, symbol) != IMAGE_NAME_DIFFERS;
}

bool symbol_fits_pattern(const char *pattern, const char *symbol) {
  char demangled[IMAGE_DEMANGLED_SIZE];
  return !pattern || name_fits_pattern(pattern, symbol,
                                       image_demangle_into(symbol, demangled) ? demangled : symbol);
}
