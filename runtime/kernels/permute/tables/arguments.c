// Writes the arguments of tables.cu for a tile, and lays it out in shared memory.
#include <math.h>

#include "base/macros.h"
#include "runtime/kernels/permute/tables/plan.h"

enum { VECTOR = PERMUTE_VECTOR_BYTES, WARP = 32, BANKS = 32 };

static void add_digit(table_arguments *arguments, int64_t radix, int64_t offset, int64_t place) {
  arguments->digit[arguments->end_digit++] =
      (table_digit){offset, (int)place, permute_make_radix(radix)};
}

// Lists the axes that are in neither run. Those along which a run goes on come first, the shorter
// before the longer, since neighbours there share lines.
static int list_outer_axes(const permute_problem *problem, const table_tile *tile, int *axes) {
  const int one = tile->run[PERMUTE_SOURCE].next_axis, other = tile->run[PERMUTE_TARGET].next_axis;
  const bool swaps =
      one >= 0 && other >= 0 && problem->axis[other].extent < problem->axis[one].extent;
  int order[PERMUTE_SIDES + PERMUTE_MAX_AXES] = {swaps ? other : one, swaps ? one : other};
  for (int axis = 0; axis < problem->rank; axis++) order[PERMUTE_SIDES + axis] = axis;
  unsigned taken = tile->run[PERMUTE_SOURCE].mask | tile->run[PERMUTE_TARGET].mask;
  int count = 0;
  for (int i = 0; i < PERMUTE_SIDES + problem->rank; i++) {
    if (order[i] < 0 || taken >> order[i] & 1) continue;
    taken |= 1U << order[i];
    axes[count++] = order[i];
  }
  return count;
}

// Rows are numbered along the other side's run, and then along the axes that are in neither. A
// target row's place is where it starts in the source's run.
static void number_rows(table_arguments *arguments, const permute_problem *problem,
                        const table_tile *tile, permute_side side, table_side *rows) {
  const table_run *other = &tile->run[table_other_side(side)];
  *rows = tile->side[side];
  rows->cut = !tile->is_joint && side != tile->lead;
  rows->first_digit = arguments->end_digit;
  for (int i = 0; i < other->axes; i++) {
    const permute_axis *axis = &problem->axis[other->axis[i]];
    if (!(tile->run[side].mask >> other->axis[i] & 1))
      add_digit(arguments, axis->extent, axis->stride[side], axis->stride[PERMUTE_SOURCE]);
  }
  int outer[PERMUTE_MAX_AXES];
  for (int i = 0, count = list_outer_axes(problem, tile, outer); i < count; i++)
    add_digit(arguments, problem->axis[outer[i]].extent, problem->axis[outer[i]].stride[side], 0);
  rows->end_digit = arguments->end_digit;
}

// A column is at an offset in one of the source's rows, and its place is that row's in their list.
static void number_columns(table_arguments *arguments, const permute_problem *problem,
                           const table_tile *tile) {
  const table_run *run = &tile->run[PERMUTE_TARGET];
  int64_t entries = TABLE_ENTRY_BYTES;
  for (int i = 0; i < run->axes && i <= run->whole_axes; i++) {
    const permute_axis *axis = &problem->axis[run->axis[i]];
    const int64_t radix = i < run->whole_axes ? axis->extent : TABLE_MOST_COLUMNS;
    if (tile->run[PERMUTE_SOURCE].mask >> run->axis[i] & 1) {
      add_digit(arguments, radix, axis->stride[PERMUTE_SOURCE], 0);
    } else {
      add_digit(arguments, radix, 0, entries);
      entries *= radix;
    }
  }
}

typedef struct {
  unsigned offset, place;
} spot;

// As the kernel's, but for the offset's high bits.
static spot locate(const table_arguments *arguments, unsigned index, int first, int end) {
  spot found = {0};
  for (int i = first; index && i < end; i++) {
    const table_digit *digit = &arguments->digit[i];
    const unsigned step = index % digit->base.radix;
    found.offset += step * (unsigned)digit->offset;
    found.place += step * (unsigned)digit->place;
    index /= digit->base.radix;
  }
  return found;
}

// The lanes of a warp that shared memory serves at once, in one of the first tile's gathers.
typedef struct {
  int count, shift; // the logarithm of a bank's width, as an element of this size sees it
  unsigned rows[WARP], offsets[WARP];
} gather;

static void find_gather(gather *warp, unsigned sample, const table_arguments *arguments,
                        const permute_problem *problem, const table_tile *tile) {
  const table_side *source = &arguments->source, *target = &arguments->target;
  const unsigned size = (unsigned)problem->element_bytes, per_unit = table_per_unit(problem);
  const unsigned columns = table_columns(problem, tile), rows = target->reach_rows;
  warp->count = 0;
  warp->shift = __builtin_ctz(size * per_unit);
  for (unsigned first = 0; first < BANKS * 4U >> warp->shift; first += tile->lanes) {
    const unsigned number = first / tile->lanes + sample * rows * tile->folds / 3,
                   fold = number / rows;
    const spot row = locate(arguments, number % rows, target->first_digit, target->end_digit);
    const unsigned head = -(row.offset + fold * arguments->fold_bytes) % PERMUTE_SECTOR_BYTES;
    for (unsigned lane = first,
                  at = (head + sample * (arguments->fold_bytes / 2 & -PERMUTE_SECTOR_BYTES)) / size;
         lane < min_u64(first + tile->lanes, BANKS * 4U >> warp->shift) && at < columns;
         lane++, at += per_unit) {
      const spot column = locate(arguments, at, target->end_digit, arguments->end_digit);
      const unsigned from = warp->rows[warp->count] = column.place / TABLE_ENTRY_BYTES;
      warp->offsets[warp->count++] =
          row.place + fold * arguments->fold_place + column.offset +
          locate(arguments, from, source->first_digit, source->end_digit).offset % VECTOR;
    }
  }
}

// The lanes that clash count for a little, since other warps may have less luck.
static double count_passes(const gather *warp, unsigned pitch) {
  uint8_t loads[BANKS] = {0};
  unsigned words[BANKS];
  int passes = 1, clashes = 0;
  for (int lane = 0; lane < warp->count; lane++) {
    const unsigned word =
        ((warp->rows[lane] * pitch & -VECTOR) + warp->offsets[lane]) >> warp->shift;
    const unsigned bank = word & ((BANKS * 4 >> warp->shift) - 1);
    if (loads[bank] && words[bank] == word) continue;
    words[bank] = word;
    clashes += loads[bank] > 0;
    if (++loads[bank] > passes) passes++;
  }
  return passes + clashes / (double)WARP;
}

// Odd rows do best at a pitch that is congruent to their stride, and aligned ones with a skew.
static void choose_pitch(table_arguments *arguments, const permute_problem *problem,
                         table_tile *tile) {
  const int linear = (int)(arguments->digit[0].offset & (VECTOR - 1));
  const int paddings[] = {linear, linear + VECTOR, 4, 8, 12};
  gather warps[2];
  for (unsigned i = 0; i < COUNT_OF(warps); i++)
    find_gather(&warps[i], i, arguments, problem, tile);
  tile->bank_passes = INFINITY;
  for (size_t i = 0; i < COUNT_OF(paddings) && tile->bank_passes > 1; i++) {
    const int pitch = tile->vectors * VECTOR + paddings[i];
    if (pitch > arguments->source.reach_bytes + TABLE_ROW_PADDING) continue;
    const double passes =
        (count_passes(&warps[0], (unsigned)pitch) + count_passes(&warps[1], (unsigned)pitch)) / 2;
    if (passes >= tile->bank_passes) continue;
    tile->bank_passes = passes;
    arguments->pitch = pitch;
  }
}

void table_describe(table_plan *plan, const permute_problem *problem, table_tile *tile) {
  table_arguments *arguments = &plan->arguments;
  table_side *source = &arguments->source, *target = &arguments->target;
  *arguments = (table_arguments){
      .cuts = {permute_make_radix(tile->parts[tile->lead]),
               permute_make_radix(tile->is_joint ? 1 : tile->parts[table_other_side(tile->lead)])},
      .size_shift = __builtin_ctz((unsigned)problem->element_bytes),
      .lane_shift = __builtin_ctz((unsigned)tile->lanes),
      .vectors = (unsigned)tile->vectors,
      .magic = INT32_MAX / (unsigned)tile->vectors + 1,
      .copy_pitch = table_copy_pitch(problem, tile),
      .fold_rows = permute_make_radix(tile->side[PERMUTE_TARGET].reach_rows),
      .folds = tile->folds,
      .fold_bytes = table_fold_bytes(tile),
      .fold_place = tile->side[PERMUTE_SOURCE].part_bytes / tile->folds,
      .is_ragged = tile->is_ragged};
  permute_readable(problem, &arguments->low, &arguments->high);
  number_rows(arguments, problem, tile, PERMUTE_SOURCE, source);
  number_rows(arguments, problem, tile, PERMUTE_TARGET, target);
  number_columns(arguments, problem, tile);
  choose_pitch(arguments, problem, tile);
  source->table = (int)permute_round_up(source->reach_rows * arguments->pitch, VECTOR);
  target->table = source->table + source->reach_rows * TABLE_ENTRY_BYTES;
  arguments->columns = target->table + tile->folds * target->reach_rows * TABLE_ENTRY_BYTES;
  plan->shared_bytes = arguments->columns + table_per_unit(problem) * arguments->copy_pitch;
  plan->blocks = (uint32_t)table_blocks(tile);
  plan->threads = tile->threads;
}
