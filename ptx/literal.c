// Reads the number that starts at a given place: an integer in base 2, 8, 10 or 16, a decimal
// fraction, or the bits of a float (0f3F800000) or of a double (0d3FF0000000000000).
#include <math.h>

#include "base/text.h"
#include "ptx/parser.h"

enum { NOT_A_DIGIT = 99, LONGEST_FRACTION = 1024 };

static unsigned digit_value(char c) {
  if (c >= '0' && c <= '9') return (unsigned)(c - '0');
  int lower = c | 0x20;
  return lower >= 'a' && lower <= 'z' ? (unsigned)(lower - 'a' + 10) : NOT_A_DIGIT;
}

static const char *skip_digits(const char *at, const char *end, unsigned base) {
  while (at < end && digit_value(*at) < base) at++;
  return at;
}

static uint64_t read_digits(ptx_parser *parser, const char *start, const char *stop,
                            unsigned base) {
  uint64_t value = 0;
  for (const char *at = start; at < stop; at++)
    if (__builtin_mul_overflow(value, base, &value) ||
        __builtin_add_overflow(value, digit_value(*at), &value))
      (void)ptx_fail(parser, start, "this number does not fit in 64 bits");
  return value;
}

static const char *scan_integer(ptx_parser *parser, const char *digits, unsigned base,
                                ptx_constant *value) {
  const char *stop = skip_digits(digits, parser->end, base);
  if (stop == digits) (void)ptx_fail(parser, digits, "expected a digit in base %u", base);
  value->bits = read_digits(parser, digits, stop, base);
  bool has_suffix = stop < parser->end && *stop == 'U';
  value->kind = has_suffix || value->bits > INT64_MAX ? PTX_CONSTANT_UNSIGNED : PTX_CONSTANT_SIGNED;
  return stop + has_suffix;
}

static const char *scan_float_bits(ptx_parser *parser, const char *start, int digits,
                                   ptx_constant *value) {
  const char *stop = skip_digits(start + 2, parser->end, 16);
  if (stop - start != digits + 2)
    (void)ptx_fail(parser, start, "'%.2s' must be followed by exactly %d hexadecimal digits", start,
                   digits);
  value->kind = digits == 8 ? PTX_CONSTANT_SINGLE : PTX_CONSTANT_DOUBLE;
  value->bits = 0;
  for (const char *at = start + 2; at < stop; at++)
    value->bits = value->bits << 4 | digit_value(*at);
  return stop;
}

static void convert_fraction(ptx_parser *parser, ptx_span text, ptx_constant *value) {
  char copy[LONGEST_FRACTION + 1];
  if (text.length > LONGEST_FRACTION) {
    (void)ptx_refuse(parser, text.start, "this number is longer than the limit of %d characters",
                     LONGEST_FRACTION);
    return;
  }
  memcpy(copy, text.start, text.length);
  copy[text.length] = '\0';
  double number = 0;
  (void)text_to_real(copy, &number);
  if (isinf(number)) (void)ptx_fail(parser, text.start, "this number is too large for a double");
  value->kind = PTX_CONSTANT_DOUBLE;
  memcpy(&value->bits, &number, sizeof number);
}

static const char *scan_decimal(ptx_parser *parser, const char *start, ptx_constant *value) {
  const char *end = parser->end;
  const char *whole = skip_digits(start, end, 10);
  const char *stop = whole < end && *whole == '.' ? skip_digits(whole + 1, end, 10) : whole;
  if (stop < end && (*stop | 0x20) == 'e') {
    const char *exponent = stop + 1 + (stop + 1 < end && (stop[1] == '+' || stop[1] == '-'));
    const char *exponent_end = skip_digits(exponent, end, 10);
    if (exponent_end > exponent) stop = exponent_end;
  }
  if (stop == whole) return scan_integer(parser, start, *start == '0' ? 8 : 10, value);
  convert_fraction(parser, (ptx_span){start, (size_t)(stop - start)}, value);
  return stop;
}

const char *ptx_scan_number(ptx_parser *parser, const char *start, ptx_constant *value) {
  const char *stop = NULL;
  switch (*start == '0' && start + 1 < parser->end ? start[1] | 0x20 : 0) {
  case 'x': stop = scan_integer(parser, start + 2, 16, value); break;
  case 'b': stop = scan_integer(parser, start + 2, 2, value); break;
  case 'f': stop = scan_float_bits(parser, start, 8, value); break;
  case 'd': stop = scan_float_bits(parser, start, 16, value); break;
  default: stop = scan_decimal(parser, start, value);
  }
  if (stop < parser->end && digit_value(*stop) != NOT_A_DIGIT)
    (void)ptx_fail(parser, stop, "'%c' cannot be part of this number", *stop);
  return stop;
}
