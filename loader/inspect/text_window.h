// Sorts 48 characters of PTX at once into masks, with one bit for each. Most instructions fit in
// that many, so they are read with no loop whose end the processor has to guess.
#ifndef LOADER_INSPECT_TEXT_WINDOW_H
#define LOADER_INSPECT_TEXT_WINDOW_H

#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { TEXT_BLOCK_BYTES = 16, TEXT_WINDOW_BYTES = 3 * TEXT_BLOCK_BYTES };

// Characters, or the result of comparing them: -1 where it holds, and 0 elsewhere.
typedef signed char text_block __attribute__((vector_size(TEXT_BLOCK_BYTES)));

typedef struct text_window {
  uint64_t letters; // What a symbol can start with.
  uint64_t words;   // What names, numbers, registers and mnemonics are made of.
  uint64_t stops;   // Semicolons, colons, slashes and NULs.
} text_window;

static inline uint64_t text_block_mask(text_block matches) {
#ifdef __SSE2__
  return (uint64_t)_mm_movemask_epi8((__m128i)matches);
#else
  uint64_t mask = 0;
  for (unsigned i = 0; i < TEXT_BLOCK_BYTES; i++) mask |= (uint64_t)(matches[i] & 1) << i;
  return mask;
#endif
}

// All TEXT_WINDOW_BYTES must be readable.
static inline text_window text_window_at(const char *at) {
  text_window window = {0};
#pragma GCC unroll 3
  for (unsigned offset = 0; offset < TEXT_WINDOW_BYTES; offset += TEXT_BLOCK_BYTES) {
    text_block text;
    memcpy(&text, at + offset, sizeof text);
    text_block lower = text | 0x20;
    text_block letters = ((lower >= 'a') & (lower <= 'z')) | (text == '_') | (text == '$');
    text_block others = ((text >= '0') & (text <= '9')) | (text == '.') | (text == '%');
    text_block stops = (text == ';') | (text == ':') | (text == '/') | (text == '\0');
    window.letters |= text_block_mask(letters) << offset;
    window.words |= text_block_mask(letters | others) << offset;
    window.stops |= text_block_mask(stops) << offset;
  }
  return window;
}

// The place of a mask's first bit, or TEXT_WINDOW_BYTES.
static inline unsigned text_window_first(uint64_t mask) {
  return (unsigned)__builtin_ctzll(mask | UINT64_C(1) << TEXT_WINDOW_BYTES);
}

#endif
