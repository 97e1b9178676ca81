// The computing between a box's loads and its stores, and the whole of a map.
#pragma once

#include "rows.cuh"

namespace ptxvm {

// A thread's place on its march, in each operand. Most of it is never used, and compiles to
// nothing.
struct Cursor {
  const Box &box;
  int places[OPERANDS];
  i64 offsets[OPERANDS];
  int steps; // That are left.

  // Starts from a place in the slab, at the first element that the box owns.
  INLINE Cursor(const Box &box, u32 index) : box(box) {
    const box_shape &shape = box.shape();
    EACH_OPERAND(i) places[i] = box.place(i), offsets[i] = box.origins[i];
    const box_digit stride = shape.slab.at[shape.march_axis];
    int start = 0;
    const bool owned = box.walk(shape.slab, index, shape.march_axis, [&](int axis, u32 step) {
      if (axis == shape.march_axis) start = step;
      move(axis, step);
    });
    const int spare = stride.radix - 1 - start;
    steps = owned ? quotient(shape.march_extent + spare, stride) : 0;
    if (box.last >> shape.march_axis & 1)
      advance(quotient(box.skipped(shape.march_axis) + spare, stride));
  }

  INLINE void move(int axis, u32 by) {
    EACH_OPERAND(i) {
      places[i] += by * box.stage(i).pitches[axis];
      offsets[i] += u64(by) * box.stride(i, axis);
    }
  }

  INLINE void advance(int count) {
    const int axis = box.shape().march_axis;
    move(axis, count * box.shape().slab.at[axis].radix);
    steps -= count;
  }

  template <class T> INLINE auto read(int operand) const {
    const char *at = in_shared(places[operand]);
    if constexpr (sizeof(T) < 16)
      return widen(*reinterpret_cast<const T *>(at));
    else
      return widen(bits_as<T>(*reinterpret_cast<const uint4 *>(at)));
  }
};

// What a map's results are written through.
template <bool Direct> struct Target {
  Cursor at;
  template <class T> INLINE void write(int operand, T value) const {
    using Bits = Piece<sizeof(T)>;
    char *to = Direct ? at.box.data[operand] + at.offsets[operand] : in_shared(at.places[operand]);
    *reinterpret_cast<Bits *>(to) = bits_as<Bits>(value);
  }
};

// A general kernel is compiled while a call waits, so it holds fewer copies of an expression.
#ifndef BATCH
#define BATCH (SPECIALISED ? 8 : 4)
#endif

// `compute` reads an element's inputs, and returns a function that writes its results. The reads
// of a batch all come before its writes, which the compiler could not otherwise move them past.
template <bool Direct, int Count, class Compute>
INLINE void map_batch(Cursor &at, Compute compute) {
  if constexpr (Count > 0) {
    const Target<Direct> target = {at};
    const auto write = compute(at);
    at.advance(1);
    map_batch<Direct, Count - 1>(at, compute);
    write(target);
  }
}

template <bool Direct, int Batch, class Compute>
INLINE void map_slab(const Box &box, Compute compute) {
#pragma unroll 1
  for (u32 index = threadIdx.x; index < box.shape().slab.total; index += BOX_THREADS) {
    Cursor at(box, index);
#pragma unroll 1
    while (at.steps >= Batch) map_batch<Direct, Batch>(at, compute);
    if constexpr (Batch == 8) {
      if (at.steps >= 4) map_batch<Direct, 4>(at, compute);
      if (at.steps >= 2) map_batch<Direct, 2>(at, compute);
      if (at.steps >= 1) map_batch<Direct, 1>(at, compute);
    } else if constexpr (Batch > 1) {
#pragma unroll 1
      while (at.steps > 0) map_batch<Direct, 1>(at, compute);
    }
  }
}

template <class Compute> INLINE void map_elements(const Box &box, Compute compute) {
  if (box.shape().direct)
    map_slab<true, SPECIALISED ? BATCH : 1>(box, compute);
  else
    map_slab<false, BATCH>(box, compute);
}

// `middle` calls map_elements.
template <class Middle> INLINE void map_box(Box box, Middle middle) {
  box.move(blockIdx.x, 0, box.shape().cuts);
  load_inputs(box);
  middle(box);
  if (box.shape().direct) return;
  __syncthreads();
  EACH_OPERAND(i) if (i < OUTPUTS) store_rows(box, i);
}

} // namespace ptxvm
