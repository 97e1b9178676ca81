// The computing between a box's loads and its stores, and the whole of a map.
#pragma once

#include "rows.cuh"

namespace ptxvm {

// The columns' loads are all the same, so the compiler keeps one. What is read once is marked so.
template <class T> INLINE T read_abreast(const char *at, int column, int hint) {
  constexpr int bytes = ABREAST * sizeof(T);
  u32 words[4] = {};
  if (bytes < 4 || hint == BOX_KEEP_NEAR) {
    const auto bits = *reinterpret_cast<const Piece<bytes> *>(at);
    memcpy(words, &bits, bytes);
  } else if (bytes == 4) {
    asm("ld.global.cs.u32 %0, [%1];" : "=r"(words[0]) : "l"(at));
  } else if (bytes == 8) {
    asm("ld.global.cs.v2.u32 {%0, %1}, [%2];" : "=r"(words[0]), "=r"(words[1]) : "l"(at));
  } else {
    asm("ld.global.cs.v4.u32 {%0, %1, %2, %3}, [%4];"
        : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
        : "l"(at));
  }
  if constexpr (sizeof(T) < 4)
    return bits_as<T>(words[column * sizeof(T) / 4] >> column * sizeof(T) % 4 * 8);
  T value;
  memcpy(&value, words + column * sizeof(T) / 4, sizeof value);
  return value;
}

// A thread's place on its march, in each operand. Most of it is never used, and compiles to
// nothing.
struct Cursor {
  const Box &box;
  int places[OPERANDS];
  i64 offsets[OPERANDS];
  int steps; // That are left.
  bool owned;
  int column = 0; // Among those that are abreast.

  // Starts from a place in the slab, at the first element that the box owns.
  INLINE Cursor(const Box &box, u32 index) : box(box) {
    const box_shape &shape = box.shape();
    EACH_OPERAND(i) places[i] = box.place(i), offsets[i] = box.origins[i];
    const box_digit stride = shape.march_stride;
    int start = 0;
    const u32 unowned = box.walk<true>(shape.slab, index, [&](int axis, u32 step) {
      if (axis == shape.march_axis) start = step;
      EACH_OPERAND(i) {
        places[i] += step * box.stage(i).pitches[axis];
        offsets[i] += u64(step) * box.stride(i, axis);
      }
    });
    const int spare = stride.radix - 1 - start;
    owned = !(unowned & ~(1 << shape.march_axis));
    steps = quotient(shape.march_extent + spare, stride);
    if (box.last >> shape.march_axis & 1)
      advance(quotient(box.skipped(shape.march_axis) + spare, stride));
  }

  INLINE i64 hop(int operand) const {
    return box.shape().march_stride.radix * box.stride(operand, box.shape().march_axis);
  }

  INLINE void advance(int count) {
    EACH_OPERAND(i) places[i] += count * box.stage(i).hop, offsets[i] += count * hop(i);
    steps -= count;
  }

  // Ends a turn of a loop. The compiler would otherwise keep a register for each address in it,
  // where a load's constant offset does for nothing.
  INLINE void seal() { EACH_OPERAND(i) if (SPECIALISED) asm("" : "+r"(places[i])); }

  // The same step of a column that is abreast of this one.
  INLINE Cursor beside(int number) const {
    Cursor other = *this;
    other.column = number;
    EACH_OPERAND(i) {
      if (box.stage(i).method == BOX_UNSTAGED) other.offsets[i] += number * box.stride(i, 0);
    }
    return other;
  }

  template <class T> INLINE auto read(int operand) const {
    const box_stage &stage = box.stage(operand);
    const char *at = STREAMS ? box.data[operand] + offsets[operand] : in_shared(places[operand]);
    if constexpr (STREAMS && ABREAST * sizeof(T) <= VECTOR)
      if (stage.method == BOX_STREAMED) return widen(read_abreast<T>(at, column, stage.hint));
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
  for (u32 index = threadIdx.x; index < box.shape().slab.total; index += box.shape().threads) {
    Cursor at(box, index);
    if (!at.owned) continue;
#pragma unroll 1
    for (; at.steps >= Batch; at.seal()) map_batch<Direct, Batch>(at, compute);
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
  if (SPECIALISED) __builtin_assume(threadIdx.x < box.shape().threads);
  box.move(blockIdx.x, 0, box.shape().cuts);
  load_inputs(box);
  middle(box);
  if (box.shape().direct) return;
  __syncthreads();
  EACH_OPERAND(i) if (i < OUTPUTS) store_rows(box, i);
}

} // namespace ptxvm
