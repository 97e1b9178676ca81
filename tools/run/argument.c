// Parses and loads the buffers among a kernel's ARGs.
#include "tools/run/argument.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/mem.h"

// No device has this much, and a count below it cannot overflow when it is turned into bytes.
#define MOST_BUFFER_BYTES (UINT64_C(1) << 42)

static const struct {
  const char *prefix;
  run_role role;
} ROLES[] = {{"in=", RUN_IN},
             {"inout=", RUN_INOUT},
             {"out=", RUN_OUT},
             {"zeros=", RUN_ZEROS},
             {"random=", RUN_RANDOM}};

static ptxvm_status malformed(const run_argument *argument, const char *advice) {
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "argument %zu, '%s': %s", argument->position,
                   argument->text, advice);
}

// shape = extent {"x" extent}
static ptxvm_status parse_shape(const char *text, run_argument *argument) {
  npy_header *header = &argument->array.header;
  double bytes = (double)ptxvm_dtype_size(header->dtype);
  for (const char *at = text;; at++) {
    size_t digits = strspn(at, "0123456789");
    if (digits == 0 || (at[digits] && at[digits] != 'x'))
      return malformed(argument, "a shape is like 1024 or 512x512");
    if (header->rank == PTXVM_MAX_AXES) return malformed(argument, "a shape has at most 8 axes");
    header->shape[header->rank] = strtoull(at, NULL, 10);
    bytes *= fmax(1, (double)header->shape[header->rank++]);
    if (bytes > (double)MOST_BUFFER_BYTES)
      return malformed(argument, "a buffer holds at most 4 TiB");
    at += digits;
    if (!*at) return PTXVM_OK;
  }
}

// Cuts "TYPE:SHAPE" off the end of `text`, so that a file's name may hold colons.
static ptxvm_status parse_layout(char *text, run_argument *argument, const char *example) {
  char *shape = strrchr(text, ':');
  if (!shape) return malformed(argument, example);
  *shape++ = '\0';
  char *colon = strrchr(text, ':');
  if ((colon != NULL) != (argument->role == RUN_OUT)) return malformed(argument, example);
  argument->array.header.dtype = dtype_from_name(colon ? colon + 1 : text);
  if (colon) *colon = '\0';
  if (argument->array.header.dtype == PTXVM_DTYPE_NONE)
    return malformed(argument, "the types are bool, i8 to i64, u8 to u64, f16, bf16, f32, f64, c64 "
                               "and c128");
  return parse_shape(shape, argument);
}

// "a.npy:u32" takes the file's bytes as another type.
static void parse_view(char *text, run_argument *argument) {
  char *colon = strrchr(text, ':');
  argument->array.header.dtype = colon ? dtype_from_name(colon + 1) : PTXVM_DTYPE_NONE;
  if (colon && argument->array.header.dtype != PTXVM_DTYPE_NONE) *colon = '\0';
}

static ptxvm_status parse_buffer(char *rest, run_argument *argument) {
  if (argument->role == RUN_ZEROS || argument->role == RUN_RANDOM)
    return parse_layout(rest, argument, "give a type and a shape, as in zeros=f32:1024");
  argument->array.path = rest;
  if (argument->role == RUN_OUT)
    TRY(parse_layout(rest, argument, "give a file, a type and a shape, as in out=c.npy:f32:1024"));
  else
    parse_view(rest, argument);
  return rest[0] ? PTXVM_OK : malformed(argument, "the file has no name");
}

ptxvm_status run_argument_parse(const char *text, size_t position, arena *pool,
                                run_argument *argument) {
  *argument = (run_argument){.text = text, .position = position, .role = RUN_NUMBER};
  for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
    size_t length = strlen(ROLES[i].prefix);
    if (strncmp(text, ROLES[i].prefix, length) != 0) continue;
    argument->role = ROLES[i].role;
    char *rest = arena_strdup(pool, text + length);
    return rest ? parse_buffer(rest, argument) : PTXVM_ERROR_OUT_OF_MEMORY;
  }
  return PTXVM_OK;
}

// ---- Contents ----

static uint64_t split_mix(uint64_t *state) {
  uint64_t z = *state += UINT64_C(0x9e3779b97f4a7c15);
  z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
  return z ^ z >> 31;
}

// A float gets no more bits than it holds, so that rounding never reaches 1.
static int random_bits(ptxvm_dtype dtype) {
  switch (dtype) {
  case PTXVM_DTYPE_BOOL: return 1;
  case PTXVM_DTYPE_I8: return 7;
  case PTXVM_DTYPE_F16: return 11;
  case PTXVM_DTYPE_F32: return 24;
  case PTXVM_DTYPE_F64: return 53;
  default: return 8;
  }
}

static ptxvm_status fill_random(run_array *array, uint64_t seed) {
  size_t bytes = run_array_bytes(array);
  char *data = array->data = mem_alloc(bytes);
  if (!data) return PTXVM_ERROR_OUT_OF_MEMORY;
  const ptxvm_dtype dtype = dtype_real_part(array->header.dtype);
  int bits = random_bits(dtype);
  double scale = dtype_kind_of(dtype) == DTYPE_KIND_FLOAT ? ldexp(1, -bits) : 1;
  size_t step = ptxvm_dtype_size(dtype);
  uint64_t state = split_mix(&seed);
  for (size_t at = 0; at < bytes; at += step)
    dtype_store(dtype, data + at, (double)(split_mix(&state) >> (64 - bits)) * scale);
  return PTXVM_OK;
}

static ptxvm_status view_as(ptxvm_dtype dtype, run_array *array) {
  npy_header *header = &array->header;
  uint32_t last = header->rank > 0 ? header->rank - 1 : 0;
  uint64_t row_bytes =
      (header->rank > 0 ? header->shape[last] : 1) * ptxvm_dtype_size(header->dtype);
  if (row_bytes % ptxvm_dtype_size(dtype) != 0)
    return error_set(PTXVM_ERROR_BAD_FORMAT, "%s has rows of %" PRIu64 " bytes, which cannot be %s",
                     array->path, row_bytes, ptxvm_dtype_name(dtype));
  npy_header viewed = {.dtype = dtype, .rank = last + 1};
  memcpy(viewed.shape, header->shape, sizeof viewed.shape);
  viewed.shape[last] = row_bytes / ptxvm_dtype_size(dtype);
  *header = viewed;
  return PTXVM_OK;
}

static ptxvm_status load_file(run_array *array, bool is_written_back) {
  ptxvm_dtype view = array->header.dtype;
  TRY(npy_load(array->path, &array->header, &array->data));
  array->stored = array->header;
  if (npy_is_rounded(&array->stored) && (is_written_back || view != PTXVM_DTYPE_NONE))
    return error_set(PTXVM_ERROR_UNSUPPORTED,
                     "%s holds long doubles, which a kernel cannot; convert it with astype",
                     array->path);
  return view == PTXVM_DTYPE_NONE ? PTXVM_OK : view_as(view, array);
}

// A flat array fits any shape of its size; two shapes with several axes must be the same.
static bool shapes_fit(const npy_header *a, const npy_header *b) {
  if (npy_count(a) != npy_count(b)) return false;
  return a->rank < 2 || b->rank < 2 ||
         (a->rank == b->rank && memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0);
}

static ptxvm_status load_expected(run_argument *argument) {
  TRY(load_file(&argument->expected, false));
  if (shapes_fit(&argument->array.header, &argument->expected.header)) return PTXVM_OK;
  strbuf shapes = {0};
  run_append_shape(&shapes, &argument->array.header);
  strbuf_printf(&shapes, ", but %s has ", argument->expected.path);
  run_append_shape(&shapes, &argument->expected.header);
  error_record(PTXVM_ERROR_BAD_FORMAT, "%s has the shape %s", run_argument_name(argument),
               strbuf_text(&shapes));
  strbuf_free(&shapes);
  return PTXVM_ERROR_BAD_FORMAT;
}

ptxvm_status run_argument_load(run_argument *argument, uint64_t seed) {
  if (argument->role == RUN_IN || argument->role == RUN_INOUT)
    TRY(load_file(&argument->array, argument->role == RUN_INOUT));
  if (argument->role == RUN_RANDOM)
    TRY(fill_random(&argument->array, split_mix(&seed) + argument->position));
  return argument->expected.path ? load_expected(argument) : PTXVM_OK;
}

void run_argument_free(run_argument *argument) {
  mem_free(argument->array.data);
  mem_free(argument->expected.data);
}

void run_append_shape(strbuf *out, const npy_header *header) {
  if (header->rank == 0) strbuf_putc(out, '1');
  for (uint32_t axis = 0; axis < header->rank; axis++)
    strbuf_printf(out, "%s%" PRIu64, axis > 0 ? "x" : "", header->shape[axis]);
}
