// The tiled permute: a block moves one box of the array through shared memory.
//
// Each side (source, target) sees the box as rows, each a contiguous run of bytes that may span
// several axes. Shared memory holds the source's rows, each at an address congruent to its global
// one modulo 16, so aligned 16-byte copies fill it however the rows are aligned, and an element's
// place is still linear in its coordinates. The target's rows are gathered from there into aligned
// 16-byte stores. Only the ends of a run move element by element.
//
// The host puts arguments.h and these macros ahead of this file (see specialise.c):
//   ELEMENT_BYTES, THREADS, RESIDENT_BLOCKS
//   SOURCE, TARGET  initialisers of Side
//   DIGITS          of the block's index
//   CUT_TILES       the tile's extent along each cut axis, or 0
//   OFFSET_TYPE     int, or long long
//   HALO            steps loaded past the target's run, so that tiles share no sector; or 0
//   SKEW, ROTATE    the two remedies for bank conflicts, besides padding
//   ASYNC           whether to load with cp.async, where the GPU has it
//   ARGUMENTS       if defined, the initialiser of what would be the kernel's third parameter

#include "walk.cuh"

#include "load.cuh"
#include "store.cuh"

__device__ __forceinline__ void move_block(byte *target, const byte *source,
                                           const permute_arguments &arguments) {
  extern __shared__ uint4 shared[];
  __builtin_assume(threadIdx.x < THREADS);
  long long source_origin = 0, target_origin = 0;
  unsigned index = blockIdx.x, along[PERMUTE_MAX_CUTS] = {};
#pragma unroll
  for (int i = 0; i < DIGITS; i++) {
    const permute_digit &digit = arguments.digit[i];
    const unsigned step = i + 1 < DIGITS ? take_digit(index, digit.base) : index;
    source_origin += step * digit.source_step;
    target_origin += step * digit.target_step;
#pragma unroll
    for (int cut = 0; cut < PERMUTE_MAX_CUTS; cut++) along[cut] += step * digit.cut_step[cut];
  }

#ifdef ARGUMENTS
  // With only one term added to each, the two addresses compile to uniform constants, and the
  // kernel reaches its first load in fewer instructions.
  Tile tile = {source, target, {(offset_t)source_origin, (offset_t)target_origin}};
#else
  Tile tile = {source + source_origin, target + target_origin};
#endif
  tile.shared =
      (int)__cvta_generic_to_shared(shared) + misalignment<Source>(tile.source, tile.start[0]);
  constexpr int cut_tile[PERMUTE_MAX_CUTS] = CUT_TILES;
#pragma unroll
  for (int cut = 0; cut < PERMUTE_MAX_CUTS; cut++) {
    if (cut_tile[cut] == 0) continue;
    long long remaining = arguments.cut_extent[cut] - (long long)along[cut] * cut_tile[cut];
    if (remaining <= 0) return; // the order's groups need not divide the axis
    tile.before[cut] = along[cut] > 0;
    tile.remaining[cut] = (int)min(remaining, 1ll << 30);
  }

  if constexpr (Source::side().grain)
    load_vectors(tile, arguments, source_origin);
  else
    load_elements(tile, arguments.source_stride);
  finish_copies();
  if constexpr (Target::side().grain)
    store_vectors(tile, arguments.target_stride);
  else
    store_elements(tile, arguments.target_stride);
}

#ifdef ARGUMENTS
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    permute_tiles(byte *target, const byte *source) {
  constexpr permute_arguments arguments = ARGUMENTS;
  move_block(target, source, arguments);
}
#else
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    permute_tiles(byte *target, const byte *source, const permute_arguments arguments) {
  move_block(target, source, arguments);
}
#endif
