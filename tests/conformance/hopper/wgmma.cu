// wgmma: every input type, operands in registers and shared memory, majors, swizzles, scales,
// sparsity and rounding.
#include "wgmma.h"

int main() {
  // Layouts and modifiers, on data that needs no rounding.
  wgmma<8, F32, F16, F16, ONE>("f16_n8_single", EXACT, 0, 0);
  wgmma<64, F32, F16, F16>("f16_n64_plain", EXACT, 0, 0);
  wgmma<64, F32, F16, F16>("f16_n64_plain_k_first", EXACT, 0, 0, K_FIRST);
  wgmma<64, F32, F16, F16>("f16_n64_swizzle_32", EXACT, 32, 32);
  wgmma<64, F32, F16, F16>("f16_n64_swizzle_64", EXACT, 64, 64);
  wgmma<64, F32, F16, F16>("f16_n64_swizzle_128", EXACT, 128, 128);
  wgmma<64, F32, F16, F16>("f16_n64_base_offset", EXACT, 128, 128, BASE_OFFSET);
  wgmma<64, F32, F16, F16>("f16_n64_scale_d_false", EXACT, 128, 32, FRESH);
  wgmma<256, F32, BF16, BF16>("bf16_n256", EXACT, 128, 128);
  wgmma<24, F32, BF16, BF16, A_REGS>("bf16_n24_registers", EXACT, 0, 64);
  wgmma<32, F16, F16, F16>("f16_acc_f16_n32", EXACT, 64, 128);
  wgmma<128, F32, F16, F16, TRANS_A | TRANS_B>("trans_both_plain", EXACT, 0, 0);
  wgmma<128, F32, F16, F16, TRANS_A | TRANS_B>("trans_both_32", EXACT, 32, 32);
  wgmma<128, F32, F16, F16, TRANS_A | TRANS_B>("trans_both_64", EXACT, 64, 64, K_FIRST);
  wgmma<128, F32, F16, F16, TRANS_A | TRANS_B>("trans_both_128", EXACT, 128, 128);
  wgmma<40, F32, BF16, BF16, TRANS_A | NEG_A>("trans_a_negate_a", EXACT, 128, 0);
  wgmma<96, F16, F16, F16, A_REGS | TRANS_B | NEG_B>("registers_trans_b_negate_b", EXACT, 0, 64);
  wgmma<16, F32, TF32, TF32>("tf32_n16", EXACT, 128, 32);
  wgmma<72, F32, TF32, TF32, A_REGS | NEG_A | NEG_B>("tf32_n72_registers_negate_both", EXACT, 0, 0);
  wgmma<48, F32, E4M3, E4M3>("e4m3_n48", EXACT, 128, 128);
  wgmma<16, F16, E5M2, E4M3, A_REGS>("e5m2_e4m3_acc_f16_registers", EXACT, 0, 64);

  // Integers. WIDE starts the accumulators near their limits.
  wgmma<32, S32, S8, S8>("s8_n32", RANDOM, 128, 128);
  wgmma<112, S32, U8, S8, A_REGS>("u8_s8_n112_registers", RANDOM, 0, 32, FRESH);
  wgmma<8, S32, U8, U8>("u8_wraps", WIDE, 0, 64);
  wgmma<24, S32, S8, S8, SATURATE | ONE>("s8_saturates", WIDE, 32, 0);
  wgmma<16, S32, B1, B1>("b1_and_popc", RANDOM, 64, 128);

  // Sparse A.
  wgmma<32, F32, F16, F16, SPARSE>("sparse_f16", EXACT, 64, 128);
  wgmma<64, F32, BF16, BF16, SPARSE | A_REGS | SELECT_1 | TRANS_B>("sparse_bf16_registers_select_1",
                                                                   EXACT, 0, 128);
  wgmma<16, F32, TF32, TF32, SPARSE>("sparse_tf32", EXACT, 0, 0);
  wgmma<32, S32, S8, U8, SPARSE>("sparse_s8_u8", RANDOM, 32, 64);
  wgmma<24, F32, E4M3, E5M2, SPARSE | A_REGS>("sparse_e4m3_e5m2_registers", EXACT, 0, 128);

  // Rounding: first one instruction, then chains.
  wgmma<8, F32, F16, F16, ONE>("round_f16_single_fresh", RANDOM, 0, 0, FRESH);
  wgmma<8, F32, F16, F16, ONE>("round_f16_single", RANDOM, 0, 0);
  wgmma<8, F32, E4M3, E4M3, ONE>("round_e4m3_single", RANDOM, 0, 0);
  wgmma<64, F32, F16, F16>("round_f16", RANDOM, 128, 128);
  wgmma<64, F32, F16, F16>("round_f16_wide", WIDE, 128, 128);
  wgmma<32, F16, F16, F16>("round_f16_acc_f16", RANDOM, 128, 128);
  wgmma<32, F16, F16, F16>("round_f16_acc_f16_tiny", TINY, 128, 128);
  wgmma<256, F32, BF16, BF16>("round_bf16_wide", WIDE, 128, 128);
  wgmma<24, F32, BF16, BF16, A_REGS>("round_bf16_tiny", TINY, 0, 128);
  wgmma<16, F32, TF32, TF32>("round_tf32", RANDOM, 128, 128);
  wgmma<48, F32, E4M3, E4M3>("round_e4m3_wide", WIDE, 128, 128);
  wgmma<16, F16, E5M2, E4M3, A_REGS>("round_fp8_acc_f16", RANDOM, 0, 128);
  wgmma<32, F32, F16, F16, SPARSE>("round_sparse_f16", RANDOM, 64, 128);
  wgmma<8, F32, F16, F16, ONE>("special_f16", SPECIAL, 0, 0);
  wgmma<8, F32, E4M3, E4M3, ONE>("special_e4m3", SPECIAL, 0, 0);
}
