// Instructions on seeded random operands, against checksums of what an H100 gave. recorded.txt
// says how to add a case.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/vm/ops/harness.h"

TestSuite(recorded, .init = open_device, .fini = ptxvm_shutdown);

// Of either sign, between 1/16 and 16.
static uint64_t moderate_float(uint64_t *seed, unsigned exponent_bits, unsigned fraction_bits) {
  uint64_t exponent = (1U << (exponent_bits - 1)) - 5 + random_between(seed, 0, 7);
  uint64_t sign = random_between(seed, 0, 1) << exponent_bits;
  return (sign | exponent) << fraction_bits | random_next(seed) >> (64 - fraction_bits);
}

static uint64_t packed_floats(uint64_t *seed, unsigned exponent_bits, unsigned fraction_bits) {
  unsigned bits = 1 + exponent_bits + fraction_bits;
  uint64_t packed = 0;
  for (unsigned shift = 0; shift < 32; shift += bits)
    packed |= moderate_float(seed, exponent_bits, fraction_bits) << shift;
  return packed;
}

// Two places of four, in order, in each of eight fields.
static uint64_t sparsity(uint64_t *seed) {
  static const uint64_t pairs[] = {4, 8, 9, 12, 13, 14};
  uint64_t metadata = 0;
  for (unsigned i = 0; i < 8; i++) metadata = metadata << 4 | pairs[random_between(seed, 0, 5)];
  return metadata;
}

static uint64_t random_operand(uint64_t *seed, char kind) {
  uint64_t bits = random_next(seed);
  switch (kind) {
  case 'i': return (uint64_t)((int64_t)bits >> random_between(seed, 0, 63));
  case 's': return bits % 70;
  case 'e': return packed_floats(seed, 4, 3);
  case 'h': return packed_floats(seed, 5, 10);
  case 'b': return packed_floats(seed, 8, 7);
  case 'f': return moderate_float(seed, 8, 23);
  case 'd': return moderate_float(seed, 11, 52);
  case 'm': return sparsity(seed);
  case 't': return (bits & 0x11111111) * 10 + 0x44444444;
  default: return bits;
  }
}

static uint64_t checksum_of(const char *kinds, const char *text) {
  static operands data;
  uint64_t seed = 1;
  for (size_t i = 0; i < MEMORY_BYTES; i++) data.memory[i] = (uint8_t)random_next(&seed);
  for (size_t i = 0; kinds[i] != '\0'; i++) {
    for (unsigned thread = 0; thread < THREADS; thread++)
      data.sources[i][thread] = random_operand(&seed, kinds[i]);
  }
  run_instructions(text, &data);
  uint64_t checksum = 0;
  for (unsigned i = 0; i < MAX_RESULTS * THREADS; i++) {
    checksum ^= data.results[i / THREADS][i % THREADS];
    checksum = random_next(&checksum);
  }
  return checksum;
}

Test(recorded, results_equal_the_h100s) {
  FILE *file = fopen("tests/vm/ops/recorded.txt", "r");
  cr_assert_not_null(file);
  char line[512];
  unsigned cases = 0;
  while (fgets(line, sizeof line, file) != NULL) {
    if (line[0] == '#' || line[0] == '\n') continue;
    char *rest = NULL;
    uint64_t expected = strtoull(strtok_r(line, " ", &rest), NULL, 16);
    const char *kinds = strtok_r(NULL, " ", &rest);
    const char *text = strtok_r(NULL, "\n", &rest);
    uint64_t checksum = checksum_of(kinds, text);
    cr_expect_eq(checksum, expected, "got %016" PRIx64 " %s %s", checksum, kinds, text);
    cases++;
  }
  (void)fclose(file);
  cr_assert_gt(cases, 0);
}
