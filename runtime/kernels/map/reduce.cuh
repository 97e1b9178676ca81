// A reduction as a box kernel. A block takes one box of the outputs, and its share of the boxes
// along the reduced axes. Where several blocks share an output, they join their cells as a cluster,
// or a second kernel does. Nothing is atomic, so the order of the arithmetic is the plan's alone.
#pragma once

#include "geometry.h"
#include "march.cuh"
#include "reducers.cuh"

namespace ptxvm {

#define EACH_COLUMN(i) _Pragma("unroll") for (int i = 0; i < ABREAST; i++)

// Whether a march is so short that starting it is most of the work.
__device__ constexpr bool short_marches() {
#ifdef FORM
  return fixed_form.shape.alone && fixed_form.shape.march_extent <= 8;
#else
  return false;
#endif
}

// The last operand is the index that argmin and argmax give, if it is one of them.
template <class Op, class Out> struct Reduction {
  using Cell = typename Op::Cell;
  static_assert(sizeof(Cell) == CELL_BYTES, "the planner has the wrong size");
  static constexpr int INDEX = OPERANDS - 1;

  Cell *scratch, *carry;
  reduce_part part;

  // Calls visit(place) for each of this thread's places in the slab, or the first of those abreast.
  template <class Visit> INLINE static void each_place(const Box &box, Visit visit) {
#pragma unroll(short_marches() ? 4 : 1)
    for (u32 round = 0; round < box.shape().slab.total; round += BOX_THREADS * ABREAST) {
      const u32 place = round + threadIdx.x * ABREAST;
      if (place < box.shape().slab.total) visit(place);
    }
  }

  // Calls finish(place, offset of the output, cell) for each of this thread's marches. Those that
  // are abreast go in step.
  template <class Compute, class Finish>
  INLINE void march(const Box &box, Compute compute, Finish finish) const {
    constexpr int batch = 2 * BATCH;
    each_place(box, [&](u32 place) {
      Cursor at(box, place);
      if (!at.owned || at.steps <= 0) return;
      const i64 first = part.first_index + at.offsets[INDEX], output = at.offsets[0];
      typename Op::Local locals[ABREAST];
      EACH_COLUMN(column) locals[column] = Op::start();
      int step = 0;
      auto take = [&](int count) {
#pragma unroll
        for (int i = 0; i < count; i++, step++, at.advance(1)) EACH_COLUMN(column)
        locals[column] = Op::add(locals[column], compute(at.beside(column)), step);
      };
#pragma unroll 1
      for (; at.steps >= batch; at.seal()) take(batch);
      if (batch > 8 && at.steps >= 8) take(8);
      if (at.steps >= 4) take(4);
      if (at.steps >= 2) take(2);
      if (at.steps >= 1) take(1);
      EACH_COLUMN(column)
      finish(place + column, output, Op::to_cell(locals[column], first, at.hop(INDEX)));
    });
  }

  // Joins `count` cells, `stride` apart, into the first, four at a time. Every thread takes part,
  // and `each` calls its argument with a cell and that cell's number among its partners.
  template <class Each> INLINE static void join_cells(int count, int stride, Each each) {
#pragma unroll 1
    while (count > 1) {
      const int quarter = (count + 3) / 4;
      each([&](Cell *cell, int number) {
        if (number >= quarter) return;
        Cell joined = *cell;
#pragma unroll
        for (int i = 1; i < 4; i++)
          if (number + i * quarter < count) joined = Op::join(joined, cell[i * quarter * stride]);
        *cell = joined;
      });
      count = quarter;
      __syncthreads();
    }
  }

  INLINE void deliver_numbered(const Box &box, u32 output, Cell cell) const {
    i64 offset = box.origins[0];
    if (!box.walk<false>(box.shape().outputs, output,
                         [&](int axis, u32 step) { offset += u64(step) * box.stride(0, axis); }))
      deliver(box, offset, cell);
  }

  INLINE void deliver(const Box &box, i64 offset, Cell cell) const {
    if (part.has_earlier) cell = Op::join(carry[u64(offset) / sizeof(Out)], cell);
    if (part.has_later) {
      carry[u64(offset) / sizeof(Out)] = cell;
      return;
    }
    using Bits = Piece<sizeof(Out)>;
    const Bits bits = bits_as<Bits>(narrowed<Out>(Op::result(cell, part.count)));
    char *to = box.data[0] + offset;
    if (reinterpret_cast<u64>(to) % sizeof bits == 0)
      *reinterpret_cast<Bits *>(to) = bits;
    else
      store_bytewise(to, bits);
  }

  template <class Bits> INLINE static void store_bytewise(char *to, Bits bits) {
    u64 halves[2] = {};
    memcpy(halves, &bits, sizeof bits);
#pragma unroll 1
    for (int i = 0; i < sizeof bits; i++) to[i] = (i < 8 ? halves[0] : halves[1]) >> i % 8 * 8;
  }

  template <class Compute> INLINE void reduce(Box box, Compute compute) const {
    const box_shape &shape = box.shape();
    const box_grid &grid = box.plan.grid;
    Cell *cells = reinterpret_cast<Cell *>(in_shared(first_place() + shape.cells));
    __builtin_assume(threadIdx.x < BOX_THREADS);
    u32 split = 0, kept = blockIdx.x;
    if (shape.cuts > shape.kept_cuts) {
      const u32 low = grid.clustered ? grid.splits : grid.kept_boxes, high = blockIdx.x / low;
      kept = grid.clustered ? high : blockIdx.x - high * low;
      split = grid.clustered ? blockIdx.x - high * low : high;
    }
    box.move(kept, 0, shape.kept_cuts);
    each_place(box, [&](u32 place) {
      if (!shape.alone) EACH_COLUMN(column) cells[place + column] = Op::empty();
    });
#pragma unroll 1
    for (u32 number = split; number < grid.reduced_boxes; number += grid.splits) {
      Box here = box;
      here.move(number, shape.kept_cuts, shape.cuts);
      if (!STREAMS) load_inputs(here);
      march(here, compute, [&](u32 place, i64 output, Cell cell) {
        if (shape.alone)
          deliver(here, output, cell);
        else
          cells[place] = Op::join(cells[place], cell);
      });
      if (shape.alone) return;
      // Streaming needs no barrier, but over a long time it keeps the warps on the same rows.
      if (!STREAMS || !grid.clustered) __syncthreads();
    }
    __syncthreads();

    const int outputs = shape.outputs.total;
    join_cells(shape.partners, shape.partners_first ? 1 : outputs, [&](auto visit) {
#pragma unroll 1
      for (u32 place = threadIdx.x; place < shape.slab.total; place += BOX_THREADS) {
        const u32 high = quotient(place, shape.low_digits);
        visit(cells + place, shape.partners_first ? place - high * shape.partners : high);
      }
    });
    if (shape.cuts > shape.kept_cuts && grid.clustered) return join_cluster(box, cells, split);
#pragma unroll 1
    for (u32 output = threadIdx.x; output < outputs; output += BOX_THREADS) {
      const Cell cell = cells[output * (shape.partners_first ? shape.partners : 1)];
      if (grid.splits > 1)
        scratch[u64(blockIdx.x) * outputs + output] = cell;
      else
        deliver_numbered(box, output, cell);
    }
  }

  // The first block reads the others' cells, and they stay until it has.
  INLINE void join_cluster(const Box &box, Cell *cells, u32 split) const {
#if __CUDA_ARCH__ >= 900
    const box_shape &shape = box.shape();
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
#pragma unroll 1
    for (u32 output = threadIdx.x; split == 0 && output < shape.outputs.total;
         output += BOX_THREADS) {
      Cell *own = cells + output * (shape.partners_first ? shape.partners : 1);
      Cell joined = Op::empty();
#pragma unroll(SPECIALISED ? BOX_MOST_CLUSTER : 1)
      for (u32 other = 0; other < BOX_MOST_CLUSTER; other++)
        if (other < box.plan.grid.splits)
          joined = Op::join(joined, *static_cast<Cell *>(__cluster_map_shared_rank(own, other)));
      deliver_numbered(box, output, joined);
    }
    __cluster_barrier_arrive_relaxed(); // Any other would wait for the results to reach memory.
    __cluster_barrier_wait();
#endif
  }

  // A block takes `lanes` outputs, and its threads share each one's splits.
  INLINE void join_splits(Box box) const {
    const box_grid &grid = box.plan.grid;
    const u32 outputs = box.shape().outputs.total, total = grid.kept_boxes * outputs;
    const u32 groups = BOX_JOINING_THREADS / grid.lanes, group = threadIdx.x / grid.lanes;
    const u32 number = blockIdx.x * grid.lanes + threadIdx.x % grid.lanes;
    Cell joined = Op::empty();
#pragma unroll 8
    for (u32 split = number < total ? group : grid.splits; split < grid.splits; split += groups)
      joined = Op::join(joined, scratch[u64(split) * total + number]);
    Cell *cell = reinterpret_cast<Cell *>(in_shared(first_place())) + threadIdx.x;
    *cell = joined;
    __syncthreads();
    join_cells(groups, grid.lanes, [&](auto visit) { visit(cell, group); });
    if (group > 0 || number >= total) return;
    box.move(number / outputs, 0, box.shape().kept_cuts);
    deliver_numbered(box, number % outputs, *cell);
  }
};

} // namespace ptxvm
