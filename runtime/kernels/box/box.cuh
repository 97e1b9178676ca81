// A block's box: where it lies in each operand, and which of its elements it owns.
//
// The host defines OPERANDS and OUTPUTS. For a specialised kernel it also defines FORM, the
// initialiser of what a general kernel takes as an argument. The code is the same for both.
#pragma once

#include "elements.cuh"
#include "shape.h"

#define INLINE __device__ __forceinline__
#define EACH_OPERAND(i) _Pragma("unroll") for (int i = 0; i < OPERANDS; i++)

namespace ptxvm {

// Indexing the plan with a variable is slow, so a general kernel's busy walks unroll their first
// digits. With many operands, that would keep a call waiting too long for the compiler.
constexpr int UNROLLED_DIGITS = OPERANDS <= 5 ? 4 : 0;

struct Form {
  box_shape shape;
  box_stage stages[OPERANDS];
};

#ifdef FORM
constexpr bool SPECIALISED = true;
__device__ constexpr Form fixed_form = {FORM};
constexpr bool STREAMS = fixed_form.shape.abreast > 0;
constexpr int ABREAST = STREAMS ? fixed_form.shape.abreast : 1;
#else
constexpr bool STREAMS = false;
constexpr int ABREAST = 1;
constexpr bool SPECIALISED = false;
#endif

struct Plan {
  box_grid grid;
  box_reach reaches[OPERANDS];
#ifdef FORM
  INLINE const Form &form() const { return fixed_form; }
#else
  Form given_form;
  INLINE const Form &form() const { return given_form; }
#endif
};

// A place is an address in the shared window.
INLINE int first_place() {
  extern __shared__ uint4 shared_vectors[];
  return __cvta_generic_to_shared(shared_vectors);
}

INLINE char *in_shared(int place) {
  return static_cast<char *>(__cvta_shared_to_generic(u32(place)));
}

INLINE u32 quotient(u32 n, const box_digit &by) {
  if (!SPECIALISED) return __umulhi(2 * n, by.magic);
  return by.radix & by.radix - 1 ? __umulhi(n, 2 * by.magic) : n / by.radix;
}

// Calls visit(digit, step) for each digit of `index`.
template <bool Hot, class Visit>
INLINE void for_each_digit(const box_digits &digits, u32 index, Visit visit) {
  constexpr int unrolled = SPECIALISED ? BOX_AXES : Hot ? UNROLLED_DIGITS : 0;
  u32 left = digits.total;
  const auto take = [&](int digit) {
    if (SPECIALISED) left /= digits.at[digit].radix;
    const u32 rest = SPECIALISED && left == 1 ? 0 : quotient(index, digits.at[digit]);
    visit(digit, index - rest * digits.at[digit].radix);
    index = rest;
  };
#pragma unroll
  for (int digit = 0; digit < unrolled; digit++) {
    if (digit >= digits.count) return;
    take(digit);
  }
#pragma unroll 1
  for (int digit = unrolled; digit < digits.count && digit < BOX_AXES; digit++) take(digit);
}

struct Box {
  const Plan &plan;
  char *data[OPERANDS];
  i64 origins[OPERANDS] = {}; // The offset of the box's first element in each operand.
  u32 later = 0, last = 0; // A bit for each cut axis where it is not the first box, or is the last.

  INLINE const box_shape &shape() const { return plan.form().shape; }
  INLINE const box_stage &stage(int operand) const { return plan.form().stages[operand]; }
  INLINE i64 stride(int operand, int axis) const { return plan.reaches[operand].strides[axis]; }

  // Goes to box number `index` of those along some of the cuts.
  INLINE void move(u32 index, int first_cut, int end_cut) {
#pragma unroll(SPECIALISED ? BOX_AXES : 1)
    for (int cut = first_cut; cut < end_cut; cut++) {
      const int axis = shape().cut_axes[cut];
      const box_cut &along = plan.grid.cuts[cut];
      const u32 rest = SPECIALISED && cut + 1 == end_cut
                           ? 0
                           : (__umulhi(index, along.magic) + index) >> along.shift;
      const u32 number = index - rest * along.boxes;
      u64 start = u64(number) * u32(shape().steps[cut]);
      if (number > 0) later |= 1 << axis;
      if (number + 1 == along.boxes) last |= 1 << axis, start -= u32(plan.grid.overlaps[axis]);
      EACH_OPERAND(i) origins[i] += start * stride(i, axis);
      index = rest;
    }
  }

  // The steps along an axis that belong to the box before.
  INLINE int skipped(int axis) const { return last >> axis & 1 ? plan.grid.overlaps[axis] : 0; }

  // Where the box's first element is in shared memory.
  INLINE int place(int operand) const {
    const box_stage &own = stage(operand);
    const u32 address = u32(reinterpret_cast<u64>(data[operand])) + u32(origins[operand]);
    return first_place() + own.base + own.distance + (address - own.distance & own.mask);
  }

  // Calls visit(axis, step) for a place in the slab or among the outputs. Returns the axes, a bit
  // for each, along which the box does not own it.
  template <bool Hot, class Visit>
  INLINE u32 walk(const box_digits &digits, u32 index, Visit visit) const {
    u32 overlapped = 0;
    for_each_digit<Hot>(digits, index, [&](int axis, u32 step) {
      visit(axis, step);
      if (step < plan.grid.overlaps[axis]) overlapped |= 1 << axis;
    });
    return overlapped & last;
  }
};

} // namespace ptxvm
