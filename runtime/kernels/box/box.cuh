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

// Indexing the plan with a variable is slow, so a general kernel's busy loops over axes unroll too.
// With more operands than this, that would keep a call waiting too long for the compiler.
constexpr int MOST_UNROLLED_OPERANDS = 5;

struct Form {
  box_shape shape;
  box_stage stages[OPERANDS];
};

#ifdef FORM
constexpr bool SPECIALISED = true;
__device__ constexpr Form fixed_form = {FORM};
#else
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
#pragma unroll(SPECIALISED || OPERANDS <= MOST_UNROLLED_OPERANDS ? BOX_AXES : 1)
    for (int cut = 0; cut < BOX_AXES; cut++) {
      if (cut >= end_cut) break;
      if (cut < first_cut) continue;
      const box_cut &along = plan.grid.cuts[cut];
      const u32 rest = SPECIALISED && cut + 1 == end_cut
                           ? 0
                           : (__umulhi(index, along.magic) + index) >> along.shift;
      const u32 number = index - rest * along.boxes;
      const bool is_last = number + 1 == along.boxes;
      const i64 start = u64(number) * u32(shape().steps[cut]) - u32(is_last ? along.overlap : 0);
      later |= u32(number > 0) << shape().cut_axes[cut];
      last |= u32(is_last) << shape().cut_axes[cut];
      EACH_OPERAND(i) origins[i] += start * plan.reaches[i].cut_strides[cut];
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

  // Calls visit(axis, step) for each digit of `index`. Returns whether the box owns that place,
  // leaving one axis aside.
  template <bool Hot = true, class Visit>
  INLINE bool walk(const box_digits &digits, u32 index, int aside, Visit visit) const {
    u32 overlapped = 0;
#pragma unroll(SPECIALISED || (Hot && OPERANDS <= MOST_UNROLLED_OPERANDS) ? BOX_AXES : 1)
    for (int axis = 0; axis < BOX_AXES; axis++) {
      const box_digit &digit = digits.at[axis];
      if (axis > digits.top) break;
      if (digit.radix == 1) continue;
      const u32 rest = SPECIALISED && axis == digits.top ? 0 : quotient(index, digit);
      const u32 step = index - rest * digit.radix;
      visit(axis, step);
      if (step < plan.grid.overlaps[axis]) overlapped |= 1 << axis;
      index = rest;
    }
    return !(overlapped & last & ~(aside < 0 ? 0 : 1 << aside));
  }
};

} // namespace ptxvm
