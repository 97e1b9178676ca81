// Small macros and arithmetic that every layer uses.
#ifndef BASE_MACROS_H
#define BASE_MACROS_H

#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Checks the arguments of a printf-like function, by their positions from 1.
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

// Paths that call such a function are moved out of line, which keeps hot code compact.
#define COLD __attribute__((cold))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define ALWAYS_INLINE static inline __attribute__((always_inline))

static inline uint64_t min_u64(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t max_u64(uint64_t a, uint64_t b) { return a > b ? a : b; }
static inline uint64_t ceil_div(uint64_t n, uint64_t d) { return n / d + (n % d != 0); }
static inline uint64_t round_up(uint64_t n, uint64_t step) { return ceil_div(n, step) * step; }

#endif
