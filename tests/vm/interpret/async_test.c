// Asynchronous operations at their edges. tests/conformance/hopper has what the H100 computes.
#include <string.h>

#include "tests/vm/interpret/fixture.h"
#include "vm/ops/tensor_map.h"

// `s` is 4 KiB of shared memory, and `m` an mbarrier that expects one arrival.
#define HOPPER(body)                                                                               \
  ".version 8.6\n.target sm_90a\n.address_size 64\n" KERNEL(                                       \
      ".shared .align 1024 .b8 s[4096]; .shared .b64 m; mbarrier.init.shared.b64 [m], 1; " body)

#define COUNTED "shared::cluster.global.mbarrier::complete_tx::bytes"
#define LOAD_BOX "cp.async.bulk.tensor.2d." COUNTED " [s], [out, {r0, r1}], [m];"
// Adds 16 to each sum, once `s` holds ones.
#define ONES                                                                                       \
  "shl.b32 r7, t, 2; mov.u32 r6, s; add.u32 r7, r7, r6; st.shared.u32 [r7], 0x3C003C00; bar.sync " \
  "0;"
#define PRODUCT                                                                                    \
  "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {r0, r1, r2, r3}, 64, 64, 1, 1, 1, 0, 0;"
#define FINISH "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
#define KEEP(reg) "mad.wide.u32 d0, t, 4, out; cvt.rni.u32.f32 r7, " reg "; st.global.u32 [d0], r7;"

static void run(machine *m, const char *ptx, uint32_t threads) {
  REQUIRE_OK(machine_open(m, ptx, NULL));
  REQUIRE_OK(machine_launch(m, SHAPE(1, threads)));
}

static const struct {
  const char *ptx;
  vm_fault_kind kind;
  const char *words;
} faults[] = {
    {HOPPER(LOAD_BOX), VM_FAULT_ILLEGAL_INSTRUCTION, "rows are not a multiple of 16 bytes"},
    {HOPPER(".local .align 128 .b8 l[128]; cvta.local.u64 out, l;" LOAD_BOX),
     VM_FAULT_ILLEGAL_ADDRESS, "__grid_constant__"},
    {HOPPER("cp.async.bulk." COUNTED ".multicast::cluster [s], [out], 16, [m], 3;"), VM_FAULT_TRAP,
     "mask 0x3 names a block outside the cluster of 1"},
    {HOPPER("mov.u32 r0, -16; cp.async.bulk." COUNTED " [s], [out], r0, [m];"),
     VM_FAULT_ILLEGAL_ADDRESS, "1048560-byte load"},
    {HOPPER("cp.async.ca.shared.global [s], [out+65536], 4;"), VM_FAULT_ILLEGAL_ADDRESS,
     "4-byte load"},
    {HOPPER("mad.wide.u32 d0, t, 1024, out; cp.async.ca.shared.global [s], [d0], 8;"),
     VM_FAULT_ILLEGAL_ADDRESS, "thread (64,0,0)"},
    {HOPPER(
         "mov.u32 r0, s; mad.lo.u32 r0, t, 64, r0; cp.async.cg.shared.global [r0], [out], 16, 0;"),
     VM_FAULT_ILLEGAL_ADDRESS, "16-byte store at shared"},
    {HOPPER("mad.wide.u32 d0, t, 8, out; cp.async.cg.shared.global [s], [d0], 16;"),
     VM_FAULT_MISALIGNED_ADDRESS, "thread (1,0,0)"},
    {HOPPER("mov.u32 r0, s; mad.lo.u32 r0, t, 8, r0; ldmatrix.sync.aligned.m8n8.x4.shared.b16 "
            "{r0, r1, r2, r3}, [r0];"),
     VM_FAULT_MISALIGNED_ADDRESS, "thread (1,0,0)"},
    {HOPPER("mov.u32 r0, s; mad.lo.u32 r0, t, 256, r0; ldmatrix.sync.aligned.m8n8.x4.shared.b16 "
            "{r0, r1, r2, r3}, [r0];"),
     VM_FAULT_ILLEGAL_ADDRESS, "16-byte load at shared"},
    {HOPPER("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {r0, r1, r2, r3}, 64, 999, 1, 1, 1, "
            "0, 0;"),
     VM_FAULT_ILLEGAL_ADDRESS, "shared memory ends"},
    {HOPPER("setp.lt.u32 p0, t, 96; @p0 " PRODUCT "bar.sync 0;"), VM_FAULT_DEADLOCK,
     "the rest of their warpgroup"},
    {HOPPER("multimem.ld_reduce.add.u32 r0, [out];"), VM_FAULT_ILLEGAL_ADDRESS, "multicast object"},
};

Test(async, faults_name_their_cause) {
  for (size_t i = 0; i < COUNT_OF(faults); i++) {
    machine m;
    REQUIRE_OK(machine_open(&m, faults[i].ptx, NULL));
    REQUIRE_ERROR(machine_launch(&m, SHAPE(1, 128)), PTXVM_ERROR_FAULT, faults[i].words);
    cr_expect_eq(m.fault.kind, faults[i].kind, "%s", m.fault.message);
    cr_expect_eq(m.fault.line, 6, "%s", m.fault.message);
    machine_close(&m);
  }
}

Test(async, a_byte_mask_chooses_in_each_sixteen) {
  machine m;
  run(&m,
      ".version 8.6\n.target sm_100\n.address_size 64\n" KERNEL(
          ".shared .align 16 .b8 s[32]; st.shared.v2.u64 [s], {-1, -1}; st.shared.v2.u64 [s+16], "
          "{-1, -1};"
          "cp.async.bulk.global.shared::cta.bulk_group.cp_mask [out], [s], 32, 0x8031;"),
      1);
  const uint32_t wanted[] = {0xFF, 0xFFFF, 0, 0xFF000000, 0xFF, 0xFFFF, 0, 0xFF000000, 0};
  cr_expect_arr_eq(m.out, wanted, sizeof wanted);
  machine_close(&m);
}

Test(async, a_full_queue_completes_its_oldest) {
  machine m;
  run(&m,
      HOPPER("st.shared.u32 [s], 1; mov.u32 r0, 0; again: add.u32 r0, r0, 1;"
             "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [out], [s], 16;"
             "setp.lt.u32 p0, r0, 60000; @p0 bra again; ld.global.u32 r1, [out]; st.global.u32 "
             "[out+16], r1;"),
      1);
  cr_expect_eq(m.out[0], 60000);
  cr_expect(m.out[4] > 0 && m.out[4] < 60000, "%u had completed", m.out[4]);
  machine_close(&m);
}

// Each thread copies 1, 2 and 4 to its own words, and adds up those that have come.
Test(async, each_thread_waits_for_its_own_groups) {
#define COPY(at) "cp.async.ca.shared.global [r0+" at "], [d0+" at "], 4;"
  machine m;
  run(&m,
      HOPPER("mov.u32 r0, s; mad.lo.u32 r0, t, 16, r0; st.shared.v4.u32 [r0], {0, 0, 0, 0};"
             "mad.wide.u32 d0, t, 16, out; add.u64 d0, d0, 4096; st.global.v4.u32 [d0], {1, 2, 4, "
             "0};"
             "and.b32 r1, t, 1; setp.ne.u32 p0, r1, 0; and.b32 r1, t, 2; setp.ne.u32 p1, r1, "
             "0;" COPY("0") "cp.async.commit_group;" COPY("4") "@p0 cp.async.commit_group;" COPY(
                 "8") "cp.async.commit_group; @p1 cp.async.wait_group 1; ld.shared.v4.u32 {r1, r2, "
                      "r3, r4}, [r0];"
                      "add.u32 r1, r1, r2; add.u32 r1, r1, r3; mad.wide.u32 d0, t, 4, out; "
                      "st.global.u32 [d0], r1;"),
      77);
  const uint32_t wanted[] = {0, 0, 1, 3};
  for (uint32_t t = 0; t < 77; t++) cr_assert_eq(m.out[t], wanted[t % 4], "thread %u", t);
  machine_close(&m);
}

Test(async, a_warp_with_too_many_copies_completes_its_oldest) {
  machine m;
  run(&m,
      HOPPER("st.shared.v2.u32 [s], {0, 0}; st.global.u32 [out], 5; mov.u32 r0, 0;"
             "cp.async.ca.shared.global [s], [out], 4; again: add.u32 r0, r0, 1;"
             "cp.async.ca.shared.global [s+8], [out], 4; setp.lt.u32 p0, r0, 2000; @p0 bra again;"
             "cp.async.ca.shared.global [s+4], [out], 4; ld.shared.v2.u32 {r0, r1}, [s];"
             "st.global.v2.u32 [out+8], {r0, r1};"),
      1);
  cr_expect_eq(m.out[2], 5);
  cr_expect_eq(m.out[3], 0);
  machine_close(&m);
}

// Two threads in three arrive, twice each. With 40 expected, phases end in the middle of warps.
Test(async, each_arrival_gets_its_own_token) {
#define ARRIVALS(count)                                                                            \
  HOPPER("bar.sync 0; mbarrier.init.shared.b64 [m], " count "; bar.sync 0; rem.u32 r0, t, 3;"      \
         "setp.eq.u32 p0, r0, 2; @p0 ret; mbarrier.arrive.noComplete.shared.b64 d1, [m], 2;"       \
         "mbarrier.pending_count.b64 r1, d1; mad.wide.u32 d0, t, 4, out; st.global.u32 [d0], r1;")
  static const struct {
    const char *ptx;
    uint32_t expected;
  } cases[] = {{ARRIVALS("1000"), 1000}, {ARRIVALS("44"), 44}, {ARRIVALS("40"), 40}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    machine m;
    run(&m, cases[i].ptx, 96);
    for (uint32_t t = 0, arrived = 0; t < 96; t++) {
      if (t % 3 == 2) continue;
      cr_assert_eq(m.out[t], cases[i].expected - arrived % cases[i].expected, "%zu: thread %u", i,
                   t);
      arrived += 2;
    }
    machine_close(&m);
  }
}

Test(async, a_long_chain_of_products_needs_one_wait) {
  machine m;
  run(&m,
      HOPPER(ONES "mov.u32 r0, 0; mov.u32 r4, 0; again: " PRODUCT
                  "add.u32 r4, r4, 1; setp.lt.u32 p0, r4, 300; @p0 bra again;" FINISH KEEP("r0")),
      384);
  for (uint32_t t = 0; t < 384; t++) cr_assert_eq(m.out[t], 300 * 16, "thread %u", t);
  machine_close(&m);
}

// Odd threads end with 16 in r4, and even ones with 1.
Test(async, what_some_threads_do_to_a_running_accumulator_stays_theirs) {
#define START                                                                                      \
  ONES "mov.u32 r0, 0; mov.b32 r4, 0f3F800000; and.b32 r5, t, 1; setp.ne.u32 p0, r5, 0;" PRODUCT
  static const char *const kernels[] = {
      HOPPER(START "@p0 mov.b32 r4, r0;" FINISH KEEP("r4")),
      HOPPER(START "mov.b32 r4, r0; @!p0 mov.b32 r4, 0f3F800000;" FINISH KEEP("r4")),
      HOPPER(START "selp.b32 r4, r0, r4, p0;" FINISH KEEP("r4")),
      HOPPER(START "@!p0 mov.b32 r0, 0fC1700000; @p0 mov.b32 r0, 0;" PRODUCT FINISH KEEP("r0")),
      HOPPER(START ".local .b32 l; st.local.b32 [l], r0;" FINISH
                   "@p0 ld.local.b32 r4, [l];" KEEP("r4")),
  };
  for (size_t i = 0; i < COUNT_OF(kernels); i++) {
    machine m;
    run(&m, kernels[i], 128);
    for (uint32_t t = 0; t < 128; t++)
      cr_assert_eq(m.out[t], t % 2 ? 16 : 1, "%zu: thread %u", i, t);
    machine_close(&m);
  }
}

// The copy is read once too soon, which finds the old 1, and again when the product has added 16.
Test(async, a_move_by_whole_warps_leaves_the_product_running) {
#define MOVED(move)                                                                                \
  HOPPER(ONES "mov.b32 r0, 0f3F800000; mov.b32 r4, 0; setp.ge.u32 p0, t, 64;" PRODUCT move         \
              "mul.f32 r5, r4, 0f42C80000;" FINISH "add.f32 r5, r5, r4;" KEEP("r5"))
  static const struct {
    const char *ptx;
    uint32_t first_warps, last_warps;
  } cases[] = {
      {MOVED("mov.b32 r4, r0;"), 117, 117},
      {MOVED("@p0 mov.b32 r4, r0;"), 0, 117},
      {MOVED("mov.b32 r4, r0; mov.b32 r0, r4;" PRODUCT "@p0 mov.b32 r4, r0;"), 117, 133},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    machine m;
    run(&m, cases[i].ptx, 128);
    for (uint32_t t = 0; t < 128; t++) {
      cr_assert_eq(m.out[t], t < 64 ? cases[i].first_warps : cases[i].last_warps,
                   "%zu: thread %u has %u", i, t, m.out[t]);
    }
    machine_close(&m);
  }
}

// ---- Observers ----

static void *begin_story(void *user, const vm_launch_event *event) {
  (void)event;
  return user;
}

static void tell_stage(const vm_site *site, const vm_async_event *event) {
  static const char *const stages[] = {"issue", "complete", "commit", "wait", "touch"};
  strbuf_printf(site->launch_state, "%s %u; ", stages[event->stage], (unsigned)event->id);
}

static void tell_access(const vm_site *site, const vm_access_event *event) {
  if (event->async_id != 0 && site->instruction->opcode == PTX_OP_CP_ASYNC_BULK)
    strbuf_printf(site->launch_state, "%s %u; ", event->kind ? "store" : "load", event->size);
}

static void tell_sync(const vm_site *site, const vm_sync_event *event) {
  if (event->async_id != 0) strbuf_printf(site->launch_state, "owed %d; ", event->pending_bytes);
}

Test(async, observers_see_both_ends) {
  strbuf story = {0};
  const vm_observer observer = {.user = &story,
                                .launch_begin = begin_story,
                                .access = tell_access,
                                .sync = tell_sync,
                                .async = tell_stage};
  machine m;
  REQUIRE_OK(machine_open(
      &m,
      HOPPER("mbarrier.arrive.expect_tx.shared.b64 _, [m], 48; cp.async.bulk." COUNTED
             " [s], [out], 32, [m];" PRODUCT "mov.b32 r4, r0; add.f32 r5, r4, r4;" FINISH
             "add.f32 r5, r0, r4; mbarrier.test_wait.parity.shared.b64 p0, [m], 0;"),
      NULL));
  REQUIRE_OK(machine_launch(&m, SHAPE(1, 1, .observers = {&observer})));
  cr_expect_str_eq(story.data, "issue 1; load 32; store 32; issue 2; touch 2; touch 2; commit 0; "
                               "complete 2; wait 0; complete 1; owed 16; ");
  strbuf_free(&story);
  machine_close(&m);
}

// ---- Damaged maps and descriptors end in a result or a fault ----

static void damage(machine *m, uint64_t *state, bool is_im2col) {
  const vm_tensor_map map = {.address = (uintptr_t)m->out + 1024,
                             .strides = {256, 2048},
                             .last_indices = {60, 7, 7},
                             .box_less_1 = {7, 3, 1},
                             .rank_less_1 = 2,
                             .type = VM_TENSOR_U32,
                             .swizzle = random_next(state) % 4,
                             .interleave = random_next(state) % 3,
                             .mode = is_im2col ? PTX_TENSOR_IM2COL : PTX_TENSOR_TILE,
                             .pixels_less_1 = 20};
  uint8_t *bytes = memcpy(m->out, &map, sizeof map);
  for (uint32_t i = 0; i < 4; i++)
    m->out[32 + i] = i == 0 ? 4 * (random_next(state) % 8) : random_next(state) % 4;
  for (uint32_t count = random_next(state) % 4; count > 0; count--)
    bytes[random_next(state) % 144] = (uint8_t)(random_next(state) % 256 >> random_next(state) % 8);
}

Test(async, damaged_maps_never_harm_the_host) {
#define BOX "[out, {r0, r1, r2}]"
#define WITH_CORNER(body) HOPPER("ld.global.v4.u32 {r0, r1, r2, r3}, [out+128];" body)
  static const char *const kernels[] = {
      WITH_CORNER("cp.async.bulk.tensor.3d." COUNTED " [s], " BOX ", [m];"),
      WITH_CORNER("cp.async.bulk.tensor.3d.im2col." COUNTED " [s], " BOX ", [m], {1};"),
      WITH_CORNER("cp.reduce.async.bulk.tensor.3d.global.shared::cta.add.bulk_group " BOX ", [s];"
                  "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"),
      WITH_CORNER("cp.async.bulk.tensor.3d.global.shared::cta.im2col_no_offs.bulk_group " BOX
                  ", [s];"),
      HOPPER("ld.global.v2.u64 {d1, d2}, [out+128]; "
             "wgmma.mma_async.sp.sync.aligned.m64n8k32.f32.f16.f16"
             " {r0, r1, r2, r3}, d1, d2, t, 0, 1, 1, 1, 1, 0;" FINISH),
  };
  const vm_observer survivor = {.survive_faults = true};
  uint64_t state = 1;
  for (size_t i = 0; i < COUNT_OF(kernels); i++) {
    machine m;
    unsigned faulted = 0;
    REQUIRE_OK(machine_open(&m, kernels[i], NULL));
    for (unsigned round = 0; round < 1000; round++) {
      damage(&m, &state, i % 2);
      ptxvm_status status =
          machine_launch(&m, SHAPE(1, 1, .observers = {round % 2 ? &survivor : NULL}));
      cr_assert(status == PTXVM_OK || status == PTXVM_ERROR_FAULT);
      faulted += status != PTXVM_OK;
    }
    cr_expect(faulted > 0 && faulted < 900, "kernel %zu faulted %u times", i, faulted);
    machine_close(&m);
  }
}
