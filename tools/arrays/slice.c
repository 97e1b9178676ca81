// NumPy's basic indexing.
//
//   slice := [item ("," item)* [","]]
//   item  := INTEGER | [INTEGER] ":" [INTEGER] [":" [INTEGER]] | "..." | "None"
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "tools/arrays/input.h"

enum { MOST_ITEMS = 2 * PTXVM_MAX_AXES + 1 };

typedef struct item {
  enum { INDEX, RANGE, ELLIPSIS, NEW_AXIS } kind;
  bool given[3];
  int64_t numbers[3]; // Start, stop and step.
} item;

static bool accept(const char **at, const char *word) {
  *at += strspn(*at, " \t");
  if (strncmp(*at, word, strlen(word)) != 0) return false;
  *at += strlen(word);
  return true;
}

// A number past 62 bits is past any array's end, so it is cut down to where sums cannot overflow.
static bool accept_integer(const char **at, int64_t *number) {
  const int64_t largest = INT64_C(1) << 62;
  char *end;
  *number = strtoll(*at, &end, 10);
  *number = *number > largest ? largest : *number < -largest ? -largest : *number;
  const bool found = end != *at;
  *at = end;
  return found;
}

static bool parse_item(const char **at, item *one) {
  *one = (item){.kind = accept(at, "...") ? ELLIPSIS : accept(at, "None") ? NEW_AXIS : INDEX};
  if (one->kind != INDEX) return true;
  one->given[0] = accept_integer(at, &one->numbers[0]);
  for (int i = 1; i < 3 && accept(at, ":"); i++) {
    one->kind = RANGE;
    one->given[i] = accept_integer(at, &one->numbers[i]);
  }
  return one->kind == RANGE || one->given[0];
}

static ptxvm_status parse_items(const char *at, item *items, size_t *count) {
  for (*count = 0; !accept(&at, "]"); ++*count) {
    if (*count == MOST_ITEMS) return error_set(PTXVM_ERROR_LIMIT, "the slice has too many parts");
    const char *start = at;
    if (!parse_item(&at, &items[*count]) || !(accept(&at, ",") || *at == ']'))
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                       "the slice needs an index, START:STOP:STEP, ... or None where it has '%.*s'",
                       (int)strcspn(start, ",]"), start);
  }
  return *at ? error_set(PTXVM_ERROR_INVALID_ARGUMENT, "'%s' follows the slice", at) : PTXVM_OK;
}

static ptxvm_status add_axis(file_view *view, uint64_t extent, int64_t stride) {
  if (view->rank == PTXVM_MAX_AXES)
    return error_set(PTXVM_ERROR_LIMIT, "the slice has more axes than the limit of %d",
                     PTXVM_MAX_AXES);
  view->shape[view->rank] = extent;
  view->strides[view->rank++] = stride;
  return PTXVM_OK;
}

// As Python's slice.indices does.
static int64_t range_end(const item *range, int which, int64_t extent, bool backwards) {
  const int64_t lowest = backwards ? -1 : 0, highest = extent + lowest;
  if (!range->given[which]) return backwards == (which == 0) ? highest : lowest;
  const int64_t end = range->numbers[which] + (range->numbers[which] < 0 ? extent : 0);
  return end < lowest ? lowest : end > highest ? highest : end;
}

static ptxvm_status apply_item(const item *one, const file_view *whole, uint32_t axis,
                               file_view *view) {
  const int64_t extent = (int64_t)whole->shape[axis], stride = whole->strides[axis];
  if (one->kind == INDEX) {
    const int64_t index = one->numbers[0];
    if (index < -extent || index >= extent)
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                       "index %" PRId64 " is out of range for axis %u, whose extent is %" PRId64,
                       index, axis, extent);
    view->first += (index < 0 ? index + extent : index) * stride;
    return PTXVM_OK;
  }
  const int64_t step = one->given[2] ? one->numbers[2] : 1;
  if (step == 0) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "a slice's step cannot be zero");
  const int64_t start = range_end(one, 0, extent, step < 0),
                stop = range_end(one, 1, extent, step < 0);
  const int64_t distance = step < 0 ? start - stop : stop - start;
  const uint64_t count = distance > 0 ? ceil_div(distance, llabs(step)) : 0;
  if (count > 0) view->first += start * stride;
  return add_axis(view, count, count > 1 ? stride * step : stride);
}

ptxvm_status slice_apply(const char *text, file_view *view) {
  item items[MOST_ITEMS + 1];
  size_t count;
  TRY(parse_items(text, items, &count));
  uint32_t indexed = 0, ellipses = 0;
  for (size_t i = 0; i < count; i++) {
    indexed += items[i].kind == INDEX || items[i].kind == RANGE;
    ellipses += items[i].kind == ELLIPSIS;
  }
  if (ellipses > 1)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "a slice can have only one '...'");
  if (indexed > view->rank)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "too many indices: the slice has %u, and the array has %u %s", indexed,
                     view->rank, view->rank == 1 ? "axis" : "axes");
  if (ellipses == 0) items[count++] = (item){.kind = ELLIPSIS};
  const file_view whole = *view;
  *view = (file_view){.first = whole.first};
  uint32_t axis = 0;
  for (const item *one = items; one < items + count; one++) {
    if (one->kind == NEW_AXIS)
      TRY(add_axis(view, 1, 0));
    else if (one->kind != ELLIPSIS)
      TRY(apply_item(one, &whole, axis++, view));
    for (uint32_t i = indexed; one->kind == ELLIPSIS && i < whole.rank; i++, axis++)
      TRY(add_axis(view, whole.shape[axis], whole.strides[axis]));
  }
  return PTXVM_OK;
}
