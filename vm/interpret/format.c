// Walks a format, and hands the host's printf one checked conversion at a time.
#include "vm/interpret/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vm/interpret/address.h"
#include "vm/interpret/events.h"

enum { MAX_STRING_BYTES = 1 << 20, MAX_FIELD_WIDTH = 4096, ABSENT = -1 };

bool vm_read_string(vm_reader *reader, uint64_t address, size_t limit, strbuf *out) {
  for (size_t i = 0; i < min_u64(limit, MAX_STRING_BYTES); i++) {
    vm_request request = {.address = address + i, .size = 1, .alignment = 1};
    const char *byte =
        vm_reach(reader->bundle, reader->op, reader->lane, &request, &reader->extent);
    if (byte == NULL) return false;
    if (*byte == '\0') break;
    strbuf_putc(out, *byte);
  }
  return true;
}

typedef struct formatter {
  vm_reader *reader;
  const char *at; // In the format.
  uint64_t next_argument;
  int argument_count;
  strbuf *out;
} formatter;

typedef struct conversion {
  char flags[8];
  int width;
  int precision;
  unsigned bits; // Of an integer.
  char letter;
} conversion;

static uint64_t take_argument(formatter *f, uint32_t size) {
  vm_reader *reader = f->reader;
  vm_request request = {
      .address = round_up(f->next_argument, size), .size = size, .alignment = size};
  f->next_argument = request.address + size;
  f->argument_count++;
  vm_report_lane_access(reader->bundle, reader->op, reader->lane, request.address,
                        (vm_access_event){.size = size, .alignment = size});
  const char *bytes = vm_reach(reader->bundle, reader->op, reader->lane, &request, &reader->extent);
  uint64_t value = 0;
  if (bytes != NULL) memcpy(&value, bytes, size);
  return value;
}

static int take_number(formatter *f) {
  long value = 0;
  if (*f->at == '*') {
    f->at++;
    value = (int32_t)take_argument(f, sizeof(int32_t));
  }
  for (; *f->at >= '0' && *f->at <= '9'; f->at++) {
    if (labs(value) <= MAX_FIELD_WIDTH) value = value * 10 + (*f->at - '0');
  }
  if (labs(value) > MAX_FIELD_WIDTH) value = value < 0 ? -MAX_FIELD_WIDTH : MAX_FIELD_WIDTH;
  return (int)value;
}

static conversion take_conversion(formatter *f) {
  conversion c = {.precision = ABSENT, .bits = 32};
  for (; *f->at != '\0' && strchr("-+ #0", *f->at) != NULL; f->at++) {
    if (strchr(c.flags, *f->at) == NULL) c.flags[strlen(c.flags)] = *f->at;
  }
  c.width = take_number(f);
  if (*f->at == '.') {
    f->at++;
    c.precision = take_number(f);
  }
  for (; *f->at != '\0' && strchr("hlLzjt", *f->at) != NULL; f->at++) {
    c.bits = *f->at == 'h' ? (unsigned)max_u64(c.bits / 2, 8) : 64;
  }
  c.letter = *f->at;
  if (c.letter != '\0') f->at++;
  return c;
}

// The format is built here from a conversion whose every part has been checked.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static void print_number(formatter *f, const conversion *c, bool is_float) {
  char format[32];
  snprintf(format, sizeof format, "%%%s*.*%s%c", c->flags, is_float ? "" : "ll", c->letter);
  uint64_t bits = take_argument(f, is_float || c->bits == 64 ? 8 : 4);
  if (is_float) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    strbuf_printf(f->out, format, c->width, c->precision, value);
    return;
  }
  unsigned spare = 64 - c->bits;
  bool is_signed = c->letter == 'd' || c->letter == 'i';
  bits = is_signed ? (uint64_t)((int64_t)(bits << spare) >> spare) : bits << spare >> spare;
  strbuf_printf(f->out, format, c->width, c->precision, (unsigned long long)bits);
}
#pragma GCC diagnostic pop

static void print_text(formatter *f, const conversion *c) {
  uint64_t value = take_argument(f, c->letter == 'c' ? 4 : 8);
  int width = strchr(c->flags, '-') != NULL ? -abs(c->width) : c->width;
  if (c->letter == 'c') {
    strbuf_printf(f->out, "%*c", width, (int)(uint8_t)value);
    return;
  }
  strbuf text = {0};
  if (value == 0) {
    strbuf_puts(&text, c->letter == 'p' ? "(nil)" : "(null)");
  } else if (c->letter == 'p') {
    strbuf_printf(&text, "0x%" PRIx64, value);
  } else {
    vm_read_string(f->reader, value, c->precision < 0 ? SIZE_MAX : (size_t)c->precision, &text);
  }
  strbuf_printf(f->out, "%*s", width, strbuf_text(&text));
  f->out->failed |= text.failed;
  strbuf_free(&text);
}

static void print_conversion(formatter *f) {
  const char *start = f->at++;
  conversion c = take_conversion(f);
  if (c.letter == '%') {
    strbuf_putc(f->out, '%');
  } else if (c.letter == '\0' || strchr("diouxXeEfFgGaAcsp", c.letter) == NULL) {
    strbuf_append(f->out, start, (size_t)(f->at - start));
  } else if (strchr("csp", c.letter) != NULL) {
    print_text(f, &c);
  } else {
    print_number(f, &c, strchr("diouxX", c.letter) == NULL);
  }
}

int vm_format(vm_reader *reader, uint64_t format, uint64_t arguments, strbuf *out) {
  if (format == 0) return -1;
  strbuf text = {0};
  vm_read_string(reader, format, SIZE_MAX, &text);
  formatter f = {reader, strbuf_text(&text), arguments, 0, out};
  while (*f.at != '\0' && !reader->bundle->worker->stopped) {
    size_t plain = strcspn(f.at, "%");
    strbuf_append(out, f.at, plain);
    f.at += plain;
    if (*f.at == '%') print_conversion(&f);
  }
  out->failed |= text.failed;
  strbuf_free(&text);
  return f.argument_count;
}
