// An expression's text: its tokens, and messages that point into it.
#ifndef RUNTIME_KERNELS_EXPRESSION_TOKENS_H
#define RUNTIME_KERNELS_EXPRESSION_TOKENS_H

#include "runtime/kernels/expression/expression.h"

typedef enum token_kind { TOKEN_END, TOKEN_NAME, TOKEN_NUMBER, TOKEN_OTHER } token_kind;

typedef struct token {
  token_kind kind; // A character constant is a number.
  const char *at;
  size_t length;
} token;

// The first token from `at` on, past blanks and comments.
token token_at(const char *at);

static inline token token_after(token before) { return token_at(before.at + before.length); }

static inline bool token_is(token one, const char *text) {
  return strncmp(one.at, text, one.length) == 0 && text[one.length] == '\0';
}

// Whether the token is one of some words, which spaces separate.
bool token_is_among(token one, const char *words);

// Appends the line of `text` that holds `at`, or the part of it nearby, and a caret under it.
void token_append_excerpt(strbuf *out, const char *text, const char *at);

// Records "<problem> at character N", with the excerpt, as a compile error.
ptxvm_status token_fail(const char *text, const char *at, const char *problem);

#endif
