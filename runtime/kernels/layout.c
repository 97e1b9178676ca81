// Sorts, turns and merges axes, and finds the inputs that interleave.
#include "runtime/kernels/layout.h"

#include <stdlib.h>

#include "base/watching.h"

enum { FARTHEST_FOLLOWER = 64 };

void layout_start(layout *all, uint32_t rank, const uint64_t *shape) {
  memset(all, 0, offsetof(layout, operands));
  all->rank = (int32_t)rank;
  all->exact = environment_asks_to_check();
  for (uint32_t axis = 0; axis < rank; axis++) all->extents[axis] = (int64_t)shape[axis];
}

operand *layout_add(layout *all, operand_role role, size_t size) {
  operand *added = &all->operands[all->count];
  *added = (operand){.role = role, .size = (uint16_t)size, .leader = all->count++};
  return added;
}

static void swap(int64_t *values, int a, int b) {
  const int64_t value = values[a];
  values[a] = values[b];
  values[b] = value;
}

static bool is_reduced(const layout *all, int axis) { return all->reduced >> axis & 1; }

static void swap_axes(layout *all, int a, int b) {
  swap(all->extents, a, b);
  for (int i = 0; i < all->count; i++) swap(all->operands[i].strides, a, b);
  if (is_reduced(all, a) != is_reduced(all, b)) all->reduced ^= 1U << a | 1U << b;
}

static void remove_axis(layout *all, int axis) {
  for (all->rank--; axis < all->rank; axis++) swap_axes(all, axis, axis + 1);
  all->extents[axis] = 0;
  all->reduced &= ~(1U << axis);
  for (int i = 0; i < all->count; i++) all->operands[i].strides[axis] = 0;
}

static void turn_axis(layout *all, int axis, uint64_t *addresses) {
  for (int i = 0; i < all->count; i++) {
    int64_t *stride = &all->operands[i].strides[axis];
    addresses[i] += (uint64_t)((all->extents[axis] - 1) * *stride);
    *stride = -*stride;
  }
}

// An axis along which the operand repeats goes last.
static uint64_t sort_key(const operand *one, int axis) {
  return (uint64_t)llabs(one->strides[axis]) - 1;
}

static bool continues(const layout *all, int axis) {
  for (int i = 0; i < all->count; i++) {
    const int64_t *strides = all->operands[i].strides;
    if (strides[axis] != strides[axis - 1] * all->extents[axis - 1]) return false;
  }
  return is_reduced(all, axis) == is_reduced(all, axis - 1);
}

void layout_simplify(layout *all, int lead, bool forwards, uint64_t *addresses) {
  const operand *leading = &all->operands[lead];
  for (int axis = all->rank - 1; axis >= 0; axis--) {
    if (all->extents[axis] == 1)
      remove_axis(all, axis);
    else if (forwards && leading->strides[axis] < 0)
      turn_axis(all, axis, addresses);
  }
  // They come in C's order, which is most often the reverse of the one that is wanted.
  for (int axis = 0; axis < all->rank / 2; axis++) swap_axes(all, axis, all->rank - 1 - axis);
  for (int axis = 1; axis < all->rank; axis++)
    for (int at = axis; at > 0 && sort_key(leading, at) < sort_key(leading, at - 1); at--)
      swap_axes(all, at, at - 1);
  for (int axis = all->rank - 1; axis > 0; axis--) {
    if (!continues(all, axis)) continue;
    all->extents[axis - 1] *= all->extents[axis];
    remove_axis(all, axis);
  }
  if (all->rank == 0) all->extents[all->rank++] = 1;
}

void layout_reach(const layout *all, int number, int64_t *low, int64_t *high) {
  const operand *one = &all->operands[number];
  *low = 0;
  *high = one->size;
  for (int axis = 0; axis < all->rank; axis++)
    *(one->strides[axis] < 0 ? low : high) += (all->extents[axis] - 1) * one->strides[axis];
}

// Their bytes must also overlap in range, which proves that all between them is mapped.
static bool can_follow(const layout *all, int leader, const operand *one, int64_t distance) {
  const operand *other = &all->operands[leader];
  int64_t low, high;
  layout_reach(all, leader, &low, &high);
  return other->role == OPERAND_INPUT && other->leader == leader && other->size == one->size &&
         operand_is_aligned(other) && operand_is_aligned(one) && distance > -FARTHEST_FOLLOWER &&
         distance < FARTHEST_FOLLOWER && llabs(distance) < high - low &&
         memcmp(other->strides, one->strides, sizeof one->strides) == 0;
}

void layout_place(layout *all, const uint64_t *addresses) {
  for (int i = 0; i < all->count; i++) {
    operand *one = &all->operands[i];
    if (one->role != OPERAND_INDEX) one->phase = addresses[i] % LAYOUT_PERIOD;
    for (int other = 0; one->role == OPERAND_INPUT && other < one->leader; other++) {
      const int64_t distance = (int64_t)(addresses[i] - addresses[other]);
      if (!can_follow(all, other, one, distance)) continue;
      one->leader = other;
      one->distance = (int32_t)distance;
    }
  }
}

uint64_t layout_operand_bytes(const layout *all, int number) {
  const operand *one = &all->operands[number];
  uint64_t bytes = one->role == OPERAND_INDEX ? 0 : one->size;
  for (int axis = 0; axis < all->rank; axis++)
    if (one->strides[axis] != 0) bytes *= (uint64_t)all->extents[axis];
  return bytes;
}

uint64_t layout_total_bytes(const layout *all) {
  uint64_t bytes = 0;
  for (int i = 0; i < all->count; i++) bytes += layout_operand_bytes(all, i);
  return bytes;
}

bool layout_is_minor(const layout *all, int number) {
  return layout_operand_bytes(all, number) <= layout_total_bytes(all) / 64;
}

unsigned layout_far_repeats(const layout *all) {
  enum { KEPT_BYTES = 16 << 20, LEAST_SHARE = 32 };
  uint64_t steps[LAYOUT_MOST_OPERANDS]; // Each operand's bytes in a step of the axis.
  for (int i = 0; i < all->count; i++)
    steps[i] = all->operands[i].role == OPERAND_INDEX ? 0 : all->operands[i].size;
  unsigned axes = 0;
  for (int axis = 0; axis < all->rank; axis++) {
    uint64_t total = 0, repeated = 0;
    for (int i = 0; i < all->count; i++) {
      total += steps[i];
      if (all->operands[i].strides[axis] == 0)
        repeated += steps[i];
      else
        steps[i] *= (uint64_t)all->extents[axis];
    }
    if (total > KEPT_BYTES && repeated > total / LEAST_SHARE) axes |= 1U << axis;
  }
  return axes;
}

int layout_largest_input(const layout *all) {
  int largest = 0;
  for (int i = 1; i < all->count; i++)
    if (all->operands[i].role == OPERAND_INPUT &&
        (largest == 0 || layout_operand_bytes(all, i) > layout_operand_bytes(all, largest)))
      largest = i;
  return largest;
}
