// The arithmetic of atom and red. The results are the old value and the new.
#include "tests/vm/ops/harness.h"

TestSuite(atomic, .init = open_device, .fini = ptxvm_shutdown);

Test(atomic, integers) {
  static const example examples[] = {
      {"st.b32 [%cell], %r0; atom.inc.u32 %dr0, [%cell], %r1; ld.b32 %dr1, [%cell]",
       {5, 5},
       {5, 0}},
      {"st.b32 [%cell], %r0; atom.dec.u32 %dr0, [%cell], %r1; ld.b32 %dr1, [%cell]",
       {0, 5},
       {0, 5}},
      {"st.b64 [%cell], %l0; atom.min.s64 %dl0, [%cell], %l1; ld.b64 %dl1, [%cell]",
       {1, 0xFFFFFFFFFFFFFFFF},
       {1, 0xFFFFFFFFFFFFFFFF}},
      {"st.shared.b32 [%shared_cell], %r0; atom.shared.max.u32 %dr0, [%shared_cell], %r1; "
       "ld.shared.b32 %dr1, [%shared_cell]",
       {1, 0xFFFFFFFF},
       {1, 0xFFFFFFFF}},
      {"st.b64 [%cell], %l0; atom.xor.b64 %dl0, [%cell], %l1; ld.b64 %dl1, [%cell]",
       {6, 3},
       {6, 5}},
      {"st.b16 [%cell], %h0; atom.cas.b16 %dh0, [%cell], %h1, %h2; ld.b16 %dh1, [%cell]",
       {7, 7, 9},
       {7, 9}},
      {"st.b32 [%cell], %r0; atom.cas.b32 %dr0, [%cell], %r1, %r2; ld.b32 %dr1, [%cell]",
       {7, 8, 9},
       {7, 7}},
  };
  check_examples(examples, COUNT_OF(examples));
}

Test(atomic, floats) {
  static const example examples[] = {
      {"st.b64 [%cell], %l0; atom.add.f64 %dl0, [%cell], %l1; ld.b64 %dl1, [%cell]",
       {1, 1},
       {1, 2}},
      {"st.b16 [%cell], %h0; atom.add.noftz.f16 %dh0, [%cell], %h1; ld.b16 %dh1, [%cell]",
       {1, 1},
       {1, 2}},
      {"st.b32 [%cell], %r0; atom.add.noftz.bf16x2 %dr0, [%cell], %r1; ld.b32 %dr1, [%cell]",
       {0x3F804000, 0x3F803F80},
       {0x3F804000, 0x40004040}},
      {"st.b32 [%cell], %r0; red.global.max.noftz.v2.f16 [%cell], {%h1, %h2}; ld.b32 %dr0, [%cell]",
       {0x7E004000, 0x3C00, 0x3C00},
       {0x3C004000}},
      {"st.b64 [%cell], %l0; atom.add.f64 %dl0, [%cell], %l1; ld.b64 %dl1, [%cell]",
       {0xFFF0000000000001, 0},
       {0xFFF0000000000001, 0xFFF0000000000001}},
      // An f32 subnormal is flushed in global memory, but not in shared memory.
      {"st.b32 [%cell], %r0; atom.add.f32 %dr0, [%cell], %r1; ld.b32 %dr1, [%cell]",
       {1, 1},
       {1, 0}},
      {"st.shared.b32 [%shared_cell], %r0; atom.shared.add.f32 %dr0, [%shared_cell], %r1; "
       "ld.shared.b32 %dr1, [%shared_cell]",
       {1, 1},
       {1, 2}},
  };
  check_examples(examples, COUNT_OF(examples));
}
