// Moves a box's rows between global and shared memory.
#pragma once

#include "box.cuh"

namespace ptxvm {

constexpr int VECTOR = BOX_VECTOR_BYTES, SECTOR = BOX_SECTOR_BYTES;

struct Row {
  i64 offset;
  int place;
  bool owned;
};

template <bool Hot> INLINE Row find_row(const Box &box, int operand, u32 number) {
  const box_stage &stage = box.stage(operand);
  const box_reach &reach = box.plan.reaches[operand];
  i64 offset = box.origins[operand] + stage.first;
  int place = box.place(operand) + stage.first;
  u32 overlapped = 0;
  for_each_digit<Hot>(stage.rows, number, [&](int digit, u32 step) {
    offset += u64(step) * reach.row_strides[digit];
    place += step * stage.row_pitches[digit];
    if (step < reach.row_overlaps[digit]) overlapped |= stage.row_bits[digit];
  });
  return {offset, place, !(overlapped & box.last)};
}

// Calls visit(offset, place, lane) for each row of an operand that this thread has a share in.
template <int Unroll, class Visit>
INLINE void for_each_row(const Box &box, int operand, Visit visit) {
  const box_stage &stage = box.stage(operand);
  const int slots = stage.rows.total * stage.lanes.radix;
#pragma unroll(SPECIALISED ? Unroll : 1)
  for (int round = 0; round < slots; round += box.shape().threads) {
    const u32 slot = round + threadIdx.x;
    if (slot >= slots) break;
    const u32 number = SPECIALISED && stage.rows.total == 1 ? 0 : quotient(slot, stage.lanes);
    const Row row = find_row<(Unroll > 1)>(box, operand, number);
    if (row.owned) visit(row.offset, row.place, int(slot - number * stage.lanes.radix));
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

template <int Hint> INLINE void start_copy(int place, const char *from, bool wanted = true) {
#if __CUDA_ARCH__ >= 800
#define COPY(how)                                                                                  \
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async." how " [%0], [%1], 16; }"       \
               :                                                                                   \
               : "r"(place), "l"(from), "r"(int(wanted)))
  if (Hint == BOX_NO_HINT) COPY("cg.shared.global");
  if (Hint == BOX_FETCH_128) COPY("cg.shared.global.L2::128B");
  if (Hint == BOX_FETCH_256) COPY("cg.shared.global.L2::256B");
  if (Hint == BOX_KEEP_NEAR) COPY("ca.shared.global");
#undef COPY
#else
  if (wanted) *reinterpret_cast<uint4 *>(in_shared(place)) = *reinterpret_cast<const uint4 *>(from);
#endif
}

INLINE void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

// A general kernel's lanes take a row in several passes, which should not share sectors.
template <int Hint>
INLINE void load_row(const box_stage &stage, const char *row, int place, int lane) {
  const int lead = SPECIALISED ? place & VECTOR - 1 : reinterpret_cast<u64>(row) & SECTOR - 1;
  for_each_vector(stage, lane, -lead, stage.span, [&](int at) {
    if (SPECIALISED || at > -VECTOR) start_copy<Hint>(place + at, row + at);
  });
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

// Direct stores write a sector in several parts, which is slow unless L2 has the rest.
INLINE void fetch_rows(const Box &box, int operand) {
  for_each_row<1>(box, operand, [&](i64 offset, int, int lane) {
    prefetch(box.data[operand] + offset +
             min(lane * BOX_PREFETCH_BYTES, box.stage(operand).span - 1));
  });
}

// A sector that is written in part waits in L2 for the rest, and then costs as much as several
// whole ones. An atomic completes it at once, as no load does. This one changes nothing, and
// touches only a word that lies within the row.
INLINE void fetch_ends(const Box &box, int operand) {
  const int span = box.stage(operand).span, cut = box.stage(operand).cut;
  const u32 along = cut < 0 ? 0 : 1 << box.shape().cut_axes[cut];
  for_each_row<1>(box, operand, [&](i64 offset, int, int lane) {
    char *row = box.data[operand] + offset;
    const int edge = (reinterpret_cast<u64>(row) + (lane ? span : 0)) % SECTOR;
    if (lane > 1 || edge == 0 || along & (lane ? ~box.last : box.later)) return;
    const int word = lane ? span - edge % 4 - 4 : -edge & 3;
    if ((lane ? edge >= 4 : edge <= SECTOR - 4) && word >= 0 && word + 4 <= span)
      asm volatile("red.global.or.b32 [%0], 0;" : : "l"(row + word));
  });
}

INLINE void load_inputs(const Box &box) {
  EACH_OPERAND(i) if (i >= OUTPUTS) load_rows(box, i);
  EACH_OPERAND(i) if (i < OUTPUTS && box.stage(i).method == BOX_DIRECT) fetch_rows(box, i);
  finish_copies();
  EACH_OPERAND(i) if (i < OUTPUTS && box.stage(i).hint == BOX_FETCH_ENDS) fetch_ends(box, i);
}

// Copies the part of an aligned vector that lies after `edge`, or else before it. Each bit of the
// part's length is one aligned piece.
INLINE void copy_part(char *to, const char *from, int edge, bool after) {
  const int mark = edge - after, length = after ? -edge : edge;
  const auto piece = [&](auto bits) {
    using Bits = decltype(bits);
    constexpr int size = sizeof bits;
    const u32 at = mark & -size ^ size;
    if (length & size)
      *reinterpret_cast<Bits *>(to + at) = *reinterpret_cast<const Bits *>(from + at);
  };
  piece(u8()), piece(u16()), piece(u32()), piece(u64());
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

// Stores the sectors that rows share with gaps. Each store to one is slow, so a warp writes all of
// its bytes at once. These rows are whole, and need no window.
INLINE void store_ends(const Box &box, int operand) {
  const box_stage &stage = box.stage(operand);
  const int threads = box.shape().threads, lane = threadIdx.x % 32;
#pragma unroll 1
  for (int first = threadIdx.x / 32; first < stage.rows.total; first += threads) {
    const int number = first + lane * (threads / 32);
    const Row own = find_row<false>(box, operand, min(number, stage.rows.total - 1));
    for (u32 left = __ballot_sync(~0, own.owned && number < stage.rows.total); left;) {
      const int finder = 31 - __clz(left);
      left ^= 1u << finder;
      char *to = box.data[operand] + __shfl_sync(~0, own.offset, finder);
      const char *from = in_shared(__shfl_sync(~0, own.place, finder));
      const int head = -reinterpret_cast<u64>(to) & SECTOR - 1;
      const int tail = head + (stage.span - head & -SECTOR);
      if (lane < min(head, stage.span)) to[lane] = from[lane];
      if (tail >= head && tail + lane < stage.span) to[tail + lane] = from[tail + lane];
    }
  }
}

// A row's vectors are counted from a sector's start, so that one instruction writes both halves.
INLINE void store_rows(const Box &box, int operand) {
  const box_stage &stage = box.stage(operand);
  char *data = box.data[operand];
  if (stage.method == BOX_BYTES)
    return for_each_row<1>(box, operand, [&](i64 offset, int place, int) {
      copy_bytes(data + offset, in_shared(place), 0, stage.span);
    });
  const Window window(box, operand);
  const bool ends_apart = SPECIALISED && stage.hint == BOX_FETCH_ENDS && stage.cut < 0;
  for_each_row<2>(box, operand, [&](i64 offset, int place, int lane) {
    const int phase = reinterpret_cast<u64>(data + offset) & SECTOR - 1;
    char *to = data + offset - phase;
    const char *from = in_shared(place - phase);
    const int low = phase + window.low + window.low_mask & ~window.low_mask;
    const int high = phase + window.high + window.high_mask & ~window.high_mask;
    const int start = ends_apart ? low + SECTOR - 1 & -SECTOR : low;
    for_each_vector(
        stage, lane, start & -SECTOR, high & (ends_apart ? -SECTOR : -VECTOR), [&](int at) {
          if (at >= start)
            *reinterpret_cast<uint4 *>(to + at) = *reinterpret_cast<const uint4 *>(from + at);
        });
    if ((low | high) % VECTOR == 0 || lane > 1 || ends_apart) return;
    if ((low + VECTOR - 1 & -VECTOR) <= high)
      copy_part(to, from, lane ? high : low, lane == 0);
    else if (lane == 0)
      copy_bytes(to, from, low, high);
  });
  if (ends_apart) store_ends(box, operand);
}

} // namespace ptxvm
