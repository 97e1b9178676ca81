// Exchanges within a warp. Each case says what a lane should get, from its number alone.
#include "tests/vm/ops/harness.h"

TestSuite(warp, .init = open_device, .fini = ptxvm_shutdown);

// Source 0 is the lane's number, source 1 that modulo 3, and source 2 the mask of its half-warp.
static void check_lanes(const char *text, uint32_t expected(uint32_t lane)) {
  static operands data;
  for (uint32_t thread = 0; thread < THREADS; thread++) {
    data.sources[0][thread] = thread % WARP;
    data.sources[1][thread] = thread % WARP % 3;
    data.sources[2][thread] = 0xFFFFU << (thread & 16);
  }
  run_instructions(text, &data);
  for (uint32_t thread = 0; thread < THREADS; thread++) {
    cr_assert_eq(data.results[0][thread], expected(thread % WARP), "%s: thread %u got 0x%x", text,
                 thread, (unsigned)data.results[0][thread]);
  }
}

static uint32_t three_up_in_eights(uint32_t lane) { return lane % 8 < 3 ? lane : lane - 3; }
static uint32_t five_down(uint32_t lane) { return lane + 5 < WARP ? lane + 5 : lane; }
static uint32_t has_five_above(uint32_t lane) { return lane + 5 < WARP; }
static uint32_t mirrored(uint32_t lane) { return lane ^ 31; }
static uint32_t third_of_half(uint32_t lane) { return (lane & 16) + 2; }

Test(warp, shuffles) {
  check_lanes("shfl.sync.up.b32 %dr0, %r0, 3, 0x1800, -1", three_up_in_eights);
  check_lanes("shfl.sync.down.b32 %dr0, %r0, 5, 31, -1", five_down);
  check_lanes("shfl.sync.down.b32 %y|%dp0, %r0, 5, 31, -1", has_five_above);
  check_lanes("shfl.sync.bfly.b32 %dr0, %r0, 31, 31, -1", mirrored);
  check_lanes("shfl.sync.idx.b32 %dr0, %r0, 34, 0x101F, %r2", third_of_half);
}

static uint32_t same_remainder(uint32_t lane) { return 0x49249249U << lane % 3; }
static uint32_t multiples_in_half(uint32_t lane) { return 0x49249249U & 0xFFFFU << (lane & 16); }
static uint32_t own_half(uint32_t lane) { return 0xFFFFU << (lane & 16); }
static uint32_t in_upper_half(uint32_t lane) { return lane >= 16; }
static uint32_t sum_of_half(uint32_t lane) { return lane < 16 ? 120 : 376; }
static uint32_t leads_half(uint32_t lane) { return lane % 16 == 0; }

Test(warp, only_the_members_take_part) {
  check_lanes("vote.sync.ballot.b32 %dr0, !%p1, %r2", multiples_in_half);
  check_lanes("vote.sync.all.pred %dp0, %p0, %r2", in_upper_half);
  check_lanes("vote.sync.uni.pred %dp0, %p0, %r2", in_upper_half);
  check_lanes("match.any.sync.b64 %dr0, %l1, -1", same_remainder);
  check_lanes("match.all.sync.b32 %dr0, %r2, %r2", own_half);
  check_lanes("redux.sync.add.u32 %dr0, %r0, %r2", sum_of_half);
  check_lanes("elect.sync _|%dp0, %r2", leads_half);
}

// Element (row, column) of an 8 x 8 matrix is 8 * row + column, and a lane holds two neighbours.
static uint32_t straight_pair(uint32_t lane) { return 2 * lane * 0x10001 + 0x10000; }
static uint32_t turned_pair(uint32_t lane) {
  return (lane % 4 * 16 + lane / 4) * 0x10001 + 0x80000;
}

#define FILL_TILE "mad.lo.u32 %y, %r0, 0x20002, 0x10000; "
#define STORE_TILE "stmatrix.sync.aligned.m8n8.x1.shared.b16 [%shared_cell], {%y}; bar.sync 0; "

Test(warp, tiles_move_and_turn) {
  check_lanes(FILL_TILE "movmatrix.sync.aligned.m8n8.trans.b16 %dr0, %y", turned_pair);
  check_lanes(FILL_TILE STORE_TILE
              "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%dr0}, [%shared_cell]",
              straight_pair);
  check_lanes(FILL_TILE STORE_TILE
              "ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%dr0}, [%shared_cell]",
              turned_pair);
}
