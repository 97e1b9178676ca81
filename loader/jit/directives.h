// Finds the headers that C++ text names, without preprocessing it. It errs towards finding too
// many: it evaluates no #if, and a directive inside a block comment still counts.
#ifndef LOADER_JIT_DIRECTIVES_H
#define LOADER_JIT_DIRECTIVES_H

#include <stdbool.h>
#include <stddef.h>

typedef enum jit_mention_kind {
  JIT_MENTION_HEADER,   // In #include, #include_next or __has_include.
  JIT_MENTION_COMPUTED, // The same with a macro for the name, which is therefore unknown.
  JIT_MENTION_MACRO,    // #define X "name", which a computed include may use.
} jit_mention_kind;

typedef struct jit_mention {
  jit_mention_kind kind;
  const char *name; // Points into the text; NULL if computed.
  size_t length;
  bool quoted; // "name", not <name>.
} jit_mention;

typedef void (*jit_mention_visitor)(const jit_mention *mention, void *state);

// Joins the lines that end in a backslash, in place.
void jit_join_lines(char *text);

// Visits each mention in text whose lines were joined.
void jit_find_mentions(const char *text, jit_mention_visitor visit, void *state);

// Reads "name" or <name> at the start of `text`.
bool jit_read_header_name(const char *text, jit_mention *mention);

// The length of the `#include <...>` lines that `source` starts with, comments among them.
size_t jit_leading_includes_length(const char *source);

#endif
