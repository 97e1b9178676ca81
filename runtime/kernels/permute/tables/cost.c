// A model of the time of tables.cu. It only ranks plans: any plan gives the right result.
#include "runtime/kernels/permute/tables/cost.h"

#include <math.h>
#include <string.h>

#include "base/macros.h"
#include "runtime/kernels/permute/cost.h"

enum {
  WARP = 32,
  MOST_CACHED_BYTES = 32 << 20,
  NEAR_BYTES = 8000000,
  FAR_BYTES = 16000000,
  ENOUGH_IN_FLIGHT = 65536
};

// A copy within L2 takes so many microseconds, and one more for so many bytes.
#define COPY_START 4.7
#define COPY_RATE 2.2e6

static const double stream_weights[STREAM_TERMS] = {
    [STREAM_SOURCE_ROWS] = 6.38,
    [STREAM_LOOSE_ENDS] = 34.7,
    [STREAM_HALO] = 0.0926,
    [STREAM_STORES] = 2.31,
    [STREAM_ISSUE] = 0.0713,
    [STREAM_ISSUE_PER_THREAD] = 0.00935,
    [STREAM_SERIAL_GATHERS] = 0.00204,
    [STREAM_BANKS] = 0.0241,
    [STREAM_BANKS_PER_BLOCK] = 0.181,
    [STREAM_BANKS_OVER] = 0.6, // not fitted: such plans are too slow to be sampled
    [STREAM_STARVATION] = 0.131,
    [STREAM_RESIDENT_KIB] = 0.000402,
    [STREAM_NEAR_SOURCE_RUNS] = 5.07,
    [STREAM_NEAR_SCATTER] = 0.856,
    [STREAM_FAR_HALO] = 0.16,
    [STREAM_FAR_SOURCE_ENDS] = 13.9,
    [STREAM_FAR_TARGET_ENDS] = 155,
};

static const double cached_weights[CACHED_TERMS] = {
    [CACHED_LISTS] = 7.98e-05,       [CACHED_LOADS] = 4e-05,
    [CACHED_GATHERS] = 4.15e-05,     [CACHED_ENDS] = 8.53e-05,
    [CACHED_STARTS] = 8.31e-05,      [CACHED_BANKS] = 0.000152,
    [CACHED_SERIAL_STORES] = 0.0523, [CACHED_SERIAL_DIGITS] = 0.0332,
    [CACHED_FIRST_BYTES] = 8.2e-06,  [CACHED_SOURCE_ROWS] = 3.51e-06,
    [CACHED_LOOSE_ENDS] = 5.69e-06,  [CACHED_HALO] = 1.33e-07,
    [CACHED_STORES] = 2.27e-06,
};

// One block's work.
typedef struct {
  double bytes, resident;
  double lists, loads, gathers, ends,
      starts;                           // a warp's instructions, counted from the machine code
  double serial_gathers, serial_digits; // of the busiest thread
  double bank_passes;
  double source_rows, loose_ends, halo, stores; // for each byte
} block_work;

static block_work count_work(const table_tile *tile, const permute_problem *problem,
                             const permute_device *device) {
  const table_side *source = &tile->side[PERMUTE_SOURCE], *target = &tile->side[PERMUTE_TARGET];
  const int per_unit = table_per_unit(problem), unit = per_unit * problem->element_bytes;
  const int rows = target->reach_rows * tile->folds, fold = table_fold_bytes(tile);
  const int passes = (fold - 1) / (tile->lanes * unit) + 1;
  const double warps = (double)rows * tile->lanes / WARP;
  const double loose =
      tile->is_ragged / (tile->halo_bytes ? (double)tile->parts[PERMUTE_TARGET] : 1);
  const int width = (int)min_u64(tile->lanes, WARP);
  const double warp_passes = (int)((fold - 1U) / (width * unit) + 1) * (double)width / WARP;
  const int turns = (rows * tile->lanes - 1) / tile->threads + 1;
  const double row_work = 26 + passes * (10 + 3 * per_unit);
  block_work work = {
      .bytes = (double)permute_total_bytes(problem) / (double)table_blocks(tile),
      .resident = permute_blocks_that_fit(tile->threads, tile->shared_bytes, device),
      .loads = source->reach_rows * tile->vectors * 24.0 / WARP,
      .gathers = warps * row_work,
      .serial_gathers = turns * row_work,
      .ends = loose * rows * 35 / problem->element_bytes,
      .starts = tile->threads * 110.0 / WARP,
      .bank_passes = rows * warp_passes * per_unit * unit / 4 * tile->bank_passes,
      .source_rows = (double)tile->parts[PERMUTE_SOURCE] / (double)source->run_bytes,
      .loose_ends = loose * (double)tile->parts[PERMUTE_TARGET] / (double)target->run_bytes,
      .halo = (double)source->reach_rows * source->reach_bytes / ((double)rows * fold) - 1,
      .stores = 1.0 / (width * unit)};
  const int entries[] = {source->reach_rows, rows, table_columns(problem, tile)};
  const int digits[] = {problem->rank - tile->run[PERMUTE_SOURCE].axes,
                        problem->rank - tile->run[PERMUTE_TARGET].axes + 1,
                        tile->run[PERMUTE_TARGET].whole_axes};
  for (size_t i = 0; i < COUNT_OF(entries); i++) {
    work.lists += entries[i] * (3 + digits[i]) * 18.0 / WARP;
    work.serial_digits += (int)((entries[i] - 1U) / tile->threads + 1) * (2 + digits[i]);
  }
  return work;
}

// For each byte, the ends of a side's runs that L2 has dropped by the time that the next run comes.
static double count_far_ends(const table_tile *tile, const permute_problem *problem,
                             const block_work *work, permute_side side) {
  const permute_side other = table_other_side(side);
  const int next = tile->run[side].next_axis;
  if (next < 0 || !(tile->run[other].mask >> next & 1)) return 0;
  const double tiles = (double)problem->axis[next].stride[other] / tile->side[other].part_bytes *
                       (tile->lead == side ? (double)tile->parts[side] : 1);
  return fmin(1, tiles * work->bytes / FAR_BYTES) / (double)tile->side[side].run_bytes;
}

static void find_stream_terms(const table_tile *tile, const permute_problem *problem,
                              const block_work *work, double *terms) {
  // The tiles along each side's run that are near each other in time.
  const permute_side lead = tile->lead, other = table_other_side(lead);
  const double window = NEAR_BYTES / work->bytes;
  double near[PERMUTE_SIDES];
  near[lead] = near[other] = fmin((double)tile->parts[lead], window);
  if (!tile->is_joint) near[other] = fmin((double)tile->parts[other], window / near[lead]);
  const double issue =
      2 * (work->lists + work->loads + work->gathers + work->ends + work->starts) / work->bytes;
  const double per_thread = issue * 2048 / (work->resident * tile->threads);
  const double banks = 8 * work->bank_passes / work->bytes;
  terms[STREAM_SOURCE_ROWS] = work->source_rows;
  terms[STREAM_LOOSE_ENDS] = work->loose_ends;
  terms[STREAM_HALO] = work->halo;
  terms[STREAM_STORES] = work->stores;
  terms[STREAM_ISSUE] = issue * issue;
  terms[STREAM_ISSUE_PER_THREAD] = per_thread * per_thread;
  const double serial = 128 * work->serial_gathers / (work->resident * work->bytes);
  terms[STREAM_SERIAL_GATHERS] = serial * serial;
  terms[STREAM_BANKS] = banks * banks;
  terms[STREAM_BANKS_PER_BLOCK] = banks / work->resident;
  terms[STREAM_BANKS_OVER] = fmax(0, banks - 1);
  terms[STREAM_STARVATION] = fmax(0, ENOUGH_IN_FLIGHT / (work->resident * work->bytes) - 1);
  terms[STREAM_RESIDENT_KIB] = work->resident * work->bytes / 1024;
  terms[STREAM_NEAR_SOURCE_RUNS] = work->source_rows / near[PERMUTE_SOURCE];
  terms[STREAM_NEAR_SCATTER] =
      1 / sqrt(near[PERMUTE_TARGET] * tile->side[PERMUTE_TARGET].part_bytes);
  terms[STREAM_FAR_HALO] = work->halo / near[PERMUTE_TARGET];
  terms[STREAM_FAR_SOURCE_ENDS] = count_far_ends(tile, problem, work, PERMUTE_SOURCE);
  terms[STREAM_FAR_TARGET_ENDS] =
      tile->is_ragged ? count_far_ends(tile, problem, work, PERMUTE_TARGET) : 0;
}

static void find_cached_terms(const table_tile *tile, const block_work *work, double bytes,
                              const permute_device *device, double *terms) {
  const double blocks = ceil(bytes / work->bytes / device->multiprocessors - 1e-6);
  terms[CACHED_LISTS] = blocks * work->lists;
  terms[CACHED_LOADS] = blocks * work->loads;
  terms[CACHED_GATHERS] = blocks * work->gathers;
  terms[CACHED_ENDS] = blocks * work->ends;
  terms[CACHED_STARTS] = blocks * work->starts;
  terms[CACHED_BANKS] = blocks * work->bank_passes;
  terms[CACHED_SERIAL_STORES] =
      ceil(blocks / work->resident) * (work->serial_gathers / WARP + work->ends / tile->threads);
  terms[CACHED_SERIAL_DIGITS] = work->serial_digits;
  terms[CACHED_FIRST_BYTES] = fmin(blocks, work->resident) * work->bytes;
  terms[CACHED_SOURCE_ROWS] = bytes * work->source_rows;
  terms[CACHED_LOOSE_ENDS] = bytes * work->loose_ends;
  terms[CACHED_HALO] = bytes * work->halo;
  terms[CACHED_STORES] = bytes * work->stores;
  const double per_copy = 1 / (COPY_START + bytes / COPY_RATE);
  for (int i = 0; i < CACHED_TERMS; i++) terms[i] *= per_copy;
}

bool table_is_cached(const permute_problem *problem) {
  return permute_total_bytes(problem) <= MOST_CACHED_BYTES;
}

double table_cost(const table_tile *tile, const permute_problem *problem,
                  const permute_device *device, double terms[TABLE_TERMS]) {
  const block_work work = count_work(tile, problem, device);
  memset(terms, 0, TABLE_TERMS * sizeof *terms);
  if (!table_is_cached(problem)) {
    find_stream_terms(tile, problem, &work, terms);
    return permute_weighted_sum(terms, stream_weights, STREAM_TERMS);
  }
  terms += STREAM_TERMS;
  find_cached_terms(tile, &work, (double)permute_total_bytes(problem), device, terms);
  return permute_weighted_sum(terms, cached_weights, CACHED_TERMS);
}
