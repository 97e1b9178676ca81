// The tensor cores' builds for each processor agree, on any bits at all.
#include "tests/support/support.h"
#include "vm/ops/tensor_core.h"

enum { GROUPS = 3, TILES = GROUPS * GROUPS * 2 };

static const ptx_type FORMS[][3] = {
    {PTX_TYPE_F32, PTX_TYPE_F16, PTX_TYPE_F16},   {PTX_TYPE_F16, PTX_TYPE_F16, PTX_TYPE_F16},
    {PTX_TYPE_F32, PTX_TYPE_BF16, PTX_TYPE_BF16}, {PTX_TYPE_F32, PTX_TYPE_TF32, PTX_TYPE_TF32},
    {PTX_TYPE_F32, PTX_TYPE_E4M3, PTX_TYPE_E5M2}, {PTX_TYPE_F16, PTX_TYPE_E5M2, PTX_TYPE_E4M3},
    {PTX_TYPE_S32, PTX_TYPE_S8, PTX_TYPE_U8},     {PTX_TYPE_S32, PTX_TYPE_U4, PTX_TYPE_S4},
    {PTX_TYPE_S32, PTX_TYPE_B1, PTX_TYPE_B1},
};

// Masks that leave every value, finite ones, small ones, and mostly zeros.
static const uint32_t MASKS[] = {UINT32_MAX, 0xBFBFBFBF, 0x83FF83FF, 0x80004001};

static void fill(uint64_t *state, tensor_tile *tiles, const uint32_t **pointers) {
  const uint32_t mask = MASKS[random_next(state) % COUNT_OF(MASKS)];
  for (size_t i = 0; i < TILES; i++) {
    for (size_t lane = 0; lane < VM_WARP_LANES; lane++) tiles[i][lane] = random_next(state) & mask;
    pointers[i] = tiles[i];
  }
}

static void compute(tensor_multiplier *multiply, tensor_product product, tensor_tile *sums) {
  uint32_t *d[TILES];
  memset(sums, 0, TILES * sizeof *sums);
  for (size_t i = 0; i < TILES; i++) d[i] = sums[i];
  product.d = d;
  multiply(&product);
}

Test(builds, give_the_same_bits) {
  uint64_t state = 1;
  for (unsigned round = 0; round < 900; round++) {
    const ptx_type *types = FORMS[round % COUNT_OF(FORMS)];
    tensor_tile tiles[3][TILES];
    const uint32_t *operands[3][TILES];
    for (size_t i = 0; i < 3; i++) fill(&state, tiles[i], operands[i]);
    const tensor_product product = {.sum_type = types[0],
                                    .a_type = types[1],
                                    .b_type = types[2],
                                    .row_groups = GROUPS,
                                    .column_groups = GROUPS,
                                    .steps = 1 + random_next(&state) % 2,
                                    .element_count = 32 / ptx_type_bits(types[1]),
                                    .is_coarse = ptx_type_bits(types[1]) == 8,
                                    .saturates = round % 2,
                                    .a = operands[0],
                                    .b = operands[1],
                                    .c = operands[2]};
    tensor_tile wanted[TILES];
    tensor_tile got[TILES];
    compute(tensor_multiply_portable, product, wanted);
    compute(tensor_multiply, product, got);
    cr_assert_arr_eq(got, wanted, sizeof got, "round %u", round);
#if defined(__x86_64__)
    if (vm_fast_target_usable()) compute(tensor_multiply_avx2, product, got);
    cr_assert_arr_eq(got, wanted, sizeof got, "round %u with AVX2", round);
#endif
  }
}
