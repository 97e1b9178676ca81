// Integer, logic, bit-field and video instructions on chosen operands.
#include "tests/vm/ops/harness.h"

TestSuite(integer, .init = open_device, .fini = ptxvm_shutdown);

Test(integer, arithmetic) {
  static const example examples[] = {
      {"add.s32 %dr0, %r0, %r1", {0x7FFFFFFF, 1}, {0x80000000}},
      {"add.sat.s32 %dr0, %r0, %r1", {0x7FFFFFFF, 1}, {0x7FFFFFFF}},
      {"sub.u16 %dh0, %h0, %h1", {0, 1}, {0xFFFF}},
      {"mul.hi.u64 %dl0, %l0, %l1", {0xFFFFFFFFFFFFFFFF, 0xFFFFFFFFFFFFFFFF}, {0xFFFFFFFFFFFFFFFE}},
      {"mul.hi.s16 %dh0, %h0, %h1", {0x8000, 2}, {0xFFFF}},
      {"mul.wide.s32 %dl0, %r0, %r1", {0xFFFFFFFF, 2}, {0xFFFFFFFFFFFFFFFE}},
      {"mad.wide.u16 %dr0, %h0, %h1, %r2", {0xFFFF, 0xFFFF, 1}, {0xFFFE0002}},
      {"mad.hi.sat.s32 %dr0, %r0..2", {0x7FFFFFFF, 0x7FFFFFFF, 0x7FFFFFFF}, {0x7FFFFFFF}},
      {"mul24.hi.s32 %dr0, %r0, %r1", {0x800000, 0x100}, {0xFFFF8000}},
      {"mad24.lo.u32 %dr0, %r0..2", {0xFF000002, 3, 4}, {0xA}},
      {"sad.s32 %dr0, %r0..2", {0xFFFFFFFE, 3, 1}, {6}},
      {"abs.s32 %dr0, %r0", {0x80000000}, {0x80000000}},
      {"min.s16 %dh0, %h0, %h1", {0xFFFF, 1}, {0xFFFF}},
      {"max.relu.s16x2 %dr0, %r0, %r1", {0xFFFF0005, 0xFFFE0007}, {7}},
      {"add.u16x2 %dr0, %r0, %r1", {0x1FFFF, 0x10001}, {0x20000}},
      {"dp4a.s32.u32 %dr0, %r0..2", {0xFF010203, 0xFF010101, 0}, {0xFFFFFF07}},
      {"dp2a.hi.u32.s32 %dr0, %r0..2", {0x20003, 0xFF040000, 1}, {0xB}},
  };
  check_examples(examples, COUNT_OF(examples));
}

Test(integer, division_never_faults) {
  static const example examples[] = {
      {"div.s32 %dr0, %r0, %r1", {0xFFFFFFF9, 2}, {0xFFFFFFFD}},
      {"rem.s32 %dr0, %r0, %r1", {0xFFFFFFF9, 2}, {0xFFFFFFFF}},
      {"div.s32 %dr0, %r0, %r1", {0x80000000, 0xFFFFFFFF}, {0x80000000}},
      {"div.s64 %dl0, %l0, %l1", {0x8000000000000000, 0xFFFFFFFFFFFFFFFF}, {0x8000000000000000}},
      {"rem.s64 %dl0, %l0, %l1", {0x8000000000000000, 0xFFFFFFFFFFFFFFFF}, {0}},
      // By zero, the quotient and the remainder are both all ones.
      {"div.s32 %dr0, %r0, %r1", {0xFFFFFFF9, 0}, {0xFFFFFFFF}},
      {"rem.u32 %dr0, %r0, %r1", {7, 0}, {0xFFFFFFFF}},
      {"div.u16 %dh0, %h0, %h1", {7, 0}, {0xFFFF}},
      {"rem.s64 %dl0, %l0, %l1", {7, 0}, {0xFFFFFFFFFFFFFFFF}},
  };
  check_examples(examples, COUNT_OF(examples));
}

Test(integer, carry) {
  static const example examples[] = {
      {"add.cc.u32 %dr0, %r0, %r1; addc.u32 %dr1, %r2, 0", {0xFFFFFFFF, 1, 5}, {0, 6}},
      {"sub.cc.u64 %dl0, %l0, %l1; subc.u64 %dl1, %l2, 0", {0, 1, 5}, {0xFFFFFFFFFFFFFFFF, 4}},
      {"mad.lo.cc.u32 %dr0, %r0..2; madc.hi.u32 %dr1, %r0, %r1, 0",
       {0xFFFFFFFF, 0xFFFFFFFF, 0xFFFFFFFF},
       {0, 0xFFFFFFFF}},
      // The flag that a subtraction leaves is set where there was no borrow.
      {"sub.cc.u32 %dr0, %r0, %r1; addc.u32 %dr1, 0, 0", {5, 3}, {2, 1}},
  };
  check_examples(examples, COUNT_OF(examples));
}

Test(integer, logic_and_shifts) {
  static const example examples[] = {
      {"shl.b32 %dr0, %r0, %r1", {1, 32}, {0}},
      {"shr.s16 %dh0, %h0, %r1", {0x8000, 40}, {0xFFFF}},
      {"shr.u16 %dh0, %h0, %r1", {0x8000, 15}, {1}},
      {"shr.s64 %dl0, %l0, %r1", {0x8000000000000000, 256}, {0xFFFFFFFFFFFFFFFF}},
      {"shf.l.wrap.b32 %dr0, %r0..2", {0x80000000, 1, 33}, {3}},
      {"shf.r.clamp.b32 %dr0, %r0..2", {1, 2, 33}, {2}},
      {"cnot.b16 %dh0, %h0", {0}, {1}},
      {"xor.pred %dp0, %p0, !%p1", {1, 1}, {1}},
      {"lop3.b32 %dr0, %r0..2, 0x1A", {0xF0, 0xCC, 0xAA}, {0x1A}},
      {"lop3.and.b32 %dr0|%dp1, %r0..2, 0x80, %p3", {3, 6, 2, 1}, {2, 1}},
  };
  check_examples(examples, COUNT_OF(examples));
}

Test(integer, bit_fields) {
  static const example examples[] = {
      {"popc.b64 %dr0, %l0", {0xF00000000000000F}, {8}},
      {"clz.b32 %dr0, %r0", {0}, {32}},
      {"brev.b64 %dl0, %l0", {3}, {0xC000000000000000}},
      {"bfind.s32 %dr0, %r0", {0xFFFFFF00}, {7}},
      {"bfind.shiftamt.u64 %dr0, %l0", {1}, {63}},
      {"fns.b32 %dr0, %r0..2", {0xAAAAAAAA, 3, 2}, {5}},
      {"fns.b32 %dr0, %r0..2", {0xAAAAAAAA, 3, 0x80000000}, {0}},
      {"bfe.s32 %dr0, %r0..2", {0x80000000, 28, 8}, {0xFFFFFFF8}},
      {"bfi.b32 %dr0, %r0..3", {0xFF, 0, 28, 8}, {0xF0000000}},
      {"szext.wrap.s32 %dr0, %r0, %r1", {8, 36}, {0xFFFFFFF8}},
      {"bmsk.clamp.b32 %dr0, %r0, %r1", {4, 40}, {0xFFFFFFF0}},
      {"prmt.b32 %dr0, %r0..2", {0x33221180, 0x77665544, 0x7810}, {0x77FF1180}},
      {"prmt.b32.b4e %dr0, %r0..2", {0x33221100, 0x77665544, 1}, {0x66770011}},
      // Only the 32-bit forms take their position modulo 256.
      {"bfe.u32 %dr0, %r0..2", {0xF0, 260, 4}, {0xF}},
      {"bfe.u64 %dl0, %l0, %r1, %r2", {0xF0, 260, 4}, {0}},
  };
  check_examples(examples, COUNT_OF(examples));
}

Test(integer, packing) {
  static const example examples[] = {
      {"mov.b64 %dl0, {%h0..3}", {1, 2, 3, 4}, {0x4000300020001}},
      {"mov.b64 {%dr0, %dr1}, %l0", {0x200000001}, {1, 2}},
      {"mov.b32 {_, %dh0}, %r0", {0x12345678}, {0x1234}},
      {"cvt.pack.sat.u8.s32.b32 %dr0, %r0..2", {300, 0xFFFFFFFF, 0xABCD}, {0xABCDFF00}},
      {"cvt.pack.sat.s16.s32 %dr0, %r0, %r1", {0x80000000, 0x10000}, {0x80007FFF}},
  };
  check_examples(examples, COUNT_OF(examples));
}

Test(integer, video) {
  static const example examples[] = {
      {"vadd.s32.s32.u32 %dr0, %r0.b1, %r1.h1", {0xFF00, 0x50000}, {4}},
      {"vabsdiff.u32.u32.u32.add %dr0, %r0..2", {3, 0xA, 100}, {107}},
      {"vshr.s32.s32.u32.clamp %dr0, %r0, %r1", {0x80000000, 99}, {0xFFFFFFFF}},
      {"vmad.s32.s32.s32.shr7 %dr0, -%r0, %r1, %r2", {128, 3, 0}, {0xFFFFFFFD}},
      {"vadd4.u32.u32.u32.sat %dr0, %r0..2", {0xFF800102, 0x1800304, 0}, {0xFFFF0406}},
      {"vavrg2.s32.s32.s32 %dr0, %r0..2", {0xFFFF0001, 0xFFFE0002, 0}, {0xFFFE0002}},
      {"vset4.u32.u32.lt.add %dr0.b310, %r0..2", {0, 0x1010101, 5}, {8}},
      {"vmax2.u32.u32.u32 %dr0.h1, %r0.h01, %r1, %r2", {0x10009, 0x20000, 0xAAAABBBB}, {0x9BBBB}},
  };
  check_examples(examples, COUNT_OF(examples));
}

Test(integer, scalar_video_departs_from_the_manual) {
  static const example examples[] = {
      {"vadd.u32.u32.u32.sat %dr0, %r0, %r1", {0xFFFFFFFF, 2}, {1}},
      {"vadd.s32.s32.s32.sat %dr0.h0, %r0..2", {0xFFFFFFFC, 0, 0}, {0x7FFF}},
      {"vadd.u32.u32.u32 %dr0.h1, %r0..2", {0x10002, 0, 3}, {0x10003}},
      {"vadd.s32.s32.s32.max %dr0, %r0..2", {0x7FFFFFFF, 0x7F, 0xFF}, {0xFF}},
      {"vset.s32.s32.eq.min %dr0, %r0..2", {1, 1, 0xFFFF8000}, {0xFFFF8000}},
      {"vmad.u32.u32.u32.shr15 %dr0, %r0..2", {0xFFFFFFFF, 0x8000, 0}, {0xFFFFFFFF}},
  };
  check_examples(examples, COUNT_OF(examples));
}
