// The arithmetic of atom and red. The results are the old value and the new.
#include <string.h>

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

// Lanes that reach neighbouring words, or the same one, are served together.
Test(atomic, each_lane_updates_its_own_word) {
  static const uint32_t terms[] = {0x3F800000, 0x00000001, 0x80000000, 0x7F800000, 0xC0000000};
  static const uint32_t sums[] = {0x40400000, 0x40000000, 0x40000000, 0x7F800000, 0};
  const uint32_t two = 0x40000000;
  static operands data;
  for (size_t first = 0; first < 4; first++) {
    uint32_t *words = (uint32_t *)data.memory;
    for (size_t i = 0; i < THREADS + 8; i++) words[i] = two;
    for (size_t t = 0; t < THREADS; t++) {
      data.sources[0][t] = 4 * (first + t);
      data.sources[1][t] = terms[t % COUNT_OF(terms)];
    }
    run_instructions("add.u64 %dl1, %memory, %l0; atom.add.f32 %dr0, [%dl1], %r1", &data);
    for (size_t i = 0; i < THREADS + 8; i++) {
      const size_t t = i - first;
      cr_assert_eq(words[i], t < THREADS ? sums[t % COUNT_OF(sums)] : two, "word %zu", i);
      if (t < THREADS) cr_assert_eq(data.results[0][t], two);
    }
  }
}

Test(atomic, lanes_that_reach_one_word_each_see_another_value) {
  static const char *const texts[] = {"atom.add.u32 %dr0, [%memory], 1",
                                      "atom.add.u64 %dl0, [%memory], 1",
                                      "atom.inc.u32 %dr0, [%memory], 999",
                                      "atom.add.f32 %y, [%memory], 1.0; cvt.rzi.u32.f32 %dr0, %y"};
  static operands data;
  for (size_t i = 0; i < COUNT_OF(texts); i++) {
    memset(data.memory, 0, sizeof data.memory);
    run_instructions(texts[i], &data);
    bool seen[THREADS] = {false};
    for (size_t t = 0; t < THREADS; t++) {
      const uint64_t old = data.results[0][t];
      cr_assert(old < THREADS && !seen[old], "%s: thread %zu", texts[i], t);
      seen[old] = true;
    }
  }
}
