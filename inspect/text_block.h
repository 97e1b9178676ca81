// Searches text 16 bytes at a time, with the compiler's portable vectors. The text must be followed
// by at least that many readable bytes.
#ifndef INSPECT_TEXT_BLOCK_H
#define INSPECT_TEXT_BLOCK_H

#include <stdint.h>
#include <string.h>

enum { TEXT_BLOCK_BYTES = 16 };

// Characters, or the result of comparing them: -1 where it holds, and 0 elsewhere.
typedef signed char text_block __attribute__((vector_size(TEXT_BLOCK_BYTES)));
typedef uint64_t text_block_halves __attribute__((vector_size(TEXT_BLOCK_BYTES)));

static inline text_block text_block_load(const char *at) {
  text_block block;
  memcpy(&block, at, sizeof block);
  return block;
}

// The place of the first match, or TEXT_BLOCK_BYTES.
static inline unsigned text_block_first(text_block matches) {
  text_block_halves halves = (text_block_halves)matches;
  unsigned low = halves[0] ? (unsigned)__builtin_ctzll(halves[0]) / 8 : 8;
  unsigned high = halves[1] ? (unsigned)__builtin_ctzll(halves[1]) / 8 : 8;
  return low + (low / 8) * high;
}

// The first `length` characters, and zeros after them.
static inline text_block text_block_prefix(text_block block, unsigned length) {
  const text_block places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return block & (places < (signed char)length);
}

// What a PTX symbol can start with.
static inline text_block text_block_letters(text_block block) {
  text_block lower = block | 0x20;
  return ((lower >= 'a') & (lower <= 'z')) | (block == '_') | (block == '$');
}

// What names, numbers, registers and mnemonics are made of.
static inline text_block text_block_word_chars(text_block block) {
  return text_block_letters(block) | ((block >= '0') & (block <= '9')) | (block == '.') |
         (block == '%');
}

#endif
