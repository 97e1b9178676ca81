// Parses and prints {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }.
#include "tools/npy_header.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"

// NumPy has no bfloat16. This is what it writes for the one in ml_dtypes; plain bytes are "|V2".
static const char bf16_descr[] = "<V2";

typedef struct scanner {
  const char *start;
  const char *at;
} scanner;

static bool accept(scanner *text, const char *word) {
  while (isspace((unsigned char)*text->at)) text->at++;
  if (strncmp(text->at, word, strlen(word)) != 0) return false;
  text->at += strlen(word);
  return true;
}

static ptxvm_status expected(const scanner *text, const char *what) {
  return error_set(PTXVM_ERROR_BAD_FORMAT, "damaged header: expected %s at its character %td", what,
                   text->at - text->start + 1);
}

static ptxvm_status parse_string(scanner *text, char *string, size_t capacity) {
  if (!accept(text, "'") && !accept(text, "\"")) return expected(text, "a string");
  const char *end = strchr(text->at, text->at[-1]);
  if (!end || (size_t)(end - text->at) >= capacity) return expected(text, "a short string");
  memcpy(string, text->at, (size_t)(end - text->at));
  string[end - text->at] = '\0';
  text->at = end + 1;
  return PTXVM_OK;
}

static ptxvm_dtype dtype_for(char kind, size_t size) {
  if (kind == 'f' && size == sizeof(long double)) return PTXVM_DTYPE_F64;
  if (kind == 'c' && size == 2 * sizeof(long double)) return PTXVM_DTYPE_C128;
  if (kind == 'm' || kind == 'M') kind = 'i';
  return kind ? dtype_with((dtype_kind)kind, size) : PTXVM_DTYPE_NONE;
}

// descr := byte-order? kind size unit?
static ptxvm_status parse_descr(scanner *text, npy_header *header) {
  if (accept(text, "["))
    return error_set(PTXVM_ERROR_UNSUPPORTED,
                     "it holds records (a structured dtype); save each field as an array");
  TRY(parse_string(text, header->descr, sizeof header->descr));
  const char *kind = header->descr + (strspn(header->descr, "<>|=") > 0);
  if (*kind == 'O')
    return error_set(PTXVM_ERROR_UNSUPPORTED,
                     "it holds pickled Python objects, not numbers; convert it with astype");
  char *rest = header->descr;
  header->element_size = *kind ? strtoul(kind + 1, &rest, 10) : 0;
  header->dtype = strcmp(header->descr, bf16_descr) == 0 ? PTXVM_DTYPE_BF16
                                                         : dtype_for(*kind, header->element_size);
  bool has_unit = tolower((unsigned char)*kind) == 'm' && *rest == '[' && !strpbrk(rest, "'\\\n");
  if (header->dtype == PTXVM_DTYPE_NONE || (*rest && !has_unit))
    return error_set(PTXVM_ERROR_UNSUPPORTED, "its dtype '%s' is not a numeric one", header->descr);
  return PTXVM_OK;
}

static ptxvm_status parse_order(scanner *text, npy_header *header) {
  header->fortran_order = accept(text, "True");
  return header->fortran_order || accept(text, "False") ? PTXVM_OK
                                                        : expected(text, "True or False");
}

// shape := '(' (number 'L'? ','?)* ')'
static ptxvm_status parse_shape(scanner *text, npy_header *header) {
  if (!accept(text, "(")) return expected(text, "a shape");
  for (header->rank = 0; !accept(text, ")"); header->rank++) {
    if (header->rank && !accept(text, ",")) return expected(text, "',' or ')'");
    if (accept(text, ")")) break;
    if (header->rank == PTXVM_MAX_AXES)
      return error_set(PTXVM_ERROR_LIMIT, "it has more axes than the limit of %d", PTXVM_MAX_AXES);
    if (!isdigit((unsigned char)*text->at)) return expected(text, "an extent");
    char *end;
    errno = 0;
    header->shape[header->rank] = strtoull(text->at, &end, 10);
    if (errno) return expected(text, "an extent below 2^64");
    text->at = end + (*end == 'L');
  }
  return PTXVM_OK;
}

static const struct {
  const char *key;
  ptxvm_status (*parse)(scanner *text, npy_header *header);
} fields[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};

// field := string ':' value
static ptxvm_status parse_field(scanner *text, npy_header *header, bool *seen) {
  char key[32];
  TRY(parse_string(text, key, sizeof key));
  if (!accept(text, ":")) return expected(text, "':'");
  for (size_t i = 0; i < COUNT_OF(fields); i++) {
    if (strcmp(key, fields[i].key) != 0) continue;
    seen[i] = true;
    return fields[i].parse(text, header);
  }
  return error_set(PTXVM_ERROR_BAD_FORMAT, "damaged header: unknown key '%s'", key);
}

// header := '{' (field ','?)* '}'
ptxvm_status npy_parse_header(const char *text, npy_header *header) {
  scanner scan = {text, text};
  bool seen[COUNT_OF(fields)] = {false};
  *header = (npy_header){0};
  if (!accept(&scan, "{")) return expected(&scan, "'{'");
  while (!accept(&scan, "}")) {
    TRY(parse_field(&scan, header, seen));
    accept(&scan, ",");
  }
  for (size_t i = 0; i < COUNT_OF(fields); i++)
    if (!seen[i])
      return error_set(PTXVM_ERROR_BAD_FORMAT, "damaged header: it lacks '%s'", fields[i].key);
  return PTXVM_OK;
}

static void format_descr(strbuf *out, const npy_header *header) {
  size_t size = ptxvm_dtype_size(header->dtype);
  if (header->descr[0])
    strbuf_puts(out, header->descr);
  else if (header->dtype == PTXVM_DTYPE_BF16)
    strbuf_puts(out, bf16_descr);
  else
    strbuf_printf(out, "%c%c%zu", size == 1 ? '|' : '<', dtype_kind_of(header->dtype), size);
}

void npy_format_header(strbuf *out, const npy_header *header) {
  enum { LENGTH_AT = 8, TEXT_AT = 10, ALIGNMENT = 64 };
  strbuf_append(out, "\x93NUMPY\1\0\0\0", TEXT_AT);
  strbuf_puts(out, "{'descr': '");
  format_descr(out, header);
  strbuf_printf(out, "', 'fortran_order': %s, 'shape': (",
                header->fortran_order ? "True" : "False");
  for (uint32_t axis = 0; axis < header->rank; axis++)
    strbuf_printf(out, "%s%" PRIu64, axis ? ", " : "", header->shape[axis]);
  strbuf_printf(out, "%s), }", header->rank == 1 ? "," : "");
  strbuf_printf(out, "%*s\n", (int)(ALIGNMENT - 1 - out->length % ALIGNMENT), "");
  uint16_t length = (uint16_t)(out->length - TEXT_AT);
  if (!out->failed) memcpy(out->data + LENGTH_AT, &length, sizeof length);
}
