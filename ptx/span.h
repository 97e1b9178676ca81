// Part of a longer string, which need not end with a NUL.
#ifndef PTX_SPAN_H
#define PTX_SPAN_H

#include <stdbool.h>
#include <string.h>

typedef struct {
  const char *start;
  size_t length;
} ptx_span;

// For "%.*s". Long names are cut, to leave room for the rest of a message.
#define PTX_SPAN_ARGS(span) (int)((span).length < 96 ? (span).length : 96), (span).start

static inline ptx_span ptx_span_of(const char *text) { return (ptx_span){text, strlen(text)}; }

static inline ptx_span ptx_span_between(const char *start, const char *end) {
  return (ptx_span){start, (size_t)(end - start)};
}

static inline const char *ptx_span_end(ptx_span span) { return span.start + span.length; }

static inline bool ptx_span_has(ptx_span span, const char *text) {
  return memmem(span.start, span.length, text, strlen(text)) != NULL;
}

static inline bool ptx_span_equal(ptx_span a, ptx_span b) {
  return a.length == b.length && (a.length == 0 || memcmp(a.start, b.start, a.length) == 0);
}

static inline bool ptx_span_is(ptx_span span, const char *text) {
  return ptx_span_equal(span, ptx_span_of(text));
}

// Removes from `*rest` and returns what precedes its first `separator`, or all of it.
ptx_span ptx_span_split(ptx_span *rest, char separator);

#endif
