// wmma from memory to memory, in every shape and layout, against a product computed on the host.
#include <stdio.h>
#include <string.h>

#include "tests/vm/ops/harness.h"

TestSuite(wmma, .init = open_device, .fini = ptxvm_shutdown);

enum { STRIDE = 32, A_AT = 0, B_AT = 4096, C_AT = 8192, D_AT = 12288 };

typedef struct {
  unsigned m, n, k;
  const char *factor; // The type of A and B.
  const char *sum;    // And that of C and D.
  unsigned a_registers, b_registers, c_registers;
} variant;

typedef struct {
  uint8_t *memory;
  const char *type;
  bool by_columns;
} matrix;

// Whole numbers of under 9 bits, which every type holds exactly. Returns the element's size.
static size_t encode(const char *type, int value, uint64_t *bits) {
  float single = (float)value;
  double wide = value;
  *bits = (uint64_t)(int64_t)value;
  if (type[0] == 's') return strcmp(type, "s8") == 0 ? 1 : 4;
  if (strcmp(type, "f64") == 0) {
    memcpy(bits, &wide, sizeof wide);
    return 8;
  }
  uint32_t word = 0;
  memcpy(&word, &single, sizeof word);
  *bits = word;
  if (strstr(type, "32") != NULL) return 4;
  uint32_t f16 = value == 0 ? 0 : (word >> 16 & 0x8000) | ((word & INT32_MAX) - 0x38000000) >> 13;
  *bits = type[0] == 'b' ? word >> 16 : f16;
  return 2;
}

static void put(matrix to, unsigned row, unsigned column, int value) {
  uint64_t bits = 0;
  size_t size = encode(to.type, value, &bits);
  memcpy(to.memory + size * (to.by_columns ? column * STRIDE + row : row * STRIDE + column), &bits,
         size);
}

static void fill(matrix to, unsigned rows, unsigned columns, int values[STRIDE][STRIDE],
                 uint64_t seed) {
  for (unsigned row = 0; row < rows; row++) {
    for (unsigned column = 0; column < columns; column++) {
      values[row][column] = (int)random_between(&seed, 0, 6) - 3;
      put(to, row, column, values[row][column]);
    }
  }
}

// Bits 0, 1 and 2 of `layouts` put A, B and C by columns. D is the opposite of C.
static void write_kernel(char *text, size_t size, const variant *v, unsigned layouts) {
  const char *names[] = {"row", "col"};
  char shape[32];
  char factors[32] = "";
  char a[32];
  char b[32];
  char c[32];
  char width = strcmp(v->sum, "f64") == 0 ? 'l' : 'r';
  (void)snprintf(shape, sizeof shape, "sync.aligned.m%un%uk%u", v->m, v->n, v->k);
  if (strcmp(v->factor, "f16") != 0)
    (void)snprintf(factors, sizeof factors, ".%s.%s", v->factor, v->factor);
  (void)snprintf(a, sizeof a, "{%%%c0..%u}", width, v->a_registers - 1);
  (void)snprintf(b, sizeof b, "{%%%c8..%u}", width, v->b_registers + 7);
  (void)snprintf(c, sizeof c, "{%%%c16..%u}", width, v->c_registers + 15);
  const char *a_layout = names[layouts & 1];
  const char *b_layout = names[layouts >> 1 & 1];
  (void)snprintf(text, size,
                 "wmma.load.a.%s.%s.%s %s, [%%memory+%d], 32;\n"
                 "wmma.load.b.%s.%s.%s %s, [%%memory+%d], 32;\n"
                 "wmma.load.c.%s.%s.%s %s, [%%memory+%d], 32;\n"
                 "wmma.mma.%s.%s.%s.%s%s.%s %s, %s, %s, %s;\n"
                 "wmma.store.d.%s.%s.%s [%%memory+%d], %s, 32",
                 shape, a_layout, v->factor, a, A_AT, shape, b_layout, v->factor, b, B_AT, shape,
                 names[layouts >> 2], v->sum, c, C_AT, shape, a_layout, b_layout, v->sum, factors,
                 v->sum, c, a, b, c, shape, names[!(layouts >> 2)], v->sum, D_AT, c);
}

static void check_product(const variant *v, unsigned layouts) {
  static operands data;
  uint8_t expected[MEMORY_BYTES - D_AT] = {0};
  int a[STRIDE][STRIDE] = {0};
  int b[STRIDE][STRIDE] = {0};
  int c[STRIDE][STRIDE] = {0};
  memset(data.memory, 0, sizeof data.memory);
  fill((matrix){data.memory + A_AT, v->factor, layouts & 1}, v->m, v->k, a, 1);
  fill((matrix){data.memory + B_AT, v->factor, layouts & 2}, v->k, v->n, b, 2);
  fill((matrix){data.memory + C_AT, v->sum, layouts & 4}, v->m, v->n, c, 3);
  for (unsigned i = 0; i < v->m * v->n; i++) {
    unsigned row = i / v->n;
    unsigned column = i % v->n;
    for (unsigned k = 0; k < v->k; k++) c[row][column] += a[row][k] * b[k][column];
    put((matrix){expected, v->sum, !(layouts & 4)}, row, column, c[row][column]);
  }
  char text[1024];
  write_kernel(text, sizeof text, v, layouts);
  run_instructions(text, &data);
  cr_expect(memcmp(data.memory + D_AT, expected, sizeof expected) == 0, "wrong product of\n%s",
            text);
}

Test(wmma, every_shape_and_layout) {
  static const variant variants[] = {
      {16, 16, 16, "f16", "f16", 8, 8, 4},  {16, 16, 16, "f16", "f32", 8, 8, 8},
      {32, 8, 16, "f16", "f32", 8, 8, 8},   {8, 32, 16, "f16", "f16", 8, 8, 4},
      {16, 16, 16, "bf16", "f32", 4, 4, 8}, {32, 8, 16, "bf16", "f32", 8, 2, 8},
      {8, 32, 16, "bf16", "f32", 2, 8, 8},  {16, 16, 16, "s8", "s32", 2, 2, 8},
      {32, 8, 16, "s8", "s32", 4, 1, 8},    {8, 32, 16, "s8", "s32", 1, 4, 8},
      {16, 16, 8, "tf32", "f32", 4, 4, 8},  {8, 8, 4, "f64", "f64", 1, 1, 2},
  };
  for (size_t i = 0; i < COUNT_OF(variants); i++) {
    for (unsigned layouts = 0; layouts < 8; layouts++) check_product(&variants[i], layouts);
  }
}
