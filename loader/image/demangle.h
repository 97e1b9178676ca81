// C++ names: demangles symbols, and matches the names that people type against them. Thread-safe.
#ifndef LOADER_IMAGE_DEMANGLE_H
#define LOADER_IMAGE_DEMANGLE_H

#include <stdbool.h>

// "void scale<float, 4>(float*, float)", or a copy of `symbol` if it is not a mangled name.
// The caller frees it with mem_free(). NULL only if memory ran out.
char *image_demangle(const char *symbol);

// The same without allocating. False if `symbol` is not mangled, or its name would not fit.
#define IMAGE_DEMANGLED_SIZE 16384
bool image_demangle_into(const char *symbol, char text[IMAGE_DEMANGLED_SIZE]);

// How well a name fits a symbol. Callers take the symbols with the best match, and call the name
// ambiguous if there are several.
typedef enum image_name_match {
  IMAGE_NAME_DIFFERS,
  IMAGE_NAME_PARTIAL, // "scale" for ns::scale<float, 4>: namespaces or template arguments left out
  IMAGE_NAME_FULL,    // "ns::scale<float,4>", with or without the return type and parameters
  IMAGE_NAME_SYMBOL,  // the symbol itself
} image_name_match;

// Spacing does not matter, nor do the suffixes and casts of literals: "f<4>" fits f<4u>.
image_name_match image_match_name(const char *name, const char *symbol);

#endif
