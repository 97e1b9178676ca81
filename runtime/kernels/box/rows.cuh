// Moves a box's rows between global and shared memory.
#pragma once

#include "box.cuh"

namespace ptxvm {

constexpr int VECTOR = BOX_VECTOR_BYTES, SECTOR = BOX_SECTOR_BYTES;

// Calls visit(offset, place, lane) for each row of an operand that this thread has a share in.
template <int Unroll, class Visit>
INLINE void for_each_row(const Box &box, int operand, Visit visit) {
  const box_stage &stage = box.stage(operand);
  const int slots = stage.rows.total * stage.lanes.radix;
  const i64 origin = box.origins[operand] + stage.first;
  const int start = box.place(operand) + stage.first;
#pragma unroll(SPECIALISED ? Unroll : 1)
  for (int round = 0; round < slots; round += BOX_THREADS) {
    const u32 slot = round + threadIdx.x;
    if (slot >= slots) break;
    const u32 row = SPECIALISED && stage.rows.total == 1 ? 0 : quotient(slot, stage.lanes);
    i64 offset = origin;
    int place = start;
    const bool owned = box.walk<(Unroll > 1)>(stage.rows, row, -1, [&](int axis, u32 step) {
      offset += u64(step) * box.stride(operand, axis);
      place += step * stage.pitches[axis];
    });
    if (owned) visit(offset, place, int(slot - row * stage.lanes.radix));
  }
}

// Calls visit(at) for a lane's vectors of a row, from `first` while they start before `end`.
template <class Visit>
INLINE void for_each_vector(const box_stage &stage, int lane, int first, int end, Visit visit) {
  int at = first + lane * VECTOR;
#pragma unroll(SPECIALISED ? 4 : 1)
  for (int pass = 0; at < end && (!SPECIALISED || pass < stage.passes); pass++) {
    visit(at);
    at += stage.lanes.radix * VECTOR;
  }
}

INLINE void copy_bytes(char *to, const char *from, int first, int end) {
#pragma unroll 1
  for (int i = first; i < end; i++) to[i] = from[i];
}

template <int Hint> INLINE void start_copy(int place, const char *from) {
#if __CUDA_ARCH__ >= 800
#define COPY(how) asm volatile("cp.async." how " [%0], [%1], 16;" : : "r"(place), "l"(from))
  if (Hint == BOX_NO_HINT) COPY("cg.shared.global");
  if (Hint == BOX_FETCH_128) COPY("cg.shared.global.L2::128B");
  if (Hint == BOX_FETCH_256) COPY("cg.shared.global.L2::256B");
  if (Hint == BOX_KEEP_NEAR) COPY("ca.shared.global");
#undef COPY
#else
  *reinterpret_cast<uint4 *>(in_shared(place)) = *reinterpret_cast<const uint4 *>(from);
#endif
}

template <int Hint>
INLINE void load_row(const box_stage &stage, const char *row, int place, int lane) {
  for_each_vector(stage, lane, -(place & VECTOR - 1), stage.span,
                  [&](int at) { start_copy<Hint>(place + at, row + at); });
}

// A vector may take in gaps and other boxes' elements, but never leaves the array.
INLINE void load_rows(const Box &box, int operand) {
  const box_stage &stage = box.stage(operand);
  const box_reach &reach = box.plan.reaches[operand];
  const char *data = box.data[operand];
  if (stage.method == BOX_UNSTAGED) return;
  const i64 origin = box.origins[operand];
  const bool whole = stage.method == BOX_VECTORS;
  if (whole && origin >= reach.inner_low && origin <= reach.inner_high)
    return for_each_row<8>(box, operand, [&](i64 offset, int place, int lane) {
      if (stage.hint == BOX_FETCH_256)
        load_row<BOX_FETCH_256>(stage, data + offset, place, lane);
      else if (stage.hint == BOX_FETCH_128)
        load_row<BOX_FETCH_128>(stage, data + offset, place, lane);
      else if (stage.hint == BOX_KEEP_NEAR)
        load_row<BOX_KEEP_NEAR>(stage, data + offset, place, lane);
      else
        load_row<BOX_NO_HINT>(stage, data + offset, place, lane);
    });
  for_each_row<1>(box, operand, [&](i64 offset, int place, int lane) {
    for_each_vector(stage, lane, whole ? -(place & VECTOR - 1) : 0, stage.span, [&](int at) {
      const int first = max(reach.low - offset - at, 0ll);
      const int end = whole ? min(reach.high - offset - at, i64(VECTOR)) : stage.span;
      if (whole && end - first == VECTOR)
        start_copy<BOX_KEEP_NEAR>(place + at, data + offset + at);
      else
        copy_bytes(in_shared(place + at), data + offset + at, first, end);
    });
  });
}

INLINE void prefetch(const char *at) { asm volatile("prefetch.global.L2 [%0];" : : "l"(at)); }

// Writing part of a sector is slow unless L2 has the rest, so those sectors are fetched ahead.
INLINE void fetch_parts(const Box &box, int operand) {
  const box_stage &stage = box.stage(operand);
  const char *data = box.data[operand];
  if (stage.method == BOX_DIRECT)
    for_each_row<1>(box, operand, [&](i64 offset, int, int lane) {
      prefetch(data + offset + min(lane * BOX_PREFETCH_BYTES, stage.span - 1));
    });
  if (stage.hint == BOX_FETCH_ENDS)
    for_each_row<1>(box, operand, [&](i64 offset, int, int lane) {
      const char *end = data + offset + (lane ? stage.span : 0);
      if (lane > 1 || reinterpret_cast<u64>(end) % SECTOR == 0) return;
      prefetch(end - lane);
    });
}

INLINE void load_inputs(const Box &box) {
  EACH_OPERAND(i) if (i >= OUTPUTS) load_rows(box, i);
  EACH_OPERAND(i) if (i < OUTPUTS) fetch_parts(box, i);
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

// Copies the bytes from `first` to `end`, which lie within one aligned vector, in the widest
// aligned pieces.
INLINE void copy_pieces(char *to, const char *from, int first, int end) {
  auto piece = [&](auto bits, bool wanted) {
    using Bits = decltype(bits);
    if (!wanted | first + int(sizeof bits) > end) return;
    *reinterpret_cast<Bits *>(to + first) = *reinterpret_cast<const Bits *>(from + first);
    first += sizeof bits;
  };
  piece(u8(), first & 1), piece(u16(), first & 2), piece(u32(), first & 4);
  piece(u64(), true), piece(u32(), true), piece(u16(), true), piece(u8(), true);
}

// The bytes of an output's rows that the box owns. With a halo it writes every sector that starts
// there, so an end that meets another box is rounded up by its mask.
struct Window {
  int low = 0, high, low_mask = 0, high_mask = 0;

  INLINE Window(const Box &box, int operand) : high(box.stage(operand).span) {
    const box_stage &stage = box.stage(operand);
    if (stage.cut < 0) return;
    const int axis = box.shape().cut_axes[stage.cut], mask = box.shape().halo ? SECTOR - 1 : 0;
    low = box.skipped(axis) * stage.pitches[axis];
    if (box.later >> axis & 1) low_mask = mask;
    if (box.last >> axis & 1) return;
    high = box.shape().steps[stage.cut] * stage.pitches[axis];
    high_mask = mask;
  }
};

// A row's vectors are counted from a sector's start, so that one instruction writes both halves.
INLINE void store_rows(const Box &box, int operand) {
  const box_stage &stage = box.stage(operand);
  char *data = box.data[operand];
  if (stage.method == BOX_BYTES)
    return for_each_row<1>(box, operand, [&](i64 offset, int place, int) {
      copy_bytes(data + offset, in_shared(place), 0, stage.span);
    });
  const Window window(box, operand);
  for_each_row<2>(box, operand, [&](i64 offset, int place, int lane) {
    const int phase = reinterpret_cast<u64>(data + offset) & SECTOR - 1;
    char *to = data + offset - phase;
    const char *from = in_shared(place - phase);
    const int low = phase + window.low + window.low_mask & ~window.low_mask;
    const int high = phase + window.high + window.high_mask & ~window.high_mask;
    for_each_vector(stage, lane, low & -SECTOR, high & -VECTOR, [&](int at) {
      if (at >= low)
        *reinterpret_cast<uint4 *>(to + at) = *reinterpret_cast<const uint4 *>(from + at);
    });
    if ((low | high) % VECTOR == 0 || lane > 1) return;
    const int middle = min(low + VECTOR - 1 & -VECTOR, high);
    copy_pieces(to, from, lane ? max(high & -VECTOR, middle) : low, lane ? high : middle);
  });
}

} // namespace ptxvm
