// The general kernel for a permute with runs on both sides. A block lists its tile's rows and
// columns in shared memory, a thread for each, and then an element costs a look-up and no division.
// So a tile may cut a run anywhere, however many axes that spans. The host puts arguments.h ahead.
#include "rows.cuh"

namespace ptxvm {

struct alignas(TABLE_ENTRY_BYTES) SourceRow {
  i64 offset;       // Of its first vector, ...
  u16 place, bytes; // ... which goes here.
  int start;        // The place of its first byte.
};

struct alignas(TABLE_ENTRY_BYTES) TargetRow {
  i64 offset;        // Of its first whole sector, ...
  u16 column, bytes; // ... which has this entry among the columns. The bytes are whole sectors.
  u16 place;         // What it adds to each column's place.
  u8 head : 7, owns_head : 1, tail; // The bytes before and after those sectors.
};

struct Spot {
  i64 offset;
  int place;
};

// A block's part of one side.
struct Part {
  i64 along;     // Bytes from the start of each run.
  int bytes;     // That it may touch in each.
  u32 first_row; // Among all the array's.
  int rows;
};

struct TableTile {
  const table_arguments &plan;
  char *target;
  const char *source;
  Part from, to;
  int shared = first_place();

  INLINE TableTile(const table_arguments &plan, char *target, const char *source)
      : plan(plan), target(target), source(source) {
    asm("" : "+r"(shared)); // Or the compiler works it out again in each loop.
    u32 outer = blockIdx.x;
    const u32 first = take_digit(outer, plan.cuts[0]), second = take_digit(outer, plan.cuts[1]);
    const auto find = [&](const table_side &side, const table_side &other) {
      const i64 along = u64(side.cut ? second : first) * u32(side.part_bytes);
      const u32 row = (other.cut ? second : first) * side.part_rows;
      return Part{along, int(min(side.run_bytes - along, i64(side.reach_bytes))),
                  outer * side.all_rows + row, min(int(side.all_rows - row), side.reach_rows)};
    };
    from = find(plan.source, plan.target);
    to = find(plan.target, plan.source);
    to.rows *= plan.folds;
  }

  template <class T> INLINE T &at(int place) const {
    return *reinterpret_cast<T *>(in_shared(shared + place));
  }

  INLINE int halo() const { return plan.target.reach_bytes - plan.target.part_bytes; }

  INLINE Spot locate(u32 index, int first_digit, int end_digit, Spot spot) const {
#pragma unroll 1
    for (int i = first_digit; i < end_digit; i++) {
      const u32 step = take_digit(index, plan.digit[i].base);
      spot.offset += u64(step) * plan.digit[i].offset;
      spot.place += step * plan.digit[i].place;
    }
    return spot;
  }

  INLINE Spot locate_row(const table_side &side, const Part &part, int row) const {
    return locate(part.first_row + row, side.first_digit, side.end_digit, {part.along, 0});
  }

  // A vector may take in other rows' bytes, but where it would leave the array they come singly.
  INLINE void list_source_rows() const {
#pragma unroll 1
    for (int row = threadIdx.x; row < from.rows; row += blockDim.x) {
      const i64 offset = locate_row(plan.source, from, row).offset;
      const int lead = reinterpret_cast<u64>(source + offset) % VECTOR;
      const int start = (row * plan.pitch & -VECTOR) + lead;
      int first = -lead, end = (lead + from.bytes + VECTOR - 1 & -VECTOR) - lead;
      const bool early = offset + first<plan.low, late = offset + end> plan.high;
      if (early | late) {
        if (early) first += VECTOR;
        if (late) end = max(end - VECTOR, first);
        copy_bytes(&at<char>(start), source + offset, 0, min(first, from.bytes));
        copy_bytes(&at<char>(start), source + offset, max(end, 0), from.bytes);
      }
      at<SourceRow>(plan.source.table + row * TABLE_ENTRY_BYTES) = {
          offset + first, u16(start + first), u16(end - first), start};
    }
  }

  // A copy waits for the reads of shared memory before it, so they come in batches.
  INLINE void start_loads() const {
    constexpr int batch = 2;
    const u32 slots = from.rows * plan.vectors;
#pragma unroll 1
    for (u32 first = threadIdx.x; first < slots; first += batch * blockDim.x) {
      SourceRow rows[batch];
#pragma unroll
      for (int i = 0; i < batch; i++) {
        const u32 slot = first + i * blockDim.x;
        const u32 number = min(__umulhi(2 * slot, plan.magic), from.rows - 1);
        rows[i] = bits_as<SourceRow>(at<uint4>(plan.source.table + number * TABLE_ENTRY_BYTES));
        rows[i].start = (slot - number * plan.vectors) * VECTOR;
      }
#pragma unroll
      for (const SourceRow &row : rows)
        start_copy<BOX_FETCH_128>(shared + row.place + row.start,
                                  source + row.offset + u32(row.start), row.start < row.bytes);
    }
  }

  // A word of the target may start at any column. For one aligned load to find its elements'
  // places, the list has a copy that is shifted for each of them.
  INLINE int find_column(u32 bytes) const {
    const u32 in_word = bytes % TABLE_WORD_BYTES;
    return (in_word >> plan.size_shift) * plan.copy_pitch +
           (bytes - in_word >> plan.size_shift) * 2;
  }

  INLINE void list_columns() const {
    const int columns = min(to.bytes, plan.fold_bytes + halo()) >> plan.size_shift;
#pragma unroll 1
    for (int column = threadIdx.x; column < columns; column += blockDim.x) {
      const Spot spot = locate(column, plan.target.end_digit, plan.end_digit, {0, 0});
      const int place = at<SourceRow>(plan.source.table + spot.place).start + int(spot.offset);
#pragma unroll
      for (int copy = 0; copy < TABLE_WORD_BYTES; copy++)
        if (copy << plan.size_shift < TABLE_WORD_BYTES)
          at<u16>(plan.columns + copy * plan.copy_pitch + (column - copy) * 2) = place;
    }
  }

  // With a halo, a row takes every sector that starts in it, and so shares none.
  INLINE void list_target_rows() const {
    const table_side &side = plan.target;
#pragma unroll 1
    for (int row = blockDim.x - 1 - threadIdx.x; row < to.rows; row += blockDim.x) {
      u32 fold = row;
      const Spot spot = locate_row(side, to, take_digit(fold, plan.fold_rows));
      const int start = fold * plan.fold_bytes;
      const int bytes = min(max(to.bytes - start, 0), plan.fold_bytes + halo());
      const i64 offset = spot.offset + start;
      const int head = min(-u32(reinterpret_cast<u64>(target + offset)) % SECTOR, bytes);
      const int left = min(bytes - head, plan.fold_bytes - head + SECTOR - 1 & -SECTOR);
      const int place = spot.place + fold * plan.fold_place - (side.part_rows ? from.along : 0);
      at<uint4>(side.table + row * TABLE_ENTRY_BYTES) = bits_as<uint4>(
          TargetRow{offset + head, u16(find_column(head)), u16(left & -SECTOR), u16(place),
                    u8(head), !halo() || to.along + start == 0, u8(left & SECTOR - 1)});
    }
  }

  INLINE TargetRow target_row(int number) const {
    return bits_as<TargetRow>(at<uint4>(plan.target.table + number * TABLE_ENTRY_BYTES));
  }

  // A dot product with 1 and 0 picks one of two places and adds the row's, in one instruction.
  template <class T> INLINE static u32 pick(u32 places, int which, int row) {
    u32 place = row + u16(places >> 16 * which);
#if __CUDA_ARCH__ >= 610 // NVRTC 12.1 declares __dp2a_lo, but does not define it.
    asm("dp2a.lo.u32.u32 %0, %1, %2, %3;"
        : "=r"(place)
        : "r"(places), "r"(1u << 8 * which), "r"(row));
#endif
    return *reinterpret_cast<const T *>(in_shared(place));
  }

  template <int Size> INLINE auto gather(int columns, int row) const {
    if constexpr (Size == 1) {
      const uint2 places = at<uint2>(columns);
      const auto pair = [&](u32 two) {
        return __byte_perm(pick<u8>(two, 0, row), pick<u8>(two, 1, row), 0x40);
      };
      return __byte_perm(pair(places.x), pair(places.y), 0x5410);
    } else if constexpr (Size == 2) {
      const u32 places = at<u32>(columns);
      return __byte_perm(pick<u16>(places, 0, row), pick<u16>(places, 1, row), 0x5410);
    } else {
      return *reinterpret_cast<const Piece<Size> *>(in_shared(row + at<u16>(columns)));
    }
  }

  // Each store of a row's threads covers whole sectors.
  template <int Size> INLINE void store_sectors() const {
    using Unit = decltype(gather<Size>(0, 0));
    constexpr int unit = sizeof(Unit), unit_columns = unit / Size * sizeof(u16);
    const int lanes = 1 << plan.lane_shift, lane = threadIdx.x & lanes - 1;
#pragma unroll 1
    for (int number = threadIdx.x >> plan.lane_shift; number < to.rows;
         number += blockDim.x >> plan.lane_shift) {
      const TargetRow row = target_row(number);
      char *out = target + row.offset + lane * unit;
      int columns = plan.columns + row.column + lane * unit_columns;
      int left = row.bytes - lane * unit;
#pragma unroll 1
      for (; left > lanes * unit; left -= 2 * lanes * unit) {
        const Unit first = gather<Size>(columns, shared + row.place);
        const Unit second = gather<Size>(columns + lanes * unit_columns, shared + row.place);
        *reinterpret_cast<Unit *>(out) = first;
        *reinterpret_cast<Unit *>(out + u32(lanes * unit)) = second;
        out += u32(2 * lanes * unit), columns += 2 * lanes * unit_columns;
      }
      if (left > 0) *reinterpret_cast<Unit *>(out) = gather<Size>(columns, shared + row.place);
    }
  }

  // Each store to part of a sector is slow, so a row's threads write all that they have of one.
  template <int Size> INLINE void store_ends() const {
    constexpr int lanes = SECTOR / Size;
    const int lane = threadIdx.x % lanes;
#pragma unroll 1
    for (int number = threadIdx.x / lanes; number < to.rows; number += blockDim.x / lanes) {
      const TargetRow row = target_row(number);
      const auto store = [&](int column) {
        const int place = row.place + at<u16>(plan.columns + (row.head / Size + column) * 2);
        reinterpret_cast<Piece<Size> *>(target + row.offset)[column] = at<Piece<Size>>(place);
      };
      if (row.owns_head && lane * Size < row.head) store(-1 - lane);
      if (lane * Size < row.tail) store(row.bytes / Size + lane);
    }
  }

  template <int Size> INLINE void store_rows() const {
    store_sectors<Size>();
    if (plan.is_ragged && (!halo() || to.along == 0 || to.bytes < plan.target.reach_bytes))
      store_ends<Size>();
  }
};

extern "C" __global__ void __launch_bounds__(TABLE_MOST_THREADS, 3)
    permute_tables(char *target, const char *source, const __grid_constant__ table_arguments plan) {
  const TableTile tile(plan, target, source);
  tile.list_source_rows();
  __syncthreads();
  tile.start_loads();
  tile.list_columns();
  tile.list_target_rows();
  finish_copies();
  if (plan.size_shift == 0) return tile.store_rows<1>();
  if (plan.size_shift == 1) return tile.store_rows<2>();
  if (plan.size_shift == 2) return tile.store_rows<4>();
  if (plan.size_shift == 3) return tile.store_rows<8>();
  tile.store_rows<16>();
}

} // namespace ptxvm
