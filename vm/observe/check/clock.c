// Vector clocks as big-endian Patricia trees with counted references.
#include "vm/observe/check/clock.h"

struct check_clock {
  uint64_t key; // Of a leaf; for a branch, the bits above `bit` that all its keys share.
  uint64_t bit; // The one that tells a branch's sides apart; 0 in a leaf.
  uint32_t time;
  uint32_t users;
  check_clock *sides[2];
};

static check_clock *retain(check_clock *clock) {
  if (clock != NULL) clock->users++;
  return clock;
}

static void release(check_clock_pool *pool, check_clock *clock) {
  if (clock == NULL || --clock->users > 0) return;
  release(pool, clock->sides[0]);
  release(pool, clock->sides[1]);
  clock->sides[0] = pool->vacant;
  pool->vacant = clock;
}

static check_clock *new_node(check_clock_pool *pool, check_clock value) {
  check_clock *node = pool->vacant;
  if (node != NULL) {
    pool->vacant = node->sides[0];
  } else if ((node = arena_alloc(&pool->nodes, sizeof *node)) == NULL) {
    pool->failed = true;
    return NULL;
  }
  *node = value;
  node->users = 1;
  return node;
}

static uint64_t bits_above(uint64_t key, uint64_t bit) { return key & ~(bit | (bit - 1)); }

static bool has_sides(const check_clock *clock, check_clock *const sides[2]) {
  return clock->sides[0] == sides[0] && clock->sides[1] == sides[1];
}

// Takes over the references in `sides`, and reuses `model` if it has just those.
static check_clock *with_sides(check_clock_pool *pool, check_clock *model, check_clock *sides[2]) {
  if (sides[0] != NULL && sides[1] != NULL && !has_sides(model, sides)) {
    check_clock *branch = new_node(
        pool, (check_clock){.key = model->key, .bit = model->bit, .sides = {sides[0], sides[1]}});
    if (branch != NULL) return branch;
  }
  release(pool, sides[0]);
  release(pool, sides[1]);
  return retain(model);
}

static check_clock *link_disjoint(check_clock_pool *pool, check_clock *a, check_clock *b) {
  uint64_t bit = UINT64_C(1) << (63 - __builtin_clzll(a->key ^ b->key));
  check_clock *branch = new_node(pool, (check_clock){.key = bits_above(a->key, bit), .bit = bit});
  if (branch == NULL) return retain(a);
  branch->sides[(a->key & bit) != 0] = retain(a);
  branch->sides[(b->key & bit) != 0] = retain(b);
  return branch;
}

static check_clock *joined(check_clock_pool *pool, check_clock *a, check_clock *b) {
  if (a == NULL || b == NULL || a == b) return retain(a != NULL ? a : b);
  // Of two equal trees the lower always wins, so that copies die out and later joins stop early.
  if (a->bit < b->bit || (a->bit == b->bit && (uintptr_t)b < (uintptr_t)a)) {
    return joined(pool, b, a);
  }
  if (a->bit == b->bit && a->key == b->key) {
    if (a->bit == 0) return retain(a->time >= b->time ? a : b);
    check_clock *sides[2] = {joined(pool, a->sides[0], b->sides[0]),
                             joined(pool, a->sides[1], b->sides[1])};
    return with_sides(pool, has_sides(a, sides) ? a : b, sides);
  }
  if (a->bit == b->bit || bits_above(b->key, a->bit) != a->key) return link_disjoint(pool, a, b);
  bool side = (b->key & a->bit) != 0;
  check_clock *sides[2];
  sides[side] = joined(pool, a->sides[side], b);
  sides[!side] = retain(a->sides[!side]);
  return with_sides(pool, a, sides);
}

uint32_t check_clock_time(const check_clock *clock, uint64_t key) {
  while (clock != NULL && clock->bit != 0) clock = clock->sides[(key & clock->bit) != 0];
  return clock != NULL && clock->key == key ? clock->time : 0;
}

void check_clock_join(check_clock_pool *pool, check_clock **clock, check_clock *other) {
  if (other == NULL || other == *clock) return;
  check_clock *result = joined(pool, *clock, other);
  release(pool, *clock);
  *clock = result;
}

void check_clock_assign(check_clock_pool *pool, check_clock **clock, check_clock *other) {
  retain(other);
  release(pool, *clock);
  *clock = other;
}

void check_clock_raise(check_clock_pool *pool, check_clock **clock, uint64_t key, uint32_t time) {
  if (check_clock_time(*clock, key) >= time) return;
  check_clock *leaf = new_node(pool, (check_clock){.key = key, .time = time});
  check_clock_join(pool, clock, leaf);
  release(pool, leaf);
}
