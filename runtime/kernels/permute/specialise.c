// Writes a plan as the macros that its kernel's source expects.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"
#include "runtime/kernels/permute/plan.h"

typedef struct {
  char *text;
  size_t length;
} macro_text;

// PERMUTE_SOURCE_SIZE holds the longest text that a plan can give.
PRINTF_LIKE(2, 3) static void append(macro_text *out, const char *format, ...) {
  va_list values;
  va_start(values, format);
  const size_t room = PERMUTE_SOURCE_SIZE - out->length;
  const size_t written = (size_t)vsnprintf(out->text + out->length, room, format, values);
  out->length += written < room ? written : room - 1;
  va_end(values);
}

static void append_list(macro_text *out, const int *values, int count) {
  append(out, "{");
  for (int i = 0; i < count; i++) append(out, "%d,", values[i]);
  append(out, "}");
}

// An initialiser for tiles.cu's Side.
static void append_side(macro_text *out, const permute_tile *tile, permute_side side) {
  const permute_walk *walk = &tile->walk[side];
  int steps[PERMUTE_MAX_AXES], stride[PERMUTE_MAX_AXES], cut[PERMUTE_MAX_AXES];
  int skewed = -1;
  for (int i = 0; i < walk->axes; i++) {
    const int axis = walk->axis[i];
    steps[i] = permute_tile_steps(tile, side, axis);
    stride[i] = tile->shared_stride[axis];
    cut[i] = permute_tile_cut(tile, axis);
    if (tile->skew > 0 && axis == tile->walk[PERMUTE_TARGET].axis[0]) skewed = i;
  }
  const int alignment = walk->alignment < walk->grain ? walk->alignment : walk->grain;
  append(out, "#define %s {%d,%d,%d,%d,%d,%d,%d,", side == PERMUTE_SOURCE ? "SOURCE" : "TARGET",
         walk->run_axes, walk->axes, walk->grain, alignment, walk->vectors, walk->rows, skewed);
  append_list(out, steps, walk->axes);
  append(out, ",");
  append_list(out, stride, walk->axes);
  append(out, ",");
  append_list(out, cut, walk->axes);
  append(out, "}\n");
}

// A launch-bound kernel counts from the start of the array, and the others from their tile's.
static bool offsets_fit_an_int(const permute_plan *plan, const permute_problem *problem) {
  for (permute_side side = 0; side < PERMUTE_SIDES; side++) {
    int64_t span = 0;
    for (int axis = 0; axis < problem->rank; axis++) {
      const int64_t steps = plan->launch_bound ? problem->axis[axis].extent
                                               : permute_tile_steps(&plan->tile, side, axis);
      span += (steps - 1) * llabs(problem->axis[axis].stride[side]);
    }
    if (span > INT32_MAX - 2 * PERMUTE_MAX_ALIGNMENT) return false;
  }
  return true;
}

// An initialiser for permute_arguments.
static void append_arguments(macro_text *out, const permute_arguments *arguments) {
  append(out, "#define ARGUMENTS {{");
  for (int i = 0; i < PERMUTE_MAX_AXES; i++) append(out, "%lld,", arguments->source_stride[i]);
  append(out, "},{");
  for (int i = 0; i < PERMUTE_MAX_AXES; i++) append(out, "%lld,", arguments->target_stride[i]);
  append(out, "},{%lld,%lld},%lld,%lld,%u,%u,%u,{", arguments->cut_extent[0],
         arguments->cut_extent[1], arguments->low, arguments->high, arguments->element_bytes,
         arguments->digit_count, arguments->index_count);
  for (unsigned i = 0; i < arguments->digit_count; i++) {
    const permute_digit *digit = &arguments->digit[i];
    append(out, "{%lld,%lld,{%u,%u,%u},{%u,%u}},", digit->source_step, digit->target_step,
           digit->base.radix, digit->base.multiplier, digit->base.shift, digit->cut_step[0],
           digit->cut_step[1]);
  }
  append(out, "}}\n");
}

// cp.async keeps any number of loads in flight, but plain loads come back sooner.
static bool loads_asynchronously(const permute_plan *plan) {
  const permute_walk *source = &plan->tile.walk[PERMUTE_SOURCE];
  return !plan->launch_bound || source->grain == 0 ||
         source->rows * source->vectors > 4 * plan->threads;
}

void permute_plan_source(const permute_plan *plan, const permute_problem *problem,
                         char text[PERMUTE_SOURCE_SIZE]) {
  macro_text out = {text, 0};
  append(&out, "#define ELEMENT_BYTES %d\n#define THREADS %d\n", problem->element_bytes,
         plan->threads);
  const permute_tile *tile = &plan->tile;
  int cut_tiles[PERMUTE_MAX_CUTS] = {0};
  for (int cut = 0; cut < tile->cut_count; cut++)
    cut_tiles[cut] = tile->extent[tile->cut_axis[cut]];
  append(&out, "#define DIGITS %u\n#define OFFSET_TYPE %s\n", plan->arguments.digit_count,
         offsets_fit_an_int(plan, problem) ? "int" : "long long");
  append(&out, "#define HALO %d\n#define SKEW %d\n#define ROTATE %d\n#define CUT_TILES ",
         tile->halo, tile->skew, tile->rotate);
  append_list(&out, cut_tiles, PERMUTE_MAX_CUTS);
  append(&out, "\n");
  append(&out, "#define RESIDENT_BLOCKS %d\n", plan->resident_blocks);
  append(&out, "#define ASYNC %d\n", loads_asynchronously(plan));
  if (plan->launch_bound) append_arguments(&out, &plan->arguments);
  append_side(&out, tile, PERMUTE_SOURCE);
  append_side(&out, tile, PERMUTE_TARGET);
  append(&out, "#include \"arguments.h\"\n#include \"tiles.cu\"\n");
}
