// Floating-point arithmetic, comparison and conversion on chosen operands, as bits.
#include "tests/vm/ops/harness.h"

TestSuite(float, .init = open_device, .fini = ptxvm_shutdown);

Test(float, rounding) {
  static const example examples[] = {
      {"add.rn.f32 %dr0, %r0, %r1", {0x3F800000, 0x33800000}, {0x3F800000}},
      {"add.rp.f32 %dr0, %r0, %r1", {0x3F800000, 1}, {0x3F800001}},
      {"sub.rm.f32 %dr0, %r0, %r1", {0x3F800000, 0x3F800000}, {0x80000000}},
      {"mul.rz.f32 %dr0, %r0, %r1", {0x7F7FFFFF, 0x40000000}, {0x7F7FFFFF}},
      {"fma.rn.f32 %dr0, %r0..2", {0x3F800001, 0x3F800001, 0xBF800002}, {0x28800000}},
      {"div.rz.f32 %dr0, %r0, %r1", {0x3F800000, 0x40400000}, {0x3EAAAAAA}},
      {"sqrt.rm.f64 %dl0, %l0", {0x4000000000000000}, {0x3FF6A09E667F3BCC}},
      {"rcp.rp.f64 %dl0, %l0", {0x4008000000000000}, {0x3FD5555555555556}},
      // A directed rounding does not outlast its instruction.
      {"add.rp.f32 %dr0, %r0, %r1; add.rn.f32 %dr1, %r0, %r1",
       {0x3F800000, 1},
       {0x3F800001, 0x3F800000}},
  };
  check_examples(examples, COUNT_OF(examples));
}

Test(float, flushing_and_saturation) {
  static const example examples[] = {
      {"add.ftz.f32 %dr0, %r0, %r1", {0x800000, 0x80000001}, {0x800000}},
      {"cvt.rn.ftz.f32.f64 %dr0, %l0", {0xB80FFFFFEFFFFFFF}, {0x80000000}},
      {"cvt.rn.ftz.f32.f64 %dr0, %l0", {0xB80FFFFFF0000000}, {0x80800000}},
      {"add.sat.f32 %dr0, %r0, %r1", {0x7F800000, 0xFF800000}, {0}},
      {"mul.sat.f32 %dr0, %r0, %r1", {0x40000000, 0x40000000}, {0x3F800000}},
      // Just under the least normal number: rounding reaches it, but flushing comes first.
      {"mul.rn.f32 %dr0, %r0, %r1", {0xFFFFFF, 0x3F000000}, {0x800000}},
      {"mul.rn.ftz.f32 %dr0, %r0, %r1", {0xFFFFFF, 0x3F000000}, {0}},
      {"mul.rn.ftz.f16 %dh0, %h0, %h1", {0x7FF, 0xB800}, {0x8000}},
      {"div.rp.ftz.f32 %dr0, %r0, %r1", {0x800000, 0x3F800001}, {0}},
  };
  check_examples(examples, COUNT_OF(examples));
}

Test(float, not_a_number) {
  static const example examples[] = {
      {"add.f32 %dr0, %r0, %r1", {0xFFC01234, 0x3F800000}, {0x7FFFFFFF}},
      {"neg.f32 %dr0, %r0", {0x7FC01234}, {0x7FFFFFFF}},
      {"add.f64 %dl0, %l0, %l1", {0x7FF0000000000123, 0x3FF0000000000000}, {0x7FF8000000000123}},
      {"sub.f64 %dl0, %l0, %l1", {0x7FF0000000000000, 0x7FF0000000000000}, {0xFFF8000000000000}},
      {"abs.f64 %dl0, %l0", {0xFFF8000000000001}, {0xFFF8000000000001}},
      {"min.f32 %dr0, %r0, %r1", {0x7FC00000, 0x3F800000}, {0x3F800000}},
      {"min.NaN.f32 %dr0, %r0, %r1", {0x7FC00000, 0x3F800000}, {0x7FFFFFFF}},
      {"max.f64 %dl0, %l0, %l1", {0xBFF0000000000000, 0x7FF8000000000000}, {0xBFF0000000000000}},
  };
  check_examples(examples, COUNT_OF(examples));
}

Test(float, signs) {
  static const example examples[] = {
      {"min.f32 %dr0, %r0, %r1", {0, 0x80000000}, {0x80000000}},
      {"max.f64 %dl0, %l0, %l1", {0x8000000000000000, 0}, {0}},
      {"max.xorsign.abs.f16x2 %dr0, %r0, %r1", {0xC0003C00, 0x3C004200}, {0xC0004200}},
      {"copysign.f32 %dr0, %r0, %r1", {0x80000000, 0x40000000}, {0xC0000000}},
      {"testp.normal.f32 %dp0, %r0", {0}, {1}},
      {"testp.subnormal.f64 %dp0, %l0", {1}, {1}},
  };
  check_examples(examples, COUNT_OF(examples));
}

Test(float, halves) {
  static const example examples[] = {
      {"add.f16x2 %dr0, %r0, %r1", {0x7BFF3C00, 0x7BFF1000}, {0x7C003C00}},
      {"mul.f16 %dh0, %h0, %h1", {3, 0x3800}, {2}},
      {"sub.bf16x2 %dr0, %r0, %r1", {0x40403F80, 0x3F804000}, {0x4000BF80}},
      {"fma.rn.relu.f16 %dh0, %h0..2", {0xBC00, 0x3C00, 0}, {0}},
      {"fma.rn.oob.f16 %dh0, %h0..2", {0x7FF7, 0x3C00, 0x3C00}, {0}},
      // The product is a tie that only the tiny addend breaks, so rounding twice would get it
      // wrong.
      {"fma.rn.bf16 %dh0, %h0..2", {0x3F81, 0x3FC0, 0x8001}, {0x3FC1}},
      {"fma.rn.f16 %dh0, %h0..2", {0x3C01, 0x3E00, 0x8001}, {0x3E01}},
      // With a rounding that the manual does not list, a pair ignores it and a lone value is read
      // as f16.
      {"fma.rz.bf16x2 %dr0, %r0..2", {0x3F81, 0x3FC0, 0}, {0x3FC2}},
      {"fma.rz.bf16 %dh0, %h0..2", {0x3C00, 0x4000, 0x3C00}, {0x4200}},
  };
  check_examples(examples, COUNT_OF(examples));
}

Test(float, comparison) {
  static const example examples[] = {
      {"setp.lt.s16 %dp0, %h0, %h1", {0x8000, 1}, {1}},
      {"setp.lo.u64 %dp0, %l0, %l1", {0x8000000000000000, 1}, {0}},
      {"setp.ne.f32 %dp0, %r0, %r1", {0x7FC00000, 0}, {0}},
      {"setp.geu.f32 %dp0, %r0, %r1", {0x7FC00000, 0}, {1}},
      {"setp.eq.ftz.f32 %dp0, %r0, %r1", {1, 0x80000000}, {1}},
      {"setp.lt.xor.s32 %dp0|%dp1, %r0, %r1, !%p2", {1, 2, 0}, {0, 1}},
      {"setp.gt.f16x2 %dp0|%dp1, %r0, %r1", {0x3C000000, 0x3C00}, {0, 1}},
      {"set.lt.f32.s32 %dr0, %r0, %r1", {0xFFFFFFFF, 0}, {0x3F800000}},
      {"set.eq.u32.bf16x2 %dr0, %r0, %r1", {0x3F807FC0, 0x3F807FC0}, {0xFFFF0000}},
      {"selp.b64 %dl0, %l0, %l1, %p2", {1, 2, 0}, {2}},
      {"slct.ftz.u32.f32 %dr0, %r0..2", {1, 2, 0x80000001}, {1}},
  };
  check_examples(examples, COUNT_OF(examples));
}

Test(float, conversion) {
  static const example examples[] = {
      {"cvt.s32.s8 %dr0, %r0", {0x180}, {0xFFFFFF80}},
      {"cvt.sat.u8.s32 %dr0, %r0", {0xFFFFFFFF}, {0}},
      {"cvt.u64.s16 %dl0, %h0", {0x8000}, {0xFFFFFFFFFFFF8000}},
      {"cvt.rni.s32.f32 %dr0, %r0", {0x40200000}, {2}},
      {"cvt.rzi.u32.f32 %dr0, %r0", {0x4F800000}, {0xFFFFFFFF}},
      {"cvt.rmi.s8.f16 %dh0, %h0", {0xFC00}, {0xFF80}},
      {"cvt.rz.f32.u64 %dr0, %l0", {0xFFFFFFFFFFFFFFFF}, {0x5F7FFFFF}},
      {"cvt.rn.bf16.s32 %dh0, %r0", {0x1010001}, {0x4B81}},
      {"cvt.rn.f16.f64 %dh0, %l0", {0x3FF0020000000001}, {0x3C01}},
      {"cvt.rn.f16.f32 %dh0, %r0", {0x477FF000}, {0x7C00}},
      {"cvt.rn.satfinite.f16x2.f32 %dr0, %r0, %r1", {0x7F800000, 0x3F800000}, {0x7BFF3C00}},
      {"cvt.rna.tf32.f32 %dr0, %r0", {0x3F801000}, {0x3F802000}},
      {"cvt.rn.tf32.f32 %dr0, %r0", {0x3F801000}, {0x3F800000}},
      {"cvt.rn.satfinite.e4m3x2.f32 %dh0, %r0, %r1", {0x7F800000, 0x7FC00000}, {0x7E7F}},
      {"cvt.rn.f16x2.e5m2x2 %dr0, %h0", {0xFC01}, {0xFC000100}},
  };
  check_examples(examples, COUNT_OF(examples));
}

Test(float, conversion_where_the_manual_is_silent) {
  static const example examples[] = {
      {"cvt.rzi.s32.f32 %dr0, %r0", {0x7FC00000}, {0}},
      {"cvt.rzi.u64.f32 %dl0, %r0", {0x7FC00000}, {0x8000000000000000}},
      {"cvt.rzi.s32.f64 %dr0, %l0", {0x7FF8000000000000}, {0x80000000}},
      {"cvt.f64.f32 %dl0, %r0", {0xFFA00001}, {0xFFFC000020000000}},
      {"cvt.ftz.f64.f32 %dl0, %r0", {0xFFA00001}, {0x7FFFFFFFE0000000}},
      {"cvt.rp.ftz.f16.f32 %dh0, %r0", {1}, {1}},
      {"cvt.rna.tf32.f32 %dr0, %r0", {0x7F800001}, {0x7F800000}},
  };
  check_examples(examples, COUNT_OF(examples));
}

Test(float, approximate_special_cases) {
  static const example examples[] = {
      {"rcp.approx.ftz.f32 %dr0, %r0", {0x80000001}, {0xFF800000}},
      {"rcp.approx.f32 %dr0, %r0", {0x7F000000}, {0x400000}},
      {"rsqrt.approx.f32 %dr0, %r0", {0xBF800000}, {0x7FFFFFFF}},
      {"sqrt.approx.f32 %dr0, %r0", {0x80000000}, {0x80000000}},
      {"ex2.approx.f32 %dr0, %r0", {0xC3020000}, {0x80000}},
      {"ex2.approx.ftz.f32 %dr0, %r0", {0xC3020000}, {0}},
      {"lg2.approx.f32 %dr0, %r0", {0}, {0xFF800000}},
      {"sin.approx.f32 %dr0, %r0", {0x7F800000}, {0x7FFFFFFF}},
      {"tanh.approx.f16 %dh0, %h0", {0xFC00}, {0xBC00}},
      {"div.approx.f32 %dr0, %r0, %r1", {0x7F000000, 0x7F000000}, {0}},
      {"div.full.f32 %dr0, %r0, %r1", {0x7F000000, 0x7F000000}, {0x3F800000}},
      {"rcp.approx.ftz.f64 %dl0, %l0", {0x40000000FFFFFFFF}, {0x3FE0000000000000}},
  };
  check_examples(examples, COUNT_OF(examples));
}
